"""How a sensor's vector moves with the load in view, while the product stays the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import tiny_kernel
from inspector_models.sensors import Features
from inspector_models.shapes import require

LOAD = "cover"
"""The feature that gives a frame's load. It has no table."""
DOUBT = 0.3
"""The share of a drift by which its estimate may be wrong."""


class Pile(NamedTuple):
    """Frames of one class, and what was measured with all their product in one view."""

    parts: Sequence[Features]
    together: Features


@tiny_kernel
def powers(load: float, reference: float) -> Array:
    return np.array([load - reference, (load - reference) ** 2])


@tiny_kernel
def _drift(slopes: Array, load: float, reference: float) -> Array:
    first, second = powers(load, reference)
    return np.asarray(first * slopes[0] + second * slopes[1])


@dataclass(frozen=True)
class Drift:
    """The vector at a load is that at the reference, plus `powers(load, reference) @ slopes`."""

    slopes: Array
    reference: float

    def __post_init__(self) -> None:
        require(slopes=(self.slopes, [2, None]))

    def at(self, load: float) -> Array:
        return _drift(self.slopes, load, self.reference)
