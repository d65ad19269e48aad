"""What a few strokes along a frame's rim, and inside it, say of the belt."""

from functools import lru_cache

import numpy as np

from inspector.products.slab.outline import Colour
from inspector.products.slab.silhouettes import CLEAR_CONTRAST, LEAST_CONTRAST
from inspector_models.arrays import Array

_RIM_PATCHES = 20
_SAMPLES = 12
DARK = 70
UNLIKE = 1.6  # In brightness, between the rim and the inside.
_RAIL_CONTRAST, _RIBBED = 20, 1.5
_EVEN_RIM = 0.7  # Of its patches.


@lru_cache(maxsize=8)
def _patches(height: int, width: int) -> tuple[Array, Array]:
    """Return the sample points of short strokes: twenty along the frame's rim, then 36 inside."""
    stroke = np.linspace(0, 0.04, _SAMPLES)
    along = np.linspace(0, 0.96, _RIM_PATCHES // 4)[:, None] + stroke
    grid = np.linspace(0.12, 0.84, 6)[:, None] + stroke
    low = np.zeros_like(along)
    high = np.ones_like(along)
    ys = np.concatenate([low, high, along, along, np.repeat(grid, 6, axis=0)])
    xs = np.concatenate([along, along, low, high, np.tile(grid, (6, 1))])
    return np.rint(ys * (height - 1)).astype(int), np.rint(xs * (width - 1)).astype(int)


def sampled(rgb: Array) -> Array:
    return np.asarray(rgb[_patches(*rgb.shape[:2])], np.float32)


def belt_candidates(samples: Array, known: Colour | None) -> list[Array]:
    """Return the colours of the rim that are flat and stand apart from the inside."""
    colours = samples.mean(axis=1)
    spreads = np.abs(samples - colours[:, None])[:_RIM_PATCHES].mean(axis=(1, 2))
    apart = np.abs(colours[:_RIM_PATCHES, None] - colours).max(axis=2)
    to_inside = np.sort(apart[:, _RIM_PATCHES:], axis=1)
    alike = (apart[:, :_RIM_PATCHES] < 0.3 * to_inside[:, -1:]).mean(axis=1)
    surrounds = (alike > 0.5) & (to_inside[:, -1] > np.maximum(LEAST_CONTRAST, 6 * spreads))
    shows = to_inside[:, 18] > np.maximum(CLEAR_CONTRAST, 8 * spreads)
    candidates = [] if known is None else [np.array(known, np.float32)]
    for patch in sorted(np.flatnonzero(surrounds | shows), key=lambda patch: -alike[patch]):
        least_difference = 0.3 * to_inside[patch, -1]
        if all(np.abs(colours[patch] - other).max() > least_difference for other in candidates):
            candidates.append(colours[patch])
    return candidates[:3]


def may_hide_a_slab(samples: Array, known_belt: Colour | None) -> bool:
    levels = samples.mean(axis=(1, 2))
    rim, inside = np.sort(levels[:_RIM_PATCHES]), np.sort(levels[_RIM_PATCHES:])
    middle = rim[_RIM_PATCHES // 2]
    is_unlike = max(inside[-2] / (middle + 1), middle / (inside[1] + 1)) > UNLIKE
    is_framed = np.ptp(inside[1:-1]) > UNLIKE * np.ptp(rim) + LEAST_CONTRAST
    return bool(known_belt or middle < DARK or is_unlike or is_framed)


def may_show_conveyor(samples: Array) -> bool:
    """A rail is an even side unlike the next, and rollers make two opposite sides uneven."""
    sides = samples[:_RIM_PATCHES, :, 1].reshape(4, -1)
    levels, spreads = sides.mean(axis=1), sides.std(axis=1)
    is_rail = (spreads < LEAST_CONTRAST) & (np.abs(levels - levels[::-1]) > _RAIL_CONTRAST)
    is_ribbed = (
        spreads.reshape(2, 2).min(axis=1) > _RIBBED * spreads.reshape(2, 2).max(axis=1)[::-1]
    )
    return bool(is_rail.any() or is_ribbed.any() or spreads.min() > CLEAR_CONTRAST)


def is_even(samples: Array) -> bool:
    levels = samples[:_RIM_PATCHES].mean(axis=(1, 2))
    return bool(np.mean(np.abs(levels - np.median(levels)) < CLEAR_CONTRAST / 2) > _EVEN_RIM)
