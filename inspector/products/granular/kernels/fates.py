"""Decide which grains are sized."""

import math

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import kernel

SIZED, CUT, CLUMP, BLURRED, OVERSIZE, DUST = range(6)
COUNT = 6
LEAST_BLUR_PX = 1.5
_CLEAN_FULLNESS = 0.9
_CLEAN_NOTCH = 0.9
_CLUMP_AREA = 1.5  # Times the typical clean grain's.
_RAGGED_PRODUCT = 0.3  # With less of its area clean, a poor shape alone does not make a clump.
_SLIGHT_NOTCHES, MANY_NOTCHES = 0.2, 4.0
_ODD_SIGMAS = 4
_LUMP = 3.0  # Times the diameter of the product's coarse end.
_LEAST_BULK = 20
_FEW_LUMPS, _LUMPS_AREA = 2, 0.1  # More are lumps only with so small a share of the area.
_DUST, _DUST_VOLUME = 1 / 5, 0.002  # Of D50; and of the volume, if it is to be left out.
_OUT_OF_FOCUS = 2.0  # Times the blur of the sharpest grains.
_HARMLESS_BLUR = 0.07  # Of the diameter.


@kernel
def weighted_rank(values: Array, weights: Array, share: float) -> float:
    """Return the value up to which `share` of the weight lies; 0 if there is no weight.

    The values are not negative.
    """
    if not weights.any():
        return 0.0
    low, high, wanted = values.min(), 0.0, 0.0
    for index in range(values.size):
        high = max(high, values[index] * (weights[index] > 0))
        wanted += share * weights[index]
    high = max(high, low)
    for _ in range(14):  # Halving is exact enough, and quicker than sorting.
        middle, below = (low + high) / 2, 0.0
        for index in range(values.size):
            below += weights[index] * (values[index] <= middle)
        low, high = (low, middle) if below >= wanted else (middle, high)
    return float(high)


@kernel
def clumps(areas: Array, fullness: Array, notch: Array, notches: Array, whole: Array) -> Array:
    """Say for each grain whether it is misshapen, and large enough to be several."""
    clean = (fullness > _CLEAN_FULLNESS) & (notch < _CLEAN_NOTCH)
    clean_areas = areas * (clean & whole)
    suspect = ~clean
    if clean_areas.sum() < _RAGGED_PRODUCT * np.sum(areas * whole):
        suspect = notches > MANY_NOTCHES
    if not clean_areas.any():
        return suspect
    typical = weighted_rank(areas, clean_areas, 0.5)
    # Among grains of one size, a slight notch is enough to give away one that is far larger.
    spread = typical / weighted_rank(areas, clean_areas, 0.16)
    largest = weighted_rank(areas, clean_areas * (notches <= _SLIGHT_NOTCHES), 0.9)
    odd = max(typical * spread**_ODD_SIGMAS, _CLUMP_AREA * largest)
    suspect |= (notches > _SLIGHT_NOTCHES) & (areas > odd)
    found: Array = suspect & (areas > _CLUMP_AREA * typical)
    return found


@kernel
def _least_lump(diameters: Array) -> float:
    """Return the diameter from which a grain is far beyond the others."""
    if diameters.size < _LEAST_BULK:
        return math.inf
    ones = np.ones(diameters.size)
    largest_few = weighted_rank(diameters, ones, 0.98 - 2 / diameters.size)
    bulk = diameters**2 * (diameters <= largest_few)
    limit = _LUMP * weighted_rank(diameters, bulk, 0.9)
    # Stones among dust are the product, and so is a coarse fraction of several grains.
    most_area = 3.0 if np.sum(diameters > limit) <= _FEW_LUMPS else _LUMPS_AREA
    beyond = np.sum(diameters**2 * (diameters > limit))
    return limit if beyond < most_area * bulk.sum() else math.inf


@kernel
def decide(
    diameters: Array, blurs: Array, whole: Array, fits: Array, in_clump: Array, largest: float
) -> Array:
    """Return each grain's fate. One that `fits` not, or is past `largest`, is oversize."""
    fates = np.where(whole, np.where(fits, SIZED, OVERSIZE), CUT)
    sharp = weighted_rank(blurs, diameters**2 * ((fates == SIZED) & (blurs > 0)), 0.15)
    for grain in range(fates.size):
        limit = max(LEAST_BLUR_PX, _OUT_OF_FOCUS * sharp, _HARMLESS_BLUR * diameters[grain])
        if fates[grain] == SIZED and blurs[grain] > limit:
            fates[grain] = BLURRED
    largest = min(largest, _least_lump(diameters[fates == SIZED]))
    for grain in range(fates.size):
        if fates[grain] == SIZED and diameters[grain] > largest:
            fates[grain] = OVERSIZE
        elif fates[grain] == SIZED and in_clump[grain]:
            fates[grain] = CLUMP
    volumes = diameters**3 * (fates == SIZED)
    dust = (fates == SIZED) & (diameters < _DUST * weighted_rank(diameters, volumes, 0.5))
    if np.sum(volumes * dust) < _DUST_VOLUME * volumes.sum():
        fates[dust] = DUST
    return fates
