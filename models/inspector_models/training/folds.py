"""Split a training set so that no group lies on both sides."""

import numpy as np

from inspector_models.arrays import Array

FOLDS = 5


def split_lone_groups(labels: Array, groups: Array) -> tuple[Array, list[int]]:
    """Cut each class that has only one group into contiguous blocks; also return those classes."""
    groups = np.unique(groups, return_inverse=True)[1]
    lone = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        if np.unique(groups[members]).size == 1:
            groups[members] = groups.max() + 1 + np.arange(members.size) * FOLDS // members.size
            lone.append(int(label))
    return groups, lone


def assign_folds(labels: Array, groups: Array, seed: int) -> Array:
    """Return each sample's fold. Groups stay whole, and each class spreads as evenly as it can."""
    groups = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((groups.max() + 1, labels.max() + 1))
    np.add.at(counts, (groups, labels), 1)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    order = np.random.default_rng(seed).permutation(len(counts))
    filled = np.zeros((min(FOLDS, len(counts)), counts.shape[1]))
    fold_of_group = np.empty(len(counts), int)
    for group in order[np.argsort(-shares[order].sum(axis=1).round(1), kind="stable")]:
        fold = np.argmin(filled @ shares[group] + 1e-9 * filled.sum(axis=1))
        filled[fold] += shares[group]
        fold_of_group[group] = fold
    folds: Array = np.unique(fold_of_group[groups], return_inverse=True)[1]
    return folds
