"""The report that `train` and `evaluate` write."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from inspector.grading.evaluation import GradeScores
from inspector.imaging import pictures
from inspector.reports import html, plots
from inspector_drivers.stored_frames import printable
from inspector_models.metrics import wilson_interval

_MISTAKES_SHOWN = 8


def cautions(outcome: GradeScores, grouped: bool) -> list[str]:
    """Say why a cross-validated score may be better than the line will be."""
    lone, found = outcome.scores.get("single_group_classes", []), []
    if len(lone) == len(outcome.grade.classes):
        found.append(
            "Every class comes from a single group, so each was split into contiguous blocks. "
            "The model may have learnt the lots and not the classes: record a second lot of each."
        )
    elif lone:
        found.append(f"{', '.join(lone)}: one group only, so it was split into contiguous blocks.")
    elif not grouped:
        found.append(
            "The data names no groups, so each image counted as independent. If frames share a "
            "lot, list it in a `group` column for a fair score."
        )
    return found


def _mistakes(outcome: GradeScores, white_level: int | None) -> list[dict[str, Any]]:
    chosen, confidence = outcome.probabilities.argmax(axis=1), outcome.probabilities.max(axis=1)
    wrong = np.flatnonzero((chosen != outcome.labels) & (confidence > 0))
    shown = []
    for index in wrong[np.argsort(-confidence[wrong])][:_MISTAKES_SHOWN]:
        stored = outcome.frames[index]
        if (frame := stored.read(0)).pixels is not None:
            shown.append(
                {
                    "picture": pictures.thumbnail(
                        frame.pixels, frame.white_level or white_level, 360
                    ),
                    "name": printable(Path(*stored.path.parts[-2:]))
                    + (f", frame {frame.number}" if frame.recorded is not None else ""),
                    "label": outcome.grade.classes[outcome.labels[index]],
                    "chosen": outcome.grade.classes[chosen[index]],
                    "confidence": confidence[index],
                }
            )
    return shown


def _section(outcome: GradeScores, white_level: int | None, grouped: bool) -> dict[str, Any]:
    grade, scores = outcome.grade, outcome.scores
    counts = np.bincount(outcome.labels, minlength=len(grade.classes)).tolist()
    right = np.diagonal(scores["confusion"]).tolist()
    tables = [
        {
            "name": channel.sensor.name,
            "accuracy": scores["table_accuracies"][channel.sensor.name],
            "rows": channel.table.rows[np.argsort(channel.table.rows @ np.arange(len(counts)))],
        }
        for channel in grade.classifier.channels
    ]
    return {
        "grade": grade,
        "scores": scores,
        "cautions": cautions(outcome, grouped),
        "by_class": [
            (hits / count if count else None, wilson_interval(hits, count), count)
            for hits, count in zip(right, counts, strict=True)
        ],
        "reliability": plots.reliability(scores["calibration"], grade.least_confidence),
        "tables": sorted(tables, key=lambda table: -table["accuracy"]),
        "mistakes": _mistakes(outcome, white_level),
    }


def model_report(
    title: str,
    method: str,
    outcomes: Sequence[GradeScores],
    white_level: int | None,
    grouped: bool = True,
) -> str:
    """`method` says in a sentence where the scores come from."""
    sections = [_section(outcome, white_level, grouped) for outcome in outcomes]
    return html.render("model.html", title=title, method=method, sections=sections)
