"""Sets of features. A product's own and a user's are the same kind of thing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import metadata
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from inspector.errors import ImageError, UsageError
from inspector_drivers.names import unknown
from inspector_models.arrays import Array
from inspector_models.sensors import Sensor

ENTRY_POINTS = "inspector.features"
FIRST_VERSION = 1
FAILURES = (Exception, SystemExit)

Features = dict[str, Array]
UsersFunction = Callable[[Any], ArrayLike]


@dataclass(frozen=True)
class FeatureSet:
    name: str
    sensors: Sequence[Sensor]
    """How its features are grouped, one group a table."""
    compute: Callable[[Any], Features]
    """From a product's measurement."""
    version: int = FIRST_VERSION
    """A model records it. Raise it whenever the values come to mean something else."""

    @property
    def feature_names(self) -> list[str]:
        return list(dict.fromkeys(name for sensor in self.sensors for name in sensor.features))

    @cached_property
    def is_built_in(self) -> bool:
        """Whether the inspector brings it. Its values are then finite, and keep their meaning."""
        return getattr(self.compute, "__module__", "").startswith("inspector.products.")

    def features_of(self, measurement: Any) -> Features:
        try:
            features = self.compute(measurement)
            if self.is_built_in or measurement.empty:
                return features
            return features | {name: _numbers(features[name]) for name in self.feature_names}
        except FAILURES as error:
            fail_frame(f"The feature '{self.name}'", error)


def fail_frame(culprit: str, error: BaseException) -> NoReturn:
    """Let a failure in a package's code cost this frame and nothing more."""
    if isinstance(error, ImageError):
        raise error
    cause = f"{type(error).__name__}: {error}"[:300]
    raise ImageError("feature_failed", f"{culprit} failed ({cause}); check its code") from error


def _numbers(values: ArrayLike) -> Array:
    array = np.asarray(values)
    return (array if array.dtype.kind == "f" else array.astype(np.float64)).ravel()


_users_sets: dict[tuple[str, str], FeatureSet] = {}


def feature(
    product: str,
    *,
    name: str | None = None,
    per_particle: bool = False,
    version: int = FIRST_VERSION,
) -> Callable[[UsersFunction], UsersFunction]:
    """Register a function from a measurement to numbers: a fixed count, or one a particle."""
    if isinstance(version, bool) or not isinstance(version, int) or version < FIRST_VERSION:
        raise UsageError(f"a feature's version is a whole number from 1, not {version!r}")

    def register(function: UsersFunction) -> UsersFunction:
        own_name = name or function.__name__
        sensor = Sensor(own_name, (own_name,), "particles" if per_particle else "values")
        compute = partial(_call, function, sensor)
        _users_sets[product, own_name] = FeatureSet(own_name, [sensor], compute, version)
        return function

    return register


def _call(function: UsersFunction, sensor: Sensor, measurement: Any) -> Features:
    if measurement.empty:
        return {sensor.name: np.empty(0)}
    values = np.array(function(measurement), np.float64).ravel()
    if sensor.kind == "particles" and values.size != measurement.particles:
        raise ValueError(f"{values.size} values for {measurement.particles} particles")
    if not values.size:
        raise ValueError("no values")
    return {sensor.name: values}


def resolve(
    product: str, names: Sequence[str], built_in: Mapping[str, FeatureSet]
) -> list[FeatureSet]:
    """Return the sets of these names, importing users' packages if need be."""
    if not names:
        raise UsageError(f"name at least one feature set of: {', '.join(built_in)}")
    return [built_in.get(name) or _users_set(product, name, built_in) for name in names]


def _users_set(product: str, name: str, built_in: Mapping[str, FeatureSet]) -> FeatureSet:
    if (product, name) not in _users_sets:
        for entry in metadata.entry_points(group=ENTRY_POINTS, name=name):
            try:
                entry.load()
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                raise UsageError(f"the feature '{name}' cannot be imported ({cause})") from error
    if (product, name) not in _users_sets:
        installed = metadata.entry_points(group=ENTRY_POINTS).names
        refusal = unknown("feature set", name, [*built_in, *sorted(installed)])
        raise UsageError(f"{refusal}. If it is a package's own, install that package")
    return _users_sets[product, name]
