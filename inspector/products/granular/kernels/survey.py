"""Walk some rows of a frame, for signs that its segmentation has missed or cut up grains."""

import numpy as np

from inspector.imaging.simd import lowest_one, word_above
from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

_ROWS = 28
_NARROW = 0.25  # Of a grain's width: a crease or a stripe.
_STRIDE = 0.22  # Likewise, between samples.
_SPAN = 0.06  # Likewise: a sample is the median of three so far apart, which no ruled line moves.
_SHADOW_REACH = 0.5  # Likewise.
_LEAST_STRIDE_PX = 4
_LEAST_STEP = 12  # Grey levels.
_ROUGHNESS = 5  # Times the ground's median step.


@kernel
def gaps(flat: Array, threshold: int, width: float) -> tuple[int, int]:
    """Return how often the rows enter product, and how often they do so after a narrow gap."""
    height, length = flat.shape
    stride = max(height // _ROWS, 1)
    entries = narrow = 0
    for y in range(stride // 2, height, stride):
        left_at, is_in = -np.inf, False
        for start in range(0, length, 64):
            above = word_above(flat[y], start, threshold)
            changes = above ^ (above << np.uint64(1) | np.uint64(is_in))
            while changes:
                x, is_in = start + lowest_one(changes), not is_in
                changes &= changes - np.uint64(1)
                entries += is_in
                narrow += is_in and x - left_at <= _NARROW * width
                left_at = x
    return entries, narrow


@inner
def _is_near_product(flat: Array, threshold: int, y: int, x: int, reach: int) -> bool:
    for near_y in range(y - reach, y + reach + 1, max(reach // 2, 1)):
        for near_x in range(x - reach, x + reach + 1, max(reach // 2, 1)):
            inside = 0 <= near_y < flat.shape[0] and 0 <= near_x < flat.shape[1]
            if inside and flat[near_y, near_x] > threshold:
                return True
    return False


@inner
def _sample(row: Array, at: int, span: int) -> int:
    here = np.uint64(at)
    before, level, after = row[here - np.uint64(span)], row[here], row[here + np.uint64(span)]
    return int(np.int64(max(min(before, level), min(max(before, level), after))))


@kernel
def lone_edges(image: Array, flat: Array, threshold: int, inside: Array, width: float) -> int:
    """Count the edges that the same rows cross in the ground, beyond the reach of shadows.

    `image` has an axis for its channels. Nothing counts where `inside` is 0, unless that is empty.
    """
    height, length, channels = image.shape
    stride, pitch = max(height // _ROWS, 1), max(int(_STRIDE * width), _LEAST_STRIDE_PX)
    span = max(int(_SPAN * width), 1)
    ys, xs = np.arange(stride // 2, height, stride), np.arange(span, length - span, pitch)
    steps, counts = np.zeros((ys.size, xs.size), np.uint8), np.zeros(256, np.int64)
    last = np.zeros(channels, np.int64)
    for line, y in enumerate(ys):
        row, was_ground = image[y].reshape(-1), False
        for place, x in enumerate(xs):
            is_ground = flat[y, x] <= threshold and (inside.size == 0 or inside[y, x] > 0)
            if is_ground:
                step = 0
                for channel in range(channels):
                    level = _sample(row, x * channels + channel, span * channels)
                    step, last[channel] = max(step, abs(level - last[channel])), level
                steps[line, place] = step * was_ground
                counts[step] += was_ground
            was_ground = is_ground
    usual = np.searchsorted(counts.cumsum(), counts.sum() / 2) + 0.5
    least, reach = max(_LEAST_STEP, _ROUGHNESS * usual), int(_SHADOW_REACH * width) + pitch // 2
    edges = 0
    for line, y in enumerate(ys):
        for place in range(1, xs.size):
            if steps[line, place] > least >= steps[line, place - 1]:
                edges += not _is_near_product(flat, threshold, y, xs[place] - pitch // 2, reach)
    return edges
