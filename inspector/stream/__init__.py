"""The messages of a line, and the ZeroMQ stream that carries them."""
