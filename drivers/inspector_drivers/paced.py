"""Cameras that deliver stored or computed frames at a steady rate."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from inspector_drivers.clock import Clock
from inspector_drivers.frames import Frame
from inspector_drivers.stored_frames import StoredFrame

_BACKLOG_S, _BACKLOG_FRAMES = 0.2, 4  # As a camera's buffers would hold.
_CACHE_BYTES = 1 << 29


class PacedCamera:
    """Triggers at `rate_hz`, and drops the frames that its reader is too late for."""

    simulated = True
    problem: str | None = None

    def __init__(
        self, make: Callable[[int], Frame], rate_hz: float, clock: Clock, count: int | None = None
    ) -> None:
        self._make, self._rate_hz, self._clock, self._count = make, rate_hz, clock, count
        self._number = 0
        self._start: float | None = None
        self._ready: Frame | None = None

    def grab(self, timeout_s: float) -> Frame | None:
        if self._number == self._count:
            raise EOFError
        now = self._clock.monotonic()
        if self._start is not None:
            newest = int((now - self._start) * self._rate_hz)
            if newest - self._number > max(_BACKLOG_FRAMES, _BACKLOG_S * self._rate_hz):
                self._number, self._ready = min(newest, (self._count or newest + 1) - 1), None
        # Made before it is due, so that the making is no part of the decision's latency.
        frame = self._ready = self._ready or self._make(self._number)
        if self._start is None:
            self._start = self._clock.monotonic()
        due = self._start + self._number / self._rate_hz
        self._clock.sleep(min(due, now + timeout_s) - self._clock.monotonic())
        if due > max(now + timeout_s, self._clock.monotonic()):
            return None
        late_ns = round((self._clock.monotonic() - due) * 1e9)
        captured_ns = self._clock.utc_ns() - late_ns
        frame = replace(
            frame, number=self._number, captured_ns=captured_ns, exposed_s=due, recorded=None
        )
        self._number, self._ready = self._number + 1, None
        return frame

    def close(self) -> None:
        self._count = self._number


def replay_camera(
    stored_frames: Sequence[StoredFrame], rate_hz: float, loop: bool, clock: Clock
) -> PacedCamera:
    """Play stored frames. A loop keeps as many as fit in memory decoded."""
    cache: dict[int, Frame] = {}
    room = _CACHE_BYTES if loop else 0

    def make(number: int) -> Frame:
        nonlocal room
        index = number % len(stored_frames)
        if index in cache:
            return cache[index]
        frame = stored_frames[index].read(number)
        if frame.pixels is not None and frame.pixels.nbytes <= room:
            cache[index], room = frame, room - frame.pixels.nbytes
        return frame

    return PacedCamera(make, rate_hz, clock, None if loop else len(stored_frames))
