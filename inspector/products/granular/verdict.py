"""The sizes of a frame's grains, and whether they can be trusted."""

from typing import NamedTuple

import numpy as np

from inspector.calibration import Diameter
from inspector.contracts.messages import Reason
from inspector.products.granular import overlap, refusals, sizes
from inspector.products.granular.field import Field
from inspector.products.granular.kernels import edges, fates, grains, outlines
from inspector.products.granular.kernels.fates import BLURRED, CLUMP, OVERSIZE, SIZED
from inspector.products.granular.kernels.grains import AREA, FULLNESS, NOTCH, NOTCHES, WIDTH
from inspector.products.granular.segment import Segmentation
from inspector.products.granular.separation import Separation
from inspector_models.arrays import Array

_CORNERS_PX = 0.5  # The area that an outline through the sides of its pixels cuts off.
_STAIRS_PX = 0.3  # By which the steps of a crisp outline widen it.
_BLURS_ACROSS = 3  # The smallest grain that can be measured.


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
    tally = refusals.Tally(found, parts, cover, fate, in_clump, middle, blur, falling)
    frame = sizes.Grains(
        diameters[sized] / overlap.enlargement(falling * cover),
        weights[sized],
        oversize=int(np.count_nonzero(fate == OVERSIZE)),
        cover=cover,
        in_clumps=tally.share(CLUMP),
        out_of_focus=tally.share(BLURRED),
        least_px=max(refusals.LEAST_PX, _BLURS_ACROSS * blur),
        most_px=min(field.extents) / 2,
    )
    return Verdict(fate, frame, falling, refusals.refusal(tally))
