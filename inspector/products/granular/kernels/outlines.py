"""Follow the edges of blobs and of their holes, between the pixels."""

from typing import NamedTuple

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

_CRISP_SHARE = 0.1  # Pixels on the slope of an edge, for each run.
_OUT_X = np.array([-1, 0, 1, 0])
_OUT_Y = np.array([0, -1, 0, 1])


class Outlines(NamedTuple):
    """Closed loops with the product on their right: clockwise about a blob, and not in a hole."""

    points: Array
    """A row of x and a row of y, loop after loop."""
    first_point: Array
    """Where each loop begins, and then where the last one ends."""
    first_loop: Array
    """Likewise for each blob, whose outer loop comes first."""


@inner
def _level(flat: Array, x: int, y: int) -> int:
    if np.uint64(x) < np.uint64(flat.shape[1]) and np.uint64(y) < np.uint64(flat.shape[0]):
        return int(np.int64(flat[np.uint64(y), np.uint64(x)]))
    return 0


@inner
def _follow(
    flat: Array,
    threshold: int,
    start_x: int,
    start_y: int,
    crisp: bool,
    met: Array,
    points: Array,
    count: int,
) -> int:
    """Add the loop that passes left of a pixel, and mark the starts of runs that it meets."""
    x, y, side = start_x, start_y, 0
    inside = _level(flat, x, y)
    outside = _level(flat, x - 1, y)
    while True:
        out_x, out_y = _OUT_X[np.uint64(side)], _OUT_Y[np.uint64(side)]
        share = np.float32(inside - threshold - 0.5) / np.float32(inside - outside)
        share = np.float32(0.5) if crisp else share
        points[0, np.uint64(count)] = np.float32(x) + share * np.float32(out_x)
        points[1, np.uint64(count)] = np.float32(y) + share * np.float32(out_y)
        count += 1
        place = np.uint64(y * flat.shape[1] + x)
        met[place >> np.uint64(3)] |= np.uint8((side == 0) << (place & np.uint64(7)))
        ahead = _level(flat, x - out_y, y + out_x)
        diagonal = _level(flat, x - out_y + out_x, y + out_x + out_y)
        if diagonal > threshold:
            x, y, side = x - out_y + out_x, y + out_x + out_y, (side + 3) & 3
            inside = diagonal
        elif ahead > threshold:
            x, y = x - out_y, y + out_x
            inside, outside = ahead, diagonal
        else:
            side = (side + 1) & 3
            outside = ahead
        if (x == start_x) & (y == start_y) & (side == 0):
            return count


@kernel
def trace(
    flat: Array,
    threshold: int,
    runs: Array,
    first_run: Array,
    areas: Array,
    wanted: Array,
    crisp: bool,
) -> Outlines:
    """Return the outlines of the `wanted` blobs, where the levels cross the threshold.

    A `crisp` edge has no levels to go by, and lies half way between its pixels.
    """
    met = np.zeros(flat.size // 8 + 1, np.uint8)
    points = np.empty((2, 2 * (areas.sum() + runs.shape[0])), np.float32)
    first_point = np.zeros(runs.shape[0] + 1, np.int64)
    first_loop = np.zeros(wanted.size + 1, np.int64)
    loops = 0
    for index in range(wanted.size):
        for run in range(first_run[wanted[index]], first_run[wanted[index] + 1]):
            y, x = int(np.int64(runs[run, 0])), int(np.int64(runs[run, 1]))
            place = y * flat.shape[1] + x
            if not met[np.uint64(place >> 3)] >> (place & 7) & 1:
                begin = first_point[loops]
                loops += 1
                first_point[loops] = _follow(flat, threshold, x, y, crisp, met, points, begin)
        first_loop[index + 1] = loops
    return Outlines(points, first_point[: loops + 1], first_loop)


@kernel
def is_crisp(histogram: Array, threshold: int, runs: int) -> bool:
    """Say whether edges go from ground to particle in one step, as those of a mask do."""
    below = histogram.cumsum()
    half_way = (threshold + np.searchsorted(below, below[-1] / 4)) // 2
    return bool(below[half_way] < _CRISP_SHARE * runs)


@kernel
def thicknesses(first_point: Array, first_loop: Array, areas: Array, convex: Array) -> Array:
    """Return twice each traced blob's area over its perimeter, or 0 where it is `convex`.

    That is the radius of a disc, or the width of a rod, alone or in a clump.
    """
    found: Array = 8 / np.pi * areas / np.diff(first_point[first_loop]) * ~convex
    return found
