"""Turn a sensor's features into a vector of fixed length."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inspector_models.arrays import Array, packed
from inspector_models.jit import inner, tiny_kernel
from inspector_models.sensors import Features
from inspector_models.shapes import require


@inner
def _steady(shares: Array) -> None:
    """Take square roots, after which rare and common intervals scatter alike."""
    for index in range(shares.size):
        shares[index] = np.sqrt(shares[index] + 0.01)


@tiny_kernel
def _count(values: Array, edges: Array) -> Array:
    shares = np.zeros(edges.size + 1)
    shares[0] = values.size
    for index in range(edges.size):
        above = 0
        for particle in range(values.size):
            above += values[particle] > edges[index]
        shares[index] -= above
        shares[index + 1] = above
    for index in range(shares.size):
        shares[index] /= max(values.size, 1)
    return shares


@tiny_kernel
def _share_out(values: Array, knots: Array) -> Array:
    shares = np.zeros(knots.size)
    shares[0] = 1
    for index in range(1, knots.size):
        low, scale, beyond = knots[index - 1], 4096 / (knots[index] - knots[index - 1]), 0
        for particle in range(values.size):  # In fixed point, so that the sum vectorises.
            beyond += int(np.int32(min(max((values[particle] - low) * scale, 0.0), 4096.0)))
        shares[index] = beyond / (4096 * max(values.size, 1))
        shares[index - 1] -= shares[index]
    _steady(shares)
    return shares


@tiny_kernel
def _memberships(points: Array, means: Array, whiteners: Array, log_weights: Array) -> Array:
    components, dimensions = means.shape
    count = points.shape[1]
    scores, residual = np.empty((components, count), np.float32), np.empty(count, np.float32)
    best, total = np.full(count, -np.inf, np.float32), np.zeros(count, np.float32)
    for component in range(components):
        score = scores[component]
        for particle in range(count):
            score[particle] = log_weights[component]
        for axis in range(dimensions):
            for particle in range(count):
                residual[particle] = 0
            for source in range(axis + 1):
                weight = np.float32(whiteners[component, source, axis])
                mean, values = np.float32(means[component, source]), points[source]
                for particle in range(count):
                    residual[particle] += weight * (values[particle] - mean)
            for particle in range(count):
                score[particle] -= np.float32(0.5) * residual[particle] * residual[particle]
        for particle in range(count):
            best[particle] = max(best[particle], score[particle])
    for component in range(components):
        score = scores[component]
        for particle in range(count):  # (1 + x/64)^64 vectorises, as exp(x) does not.
            odds = max(np.float32(1) + (score[particle] - best[particle]) / np.float32(64), 0.5)
            odds = np.float32(odds)
            for _ in range(6):
                odds *= odds
            score[particle] = odds
            total[particle] += odds
    shares = np.empty(components)
    for component in range(components):
        score, share = scores[component], 0
        for particle in range(count):
            share += int(np.int32(np.float32(65536) * score[particle] / total[particle]))
        shares[component] = share / (65536 * max(count, 1))
    _steady(shares)
    return shares


def log_points(features: Features, names: tuple[str, ...]) -> Array:
    """Return the logarithms of positive features: a row for each, a column for each particle."""
    points: Array = np.log(np.array([features[name] for name in names], np.float32) + 0.01)
    return points


@dataclass(frozen=True)
class Intervals:
    """The paper's histogram: the share of particles between each two edges."""

    edges: Array

    def __post_init__(self) -> None:
        require(edges=(self.edges, [None]))

    @property
    def size(self) -> int:
        return self.edges.size + 1

    def encode(self, features: Features, names: tuple[str, ...]) -> Array:
        return _count(features[names[0]], self.edges)


@dataclass(frozen=True)
class SoftIntervals:
    """A histogram in which each particle is shared between the two nearest knots."""

    knots: Array

    def __post_init__(self) -> None:
        require(knots=(self.knots, [None]))
        if not self.knots.size or (np.diff(self.knots) <= 0).any():
            raise ValueError("knots must rise")

    @property
    def size(self) -> int:
        return self.knots.size

    def encode(self, features: Features, names: tuple[str, ...]) -> Array:
        return _share_out(features[names[0]], self.knots)


@dataclass(frozen=True)
class Mixture:
    """The share of particles in each of a few Gaussians over several features at once."""

    means: Array
    whiteners: Array
    """Upper triangular: `(point - mean) @ whitener` has unit variance."""
    log_weights: Array

    def __post_init__(self) -> None:
        components, dimensions = self.means.shape
        require(
            means=(self.means, [None, None]),
            whiteners=(self.whiteners, [components, dimensions, dimensions]),
            log_weights=(self.log_weights, [components]),
        )

    @property
    def size(self) -> int:
        return len(self.means)

    def encode(self, features: Features, names: tuple[str, ...]) -> Array:
        if len(names) != self.means.shape[1]:
            raise ValueError(f"the table was made for {self.means.shape[1]} features")
        points = log_points(features, names)
        return _memberships(points, self.means, self.whiteners, self.log_weights)


@dataclass(frozen=True)
class Values:
    """The features as they are, each times its gain."""

    gains: Array

    def __post_init__(self) -> None:
        require(gains=(self.gains, [None]))

    @property
    def size(self) -> int:
        return self.gains.size

    def encode(self, features: Features, names: tuple[str, ...]) -> Array:
        values = joined(features, names)
        if values.size != self.size:
            raise ValueError(f"{', '.join(names)} has {values.size} values, not {self.size}")
        return values * self.gains


def joined(features: Features, names: tuple[str, ...]) -> Array:
    if len(names) == 1:
        return features[names[0]]
    return np.concatenate([features[name] for name in names])


Encoder = Intervals | SoftIntervals | Mixture | Values


@tiny_kernel
def _share_out_each(
    values: Array, counts: Array, knots: Array, first_knot: Array, places: Array, vector: Array
) -> None:
    start = 0
    for index, count in enumerate(counts):
        own = knots[first_knot[index] : first_knot[index + 1]]
        shares = _share_out(values[start : start + count], own)
        vector[places[index] : places[index] + own.size] = shares
        start += count


class Encoders:
    """Several sensors' encoders. The soft intervals, which are most, are filled in one call."""

    def __init__(self, pairs: Sequence[tuple[Encoder, tuple[str, ...]]]) -> None:
        places = np.cumsum([0, *(encoder.size for encoder, _ in pairs)]).tolist()
        self._size = places[-1]
        self._others: list[tuple[slice, Encoder, tuple[str, ...]]] = []
        self._names, knots, soft_places = [], [], []
        for place, (encoder, names) in zip(places, pairs, strict=False):
            if isinstance(encoder, SoftIntervals):
                self._names.append(names[0])
                knots.append(encoder.knots)
                soft_places.append(place)
            else:
                self._others.append((slice(place, place + encoder.size), encoder, names))
        self._soft = (*packed(knots), np.array(soft_places)) if knots else ()

    def encode(self, features: Features) -> Array:
        """Return every sensor's vector, end to end."""
        vector = np.empty(self._size)
        if self._soft:
            values = [features[name] for name in self._names]
            counts = np.array([each.size for each in values])
            _share_out_each(np.concatenate(values, dtype=float), counts, *self._soft, vector)
        for place, encoder, names in self._others:
            vector[place] = encoder.encode(features, names)
        return vector
