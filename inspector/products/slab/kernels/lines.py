"""How strongly a map responds along straight lines, at each angle."""

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel, summing

ANGLES = np.pi * np.arange(16) / 16
POWERS = np.array([1, 2, 4, 8])
MARGIN = 16
"""Maps are padded by this much, which is more than half the longest line."""
FLOOR = 0.01
"""Weaker responses count as this, which keeps their powers clear of denormal numbers."""
_CHUNK = 16384


def taps(spacing: int) -> Array:
    """Return (dy, dx) of five points along each angle: a set that turning maps on itself."""
    along = (
        spacing * np.arange(-2, 3)[:, None] * np.stack([np.sin(ANGLES), np.cos(ANGLES)])[:, None]
    )
    return np.asarray(np.rint(along.round(9)), np.int64).transpose(2, 1, 0)


_TAPS = np.array([taps(1), taps(5)])
_ACROSS = np.stack([np.sin(ANGLES) ** 2, np.cos(ANGLES) ** 2, -np.sin(2 * ANGLES)], 1).astype(
    np.float32
)


@inner
def _mix(into: Array, one: Array, two: Array, three: Array, weights: Array) -> None:
    first, second, third = weights[0], weights[1], weights[2]
    for index in range(into.size):
        into[index] = first * one[index] + second * two[index] + third * three[index]


@inner
def _average(into: Array, source: Array, at: int, taps: Array, pitch: int) -> None:
    near, far = taps[3, 0] * pitch + taps[3, 1], taps[4, 0] * pitch + taps[4, 1]
    a, b, c = source[at - far :], source[at - near :], source[at:]
    d, e = source[at + near :], source[at + far :]
    for index in range(into.size):
        into[index] = (a[index] + b[index] + c[index] + d[index] + e[index]) * np.float32(0.2)


@summing
def _add_powers(sums: Array, values: Array, weights: Array, sign: np.float32) -> None:
    first = second = fourth = eighth = np.float32(0)
    for index in range(weights.size):
        value = max(sign * values[index], np.float32(FLOOR))
        square = value * value
        quartic = square * square
        first += value * weights[index]
        second += square * weights[index]
        fourth += quartic * weights[index]
        eighth += quartic * quartic * weights[index]
    sums[0], sums[1] = sums[0] + first, sums[1] + second
    sums[2], sums[3] = sums[2] + fourth, sums[3] + eighth


@kernel
def _sum_powers(maps: Array, weights: Array, pitch: int) -> Array:
    curvature = maps.shape[0] == 3
    sums = np.zeros((2, ANGLES.size, 2, POWERS.size))
    halo, inner_halo = 13 * pitch + 13, 10 * pitch + 10
    chunk = max(_CHUNK, 4 * halo)
    buffers = np.empty((3, chunk + 2 * halo), np.float32)
    for start in range(halo, weights.size - halo, chunk):
        size = min(chunk, weights.size - halo - start)
        own, first = weights[start : start + size], start - halo
        mixed, short, long = (
            buffers[0, : size + 2 * halo],
            buffers[1, : size + 2 * inner_halo],
            buffers[2, :size],
        )
        for angle in range(ANGLES.size):
            if curvature:
                _mix(mixed, maps[0, first:], maps[1, first:], maps[2, first:], _ACROSS[angle])
            for layer in range(1 if curvature else 2):
                source = mixed if curvature else maps[layer, first:]
                _average(short, source, halo - inner_halo, _TAPS[0, angle], pitch)
                _average(long, short, inner_halo, _TAPS[1, angle], pitch)
                for side in range(layer, 2 if curvature else layer + 1):
                    sign = np.float32(-1 if curvature and side else 1)
                    _add_powers(sums[0, angle, side], short[inner_halo:], own, sign)
                    _add_powers(sums[1, angle, side], long, own, sign)
    return sums


def _power_means(sums: Array, weights: Array) -> Array:
    means: Array = np.maximum((sums / max(float(weights.sum()), 1e-9)) ** (1 / POWERS), FLOOR)
    return means


def strengths(maps: Array, weights: Array) -> Array:
    """Return the power means of the responses, by length (5, 25), angle, side and power.

    Three maps are the second derivatives xx, yy and xy, and the sides are then the positive and
    negative curvature across the line. Two maps are the two sides themselves.
    """
    sums = _sum_powers(maps.reshape(len(maps), -1), weights.ravel(), weights.shape[1])
    return _power_means(sums, weights)


@kernel
def _sum_spot_powers(curvatures: Array, weights: Array) -> Array:
    sums, maps = np.zeros((3, POWERS.size)), np.empty((3, weights.shape[1]), np.float32)
    for y in range(weights.shape[0]):
        xx, yy, xy = curvatures[0, y], curvatures[1, y], curvatures[2, y]
        dark, bright, line = maps[0], maps[1], maps[2]
        for x in range(xx.size):
            mean, half = (xx[x] + yy[x]) * np.float32(0.5), (xx[x] - yy[x]) * np.float32(0.5)
            line[x] = np.sqrt(half * half + xy[x] * xy[x])
            dark[x], bright[x] = mean - line[x], -mean - line[x]
        for kind in range(3):
            _add_powers(sums[kind], maps[kind], weights[y], np.float32(1))
    return sums


def spot_strengths(curvatures: Array, weights: Array) -> Array:
    """Return the power means of the curvature that dark spots, bright spots and lines have."""
    return _power_means(_sum_spot_powers(curvatures, weights), weights)
