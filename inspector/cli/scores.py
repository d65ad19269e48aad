"""Print how well a model did."""

from collections.abc import Sequence
from typing import Any

from inspector.cli import console
from inspector.grading.evaluation import GradeScores


def as_record(all_scores: Sequence[GradeScores]) -> dict[str, Any]:
    grades = {}
    for each in all_scores:
        grade = each.grade
        grades[grade.name] = {"classes": grade.classes, "method": grade.method} | each.scores
    return {"grades": grades}


def print_scores(grade_scores: GradeScores, kind: str) -> None:
    scores = grade_scores.scores
    classes = grade_scores.grade.classes
    if len(classes) == 1:
        text = f"{classes[0]}, the only class: {scores['ok_share']:.1%} of {scores['frames']} ok"
        console.out.print(console.plain(text), style="bold")
        return
    low, high = scores["accuracy_interval"]
    headline = f"{grade_scores.grade.name}: {kind} {scores['accuracy']:.3f}"
    console.out.print(console.plain(headline), style="bold", end="")
    console.out.print(f" (95% interval {low:.3f} to {high:.3f}, {scores['frames']} frames)")
    rows = ([name, *row] for name, row in zip(classes, scores["confusion"], strict=True))
    console.print_table(["true \\ chosen", *classes], rows)
    marked_ok = f"{scores['ok_share']:.1%} marked ok"
    if scores["ok_accuracy"] is not None:
        marked_ok += f", and {scores['ok_accuracy']:.1%} of those right"
    console.out.print(f"{marked_ok}; calibration error {scores['calibration_error']:.3f}")
    statuses = scores.get("statuses", {})
    if others := [f"{count} {status}" for status, count in statuses.items() if status != "ok"]:
        console.out.print("The others: " + ", ".join(others))
