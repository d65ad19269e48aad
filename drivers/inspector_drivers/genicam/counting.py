"""Number each frame by its trigger, from whichever counts the camera has."""

import time

from inspector_drivers.frames import Bookmark, Span
from inspector_drivers.genicam.device import Device, Exposure
from inspector_drivers.genicam.triggers import Ledger, Unwrapper

_MOST_WHILE_AWAY = 10_000  # A count that has moved further is not the one that was left.
_CHUNK_MODULUS = 1 << 32


class TriggerCounter:
    """A count that can be read tells of a loss at once; a chunk, only with the next frame."""

    def __init__(self, device: Device, bookmark: Bookmark, ledger: Ledger) -> None:
        way = device.setup.counter
        assert way
        self._device = device
        self._reading = way.reading
        self._ledger = ledger
        self._left_at = None
        if device.kept_counting and bookmark.serial == device.serial:
            self._left_at = bookmark.counted
        self._polled_s = time.monotonic()
        self._count: Unwrapper | None = None
        if self._reading:
            modulus = device.nodes.find(self._reading).max + 1
            self._begin(modulus, device.nodes.read(self._reading), bookmark.next_number)

    @property
    def counted(self) -> tuple[int, int] | None:
        """As in a bookmark."""
        return (self._count.last, self._count.total) if self._count else self._left_at

    @property
    def total(self) -> int:
        return self._count.total if self._count else self._ledger.settled

    def poll(self) -> None:
        if not (self._reading and self._count):
            return
        before, reading = time.monotonic(), self._device.nodes.read(self._reading)
        self._ledger.saw(self._count.count(reading), Span(self._polled_s, time.monotonic()))
        self._polled_s = before

    def number_of(self, exposure: Exposure, triggered: Span) -> int:
        if exposure.counter is not None:
            if not self._count:
                self._begin(_CHUNK_MODULUS, exposure.counter, self._ledger.settled + 1)
            assert self._count
            return self._count.count(exposure.counter) - 1
        self.poll()
        number = self._ledger.first_since(triggered.earliest_s)
        if self._count:  # A counter that has run full stands still.
            self._count.total = max(self._count.total, number + 1)
        return number

    def _begin(self, modulus: int, reading: int, total: int) -> None:
        """Go on from the last process's count, unless it has been reset since."""
        self._count = Unwrapper(modulus, reading, total)
        if self._left_at:
            earlier = Unwrapper(modulus, *self._left_at)
            if total <= earlier.count(reading) <= total + _MOST_WHILE_AWAY:
                self._count = earlier
