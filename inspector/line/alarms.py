"""One alarm for each cause, with a delay before it rises and a deadband before it clears."""

from collections import Counter, deque
from collections.abc import Callable

from inspector.contracts.messages import Alarm, Reason, State, Status, iso_time
from inspector_drivers.clock import Clock


class Alarms:
    def __init__(self, clock: Clock, tell: Callable[[bool, Alarm], None]) -> None:
        """`tell` hears of each alarm, and whether it rose or cleared."""
        self._clock, self._tell = clock, tell
        self._active: dict[str, Alarm] = {}
        self._faults: set[str] = set()
        self.changed = False
        """Set whenever an alarm rises or clears."""

    @property
    def active(self) -> list[Alarm]:
        return list(self._active.values())

    @property
    def state(self) -> State:
        return "fault" if self._faults else "degraded" if self._active else "running"

    def __contains__(self, code: str) -> bool:
        return code in self._active

    def set(self, code: str, text: str | None, *, fault: bool = False) -> None:
        """Raise the alarm with this text, or clear it with None. A fault stops decisions."""
        if text is None:
            if alarm := self._active.pop(code, None):
                self._faults.discard(code)
                self.changed = True
                self._tell(False, alarm)
        elif code in self._active:
            if text != self._active[code].text:
                self._active[code] = self._active[code].model_copy(update={"text": text})
        else:
            self._active[code] = Alarm(code=code, text=text, since=iso_time(self._clock.utc_ns()))
            self._faults |= {code} if fault else set()
            self.changed = True
            self._tell(True, self._active[code])

    def acknowledge(self, code: str | None) -> None:
        """Mark one alarm as seen, or all."""
        for alarm in self.active:
            if code in (None, alarm.code):
                self._active[alarm.code] = alarm.model_copy(update={"acknowledged": True})
                self.changed = True


class FrameAlarms:
    """Raises a reason as an alarm once two of three recent frames give it; clears below one."""

    def __init__(self, alarms: Alarms, frames: int) -> None:
        self._alarms = alarms
        self._recent: deque[str | None] = deque([None] * frames)
        self._counts: Counter[str | None] = Counter(self._recent)

    def observe(self, status: Status, reason: Reason | None) -> None:
        code = reason.code if reason and status != "unsure" else None
        oldest = self._recent.popleft()
        self._recent.append(code)
        self._counts[oldest] -= 1
        self._counts[code] += 1
        if reason and code and 3 * self._counts[code] >= 2 * len(self._recent):
            self._alarms.set(code, reason.text, fault=status in ("bad_image", "missed"))
        if oldest and 3 * self._counts[oldest] < len(self._recent):
            self._alarms.set(oldest, None)
