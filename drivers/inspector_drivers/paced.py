"""Cameras that deliver stored or computed frames at a steady rate."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from inspector_drivers.clock import Clock
from inspector_drivers.frames import Bookmark, Frame, Span
from inspector_drivers.stored_frames import StoredFrame

# As a camera's buffers would hold.
_BACKLOG_S = 0.2
_BACKLOG_FRAMES = 4
_CACHE_BYTES = 1 << 29


class PacedCamera:
    """Triggers at `rate_hz`, and drops the frames that its reader is too late for."""

    simulated = True
    settled = True

    def __init__(
        self,
        make: Callable[[int], Frame],
        rate_hz: float,
        clock: Clock,
        bookmark: Bookmark | None = None,
        *,
        count: int | None = None,
        transfer_s: float = 0.0,
    ) -> None:
        self._make = make
        self._rate_hz = rate_hz
        self._clock = clock
        self._count = count
        self._transfer_s = transfer_s
        self._number = bookmark.next_number if bookmark else 0
        self._started_s = bookmark.started_s if bookmark else None
        self._ready: Frame | None = None

    @property
    def problem(self) -> str | None:
        return None

    @property
    def bookmark(self) -> Bookmark:
        return Bookmark(self._number, self._started_s)

    def grab(self, timeout_s: float) -> Frame | None:
        if self._number == self._count:
            raise EOFError
        clock = self._clock
        deadline = clock.monotonic() + timeout_s
        self._drop_backlog()
        # Made before it is due, so that the making is no part of the decision's latency.
        frame = self._ready = self._ready or self._make(self._number)
        if self._started_s is None:
            self._started_s = clock.monotonic()
        exposed_s = self._started_s + self._number / self._rate_hz
        due = exposed_s + self._transfer_s
        clock.sleep(min(due, deadline) - clock.monotonic())
        if due > max(deadline, clock.monotonic()):
            return None
        frame = replace(
            frame,
            number=self._number,
            captured_ns=clock.utc_ns() - round((clock.monotonic() - exposed_s) * 1e9),
            exposed_s=exposed_s,
            triggered=Span(exposed_s, exposed_s),
            recorded=None,
        )
        self._number += 1
        self._ready = None
        return frame

    def close(self) -> None:
        self._count = self._number

    def _drop_backlog(self) -> None:
        if self._started_s is None:
            return
        newest = int((self._clock.monotonic() - self._transfer_s - self._started_s) * self._rate_hz)
        if newest - self._number > max(_BACKLOG_FRAMES, _BACKLOG_S * self._rate_hz):
            self._number = newest if self._count is None else min(newest, self._count - 1)
            self._ready = None


def replay_camera(
    stored: Sequence[StoredFrame], rate_hz: float, loop: bool, clock: Clock, bookmark: Bookmark
) -> PacedCamera:
    """Play stored frames. A loop keeps as many as fit in memory decoded."""
    cache: dict[int, Frame] = {}
    room = _CACHE_BYTES if loop else 0

    def make(number: int) -> Frame:
        nonlocal room
        index = number % len(stored)
        if index in cache:
            return cache[index]
        frame = stored[index].read(number)
        if frame.pixels is not None and frame.pixels.nbytes <= room:
            cache[index] = frame
            room -= frame.pixels.nbytes
        return frame

    return PacedCamera(make, rate_hz, clock, bookmark, count=None if loop else len(stored))
