"""A slab's sides, and what is missing of the four-sided figure that they make.

Points are complex, x + iy, in pixels of the frame.
"""

from typing import Literal, NamedTuple

import cv2
import numpy as np

from inspector.products.slab import outline
from inspector.products.slab.kernels import rectangles
from inspector.products.slab.outline import Outline
from inspector_models.arrays import Array

Box = tuple[int, int, int, int]

_BAND = 0.07  # Of the width: how far inside its rectangle a side may run.
_LEAST_SEEN = 0.2  # Of a side.
_ON_LINE = 1.0  # Cells.
_PROBES = 24
_MOST_OUT_OF_VIEW = 0.01
_LEAST_GAP = 6  # Cells.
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


def _xy(points: Array) -> Array:
    return np.stack([points.real, points.imag], axis=-1).astype(np.float32)


def _side(edge: Array, start: complex, end: complex, band: float) -> Array | None:
    """Return the ends of the line that most of the edge near this side follows."""
    length = abs(end - start)
    heading = (end - start) / length
    local = (edge - start) / heading
    near = local[(local.imag < band) & (abs(local.real / length - 0.5) < 0.48)]
    if near.size < max(_LEAST_SEEN * length, 4):
        return None
    picks = near[np.argsort(near.real)[np.linspace(0, near.size - 1, 12).astype(int)]]
    first, second = np.triu_indices(picks.size, 3)
    runs = picks[second] - picks[first]
    slopes = runs.imag / np.maximum(runs.real, 1)
    lines = picks[first, None].imag + slopes[:, None] * (near.real - picks[first, None].real)
    on_line = np.abs(lines - near.imag) <= _ON_LINE
    straight = near[on_line[on_line.sum(axis=1).argmax()]]
    along, across, x, y = cv2.fitLine(_xy(straight), cv2.DIST_L2, 0, 0.01, 0.01).ravel()
    ends = np.array([straight.real.min() - 0.5, straight.real.max() + 0.5])
    return np.asarray(start + heading * (ends + 1j * (y + (ends - x) * across / (along or 1))))


def _sharpened(ends: Array, frame: Array, cell: float) -> Array:
    """Move each half of a side to where the frame's own pixels change most steeply."""
    inwards = 1j * (ends[1] - ends[0]) / abs(ends[1] - ends[0])
    reach = int(4 * cell + 3)
    depths = np.arange(-reach, reach + 1)
    points = np.linspace(ends[0], ends[1], 2 * _PROBES + 2)[1:-1, None] + inwards * depths
    xs, ys = cv2.split(_xy(points))
    seen = cv2.remap(frame, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    halves = seen.reshape(2, _PROBES, -1, 3).astype(np.float32)
    # Speckled stone may differ from its belt in nothing but its scatter.
    profiles = np.concatenate([halves.mean(axis=1), halves.std(axis=1)], axis=2)
    between = depths[1:] - 0.5
    steps = np.linalg.norm(np.diff(profiles, axis=1), axis=2)
    # The edge of a shadow lies further out.
    nearness = np.exp(-0.5 * (between / (2 * cell + 1.5)) ** 2)
    steepest = between[(steps * nearness).argmax(axis=1), None]
    steps *= np.abs(between - steepest) <= cell / 2 + 1.5
    weights = np.maximum(steps - 0.3 * steps.max(axis=1, keepdims=True), 0) + 1e-9
    quarters = ends[0] + (ends[1] - ends[0]) * np.array([0.25, 0.75])
    return np.asarray(quarters + inwards * (weights @ between) / weights.sum(axis=1))


def _crossings(sides: Array) -> Array:
    """Return where each side meets the one before it."""
    starts, runs = sides[:, 0], sides[:, 1] - sides[:, 0]
    before = np.roll(runs, 1).conj()
    shares = (before * (np.roll(starts, 1) - starts)).imag / ((before * runs).imag + 1e-9)
    return np.asarray(starts + shares * runs)


class _Overview:
    """Converts between the frame's pixels and the plan's cells."""

    def __init__(self, plan: Array, frame: Array) -> None:
        self.plan = plan
        self.scale = np.divide(frame.shape[1::-1], plan.shape[::-1])

    def in_frame(self, points: Array) -> Array:
        return np.asarray(((_xy(points) + 0.5) * self.scale - 0.5) @ [1, 1j])

    def in_cells(self, points: Array) -> Array:
        return np.asarray((_xy(points) + 0.5) / self.scale - 0.5, np.float32)

    def box(self, mask: Array) -> Box:
        left, top, width, height = np.rint(cv2.boundingRect(mask) * np.tile(self.scale, 2))
        return int(left), int(top), int(width), int(height)


def _polygon(corners: Array, shape: tuple[int, ...]) -> Array:
    fixed_point = np.rint(16 * corners).astype(np.int32)
    return cv2.fillConvexPoly(np.zeros(shape, np.uint8), fixed_point, (1,), shift=4)


def _corners(found: Outline, frame: Array, view: _Overview) -> tuple[Array, bool]:
    """Return them clockwise, and whether each side is in view."""
    plan = view.plan
    contours = cv2.findContours(plan, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    points = max(contours, key=len)[:, 0]
    centre, size, angle = cv2.minAreaRect(points)
    around = cv2.boxPoints((centre, (size[0] + 1, size[1] + 1), angle)) @ [1, 1j]
    around = around[np.argsort(np.angle(around - around.mean()))]
    in_view = ((points > 0) & (points < np.array(plan.shape[::-1]) - 1)).all(axis=1)
    edge = points[in_view] @ [1, 1j]
    sides, is_whole = [], True
    for start, end in zip(around, np.roll(around, -1), strict=True):
        ends = _side(edge, start, end, max(_BAND * min(size), 3))
        if ends is None:
            is_whole &= in_view.all()
            sides.append(view.in_frame(np.array([start, end])))
        elif found.belt:
            sides.append(_sharpened(view.in_frame(ends), frame, view.scale.max()))
        else:  # The contour runs through the middles of the outermost cells.
            sides.append(view.in_frame(ends - 0.5j * (end - start) / abs(end - start)))
    corners, fallback = _crossings(np.array(sides)), view.in_frame(around)
    is_near = np.abs(corners - fallback).max() < 0.25 * min(size) * view.scale.min()
    return corners if is_near else fallback, bool(is_whole)


def _gaps(corners: Array, view: _Overview) -> tuple[list[Gap], Array, float]:
    """Return the gaps, their mask, and the area of the stone beyond the sides."""
    cells = view.in_cells(corners)
    inside = _polygon(cells, view.plan.shape)
    lacking = inside & ~view.plan
    # A cell along each side is in doubt.
    deep = lacking & outline.eroded(inside, 5)
    gaps, mask = [], np.zeros_like(inside)
    for contour in outline.regions(deep):
        gap = outline.dilated(outline.drawn(contour, inside), 5) & lacking
        if (count := int(np.count_nonzero(gap > mask))) >= _LEAST_GAP:
            to_corners = [cv2.pointPolygonTest(contour, each.tolist(), True) for each in cells]
            kind: Literal["corner", "edge"] = "corner" if max(to_corners) > -6 else "edge"
            gaps.append(Gap(kind, view.box(gap), count * view.scale.prod()))
            mask |= gap
    beyond = np.count_nonzero(view.plan > outline.dilated(inside, 5))
    return gaps, mask, beyond * view.scale.prod()


def _dent(view: _Overview) -> float:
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
    onto_grid = cv2.invertAffineTransform(_xy(np.array([along, across, origin])).T)
    whole = _polygon(cv2.transform(cells[None], onto_grid)[0], tuple(grid[::-1]))
    whole[cv2.warpAffine(gaps, onto_grid, tuple(grid), flags=cv2.INTER_NEAREST) > 0] = 0
    longer, shorter = sorted(np.array(rectangles.largest(whole)[2:]) * size / grid, reverse=True)
    return float(longer), float(shorter)


def figure_of(found: Outline, frame: Array) -> Figure | None:
    """Return None where no edge of the slab shows."""
    if found.plan is None or not outline.eroded(found.plan, 5).any():
        return None
    view = _Overview(found.plan, frame)
    corners, is_whole = _corners(found, frame, view)
    sides = np.roll(corners, -1) - corners
    size = np.abs(sides).reshape(2, 2).mean(axis=0)
    area = cv2.contourArea(_xy(corners))
    height, width = frame.shape[:2]
    picture = _xy(np.array([0, width, width + 1j * height, 1j * height]) - 0.5 - 0.5j)
    out_of_view = 1 - cv2.intersectConvexConvex(_xy(corners), picture)[0] / area
    gaps, mask, beyond = _gaps(corners, view)
    return Figure(
        corners,
        length=float(size.max()),
        width=float(size.min()),
        area=float(area + beyond - sum(gap.area for gap in gaps)),
        skew_deg=float(np.abs(np.angle(sides / np.roll(sides, 1), deg=True) - 90).max()),
        gaps=gaps,
        dent=_dent(view),
        whole=_whole_rectangle(view.in_cells(corners), mask, size),
        is_cut=not is_whole
        or (out_of_view > _MOST_OUT_OF_VIEW and outline.border_share(view.plan) > 0),
    )
