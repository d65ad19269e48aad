"""The line: its file, its logic frame by frame, and the daemon around that."""
