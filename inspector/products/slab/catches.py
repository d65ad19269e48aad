"""How many slabs the check for defects flags, at each sensitivity."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from inspector.grading.grader import Grader
from inspector.grading.runner import Runner
from inspector_drivers.stored_frames import StoredFrame

_SENSITIVITIES = (0.5, 0.7, 0.85, 1, 1.2, 1.4)


def _examined(grader: Grader, stored: StoredFrame) -> tuple[str, str | None, str, float]:
    """Return the source, why it cannot be used, the status and the score."""
    frame = stored.read(0)
    judgement = grader.judge(frame)
    defects = getattr(judgement.findings, "defects", None)
    return frame.source, judgement.bad_input, judgement.status, defects.score if defects else 0


def catches(grader: Grader, defective: Sequence[StoredFrame], runner: Runner) -> dict[str, Any]:
    sound = np.array(grader.product.settings.standards.marks.sound_scores)
    statuses, scores = [], []
    results = runner.map(partial(_examined, grader), defective, "Examining", len(defective))
    for source, problem, status, score in results if defective else ():
        if problem:
            runner.failed(source, problem)
        else:
            statuses.append(status)
            scores.append(score)
    rows = [
        {
            "sensitivity": each,
            "sound": float(np.mean(each * sound > 1)),
            "defective": float(np.mean(each * np.array(scores) > 1)) if scores else None,
        }
        for each in _SENSITIVITIES
    ]
    not_ok = 1 - statuses.count("ok") / len(statuses) if statuses else None
    return {"slabs": len(scores), "not_ok": not_ok, "by_sensitivity": rows}


def in_words(caught: dict[str, Any]) -> str:
    row = caught["by_sensitivity"][_SENSITIVITIES.index(1)]
    text = f"The check for defects flags {row['sound']:.1%} of the training slabs"
    if caught["slabs"]:
        text += f", and {row['defective']:.1%} of the {caught['slabs']} defective ones"
    return text
