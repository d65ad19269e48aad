"""How far a sensor's vector lies from everything in the training set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inspector_models.arrays import Array, packed
from inspector_models.jit import tiny_kernel
from inspector_models.shapes import require

_BEND = 0.35  # A run of classes is no straight line: it may stray this share of the way gone.


@tiny_kernel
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
    if not between:
        return distance
    for other in range(means.shape[0]):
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


@tiny_kernel
def _strangeness(
    vector: Array,
    numbers: Array,
    starts: Array,
    limits: Array,
    classes: int,
    frames: float,
    beyond: float,
    slacks: Array,
) -> Array:
    ratios, at = np.empty(len(limits)), 0
    for sensor in range(ratios.size):
        first, second, end = starts[2 * sensor : 2 * sensor + 3]
        size = (end - second) // classes
        limit, lasting = limits[sensor]
        whitener = numbers[first:second].reshape(size, size)
        means = numbers[second:end].reshape(classes, size)
        between = beyond > 0 or frames > 1
        distance = _distance(vector[at : at + size], whitener, means, between, beyond)
        limit *= math.sqrt(lasting + (1 - lasting) / frames)
        ratios[sensor] = distance / math.hypot(limit, slacks[sensor])
        at += size
    return ratios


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


class Regions:
    """Every sensor's region, tested in one call."""

    def __init__(self, regions: Sequence[Region], ordered: bool) -> None:
        self._packed = packed([array for each in regions for array in (each.whitener, each.means)])
        self._limits = np.array([(each.limit, each.lasting) for each in regions])
        self._classes = len(regions[0].means)
        self._ordered = ordered

    def strangeness(self, vector: Array, frames: float, slacks: Array) -> Array:
        """Return each sensor's distance over its limit, for the mean vector of so many frames.

        A window may lie between two classes. Where classes are steps on a scale, so may a frame,
        and either may lie a step and a half beyond the outermost. `slacks` widen the limits.
        """
        beyond = 1.5 if self._ordered else 0.0
        return _strangeness(
            vector, *self._packed, self._limits, self._classes, float(frames), beyond, slacks
        )
