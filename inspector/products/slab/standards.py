"""What a model knows of sound, whole slabs, besides their classes."""

import numpy as np
from pydantic import BaseModel

from inspector.grading.product import TrainingSet
from inspector.products.slab import defects, formats, stones
from inspector_models.arrays import Array


class Standards(BaseModel, frozen=True):
    marks: defects.UsualMarks
    formats: formats.UsualFormats
    stones: stones.UsualStones


def learn(known: TrainingSet) -> tuple[Standards, Array]:
    """Return the standards, and which of the training slabs meet them."""
    traits = {name: np.array([each[name] for each in known.traits]) for name in known.traits[0]}
    grades = [
        stones.Labelled(labels, each.argmax(axis=1), each.shape[1])
        for labels, each in zip(known.labels, known.probabilities, strict=True)
    ]
    aspects = [traits[name] for name in stones.ASPECTS]
    usual_stones, is_known = stones.learn(aspects, grades, known.folds)
    labels, guesses = known.labels[usual_stones.grade], known.probabilities[usual_stones.grade]
    marks, scores = defects.learn(traits["peaks"], labels, guesses, known.folds)
    usual_formats, is_whole = formats.learn(traits["flaws"], traits["size"])
    standards = Standards(marks=marks, formats=usual_formats, stones=usual_stones)
    return standards, (scores <= 1) & is_whole & is_known
