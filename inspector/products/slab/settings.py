"""How slabs are measured, and the factory's limits that a sorter passes in with each."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from inspector.calibration import FlatFieldGains
from inspector.grading.product import Context, ProductSettings, Region
from inspector.products.slab.light import Source, Usual
from inspector.products.slab.standards import Standards
from inspector_drivers.settings import Positive, StrictSettings

PAPER_SETS = ("homogeneity", "morphology")


class SlabSettings(ProductSettings):
    """Whatever is left as None is found from each frame."""

    feature_sets: tuple[str, ...] = (*PAPER_SETS, "colour", "veins")
    region: Region | None = None
    """Left, top, width and height of the part in which the slab is looked for."""
    belt: tuple[float, float, float] | None = None
    """The belt's RGB."""
    on_belt: bool | None = None
    """True refuses a frame in which no slab's edge is found; False expects stone to fill it."""
    fills_frame: bool = False
    """Whether all of each picture is stone, so that no outline is looked for."""
    empty_below: float = 50.0
    """A flat frame darker than this is an empty belt."""
    in_colour: bool | None = None
    """True refuses grey images; False turns colour into grey."""
    shrink: int | None = None
    """By how much a slab is reduced for the sets `colour` and `veins`."""
    distance: Literal["euclidean", "manhattan"] = "euclidean"
    """Between the colours of the quadtree's regions."""
    flat_field: FlatFieldGains | None = None
    reference: Region | None = None
    """Where a patch is mounted in view, to tell the light by."""
    light: dict[Source, Usual] = {}  # noqa: RUF012
    encoder: bytes | None = Field(None, exclude=True, repr=False)
    """An ONNX network, for the set `encoder`."""
    encoder_scale: float | None = None
    """Of the picture that it is given."""
    standards: Standards | None = None


def _as_pairs(sizes: Any) -> Any:
    is_one = isinstance(sizes, list) and sizes and not isinstance(sizes[0], list | tuple)
    return [sizes] if is_one else sizes


class Limits(StrictSettings):
    """`[limits]` in the line file. What is left out is as the model has learnt it."""

    confidence: Annotated[Positive, Field(le=1)] | None = None
    delta_e: Positive | None = None
    sizes_mm: Annotated[list[tuple[Positive, Positive]], BeforeValidator(_as_pairs)] = Field(
        [], max_length=1000
    )
    size_tolerance_mm: Positive | None = None
    defect_sensitivity: Annotated[Positive, Field(ge=0.1, le=10)] = 1.0


class SlabContext(Context):
    limits: Limits | None = None

    def recalled(self, notes: Mapping[str, Any]) -> Self:
        """A line's own limits outrank those of the recording that it replays."""
        return self if self.limits else super().recalled(notes)
