"""Feature 21: how much of the product survives openings by ever larger squares."""

import numpy as np

from inspector.imaging.simd import count_ones
from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

NAME = "opening_area_fractions"
_STEPS = 10


@inner
def _erode(target: Array, source: Array) -> None:
    """Erode by a 3×3 square, keeping the result at the square's first row and first bit."""
    second, third = source[1:], source[2:]
    for index in range(third.size):
        word = source[index] & second[index] & third[index]
        target[index] = word & (word >> 1) & (word >> 2)


@inner
def _spread_down(target: Array, source: Array, step: int) -> None:
    """OR each word with those `step` and twice `step` rows above it."""
    for index in range(2 * step):
        target[index] = 0  # The column begins with blank words.
    into, middle, last = target[2 * step :], source[step:], source[2 * step :]
    for index in range(into.size):
        into[index] = source[index] | middle[index] | last[index]


@inner
def _spread_right_and_count(words: Array, owned: Array, side: int) -> int:
    second, third, fourth = min(2, side - 2), min(4, max(side - 4, 0)), min(8, max(side - 8, 0))
    fifth = max(side - 16, 0)
    area = 0
    for index in range(words.size):
        word = words[index]
        word |= word << 1
        word |= word << second
        word |= word << third
        word |= word << fourth
        word |= word << fifth
        area += count_ones(word & owned[index])
    return area


@kernel
def opening_area_fractions(mask: Array, owned: Array, area: int) -> Array:
    """Return the area left by squares of side 3, 5, … 21 over the area before; 0 with none."""
    fractions = np.zeros(_STEPS)
    eroded, spare = mask.copy(), np.zeros(mask.size, np.uint64)
    tall, taller = np.empty(mask.size, np.uint64), np.empty(mask.size, np.uint64)
    for step in range(_STEPS):
        side = 2 * step + 3
        _erode(spare, eroded)
        eroded, spare = spare, eroded
        _spread_down(tall, eroded, 1)
        reached = 3
        while reached < side:
            stride = min(reached, (side - reached) // 2)
            _spread_down(taller, tall, stride)
            tall, taller, reached = taller, tall, reached + 2 * stride
        left = _spread_right_and_count(tall, owned, side)
        if left == 0:
            break
        fractions[step] = left / area
    return fractions
