"""Fit a slab's four sides, first to its plan and then to the frame's own pixels.

Points are complex, x + iy, in pixels of the frame.
"""

import cv2
import numpy as np

from inspector.products.slab import outline
from inspector.products.slab.outline import Box, Outline
from inspector_models.arrays import Array

_BAND = 0.07  # Of the width: how far inside its rectangle a side may run.
_LEAST_SEEN = 0.2  # Of a side.
_ON_LINE = 1.0  # Cells.
_PROBES = 24
_SQUARE, _OUTGROWTH = 0.96, 0.3  # Of its rectangle, and of its width.
_AMONG_EDGES = 0.3
_ASKEW = np.radians(1.2)
_BLURRED_PX = 3
_SOFTER = 1.3
_SHADOW, _ROUGH = 0.9, 2  # Times the belt's level, and its scatter.
_FAINTEST_STEP, _LEAST_STEP = 3, 20  # Grey levels.
_CLEAR_STEP = 4  # Times the usual one beside it.


def xy(points: Array) -> Array:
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
    along, across, x, y = cv2.fitLine(xy(straight), cv2.DIST_L2, 0, 0.01, 0.01).ravel()
    ends = np.array([straight.real.min() - 0.5, straight.real.max() + 0.5])
    return np.asarray(start + heading * (ends + 1j * (y + (ends - x) * across / (along or 1))))


def _inwards(ends: Array) -> complex:
    return complex(1j * (ends[1] - ends[0]) / abs(ends[1] - ends[0]))


def _across(ends: Array, frame: Array, depths: Array) -> Array:
    """Return the RGB at these depths, for probes all along a side."""
    points = np.linspace(ends[0], ends[1], 2 * _PROBES + 2)[1:-1, None] + _inwards(ends) * depths
    xs, ys = cv2.split(xy(points))
    seen = cv2.remap(frame, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return seen.astype(np.float32)


def _past_shadow(profile: Array, edge: int) -> int:
    """Return the place of a sharper edge further in, if an even shade of the belt lies between."""
    darkest = profile[edge:, :3].sum(axis=1).min()
    if darkest > _SHADOW * profile[0, :3].sum() or edge + _BLURRED_PX >= len(profile) - 1:
        return edge
    changes = np.diff(profile, axis=0)
    sharpness = np.linalg.norm(changes - cv2.GaussianBlur(changes, (1, 0), 0, sigmaY=1.5), axis=1)
    # The first is the slab's; a printed border has a stronger one within.
    start = edge + _BLURRED_PX
    first = start + int((sharpness[start:] > max(sharpness[edge], _FAINTEST_STEP)).argmax())
    inner = first + int(sharpness[first : first + _BLURRED_PX].argmax())
    shade, belt = profile[inner - 2], profile[0]
    is_shade = (
        shade[:3].sum() < _SHADOW * belt[:3].sum() and shade[3:].max() < _ROUGH * belt[3:].max()
    )
    softness = np.linalg.norm(changes, axis=1) / (sharpness + 1e-6)
    is_sharper = sharpness[inner] > max(sharpness[edge], _FAINTEST_STEP)
    is_sharper &= softness[edge] > _SOFTER * softness[inner]
    return inner if is_shade and is_sharper else edge


def _sharpened(ends: Array, frame: Array, cell: float) -> Array:
    """Move each half of a side to where the frame's own pixels change most steeply."""
    reach = int(4 * cell + 3)
    depths = np.arange(-reach, reach + 1)
    halves = _across(ends, frame, depths).reshape(2, _PROBES, -1, 3)
    # Speckled stone may differ from its belt in nothing but its scatter.
    profiles = np.concatenate([halves.mean(axis=1), halves.std(axis=1)], axis=2)
    between = depths[1:] - 0.5
    steps = np.linalg.norm(np.diff(profiles, axis=1), axis=2)
    nearness = np.exp(-0.5 * (between / (2 * cell + 1.5)) ** 2)
    places = (steps * nearness).argmax(axis=1)
    steepest = between[[_past_shadow(*each) for each in zip(profiles, places, strict=True)], None]
    steps *= np.abs(between - steepest) <= cell / 2 + 1.5
    weights = np.maximum(steps - 0.3 * steps.max(axis=1, keepdims=True), 0) + 1e-9
    quarters = ends[0] + (ends[1] - ends[0]) * np.array([0.25, 0.75])
    return np.asarray(quarters + _inwards(ends) * (weights @ between) / weights.sum(axis=1))


def _steps(ends: Array, frame: Array, depths: Array) -> Array:
    """Return the step that most of a line shares, at each depth but the outer two."""
    seen = _across(ends, frame, depths)
    return np.asarray(np.linalg.norm(np.median(seen[:, 2:] - seen[:, :-2], axis=0), axis=1))


def _squared_up(sides: Array, frame: Array, cell: float) -> Array:
    """A side that is askew may be a roller's, with the slab's own just inside it."""
    runs = sides[:, 1] - sides[:, 0]
    headings = np.angle((runs / runs[:, None]) ** 4) / 4
    odd = np.abs(np.median(headings, axis=1)).argmax()
    turn = np.median(np.delete(headings[odd], odd))
    if abs(turn) < _ASKEW:
        return sides
    corners = _crossings(sides)
    start, end = corners[odd], corners[(odd + 1) % 4]
    square = (start + end) / 2 + (end - start) * np.exp(1j * turn) * np.array([-0.45, 0.45])
    depths = np.arange(-2, abs(turn * (end - start)) + 6 * cell)
    steps = _steps(square, frame, depths)
    square += _inwards(square) * depths[steps.argmax() + 1]
    # Beyond a line in the stone's own figure there is stone again.
    beyond, within = (
        np.median(_across(ends, frame, np.array([_BLURRED_PX])), axis=0)
        for ends in (sides[odd], square)
    )
    step = min(steps.max(), np.linalg.norm(within - beyond))
    if step < max(_LEAST_STEP, _CLEAR_STEP * np.median(steps)):
        return sides
    squared = sides.copy()
    squared[odd] = _sharpened(square, frame, 1)
    return squared


def _crossings(sides: Array) -> Array:
    """Return where each side meets the one before it."""
    starts, runs = sides[:, 0], sides[:, 1] - sides[:, 0]
    before = np.roll(runs, 1).conj()
    shares = (before * (np.roll(starts, 1) - starts)).imag / ((before * runs).imag + 1e-9)
    return np.asarray(starts + shares * runs)


class Overview:
    """Converts between the frame's pixels and the plan's cells."""

    def __init__(self, plan: Array, frame: Array) -> None:
        self.plan = plan
        self.scale = np.divide(frame.shape[1::-1], plan.shape[::-1])

    def in_frame(self, points: Array) -> Array:
        return np.asarray(((xy(points) + 0.5) * self.scale - 0.5) @ [1, 1j])

    def in_cells(self, points: Array) -> Array:
        return np.asarray((xy(points) + 0.5) / self.scale - 0.5, np.float32)

    def box(self, mask: Array) -> Box:
        left, top, width, height = np.rint(cv2.boundingRect(mask) * np.tile(self.scale, 2))
        return int(left), int(top), int(width), int(height)


def _without_outgrowths(points: Array, plan: Array) -> Array:
    """A stain that clings to the outline must not tilt the rectangle, or widen it."""
    if outline.fill_of(points) > _SQUARE:
        return points
    side = int(_OUTGROWTH * min(cv2.minAreaRect(points)[1])) | 1
    cores = outline.regions(cv2.morphologyEx(plan, cv2.MORPH_OPEN, outline.square(side)))
    is_squarer = cores and outline.fill_of(cores[0]) > outline.fill_of(points)
    return cores[0] if is_squarer else points


def corners_of(found: Outline, frame: Array, view: Overview) -> tuple[Array, bool]:
    """Return them clockwise, and whether each side is in view."""
    plan = view.plan
    contours = cv2.findContours(plan, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    points = max(contours, key=len)[:, 0]
    centre, size, angle = cv2.minAreaRect(_without_outgrowths(points, plan))
    around = cv2.boxPoints((centre, (size[0] + 1, size[1] + 1), angle)) @ [1, 1j]
    around = around[np.argsort(np.angle(around - around.mean()))]
    in_view = ((points > 0) & (points < np.array(plan.shape[::-1]) - 1)).all(axis=1)
    edge = points[in_view] @ [1, 1j]
    sides, is_whole = [], True
    doubt_px = view.scale.max() * (_AMONG_EDGES if found.is_among_edges else 1)
    for start, end in zip(around, np.roll(around, -1), strict=True):
        ends = _side(edge, start, end, max(_BAND * min(size), 3))
        if ends is None:
            is_whole &= in_view.all()
            sides.append(view.in_frame(np.array([start, end])))
        elif found.belt:
            sides.append(_sharpened(view.in_frame(ends), frame, doubt_px))
        else:  # The contour runs through the middles of the outermost cells.
            sides.append(view.in_frame(ends - 0.5j * (end - start) / abs(end - start)))
    fitted = np.array(sides)
    if found.belt and in_view.all():
        fitted = _squared_up(fitted, frame, view.scale.max())
    corners, fallback = _crossings(fitted), view.in_frame(around)
    is_near = np.abs(corners - fallback).max() < 0.25 * min(size) * view.scale.min()
    return corners if is_near else fallback, bool(is_whole)
