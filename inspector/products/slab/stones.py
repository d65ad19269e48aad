"""Each class's own spread of colour and of texture. A slab outside it is some other stone."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from inspector_models.arrays import Array

ASPECTS = ("colour", "texture")
_LEAST_DEVIATIONS = (np.array([0.7, 0.3, 0.35]), np.array([0.08] * 4 + [0.15] * 2 + [0.08] * 4))
_PRIOR_SLABS = 10  # A class's spread starts from that of all classes.
_KEPT, _KEPT_ALONE, _LEAST_KEPT = (0.97, 0.99), 0.995, 0.87  # Of the familiar slabs.
_LEAST_LIMITS = (2.7, 4.3)  # What a normal class reaches, whatever a small set shows.
_TAIL = 2.1  # Times the median distance.
_STEPS = 7
_MOST_MISTAKEN = 0.2
_SAME_STONE = 0.5


class Spread(BaseModel, frozen=True):
    means: list[list[float]]
    whiteners: list[list[list[float]]]
    limit: float = 1.0

    @cached_property
    def _arrays(self) -> tuple[Array, Array]:
        return np.array(self.means), np.array(self.whiteners)

    def distances(self, values: Array) -> Array:
        """Return the distance from each class, as a share of the limit."""
        means, whiteners = self._arrays
        whitened = np.einsum("...ci,cij->...cj", values[..., None, :] - means, whiteners)
        return np.asarray(np.linalg.norm(whitened, axis=-1) / self.limit)


class UsualStones(BaseModel, frozen=True):
    grade: int
    """The model's grade whose classes differ most in colour."""
    colour: Spread
    texture: Spread


class Labelled(NamedTuple):
    labels: Array
    guesses: Array
    """Each slab's most probable class, out of fold."""
    classes: int


def _fitted(values: Array, labels: Array, classes: int, least: Array) -> Spread:
    groups = [values[labels == label] for label in range(classes)]
    means = np.array([(group if len(group) else values).mean(axis=0) for group in groups])
    residuals = values - means[labels]
    pooled = residuals.T @ residuals / max(len(values) - classes, 1)
    floor = np.diag(least**2) + 0.03 * np.diag(np.diag(pooled))
    whiteners = []
    for label in range(classes):
        own = residuals[labels == label]
        covariance = (own.T @ own + _PRIOR_SLABS * pooled) / (max(len(own) - 1, 0) + _PRIOR_SLABS)
        whiteners.append(np.linalg.cholesky(np.linalg.inv(covariance + floor)).round(5).tolist())
    return Spread(means=means.round(4).tolist(), whiteners=whiteners)


def _held_out(values: Array, grade: Labelled, folds: Array, least: Array) -> Array:
    distances = np.empty((len(values), grade.classes))
    for fold in np.unique(folds):
        held = folds == fold
        fit = _fitted(values[~held], grade.labels[~held], grade.classes, least)
        distances[held] = fit.distances(values[held])
    return distances


def _mistaken(distances: Array, limits: Array, labels: Array) -> Array:
    """Return for each class the share of its slabs that would pass for another's."""
    passes = np.asarray((distances <= limits[:, None, None]).all(axis=0))
    passes[np.arange(len(labels)), labels] = False
    return np.asarray(np.bincount(labels, passes.any(axis=1)) / np.bincount(labels))


def _limits(distances: Array, own: Array, labels: Array) -> Array:
    """Tighten until each trained class, were it left out, would seldom pass for the others."""
    if not labels.any():
        return np.asarray(np.maximum(np.quantile(own, _KEPT_ALONE, axis=1), _LEAST_LIMITS))
    loosest = np.array([np.quantile(*pair) for pair in zip(own, _KEPT, strict=True)])
    middle, tightest = np.quantile(own, (0.5, _LEAST_KEPT), axis=1)
    # A few odd slabs must not stretch a class over its neighbours.
    loosest = np.clip(_TAIL * middle, tightest, loosest)
    loosest = np.maximum(loosest, _LEAST_LIMITS)
    choices = [np.array(pair) for pair in product(*np.linspace(loosest, tightest, _STEPS).T)]
    choices.sort(key=lambda limits: -(own <= limits[:, None]).all(axis=0).sum())
    shares = np.array([_mistaken(distances, limits, labels) for limits in choices])
    # No limit tells grades of one stone apart, so they do not count.
    apart = shares[:, shares.min(axis=0) < _SAME_STONE]
    enough = apart.sum(axis=1) <= _MOST_MISTAKEN * apart.shape[1]
    return choices[enough.argmax() if enough.any() else -1]


def learn(
    aspects: Sequence[Array], grades: Sequence[Labelled], folds: Array
) -> tuple[UsualStones, Array]:
    """Return the spreads, and which slabs lie within them by a fit that had not seen their fold."""

    def tightness(grade: Labelled) -> float:
        fit = _fitted(aspects[0], grade.labels, grade.classes, _LEAST_DEVIATIONS[0])
        return float(np.linalg.slogdet(fit.whiteners)[1].mean())

    place = int(np.argmax([tightness(each) for each in grades]))
    grade = grades[place]
    pairs = list(zip(aspects, _LEAST_DEVIATIONS, strict=True))
    distances = np.array([_held_out(values, grade, folds, least) for values, least in pairs])
    own = distances[:, np.arange(len(folds)), grade.guesses]
    limits = _limits(distances, own, grade.labels)
    colour, texture = (
        _fitted(values, grade.labels, grade.classes, least).model_copy(update={"limit": limit})
        for (values, least), limit in zip(pairs, limits.tolist(), strict=True)
    )
    stones = UsualStones(grade=place, colour=colour, texture=texture)
    return stones, np.asarray((own <= limits[:, None]).all(axis=0))
