"""A continuous reading for a grade whose classes are steps on a scale, such as roll gaps."""

import math
from dataclasses import dataclass

import numpy as np

from inspector_models.arrays import Array
from inspector_models.shapes import require

_STEPS_BEYOND = 1.4
_SIGMAS_BEYOND = 2.0


def extrapolate(x: float, xs: Array, ys: Array) -> float:
    """Interpolate linearly, and carry the outermost segments on."""
    right = min(max(int(xs.searchsorted(x)), 1), xs.size - 1)
    slope = (ys[right] - ys[right - 1]) / (xs[right] - xs[right - 1])
    return float(ys[right] + slope * (x - xs[right]))


@dataclass(frozen=True)
class OrdinalScale:
    direction: Array
    """Weights over every sensor's encoding, end to end."""
    marks: Array
    """Where each class falls along the direction."""
    values: Array
    scatter: float
    """The standard deviation of one frame's reading."""

    def __post_init__(self) -> None:
        require(
            direction=(self.direction, [None]),
            marks=(self.marks, [None]),
            values=(self.values, [self.marks.size]),
        )
        if self.marks.size < 2 or (np.diff(self.marks) <= 0).any():
            raise ValueError("the marks of a scale must rise")

    def read(self, vector: Array) -> float:
        return extrapolate(float(vector @ self.direction), self.marks, self.values)

    def covers(self, reading: float, frames: float) -> bool:
        """Say whether a reading is within a step or so of the outermost classes."""
        low, second, last_but_one, high = self.values[[0, 1, -2, -1]].tolist()
        noise = _SIGMAS_BEYOND * self.scatter / math.sqrt(frames)
        least = low - _STEPS_BEYOND * (second - low)
        most = high + _STEPS_BEYOND * (high - last_but_one)
        return bool(least - noise <= reading <= most + noise)
