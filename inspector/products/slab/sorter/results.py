"""The results that wait for the PLC, each frozen until it is acknowledged."""

from collections import deque
from collections.abc import Sequence

from pydantic import BaseModel

from inspector.line.plc import PlcResult

QUEUE_DEPTH = 32


class Queued(BaseModel):
    result: PlcResult
    captured_ns: int
    simulated: bool
    id_problem: str | None
    """The code that says why its part id is not known."""
    after_loss: bool = False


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
