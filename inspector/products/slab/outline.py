"""Where a slab lies in its frame. It is searched for in a small overview."""

from typing import NamedTuple

import cv2
import numpy as np

from inspector_models.arrays import Array

_SEARCH_SIDE = 320
_LEAST_TILE, _TILE_FILL = 0.03, 0.93
_WIDEST_BREAK = 0.3  # Of the slab's side.

Colour = tuple[float, float, float]
Box = tuple[int, int, int, int]


class Outline(NamedTuple):
    box: tuple[slice, slice] = np.s_[:, :]
    mask: Array | None = None
    """Nonzero on stone, within the box; None where the slab fills the frame."""
    belt: Colour | None = None
    plan: Array | None = None
    """1 on the slab in the overview, right up to its edge."""
    around: Array | None = None
    """Rows of RGB from the belt."""
    pieces: int = 1
    is_among_edges: bool = False
    """Whether it lies against a rail, whose edge could be taken for its own."""
    shows_something: bool = False
    """Whether the frame, with no slab found in it, is no empty belt either."""
    shows_conveyor: bool = False
    """Whether it shows the line's own rails or rollers, and nothing on them."""
    in_doubt: bool = False
    """Whether no edge was found in a frame that looks like more than stone."""

    @property
    def is_cut_out(self) -> bool:
        """Whether transparency gave it, and no belt."""
        return self.mask is not None and not self.belt


def overview(image: Array) -> Array:
    """Return the frame at most `_SEARCH_SIDE` pixels a side."""
    factor = -(-max(image.shape[:2]) // _SEARCH_SIDE)
    size = (max(round(image.shape[1] / factor), 1), max(round(image.shape[0] / factor), 1))
    return resized(image, size)


def resized(image: Array, size: tuple[int, int]) -> Array:
    """Shrink by averaging, the same way whichever side is up."""
    while image.shape[1] >= 4 * size[0] and image.shape[0] >= 4 * size[1]:
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image = cv2.resize(image, half, interpolation=cv2.INTER_LINEAR_EXACT)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def square(side: int) -> Array:
    return np.ones((side, side), np.uint8)


def eroded(mask: Array, side: int) -> Array:
    return cv2.erode(mask, square(side))


def dilated(mask: Array, side: int) -> Array:
    return cv2.dilate(mask, square(side))


def regions(mask: Array) -> list[Array]:
    """Return the outer contours, the largest first."""
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return sorted(contours, key=cv2.contourArea, reverse=True)


def drawn(contour: Array, like: Array) -> Array:
    return cv2.drawContours(np.zeros(like.shape[:2], np.uint8), [contour], 0, (1,), cv2.FILLED)


def is_across(contour: Array, like: Array) -> bool:
    """Say whether a region runs from one border of the frame to the opposite one."""
    _, _, width, height = cv2.boundingRect(contour)
    return bool(width == like.shape[1] or height == like.shape[0])


def fill_of(contour: Array) -> float:
    """Return the share that a region fills of its smallest rectangle."""
    return cv2.contourArea(contour) / max(float(np.prod(cv2.minAreaRect(contour)[1])), 1)


def border_share(plan: Array) -> float:
    """Return the share of the frame's border that the slab touches."""
    return float(np.concatenate([plan[0], plan[-1], plan[:, 0], plan[:, -1]]).mean())


def is_whole_tile(found: Outline) -> bool:
    if found.plan is None or border_share(found.plan) or found.plan.mean() < _LEAST_TILE:
        return False
    return fill_of(regions(found.plan)[0]) > _TILE_FILL


def covers(found: Outline, box: Box) -> bool:
    """Say whether the slab reaches into a box of the frame."""
    if found.mask is None:
        return False
    left, top = box[0] - found.box[1].start, box[1] - found.box[0].start
    rows = slice(max(top, 0), max(top + box[3], 0))
    return bool(found.mask[rows, max(left, 0) : max(left + box[2], 0)].any())


def _boxed(mask: Array) -> tuple[tuple[slice, slice], Array]:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    return box, np.ascontiguousarray(mask[box]).view(np.uint8)


def of_mask(mask: Array) -> Outline:
    plan = overview(mask.view(np.uint8) * np.uint8(255)) > 127
    return Outline(*_boxed(mask), plan=plan.view(np.uint8))


def of_plans(
    stone: Array,
    plans: list[Array],
    small: Array,
    frame: Array,
    window: tuple[slice, slice] = np.s_[:, :],
) -> Outline:
    """The first plan is the slab's, and `stone` its sure part.

    `small` is the overview, which shows belt within the window.
    """
    plan, *others = plans
    near = dilated(plan, round(_WIDEST_BREAK * np.sqrt(plan.sum())) * 2 + 1) if others else plan
    # What reaches the border is a neighbour, unless this may be the rest of a slab that does.
    close = [each for each in others if (each & near).any()]
    pieces = 1 + sum(bool(border_share(plan) or not border_share(each)) for each in close)
    # The outermost cells mix stone with belt and shadow.
    inner = eroded(stone, 3) * 255
    mask = cv2.resize(inner, frame.shape[1::-1], interpolation=cv2.INTER_LINEAR) > 127
    is_clear = dilated(np.max(plans, axis=0), 3)[window] == 0
    is_belt = is_clear if is_clear.any() else plan[window] == 0
    around = small[window].reshape(-1, 3).compress(is_belt.ravel(), axis=0)
    around = around[:: len(around) // 4000 | 1]
    red, green, blue = np.median(around, axis=0).tolist()
    return Outline(*_boxed(mask), (red, green, blue), plan, around, pieces)
