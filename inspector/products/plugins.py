"""Features that users bring in their own packages."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from inspector.errors import UsageError
from inspector_drivers.names import unknown
from inspector_models.arrays import Array
from inspector_models.sensors import Sensor

ENTRY_POINTS = "inspector.features"


@dataclass(frozen=True)
class Feature:
    """A user's feature. It is a feature set of its own, with one table."""

    product: str
    name: str
    per_particle: bool
    function: Callable[[Any], ArrayLike]

    @property
    def sensor(self) -> Sensor:
        return Sensor(self.name, (self.name,), "particles" if self.per_particle else "values")

    def values(self, measurement: Any, particles: int = 0) -> Array:
        if measurement.empty:
            return np.empty(0)
        values = np.asarray(self.function(measurement), np.float64).ravel()
        if self.per_particle and values.size != particles:
            raise UsageError(
                f"feature '{self.name}' gave {values.size} values for {particles} particles"
            )
        return values


_registered: dict[tuple[str, str], Feature] = {}


def feature(
    product: str, *, name: str | None = None, per_particle: bool = False
) -> Callable[[Callable[[Any], ArrayLike]], Callable[[Any], ArrayLike]]:
    """Register a function from a measurement to numbers: a fixed count, or one a particle."""

    def register(function: Callable[[Any], ArrayLike]) -> Callable[[Any], ArrayLike]:
        made = Feature(product, name or function.__name__, per_particle, function)
        _registered[product, made.name] = made
        return function

    return register


def resolve(product: str, names: Sequence[str], built_in: Collection[str]) -> list[Feature]:
    """Return the users' features among these feature sets, importing their packages if need be."""
    if not names:
        raise UsageError(f"name at least one feature set of: {', '.join(built_in)}")
    found = []
    for name in (name for name in names if name not in built_in):
        if (product, name) not in _registered:
            for entry in metadata.entry_points(group=ENTRY_POINTS, name=name):
                entry.load()
        if (product, name) not in _registered:
            installed = metadata.entry_points(group=ENTRY_POINTS).names
            refusal = unknown("feature set", name, [*built_in, *sorted(installed)])
            raise UsageError(f"{refusal}. If it is a package's own, install that package")
        found.append(_registered[product, name])
    return found
