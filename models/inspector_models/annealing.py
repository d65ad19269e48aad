"""Group unlabelled samples by simulated annealing, and say how good a grouping is."""

import math
from dataclasses import dataclass

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

_SWEEPS = 200
_REHEATS = 60
_REHEAT_SWEEPS = 12
_MOST_STEPS = 4e9


def standardised(values: Array) -> Array:
    """Return columns of zero mean and unit variance; a constant one becomes 0."""
    deviations = values.std(axis=0)
    scaled: Array = (values - values.mean(axis=0)) / np.where(deviations > 1e-9, deviations, np.inf)
    return scaled


def cost(points: Array, labels: Array) -> float:
    """Return the sum of squared distances from each point to its cluster's mean."""
    clusters = (points[labels == label] for label in np.unique(labels))
    return float(sum(np.sum((each - each.mean(axis=0)) ** 2) for each in clusters))


@inner
def _squared_distance(point: Array, total: Array, count: int) -> float:
    distance, share = 0.0, 1 / count
    for axis in range(point.size):
        distance += (point[axis] - total[axis] * share) ** 2
    return distance


@kernel
def _sweep(points: Array, labels: Array, clusters: int, temperatures: Array, seed: int) -> None:
    """Offer each point every cluster, at Boltzmann's odds; at the end, only downhill."""
    np.random.seed(seed)
    totals, counts = np.zeros((clusters, points.shape[1])), np.zeros(clusters, np.int64)
    for index in range(len(points)):
        counts[labels[index]] += 1
        for axis in range(points.shape[1]):
            totals[labels[index], axis] += points[index, axis]
    for sweep in range(temperatures.size + 200):
        temperature, moved = temperatures[sweep] if sweep < temperatures.size else 0.0, False
        for index in range(len(points)):
            point, old = points[index], labels[index]
            if counts[old] == 1:
                continue
            new, least = old, math.inf
            for cluster in range(clusters):
                size = counts[cluster]
                rise = 0.0 if size == 0 else _squared_distance(point, totals[cluster], size)
                rise *= size / (size - 1) * (1 - 1e-12) if cluster == old else size / (size + 1)
                if temperature:
                    rise += temperature * math.log(-math.log(np.random.random() + 1e-300))
                if rise < least:
                    new, least = cluster, rise
            if new != old:
                labels[index] = new
                counts[old] -= 1
                counts[new] += 1
                moved = True
                for axis in range(point.size):
                    totals[old, axis] -= point[axis]
                    totals[new, axis] += point[axis]
        if not (moved or temperature):
            break


def anneal(points: Array, clusters: int, seed: int) -> Array:
    """Return the cluster of each point, numbered from the largest, at the lowest `cost` found.

    One slow cooling is followed by short reheats, each of which first moves a whole cluster, as
    single points cannot.
    """
    rng = np.random.default_rng(seed)
    count = len(points)
    left, spreads, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    points = np.ascontiguousarray(left * spreads)
    hot = 2 * spreads[0] ** 2 / count + 1e-12
    steps = points.size * clusters * (_SWEEPS + 2 * _REHEATS * _REHEAT_SWEEPS)
    effort = min(_MOST_STEPS / steps, 1)
    best = rng.permutation(count) % clusters
    cooling = np.geomspace(hot, hot * 1e-3, max(int(_SWEEPS * effort), 30))
    _sweep(points, best, clusters, cooling, seed)
    least = cost(points, best)
    for _ in range(max(int(_REHEATS * effort), 5) * max(clusters // 3, 1)):
        means = np.array([points[best == label].mean(axis=0) for label in range(clusters)])
        away = np.sum((points - means[best]) ** 2, axis=1) + 1e-12
        means[rng.integers(clusters)] = points[rng.choice(count, p=away / away.sum())]
        trial = np.argmin(np.sum(means**2, axis=1) - 2 * points @ means.T, axis=1)
        warm = rng.uniform(0.01, 0.5) * min(least / count, hot) + 1e-12
        cooling = np.geomspace(warm, warm / 30, _REHEAT_SWEEPS)
        _sweep(points, trial, clusters, cooling, int(rng.integers(2**31)))
        if np.unique(trial).size == clusters and (found := cost(points, trial)) < least:
            best = trial
            least = found
    ranks: Array = np.argsort(np.argsort(-np.bincount(best), kind="stable"))[best]
    return ranks


@dataclass(frozen=True)
class Distances:
    """Mean squared distances between members of one cluster (intraset) and of two (interset)."""

    intraset_mean: float
    intraset_largest: float
    interset_mean: float
    interset_smallest: float
    combined: float
    """Mean intraset over mean interset: the lower, the better the grouping."""


def distances(points: Array, labels: Array) -> Distances:
    clusters = [points[labels == label] for label in np.unique(labels)]
    means = np.array([each.mean(axis=0) for each in clusters])
    scatters = np.array([each.var(axis=0).sum() for each in clusters])
    sizes = np.array([len(each) for each in clusters])
    within = 2 * scatters * sizes / np.maximum(sizes - 1, 1)
    first, second = np.triu_indices(len(clusters), 1)
    apart = np.sum((means[first] - means[second]) ** 2, axis=1)
    between = apart + scatters[first] + scatters[second]
    return Distances(
        intraset_mean=float(within.mean()),
        intraset_largest=float(within.max()),
        interset_mean=float(between.mean()),
        interset_smallest=float(between.min()),
        combined=float(within.mean() / max(between.mean(), 1e-300)),
    )
