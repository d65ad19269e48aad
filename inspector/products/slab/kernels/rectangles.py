"""The largest upright rectangle within a mask."""

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import kernel


@kernel
def largest(mask: Array) -> tuple[int, int, int, int]:
    """Return its left, top, width and height; all 0 in an empty mask."""
    rows, columns = mask.shape
    heights, rising = np.zeros(columns + 1, np.int64), np.empty(columns + 1, np.int64)
    best = (0, 0, 0, 0)
    for y in range(rows):
        count = 0
        for x in range(columns + 1):
            heights[x] = heights[x] + 1 if x < columns and mask[y, x] else 0
            while count and heights[rising[count - 1]] >= heights[x]:
                count -= 1
                height = heights[rising[count]]
                left = rising[count - 1] + 1 if count else 0
                if height * (x - left) > best[2] * best[3]:
                    best = (left, y + 1 - height, x - left, height)
            rising[count] = x
            count += 1
    return best
