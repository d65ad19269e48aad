"""Account for every trigger."""

from collections.abc import Iterator

from inspector.contracts.messages import Counters
from inspector.line.alarms import Alarms
from inspector.line.events import Inspected
from inspector_drivers.frames import Frame, Span

_BEHIND_CLEARS_S = 5.0


class TriggerCount:
    def __init__(self, alarms: Alarms) -> None:
        self._alarms = alarms
        self.counters = Counters()
        self._previous: Frame | None = None
        self._behind_until = 0.0

    def count(self, event: Inspected, now: float) -> Iterator[Frame]:
        """Count a trigger and those that were skipped before it; return the skipped ones."""
        frame = event.frame
        previous = self._previous
        self._previous = frame
        unseen = max(frame.number - previous.number - 1, 0) if previous else 0
        self.counters.triggers += 1 + unseen
        self.counters.skipped += frame.skipped + unseen
        if event.judgement.status != "missed":
            self.counters.inspected += 1
        elif not frame.skipped:
            self.counters.missed += 1
        if frame.recorded is not None:
            unseen = 0  # A recording has its own `missed`; these it just lacks.
        if unseen or frame.skipped:
            self._behind_until = now + _BEHIND_CLEARS_S
            self._alarms.set("behind", True)
        return _between(previous, frame) if previous and unseen else iter(())

    def tick(self, now: float) -> None:
        if now >= self._behind_until:
            self._alarms.set("behind", False)


def _between(before: Frame, after: Frame) -> Iterator[Frame]:
    """Only a steady camera skips without a word, so the times are evenly spaced."""
    for number in range(before.number + 1, after.number):
        share = (number - before.number) / (after.number - before.number)
        captured_ns = before.captured_ns + round(share * (after.captured_ns - before.captured_ns))
        exposed_s = triggered = None
        if before.exposed_s is not None and after.exposed_s is not None:
            exposed_s = before.exposed_s + share * (after.exposed_s - before.exposed_s)
            triggered = Span(exposed_s, exposed_s)
        yield Frame(
            number,
            captured_ns,
            after.source,
            pixels=None,
            exposed_s=exposed_s,
            triggered=triggered,
            skipped=True,
        )
