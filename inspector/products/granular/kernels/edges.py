"""How sharp the particles' edges are."""

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

_MOST_PROBED = 96
_HALF_PROBE = 6


@inner
def _steepness(pixels: Array, inside: int, outward: int) -> float:
    """Return an edge's largest step over its height: 1 if crisp, about 0.4/σ if blurred."""
    steepest, last = 0, int(np.int64(pixels[inside - (_HALF_PROBE - 1) * outward]))
    top, bottom = last, 255
    for step in range(2 - _HALF_PROBE, _HALF_PROBE + 1):
        level = int(np.int64(pixels[np.uint64(inside + step * outward)]))
        if -2 <= step <= 3:
            steepest = max(steepest, last - level)
        if step <= 0:
            top = max(top, level)
        else:
            bottom = min(bottom, level)
        last = level
    return float(min(steepest / max(top - bottom, 1), 1.0))


@kernel
def sharpness(
    flat: Array, runs: Array, first_run: Array, chosen: Array
) -> tuple[float, float, int]:
    """Return the mean steepness of edges across and along the fall, and the particles probed.

    Large particles weigh more, because a small one has no plateau to measure the edge against.
    """
    height, width = flat.shape
    pixels = flat.reshape(-1)
    across = along = weights = squares = 0.0
    for index in range(0, chosen.size, 1 + chosen.size // _MOST_PROBED):
        first, last = np.int64(first_run[chosen[index]]), np.int64(first_run[chosen[index] + 1]) - 1
        top, middle, bottom = runs[first], runs[(first + last) // 2], runs[last]
        if min(top[0], middle[1], height - 1 - bottom[0], width - middle[2]) < _HALF_PROBE:
            continue
        weight = min(bottom[0] - top[0] + 1, middle[2] - middle[1], 2 * _HALF_PROBE)
        across += weight * _steepness(pixels, middle[0] * width + middle[1], -1)
        across += weight * _steepness(pixels, middle[0] * width + middle[2] - 1, 1)
        along += weight * _steepness(pixels, top[0] * width + (top[1] + top[2]) // 2, -width)
        along += weight * _steepness(
            pixels, bottom[0] * width + (bottom[1] + bottom[2]) // 2, width
        )
        weights += 2 * weight
        squares += 4 * weight**2
    if weights == 0:
        return np.nan, np.nan, 0
    return across / weights, along / weights, int(weights**2 / squares + 0.5)
