"""Draw shaded, blurred polygons over each other."""

import math

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

_LINES = 4  # Scan lines a pixel row; along a line the coverage is exact.


@inner
def _cover(cover: Array, outline: Array, left: int, top: int) -> None:
    """Write the share of each pixel that lies inside a polygon whose corners turn clockwise."""
    for side in range(outline.size):
        start, end = outline[side - 1], outline[side]
        low, high = min(start.imag, end.imag) - top, max(start.imag, end.imag) - top
        weight = (1 if end.imag < start.imag else -1) / _LINES
        for line in range(math.ceil(low * _LINES - 0.5), math.ceil(high * _LINES - 0.5)):
            along = ((line + 0.5) / _LINES + top - start.imag) / (end.imag - start.imag)
            x = start.real + along * (end.real - start.real) - left
            cover[line // _LINES, int(x)] += weight * (1 - x % 1)
            cover[line // _LINES, int(x) + 1] += weight * (x % 1)
    for y in range(cover.shape[0]):
        for x in range(1, cover.shape[1]):
            cover[y, x] += cover[y, x - 1]


@inner
def _smear(into: Array, source: Array, step: int, sigma: float, streak: float) -> None:
    """Convolve a flattened patch, along `step`, with a Gaussian dragged over `streak` pixels."""
    for index in range(into.size):
        into[index] = 0
    reach, half, total = math.ceil(3 * sigma + streak / 2), max(streak, 0.01) / 2, 0.0
    for tap in range(-reach, reach + 1):
        spread = sigma * math.sqrt(2)
        weight = np.float32(math.erf((tap + half) / spread) - math.erf((tap - half) / spread))
        total += float(weight)
        target, moved = into[max(tap * step, 0) :], source[max(-tap * step, 0) :]
        for index in range(min(target.size, moved.size)):
            target[index] += weight * moved[index]
    for index in range(into.size):
        into[index] *= np.float32(1 / total)


@kernel
def draw(
    scene: Array, outlines: Array, surfaces: Array, blurs: Array, streak: float, grain: Array
) -> None:
    """Lay polygons (rows of complex corners) on the scene, streaked along the fall.

    A surface is a grey level, the depth of its grain, and the height and direction of a ridge.
    """
    for index in range(outlines.shape[0]):
        outline, blur = outlines[index], max(blurs[index], 0.05)
        x_low = x_high = outline[0].real
        y_low = y_high = outline[0].imag
        for point in outline:
            x_low, x_high = min(x_low, point.real), max(x_high, point.real)
            y_low, y_high = min(y_low, point.imag), max(y_high, point.imag)
        pad_x, pad_y = math.ceil(3 * blur) + 1, math.ceil(3 * blur + streak / 2) + 1
        left, top = math.floor(x_low) - pad_x, math.floor(y_low) - pad_y
        width, height = math.ceil(x_high) + pad_x - left, math.ceil(y_high) + pad_y - top
        layers = np.zeros((3, height, width), np.float32)
        cover, lit = layers[0], layers[1]
        _cover(cover, outline, left, top)
        grey, rough, ridge, turn = surfaces[index]
        cos, sin = math.cos(turn), math.sin(turn)
        for y in range(height):
            for x in range(width):
                face = min(max((x - width / 2) * cos + (y - height / 2) * sin, -1.0), 1.0)
                speck = grain[(top + y) & 511, (left + x + 37 * index) & 511]
                lit[y, x] = cover[y, x] * (grey + ridge * face + rough * speck)
        flat = layers.reshape(3, -1)
        for layer in range(2):
            _smear(flat[2], flat[layer], 1, blur, 0.0)
            _smear(flat[layer], flat[2], width, blur, streak)
        for y in range(max(-top, 0), min(height, scene.shape[0] - top)):
            for x in range(max(-left, 0), min(width, scene.shape[1] - left)):
                scene[top + y, left + x] += lit[y, x] - scene[top + y, left + x] * cover[y, x]
