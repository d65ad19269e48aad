"""Split a training set so that no group lies on both sides."""

import warnings
from itertools import product

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from inspector_models.arrays import Array

FOLDS = 5


def contiguous_folds(labels: Array) -> Array:
    """Cut each class into blocks of neighbours, and return each sample's block."""
    folds = np.empty(len(labels), int)
    for label in np.unique(labels):
        count = np.count_nonzero(labels == label)
        folds[labels == label] = np.arange(count) * FOLDS // count
    return folds


def split_lone_groups(labels: Array, groups: Array) -> tuple[Array, list[int]]:
    """Cut each class that has only one group into contiguous blocks; also return those classes."""
    groups = np.unique(groups, return_inverse=True)[1]
    blocks = contiguous_folds(labels)
    lone = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        if np.unique(groups[members]).size == 1:
            groups[members] = groups.max() + 1 + blocks[members]
            lone.append(int(label))
    return groups, lone


def assign_folds(labels: Array, groups: Array, seed: int) -> Array:
    """Return each sample's fold. Groups stay whole, and each class spreads as evenly as it can."""
    folds = np.zeros(len(labels), int)
    # The splitter refuses more folds than there are groups, or samples of the largest class.
    count = min(FOLDS, np.unique(groups).size, int(np.bincount(labels).max()))
    if count < 2:
        return folds
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of small classes.
        for fold, (_, held) in enumerate(splitter.split(labels, labels, groups)):
            folds[held] = fold
    # Where groups mix classes, the splitter now and then shuts a class in one fold.
    for label in sorted(_spread_classes(labels, groups) - _spread_classes(labels, folds)):
        folds = _spread_class(label, labels, groups, folds, count)
    without_empty: Array = np.unique(folds, return_inverse=True)[1]
    return without_empty


def _spread_classes(labels: Array, parts: Array) -> set[int]:
    """Return the classes that lie in more than one part."""
    return {int(label) for label in np.unique(labels) if np.unique(parts[labels == label]).size > 1}


def _spread_class(label: int, labels: Array, groups: Array, folds: Array, count: int) -> Array:
    """Move one of a class's groups to another fold, if that shuts no other class in."""
    wanted = _spread_classes(labels, folds) | {label}
    for group, fold in product(np.unique(groups[labels == label]), range(count)):
        moved = np.where(groups == group, fold, folds)
        if _spread_classes(labels, moved) >= wanted:
            return moved
    return folds
