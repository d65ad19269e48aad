"""The sizes of a frame's grains, and whether they can be trusted."""

from typing import NamedTuple

import numpy as np

from inspector.calibration import Diameter
from inspector.contracts import codes
from inspector.contracts.messages import Reason
from inspector.products.granular import sizes
from inspector.products.granular.field import Field
from inspector.products.granular.kernels import edges, fates, grains
from inspector.products.granular.kernels.fates import BLURRED, CLUMP, CUT, OVERSIZE, SIZED
from inspector.products.granular.kernels.grains import AREA, FULLNESS, NOTCH, NOTCHES, WIDTH
from inspector.products.granular.segment import Segmentation, crowded
from inspector.products.granular.separation import Separation
from inspector_models.arrays import Array

MOST_FALLING_COVER = 0.36
_UNSEEN_OVERLAP = (0.6, 0.2)  # By cover² and cover: how much too large overlaps make the sizes.
_HIDDEN_SHARES = (0.02, 0.028)  # Of parted grains: at most if they touch, at least if they fall.
HEMMED_IN = 0.62  # Grains with less of their outlines seen lie in a tight layer.
_MOST_IN_CLUMPS = 0.2
_WELL_FILLED = 0.55
_LEAST_SIZED = 0.25
_MOST_HOLES = 3
_LEAST_WHOLE = 0.03  # Of the area of what is cut or oversize. Less is only dust.
_GRAINS_A_NOTCH = 3
_LEAST_PX = 3.0
_MOST_BLUR = 0.15  # Of the diameter.
_CORNERS_PX = 0.5  # The area that an outline through the sides of its pixels cuts off.


class Verdict(NamedTuple):
    fates: Array
    """Of each grain of the separation, as `kernels.fates` numbers them."""
    grains: sizes.Grains
    """Those that are sized, in the same order."""
    reason: Reason | None
    """Why the frame gets no size."""


def overlapping(area: float, hidden: float, seen: float) -> float:
    """Say from 0 to 1 whether grains with such contacts hide each other, or only touch."""
    if seen <= HEMMED_IN * area:
        return 0.0
    touching, falling = _HIDDEN_SHARES
    return min(max((hidden / area - touching) / (falling - touching), 0.0), 1.0)


def judge(
    found: Segmentation,
    parts: Separation,
    field: Field,
    overlaps: bool | None,
    diameter: Diameter,
    largest_px: float,
) -> Verdict:
    """Grains past `largest_px` are lumps, as are those far beyond the rest of the frame."""
    table = parts.table
    areas = table[AREA]
    gains, blurs = edges.probe(found.flat, parts.outline, parts.first_point, table[WIDTH])
    if found.background is None:  # The user has said where edges lie.
        gains = _CORNERS_PX
    diameters = np.sqrt(4 / np.pi * np.maximum(areas + gains, areas / 4))
    weights = sizes.border_weights(*parts.extents, *field.extents)
    in_clump = fates.clumps(areas, table[FULLNESS], table[NOTCH], table[NOTCHES], parts.whole)
    fate = fates.decide(diameters, blurs, parts.whole, weights > 0, in_clump, largest_px)
    if diameter == "feret":
        slots = grains.least_ferets(parts.outline, parts.first_point)
        diameters = np.maximum(slots + diameters - np.sqrt(4 / np.pi * areas), 1)

    cover = found.greys.size / field.area
    falling = overlapping(*parts.contacts) if overlaps is None else overlaps
    hiding = cover * (round(falling) if cover > MOST_FALLING_COVER else falling)
    diameters /= 1 + np.polyval([*_UNSEEN_OVERLAP, 0], hiding)
    sized = fate == SIZED
    by_fate = np.bincount(fate, areas, fates.COUNT)
    whole_area = max(by_fate.sum() - by_fate[CUT], 1)
    blur = fates.weighted_rank(blurs[sized], areas[sized], 0.5)
    frame = sizes.Grains(
        diameters[sized],
        weights[sized],
        oversize=int(np.count_nonzero(fate == OVERSIZE)),
        cover=cover,
        in_clumps=by_fate[CLUMP] / whole_area,
        out_of_focus=by_fate[BLURRED] / whole_area,
        least_px=max(_LEAST_PX, 3 * blur),
        most_px=min(field.extents) / 2,
    )
    # A thing at the side of the view, such as an envelope, has too few notches to be product.
    most_in_clump = np.where(
        parts.whole,
        np.inf,
        (1 + _GRAINS_A_NOTCH * table[NOTCHES]) * areas.sum() / max(parts.count, 1),
    )
    unparted = np.minimum(areas, most_in_clump) @ in_clump / max(by_fate.sum(), 1)
    reason = found.ground_fault or _as_a_heap(cover, hiding, parts)
    return Verdict(fate, frame, reason or _against(frame, by_fate, unparted, blur))


def _as_a_heap(cover: float, hiding: float, parts: Separation) -> Reason | None:
    """Even a tight layer has only two gaps a grain. With more, gaps cannot be told from shade."""
    if hiding > MOST_FALLING_COVER:
        return crowded(f"Grains cover {cover:.0%} of the frame, and hide each other")
    if cover > _WELL_FILLED and parts.holes > _MOST_HOLES * parts.count:
        return crowded(f"Grains cover {cover:.0%} of the frame, and their edges are unclear")
    return None


def _against(frame: sizes.Grains, by_fate: Array, unparted: float, blur: float) -> Reason | None:
    if unparted > _MOST_IN_CLUMPS:
        return crowded(f"{unparted:.0%} of the product is in clumps, or too ragged to part")
    if frame.cover > _WELL_FILLED and by_fate[SIZED] < _LEAST_SIZED * by_fate.sum():
        return crowded(
            f"The product covers {frame.cover:.0%} of the frame, and little of it is whole grains"
        )
    if by_fate[SIZED] < _LEAST_WHOLE * (by_fate[CUT] + by_fate[OVERSIZE]) and frame.cover > 0.02:
        return codes.of("too_coarse").reason()
    if not frame.diameters_px.size:
        return Reason(code="empty", text="No whole particle is in view")
    middle = fates.weighted_rank(frame.diameters_px, frame.diameters_px**3, 0.5)
    if blur > max(fates.LEAST_BLUR_PX, _MOST_BLUR * middle):
        text = f"Edges are blurred over {2.5 * blur:.0f} px, on grains of {middle:.0f}"
        return Reason(code="blurred", text=f"{text}; check the focus")
    return codes.of("too_fine").reason() if middle < _LEAST_PX else None
