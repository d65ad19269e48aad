"""Gather frames into windows, and sum each up."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np

from inspector.calibration import Sizing
from inspector.contracts.messages import Reason, Size, Summary
from inspector.grading import window
from inspector.grading.grader import Grader, Judgement
from inspector.line.events import Inspected
from inspector.products.granular import feed
from inspector.products.granular.findings import GranularFindings
from inspector.products.granular.sizes import size_of

_MOST_UNSIZED = 0.25  # Leaving out more would size only the thinner or the finer frames.


class Window(NamedTuple):
    summary: Summary
    judgement: Judgement
    started_s: float | None
    """When its first frame was exposed."""
    gain: float
    """By how much its frames were brightened to make up for the light."""
    lumps: int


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
        shown = _with_product(judgements)
        pooled = window.pool(grader, judgements, self._doubt or _feed_fault(shown, grader))
        if pooled.status in ("ok", "unsure"):
            sized = _with_product([each for each in judgements if each.status != "unfamiliar"])
        else:
            sized = shown
        lumps = sum(each.grains.oversize for each in shown if each.grains)
        bad = [each.reason for each in judgements if each.status == "bad_image" and each.reason]
        size, size_reason = _size(sized, bad, lumps, grader.sizing)
        summary = Summary(
            model=grader.model.id,
            status=pooled.status,
            reason=pooled.reason,
            grades=pooled.grades,
            frames=len(judgements),
            first_frame=first.number,
            last_frame=self.gathered[-1].frame.number,
            statuses=Counter(each.status for each in judgements),
            size=size,
            size_reason=None if size else size_reason or pooled.reason,
        )
        gain = sum(each.gain for each in shown) / len(shown) if shown else 1.0
        return Window(summary, pooled, first.exposed_s, gain, lumps)


def _with_product(judgements: Sequence[Judgement]) -> list[GranularFindings]:
    findings = (each.findings for each in judgements)
    return [each for each in findings if isinstance(each, GranularFindings) and each.grains]


def _feed_fault(frames: Sequence[GranularFindings], grader: Grader) -> Reason | None:
    if not frames:
        return None
    mean = feed.Feed(*np.mean([each.feed for each in frames], axis=0).tolist())
    return feed.fault(feed.for_its_size(mean, grader.model), len(frames))


def _size(
    frames: Sequence[GranularFindings], bad: Sequence[Reason], lumps: int, sizing: Sizing
) -> tuple[Size | None, Reason | None]:
    """Return the size of the frames that have one, or the commonest reason of the others."""
    reasons = [*bad, *(each.size_reason for each in frames if each.size_reason)]
    if len(reasons) > _MOST_UNSIZED * (len(frames) + len(bad)):
        return None, window.commonest(reasons)
    size = size_of([each.grains for each in frames if each.grains and not each.size_reason], sizing)
    return (Size(**asdict(replace(size, oversize=lumps))) if size else None), None
