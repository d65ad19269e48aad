"""Match frames to triggers, so that a lost one never shifts the next."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from inspector_drivers.frames import Span


@dataclass
class Unwrapper:
    """Counts on through the wrap of a camera's counter."""

    modulus: int
    last: int
    total: int = 0

    def count(self, raw: int) -> int:
        """Return the total at a reading, which may be a little older than the last."""
        step = (raw - self.last) % self.modulus
        if step > self.modulus // 2:
            return self.total + step - self.modulus
        self.last = raw
        self.total += step
        return self.total


class FrameIds:
    """Counts frames by their ids, from 1. Older GigE ids have 16 bits and skip 0."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._total = 0

    def count(self, frame_id: int) -> int:
        step = 1 if self._last is None else frame_id - self._last
        if step < 0 and self._last is not None and self._last <= 0xFFFF:
            step += 0xFFFF
        self._last = frame_id
        self._total += step if 0 < step < 0x8000 else 1
        return self._total


@dataclass
class Ledger:
    """Gives each trigger, numbered from 0, exactly one outcome, in order."""

    patience_s: float
    settled: int = 0
    """How many triggers have their outcome."""
    _seen: deque[tuple[int, Span]] = field(default_factory=deque)

    def saw(self, triggers: int, during: Span) -> None:
        """Note that the count of triggers has reached this, and when any new ones came."""
        if triggers > (self._seen[-1][0] if self._seen else self.settled):
            self._seen.append((triggers, during))

    def lost_before(self, number: int) -> Iterator[tuple[int, Span | None]]:
        """Settle the triggers before this one as lost; yield each with its time, if known."""
        while self.settled < number:
            self._forget()
            self.settled += 1
            yield self.settled - 1, self._seen[0][1] if self._seen else None

    def overdue(self, now: float) -> Iterator[tuple[int, Span | None]]:
        self._forget()
        late = [count for count, during in self._seen if during.latest_s + self.patience_s < now]
        return self.lost_before(max(late, default=0))

    def first_since(self, earliest_s: float) -> int:
        """Return the first open trigger that may have come since then."""
        earlier = [count for count, during in self._seen if during.latest_s < earliest_s]
        return max([self.settled, *earlier])

    def claim(self, number: int) -> bool:
        """Settle this trigger with a frame, unless it has been given up already."""
        wanted = number == self.settled
        self.settled += wanted
        return wanted

    def _forget(self) -> None:
        while self._seen and self._seen[0][0] <= self.settled:
            self._seen.popleft()
