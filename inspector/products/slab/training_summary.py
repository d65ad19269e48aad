"""What a new slab model holds slabs to, and how many it flags, for the trainer to check."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from inspector.grading.grader import Grader
from inspector.grading.product import Summary
from inspector.products.slab.findings import Units
from inspector.products.slab.settings import SlabSettings
from inspector_drivers.stored_frames import StoredFrame, printable

if TYPE_CHECKING:  # A line does not load what trains.
    from inspector.grading.runner import Runner
    from inspector.grading.training import Training

_SENSITIVITIES = (0.5, 0.7, 0.85, 1, 1.2, 1.4)
_MOST_NAMED = 5


def _examined(grader: Grader, stored: StoredFrame) -> tuple[str, str | None, str, float]:
    """Return the source, why it cannot be used, the status and the score."""
    frame = stored.read(0)
    judgement = grader.judge(frame)
    defects = getattr(judgement.findings, "defects", None)
    return frame.source, judgement.bad_input, judgement.status, defects.score if defects else 0


def _catches(grader: Grader, defective: Sequence[StoredFrame], runner: "Runner") -> dict[str, Any]:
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


def _learnt(training: "Training") -> list[str]:
    """Say what the model takes for usual, since a wrong outline or an odd slab shows there."""
    settings = SlabSettings(**training.model.settings)
    assert settings.standards
    usual, units = settings.standards.formats, Units(settings.um_per_px)
    if settings.on_belt is False:
        lines = ["No edge of a slab shows in most frames, so the shape is not checked."]
    else:
        corner, edge, skew, *_ = usual.most_flaws
        lines = [
            f"A chip may take {corner:.2%} of a slab at a corner and {edge:.2%} at an edge, and a "
            f"slab may be {skew:.1f}° out of square."
        ]
    if usual.sizes:
        lengths, widths = np.transpose(usual.sizes) * units.a_pixel
        lines.append(
            f"Slabs are {lengths.min():.0f} to {lengths.max():.0f} {units.name} long, and "
            f"{widths.min():.0f} to {widths.max():.0f} wide; check that against the real ones."
        )
    sources = " and the ".join(settings.light)
    lines.append(
        f"The light is followed on the {sources}." if sources else "The light is not followed."
    )
    odd = [training.samples[index].stored.path for index in np.flatnonzero(~training.passed)]
    if odd:
        names = ", ".join(printable(Path(*path.parts[-2:])) for path in odd[:_MOST_NAMED])
        lines.append(f"{len(odd)} training slabs are unlike the rest, such as {names}.")
    return lines


def _in_words(caught: dict[str, Any]) -> str:
    row = caught["by_sensitivity"][_SENSITIVITIES.index(1)]
    text = f"The check for defects flags {row['sound']:.1%} of the training slabs"
    if caught["slabs"]:
        text += f", and {row['defective']:.1%} of the {caught['slabs']} defective ones"
    return text


def summary(training: "Training", defective: Sequence[StoredFrame], runner: "Runner") -> Summary:
    caught = _catches(Grader(training.model), defective, runner) | {"learnt": _learnt(training)}
    return Summary([*caught["learnt"], _in_words(caught)], defects=caught)
