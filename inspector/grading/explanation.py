"""Why a frame got its grade."""

from typing import Any

from inspector.grading.grader import Judgement
from inspector_models.store import Model

_NEAREST = 3


def explain(model: Model, judgement: Judgement) -> dict[str, Any]:
    """Return, for each grade, every table's vote and the nearest training images."""
    explanation = {}
    for grade, evidence in zip(model.grades, judgement.evidence, strict=False):
        rows = zip(grade.classifier.channels, evidence.votes.round(4).tolist(), strict=True)
        nearest = [(i, grade.examples[i]) for i in grade.nearest_examples(evidence.votes, _NEAREST)]
        explanation[grade.name] = {
            "votes": {c.sensor.name: dict(zip(grade.classes, row, strict=True)) for c, row in rows},
            "nearest": [
                {"index": index, "name": example.name, "class": grade.classes[example.label]}
                for index, example in nearest
            ],
        }
    return explanation
