"""The paper's virtual sensors: each group of features that gets a table."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from inspector_models.arrays import Array

Features = Mapping[str, Array]


class Sensor(NamedTuple):
    name: str
    features: tuple[str, ...]
    kind: Literal["particles", "shares", "values"] = "values"
    """One value a particle; fractions of a whole; or a fixed number of values in any units."""
    loading: tuple[int, ...] = ()
    """Values that follow the amount of product in view. The default method leaves them out."""
