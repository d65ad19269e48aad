"""The line's side of the conversation with a PLC, whatever carries it."""

import math
import secrets
from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel

from inspector.contracts import codes, registers
from inspector.contracts.commands import PlcWrite
from inspector.contracts.messages import Graded, Status
from inspector.errors import UsageError
from inspector.grading.dataset import class_key
from inspector.grading.grader import Grader
from inspector.line.config import ModelChoices

_SILENCE_S = 2.0


class PlcLink:
    """What the PLC has written."""

    def __init__(self) -> None:
        self.inputs = {value.name: 0 for value in registers.INPUTS}
        self._heard_s = -math.inf
        self._permit_seen_off = False

    def write(self, write: PlcWrite) -> None:
        """Take in some of the inputs. Nothing is taken if any is wrong."""
        numbers = registers.checked_inputs(write.values)
        before = self.inputs
        self.inputs = before | numbers
        if numbers.get("permit") == 0:
            self._permit_seen_off = True
        if self.inputs["plc_heartbeat"] != before["plc_heartbeat"]:
            self._heard_s = write.arrived_s

    def alive(self, now: float) -> bool:
        return now - self._heard_s < _SILENCE_S

    @property
    def ever_heard(self) -> bool:
        """False for a PLC that only reads, or has no heartbeat."""
        return self._heard_s > -math.inf

    @property
    def permit(self) -> bool:
        """A permit that stood through a restart is none."""
        return self._permit_seen_off and self.inputs["permit"] == 1

    @property
    def rehearses(self) -> bool:
        return self.inputs["rehearsal"] == 1


class PlcResult(BaseModel):
    """A part's or a window's result. It names its classes, since their numbers go by the model."""

    number: int
    status: Status
    reason: str | None
    part_id: int
    classes: dict[str, str | None]
    """By grade."""
    confidences: dict[str, float]
    exposed_s: float | None

    @classmethod
    def of(cls, message: Graded, number: int, part_id: int, exposed_s: float | None) -> Self:
        grades = message.grades.items()
        return cls(
            number=number,
            status=message.status,
            reason=message.reason.code if message.reason else None,
            part_id=part_id,
            classes={name: grade.class_ for name, grade in grades},
            confidences={n: max(g.probabilities.values()) for n, g in grades if g.probabilities},
            exposed_s=exposed_s,
        )


class ResultNumbers:
    """Counts from a random start, so that an old acknowledgement releases nothing."""

    def __init__(self, last: int | None = None) -> None:
        self._last = secrets.randbelow(0xFFFF) if last is None else last

    def take(self, acknowledged: int) -> int:
        self._last = self._last % 0xFFFF + 1
        return self.take(acknowledged) if self._last == acknowledged else self._last


class ClassNumbers:
    """The PLC's number for each class of a model: the line file's, or else its place from 1."""

    def __init__(self, grader: Grader, choices: ModelChoices) -> None:
        fixed = {name.casefold(): numbers for name, numbers in choices.class_numbers.items()}
        grades = grader.model.grades
        # Numbers for another model's grade are fine, unless they may be misspelt for one of these.
        foreign = fixed.keys() - {grade.name.casefold() for grade in grades}
        unnumbered = [grade.name for grade in grades if grade.name.casefold() not in fixed]
        if foreign and unnumbered:
            raise UsageError(
                f"class_numbers.{min(foreign)} is no grade of this model, "
                f"and its grade '{unnumbered[0]}' has no numbers"
            )
        self._by_grade: dict[str, dict[object, int]] = {}
        for grade in grades[: registers.GRADES]:
            in_order = {name: place for place, name in enumerate(grade.classes, 1)}
            numbers = _by_key(fixed.get(grade.name.casefold(), in_order))
            for name in grade.classes:
                if class_key(name) not in numbers:
                    raise UsageError(f"class_numbers.{grade.name} has no number for '{name}'")
            self._by_grade[grade.name] = {
                key: numbers[key] for key in map(class_key, grade.classes)
            }

    def registers_of(self, result: PlcResult) -> dict[str, int]:
        """Return a result as this model would number it. One that it cannot is `unsure`."""
        status, reason = result.status, result.reason
        values = {"result_number": result.number, "result_part_id": result.part_id}
        for place, (grade, numbers) in enumerate(self._by_grade.items(), 1):
            name = result.classes.get(grade)
            number = numbers.get(class_key(name), 0) if name else 0
            values[f"class_{place}"] = number
            values[f"confidence_{place}"] = round(10_000 * result.confidences.get(grade, 0))
            if status == "ok" and not number:
                status, reason = "unsure", "model_change"
        values["result_status"] = registers.RESULTS.index(status)
        values["result_reason"] = codes.of(reason).number if reason else 0
        return values


def _by_key(numbers: Mapping[str, int]) -> dict[object, int]:
    return {class_key(name): number for name, number in numbers.items()}
