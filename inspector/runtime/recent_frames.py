"""The recent frames: the inspection writes their pixels to one ring, and the line its notes."""

import bisect
import pickle
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from inspector.runtime import ring
from inspector_drivers.frames import Frame
from inspector_models.arrays import Array

_NOTES_MB = 16
_LAYOUT = np.dtype([("dtype", "S8"), ("dimensions", "i8"), ("shape", "i8", 6)])


class RingMemory(NamedTuple):
    """Descriptors of shared memory."""

    pixels: int
    notes: int

    @classmethod
    def of_size(cls, ring_mb: float) -> "RingMemory":
        return cls(ring.memory_for(ring_mb), ring.memory_for(_NOTES_MB if ring_mb else 0))


class KeptFrame(NamedTuple):
    frame: Frame
    decision: bytes
    summary: bytes


class _Note(NamedTuple):
    kept: KeptFrame
    has_pixels: bool
    place: int
    """Of its pixels; where it has none, of the last frame's that had."""


class PixelWriter:
    def __init__(self, memory: RingMemory) -> None:
        self._ring = ring.Ring(memory.pixels, writer=True)

    def write(self, pixels: Array) -> int | None:
        """Return their place, or None if they are too large."""
        layout = np.array(
            [(pixels.dtype.str, pixels.ndim, (*pixels.shape, 0, 0, 0, 0)[:6])], _LAYOUT
        )
        return self._ring.write(layout.view(np.uint8), pixels)


class NoteWriter:
    def __init__(self, memory: RingMemory) -> None:
        self._ring = ring.Ring(memory.notes, writer=True)
        self._place = 0

    def write(self, kept: KeptFrame, place: int | None) -> None:
        if place is not None:
            self._place = place
        note = pickle.dumps(_Note(kept, place is not None, self._place))
        self._ring.write(np.frombuffer(note, np.uint8))


class RecentFrames:
    def __init__(self, memory: RingMemory) -> None:
        self._pixels = ring.Ring(memory.pixels)
        self._notes = ring.Ring(memory.notes)

    @property
    def count(self) -> int:
        """How many frames were ever written."""
        return self._notes.count

    @property
    def oldest(self) -> int:
        def place(index: int) -> int:
            note = self._note(index)
            return note.place if note else -1

        indices = range(self.count)
        return bisect.bisect_left(indices, self._pixels.oldest, self._notes.oldest, key=place)

    @property
    def seconds(self) -> float:
        first, last = self._note(self.oldest), self._note(self.count - 1)
        if not (first and last):
            return 0.0
        return max((last.kept.frame.exposed_s or 0) - (first.kept.frame.exposed_s or 0), 0.0)

    def newest(self) -> KeptFrame | None:
        """Return the last frame without its pixels."""
        note = self._note(self.count - 1)
        return note.kept if note else None

    def read(self, index: int) -> KeptFrame | None:
        """Return a copy of a frame, or None if it is not there, or no longer."""
        note = self._note(index)
        if not (note and note.has_pixels):
            return note.kept if note else None
        if (pixels := self.pixels_at(note.place)) is None:
            return None
        return note.kept._replace(frame=replace(note.kept.frame, pixels=pixels))

    def pixels_at(self, place: int) -> Array | None:
        if (content := self._pixels.read(place)) is None:
            return None
        dtype, dimensions, shape = content[: _LAYOUT.itemsize].view(_LAYOUT)[0]
        pixels: Array = content[_LAYOUT.itemsize :].view(dtype.decode())
        return pixels.reshape(shape[:dimensions])

    def _note(self, index: int) -> _Note | None:
        content = self._notes.read(index)
        note: _Note | None = None if content is None else pickle.loads(content.data)
        return note
