"""Tell the colours of grain from those of the ground, and mix a frame's channels into one."""

import math

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

GROUND, GRAIN, DOUBTFUL = range(3)
_ONE = 1 << 12
_SAMPLES = 2500
_EVEN = 36  # Summed over the channels: a pixel that differs more from its neighbour is on an edge.
_NEAR = 40
_TINT_GAIN = 2.2  # Tints differ by fewer levels than brightnesses do.
_LEAST_TINT = 12.0
_TINT_SHARE = 0.1  # Of a sample's brightness.
_SHADOW_TINT = 0.35  # Of the grains' tint.
_DEEPEST_SHADOW = 0.35  # Of the ground's brightness.
_WITHIN_GLARE, _BEYOND_GLARE = 30, 130


@kernel
def mixed(rgb: Array, red: float, green: float, blue: float, offset: float) -> Array:
    """Return the weighted sum of the channels and the offset, cut to 0 and 255."""
    grey = np.empty(rgb.shape[:2], np.uint8)
    levels, channels = grey.reshape(-1), rgb.reshape(-1)
    of_red, of_green, of_blue = np.int32(_ONE * red), np.int32(_ONE * green), np.int32(_ONE * blue)
    base = np.int32(_ONE * (offset + 0.5))
    for index in range(levels.size):
        total = np.int32(base + of_red * channels[3 * index])
        total = np.int32(total + of_green * channels[3 * index + 1])
        total = np.int32(total + of_blue * channels[3 * index + 2])
        levels[index] = min(max(np.int32(total >> 12), np.int32(0)), np.int32(255))
    return grey


@inner
def distance(own: float, shared: float, of_ground: float, shade: float, glare: float) -> float:
    """Return how far a colour lies from the ground's in any light from `shade` to `glare`.

    The first three are the dot products of the colour and the ground's.
    """
    light = shared / max(of_ground, 1.0)
    tint = max(own - light * shared, 0.0)
    beyond = (light - min(max(light, shade), glare)) ** 2 * of_ground
    return math.sqrt(_TINT_GAIN**2 * tint + beyond)


@kernel
def distances(image: Array, ground: Array, shade: float) -> Array:
    """Return how far each colour lies from the ground's, which a shadow may dim to `shade`."""
    found = np.empty(image.shape[:2], np.uint8)
    channels = image.shape[2]
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            own = shared = of_ground = 0.0
            for channel in range(channels):
                own += float(image[y, x, channel]) ** 2
                shared += float(image[y, x, channel]) * ground[y, x, channel]
                of_ground += float(ground[y, x, channel]) ** 2
            apart = distance(own, shared, of_ground, shade, 1.0) / math.sqrt(channels)
            found[y, x] = min(int(apart + 0.5), 254)
    return found


@kernel
def even_samples(rgb: Array, inside: Array, left: int, top: int, right: int, bottom: int) -> Array:
    """Return rows of colours from all over a box, and none from an edge or where `inside` is 0."""
    stride = max(int(math.sqrt((right - left) * (bottom - top) / _SAMPLES)), 1)
    samples = np.empty((((right - left) // stride + 1) * ((bottom - top) // stride + 1), 3))
    count = 0
    for y in range(top, bottom - 2, stride):
        for x in range(left, right - 2, stride):
            difference = 0.0
            for channel in range(3):
                here, beside = float(rgb[y, x, channel]), float(rgb[y + 2, x + 2, channel])
                samples[count, channel] = (here + beside) / 2
                difference += abs(here - beside)
            count += difference < _EVEN and (inside.size == 0 or inside[y, x] > 0)
    return samples[:count]


@kernel
def commonest(samples: Array) -> Array:
    """Return the mean of the samples near the fullest cell of a coarse histogram of colours."""
    counts = np.zeros(512, np.int64)
    for red, green, blue in samples:
        counts[int(red) >> 5 << 6 | int(green) >> 5 << 3 | int(blue) >> 5] += 1
    cell = counts.argmax()
    colour = np.array([cell >> 6, cell >> 3 & 7, cell & 7]) * 32.0 + 16
    for _ in range(2):
        total, count = np.zeros(3), 0
        for red, green, blue in samples:
            if (red - colour[0]) ** 2 + (green - colour[1]) ** 2 + (
                blue - colour[2]
            ) ** 2 < _NEAR**2:
                total[0], total[1], total[2] = total[0] + red, total[1] + green, total[2] + blue
                count += 1
        colour = total / max(count, 1)
    return colour


@inner
def _weighed(samples: Array, index: int, weights: Array) -> float:
    red, green, blue = samples[index, 0], samples[index, 1], samples[index, 2]
    return float(red * weights[0] + green * weights[1] + blue * weights[2])


@kernel
def _ranked(values: Array, share: float) -> float:
    """Return a quantile, to a 256th of the range."""
    low, counts = values.min(), np.zeros(257, np.int64)
    step = max(values.max() - low, 1e-9) / 256
    for value in values:
        counts[int((value - low) / step)] += 1
    return float(low + step * np.searchsorted(counts.cumsum(), share * values.size))


@kernel
def sort_out(samples: Array, ground: Array) -> Array:
    """Say of each sample whether light or shade can make it of the ground's colour."""
    brightness = max(math.sqrt(np.sum(ground**2)), 1e-3)
    along, tints = np.empty(len(samples)), np.empty(len(samples))
    for index in range(along.size):
        along[index] = _weighed(samples, index, ground) / brightness
        square = samples[index, 0] ** 2 + samples[index, 1] ** 2 + samples[index, 2] ** 2
        tint = math.sqrt(max(square - along[index] ** 2, 0.0))
        tints[index] = tint * (tint > max(_LEAST_TINT, _TINT_SHARE * along[index]))
    # A real shadow has a tint of its own, though less than the grains.
    least_tint = _SHADOW_TINT * _ranked(tints[tints > 0], 0.9) if tints.any() else 0.0
    kinds = np.full(along.size, DOUBTFUL)
    for index in range(along.size):
        brighter = along[index] - 1.25 * brightness
        too_dark = along[index] < _DEEPEST_SHADOW * brightness - 20
        if tints[index] > least_tint or too_dark or brighter > _BEYOND_GLARE:
            kinds[index] = GRAIN
        elif brighter < _WITHIN_GLARE:
            kinds[index] = GROUND
    return kinds


@kernel
def moments(samples: Array, kinds: Array) -> tuple[Array, Array]:
    """Return the mean and the covariance of each kind."""
    counts, means, scatters = np.full(3, 1e-9), np.zeros((3, 3)), np.zeros((3, 3, 3))
    for index, kind in enumerate(kinds):
        counts[kind] += 1
        for row in range(3):
            means[kind, row] += samples[index, row]
            for column in range(3):
                scatters[kind, row, column] += samples[index, row] * samples[index, column]
    for kind in range(3):
        for row in range(3):
            means[kind, row] /= counts[kind]
        for row in range(3):
            for column in range(3):
                scatters[kind, row, column] /= counts[kind]
                scatters[kind, row, column] -= means[kind, row] * means[kind, column]
    return means, scatters


@kernel
def margin(samples: Array, kinds: Array, weights: Array) -> tuple[float, float]:
    """Return how far most grains clear nearly all the ground, over the distance of their means.

    Also returns the level of the grains that lie furthest from the ground.
    """
    levels = np.array([_weighed(samples, index, weights) for index in range(kinds.size)])
    ground, grains = levels[kinds == GROUND], levels[kinds == GRAIN]
    distance = grains.mean() - ground.mean()
    side = 1 if distance > 0 else -1
    gap = _ranked(side * grains, 0.08) - _ranked(side * ground, 0.98)
    return gap / max(abs(distance), 1e-6), side * _ranked(side * grains, 0.9)
