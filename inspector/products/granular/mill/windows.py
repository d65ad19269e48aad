"""Gather frames into windows, and sum each up."""

from collections import Counter
from dataclasses import asdict
from typing import NamedTuple

from inspector.contracts.messages import Reason, Size, Summary
from inspector.grading import window
from inspector.grading.grader import Grader, Judgement
from inspector.line.events import Inspected
from inspector.products.granular.findings import GranularFindings
from inspector.products.granular.sizes import size_of


class Window(NamedTuple):
    summary: Summary
    judgement: Judgement
    started_s: float | None
    """When its first frame was exposed."""
    gain: float
    """By how much its frames were brightened to make up for the light."""


class Windows:
    def __init__(self, frames: int) -> None:
        self._frames = frames
        self.gathered: list[Inspected] = []
        self._doubt: Reason | None = None

    def restart(self) -> None:
        self.gathered = []
        self._doubt = None

    def add(self, event: Inspected, doubt: Reason | None, grader: Grader) -> Window | None:
        """Take in a frame, with what the line knows against it; return any window that it ends."""
        self.gathered.append(event)
        self._doubt = doubt or self._doubt
        if len(self.gathered) < self._frames:
            return None
        whole = self._sum_up(grader)
        self.restart()
        return whole

    def _sum_up(self, grader: Grader) -> Window:
        first = self.gathered[0].frame
        judgements = [each.judgement for each in self.gathered]
        pooled = window.pool(grader, judgements, self._doubt)
        findings = (each.findings for each in judgements)
        graded = [each for each in findings if isinstance(each, GranularFindings) and each.grains]
        size = size_of([each.grains for each in graded if each.grains], grader.sizing)
        summary = Summary(
            model=grader.model.id,
            status=pooled.status,
            reason=pooled.reason,
            grades=pooled.grades,
            frames=len(judgements),
            first_frame=first.number,
            last_frame=self.gathered[-1].frame.number,
            statuses=Counter(each.status for each in judgements),
            size=Size(**asdict(size)) if size else None,
        )
        gain = sum(each.gain for each in graded) / len(graded) if graded else 1.0
        return Window(summary, pooled, first.exposed_s, gain)
