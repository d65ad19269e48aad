"""The sizes of a frame's grains, and whether they can be trusted."""

from typing import NamedTuple

import numpy as np

from inspector.calibration import Diameter
from inspector.contracts import codes
from inspector.contracts.messages import Reason
from inspector.products.granular import overlap, sizes
from inspector.products.granular.field import Field
from inspector.products.granular.kernels import edges, fates, grains, outlines
from inspector.products.granular.kernels.fates import BLURRED, CLUMP, CUT, OVERSIZE, SIZED
from inspector.products.granular.kernels.grains import AREA, FULLNESS, NOTCH, NOTCHES, WIDTH
from inspector.products.granular.segment import Segmentation, crowded
from inspector.products.granular.separation import Separation
from inspector_models.arrays import Array

_CORNERS_PX = 0.5  # The area that an outline through the sides of its pixels cuts off.
_STAIRS_PX = 0.3  # By which the steps of a crisp outline widen it.
_MOST_IN_CLUMPS = 0.14
_SHAPELY, _LEAST_SHAPELY, _NEARLY_ALL, _MANY = 0.93, 0.3, 0.9, 15
_MERGING_BLUR, _MERGING_COVER = 0.085, 0.25
_PLENTY = 0.5
_GRAINS_A_NOTCH = 3
_WELL_FILLED, _LEAST_SIZED, _MOST_HOLES = 0.55, 0.25, 3
_LEAST_WHOLE = 0.03  # Of the area of what is cut or oversize. Less is only dust.
_LARGEST_THING = 0.2  # Of the frame. A larger one may be shade, with grains lost in it.
_LEAST_PX = 3.0
_MOST_BLUR = 0.13  # Of the diameter.


class Verdict(NamedTuple):
    fates: Array
    """Of each grain of the separation, as `kernels.fates` numbers them."""
    grains: sizes.Grains
    """Those that are sized, in the same order."""
    falling: float
    """From 0 where grains lie in one layer, to 1 where they hide each other."""
    reason: Reason | None
    """Why the frame gets no size."""


def judge(
    found: Segmentation,
    parts: Separation,
    field: Field,
    overlapping: bool | None,
    diameter: Diameter,
    largest_px: float,
) -> Verdict:
    """Grains past `largest_px` are lumps, as are those far beyond the rest of the frame."""
    table = parts.table
    areas = table[AREA]
    gains, blurs = edges.probe(found.flat, parts.outline, parts.first_point, table[WIDTH])
    crisp = outlines.is_crisp(found.histogram, found.threshold, len(found.blobs.runs))
    if crisp or found.background is None:  # The pixels, or the user, say where edges lie.
        gains = _CORNERS_PX
    diameters = np.sqrt(4 / np.pi * np.maximum(areas + gains, areas / 4))
    weights = sizes.border_weights(*parts.extents, *field.extents)
    in_clump = fates.clumps(areas, table[FULLNESS], table[NOTCH], table[NOTCHES], parts.whole)
    fate = fates.decide(diameters, blurs, parts.whole, weights > 0, in_clump, largest_px)
    sized = fate == SIZED
    blur = fates.weighted_rank(blurs, areas * sized, 0.5)
    middle = fates.weighted_rank(diameters, diameters**3 * sized, 0.5)
    if diameter == "feret":
        slots = grains.least_ferets(parts.outline, parts.first_point)
        slots -= crisp * _STAIRS_PX
        diameters = np.maximum(slots + diameters - np.sqrt(4 / np.pi * areas), 1)

    cover = found.greys.size / field.area
    falling = overlap.falling(parts, blur / max(middle, 1)) if overlapping is None else overlapping
    if cover > overlap.MOST_COVER:
        falling = round(falling)
    # A frame about the view is one blob, whose outline takes in all that it surrounds.
    solid_areas = np.where(parts.whole, areas, np.minimum(areas, found.blobs.areas[parts.blobs]))
    by_fate = np.bincount(fate, solid_areas, fates.COUNT)
    whole_area = max(by_fate.sum() - by_fate[CUT], 1)
    frame = sizes.Grains(
        diameters[sized] / overlap.enlargement(falling * cover),
        weights[sized],
        oversize=int(np.count_nonzero(fate == OVERSIZE)),
        cover=cover,
        in_clumps=by_fate[CLUMP] / whole_area,
        out_of_focus=by_fate[BLURRED] / whole_area,
        least_px=max(_LEAST_PX, 3 * blur),
        most_px=min(field.extents) / 2,
    )
    shapely = areas @ (sized & (table[FULLNESS] > _SHAPELY)) / max(by_fate[SIZED], 1)
    are_many = by_fate[SIZED] > _MANY * np.pi / 4 * middle**2
    reason = (
        found.ground_fault(plainly_grains=are_many and shapely > _NEARLY_ALL)
        or _too_crowded(parts, solid_areas, in_clump, by_fate, cover, falling)
        or _too_coarse(solid_areas / field.area, sized, by_fate, cover)
        or _too_fine(middle, blur, cover)
    )
    if not reason and shapely < _LEAST_SHAPELY and np.count_nonzero(sized) > _MANY:
        reason = codes.of("misshapen").reason()
    return Verdict(fate, frame, falling, reason)


def _too_crowded(
    parts: Separation, areas: Array, in_clump: Array, by_fate: Array, cover: float, falling: float
) -> Reason | None:
    if falling * cover > overlap.MOST_COVER:
        return crowded(f"Grains cover {cover:.0%} of the frame, and hide each other")
    # Even a tight layer has only two gaps a grain. With more, gaps cannot be told from shade.
    if cover > _WELL_FILLED and parts.holes > _MOST_HOLES * parts.count:
        return crowded(f"Grains cover {cover:.0%} of the frame, and their edges are unclear")
    if cover > _WELL_FILLED and by_fate[SIZED] < _LEAST_SIZED * by_fate.sum():
        return crowded(f"The product covers {cover:.0%} of the frame, with few whole grains")
    if by_fate[SIZED] > _PLENTY * areas.sum():  # Grains that the border cuts often stay joined.
        in_clump = in_clump & parts.whole
    if areas @ in_clump <= _MOST_IN_CLUMPS * areas.sum():
        return None
    # A thing at the side of the view, such as an envelope, has too few notches to be product.
    by_notches = (1 + _GRAINS_A_NOTCH * parts.table[NOTCHES]) * areas.sum() / max(parts.count, 1)
    unparted = np.where(parts.whole, areas, np.minimum(areas, by_notches)) @ in_clump / areas.sum()
    if unparted > _MOST_IN_CLUMPS:
        return crowded(f"{unparted:.0%} of the product is in clumps, or too ragged to part")
    return None


def _too_coarse(shares: Array, sized: Array, by_fate: Array, cover: float) -> Reason | None:
    """`shares` are the grains' areas over the field's."""
    if by_fate[SIZED] < _LEAST_WHOLE * (by_fate[CUT] + by_fate[OVERSIZE]) and cover > 0.02:
        return codes.of("too_coarse").reason()
    if (largest := shares[~sized].max(initial=0)) > _LARGEST_THING:
        text = f"One thing or shadow covers {largest:.0%} of the frame; leave it out by a region"
        return Reason(code="too_coarse", text=text)
    return None


def _too_fine(middle_px: float, blur_px: float, cover: float) -> Reason | None:
    if not middle_px:
        return Reason(code="empty", text="No whole particle is in view")
    if blur_px > _MERGING_BLUR * middle_px and cover > _MERGING_COVER:
        return crowded(f"Grains of {middle_px:.0f} px run together at a cover of {cover:.0%}")
    if blur_px > max(fates.LEAST_BLUR_PX, _MOST_BLUR * middle_px):
        text = f"Edges are blurred over {2.5 * blur_px:.0f} px, on grains of {middle_px:.0f}"
        return Reason(code="blurred", text=f"{text}; check the focus")
    return codes.of("too_fine").reason() if middle_px < _LEAST_PX else None
