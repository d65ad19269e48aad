"""How well one way of seeing a frame explains it as grains."""

import numpy as np

from inspector.products.granular.kernels import fates
from inspector.products.granular.kernels.grains import AREA, FULLNESS, NOTCHES, SEEN
from inspector.products.granular.measurement import GranularMeasurement
from inspector_models.arrays import Array

_GRAIN_LIKE = 0.93  # The fullness of most grains, and of few gaps between grains.
_CONVINCING = 0.7  # Of the area of the whole grains.
_LEAST_EXPLAINED = 0.25  # Of the product, with what the border cuts.
_WELL_SEEN, _BARELY_SEEN = 0.7, 0.3  # Of an outline.
_TIGHT_BLOB, _TIGHT_SEEN, _TIGHT_SHARE = 0.2, 0.6, 0.4
_ALIKE = 1.6  # In area.
_LEAST_ALIKE = 5
_DEEPEST_DENT = 0.2
_SPECK = 1 / 6  # Of the typical grain's area.


def _grain_like_areas(found: GranularMeasurement) -> Array:
    parts = found.separation
    return np.asarray(parts.table[AREA] * (parts.whole & (parts.table[FULLNESS] > _GRAIN_LIKE)))


def _whole_area(found: GranularMeasurement) -> float:
    return float(found.separation.table[AREA] @ found.separation.whole)


def grain_area(found: GranularMeasurement, largest: float = np.inf) -> float:
    """Return the area of the whole grains that have the shape of one."""
    areas = _grain_like_areas(found)
    return float(areas @ (areas < largest))


def grain_count(found: GranularMeasurement) -> int:
    areas = _grain_like_areas(found)
    return int(np.count_nonzero(areas > _SPECK * fates.weighted_rank(areas, areas, 0.5)))


def is_convincing(found: GranularMeasurement) -> bool:
    least = max(_CONVINCING * _whole_area(found), _LEAST_EXPLAINED * found.segmentation.greys.size)
    return grain_area(found) > least


def soundness(found: GranularMeasurement) -> float:
    """Return the share of the whole grains' area in those that are full, and well seen."""
    seen = np.minimum(found.separation.table[SEEN] / _WELL_SEEN, 1)
    return float(_grain_like_areas(found) @ seen / max(_whole_area(found), 1))


def dent(found: GranularMeasurement) -> float:
    """Return by how much the whole grains fall short of ellipses, on average."""
    parts = found.separation
    shortfalls = np.clip(1 - parts.table[FULLNESS], 0, _DEEPEST_DENT)
    return float(shortfalls @ (parts.table[AREA] * parts.whole) / max(_whole_area(found), 1))


def regularity(found: GranularMeasurement) -> float:
    """Return the area in full grains of about the typical size: neither shards nor clumps."""
    areas = _grain_like_areas(found)
    typical = fates.weighted_rank(areas, areas, 0.5)
    alike = (areas > typical / _ALIKE) & (areas < typical * _ALIKE)
    if np.count_nonzero(alike) < _LEAST_ALIKE:
        return 0.0
    return float(areas @ (alike * np.minimum(found.separation.table[SEEN] / _BARELY_SEEN, 1)))


def is_tight(found: GranularMeasurement) -> bool:
    """Say whether much of the product is one layer, in which grains meet along their faces."""
    parts, segmentation = found.separation, found.segmentation
    areas = parts.table[AREA]
    in_large_blob = segmentation.blobs.areas[parts.blobs] > _TIGHT_BLOB * segmentation.greys.size
    doubtful = (parts.table[SEEN] < _TIGHT_SEEN) | (parts.table[NOTCHES] > fates.MANY_NOTCHES)
    return bool(areas @ (in_large_blob & doubtful) > _TIGHT_SHARE * areas.sum())
