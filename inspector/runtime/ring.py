"""Entries of bytes in shared memory. One process writes, and never waits for the readers."""

import numpy as np

from inspector_drivers import processes
from inspector_models.arrays import Array

_SLOTS = 1 << 14
_HEADER = 16
_COUNT, _RESERVED = range(2)
_TABLE_BYTES = 8 * (_HEADER + 2 * _SLOTS)
_ALIGNMENT = 64


def memory_for(megabytes: float) -> int:
    return processes.shared_memory(_TABLE_BYTES + int(megabytes * 1e6) + _ALIGNMENT)


class Ring:
    """Places count bytes ever written, so a reader can tell afterwards whether it was overtaken."""

    def __init__(self, descriptor: int, *, writer: bool = False) -> None:
        memory = np.frombuffer(processes.map_memory(descriptor, populate=writer), np.uint8)
        table = memory[:_TABLE_BYTES].view(np.int64)
        self._header = table[:_HEADER]
        self._slots = table[_HEADER:].reshape(_SLOTS, 2)
        """Each entry's start and size."""
        room = (memory.size - _TABLE_BYTES) // _ALIGNMENT * _ALIGNMENT
        self._bytes = memory[_TABLE_BYTES:][:room]

    @property
    def count(self) -> int:
        """How many entries were ever written."""
        return int(self._header[_COUNT])

    @property
    def oldest(self) -> int:
        count = self.count
        intact = self._slots[:count, 0] >= self._header[_RESERVED] - self._bytes.size
        return count - min(int(np.count_nonzero(intact)), _SLOTS - 1)

    def write(self, *parts: Array) -> int | None:
        """Add the arrays' bytes as one entry, and return its index; None if over half the ring."""
        size = sum(part.nbytes for part in parts)
        padded = -(-size // _ALIGNMENT) * _ALIGNMENT
        room = self._bytes.size
        if 2 * padded > room:
            return None
        start = int(self._header[_RESERVED])
        if start % room + padded > room:
            start += -start % room
        self._header[_RESERVED] = start + padded
        at = start % room
        for part in parts:
            self._bytes[at : at + part.nbytes].view(part.dtype).reshape(part.shape)[...] = part
            at += part.nbytes
        index = self.count
        self._slots[index % _SLOTS] = start, size
        self._header[_COUNT] = index + 1
        return index

    def read(self, index: int) -> Array | None:
        """Return a copy of an entry's bytes, or None if it is not there, or no longer."""
        if not 0 <= index < self.count:
            return None
        start, size = self._slots[index % _SLOTS].tolist()
        content = self._bytes[start % self._bytes.size :][:size].copy()
        if self._header[_RESERVED] - start > self._bytes.size or self.count - index >= _SLOTS:
            return None
        return content
