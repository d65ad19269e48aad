"""Veins, cracks and spots, by their angle to the stone's own lineation.

Angles count from the dominant direction and without sign, so turning or mirroring a slab changes
nothing. The measures are of log luminance less its surroundings, so neither does the light.
"""

import cv2
import numpy as np

from inspector.products.slab.kernels import lines
from inspector_models.arrays import Array

NAMES = ("vein_ridges", "vein_contrast", "vein_streaks", "vein_tints", "vein_spots")
_SCALES = 3
_SURROUNDINGS = 3.0  # Pixels, at each scale.
_SMOOTHING = 1.0  # Likewise.
_LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
_BLACK = 8  # Added before the logarithm, so that noise in the dark stays small.


def _detail(plane: Array, weights: Array, coverage: Array) -> Array:
    """Return the padded plane less its surroundings on the stone, in per cent; 0 off the stone."""
    plane = np.pad(plane, lines.MARGIN)
    around = cv2.GaussianBlur(plane * weights, (0, 0), _SURROUNDINGS) / coverage
    return cv2.GaussianBlur(100 * (plane - around) * weights, (0, 0), _SMOOTHING)


def _curvatures(detail: Array) -> Array:
    orders = ((2, 0), (0, 2), (1, 1))
    planes = [cv2.Sobel(detail, cv2.CV_32F, *order, ksize=3, scale=0.25) for order in orders]
    return np.array(planes)


def _planes(rgb: Array, stone: Array) -> tuple[Array, Array, Array]:
    """Return the detail of luminance and of warmth, and the padded weights."""
    weights = np.pad(stone, lines.MARGIN)
    coverage = cv2.GaussianBlur(weights, (0, 0), _SURROUNDINGS) + np.float32(1e-6)
    luminance = np.log(cv2.transform(rgb, _LUMINANCE[None]) + _BLACK)
    warmth = np.log((rgb[..., 0] + _BLACK) / (rgb[..., 2] + _BLACK))
    return _detail(luminance, weights, coverage), _detail(warmth, weights, coverage), weights


def _bands(direction: float, count: int) -> Array:
    """Return the weights that share the angles among bands from along to across the direction."""
    away = np.abs((lines.ANGLES - direction + np.pi / 2) % np.pi - np.pi / 2) / (np.pi / 2)
    weights = np.maximum(1 - np.abs(away[:, None] * (count - 1) - np.arange(count)), 0)
    shares: Array = weights / weights.sum(axis=0)
    return shares


def _halved(rgb: Array, stone: Array) -> tuple[Array, Array]:
    size = (max(round(rgb.shape[1] / 2), 1), max(round(rgb.shape[0] / 2), 1))
    rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    stone = cv2.resize(stone, size, interpolation=cv2.INTER_AREA)
    return rgb, np.maximum(4 * stone - 3, 0)  # Pixels that straddle the edge hold belt.


def _strengths(rgb: Array, stone: Array) -> tuple[Array, Array, Array, Array]:
    """Return those of ridges, streaks, tints and spots, at one scale."""
    luminance, warmth, weights = _planes(rgb, stone)
    curvatures = _curvatures(luminance)
    sides = np.array([np.maximum(-luminance, 0), np.maximum(luminance, 0)])
    return (
        lines.strengths(curvatures, weights),
        lines.strengths(sides, weights),
        lines.strengths(_curvatures(warmth), weights),
        lines.spot_strengths(curvatures, weights),
    )


def veins(rgb: Array, stone: Array) -> dict[str, Array]:
    """Measure a float image at its own, half and quarter size; `stone` is 1 on the slab."""
    scales = [_strengths(rgb, stone)]
    while len(scales) < _SCALES:
        rgb, stone = _halved(rgb, stone)
        scales.append(_strengths(rgb, stone))
    ridges, streaks, tints, spots = (np.log(each) for each in zip(*scales, strict=True))
    energy = np.exp(ridges[0, 1, :, :, 0]).mean(axis=1) ** 2
    direction = float(np.angle(energy @ np.exp(2j * lines.ANGLES))) / 2
    level = ridges[..., :1].mean(axis=(2, 3), keepdims=True)

    def banded(values: Array, bands: int) -> Array:
        # Tails over bulk, and dark against bright: differences that a table learns from few slabs.
        tails = np.diff(np.einsum("slaep,ab->slbep", values, _bands(direction, bands)), prepend=0)
        return np.stack([tails.sum(axis=3), tails[:, :, :, 0] - tails[:, :, :, 1]], axis=3).ravel()

    features = (
        banded(ridges - level, 5),
        banded(ridges, 2),
        banded(streaks, 5),
        banded(tints, 3),
        spots.ravel(),
    )
    return dict(zip(NAMES, features, strict=True))


def vein_map(rgb: Array, stone: Array) -> Array:
    """Return where lines and spots stand out of the stone's grain."""
    luminance, _, _ = _planes(rgb, stone)
    inside = np.s_[lines.MARGIN : -lines.MARGIN, lines.MARGIN : -lines.MARGIN]
    strength = np.abs(luminance[inside])
    marked: Array = strength > max(5 * float(np.median(strength[stone > 0])), 1.0)
    return marked
