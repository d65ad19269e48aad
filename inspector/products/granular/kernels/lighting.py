"""Estimate the background under the particles, and take it away."""

import numpy as np

from inspector.imaging.simd import block_above, count_ones
from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

_TILES = 16  # At most, along each side; each is sampled at 8×8 points.
_LEAST_HEADROOM = 16.0


@inner
def _sample_place(index: int, samples: int, size: int) -> int:
    return (2 * index + 1) * size // (2 * samples)


@kernel
def _tile_levels(grey: Array, flip: int, rank: int) -> Array:
    """Return the `rank`-th lowest of each tile's 64 samples."""
    height, width = grey.shape
    rows, columns = max(1, min(_TILES, height // 8)), max(1, min(_TILES, width // 8))
    xs = np.empty(8 * columns, np.uint32)
    for index in range(xs.size):
        xs[index] = _sample_place(index, xs.size, width)
    samples, levels = np.empty(64 * columns, np.uint8), np.empty((rows, columns), np.float32)
    for row in range(rows):
        for line in range(8):
            pixels = grey[_sample_place(8 * row + line, 8 * rows, height)]
            for index in range(xs.size):
                samples[np.uint64(index // 8 * 64 + 8 * line + index % 8)] = (
                    pixels[xs[index]] ^ flip
                )
        for column in range(columns):
            level = 0
            for bit in range(7, -1, -1):
                below = 64 - count_ones(block_above(samples, 64 * column, level + (1 << bit) - 1))
                level += (below <= rank) << bit
            levels[row, column] = level
    return levels


@kernel
def background(grey: Array, flip: int, rank: int) -> Array:
    """Return the background of `grey ^ flip` on a coarse grid.

    Light changes gently and a particle's edge does not. So the background is the tiles that can
    be reached in small steps from a typical tile of the border; the rest are filled in from those.
    """
    levels = _tile_levels(grey, flip, rank)
    rows, columns = levels.shape
    low, high, rim = np.float32(255), np.float32(0), np.zeros(256, np.int64)
    for y in range(rows):
        for x in range(columns):
            low, high = min(low, levels[y, x]), max(high, levels[y, x])
            rim[int(levels[y, x])] += y in (0, rows - 1) or x in (0, columns - 1)
    step, typical, below = max(6.0, 0.3 * (high - low)), 0, rim[0]
    wanted = rim.sum() * rank // 64
    while below <= wanted:
        typical += 1
        below += rim[typical]
    known, queue, queued = np.zeros((rows, columns), np.bool_), np.empty(levels.size, np.int64), 0
    for tile in range(levels.size):
        if levels[tile // columns, tile % columns] == typical:
            known[tile // columns, tile % columns], queue[queued] = True, tile
            queued += 1
    for filling in (False, True):
        done = 0
        while done < queued < levels.size:
            y, x = queue[done] // columns, queue[done] % columns
            done += 1
            for near_y, near_x in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                if not (0 <= near_y < rows and 0 <= near_x < columns) or known[near_y, near_x]:
                    continue
                if filling:
                    levels[near_y, near_x] = levels[y, x]
                if abs(levels[near_y, near_x] - levels[y, x]) <= step:
                    known[near_y, near_x], queue[queued] = True, near_y * columns + near_x
                    queued += 1
    return levels


@inner
def _between(place: float, size: int, tiles: int) -> tuple[int, int, np.float32]:
    """Return the two tiles to interpolate between (or beyond), and the weight of the second."""
    position = (place + 0.5) * tiles / size - 0.5
    first = max(0, min(int(position), tiles - 2))
    return first, min(first + 1, tiles - 1), np.float32(position - first)


@inner
def _blend(first: np.float32, second: np.float32, weight: np.float32) -> np.float32:
    return min(max(first + weight * (second - first), np.float32(0)), np.float32(255))


@inner
def _subtract(into: Array, pixels: Array, flip: np.uint8, floors: Array, gains: Array) -> None:
    for x in range(pixels.size):
        excess = np.uint8(max(np.uint8(pixels[x] ^ flip), floors[x]) - floors[x])
        into[x] = np.uint16(excess * gains[x]) >> 8


@kernel
def flatten(grey: Array, flip: int, levels: Array) -> tuple[Array, Array]:
    """Map the background of `grey ^ flip` to 0 and 255 to 255, so clipped pixels stay clipped.

    Also returns a histogram of the same values before they are cut at 0, for -255 to 255, sampled.
    """
    height, width = grey.shape
    wide = np.empty((levels.shape[0], width), np.float32)
    for x in range(width):
        first, second, weight = _between(x, width, levels.shape[1])
        for row in range(levels.shape[0]):
            wide[row, x] = _blend(levels[row, first], levels[row, second], weight)
    flat, residuals = np.empty((height, width), np.uint8), np.zeros(511, np.int64)
    floors, gains = np.empty(width, np.uint8), np.empty(width, np.uint16)
    band = max(1, height // 64)
    for top in range(0, height, band):
        first, second, weight = _between(top + (band - 1) / 2, height, levels.shape[0])
        upper, lower = wide[first], wide[second]
        for x in range(width):
            floor = np.floor(_blend(upper[x], lower[x], weight) + np.float32(0.5))
            headroom = max(np.float32(255) - floor, np.float32(_LEAST_HEADROOM))
            floors[x] = np.int32(floor)
            gains[x] = np.int32(np.ceil(np.float32(255 * 256) / headroom))
        for y in range(top, min(top + band, height)):
            _subtract(flat[y], grey[y], np.uint8(flip), floors, gains)
        pixels, pitch = grey[top], max(1, width // 96)
        for x in range(top // band % pitch, width, pitch):
            excess = int(np.int64(pixels[x]) ^ flip) - int(np.int64(floors[x]))
            residual = excess * int(np.int64(gains[x])) >> 8
            residuals[np.uint64(max(residual, -255) + 255)] += 1
    return flat, residuals


@kernel
def quantile(histogram: Array, share: float) -> float:
    """Return the level below which `share` of the counts lie, each bin spread evenly about it."""
    wanted, below = share * histogram.sum(), 0
    for level in range(histogram.size):
        if histogram[level] and below + histogram[level] >= wanted:
            return float(level - 0.5 + (wanted - below) / histogram[level])
        below += histogram[level]
    return 0.0


@kernel
def noise_ceiling(flat: Array, residuals: Array) -> float:
    """Return a level that the noise of a flattened frame does not form blobs above.

    The spread below the background, which particles do not touch, gives it. Where the camera
    clips that side away, a Gaussian tail on the other does, or the levels of lone pixels.
    """
    middle = quantile(residuals, 0.3)
    ceiling = middle - 255 + 6 * (middle - quantile(residuals, 0.05)) / 1.12
    low, mid, high = quantile(residuals, 0.9), quantile(residuals, 0.97), quantile(residuals, 0.998)
    sigma = (high - low) / 1.6
    if sigma < 20 and 255.5 < low < 255 + 2.3 * sigma and 0.2 < (mid - low) / (high - low) < 0.55:
        ceiling = max(ceiling, high - 255 + 3 * sigma)
    height, width = flat.shape
    changes, samples = np.zeros(257, np.int64), 0
    for y in range(1, height - 1, max(1, height // 48)):
        above, row, below = flat[y - 1], flat[y], flat[y + 1]
        for x in range(1, width - 1, max(1, width // 48)):
            around: int = max(row[x - 1], row[x + 1], above[x], below[x])
            changes[min(around, row[x])] += 1
            changes[row[x]] -= 1
            samples += 1
    lone = 0
    for level in range(128):
        lone += changes[level]
        if lone > 0.015 * samples + 2:
            ceiling = max(ceiling, 1.7 * (level + 1))
    return float(ceiling)
