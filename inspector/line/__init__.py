"""The logic of a line: events in, messages out, and no input or output."""
