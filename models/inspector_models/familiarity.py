"""How far a sensor's vector lies from everything in the training set."""

import math
from dataclasses import dataclass

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import brief
from inspector_models.shapes import require

_BEND = 0.35  # A run of classes is no straight line: it may stray this share of the way gone.


@brief
def _distance(vector: Array, whitener: Array, means: Array, between: bool, beyond: float) -> float:
    point = np.zeros(whitener.shape[1])
    for source in range(vector.size):
        for axis in range(point.size):
            point[axis] += vector[source] * whitener[source, axis]
    nearest, square = 0, math.inf
    for label in range(means.shape[0]):
        total = 0.0
        for axis in range(point.size):
            total += (point[axis] - means[label, axis]) ** 2
        if total < square:
            nearest, square = label, total
    distance = math.sqrt(square)
    for other in range(means.shape[0] if between else 0):
        along = length = 0.0
        for axis in range(point.size):
            step = means[other, axis] - means[nearest, axis]
            along += (point[axis] - means[nearest, axis]) * step
            length += step * step
        if length > 0:
            outermost = nearest in (0, means.shape[0] - 1) and abs(other - nearest) == 1
            share = min(max(along / length, -beyond if outermost else 0.0), 1.0)
            off = math.sqrt(max(square - 2 * share * along + share * share * length, 0.0))
            allowance = _BEND * abs(share) * math.sqrt(length) if beyond else 0.0
            distance = min(distance, max(off - allowance, 0.0))
    return distance


@dataclass(frozen=True)
class Region:
    """Where one sensor's training vectors lay."""

    whitener: Array
    means: Array
    """Of each class, whitened."""
    limit: float
    """The distance that a familiar frame stays within."""
    lasting: float
    """The share of a frame's variance that does not average out over a window."""

    def __post_init__(self) -> None:
        size = len(self.whitener)
        require(whitener=(self.whitener, [size, size]), means=(self.means, [None, size]))
        if not (self.limit > 0 and 0 < self.lasting <= 1 and self.means.size):
            raise ValueError("a limit of familiarity is out of range")

    def strangeness(self, vector: Array, frames: float, ordered: bool) -> float:
        """Return the distance of the mean of so many frames, over its limit.

        A window may lie between two classes. Where classes are steps on a scale, so may a frame,
        and either may lie a step and a half beyond the outermost.
        """
        beyond = 1.5 if ordered else 0.0
        distance = _distance(vector, self.whitener, self.means, ordered or frames > 1, beyond)
        return distance / (self.limit * math.sqrt(self.lasting + (1 - self.lasting) / frames))
