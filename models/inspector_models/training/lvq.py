"""Learning vector quantisation, as one table whose clusters are the prototypes."""

import numpy as np
from scipy.spatial.distance import cdist

from inspector_models.arrays import Array
from inspector_models.jit import kernel
from inspector_models.tables import Table
from inspector_models.training.clustering import class_weights, probability_rows
from inspector_models.training.fusion import Network

_PROTOTYPES, _FRAMES_A_PROTOTYPE = 4, 6
_EPOCHS, _MOST_STEPS, _RATE = 40, 100_000, 0.05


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
        rate = (
            _RATE * (1 - step / order.size) * (1 if owners[nearest] == labels[order[step]] else -1)
        )
        for axis in range(vector.size):
            prototypes[nearest, axis] += rate * (vector[axis] - prototypes[nearest, axis])


def lvq_table(vectors: Array, labels: Array, classes: int) -> Table:
    rng, centre = np.random.default_rng(0), vectors.mean(axis=0)
    vectors, weights = vectors - centre, class_weights(labels, classes)
    starts, owned = [], []
    for label in np.unique(labels):
        members = rng.permutation(vectors[labels == label])
        count = int(np.clip(len(members) // _FRAMES_A_PROTOTYPE, 1, _PROTOTYPES))
        starts += [part.mean(axis=0) for part in np.array_split(members, count)]
        owned += [label] * count
    prototypes, owners = np.array(starts), np.array(owned)
    order = rng.choice(
        len(labels), min(_EPOCHS * len(labels), _MOST_STEPS), p=weights / weights.sum()
    )
    _learn(prototypes, owners, vectors, labels, order)
    counts = np.full((len(owners), classes), 1 / classes)
    np.add.at(counts, (cdist(vectors, prototypes).argmin(axis=1), labels), weights)
    # A prototype decides for its own class; the counts only say how surely.
    counts[np.arange(len(owners)), owners] = counts.max(axis=1) + 0.5
    return Table(centre, np.eye(centre.size), prototypes, probability_rows(counts))


def passing_networks(votes: Array, _labels: Array, _seed: int) -> list[Network]:
    """Return networks that hand the table's vote on."""
    _, tables, classes = votes.shape
    return [
        Network(True, np.ones(tables), np.zeros((tables, 1)), np.zeros(1), np.zeros(1), 0.0)
    ] * classes
