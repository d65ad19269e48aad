"""Pool the frames of a window into one judgement."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from inspector.contracts import codes
from inspector.contracts.messages import Reason
from inspector.grading.grader import Grader, Judgement
from inspector_models.arrays import Array
from inspector_models.classifier import normalise
from inspector_models.grade import Evidence

_SHARED_ERROR = 0.1  # What all frames of a window get wrong together, such as the model itself.
_LEAST_PROBABILITY = 1e-4
_MOST_UNFAMILIAR = 0.25
_MOST_BAD = 0.5
_LEAST_GRADED = 0.25


def independent_frames(log_probabilities: Array) -> float:
    """Return how many independent frames a run of frames is worth: at most ten."""
    count = len(log_probabilities)
    deviations = log_probabilities - log_probabilities.mean(axis=0)
    variance = float(np.sum(deviations**2))
    if variance < 1e-12:
        return 1.0
    correlation = max(float(np.sum(deviations[1:] * deviations[:-1])) / variance, 0.0)
    uncorrelated = max(count * (1 - correlation) / (1 + correlation), 1.0)
    return uncorrelated / (1 + (uncorrelated - 1) * _SHARED_ERROR)


def _pool(frames: Sequence[Evidence]) -> Evidence:
    logs = np.array([each.log_probabilities for each in frames])
    pooled = normalise(logs.mean(axis=0) * independent_frames(logs))
    weights = np.array([each.frames for each in frames])
    shares = weights / weights.sum()
    return Evidence(
        normalise(np.logaddexp(pooled, np.log(_LEAST_PROBABILITY))),
        np.mean([each.votes for each in frames], axis=0),
        shares @ np.array([each.vector for each in frames]),
        float(weights.sum()),
        float(shares @ [each.load for each in frames]),
    )


def _changed(frames: Sequence[Evidence]) -> bool:
    """Say whether the frames are of two products, whose mean may look like a third."""
    logs = np.array([each.log_probabilities for each in frames])
    best = logs.mean(axis=0).argmax()
    if np.exp(logs).mean(axis=0).argmax() != best:
        return True
    third = len(logs) // 3
    if third <= 2:
        return False
    ends = [
        normalise(part.mean(axis=0) * independent_frames(part))
        for part in (logs[:third], logs[-third:])
    ]
    return any(end[best] < np.log(0.01) for end in ends)


def commonest(reasons: Sequence[Reason]) -> Reason:
    """Return the newest reason of the commonest code."""
    code = Counter(reason.code for reason in reasons).most_common(1)[0][0]
    return next(reason for reason in reversed(reasons) if reason.code == code)


def _commonest(judgements: Sequence[Judgement]) -> Reason:
    return commonest([each.reason for each in judgements if each.reason])


def pool(grader: Grader, judgements: Sequence[Judgement], doubt: Reason | None = None) -> Judgement:
    """Judge a window. `doubt` is what the line knows against it, such as dirty glass."""
    graded = [each for each in judgements if each.evidence]
    bad = [each for each in judgements if each.status in ("bad_image", "missed")]
    strange = [each for each in judgements if each.status == "unfamiliar"]
    if len(bad) > _MOST_BAD * len(judgements):
        return grader.refusal(_commonest(bad))
    if len(graded) < _LEAST_GRADED * len(judgements):
        return grader.refusal(_commonest([each for each in judgements if not each.evidence]))
    if len(strange) > _MOST_UNFAMILIAR * len(judgements):
        doubt = doubt or _commonest(strange)
    else:  # A lump in one frame must not move the reading of all.
        graded = [each for each in graded if each.status != "unfamiliar"] or graded
    by_grade = list(zip(*(each.evidence for each in graded), strict=True))
    if not doubt and any(map(_changed, by_grade)):
        doubt = codes.of("changing").reason()
    return grader.conclude([_pool(frames) for frames in by_grade], doubt)
