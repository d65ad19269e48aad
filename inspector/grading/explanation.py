"""Why a frame got its grade."""

from typing import Any

from inspector.grading.grader import Judgement
from inspector_models.store import Model

_NEAREST = 3


def votes_of(model: Model, judgement: Judgement) -> dict[str, dict[str, dict[str, float]]]:
    """Return each table's probability for each class, by grade."""
    votes = {}
    for grade, evidence in zip(model.grades, judgement.evidence, strict=False):
        rows = evidence.votes.round(4).tolist()
        votes[grade.name] = {
            channel.sensor.name: dict(zip(grade.classes, row, strict=True))
            for channel, row in zip(grade.classifier.channels, rows, strict=True)
        }
    return votes


def explain(model: Model, judgement: Judgement) -> dict[str, Any]:
    """Return, for each grade, every table's vote and the nearest training images."""
    votes = votes_of(model, judgement)
    explanation = {}
    for grade, evidence in zip(model.grades, judgement.evidence, strict=False):
        nearest = []
        for index in grade.nearest_examples(evidence.votes, _NEAREST):
            example = grade.examples[index]
            class_ = grade.classes[example.label]
            nearest.append({"index": index, "name": example.name, "class": class_})
        explanation[grade.name] = {"votes": votes[grade.name], "nearest": nearest}
    return explanation
