"""Find the slab on its belt."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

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
_STRAND_SHARE = 0.2  # Likewise, of the slab.
_LEAST_DIM = 6  # Cells.
_LEAST_CORE = 0.1
_LEAST_PIECE = 0.03  # Of the largest.
_RAIL = 0.15  # Of the frame.
_CRISP = 0.6
_CRISP_ENOUGH, _FLAWLESS = 0.88, 0.995  # Of an outline.
_TO_CUT_LOWER, _TO_TAKE_SHADE = (1.1, 0.003), (1.25, 0.03)  # So much larger, or squarer.
_DIM = 0.1  # Of the slab's contrast.
_SHADE, _SHOWS_SHADOWS = 0.35, 50  # Of the light; and the level of a belt that shows them.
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
    side = max(_STRAND, int(_STRAND_SHARE * np.sqrt(cv2.contourArea(contour))) | 1)
    solid: Array = plan & unlike
    cores = outline.regions(cv2.morphologyEx(solid, cv2.MORPH_OPEN, square(side)))
    large = [each for each in cores if cv2.contourArea(each) > _LEAST_CORE * solid.sum()]
    if not large:
        return contour
    corners = np.rint(cv2.boxPoints(cv2.minAreaRect(np.vstack(large)))).astype(np.int32)
    rectangle = outline.drawn(corners, plan)
    if not (plan > cv2.dilate(rectangle, square(_STRAND))).any():
        return contour
    return outline.regions(plan & rectangle)[0]


def _is_rail(contour: Array, like: Array) -> bool:
    return outline.is_across(contour, like) and cv2.contourArea(contour) < _RAIL * like.size


def _with_dim_parts(shape: Array, is_lit: Array) -> tuple[Array, Array]:
    """Add what lies in the slab's rectangle and is no belt: all of it, and only the large parts."""
    corners = cv2.boxPoints(cv2.minAreaRect(cv2.findNonZero(shape)))
    rectangle = outline.drawn(np.rint(corners).astype(np.int32), shape)
    lacking = (outline.eroded(rectangle, 5) > shape).view(np.uint8)
    dim = outline.dilated(lacking, 5) & rectangle & is_lit
    plan = outline.drawn(outline.regions(shape | dim)[0], shape)
    stone = shape.copy()
    for contour in outline.regions(lacking):
        if cv2.contourArea(contour) < _LEAST_DIM:
            break
        gap = outline.drawn(contour, shape) & lacking
        if is_lit[gap > 0].mean() > 0.7:
            stone |= outline.dilated(gap, 5) & plan
    return plan, stone


class _Candidate(NamedTuple):
    plan: Array
    stone: Array
    """The same without dim cells at its edge, which may hold belt."""
    area: float
    fill: float
    """Of its rectangle."""
    crispness: float
    """The share of its outline that is a sharp step."""
    contrast: float
    others: list[Array]
    """The contours of whatever else is unlike the belt."""

    def beats(self, other: "_Candidate", larger: float, squarer: float) -> bool:
        """A lower cut must add stone, and no stain of the belt; a little must square it up."""
        if self.area > larger * other.area:
            return self.fill > other.fill - 0.03
        return self.area > other.area and self.fill > other.fill + squarer

    def plans(self, small: Array) -> list[Array]:
        """Return its own, and those of whatever else is large and has its colour."""
        least = _LEAST_PIECE * self.area
        large = (
            outline.drawn(each, small) for each in self.others if cv2.contourArea(each) > least
        )
        colour = np.array(cv2.mean(small, self.plan))
        most = 0.3 * self.contrast
        return [
            self.plan,
            *(each for each in large if np.abs(cv2.mean(small, each) - colour).max() < most),
        ]


def _solid_shape(distance: Array, level: float, least_solidity: float) -> _Candidate | None:
    """Return the largest region unlike the belt, if its shape and its edge are a slab's."""
    unlike = cv2.morphologyEx((distance > level).astype(np.uint8), cv2.MORPH_OPEN, square(3))
    # Closing bridges a vein as dark as the belt. The padding keeps it from sticking to the border.
    unlike = cv2.morphologyEx(np.pad(unlike, 5), cv2.MORPH_CLOSE, square(7))[5:-5, 5:-5]
    contours = [each for each in outline.regions(unlike) if not _is_rail(each, unlike)]
    if not contours:
        return None
    contour = _without_strands(contours[0], unlike)
    area = cv2.contourArea(contour)
    hull_area = cv2.contourArea(cv2.convexHull(contour))
    if area < _LEAST_SHARE * distance.size or area < least_solidity * hull_area:
        return None
    shape = outline.drawn(contour, unlike)
    edge = outline.dilated(shape, 3) > shape
    belt = distance[(shape | unlike) == 0][::3]
    if not (edge.any() and belt.size):
        return None
    ground, rough = np.quantile(belt, (0.5, 0.75))
    contrast = float(np.median(distance[shape > 0][::3]) - ground)
    steps = cv2.morphologyEx(distance, cv2.MORPH_GRADIENT, square(5))[edge]
    if rough > 0.4 * contrast or np.quantile(steps, 0.25) < _LEAST_SHARPNESS * min(
        contrast, 2 * level
    ):
        return None
    # A slanted edge is a staircase, which costs a small slab a larger share of its hull.
    straight = hull_area - area < max(0.02 * hull_area, 0.4 * cv2.arcLength(contour, True))
    # The closing also filled the tip of each chip.
    tips = shape & (outline.eroded(shape, 5) == 0) & (distance <= level)
    shape -= tips
    if outline.border_share(shape) < 0.3:
        # Something small and ragged is a spot on stone that fills the frame.
        is_slab = contrast > _LEAST_CONTRAST and (straight or shape.mean() > 0.15)
    else:
        # What shows only at a side or a corner may be a vein, unless it is large and cut straight.
        is_slab = straight and shape.mean() < 0.975 and contrast > _LEAST_CORNER_CONTRAST
    if not is_slab:
        return None
    # At a true edge the step is most of the way down to the belt; on a slope of light it is not.
    crispness = float(np.mean(steps > _CRISP * (outline.dilated(distance, 9)[edge] - ground)))
    is_lit = distance > max(_DIM * contrast, 3 * rough)
    plan, stone = _with_dim_parts(shape, is_lit)
    plan |= tips & is_lit
    return _Candidate(
        plan,
        stone,
        area,
        area / np.prod(cv2.minAreaRect(contour)[1]),
        crispness,
        contrast,
        contours[1:],
    )


def _distances(small: Array, belt: Array) -> Iterator[Array]:
    """Yield how far each cell is from the belt in any shade, and then from the belt as it is."""
    grounds = [np.array([*belt, 0.0])]
    if belt.max() > _SHOWS_SHADOWS:
        # A coloured belt is known by its colour in more light too.
        most = _UNLIKE if np.ptp(belt) > 0.4 * belt.max() else 1
        light = cv2.transform(small.astype(np.float32), belt[None] / (belt @ belt)).clip(
            _SHADE, most
        )
        grounds.insert(0, cv2.convertScaleAbs(cv2.merge([light * float(each) for each in belt])))
    for ground in grounds:
        planes = cv2.split(cv2.absdiff(small, ground))
        yield cv2.max(cv2.max(planes[0], planes[1]), planes[2])


def _at_best_level(distance: Array, least_solidity: float) -> _Candidate | None:
    otsu = cv2.threshold(distance, 0, 1, cv2.THRESH_OTSU)[0]
    best = _solid_shape(distance, otsu, least_solidity)
    # A dim end, or a dark slab with bright veins, has its step well under Otsu's level.
    for level in dict.fromkeys(max(otsu / part, _LEAST_CONTRAST / 1.5) for part in (2.5, 6)):
        if best and best.crispness > _FLAWLESS and np.sum(distance > level) < 1.1 * best.area:
            continue
        found = _solid_shape(distance, level, least_solidity)
        if found and (not best or found.beats(best, *_TO_CUT_LOWER)):
            best = found
    return best


def _against_belt(small: Array, belts: list[Array], is_known: bool) -> _Candidate | None:
    """With `is_known`, the first belt is the line's own."""
    best = None
    for colour in belts:
        solidity = _LEAST_BROKEN_SOLIDITY if is_known and colour is belts[0] else _LEAST_SOLIDITY
        for distance in _distances(small, colour):
            found = _at_best_level(distance, solidity)
            if found and (not best or found.beats(best, *_TO_TAKE_SHADE)):
                best = found
        if best and is_known:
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
    found = _against_belt(small, belts, bool(known_belt))
    is_crisp = found and found.crispness > _CRISP_ENOUGH
    if (not is_crisp and may_hide) or (found and _is_mixed(found.plan, small)):
        inner = rectangles.find(small)
        if inner and inner.is_sure and not (found and is_crisp and inner.area > 0.75 * found.area):
            return outline.of_plans(inner.plan, [inner.plan], small, rgb)
        if inner and not is_crisp and (known_belt or inner.clear_sides > 2):
            return Outline(in_doubt=True, shows_something=True)
    if found and is_crisp:
        return outline.of_plans(found.stone, found.plans(small), small, rgb)
    if found and not outline.border_share(found.plan) and found.contrast > _LEAST_CORNER_CONTRAST:
        return Outline(in_doubt=True, shows_something=True)
    return Outline(in_doubt=_has_dark_surround(small))
