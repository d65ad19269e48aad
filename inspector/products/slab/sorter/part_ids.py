"""Match the ids that a PLC writes to the triggers that follow them, or say that it cannot."""

import math
import statistics
from collections import deque
from typing import Literal, NamedTuple

from inspector_drivers.frames import Span

_STAMP_ERROR_S = 0.005  # How late a write may be stamped without the server's knowing.
_MOST_WAITING = 4096
_USUAL_PERIODS = 15
_BOUNCE_S = 0.1
LONGEST_BOUNCE_S = 0.25
_CLOSE_CALL_S = 0.1  # A PLC whose id comes no earlier before a trigger may next come after one,
_LATEST_WRITE_S = 0.25  # and by this much.
_TRIGGERS_TO_FORGET_A_CLOSE_CALL = 64


class Match(NamedTuple):
    part_id: int | None
    problem: Literal["part_unknown", "part_repeated"] | None = None


class _Write(NamedTuple):
    part_id: int
    when: Span


class PartIds:
    """Each id serves one trigger: the first one that surely came after it."""

    def __init__(self, shortest_period_s: float | None) -> None:
        self._shortest_period_s = shortest_period_s or 0
        self._writes: deque[_Write] = deque(maxlen=_MOST_WAITING)
        self._standing = 0
        self._last_given: int | None = None
        self._last_trigger = Span(-math.inf, -math.inf)
        self._periods: deque[float] = deque(maxlen=_USUAL_PERIODS)
        self._spoken_for_until = -math.inf
        """An id written by then may be that of an earlier trigger."""
        self._wary_for = 0
        """For so many more triggers, an id that is missing may only be late."""

    def written(self, part_id: int, when: Span) -> None:
        """Take in the PLC's `part_id`, which it may write again and again."""
        if part_id != self._standing:
            self._standing = part_id
            self._writes.append(_Write(part_id, when))

    def match(self, trigger: Span | None, now: float, heard_s: float = math.inf) -> Match:
        """Return the id of the next trigger. Writes after `heard_s` may not have come yet."""
        trigger = trigger or Span(self._last_trigger.earliest_s, now)
        last_s = self._last_trigger.latest_s
        if self._is_double(trigger):
            return Match(None, "part_repeated")  # The next slab's id may stand already.
        before = None
        while self._writes and self._writes[0].when.latest_s < trigger.earliest_s:
            before = self._writes.popleft()
        meanwhile = sum(write.when.earliest_s <= trigger.latest_s for write in self._writes)
        fresh = bool(before and self._is_fresh(before, last_s, trigger))
        self._note_habit(before if fresh else None, last_s, trigger)
        is_unheard = heard_s < trigger.earliest_s
        if not fresh or meanwhile > 1 or is_unheard:
            self._spoken_for_until = trigger.latest_s + _STAMP_ERROR_S
        if is_unheard:
            return Match(None, "part_unknown")
        if before and fresh and not meanwhile:
            repeated = before.part_id == self._last_given
            self._last_given = before.part_id
            return Match(None, "part_repeated") if repeated else Match(before.part_id)
        if not before and not meanwhile and self._last_given:
            return Match(None, "part_repeated")
        return Match(None, "part_unknown")

    def _is_fresh(self, write: _Write, last_s: float, trigger: Span) -> bool:
        """Say whether an id cannot be that of an earlier trigger, which went without."""
        written_s = write.when.earliest_s
        if not write.part_id or written_s <= self._spoken_for_until:
            return False
        is_nearer_the_last = written_s - last_s < trigger.earliest_s - written_s
        may_be_late = is_nearer_the_last and written_s < self._spoken_for_until + _LATEST_WRITE_S
        return not (self._wary_for and may_be_late)

    def _note_habit(self, write: _Write | None, last_s: float, trigger: Span) -> None:
        """Be wary of a PLC that writes just before a trigger, and not of one that writes early."""
        self._wary_for = max(self._wary_for - 1, 0)
        if not (write and math.isfinite(last_s)):
            return
        lead_s = trigger.earliest_s - write.when.earliest_s
        lag_s = write.when.earliest_s - last_s
        if lead_s < min(_CLOSE_CALL_S, lag_s):
            self._wary_for = _TRIGGERS_TO_FORGET_A_CLOSE_CALL
        elif lag_s < min(_LATEST_WRITE_S, lead_s):
            self._wary_for = 0

    def _is_double(self, trigger: Span) -> bool:
        """Say whether a trigger comes too soon after the last to be another slab's."""
        period = trigger.latest_s - self._last_trigger.latest_s
        is_timed = trigger.latest_s - trigger.earliest_s < LONGEST_BOUNCE_S
        least = _BOUNCE_S
        if self._periods:
            least = min(statistics.median(self._periods) / 2, LONGEST_BOUNCE_S)
        if self._shortest_period_s:
            least = 0.8 * self._shortest_period_s
        if is_timed and math.isfinite(period):
            self._periods.append(period)
        self._last_trigger = trigger
        return is_timed and period < least
