"""Train one grade: cross-validate by group, calibrate, and fit on everything."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from inspector_models.arrays import Array
from inspector_models.classifier import Classifier, normalise
from inspector_models.familiarity import Region
from inspector_models.grade import Example, Grade, class_values, within_parent
from inspector_models.metrics import summarise
from inspector_models.ordinal_scale import OrdinalScale
from inspector_models.runtime import Networks
from inspector_models.training import doubt, fusion
from inspector_models.training.folds import assign_folds, split_lone_groups
from inspector_models.training.methods import Fitted, Task, fit, vectors_of
from inspector_models.training.scales import fit_scale

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""Like `map`, and free to work in parallel."""

SPECIALIST_FRAMES = 30
"""A class of the first grade gets its own classifier with this many of each class of this one."""
_EXAMPLES_A_CLASS = 30
_NO_FOLD = -1


@dataclass(frozen=True)
class Trained:
    grade: Grade
    labels: Array
    log_probabilities: Array
    """For each training frame, from a fit that had not seen its group."""
    folds: Array


def train_grade(
    task: Task,
    name: str,
    classes: Sequence[str],
    pictures: Sequence[tuple[str, bytes]],
    parent: Trained | None = None,
    earlier: Grade | None = None,
    mapper: Mapper = map,
) -> Trained:
    """Train, keeping the tables of `earlier`. `pictures` has each frame's name and JPEG."""
    groups, lone = split_lone_groups(task.labels, task.groups)
    task = replace(task, groups=groups)
    folds = assign_folds(task.labels, groups, task.seed)
    kept = earlier.classifier if earlier else None
    classifier, logs, votes = _validate_and_fit(task, folds, kept, mapper)
    specialists: dict[int, Classifier] = {}
    if parent:
        specialists, special_logs = _fit_specialists(task, folds, parent, earlier, mapper)
        if specialists:
            logs = within_parent(logs, special_logs, parent.log_probabilities)

    probabilities = np.exp(logs)
    least_confidence = doubt.fit_least_confidence(probabilities)
    validation = summarise(
        probabilities, task.labels, probabilities.max(axis=1) >= least_confidence
    )
    accuracies = (votes.argmax(axis=2) == task.labels[:, None]).mean(axis=0)
    validation |= {
        "folds": int(folds.max() + 1),
        "groups": int(np.unique(groups).size),
        "single_group_classes": [classes[label] for label in lone],
        "table_accuracies": {s.name: a for s, a in zip(task.sensors, accuracies, strict=True)},
    }

    regions, scale = _fit_familiarity(task, classifier, folds, class_values(classes), mapper)
    shown = _spread_over_classes(task.labels)
    examples = [Example(pictures[i][0], int(task.labels[i]), pictures[i][1]) for i in shown]
    example_votes = np.array([classifier.votes(classifier.encode(task.frames[i])) for i in shown])
    grade = Grade(
        name,
        list(classes),
        task.method,
        classifier,
        regions,
        least_confidence,
        examples,
        example_votes,
        validation,
        scale,
        specialists,
    )
    return Trained(grade, task.labels, logs, folds)


def _fit_specialists(
    task: Task, folds: Array, parent: Trained, earlier: Grade | None, mapper: Mapper
) -> tuple[dict[int, Classifier], dict[int, Array]]:
    """Return a classifier and its out-of-fold logs for each parent class with frames enough."""
    specialists = {}
    logs = {}
    for label in range(len(parent.grade.classes)):
        members = parent.labels == label
        spread = all(
            np.unique(folds[members & (task.labels == k)]).size > 1 for k in range(task.classes)
        )
        if spread and np.bincount(task.labels[members]).min() >= SPECIALIST_FRAMES:
            kept = earlier.specialists.get(label) if earlier else None
            specialists[label], logs[label], _ = _validate_and_fit(
                task, folds, kept, mapper, members
            )
    return specialists, logs


def _fit_familiarity(
    task: Task, classifier: Classifier, folds: Array, values: list[float] | None, mapper: Mapper
) -> tuple[list[Region], OrdinalScale | None]:
    whole = task.with_copies()
    folds = folds[[*range(len(folds)), *task.copies]]

    def fit_one(index: int) -> tuple[Region, Array]:
        channel = classifier.channels[index]
        vectors = vectors_of(channel, whole.frames)
        region = doubt.fit_region(vectors, whole.labels, folds, task.classes, len(task.frames))
        return region, vectors

    regions, encoded = zip(*mapper(fit_one, range(len(classifier.channels))), strict=True)
    if not values:
        return list(regions), None
    drifts = [
        each.drift.at(3 * each.drift.reference) if each.drift else None
        for each in classifier.channels
    ]
    scale = fit_scale(encoded, drifts, whole.labels, folds, np.array(values))
    return list(regions), scale


def _fit_fold(task: Task, folds: Array, members: Array, fold: int) -> Any:
    """Return the fit on everything for `_NO_FOLD`, and else that fold's votes and scores."""
    if fold == _NO_FOLD:
        return fit(task.part(members))
    # Kept tables have seen this fold, so it is judged by tables made afresh.
    fitted = fit(replace(task.part(members & (folds != fold)), kept={}))
    votes = fitted.votes(task.part(folds == fold).frames)
    return votes, fusion.scores_of(fitted.networks, votes)


def _validate_and_fit(
    task: Task,
    folds: Array,
    earlier: Classifier | None,
    mapper: Mapper,
    members: Array | None = None,
) -> tuple[Classifier, Array, Array]:
    """Learn from `members`; return the classifier and every frame's out-of-fold results."""
    if members is None:
        members = np.ones(len(folds), bool)
    kept = {channel.sensor.name: channel for channel in earlier.channels} if earlier else {}
    task = replace(task, kept=kept)
    held_out = [_NO_FOLD, *range(folds.max() + 1)]
    fitted: Fitted
    fitted, *parts = mapper(partial(_fit_fold, task, folds, members), held_out)
    scores = np.empty((len(folds), task.classes))
    votes = np.empty((len(folds), len(task.sensors), task.classes))
    for fold, part in enumerate(parts):
        votes[folds == fold], scores[folds == fold] = part
    temperature = doubt.fit_temperature(scores[members], task.labels[members])
    networks = Networks([network.to_onnx() for network in fitted.networks])
    classifier = Classifier(fitted.channels, networks, temperature)
    return classifier, normalise(scores / temperature), votes


def _spread_over_classes(labels: Array) -> list[int]:
    shown: list[int] = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        shown += members[:: math.ceil(members.size / _EXAMPLES_A_CLASS)].tolist()
    return shown
