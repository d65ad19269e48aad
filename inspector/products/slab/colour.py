"""The slab's colour in CIELAB (D65), and CIEDE2000 differences."""

import cmath
import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from inspector_models.arrays import Array

NAMES = ("lab", "lab_spread")
_QUANTILES = (0.02, 0.1, 0.25, 0.75, 0.9, 0.98)
_LIGHTNESSES = np.arange(101)
_CHROMA_WEIGHT = 0.045


def colour(pixels: Array) -> dict[str, Array]:
    """Return the ground colour of float sRGB pixels, and how L, a and b spread about it.

    The ground colour is the mean of the middle half, which veins and glare do not reach.
    """
    lab = cv2.cvtColor(pixels[None] / np.float32(255), cv2.COLOR_RGB2Lab)[0]
    ranked = np.sort(np.ascontiguousarray(lab.T), axis=1)
    count = len(lab)
    ground = ranked[:, count // 4 : count - count // 4].mean(axis=1, dtype=float)
    spread = ranked[:, (np.array(_QUANTILES) * count).astype(int)] - ground[:, None]
    return dict(zip(NAMES, (ground, np.arcsinh(spread).ravel()), strict=True))


def in_other_lights(lab: Array, gains: Array) -> Array:
    """Return, for each row of gains, the colour whose red, green and blue are so multiplied."""
    rgb = cv2.cvtColor(np.array([[lab]], np.float32), cv2.COLOR_Lab2RGB) * gains.astype(np.float32)
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)[0])


def evenly_spaced(labs: Array) -> Array:
    """Return rows of Lab as points whose distances are close to their CIEDE2000."""
    lightness = np.interp(labs[:, 0], _LIGHTNESSES, np.cumsum(1 / _light_weight(_LIGHTNESSES)))
    tints = 1.3 * labs[:, 1] + 1j * labs[:, 2]
    chroma = np.log1p(_CHROMA_WEIGHT * np.abs(tints)) / _CHROMA_WEIGHT
    hues = np.angle(tints)
    return np.column_stack([lightness, chroma * np.cos(hues), chroma * np.sin(hues)])


def _light_weight(lightness: Array | float) -> Any:
    return 1 + 0.015 * (lightness - 50) ** 2 / (20 + (lightness - 50) ** 2) ** 0.5


def ciede2000(one: Sequence[float], other: Sequence[float]) -> float:
    """Return the difference of two Lab colours, by Sharma, Wu and Dalal (2005)."""

    def vividness(chroma: float) -> float:
        return math.sqrt(chroma**7 / (chroma**7 + 25**7))

    def cos(degrees: float) -> float:
        return math.cos(math.radians(degrees))

    stretch = 1.5 - vividness((math.hypot(*one[1:]) + math.hypot(*other[1:])) / 2) / 2
    first, second = (complex(stretch * a, b) for _, a, b in (one, other))
    turn = cmath.phase(second / first) if first and second else 0.0
    hue = math.degrees(cmath.phase(first or second) + turn / 2) % 360
    chroma = (abs(first) + abs(second)) / 2
    weight = (
        1
        - 0.17 * cos(hue - 30)
        + 0.24 * cos(2 * hue)
        + 0.32 * cos(3 * hue + 6)
        - 0.2 * cos(4 * hue - 63)
    )
    by_light = (other[0] - one[0]) / _light_weight((one[0] + other[0]) / 2)
    by_chroma = (abs(second) - abs(first)) / (1 + _CHROMA_WEIGHT * chroma)
    by_hue = 2 * math.sqrt(abs(first * second)) * math.sin(turn / 2) / (1 + 0.015 * chroma * weight)
    blue = math.sin(math.radians(60 * math.exp(-(((hue - 275) / 25) ** 2))))
    return math.sqrt(
        by_light**2 + by_chroma**2 + by_hue**2 - 2 * vividness(chroma) * blue * by_chroma * by_hue
    )
