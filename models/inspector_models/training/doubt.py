"""Calibration and the limits of familiarity, from frames that the fit had not seen."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist

from inspector_models.arrays import Array
from inspector_models.classifier import normalise
from inspector_models.familiarity import Region
from inspector_models.training.clustering import class_means, class_weights, whitener

_WANTED_ACCURACY = 0.92
_LEAST_CONFIDENCE = (0.7, 0.9)
_LEAST_VARIANCE = 2e-4
_LEAST_SHRINKAGE = 0.1
_MARGIN = 1.35
_RUN = 10  # Consecutive frames whose mean shows how much of the scatter lasts.
_DRIFT = 0.1  # The share of a frame's variance that a line may drift by, unseen in training.


def fit_temperature(scores: Array, labels: Array) -> float:
    """Return the divisor of the scores that makes them the likeliest probabilities."""
    classes = scores.shape[1]
    weights = class_weights(labels, classes)
    # As Platt does: n frames without a mistake justify odds of n to 1, and no more.
    doubt = 1 / (len(labels) + 2)
    targets = np.eye(classes)[labels] * (1 - doubt) + doubt / classes

    def loss(log_temperature: float) -> float:
        logs = normalise(scores / np.exp(log_temperature))
        return float(2 * log_temperature**2 - weights @ (targets * logs).sum(axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=(-2, 5), method="bounded").x))


def fit_least_confidence(probabilities: Array) -> float:
    """Return the lowest confidence at which the frames above it average the wanted accuracy."""
    confidences = np.sort(probabilities.max(axis=1))[::-1]
    enough = np.cumsum(confidences) >= _WANTED_ACCURACY * np.arange(1, confidences.size + 1)
    return float(np.clip(confidences[enough].min(initial=1.0), *_LEAST_CONFIDENCE))


def fit_region(vectors: Array, labels: Array, folds: Array, classes: int, originals: int) -> Region:
    """The first `originals` rows are frames in their order; the rest are disturbed copies."""

    def whitened(chosen: Array) -> tuple[Array, Array]:
        means = class_means(vectors[chosen], labels[chosen], classes)
        residuals = vectors[chosen] - means[labels[chosen]]
        whiten = whitener(residuals, _LEAST_VARIANCE, _LEAST_SHRINKAGE)
        return whiten, means @ whiten

    distances = np.empty(len(labels))
    for fold in range(folds.max() + 1):
        whiten, means = whitened(folds != fold)
        distances[folds == fold] = cdist(vectors[folds == fold] @ whiten, means).min(axis=1)
    middle, high, highest = np.quantile(distances, (0.5, 0.9, 0.995))
    limit = max(_MARGIN * highest, middle + 4 * (high - middle), 5.0)
    whiten, means = whitened(np.ones(len(labels), bool))
    lasting = _lasting_share((vectors @ whiten - means[labels])[:originals], labels[:originals])
    lasting += _DRIFT + 1 / np.bincount(labels).min()
    return Region(np.ascontiguousarray(whiten), means, float(limit), min(float(lasting), 1.0))


def _lasting_share(residuals: Array, labels: Array) -> float:
    """Return the correlation between frames that were recorded close together."""
    ordered = residuals[np.argsort(labels, kind="stable")]
    runs = ordered[: len(ordered) // _RUN * _RUN].reshape(-1, _RUN, residuals.shape[1])
    if not runs.size:
        return 1.0
    ratio = _RUN * np.mean(runs.mean(axis=1) ** 2) / max(np.mean(runs**2), 1e-12)
    return max(float(ratio - 1) / (_RUN - 1), 0.0)
