"""Find a slab by its straight sides alone: among cables and rails, or on a belt of its colour."""

from collections.abc import Iterator

import cv2
import numpy as np

from inspector.products.slab import outline
from inspector.products.slab.outline import square
from inspector_models.arrays import Array

_BLACK = 8
_LEAST_SHARE = 0.03
_LEAST_FILL = 0.88
_LEAST_SIDES = 3
_STEP, _FAINTEST = 2.5, 0.04  # Times what changes beside the edge; and in log levels.
_PROBES = np.linspace(0.08, 0.92, 24)
_DETACHED = 9  # Whatever is narrower, in cells, is no part of a slab.


def _maps(small: Array) -> Iterator[tuple[Array, int]]:
    """Yield the log of the brightness and of the speckle, each with the width of its edges."""
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32)
    smooth = cv2.GaussianBlur(grey, (5, 5), 0)
    yield np.log(smooth + _BLACK), 3
    yield np.log(cv2.GaussianBlur(np.abs(grey - smooth), (0, 0), 2.5) + 0.2), 5


def _levels(values: Array) -> list[float]:
    """Return Otsu's level, and those of the parts below and above it."""
    scaled = cv2.normalize(values[::3, ::3], np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    middle = cv2.threshold(scaled, 0, 1, cv2.THRESH_OTSU)[0]
    parts = [part for part in (scaled[scaled <= middle], scaled[scaled > middle]) if part.size]
    levels = [middle, *(cv2.threshold(part, 0, 1, cv2.THRESH_OTSU)[0] for part in parts)]
    low, high = cv2.minMaxLoc(values[::3, ::3])[:2]
    return [low + (level + 0.5) / 255 * (high - low) for level in levels]


def _clear_sides(values: Array, corners: Array, reach: int) -> int:
    """Count the sides along which the values step down; -1 if one in view does not."""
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
    change = max(np.median(np.abs(deep - inner)), np.median(np.abs(far - outer)))
    steps = np.quantile(inner - outer, 0.3, axis=1)[in_view]
    return steps.size if (steps > max(_STEP * change, _FAINTEST)).all() else -1


def _candidates(values: Array, level: float, reach: int) -> Iterator[tuple[int, float, Array]]:
    """Yield each rectangle above the level: its clear sides, its area and its plan."""
    above = cv2.morphologyEx((values > level).view(np.uint8), cv2.MORPH_CLOSE, square(3))
    for contour in outline.regions(cv2.morphologyEx(above, cv2.MORPH_OPEN, square(_DETACHED))):
        area = cv2.contourArea(contour)
        if area < _LEAST_SHARE * values.size:
            return
        rectangle = cv2.minAreaRect(contour)
        corners = cv2.boxPoints(rectangle)
        is_full = area > _LEAST_FILL * np.prod(rectangle[1])
        if is_full and (sides := _clear_sides(values, corners, reach)) >= _LEAST_SIDES:
            # The opening also took the tips of the corners.
            within = outline.drawn(np.rint(corners).astype(np.int32), above)
            tips = above & within | outline.drawn(contour, above)
            yield sides, area, outline.drawn(outline.regions(tips)[0], above)


def find(small: Array) -> Array | None:
    """Return the plan of the largest rectangle with the most sides in view."""
    for values, reach in _maps(small):
        found = [
            each
            for level in _levels(values)
            for sign in (1, -1)
            for each in _candidates(sign * values, sign * level, reach)
        ]
        if found:
            return max(found, key=lambda each: each[:2])[2]
    return None
