"""The daemon: processes, the channels between them, and all else that needs POSIX."""
