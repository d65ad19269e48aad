"""Learning vector quantisation, as one table whose clusters are the prototypes."""

import numpy as np
from scipy.spatial.distance import cdist

from inspector_models.arrays import Array
from inspector_models.jit import kernel
from inspector_models.tables import Table
from inspector_models.training.clustering import class_weights, probability_rows
from inspector_models.training.fusion import Network

_PROTOTYPES = 4
_FRAMES_A_PROTOTYPE = 6
_EPOCHS = 40
_MOST_STEPS = 100_000
_RATE = 0.05


@kernel
def _learn(prototypes: Array, owners: Array, vectors: Array, labels: Array, order: Array) -> None:
    """Kohonen's LVQ1: a sample draws the nearest prototype if of its class, else repels it."""
    for step in range(order.size):
        vector, nearest, least = vectors[order[step]], 0, np.inf
        for prototype in range(len(prototypes)):
            distance = 0.0
            for axis in range(vector.size):
                distance += (vector[axis] - prototypes[prototype, axis]) ** 2
            if distance < least:
                nearest, least = prototype, distance
        sign = 1 if owners[nearest] == labels[order[step]] else -1
        rate = _RATE * (1 - step / order.size) * sign
        for axis in range(vector.size):
            prototypes[nearest, axis] += rate * (vector[axis] - prototypes[nearest, axis])


def lvq_table(vectors: Array, labels: Array, classes: int) -> Table:
    rng = np.random.default_rng(0)
    centre = vectors.mean(axis=0)
    vectors = vectors - centre
    weights = class_weights(labels, classes)
    starts = []
    owned = []
    for label in np.unique(labels):
        members = rng.permutation(vectors[labels == label])
        count = int(np.clip(len(members) // _FRAMES_A_PROTOTYPE, 1, _PROTOTYPES))
        starts += [part.mean(axis=0) for part in np.array_split(members, count)]
        owned += [label] * count
    prototypes = np.array(starts)
    owners = np.array(owned)
    steps = min(_EPOCHS * len(labels), _MOST_STEPS)
    order = rng.choice(len(labels), steps, p=weights / weights.sum())
    _learn(prototypes, owners, vectors, labels, order)
    counts = np.full((len(owners), classes), 1 / classes)
    np.add.at(counts, (cdist(vectors, prototypes).argmin(axis=1), labels), weights)
    # A prototype decides for its own class; the counts only say how surely.
    counts[np.arange(len(owners)), owners] = counts.max(axis=1) + 0.5
    return Table(centre, np.eye(centre.size), prototypes, probability_rows(counts))


def passing_networks(votes: Array, _labels: Array, _seed: int) -> list[Network]:
    """Return networks that hand the table's vote on."""
    _, tables, classes = votes.shape
    passing = Network(True, np.ones(tables), np.zeros((tables, 1)), np.zeros(1), np.zeros(1), 0.0)
    return [passing] * classes
