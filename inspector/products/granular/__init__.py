"""Falling particles, after Ros, Guillaume and Bellon-Maurel (1997)."""
