"""Find a slab by its straight sides alone: among cables and rails, or on a belt of its colour."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from inspector.products.slab import outline
from inspector.products.slab.outline import square
from inspector_models.arrays import Array

_BLACK = 8
_LEAST_SHARE, _LEAST_UNSURE = 0.012, 0.05
_SLENDER = 6
_RIVAL = 0.4  # Of the area.
_LEAST_FILL, _LEAST_SMALL_FILL = 0.8, 0.9
_STEP, _FAINTEST = 2.5, 0.04  # Times what changes beside the edge; and in log levels.
_EDGE = 50  # Grey levels.
_PROBES = np.linspace(0.08, 0.92, 24)
_DETACHED = 9  # Whatever is narrower, in cells, is no part of a slab.


class Rectangle(NamedTuple):
    is_sure: bool
    """Whether three sides or four are in view, and each of them is clear."""
    clear_sides: int
    area: float
    fill: float
    plan: Array


def _maps(small: Array) -> Iterator[tuple[Array, int]]:
    """Yield the log of the brightness and of the speckle, each with the width of its edges."""
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32)
    smooth = cv2.GaussianBlur(grey, (5, 5), 0)
    yield np.log(smooth + _BLACK), 3
    # The edges of bright things are no speckle.
    speckle = np.abs(grey - smooth) * (
        cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, square(5)) < _EDGE
    )
    yield np.log(cv2.GaussianBlur(speckle, (0, 0), 2.5) + 0.2), 5


def _levels(values: Array) -> list[float]:
    """Return Otsu's level, those of the parts below and above it, and those between."""
    scaled = cv2.normalize(values[::3, ::3], np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    middle = cv2.threshold(scaled, 0, 1, cv2.THRESH_OTSU)[0]
    parts = [part for part in (scaled[scaled <= middle], scaled[scaled > middle]) if part.size]
    levels = [middle, *(cv2.threshold(part, 0, 1, cv2.THRESH_OTSU)[0] for part in parts)]
    levels += [(middle + each) / 2 for each in levels[1:]]
    low, high = cv2.minMaxLoc(values[::3, ::3])[:2]
    return [low + (level + 0.5) / 255 * (high - low) for level in levels]


def _clear_sides(values: Array, corners: Array, reach: int) -> Array:
    """Say of each side in view whether the values step down along it."""
    starts = corners @ [1, 1j]
    sides = np.roll(starts, -1) - starts
    outwards = -1j * sides / np.abs(sides)
    outwards *= np.sign((outwards.conj() * (starts - starts.mean())).real)
    depths = reach * np.array([-3, -1, 1, 2])[:, None, None]
    points = starts[:, None] + sides[:, None] * _PROBES + outwards[:, None] * depths
    xs, ys = np.rint(points.real).astype(int), np.rint(points.imag).astype(int)
    height, width = values.shape
    in_view = ((xs >= 0) & (xs < width) & (ys >= 0) & (ys < height))[2].mean(axis=1) > 0.5
    deep, inner, outer, far = values[ys.clip(0, height - 1), xs.clip(0, width - 1)]
    beside = np.abs([deep - inner, far - outer])
    # A slope of light falls as much beside a side as across it.
    slopes = np.median(deep - inner + 2 * (outer - far), axis=1)
    least = np.maximum(max(_STEP * np.median(beside, axis=(1, 2)).max(), _FAINTEST), slopes)
    return np.asarray((np.quantile(inner - outer, 0.3, axis=1) > least)[in_view])


def _candidates(values: Array, level: float, reach: int) -> Iterator[Rectangle]:
    """Yield each rectangle above the level that has two clear sides, and is no strip of belt."""
    above = cv2.morphologyEx((values > level).view(np.uint8), cv2.MORPH_CLOSE, square(3))
    for contour in outline.regions(cv2.morphologyEx(above, cv2.MORPH_OPEN, square(_DETACHED))):
        area = cv2.contourArea(contour)
        if area < _LEAST_SHARE * values.size:
            return
        fill = outline.fill_of(contour)
        if fill < _LEAST_FILL or outline.is_across(contour, values):
            continue
        around = cv2.minAreaRect(contour)
        corners = cv2.boxPoints(around)
        clear = _clear_sides(values, corners, reach)
        is_large = area > _LEAST_UNSURE * values.size
        # Anything small may be a clast of the stone, or a part of the machine.
        is_tile = clear.size == 4 and fill > _LEAST_SMALL_FILL
        is_sure = bool(clear.all() and clear.size > 2 and (is_large or is_tile))
        sides = around[1]
        is_bulky = is_large and max(sides) < _SLENDER * min(sides)
        if is_sure or (is_bulky and clear.sum() >= 2):
            # The opening also took the tips of the corners.
            within = outline.drawn(np.rint(corners).astype(np.int32), above)
            tips = above & within | outline.drawn(contour, above)
            plan = outline.drawn(outline.regions(tips)[0], above)
            yield Rectangle(is_sure, int(clear.sum()), area, fill, plan)


def find(small: Array) -> Rectangle | None:
    """Return the squarest of the large rectangles with the clearest sides."""
    found: list[Rectangle] = []
    for values, reach in _maps(small):
        for level, sign in product(_levels(values), (1, -1)):
            found += _candidates(sign * values, sign * level, reach)
        if any(each.is_sure for each in found):
            break
    if not found:
        return None
    largest = max(found, key=lambda each: each[:3])
    alike = [each for each in found if each[:2] == largest[:2] and each.area > 0.75 * largest.area]
    best = max(alike, key=lambda each: each.fill)
    rivals = (
        each for each in found if each.area > (_RIVAL if each[:2] == best[:2] else 2) * best.area
    )
    is_alone = all((each.plan & best.plan).any() for each in rivals)
    return best._replace(is_sure=best.is_sure and is_alone)
