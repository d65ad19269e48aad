"""Print how well a model did."""

from collections.abc import Sequence
from typing import Any

from inspector.cli import console
from inspector.grading.evaluation import GradeScores


def as_record(outcomes: Sequence[GradeScores]) -> dict[str, Any]:
    return {
        "grades": {
            each.grade.name: {"classes": each.grade.classes, "method": each.grade.method}
            | each.scores
            for each in outcomes
        }
    }


def print_scores(outcome: GradeScores, kind: str) -> None:
    scores, classes = outcome.scores, outcome.grade.classes
    low, high = scores["accuracy_interval"]
    headline = f"{outcome.grade.name}: {kind} {scores['accuracy']:.3f}"
    console.out.print(console.plain(headline), style="bold", end="")
    console.out.print(f" (95% interval {low:.3f} to {high:.3f}, {scores['frames']} frames)")
    rows = ([name, *row] for name, row in zip(classes, scores["confusion"], strict=True))
    console.print_table(["true \\ chosen", *classes], rows)
    right = (
        "" if scores["ok_accuracy"] is None else f", and {scores['ok_accuracy']:.1%} of those right"
    )
    console.out.print(
        f"{scores['ok_share']:.1%} marked ok{right}; calibration error "
        f"{scores['calibration_error']:.3f}"
    )
    if others := {s: n for s, n in scores.get("statuses", {}).items() if s != "ok"}:
        console.out.print(
            "The others: " + ", ".join(f"{n} {status}" for status, n in others.items())
        )
