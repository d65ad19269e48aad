"""Find the slab on its belt."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from inspector_models.arrays import Array

_SEARCH_SIDE = 320
_RIM_PATCHES = 20
_SAMPLES = 12
_LEAST_CONTRAST = 12
_LEAST_CORNER_CONTRAST = 35
_LEAST_SHARE = 0.02
_LEAST_SOLIDITY = 0.8
_LEAST_SHARPNESS = 0.55

Colour = tuple[float, float, float]


class Outline(NamedTuple):
    box: tuple[slice, slice]
    mask: Array | None
    """Nonzero on stone, within the box; None where the slab fills the frame."""
    belt: Colour | None


@lru_cache(maxsize=8)
def _patches(height: int, width: int) -> tuple[Array, Array]:
    """Return the sample points of short strokes: twenty along the frame's rim, then 36 inside."""
    stroke = np.linspace(0, 0.04, _SAMPLES)
    along = np.linspace(0, 0.96, _RIM_PATCHES // 4)[:, None] + stroke
    grid = np.linspace(0.12, 0.84, 6)[:, None] + stroke
    low = np.zeros_like(along)
    high = np.ones_like(along)
    ys = np.concatenate([low, high, along, along, np.repeat(grid, 6, axis=0)])
    xs = np.concatenate([along, along, low, high, np.tile(grid, (6, 1))])
    return np.rint(ys * (height - 1)).astype(int), np.rint(xs * (width - 1)).astype(int)


def _belt_candidates(rgb: Array, known: Colour | None) -> list[Array]:
    """Return the colours of the rim that are flat and stand apart from the inside."""
    samples = rgb[_patches(*rgb.shape[:2])].astype(np.float32)
    colours = samples.mean(axis=1)
    spreads = np.abs(samples - colours[:, None])[:_RIM_PATCHES].mean(axis=(1, 2))
    apart = np.abs(colours[:_RIM_PATCHES, None] - colours).max(axis=2)
    to_inside = np.sort(apart[:, _RIM_PATCHES:], axis=1)
    alike = (apart[:, :_RIM_PATCHES] < 0.3 * to_inside[:, -1:]).mean(axis=1)
    surrounds = (alike > 0.5) & (to_inside[:, -1] > np.maximum(_LEAST_CONTRAST, 6 * spreads))
    shows = to_inside[:, 18] > np.maximum(_LEAST_CORNER_CONTRAST, 8 * spreads)
    candidates = [] if known is None else [np.array(known, np.float32)]
    for patch in sorted(np.flatnonzero(surrounds | shows), key=lambda patch: -alike[patch]):
        least_difference = 0.3 * to_inside[patch, -1]
        if all(np.abs(colours[patch] - other).max() > least_difference for other in candidates):
            candidates.append(colours[patch])
    return candidates[:3]


def _solid_shape(distance: Array, level: float) -> Array | None:
    """Return the largest region unlike the belt, if its shape and its edge are a slab's."""
    unlike = cv2.morphologyEx((distance > level).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    # Closing bridges a vein as dark as the belt. The padding keeps it from sticking to the border.
    unlike = cv2.morphologyEx(np.pad(unlike, 5), cv2.MORPH_CLOSE, np.ones((7, 7)))[5:-5, 5:-5]
    contours = cv2.findContours(unlike, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not contours:
        return None
    contour = max(contours, key=cv2.contourArea)
    area = cv2.contourArea(contour)
    hull_area = cv2.contourArea(cv2.convexHull(contour))
    if area < _LEAST_SHARE * distance.size or area < _LEAST_SOLIDITY * hull_area:
        return None
    shape = cv2.drawContours(np.zeros_like(unlike), [contour], 0, (1,), cv2.FILLED)
    edge = cv2.morphologyEx(shape, cv2.MORPH_GRADIENT, np.ones((3, 3))) > shape
    if not edge.any():
        return None
    belt = distance[shape == 0]
    contrast = float(np.median(distance[shape > 0]) - np.median(belt))
    steps = cv2.morphologyEx(distance, cv2.MORPH_GRADIENT, np.ones((5, 5)))[edge]
    if np.quantile(belt, 0.75) > 0.4 * contrast:
        return None
    if np.quantile(steps, 0.25) < _LEAST_SHARPNESS * contrast:
        return None
    # A slanted edge is a staircase, which costs a small slab a larger share of its hull.
    straight = hull_area - area < max(0.02 * hull_area, 0.4 * cv2.arcLength(contour, True))
    # The closing also filled the tip of each chip.
    shape[(cv2.erode(shape, np.ones((5, 5))) == 0) & (distance <= level)] = 0
    if np.concatenate([shape[0], shape[-1], shape[:, 0], shape[:, -1]]).mean() < 0.3:
        # Something small and ragged is a spot on stone that fills the frame.
        is_slab = contrast > _LEAST_CONTRAST and (straight or shape.mean() > 0.15)
    else:
        # What shows only at a side or a corner may be a vein, unless it is large and cut straight.
        is_slab = straight and shape.mean() < 0.975 and contrast > _LEAST_CORNER_CONTRAST
    return shape if is_slab else None


def _enlarge(shape: Array, height: int, width: int, belt: Colour) -> Outline:
    # The outermost cells mix stone with belt and shadow.
    shape = cv2.erode(shape, np.ones((3, 3)))
    mask = cv2.resize(shape * 255, (width, height), interpolation=cv2.INTER_LINEAR) > 127
    return outline_of(mask, belt)


def outline_of(mask: Array, belt: Colour | None = None) -> Outline:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    return Outline(box, np.ascontiguousarray(mask[box]).view(np.uint8), belt)


def overview(rgb: Array) -> Array:
    """Return the frame at most `_SEARCH_SIDE` pixels a side."""
    factor = -(-max(rgb.shape[:2]) // _SEARCH_SIDE)
    size = (max(round(rgb.shape[1] / factor), 1), max(round(rgb.shape[0] / factor), 1))
    return resized(rgb, size)


def resized(image: Array, size: tuple[int, int]) -> Array:
    """Shrink by averaging, the same way whichever side is up."""
    while image.shape[1] >= 4 * size[0] and image.shape[0] >= 4 * size[1]:
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image = cv2.resize(image, half, interpolation=cv2.INTER_LINEAR_EXACT)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def find_slab(rgb: Array, known_belt: Colour | None) -> Outline:
    """Return the slab's outline; the whole frame where no edge of a slab shows."""
    best: Array | None = None
    best_area = 0
    candidates = _belt_candidates(rgb, known_belt) if min(rgb.shape[:2]) >= 32 else []
    small = overview(rgb) if candidates else rgb
    for colour in candidates:
        planes = cv2.split(cv2.absdiff(small, np.array([*colour, 0.0])))
        distance = cv2.max(cv2.max(planes[0], planes[1]), planes[2])
        otsu = cv2.threshold(distance, 0, 1, cv2.THRESH_OTSU)[0]
        # A dark slab with bright veins has its main step well under Otsu's level.
        for level in (otsu, max(otsu / 3, _LEAST_CONTRAST / 1.5)):
            shape = _solid_shape(distance, level)
            if shape is None:
                continue
            area = cv2.countNonZero(shape)
            if best is None or area > 1.1 * best_area:
                best = shape
                best_area = area
        if best is not None and known_belt:
            break
    if best is None:
        return Outline(np.s_[:, :], None, None)
    red, green, blue = np.median(small[best == 0], axis=0).tolist()
    return _enlarge(best, rgb.shape[0], rgb.shape[1], (red, green, blue))
