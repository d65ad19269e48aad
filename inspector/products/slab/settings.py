"""How slabs are measured."""

from typing import Literal

from inspector.calibration import FlatFieldGains
from inspector.grading.product import ProductSettings

PAPER_SETS = ("homogeneity", "morphology")


class SlabSettings(ProductSettings):
    """Whatever is left as None is found from each frame."""

    feature_sets: tuple[str, ...] = (*PAPER_SETS, "colour", "veins")
    belt: tuple[float, float, float] | None = None
    """The belt's RGB."""
    empty_below: float = 50.0
    """A flat frame darker than this is an empty belt."""
    in_colour: bool | None = None
    """True refuses grey images; False turns colour into grey."""
    shrink: int | None = None
    """By how much a slab is reduced for the sets `colour` and `veins`."""
    distance: Literal["euclidean", "manhattan"] = "euclidean"
    """Between the colours of the quadtree's regions."""
    flat_field: FlatFieldGains | None = None
