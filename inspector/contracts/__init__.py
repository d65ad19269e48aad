"""What other programs rely on: messages, commands, registers and codes."""
