"""One alarm for each cause, with a delay before it rises and a deadband before it clears."""

from collections import Counter, deque

from inspector.contracts import codes
from inspector.contracts.codes import Trait
from inspector.contracts.messages import Alarm, Event, Reason, State, iso_time
from inspector_drivers.clock import Clock


class Alarms:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._active: dict[str, Alarm] = {}
        self._events: list[Event] = []

    @property
    def active(self) -> list[Alarm]:
        """The oldest first."""
        return list(self._active.values())

    @property
    def state(self) -> State:
        if any(Trait.FAULT in codes.of(code).traits for code in self._active):
            return "fault"
        return "degraded" if self._active else "running"

    @property
    def hold(self) -> str | None:
        """The code under which the oldest alarm that holds control does so."""
        for name in self._active:
            code = codes.of(name)
            # The controller's own alarms follow from its holds, and must not prolong them.
            if code.holds and not code.is_controllers_own:
                return code.holds
        return None

    def __contains__(self, code: str) -> bool:
        return code in self._active

    def set(self, code: str, active: bool, text: str | None = None) -> None:
        """Raise or clear an alarm. Without a text it has that of the table of codes."""
        standing = self._active.get(code)
        if active and not standing:
            since = iso_time(self._clock.utc_ns())
            alarm = Alarm(code=code, text=text or codes.of(code).text, since=since)
            self._active[code] = alarm
            self._events.append(Event(kind="alarm", code=code, text=alarm.text))
        elif standing and not active:
            del self._active[code]
            text = f"Cleared: {standing.text}"
            self._events.append(Event(kind="alarm_cleared", code=code, text=text))
        elif standing and text and text != standing.text:
            self._active[code] = standing.model_copy(update={"text": text})

    def acknowledge(self, code: str | None) -> None:
        """Mark one alarm as seen, or all."""
        for alarm in self.active:
            if code not in (None, alarm.code):
                continue
            self._active[alarm.code] = alarm.model_copy(update={"acknowledged": True})
            if Trait.LATCHED in codes.of(alarm.code).traits:
                self.set(alarm.code, False)

    def take_events(self) -> list[Event]:
        """Return what has risen and cleared since the last call."""
        events = self._events
        self._events = []
        return events


class FrameAlarms:
    """Raises a reason as an alarm once two of three recent frames give it; clears below one."""

    def __init__(self, alarms: Alarms, frames: int) -> None:
        self._alarms = alarms
        self._recent: deque[str | None] = deque([None] * frames)
        self._counts: Counter[str | None] = Counter(self._recent)

    def observe(self, reason: Reason | None) -> None:
        if reason and Trait.ALARM not in codes.of(reason.code).traits:
            reason = None
        oldest = self._recent.popleft()
        self._recent.append(reason.code if reason else None)
        self._counts[oldest] -= 1
        self._counts[self._recent[-1]] += 1
        if reason and self._thirds(reason.code) >= 2:
            self._alarms.set(reason.code, True, reason.text)
        if oldest and self._thirds(oldest) < 1:
            self._alarms.set(oldest, False)

    def _thirds(self, code: str) -> float:
        """Return how many thirds of the recent frames a code counts for."""
        if self._counts[code] and Trait.AT_ONCE in codes.of(code).traits:
            return 3
        return 3 * self._counts[code] / len(self._recent)
