"""How far lines and blots stand out of their surroundings, cell by cell.

A plane holds 16-bit log levels from 0 to `TOP`, with `MARGIN` pixels about it.
"""

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

MARGIN = 12
TOP = 2000  # The sum of a long line's 15 pixels fits 16 bits.
ANGLES = np.pi * np.arange(8) / 8
BLOT_RING = np.array([(0, 3), (2, 2), (3, 0), (2, -2)])
"""(dy, dx) of one of each pair of opposite pixels about a blot."""
_STRIP = 64


def _steps(angles: Array, distance: int) -> Array:
    return np.asarray(np.rint(distance * np.stack([np.sin(angles), np.cos(angles)], 1)), np.int64)


STEPS = np.stack([*(_steps(ANGLES, each) for each in (1, 2, 5)), _steps(ANGLES + np.pi / 2, 2)], 1)
"""For each angle, (dy, dx) of 1, 2 and 5 pixels along it, and of 2 across."""


@inner
def _offsets(angle: int, pitch: int) -> tuple[int, int, int, int]:
    steps = STEPS[angle]
    return (
        steps[0, 0] * pitch + steps[0, 1],
        steps[1, 0] * pitch + steps[1, 1],
        steps[2, 0] * pitch + steps[2, 1],
        steps[3, 0] * pitch + steps[3, 1],
    )


@inner
def _sum_five(into: Array, source: Array, at: int, near: int, far: int) -> None:
    a, b, c = source[at - far :], source[at - near :], source[at:]
    d, e = source[at + near :], source[at + far :]
    for x in range(into.size):
        into[x] = a[x] + b[x] + c[x] + d[x] + e[x]


@inner
def _sum_three(into: Array, source: Array, at: int, step: int) -> None:
    a, b, c = source[at - step :], source[at:], source[at + step :]
    for x in range(into.size):
        into[x] = a[x] + b[x] + c[x]


@inner
def _raise_to_lines(dark: Array, bright: Array, sums: Array, at: int, across: int) -> None:
    """A line is measured against its sides, and mostly the one more like it, so edges are weak."""
    one, middle, other = sums[at - across :], sums[at:], sums[at + across :]
    for x in range(dark.size):
        low, high = min(one[x], other[x]), max(one[x], other[x])
        quarter = np.int16(high - low) >> 2
        dark[x] = max(dark[x], np.int16(low + quarter - middle[x]))
        bright[x] = max(bright[x], np.int16(middle[x] - high + quarter))


@inner
def _take_weighted(best: Array, row: Array, weight: np.float32) -> None:
    for x in range(row.size):
        best[x] = max(best[x], np.float32(row[x]) * weight)
        row[x] = 0


@inner
def _pool(cells: Array, row: Array, cell: int) -> None:
    for column in range(cells.size):
        highest = row[np.uint64(column * cell)]
        for x in range(1, cell):
            highest = max(highest, row[np.uint64(column * cell + x)])
        cells[column] = highest


@kernel
def lines(plane: Array, weights: Array, cell: int) -> Array:
    """Return each cell's strongest short dark, short bright, long dark and long bright line.

    A line is the sum of 5 or 15 pixels. `weights` scale it, by length and angle.
    """
    pitch, flat = plane.shape[1], plane.ravel()
    height, width = plane.shape[0] - 2 * MARGIN, pitch - 2 * MARGIN
    found = np.empty((4, height // cell, width // cell), np.float32)
    long_halo, short_halo = 2 * pitch + 2, 7 * pitch + 7
    buffers = np.empty((2, _STRIP * pitch + 2 * short_halo), np.int16)
    best = np.empty((_STRIP // cell, 4, width), np.float32)
    rows = np.zeros((4, width), np.int16)
    for top in range(0, height, _STRIP):
        count = min(_STRIP, height - top)
        short = buffers[0, : count * pitch + 2 * short_halo]
        long = buffers[1, : count * pitch + 2 * long_halo]
        best[:] = 0
        for angle in range(ANGLES.size):
            near, far, farthest, across = _offsets(angle, pitch)
            _sum_five(short, flat, (top + MARGIN) * pitch + MARGIN - short_halo, near, far)
            _sum_three(long, short, short_halo - long_halo, farthest)
            for y in range(count):
                _raise_to_lines(rows[0], rows[1], short, short_halo + y * pitch, across)
                _raise_to_lines(rows[2], rows[3], long, long_halo + y * pitch, across)
                if y % cell == cell - 1:
                    for kind in range(4):
                        _take_weighted(best[y // cell, kind], rows[kind], weights[kind // 2, angle])
        for row in range(count // cell):
            for kind in range(4):
                _pool(found[kind, top // cell + row], best[row, kind], cell)
    return found


@inner
def _bend(flat: Array, at: int, near: int, far: int, across: int) -> int:
    total = 0
    for step in (-far, -near, 0, near, far):
        here = at + step
        sides = flat[np.uint64(here - across)] + flat[np.uint64(here + across)]
        total += sides - 2 * flat[np.uint64(here)]
    return total


@kernel
def line_roughness(plane: Array, places: Array) -> Array:
    """Return by length and angle how far a line lies from its sides' mean, at these pixels."""
    flat, sums = plane.ravel(), np.zeros((2, ANGLES.size))
    for at in places:
        for angle in range(ANGLES.size):
            near, far, farthest, across = _offsets(angle, plane.shape[1])
            short = _bend(flat, at, near, far, across)
            before = _bend(flat, at - farthest, near, far, across)
            after = _bend(flat, at + farthest, near, far, across)
            sums[0, angle] += abs(short)
            sums[1, angle] += abs(before + short + after)
    return sums / (2 * places.size)


@inner
def _raise_to_blots(dark: Array, bright: Array, flat: Array, at: int, pitch: int) -> None:
    """A blot differs from every pair of opposite pixels about it, as no vein or slope does."""
    east, north = BLOT_RING[0, 1], BLOT_RING[2, 0] * pitch
    rising, falling = BLOT_RING[1, 0] * (pitch + 1), BLOT_RING[3, 0] * (pitch - 1)
    a, b, c, d = flat[at - east :], flat[at - north :], flat[at - rising :], flat[at - falling :]
    e, f, g, h = flat[at + east :], flat[at + north :], flat[at + rising :], flat[at + falling :]
    middle = flat[at:]
    for x in range(dark.size):
        first, second = np.int16(a[x] + e[x]), np.int16(b[x] + f[x])
        third, fourth = np.int16(c[x] + g[x]), np.int16(d[x] + h[x])
        twice = np.int16(2 * middle[x])
        dark[x] = max(dark[x], np.int16(min(first, second, third, fourth) - twice))
        bright[x] = max(bright[x], np.int16(twice - max(first, second, third, fourth)))


@kernel
def blots(plane: Array, cell: int) -> Array:
    """Return each cell's deepest dark and bright blot, at twice its depth."""
    pitch, flat = plane.shape[1], plane.ravel()
    height, width = plane.shape[0] - 2 * MARGIN, pitch - 2 * MARGIN
    found = np.empty((2, height // cell, width // cell), np.float32)
    rows = np.zeros((2, width), np.int16)
    for y in range(height):
        _raise_to_blots(rows[0], rows[1], flat, (y + MARGIN) * pitch + MARGIN, pitch)
        if y % cell == cell - 1:
            _pool(found[0, y // cell], rows[0], cell)
            _pool(found[1, y // cell], rows[1], cell)
            rows[:] = 0
    return found


@kernel
def blot_roughness(plane: Array, places: Array) -> float:
    """Return how far these pixels lie from the mean of their rings, on the scale of `blots`."""
    flat, total = plane.ravel(), 0
    for at in places:
        ring = 0
        for down, right in BLOT_RING:
            step = down * plane.shape[1] + right
            ring += flat[at - step] + flat[at + step]
        total += abs(ring - 8 * flat[at])
    return total / (4 * places.size)
