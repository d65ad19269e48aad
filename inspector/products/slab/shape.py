"""What is missing of the four-sided figure that a slab's sides make.

Points are complex, x + iy, in pixels of the frame.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import cv2
import numpy as np

from inspector.products.slab import outline
from inspector.products.slab.kernels import rectangles
from inspector.products.slab.outline import Box, Outline
from inspector.products.slab.sides import Overview, corners_of, xy
from inspector_models.arrays import Array

_MOST_OUT_OF_VIEW = 0.01
_LEAST_GAP = 6  # Cells.
_FAINT = 15  # Grey levels.
_STEEPER, _NEARLY = 1.2, 0.65
_LARGEST_SPECKLE = 55  # Cells.
_MANY_SPECKLES = 5
_GRID = 300  # Along the length, for the largest whole rectangle.


class Gap(NamedTuple):
    kind: Literal["corner", "edge"]
    box: Box
    area: float


class Figure(NamedTuple):
    corners: Array
    length: float
    width: float
    area: float
    skew_deg: float
    """By how much its worst corner misses a right angle."""
    gaps: list[Gap]
    dent: float
    """The area of the largest hollow in its outline."""
    whole: tuple[float, float]
    """The length and the width of the largest whole rectangle along its sides."""
    is_cut: bool
    """By the frame."""

    def largest_gap(self, kind: str) -> float:
        """Return it as a share of the area."""
        return max((gap.area for gap in self.gaps if gap.kind == kind), default=0.0) / self.area


def _polygon(corners: Array, shape: tuple[int, ...]) -> Array:
    fixed_point = np.rint(16 * corners).astype(np.int32)
    return cv2.fillConvexPoly(np.zeros(shape, np.uint8), fixed_point, (1,), shift=4)


def _lacking(inside: Array, plan: Array) -> Iterator[tuple[Array, Array]]:
    """Yield the contour of each gap's deep part, and the whole gap's mask."""
    lacking = inside & ~plan
    # A cell along each side is in doubt.
    for contour in outline.regions(lacking & outline.eroded(inside, 5)):
        yield contour, outline.dilated(outline.drawn(contour, inside), 5) & lacking


def _is_mottle(gap: Array, inside: Array, plan: Array, slopes: Array) -> bool:
    """Say whether the side runs on past a gap, more steeply than the gap's own faint edge."""
    along_side = gap > outline.eroded(inside, 3)
    along_stone = (gap & outline.dilated(plan, 3) & outline.eroded(inside, 5)) > 0
    if not (along_side.any() and along_stone.any()):
        return False
    own = np.median(slopes[along_stone])
    return bool(own < _FAINT and np.median(slopes[along_side]) > _STEEPER * own)


def _is_speckle(gap: Array, plan: Array, small: Array) -> bool:
    """Say whether the stone has many spots of a small gap's colour and width."""
    if gap.sum() > _LARGEST_SPECKLE:
        return False
    stone = np.array(cv2.mean(small, plan)[:3])
    towards = cv2.mean(small, gap)[:3] - stone
    likeness = (small - stone) @ towards
    is_alike = (likeness > likeness[gap > 0].max() / 2).view(np.uint8)
    width = cv2.distanceTransform(is_alike & gap, cv2.DIST_L2, 3).max()
    widths = cv2.distanceTransform(is_alike & outline.eroded(plan, 5), cv2.DIST_L2, 3)
    return (
        len(outline.regions((widths >= max(_NEARLY * width, 1)).view(np.uint8))) >= _MANY_SPECKLES
    )


def _mended(plan: Array, inside: Array, frame: Array) -> Array:
    """Return the plan with those gaps filled that are the stone's own figure."""
    gaps = [gap for _, gap in _lacking(inside, plan)]
    if not gaps:
        return plan
    small = outline.overview(frame)
    slopes = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, outline.square(3)).max(axis=2)
    figure = [
        gap
        for gap in gaps
        if _is_mottle(gap, inside, plan, slopes) or _is_speckle(gap, plan, small)
    ]
    return np.asarray(np.max([plan, *figure], axis=0))


def _gaps(cells: Array, inside: Array, view: Overview) -> tuple[list[Gap], Array, float]:
    """Return the gaps, their mask, and the area of the stone beyond the sides."""
    gaps, mask = [], np.zeros_like(inside)
    for contour, gap in _lacking(inside, view.plan):
        if (count := int(np.count_nonzero(gap > mask))) >= _LEAST_GAP:
            to_corners = [cv2.pointPolygonTest(contour, each.tolist(), True) for each in cells]
            kind: Literal["corner", "edge"] = "corner" if max(to_corners) > -6 else "edge"
            gaps.append(Gap(kind, view.box(gap), count * view.scale.prod()))
            mask |= gap
    beyond = np.count_nonzero(view.plan > outline.dilated(inside, 5))
    return gaps, mask, beyond * view.scale.prod()


def _dent(view: Overview) -> float:
    hull = outline.drawn(cv2.convexHull(outline.regions(view.plan)[0]), view.plan)
    hollows = outline.regions((outline.eroded(hull, 5) > view.plan).view(np.uint8))
    return float(cv2.contourArea(hollows[0]) * view.scale.prod()) if hollows else 0.0


def _whole_rectangle(cells: Array, gaps: Array, size: Array) -> tuple[float, float]:
    """`cells` are the corners in the plan, and `size` is along the first side and the second."""
    grid = np.maximum(np.rint(_GRID * size / size.max()), 1).astype(int)
    points = cells @ [1, 1j]
    along = (points[1] - points[0] + points[2] - points[3]) / 2 / grid[0]
    heading = along / abs(along)
    across = 1j * heading * ((points[3] - points[0] + points[2] - points[1]) / heading).imag
    across /= 2 * grid[1]
    origin = points.mean() - along * (grid[0] - 1) / 2 - across * (grid[1] - 1) / 2
    onto_grid = cv2.invertAffineTransform(xy(np.array([along, across, origin])).T)
    whole = _polygon(cv2.transform(cells[None], onto_grid)[0], tuple(grid[::-1]))
    whole[cv2.warpAffine(gaps, onto_grid, tuple(grid), flags=cv2.INTER_NEAREST) > 0] = 0
    longer, shorter = sorted(np.array(rectangles.largest(whole)[2:]) * size / grid, reverse=True)
    return float(longer), float(shorter)


def figure_of(found: Outline, frame: Array) -> Figure | None:
    """Return None where no edge of the slab shows."""
    if found.plan is None or not outline.eroded(found.plan, 5).any():
        return None
    view = Overview(found.plan, frame)
    corners, is_whole = corners_of(found, frame, view)
    sides = np.roll(corners, -1) - corners
    size = np.abs(sides).reshape(2, 2).mean(axis=0)
    area = cv2.contourArea(xy(corners))
    height, width = frame.shape[:2]
    picture = xy(np.array([0, width, width + 1j * height, 1j * height]) - 0.5 - 0.5j)
    out_of_view = 1 - cv2.intersectConvexConvex(xy(corners), picture)[0] / area
    cells = view.in_cells(corners)
    inside = _polygon(cells, view.plan.shape)
    if found.belt:
        view = Overview(_mended(view.plan, inside, frame), frame)
    gaps, mask, beyond = _gaps(cells, inside, view)
    return Figure(
        corners,
        length=float(size.max()),
        width=float(size.min()),
        area=float(area + beyond - sum(gap.area for gap in gaps)),
        skew_deg=float(np.abs(np.angle(sides / np.roll(sides, 1), deg=True) - 90).max()),
        gaps=gaps,
        dent=_dent(view),
        whole=_whole_rectangle(cells, mask, size),
        is_cut=not is_whole
        or (out_of_view > _MOST_OUT_OF_VIEW and outline.border_share(view.plan) > 0),
    )
