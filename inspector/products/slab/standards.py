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
    pairs = list(zip(known.labels, known.probabilities, strict=True))
    classes = np.hstack([np.eye(each.shape[1])[labels] for labels, each in pairs])
    guesses = np.hstack(known.probabilities)
    grades = [stones.Labelled(labels, each.argmax(axis=1), each.shape[1]) for labels, each in pairs]
    marks, scores = defects.learn(traits["peaks"], classes, guesses, known.folds)
    usual_formats, is_whole = formats.learn(traits["flaws"], traits["size"])
    usual_stones, is_known = stones.learn(
        [traits[name] for name in stones.ASPECTS], grades, known.folds
    )
    standards = Standards(marks=marks, formats=usual_formats, stones=usual_stones)
    return standards, (scores <= 1) & is_whole & is_known
