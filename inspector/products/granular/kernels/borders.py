"""How far an even level reaches in from the sides of a frame."""

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

LINES = 32
_MOST_NOISE = 10  # Grey levels.
_EDGE = 2.4  # Times the noise: the least step that is an edge, and no fading of the light.
_EDGE_PX = 9


@inner
def _level(pixels: Array, place: int) -> int:
    return int(np.int64(pixels[np.uint64(place)]))


@inner
def _depth(pixels: Array, start: int, step: int, length: int, corner: int) -> int:
    level, noise = _level(pixels, corner), 2
    for along in range(1, 8):
        beside = _level(pixels, corner - along if corner else along)
        noise = min(max(noise, 2 + 2 * abs(beside - level)), _MOST_NOISE)
    reach = _EDGE_PX + length // 100
    depth = 0
    while abs(_level(pixels, start + depth * step) - level) <= noise:
        depth += 1
        if depth + reach >= length:
            return -1
    edge = steepest = 0
    for further in range(depth, depth + reach if depth else 0):
        here = _level(pixels, start + further * step)
        rise = abs(here - _level(pixels, start + (further - 1) * step))
        if rise > 2 * steepest and abs(here - level) > _EDGE * noise:
            edge, steepest = further, rise
    return edge


@kernel
def depths(grey: Array) -> Array:
    """Return for lines from the left, top, right and bottom where each meets its first edge.

    It is 0 for a line that does not start at the level of that side's first corner, or that fades
    from it, and -1 for one that keeps it to the end.
    """
    height, width = grey.shape
    pixels = grey.reshape(-1)
    found = np.empty((4, LINES), np.int64)
    first, last = 0, pixels.size - 1
    last_row = (height - 1) * width
    for line in range(LINES):
        row = (2 * line + 1) * height // (2 * LINES) * width
        column = (2 * line + 1) * width // (2 * LINES)
        found[0, line] = _depth(pixels, row, 1, width, first)
        found[1, line] = _depth(pixels, column, width, height, first)
        found[2, line] = _depth(pixels, row + width - 1, -1, width, last)
        found[3, line] = _depth(pixels, last_row + column, -width, height, last)
    return found
