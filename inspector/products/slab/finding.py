"""Find the slab on its belt."""

from functools import lru_cache

import cv2
import numpy as np

from inspector.products.slab import outline, rectangles
from inspector.products.slab.outline import Colour, Outline, square
from inspector_models.arrays import Array

_RIM_PATCHES = 20
_SAMPLES = 12
_LEAST_CONTRAST = 12
_LEAST_CORNER_CONTRAST = 35
_LEAST_SHARE = 0.02
_LEAST_SOLIDITY, _LEAST_BROKEN_SOLIDITY = 0.8, 0.55
_LEAST_SHARPNESS = 0.55
_STRAND = 11  # Cells. What is narrower, and sticks out of the slab's rectangle, is a cable.
_LEAST_PIECE = 0.03  # Of the largest.
_DARK = 70
_UNLIKE = 1.6  # In brightness, between the rim and the inside.
_LEAST_SURROUND = 0.25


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


def _belt_candidates(samples: Array, known: Colour | None) -> list[Array]:
    """Return the colours of the rim that are flat and stand apart from the inside."""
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


def _without_strands(contour: Array, unlike: Array) -> Array:
    plan = outline.drawn(contour, unlike)
    core = cv2.findNonZero(cv2.morphologyEx(plan, cv2.MORPH_OPEN, square(_STRAND)))
    if core is None:
        return contour
    corners = np.rint(cv2.boxPoints(cv2.minAreaRect(core))).astype(np.int32)
    rectangle = outline.drawn(corners, plan)
    if not (plan > cv2.dilate(rectangle, square(_STRAND))).any():
        return contour
    return outline.regions(plan & rectangle)[0]


def _others(plan: Array, others: list[Array], small: Array, contrast: float) -> list[Array]:
    """Return the plans of whatever else is large, and has the slab's colour."""
    least = _LEAST_PIECE * cv2.countNonZero(plan)
    large = [outline.drawn(each, plan) for each in others if cv2.contourArea(each) > least]
    colour = np.array(cv2.mean(small, plan))
    return [each for each in large if np.abs(cv2.mean(small, each) - colour).max() < 0.3 * contrast]


def _solid_shape(small: Array, distance: Array, level: float, least_solidity: float) -> list[Array]:
    """Return the largest region unlike the belt, if it looks like a slab; then others like it."""
    unlike = cv2.morphologyEx((distance > level).astype(np.uint8), cv2.MORPH_OPEN, square(3))
    # Closing bridges a vein as dark as the belt. The padding keeps it from sticking to the border.
    unlike = cv2.morphologyEx(np.pad(unlike, 5), cv2.MORPH_CLOSE, square(7))[5:-5, 5:-5]
    contours = outline.regions(unlike)
    if not contours:
        return []
    contour = _without_strands(contours[0], unlike)
    area = cv2.contourArea(contour)
    hull_area = cv2.contourArea(cv2.convexHull(contour))
    if area < _LEAST_SHARE * distance.size or area < least_solidity * hull_area:
        return []
    shape = outline.drawn(contour, unlike)
    edge = cv2.morphologyEx(shape, cv2.MORPH_GRADIENT, square(3)) > shape
    if not edge.any():
        return []
    belt = distance[(shape == 0) & (unlike == 0)]
    if not belt.size:
        return []
    contrast = float(np.median(distance[shape > 0]) - np.median(belt))
    steps = cv2.morphologyEx(distance, cv2.MORPH_GRADIENT, square(5))[edge]
    if np.quantile(belt, 0.75) > 0.4 * contrast:
        return []
    if np.quantile(steps, 0.25) < _LEAST_SHARPNESS * contrast:
        return []
    # A slanted edge is a staircase, which costs a small slab a larger share of its hull.
    straight = hull_area - area < max(0.02 * hull_area, 0.4 * cv2.arcLength(contour, True))
    # The closing also filled the tip of each chip.
    shape[(cv2.erode(shape, square(5)) == 0) & (distance <= level)] = 0
    if outline.border_share(shape) < 0.3:
        # Something small and ragged is a spot on stone that fills the frame.
        is_slab = contrast > _LEAST_CONTRAST and (straight or shape.mean() > 0.15)
    else:
        # What shows only at a side or a corner may be a vein, unless it is large and cut straight.
        is_slab = straight and shape.mean() < 0.975 and contrast > _LEAST_CORNER_CONTRAST
    return [shape, *_others(shape, contours[1:], small, contrast)] if is_slab else []


def _against_belt(small: Array, belts: list[Array], is_known: bool) -> list[Array]:
    """Return plans as `_solid_shape` does. With `is_known`, the first belt is the line's own."""
    best: list[Array] = []
    best_area = 0
    for colour in belts:
        planes = cv2.split(cv2.absdiff(small, np.array([*colour, 0.0])))
        distance = cv2.max(cv2.max(planes[0], planes[1]), planes[2])
        otsu = cv2.threshold(distance, 0, 1, cv2.THRESH_OTSU)[0]
        solidity = _LEAST_BROKEN_SOLIDITY if is_known and colour is belts[0] else _LEAST_SOLIDITY
        # A dark slab with bright veins has its main step well under Otsu's level.
        for level in (otsu, max(otsu / 3, _LEAST_CONTRAST / 1.5)):
            found = _solid_shape(small, distance, level, solidity)
            if found and (area := cv2.countNonZero(found[0])) > 1.1 * best_area:
                best = found
                best_area = area
        if best_area and is_known:
            break
    return best


def _may_hide_a_slab(samples: Array, known_belt: Colour | None) -> bool:
    levels = samples.mean(axis=(1, 2))
    rim, inside = np.sort(levels[:_RIM_PATCHES]), np.sort(levels[_RIM_PATCHES:])
    middle = rim[_RIM_PATCHES // 2]
    is_unlike = max(inside[-2] / (middle + 1), middle / (inside[1] + 1)) > _UNLIKE
    return bool(known_belt or middle < _DARK or is_unlike)


def _is_mixed(plan: Array, small: Array) -> bool:
    """Say whether what was found may be a conveyor, with the slab somewhere on it."""
    green = small[::2, ::2, 1][plan[::2, ::2] > 0]
    low, high = np.quantile(green, (0.25, 0.95)) + _LEAST_CONTRAST
    return bool(high > _UNLIKE * low and outline.border_share(plan))


def _has_dark_surround(small: Array) -> bool:
    green = cv2.blur(small[..., 1], (5, 5))
    is_dark = green < 0.4 * np.quantile(green[::2, ::2], 0.97) - _LEAST_CONTRAST
    return bool(is_dark.mean() > _LEAST_SURROUND and outline.border_share(is_dark) > 0.5)


def find_slab(rgb: Array, known_belt: Colour | None) -> Outline:
    """Return the slab's outline; the whole frame where no edge of a slab shows."""
    if min(rgb.shape[:2]) < 32:
        return Outline()
    samples = rgb[_patches(*rgb.shape[:2])].astype(np.float32)
    belts = _belt_candidates(samples, known_belt)
    may_hide = _may_hide_a_slab(samples, known_belt)
    if not (belts or may_hide):
        return Outline()
    small = outline.overview(rgb)
    plans = _against_belt(small, belts, bool(known_belt))
    if _is_mixed(plans[0], small) if plans else may_hide:
        inner = rectangles.find(small)
        if inner is not None and (not plans or inner.sum() < 0.75 * plans[0].sum()):
            plans = [inner]
    if not plans:
        return Outline(in_doubt=_has_dark_surround(small))
    return outline.of_plans(plans, small, rgb)
