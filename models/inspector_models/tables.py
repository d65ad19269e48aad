"""A frozen cluster table: from one sensor's vector to a probability for each class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inspector_models.arrays import Array, packed
from inspector_models.jit import tiny_kernel
from inspector_models.shapes import require


@tiny_kernel
def _look_up(
    vectors: Array, centre: Array, axes: Array, centroids: Array, rows: Array, softness: float
) -> Array:
    votes = np.zeros((vectors.shape[0], rows.shape[1]))
    point, distances = np.empty(axes.shape[0]), np.empty(centroids.shape[0])
    for sample in range(vectors.shape[0]):
        for axis in range(point.size):
            total = 0.0
            for index in range(centre.size):
                total += (vectors[sample, index] - centre[index]) * axes[axis, index]
            point[axis] = total
        nearest = 0
        for cluster in range(distances.size):
            total = 0.0
            for axis in range(point.size):
                total += (point[axis] - centroids[cluster, axis]) ** 2
            distances[cluster] = total
            nearest = cluster if total < distances[nearest] else nearest
        total = 0.0
        for cluster in range(distances.size):
            weight = 1.0 if cluster == nearest else 0.0
            if softness > 0:
                weight = np.exp((distances[nearest] - distances[cluster]) / (2 * softness**2))
            total += weight
            for label in range(rows.shape[1]):
                votes[sample, label] += weight * rows[cluster, label]
        for label in range(rows.shape[1]):
            votes[sample, label] /= total
    return votes


@tiny_kernel
def _look_up_each(
    vector: Array, numbers: Array, starts: Array, softness: Array, classes: int
) -> Array:
    votes, at = np.empty((softness.size, classes)), 0
    for table in range(softness.size):
        a, b, c, d, end = starts[4 * table : 4 * table + 5]
        size, clusters = b - a, (end - d) // classes
        axes, centroids = numbers[b:c].reshape(-1, size), numbers[c:d].reshape(clusters, -1)
        own, rows = vector[at : at + size].reshape(1, size), numbers[d:end].reshape(-1, classes)
        vote = _look_up(own, numbers[a:b], axes, centroids, rows, softness[table])
        for label in range(classes):
            votes[table, label] = vote[0, label]
        at += size
    return votes


@dataclass(frozen=True)
class Table:
    centre: Array
    axes: Array
    """A row for each direction that the centred vector is projected on."""
    centroids: Array
    rows: Array
    """For each cluster, the probability of each class."""
    softness: float = 0.0
    """How far a sample's weight spreads over clusters; at 0 it takes the nearest one's row."""

    def __post_init__(self) -> None:
        require(
            centre=(self.centre, [None]),
            axes=(self.axes, [None, self.centre.size]),
            centroids=(self.centroids, [None, len(self.axes)]),
            rows=(self.rows, [len(self.centroids), None]),
        )
        if not (self.rows.size and self.axes.size):
            raise ValueError("a table has no rows")

    def look_up(self, vectors: Array) -> Array:
        """Return a row of class probabilities for each row of `vectors`."""
        return _look_up(vectors, self.centre, self.axes, self.centroids, self.rows, self.softness)


class Tables:
    """Several tables, read in one call: on a line, the calls would cost more than the reading."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._packed = packed(
            [array for t in tables for array in (t.centre, t.axes, t.centroids, t.rows)]
        )
        self._softness = np.array([table.softness for table in tables], float)
        self._classes = tables[0].rows.shape[1]

    def votes(self, vector: Array) -> Array:
        """Return a row for each table, given their vectors end to end."""
        return _look_up_each(vector, *self._packed, self._softness, self._classes)
