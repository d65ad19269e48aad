"""The recent frames, in shared memory. One process writes, and never waits for the readers."""

import json
from typing import Any, NamedTuple

import numpy as np

from inspector_drivers import processes, recording
from inspector_drivers.frames import Frame
from inspector_models.arrays import Array

_SLOTS = 1 << 14
_HEADER = 16
_COUNT, _RESERVED, ALARM_CLIPS, SAVED_CLIPS = range(4)
_START, _NOTES, _DECISION, _SUMMARY, _PIXELS, _TIME = range(6)
_TABLE_BYTES = 8 * (_HEADER + 6 * _SLOTS)


class Kept(NamedTuple):
    frame: Frame
    decision: bytes
    summary: bytes


def memory_for(ring_mb: float) -> int:
    return processes.shared_memory(_TABLE_BYTES + int(ring_mb * 1e6) + 64)


class Ring:
    """Places count bytes ever written, so a reader can tell afterwards whether it was overtaken."""

    def __init__(self, descriptor: int, *, writer: bool = False) -> None:
        memory = np.frombuffer(processes.map_memory(descriptor, populate=writer), np.uint8)
        table = memory[:_TABLE_BYTES].view(np.int64)
        self.header, self._slots = table[:_HEADER], table[_HEADER:].reshape(_SLOTS, 6)
        self._bytes = memory[_TABLE_BYTES:][: (memory.size - _TABLE_BYTES) // 64 * 64]

    @property
    def count(self) -> int:
        """How many frames were ever written."""
        return int(self.header[_COUNT])

    @property
    def oldest(self) -> int:
        starts = self._slots[: self.count, _START]
        return self.count - min(
            int(np.count_nonzero(starts >= self.header[_RESERVED] - self._bytes.size)), _SLOTS - 1
        )

    @property
    def seconds(self) -> float:
        newest, oldest = (
            self._slots[index % _SLOTS, _TIME] for index in (self.count - 1, self.oldest)
        )
        return max(float(newest - oldest) / 1e9, 0.0) if self.count else 0.0

    def write(self, frame: Frame, decision: bytes, summary: bytes) -> bool:
        """Return False if the frame would fill over half the ring."""
        pixels: Array = np.empty(0, np.uint8) if frame.pixels is None else frame.pixels
        layout = {"source": frame.source, "shape": pixels.shape, "dtype": pixels.dtype.str}
        notes = json.dumps(recording.trigger_of(frame) | layout).encode()
        text = notes + decision + summary
        size = (pixels.nbytes + len(text) + 63) // 64 * 64
        if 2 * size > self._bytes.size:
            return False
        start = int(self.header[_RESERVED])
        if start % self._bytes.size + size > self._bytes.size:
            start += -start % self._bytes.size
        self.header[_RESERVED], at = start + size, start % self._bytes.size
        self._bytes[at : at + pixels.nbytes].view(pixels.dtype).reshape(pixels.shape)[...] = pixels
        self._bytes[at + pixels.nbytes :][: len(text)] = np.frombuffer(text, np.uint8)
        sizes = len(notes), len(decision), len(summary), pixels.nbytes
        self._slots[self.count % _SLOTS] = start, *sizes, round(1e9 * (frame.exposed_s or 0))
        self.header[_COUNT] += 1
        return True

    def read(self, index: int, *, pixels: bool = True) -> Kept | None:
        """Return a copy of a frame, or None if it is not there, or no longer."""
        if not 0 <= index < self.count:
            return None
        start, notes, decision, summary, size, _ = self._slots[index % _SLOTS].tolist()
        at = start % self._bytes.size
        text = self._bytes[at + size : at + size + notes + decision + summary].tobytes()
        data = self._bytes[at : at + size].copy() if pixels and size else None
        if self.header[_RESERVED] - start > self._bytes.size or self.count - index >= _SLOTS:
            return None
        values: dict[str, Any] = json.loads(text[:notes])
        shape, dtype = values.pop("shape"), values.pop("dtype")
        frame = Frame(pixels=None if data is None else data.view(dtype).reshape(shape), **values)
        return Kept(frame, text[notes : notes + decision], text[notes + decision :])
