"""When a frame's trigger came, on our clock, and how closely that is known."""

import math

from inspector_drivers.frames import Span

_MOST_DRIFT = 200e-6  # Between two crystals.
_TICK_S = 20e-6  # Of the coarsest clock.
_LONGEST_TRANSFER_S = 0.25
_ABSURD_AGE_S = 2.0


class CameraClock:
    """Bounds on our time less the camera's. Drift widens them, and each reading narrows them."""

    def __init__(self) -> None:
        self._least = -math.inf
        self._most = math.inf
        self._updated_s = 0.0
        self._agreeing = 0

    def latched(self, camera_s: float, during: Span) -> None:
        """Take in a reading of the camera's clock."""
        during = Span(during.earliest_s - _TICK_S, during.latest_s + _TICK_S)
        least, most = self._offsets(during.latest_s)
        self._least = max(least, during.earliest_s - camera_s)
        self._most = min(most, during.latest_s - camera_s)
        self._agreeing += 1
        if self._least > self._most:  # It was set, or it does not count in the unit that it states.
            self._least = during.earliest_s - camera_s
            self._most = during.latest_s - camera_s
            self._agreeing = 1
        self._updated_s = during.latest_s

    def stamped(self, camera_s: float | None, absent_s: float, arrived_s: float) -> Span:
        """Return when a frame was stamped. It came between `absent_s` and `arrived_s`."""
        if camera_s is not None and self._agreeing > 1:
            least, most = self._offsets(arrived_s)
            if absent_s - _ABSURD_AGE_S < camera_s + least <= arrived_s:
                return Span(camera_s + least, min(camera_s + most, arrived_s))
        return Span(absent_s - _LONGEST_TRANSFER_S, arrived_s)

    def _offsets(self, now: float) -> tuple[float, float]:
        drift = _MOST_DRIFT * (now - self._updated_s)
        return self._least - drift, self._most + drift
