"""The report that `train` and `evaluate` write."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from inspector.grading.evaluation import GradeScores
from inspector.imaging import pictures
from inspector.reports import html, plots
from inspector_drivers.frames import Frame
from inspector_drivers.stored_frames import printable
from inspector_models.metrics import wilson_interval

_MISTAKES_SHOWN = 8
_HARDLY_ANY = 0.25
_CONFIDENCES = np.linspace(0, 1, 201)


def cautions(grade_scores: GradeScores, grouped: bool) -> list[str]:
    found = _on_groups(grade_scores, grouped)
    if (share := grade_scores.scores["ok_share"]) < _HARDLY_ANY:
        found.append(
            f"Nearly everything would go to review: only {share:.0%} are ok in "
            f"'{grade_scores.grade.name}'. Merge classes that overlap, train on more, or accept "
            "more mistakes at a lower confidence."
        )
    return found


def _on_groups(grade_scores: GradeScores, grouped: bool) -> list[str]:
    """Say why a cross-validated score may be better than the line will be."""
    lone = grade_scores.scores.get("single_group_classes", [])
    if len(lone) == len(grade_scores.grade.classes):
        return [
            "Every class comes from a single group, so each was split into contiguous blocks. "
            "The model may have learnt the lots and not the classes: record a second lot of each."
        ]
    if lone:
        return [f"{', '.join(lone)}: one group only, so it was split into contiguous blocks."]
    if not grouped:
        return [
            "The data names no groups, so each image counted as independent. If frames share a "
            "lot, list it in a `group` column for a fair score."
        ]
    return []


def _short_name(path: Path, frame: Frame) -> str:
    name = printable(Path(*path.parts[-2:]))
    return name if frame.recorded is None else f"{name}, frame {frame.number}"


def _mistakes(grade_scores: GradeScores, white_level: int | None) -> list[dict[str, Any]]:
    """Return the most confident ones."""
    classes = grade_scores.grade.classes
    chosen = grade_scores.probabilities.argmax(axis=1)
    confidence = grade_scores.probabilities.max(axis=1)
    wrong = np.flatnonzero((chosen != grade_scores.labels) & (confidence > 0))
    shown = []
    for index in wrong[np.argsort(-confidence[wrong])][:_MISTAKES_SHOWN]:
        stored = grade_scores.frames[index]
        frame = stored.read(0)
        if frame.pixels is None:
            continue
        mistake = {
            "picture": pictures.thumbnail(frame.pixels, frame.white_level or white_level, 360),
            "name": _short_name(stored.path, frame),
            "label": classes[grade_scores.labels[index]],
            "chosen": classes[chosen[index]],
            "confidence": confidence[index],
        }
        shown.append(mistake)
    return shown


def _review_load(grade_scores: GradeScores) -> bytes:
    probabilities = grade_scores.probabilities
    ok = grade_scores.may_pass & (probabilities.max(axis=1) >= _CONFIDENCES[:, None] - 1e-9)
    wrong = ok & (probabilities.argmax(axis=1) != grade_scores.labels)
    chosen = grade_scores.grade.least_confidence
    return plots.review_load(_CONFIDENCES, 1 - ok.mean(axis=1), wrong.mean(axis=1), chosen)


def _section(grade_scores: GradeScores, white_level: int | None, grouped: bool) -> dict[str, Any]:
    grade = grade_scores.grade
    scores = grade_scores.scores
    counts = np.bincount(grade_scores.labels, minlength=len(grade.classes)).tolist()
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
        "cautions": cautions(grade_scores, grouped),
        "by_class": [
            (hits / count if count else None, wilson_interval(hits, count), count)
            for hits, count in zip(right, counts, strict=True)
        ],
        "reliability": plots.reliability(scores["calibration"], grade.least_confidence),
        "review_load": _review_load(grade_scores),
        "tables": sorted(tables, key=lambda table: -table["accuracy"]),
        "mistakes": _mistakes(grade_scores, white_level),
    }


def model_report(
    title: str,
    method: str,
    all_scores: Sequence[GradeScores],
    white_level: int | None,
    grouped: bool = True,
    defects: dict[str, Any] | None = None,
) -> str:
    """`method` says in a sentence where the scores come from; `defects` is of a `Summary`."""
    sections = [_section(grade_scores, white_level, grouped) for grade_scores in all_scores]
    return html.render("model.html", title=title, method=method, sections=sections, defects=defects)
