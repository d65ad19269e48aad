"""A frame's grains as rows for a spreadsheet, from which its size can be worked out again."""

import numpy as np

from inspector.calibration import Sizing
from inspector.products.granular import sizes
from inspector.products.granular.kernels import fates, particles
from inspector.products.granular.kernels.grains import BOTTOM, LEFT, LENGTH, RIGHT, TOP, WIDTH
from inspector.products.granular.measurement import GranularMeasurement
from inspector.products.granular.verdict import Verdict
from inspector_models.arrays import Array

_OF_THE_PARTICLE = ("particle", "x_px", "y_px", "grains", *particles.NAMES)
_OF_THE_GRAIN = ("grain", "diameter_px", "diameter_um", "weight", "length_px", "width_px")
COLUMNS = (*_OF_THE_PARTICLE, *_OF_THE_GRAIN)


def rows(seen: GranularMeasurement, verdict: Verdict, sizing: Sizing) -> list[list[str]]:
    """Return a row for each grain that is sized. `x_px` and `y_px` are the grain's own."""
    sized = verdict.fates == fates.SIZED
    table = seen.separation.table[:, sized]
    blobs = seen.separation.blobs[sized]
    diameters = verdict.grains.diameters_px
    columns = [
        _particle_numbers(seen)[blobs],
        (table[LEFT] + table[RIGHT]) / 2,
        (table[TOP] + table[BOTTOM]) / 2,
        np.bincount(blobs)[blobs],
        *_particle_features(seen, blobs),
        np.arange(1, blobs.size + 1),
        diameters,
        sizes.in_units(diameters, sizing) if sizing.um_per_px else np.full(blobs.size, np.nan),
        verdict.grains.weights,
        table[LENGTH],
        table[WIDTH],
    ]
    return [
        ["" if np.isnan(value) else f"{value:.6g}" for value in row]
        for row in zip(*columns, strict=True)
    ]


def _particle_numbers(seen: GranularMeasurement) -> Array:
    """Number the blobs: first the whole particles, as `labels` does, and then the others."""
    is_other = np.ones(seen.segmentation.blobs.areas.size, bool)
    is_other[seen.chosen] = False
    return np.argsort(np.argsort(is_other, kind="stable"))


def _particle_features(seen: GranularMeasurement, blobs: Array) -> Array:
    """A whole grain may be part of a particle that the border cuts, which has no features yet."""
    wanted, places = np.unique(blobs, return_inverse=True)
    found, masks = seen.segmentation, seen.masks
    table = particles.describe(
        wanted, *found.blobs, found.greys, masks.mask, masks.owned, masks.first_word
    )
    return table[: len(particles.NAMES), places]
