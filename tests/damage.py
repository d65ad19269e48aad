"""Seeded damage to files, for the tests of readers."""

import tracemalloc
from contextlib import contextmanager

MEMORY_CAP = 100e6


def damaged(content, rng):
    at, noise = int(rng.integers(len(content))), rng.bytes(int(rng.integers(1, 40)))
    return [
        content[:at],
        content[:at] + bytes([content[at] ^ 1 << int(rng.integers(8))]) + content[at + 1 :],
        content[:at] + noise + content[at:],
        content[:at] + content[at + len(noise) :],
        content[:at] + b"\xff" * 8 + content[at + 8 :],
        noise,
    ][rng.integers(6)]


@contextmanager
def memory_cap():
    """Fail if a reader believed a damaged length."""
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < MEMORY_CAP
    finally:
        tracemalloc.stop()
