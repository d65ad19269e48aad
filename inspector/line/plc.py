"""The line's side of the conversation with a PLC, whatever carries it."""

import math
import secrets
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from inspector.contracts.messages import Summary, Verdict
from inspector.errors import UsageError
from inspector.line.gap import Plant
from inspector_drivers import registers
from inspector_drivers.names import unknown

QUEUE_DEPTH = 32
_SILENCE_S = 2.0
_INPUTS = {value.name: value for value in registers.INPUTS}


class Result(NamedTuple):
    values: dict[str, int]
    exposed_s: float
    after_loss: bool


def _result_values(verdict: Verdict) -> dict[str, int]:
    values = {"result_status": registers.RESULTS.index(verdict.status)}
    for number, grade in zip(range(1, registers.GRADES + 1), verdict.grades.values(), strict=False):
        if grade.probabilities:
            values[f"class_{number}"] = (
                list(grade.probabilities).index(grade.class_) + 1 if grade.class_ else 0
            )
            values[f"confidence_{number}"] = round(10_000 * max(grade.probabilities.values()))
    if isinstance(verdict, Summary) and (size := verdict.size):
        values["span"] = round(1000 * size.span)
        if size.unit == "um":
            values |= {
                "d10_um": round(size.d10),
                "d50_um": round(size.d50),
                "d90_um": round(size.d90),
            }
        values |= {
            f"passing_{n}": round(10_000 * each.share) for n, each in enumerate(size.passing, 1)
        }
    return values


class PlcLink:
    """Holds what the PLC wrote, and the results that it is to read."""

    def __init__(self, queued: bool) -> None:
        self._queued = queued
        self.inputs = dict.fromkeys(_INPUTS, 0)
        self.results: deque[Result] = deque(maxlen=None if queued else 1)
        self.lost = 0
        self._lost_since_queued = False
        # At random, so that an acknowledgement left from before a restart releases nothing.
        self._number = secrets.randbelow(0xFFFF)
        self._heard_s = -math.inf
        self._permit_seen_off = False
        self._part_ids: deque[tuple[float, int]] = deque([(-math.inf, 0)], maxlen=4096)

    def write(self, values: Mapping[str, object], now: float) -> None:
        """Take in some of the inputs. Nothing is taken if any is wrong."""
        numbers = {}
        for name, value in values.items():
            if name not in _INPUTS:
                raise UsageError(unknown("input", name, _INPUTS))
            if not isinstance(value, int) or not 0 <= value <= _INPUTS[name].range[1]:
                raise UsageError(f"{name} takes a whole number from 0 to {_INPUTS[name].range[1]}")
            numbers[name] = int(value)
        changed = {name for name, number in numbers.items() if number != self.inputs[name]}
        self.inputs |= numbers
        self._permit_seen_off |= numbers.get("permit") == 0
        if "plc_heartbeat" in changed:
            self._heard_s = now
        if "part_id" in changed:
            self._part_ids.append((now, numbers["part_id"]))
        if (
            self._queued
            and self.results
            and numbers.get("acknowledge") == self.results[0].values["result_number"]
        ):
            self.results.popleft()

    def alive(self, now: float) -> bool:
        return now - self._heard_s < _SILENCE_S

    def plant(self, now: float, simulated: bool) -> Plant:
        permit = self._permit_seen_off and self.inputs["permit"] == 1
        may_act = not simulated or self.inputs["rehearsal"] == 1
        return Plant(self.alive(now), permit, self.inputs["gap_readback_um"] or None, may_act)

    def part_at(self, exposed_s: float | None) -> int:
        """Return the part id that stood at that time; 0 for none, or where the time is unknown."""
        earlier = (
            part
            for since, part in reversed(self._part_ids)
            if exposed_s is not None and since <= exposed_s
        )
        return next(earlier, 0)

    @property
    def overrun(self) -> bool:
        """True from a loss until the first result after it has been acknowledged."""
        return self._lost_since_queued or any(result.after_loss for result in self.results)

    def offer(self, verdict: Verdict, part_id: int, exposed_s: float) -> None:
        self._number = self._number % 0xFFFF + 1
        if self._number == self.inputs["acknowledge"]:
            self._number = self._number % 0xFFFF + 1
        if len(self.results) == QUEUE_DEPTH:
            self.lost, self._lost_since_queued = self.lost + 1, True
            return
        values = _result_values(verdict) | {
            "result_number": self._number,
            "result_part_id": part_id,
        }
        self.results.append(Result(values, exposed_s, self._lost_since_queued))
        self._lost_since_queued = False
