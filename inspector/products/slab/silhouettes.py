"""Find a slab, whole or broken, as the region of the overview that is unlike the belt."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from inspector.products.slab import outline
from inspector.products.slab.outline import square
from inspector_models.arrays import Array

LEAST_CONTRAST = 12
CLEAR_CONTRAST = 35
_FAINTEST, _EVIDENT = 8, 22
_LEAST_SHARE, _SMALL = 0.008, 0.02
_LEAST_SOLIDITY, _LEAST_BROKEN_SOLIDITY = 0.8, 0.55
_LEAST_SHARPNESS = 0.55
_STRAND = 11  # Cells. What is narrower, and sticks out of the slab's rectangle, is a cable.
_STRAND_SHARE = 0.2  # Likewise, of the slab.
_LEAST_CORE = 0.1
_LEAST_PIECE = 0.03  # Of the largest.
RAIL = 0.15  # Of the frame.
_CRISP = 0.6
_CRISP_IF_SQUARE, _CRISP_ENOUGH, _FLAWLESS = 0.75, 0.88, 0.995  # Of an outline.
_TO_CUT_LOWER, _TO_TAKE_SHADE = (1.1, 0.003), (1.25, 0.03)  # So much larger, or squarer.
_FAR_LARGER, _COMPARABLE = 1.2, 1.5  # In area.
_SLAB_LIKE, _SQUARE_FILL = 0.8, 0.965
_FAINT = 0.15
_DIM, _LEAST_DIM = 0.1, 6  # Of the slab's contrast; and in cells.
_SHADE, _GLOSS = 0.35, 1.6  # Of the light.
_SHOWS_SHADOWS = 50
_STRAIGHT, _SHORT = 1.5, 30  # Cells.
_SQUARE = np.radians(1)
_MOSTLY_SAWN, _ALL_SAWN = 0.6, 0.85
_CLUTTER = 0.1  # Of the slab's area.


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
    if not (plan > outline.dilated(rectangle, side)).any():
        return contour
    return outline.regions(plan & rectangle)[0]


def _is_rail(contour: Array, like: Array) -> bool:
    return outline.is_across(contour, like) and cv2.contourArea(contour) < RAIL * like.size


def _with_dim_parts(shape: Array, is_lit: Array) -> tuple[Array, Array]:
    """Add what lies in the slab's rectangle and is no belt: all of it, and only the large parts."""
    corners = cv2.boxPoints(cv2.minAreaRect(cv2.findNonZero(shape)))
    rectangle = outline.drawn(np.rint(corners).astype(np.int32), shape)
    lacking = (outline.eroded(rectangle, 5) > shape).view(np.uint8)
    # A cell beside the belt is lit by the stone's blur alone.
    dim = outline.dilated(lacking, 5) & rectangle & outline.eroded(is_lit.view(np.uint8), 3)
    plan = outline.drawn(outline.regions(shape | dim)[0], shape)
    stone = shape.copy()
    for contour in outline.regions(lacking):
        if cv2.contourArea(contour) < _LEAST_DIM:
            break
        gap = outline.drawn(contour, shape) & lacking
        if is_lit[gap > 0].mean() > 0.7:
            stone |= outline.dilated(gap, 5) & rectangle & is_lit
    return plan | stone, stone


def _sawn_share(plan: Array) -> float:
    """Return the share of the outline in view that runs straight, and at right angles."""
    corners = cv2.approxPolyDP(outline.regions(plan)[0], _STRAIGHT, True)[:, 0]
    at_borders = np.c_[corners, plan.shape[::-1] - corners - 1] <= 2 * _STRAIGHT
    along_border = (at_borders & np.roll(at_borders, -1, axis=0)).any(axis=1)
    runs = (np.roll(corners, -1, axis=0) - corners)[~along_border] @ [1, 1j]
    if not runs.any():
        return 0.0
    lengths = np.abs(runs)
    turns = np.abs(np.angle((runs / runs[lengths.argmax()]) ** 4) / 4)
    is_square = turns < _SQUARE + 2 * _STRAIGHT / np.maximum(lengths, _SHORT)
    return float(lengths @ is_square / lengths.sum())


class Silhouette(NamedTuple):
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

    @property
    def is_square(self) -> bool:
        return self.fill > _SQUARE_FILL

    @property
    def is_crisp(self) -> bool:
        """Speckles and rollers break up an edge, which a rectangle makes up for."""
        is_evident = (
            self.is_square and self.contrast > _EVIDENT and not outline.border_share(self.plan)
        )
        return self.crispness > (_CRISP_IF_SQUARE if is_evident else _CRISP_ENOUGH)

    def beats(self, other: "Silhouette", larger: float, squarer: float) -> bool:
        """A lower cut must add stone, and no stain of the belt; a little must square it up."""
        ratio = self.area / other.area
        if self.is_crisp != other.is_crisp and 1 / _COMPARABLE < ratio < _COMPARABLE:
            return self.is_crisp
        if ratio > (_FAR_LARGER if self.is_crisp else _COMPARABLE**2) and self.fill > _SLAB_LIKE:
            return True
        if self.area > larger * other.area:
            return self.fill > other.fill - 0.03
        if other.area / _TO_CUT_LOWER[0] < self.area <= other.area:  # The other has a stain on it.
            return self.fill > other.fill + _TO_TAKE_SHADE[1] and self.crispness >= other.crispness
        is_clearer = other.contrast < _FAINT * self.contrast
        return self.area > other.area and (is_clearer or self.fill > other.fill + squarer)

    def may_be_ground(self, small: Array, is_shaded: bool) -> bool:
        """Say whether it may as well be a belt between rails, or a part of the stone's figure."""
        is_across = outline.is_across(outline.regions(self.plan)[0], self.plan)
        if is_across and len(self.plans(small)) > 1:
            return True
        return is_shaded and outline.border_share(self.plan) > 0

    def is_plain(self, small: Array) -> bool:
        """Say whether it is a slab beyond doubt, and no band or clast of stone, or machine part."""
        own = np.max(self.plans(small), axis=0)
        things = (each for each in self.others if not own[each[0, 0, 1], each[0, 0, 0]])
        is_alone = sum(cv2.contourArea(each) for each in things) < _CLUTTER * self.area
        sawn = _sawn_share(self.plan)
        if outline.border_share(self.plan):
            return is_alone and sawn > _ALL_SAWN
        return sawn > _MOSTLY_SAWN or (is_alone and own.sum() < 2 * self.area)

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


def _solid_shape(distance: Array, level: float, is_known: bool) -> Silhouette | None:
    """Return the largest region unlike the belt, if its shape and its edge are a slab's."""
    unlike = cv2.morphologyEx((distance > level).astype(np.uint8), cv2.MORPH_OPEN, square(3))
    # Closing bridges a vein as dark as the belt. The padding keeps it from sticking to the border.
    unlike = cv2.morphologyEx(np.pad(unlike, 5), cv2.MORPH_CLOSE, square(7))[5:-5, 5:-5]
    regions = outline.regions(unlike)
    contours = [each for each in regions if not _is_rail(each, unlike)]
    if len(regions) == 1:  # With nothing else in view, it may be a strip of stone.
        contours = regions
    if not contours:
        return None
    contour = _without_strands(contours[0], unlike)
    area = cv2.contourArea(contour)
    hull_area = cv2.contourArea(cv2.convexHull(contour))
    least_solidity = _LEAST_BROKEN_SOLIDITY if is_known else _LEAST_SOLIDITY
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
    least_step = _LEAST_SHARPNESS * min(contrast, 2 * level)
    if rough > 0.4 * contrast or np.quantile(steps, 0.25) < least_step:
        return None
    # A slanted edge is a staircase, which costs a small slab a larger share of its hull.
    straight = hull_area - area < max(0.02 * hull_area, 0.55 * cv2.arcLength(contour, True))
    # The closing also filled the tip of each chip.
    tips = shape & (outline.eroded(shape, 5) == 0) & (distance <= level)
    shape -= tips
    fill = outline.fill_of(contour)
    touched = outline.border_share(shape)
    is_stark = np.quantile(steps, 0.25) >= _LEAST_SHARPNESS * contrast and rough < 0.25 * contrast
    if touched and not (is_known or is_stark):
        return None  # Stone that fills the frame has slopes of light.
    if area < _SMALL * distance.size:
        is_slab = contrast > CLEAR_CONTRAST and straight and fill > 0.9
    elif touched < 0.3:
        # Something small and ragged is a spot on stone that fills the frame.
        is_slab = contrast > LEAST_CONTRAST and (straight or shape.mean() > 0.15)
    else:
        # What shows only at a side or a corner may be a vein, unless it is large and cut straight.
        is_slab = straight and shape.mean() < 0.975 and contrast > CLEAR_CONTRAST
    if not is_slab:
        return None
    # At a true edge the step is most of the way down to the belt; on a slope of light it is not.
    crispness = float(np.mean(steps > _CRISP * (outline.dilated(distance, 9)[edge] - ground)))
    is_lit = distance > max(_DIM * contrast, 3 * rough)
    plan, stone = _with_dim_parts(shape, is_lit)
    plan |= tips & is_lit
    return Silhouette(plan, stone, area, fill, crispness, contrast, contours[1:])


def _largest_channel(differences: Array) -> Array:
    red, green, blue = cv2.split(differences)
    return cv2.max(cv2.max(red, green), blue)


def _distances(small: Array, belt: Array) -> Iterator[tuple[bool, Array]]:
    """Yield how far each cell is from the belt in any shade, and then from the belt as it is.

    The belt is a colour, or a picture.
    """
    if belt.ndim > 1:
        yield True, _largest_channel(cv2.subtract(small, belt))
        yield False, _largest_channel(cv2.absdiff(small, belt))
        return
    ground = np.array([*belt, 0.0])
    if belt.max() > _SHOWS_SHADOWS:
        # A coloured belt is known by its colour in more light too.
        most = _GLOSS if np.ptp(belt) > 0.4 * belt.max() else 1
        light = cv2.transform(small.astype(np.float32), belt[None] / (belt @ belt))
        light = light.clip(_SHADE, most)
        shaded = cv2.convertScaleAbs(cv2.merge([light * float(each) for each in belt]))
        yield True, _largest_channel(cv2.absdiff(small, shaded))
    plain = _largest_channel(cv2.absdiff(small, ground))
    if belt.max() <= _SHOWS_SHADOWS:
        brighter = _largest_channel(cv2.subtract(small, ground))
        darker = cv2.compare(cv2.subtract(plain, brighter), _FAINTEST, cv2.CMP_GT)  # type: ignore[call-overload]
        if cv2.countNonZero(darker) > _LEAST_SHARE * darker.size:
            yield True, brighter
    yield False, plain


def _at_best_level(distance: Array, is_known: bool) -> Silhouette | None:
    otsu = cv2.threshold(distance, 0, 1, cv2.THRESH_OTSU)[0]
    best = _solid_shape(distance, otsu, is_known)
    # A dim end, or a dark slab with bright veins, has its step well under Otsu's level.
    for level in dict.fromkeys(max(otsu / part, _FAINTEST) for part in (2.5, 6)):
        if best and best.crispness > _FLAWLESS and np.sum(distance > level) < 1.1 * best.area:
            continue
        found = _solid_shape(distance, level, is_known)
        if found and (not best or found.beats(best, *_TO_CUT_LOWER)):
            best = found
    return best


def find(small: Array, belts: list[Array], is_known: bool) -> Silhouette | None:
    """With `is_known`, the first belt is the line's own."""
    best = None
    for colour in belts:
        is_the_belt = is_known and colour is belts[0]
        for is_shaded, distance in _distances(small, colour):
            found = _at_best_level(distance, is_the_belt)
            if not found or (not is_the_belt and found.may_be_ground(small, is_shaded)):
                continue
            if not best or found.beats(best, *_TO_TAKE_SHADE):
                best = found
        if best and is_known:
            break
    return best
