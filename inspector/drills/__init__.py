"""Fault drills: the real daemon, on simulated lines, seen from outside."""
