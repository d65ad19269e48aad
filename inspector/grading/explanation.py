"""Why a frame got its grade."""

from typing import Any

from inspector.grading.grader import Judgement
from inspector_models.store import Model

_NEAREST = 3


def votes_of(model: Model, judgement: Judgement) -> dict[str, dict[str, dict[str, float]]]:
    """Return each table's probability for each class, by grade."""
    return {
        grade.name: {
            channel.sensor.name: dict(zip(grade.classes, row, strict=True))
            for channel, row in zip(
                grade.classifier.channels, evidence.votes.round(4).tolist(), strict=True
            )
        }
        for grade, evidence in zip(model.grades, judgement.evidence, strict=False)
    }


def explain(model: Model, judgement: Judgement) -> dict[str, Any]:
    """Return, for each grade, every table's vote and the nearest training images."""
    votes, explanation = votes_of(model, judgement), {}
    for grade, evidence in zip(model.grades, judgement.evidence, strict=False):
        nearest = [(i, grade.examples[i]) for i in grade.nearest_examples(evidence.votes, _NEAREST)]
        explanation[grade.name] = {
            "votes": votes[grade.name],
            "nearest": [
                {"index": index, "name": example.name, "class": grade.classes[example.label]}
                for index, example in nearest
            ],
        }
    return explanation
