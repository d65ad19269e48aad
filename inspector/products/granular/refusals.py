"""Why a frame gets no size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inspector.contracts import codes
from inspector.contracts.messages import Reason
from inspector.products.granular import overlap
from inspector.products.granular.kernels import fates
from inspector.products.granular.kernels.fates import CLUMP, CUT, OVERSIZE, SIZED
from inspector.products.granular.kernels.grains import AREA, FULLNESS, NOTCHES, SEEN
from inspector.products.granular.segment import Segmentation, crowded
from inspector.products.granular.separation import Separation
from inspector_models.arrays import Array

LEAST_PX = 3.0
_SHAPELY = 0.93  # The fullness of most grains.
_LEAST_SHAPELY, _NEARLY_ALL = 0.3, 0.9  # Of the area that is sized.
_CRESCENT, _THINNEST = 0.65, 0.2  # In fullness. A pale grain shows only by its shaded rim.
_MOST_CRESCENTS = 0.1
_MANY = 15
_MOST_IN_CLUMPS = 0.14
_GRAINS_A_NOTCH = 3  # At most, in a clump.
_WELL_FILLED = 0.55
_MOST_HOLES = 3  # For each grain. Even a tight layer has only two.
_LEAST_SIZED, _PLENTY_SIZED = 0.25, 0.5  # Of the product.
_LEAST_WHOLE = 0.03  # Of the area of what is cut or oversize. Less is only dust.
_LEAST_COVER = 0.02
_LARGEST_THING = 0.2  # Of the frame. A larger one may be shade, with grains lost in it.
_MOST_BLUR = 0.13  # Of the diameter.
_MERGING_BLUR, _MERGING_COVER = 0.085, 0.25


@dataclass
class Tally:
    """What became of a frame's grains."""

    found: Segmentation
    parts: Separation
    cover: float
    fate: Array
    in_clump: Array
    """Whether each grain is a clump, whatever its fate."""
    middle_px: float
    """The D50 of those that are sized."""
    blur_px: float
    falling: float

    @cached_property
    def areas(self) -> Array:
        """A frame about the view is one blob, and counts without all that it surrounds."""
        areas, of_blobs = self.parts.table[AREA], self.found.blobs.areas[self.parts.blobs]
        return np.asarray(np.where(self.parts.whole, areas, np.minimum(areas, of_blobs)))

    @cached_property
    def by_fate(self) -> Array:
        return np.bincount(self.fate, self.areas, fates.COUNT)

    def share(self, fate: int) -> float:
        """Return a fate's share of the area that is clear of the border."""
        return float(self.by_fate[fate] / max(self.by_fate.sum() - self.by_fate[CUT], 1))

    def mean_of_sized(self, values: Array) -> float:
        return float(values @ (self.areas * (self.fate == SIZED)) / max(self.by_fate[SIZED], 1))


def refusal(tally: Tally) -> Reason | None:
    shapely = tally.mean_of_sized(tally.parts.table[FULLNESS] > _SHAPELY)
    are_many = tally.by_fate[SIZED] > _MANY * np.pi / 4 * tally.middle_px**2
    return (
        tally.found.ground_fault(plainly_grains=are_many and shapely > _NEARLY_ALL)
        or _overfilled(tally)
        or _in_clumps(tally)
        or _in_a_heap(tally, shapely)
        or _too_coarse(tally)
        or _too_fine(tally)
        or _misshapen(tally, shapely)
    )


def _overfilled(tally: Tally) -> Reason | None:
    cover = tally.cover
    covering = f"Grains cover {cover:.0%} of the frame"
    if tally.falling * cover > overlap.MOST_COVER:
        return crowded(f"{covering}, and hide each other")
    if cover > _WELL_FILLED and tally.parts.holes > _MOST_HOLES * tally.parts.count:
        return crowded(f"{covering}, and their edges are unclear")
    if cover > _WELL_FILLED and tally.by_fate[SIZED] < _LEAST_SIZED * tally.by_fate.sum():
        return crowded(f"{covering}, and few are whole")
    return None


def _in_clumps(tally: Tally) -> Reason | None:
    parts, areas, total = tally.parts, tally.areas, tally.by_fate.sum()
    in_clump = tally.in_clump
    if tally.by_fate[SIZED] > _PLENTY_SIZED * total:  # What the border cuts often stays joined.
        in_clump = in_clump & parts.whole
    if areas @ in_clump <= _MOST_IN_CLUMPS * total:
        return None
    # A thing at the side of the view, such as an envelope, has too few notches to be product.
    by_notches = (1 + _GRAINS_A_NOTCH * parts.table[NOTCHES]) * total / max(parts.count, 1)
    unparted = np.where(parts.whole, areas, np.minimum(areas, by_notches)) @ in_clump / total
    if unparted > _MOST_IN_CLUMPS:
        return crowded(f"{unparted:.0%} of the product is in clumps, or too ragged to part")
    return None


def _in_a_heap(tally: Tally, shapely: float) -> Reason | None:
    """A tight layer comes apart cleanly. A heap comes apart too, but not into its grains."""
    seen = tally.mean_of_sized(tally.parts.table[SEEN])
    is_hemmed_in = tally.cover > _WELL_FILLED or 0 < seen < overlap.HEMMED_IN
    if is_hemmed_in and shapely * (1 - tally.share(CLUMP)) < _NEARLY_ALL:
        return crowded("The grains lie in a heap")
    return None


def _too_coarse(tally: Tally) -> Reason | None:
    left_out = tally.by_fate[CUT] + tally.by_fate[OVERSIZE]
    if tally.by_fate[SIZED] < _LEAST_WHOLE * left_out and tally.cover > _LEAST_COVER:
        return codes.of("too_coarse").reason()
    largest = tally.areas[tally.fate != SIZED].max(initial=0)
    largest *= tally.cover / max(tally.found.greys.size, 1)
    if largest > _LARGEST_THING:
        text = f"One thing or shadow covers {largest:.0%} of the frame; leave it out by a region"
        return Reason(code="too_coarse", text=text)
    return None


def _too_fine(tally: Tally) -> Reason | None:
    middle, blur = tally.middle_px, tally.blur_px
    if not middle:
        return Reason(code="empty", text="No whole particle is in view")
    if blur > _MERGING_BLUR * middle and tally.cover > _MERGING_COVER:
        return crowded(f"Grains of {middle:.0f} px run together at a cover of {tally.cover:.0%}")
    if blur > max(fates.LEAST_BLUR_PX, _MOST_BLUR * middle):
        text = f"Edges are blurred over {2.5 * blur:.0f} px, on grains of {middle:.0f}"
        return Reason(code="blurred", text=f"{text}; check the focus")
    return codes.of("too_fine").reason() if middle < LEAST_PX else None


def _misshapen(tally: Tally, shapely: float) -> Reason | None:
    fullness = np.clip(tally.parts.table[FULLNESS], _THINNEST, 1)
    spans = tally.areas / fullness * tally.parts.whole
    has_crescents = spans @ (fullness < _CRESCENT) > _MOST_CRESCENTS * spans.sum()
    are_many = np.count_nonzero(tally.fate == SIZED) > _MANY
    if are_many and (shapely < _LEAST_SHAPELY or has_crescents):
        return codes.of("misshapen").reason()
    return None
