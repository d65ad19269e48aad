"""Fit the continuous reading of a grade whose classes are numbers."""

from collections.abc import Sequence

import numpy as np

from inspector_models.arrays import Array
from inspector_models.ordinal_scale import OrdinalScale, extrapolate
from inspector_models.training.clustering import class_means, whitener

_DRIFT_PENALTY = 3.0


def _direction(vectors: Array, drift: Array | None, labels: Array, values: Array) -> Array:
    """Return one sensor's best linear reading, weighted by what it tells, and by its drift."""
    means = class_means(vectors, labels, values.size)
    whiten = whitener(vectors - means[labels], 2e-4)
    steps = (values - values.mean()) / values.std()
    slope = steps @ (means @ whiten) / values.size
    signal = slope @ slope - vectors.shape[1] / len(labels)
    direction: Array = whiten @ slope * max(signal, 0) ** 2 / max(slope @ slope, 1e-12)
    if drift is not None:
        spreads = (drift @ whiten) @ slope / max(slope @ slope, 1e-12)  # Of the classes.
        direction = direction / (1 + (_DRIFT_PENALTY * spreads) ** 2) ** 2
    return direction


def fit_scale(
    encoded: Sequence[Array],
    drifts: Sequence[Array | None],
    labels: Array,
    folds: Array,
    values: Array,
) -> OrdinalScale | None:
    """Return None where the classes do not lie in the order of their numbers."""

    def fit(chosen: Array) -> Array:
        direction = np.concatenate(
            [
                _direction(own[chosen], drift, labels[chosen], values)
                for own, drift in zip(encoded, drifts, strict=True)
            ]
        )
        spread = np.ptp(
            class_means(vectors[chosen] @ direction[:, None], labels[chosen], values.size)
        )
        return np.asarray(direction / max(spread, 1e-12))

    vectors = np.hstack(encoded)
    centre = vectors.mean(axis=0)
    direction = fit(np.ones(len(labels), bool))
    readings = np.empty(len(labels))
    for fold in range(folds.max() + 1):
        readings[folds == fold] = (vectors[folds == fold] - centre) @ fit(folds != fold)
    readings += centre @ direction
    marks = class_means(readings[:, None], labels, values.size)[:, 0]
    if (np.diff(marks) <= 0).any():
        return None
    estimates = np.array([extrapolate(reading, marks, values) for reading in readings])
    errors = estimates - values[labels]
    return OrdinalScale(direction, marks, values, float(errors.std()))
