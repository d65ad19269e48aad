"""Probe a frame's own colours, for whole grains left in the ground and shadows taken for grain.

An `image` has an axis for its channels.
"""

import math

import numpy as np

from inspector.products.granular.kernels.lighting import quantile
from inspector.products.granular.kernels.mixing import distance
from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

_SAMPLES = (1000, 12_000)
_BODY, _BEYOND = 0.22, 2.0  # Of a grain's width.
_SHADE, _USUAL_SHADE, _GLARE = 0.3, 0.5, 1.25  # Of the ground's light.
_LEAST_DISTANCE, _OF_GROUND, _ROUGHNESS = 20, 0.14, 4
_FEW, _PLENTY = 100, 150
_WAYS = ((1, 0), (-1, 0), (0, 1), (0, -1))
_PROBES, _SIDES, _LEAST_PROBES = 320, 8, 8
_DEPTHS = ((-3.0, -0.03), (2.0, 0.03), (2.0, 0.12), (0.0, 0.45))  # Pixels, and widths.
_EVEN = 0.06
_LIGHTEST_SHADOW, _SHADOW_TINT = 0.9, 16


@inner
def _from_ground(image: Array, y: int, x: int, ground: Array) -> float:
    y, x = min(max(y, 0), image.shape[0] - 1), min(max(x, 0), image.shape[1] - 1)
    own = shared = of_ground = 0.0
    for channel in range(ground.size):
        own += float(image[y, x, channel]) ** 2
        shared += float(image[y, x, channel]) * ground[channel]
        of_ground += ground[channel] ** 2
    return distance(own, shared, of_ground, _USUAL_SHADE, _GLARE) / math.sqrt(ground.size)


@inner
def _median(counts: Array) -> int:
    return int(quantile(counts, 0.5) + 0.5)


@kernel
def _census(
    image: Array, flat: Array, threshold: int, inside: Array, width: float, samples: int
) -> tuple[int, int]:
    """Return how many samples lie well within a thing of another colour, and within the product."""
    height, length = flat.shape
    stride, body = max(int(math.sqrt(flat.size / samples)), 1), max(int(_BODY * width), 2)
    places = np.empty(((height // stride + 1) * (length // stride + 1), 2), np.int64)
    colours = np.zeros((image.shape[2], 256), np.int64)
    count = product = 0
    for y in range(body, height - body, stride):
        for x in range(body, length - body, stride):
            above = int(flat[y, x] > threshold)
            for down, right in _WAYS:
                above += flat[y + body * down, x + body * right] > threshold
            product += above > len(_WAYS)
            if above == 0 and (inside.size == 0 or inside[y, x] > 0):
                places[count, 0], places[count, 1] = y, x
                count += 1
                for channel in range(len(colours)):
                    colours[channel, image[y, x, channel]] += 1
    ground = np.array([float(_median(each)) for each in colours])
    distances, counts = np.empty(count), np.zeros(256, np.int64)
    for index in range(count):
        distances[index] = _from_ground(image, places[index, 0], places[index, 1], ground)
        counts[min(int(distances[index]), 255)] += 1
    least, beyond = (
        max(_LEAST_DISTANCE, _OF_GROUND * ground.mean(), _ROUGHNESS * (_median(counts) + 0.5)),
        int(_BEYOND * width),
    )
    found = 0
    for y, x in places[:count][distances > least]:
        near = far = 0
        for down, right in _WAYS:
            near += _from_ground(image, y + body * down, x + body * right, ground) > least
            far_y = min(max(y + beyond * down, 0), height - 1)
            far_x = min(max(x + beyond * right, 0), length - 1)
            is_product = flat[far_y, far_x] > threshold
            far += not is_product and _from_ground(image, far_y, far_x, ground) > least
        found += near == len(_WAYS) and far < 2  # A ruler goes on.
    return found, product


@kernel
def lost(image: Array, flat: Array, threshold: int, inside: Array, width: float) -> float:
    """Return the area of grain-sized things of another colour in the ground, over the product's."""
    found = product = 0
    for samples in _SAMPLES:
        found, product = _census(image, flat, threshold, inside, width, samples)
        if found == 0 or product > _PLENTY:
            break
    return found / max(product, _FEW)


@inner
def _is_shade_of(image: Array, y: int, x: int, ground_y: int, ground_x: int) -> bool:
    own = shared = of_ground = 0.0
    for channel in range(image.shape[2]):
        level, ground = float(image[y, x, channel]), float(image[ground_y, ground_x, channel])
        own, shared, of_ground = own + level**2, shared + level * ground, of_ground + ground**2
    apart = distance(own, shared, of_ground, _SHADE, _LIGHTEST_SHADOW)
    return shared < _LIGHTEST_SHADOW * of_ground and apart < _SHADOW_TINT * image.shape[2] ** 0.5


@kernel
def _probes(image: Array, flat: Array, outline: Array, first_point: Array, width: float) -> Array:
    """Return rows of the side, whether it and its depth are shade, and three levels inwards."""
    stride = first_point[-1] // _PROBES + 1
    rows = np.empty((_PROBES + 1, 6), np.int64)
    ys, xs = np.empty(len(_DEPTHS), np.int64), np.empty(len(_DEPTHS), np.int64)
    count = grain = 0
    for point in range(0, first_point[-1], stride):
        while first_point[grain + 1] <= point:
            grain += 1
        before, after = point - 3, point + 3
        if before < first_point[grain] or after >= first_point[grain + 1] or not outline[2, point]:
            continue
        in_x, in_y = outline[1, before] - outline[1, after], outline[0, after] - outline[0, before]
        norm = max(math.hypot(in_x, in_y), 1e-6)
        for index, (pixels, widths) in enumerate(_DEPTHS):
            depth = (pixels + widths * width) / norm
            xs[index] = min(max(int(outline[0, point] + depth * in_x + 0.5), 0), flat.shape[1] - 1)
            ys[index] = min(max(int(outline[1, point] + depth * in_y + 0.5), 0), len(flat) - 1)
        rows[count, 0] = int((math.atan2(in_y, in_x) / (2 * math.pi) + 1) * _SIDES + 0.5) % _SIDES
        rows[count, 1] = _is_shade_of(image, ys[2], xs[2], ys[0], xs[0])
        rows[count, 2] = _is_shade_of(image, ys[3], xs[3], ys[0], xs[0])
        for index in range(1, len(_DEPTHS)):
            rows[count, index + 2] = flat[ys[index], xs[index]]
        count += 1
    return rows[:count]


@inner
def _on_plateau(probes: Array, side: int, level: int) -> float:
    tolerance = _EVEN * level + 2
    on = count = 0
    for own_side, is_shade, goes_on, outer, middle, deep in probes:
        if own_side == side:
            is_even = max(abs(outer - level), abs(middle - level)) < tolerance
            on += is_shade and is_even and (deep > level + 2 * tolerance or not goes_on)
            count += 1
    return on / max(count, _LEAST_PROBES)


@kernel
def shadow(
    image: Array, flat: Array, outline: Array, first_point: Array, width: float
) -> tuple[float, int]:
    """Return how much more of one side than of the opposite is an even shade of the ground.

    Also returns the level a third of the way from that shade to the grains.
    """
    probes = _probes(image, flat, outline, first_point, width)
    most, cut = 0.0, 0
    for side in range(_SIDES):
        counts = np.zeros((2, 256), np.int64)
        for own_side, is_shade, _, _, middle, deep in probes:
            if own_side == side and is_shade:
                counts[0, middle] += 1
                counts[1, deep] += 1
        level, opposite = _median(counts[0]), (side + _SIDES // 2) % _SIDES
        share = _on_plateau(probes, side, level) - _on_plateau(probes, opposite, level)
        if share > most:
            most, cut = share, (2 * level + _median(counts[1])) // 3
    return most, cut
