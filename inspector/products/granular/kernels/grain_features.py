"""The features of each grain."""

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import kernel

NAMES = (
    "grain_area_px",
    "grain_length_px",
    "grain_width_px",
    "grain_elongation",
    "grain_solidity",
    "grain_grey",
)
MEANS = "grain_mean_diameters"
_PIXEL_EXTENT = 0.5  # By this much an extent counted in whole pixels exceeds the outline's.


@kernel
def describe(
    shapes: Array, blobs: Array, whole: Array, chosen: Array, particles: Array, greys: Array
) -> Array:
    """Return a row for each of `NAMES`, with a column for each whole grain.

    `shapes` begins with rows of the grains' area, length and width. `particles` has those and the
    solidity of the `chosen` blobs, which stand for a grain that is alone. `greys` is by blob.
    """
    rows = np.empty((len(NAMES), np.count_nonzero(whole)))
    sharing = np.bincount(blobs)
    for column, grain in enumerate(np.flatnonzero(whole)):
        blob = blobs[grain]
        particle = np.searchsorted(chosen, blob)
        if sharing[blob] == 1 and particle < chosen.size and chosen[particle] == blob:
            area, length, width, solidity = particles[:, particle]
        else:
            area, solidity = shapes[0, grain], 1.0
            length, width = shapes[1, grain] + _PIXEL_EXTENT, shapes[2, grain] + _PIXEL_EXTENT
        rows[0, column], rows[1, column], rows[2, column] = area, length, width
        rows[3, column], rows[4, column], rows[5, column] = length / width, solidity, greys[blob]
    return rows


@kernel
def mean_diameters(areas: Array) -> Array:
    """Return the logarithms of the mean diameter by count, length, area and volume; 0 with none.

    A histogram by count hardly shows the few large grains that hold most of the volume.
    """
    sums = np.zeros(5)
    for area in areas:
        diameter, power = np.sqrt(4 / np.pi * area), 1.0
        for order in range(sums.size):
            sums[order] += power
            power *= diameter
    return np.log(sums[1:] / sums[:-1]) if areas.size else np.zeros(4)


@kernel
def mean_extents(rows: Array) -> tuple[float, float]:
    """Return the grains' length and width, as means by area."""
    total = max(rows[0].sum(), 1)
    return np.sum(rows[1] * rows[0]) / total, np.sum(rows[2] * rows[0]) / total
