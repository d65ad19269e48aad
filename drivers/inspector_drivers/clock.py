"""Time, as something that can be handed in."""

import time
from dataclasses import dataclass
from typing import Protocol


class Clock(Protocol):
    def monotonic(self) -> float:
        """Seconds, for every interval and deadline."""

    def utc_ns(self) -> int:
        """The time of day, for stamps only: it may step."""

    def sleep(self, seconds: float) -> None: ...


class SystemClock:
    def monotonic(self) -> float:
        return time.monotonic()

    def utc_ns(self) -> int:
        return time.time_ns()

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))


@dataclass
class VirtualClock:
    """Stands still until it is told to move, so an hour can pass at once."""

    seconds: float = 0.0
    start_ns: int = 0

    def monotonic(self) -> float:
        return self.seconds

    def utc_ns(self) -> int:
        return self.start_ns + round(self.seconds * 1e9)

    def sleep(self, seconds: float) -> None:
        self.seconds += max(seconds, 0)
