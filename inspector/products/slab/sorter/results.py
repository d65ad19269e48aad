"""The results that wait for the PLC, each frozen until it is acknowledged."""

from collections import deque
from collections.abc import Sequence

from pydantic import BaseModel

from inspector.contracts.messages import Decision
from inspector.line.plc import PlcResult

QUEUE_DEPTH = 32


class Queued(BaseModel):
    result: PlcResult
    captured_ns: int
    simulated: bool
    id_problem: str | None
    """The code that says why its part id is not known."""
    after_loss: bool = False
    registers: dict[str, int] = {}
    """Of its shape and its defects."""


def registers_of(decision: Decision) -> dict[str, int]:
    values: dict[str, float] = {}
    if defects := decision.defects:
        values |= {"defect_count": len(defects.found), "defect_score": max(100 * defects.score, 1)}
    if shape := decision.shape:
        values["out_of_square"] = 100 * shape.out_of_square_deg
        values["missing_count"] = len(shape.missing)
    if shape and shape.unit == "mm":
        values["slab_length"] = 10 * shape.length
        values["slab_width"] = 10 * shape.width
        values["slab_area_mm2"] = shape.area
        values["whole_length"] = 10 * shape.whole_rectangle.length
        values["whole_width"] = 10 * shape.whole_rectangle.width
    return {name: round(value) for name, value in values.items()}


class ResultQueue:
    def __init__(self, restored: Sequence[Queued] = (), lost: int = 0) -> None:
        self.waiting = deque(restored)
        self.lost = lost
        self._lost_since_queued = bool(lost)

    @property
    def overrun(self) -> bool:
        """True from a loss until the first result after it has been acknowledged."""
        return self._lost_since_queued or any(each.after_loss for each in self.waiting)

    def offer(self, queued: Queued) -> None:
        if len(self.waiting) >= QUEUE_DEPTH:
            self.lost += 1
            self._lost_since_queued = True
            return
        queued.after_loss = self._lost_since_queued
        self._lost_since_queued = False
        self.waiting.append(queued)

    def acknowledge(self, number: object) -> bool:
        """Release the first result if this is its number; return whether it was."""
        if not self.waiting or self.waiting[0].result.number != number:
            return False
        self.waiting.popleft()
        return True
