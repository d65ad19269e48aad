"""From a map of scores to defects, each measured on its own pixels."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import cv2
import numpy as np

from inspector.products.slab import outline, surface
from inspector.products.slab.outline import Box
from inspector.products.slab.surface import CELL, Surface, resized_by
from inspector_models.arrays import Array

Kind = Literal["crack", "hole", "spot", "stain"]
Window = tuple[slice, slice]

MOST_FOUND = 50
_FRINGE = 0.8  # Of the limit: what scores so much beside a defect may be part of it.
_MARGIN = 4  # Cells of sound stone about it.
_MOST_PIXELS = 500_000  # A larger window is looked at reduced.
_BLURS = (1, 5, 13, 25)
_SLENDER, _HOLE_LEVEL, _WIDEST_SPOT_PX = 5, 0.55, 20


class Defect(NamedTuple):
    kind: Kind
    score: float
    box: Box
    """Within the slab's box."""
    length: float
    area: float


def _standing_out(change: Array, inside: Array, core: Array) -> Array:
    """Return each pixel's share of the strongest change in the core, at the blur that shows it."""
    best: Array = np.ones(inside.shape, np.float32)
    clearest = 0.0
    for blur in _BLURS:
        smooth = cv2.GaussianBlur(change, (max(blur, 3),) * 2, blur / 4 + 0.3)
        around = smooth[inside == 0] if not inside.all() else smooth.reshape(-1, 3)
        around = around[:: len(around) // 3000 + 1]
        weights = np.linalg.inv(around.T @ around / len(around) + 0.2 * np.eye(3))
        own = smooth[core > 0]
        squares = np.einsum("ij,jk,ik->i", own, weights, own)
        # A wide blur must earn its place, or it would swell a small, clear mark.
        if (clearness := squares.max() / blur**0.7) > clearest:
            clearest = clearness
            best = cv2.transform(smooth, own[None, squares.argmax()] @ weights / squares.max())
    return best


def _pixels_of(shares: Array, inside: Array, core: Array) -> Array:
    """Return the pixels over half the peak that hang together with the strongest of the core."""
    half = (shares >= 0.45) & (inside > 0)
    labels = cv2.connectedComponents(outline.dilated(half.view(np.uint8), 3))[1]
    return np.asarray(half & np.isin(labels, labels[(shares >= 0.75) & (core > 0)]))


def _kind(length: float, area: float, level: float) -> Kind:
    if length**2 > _SLENDER * area:
        return "crack"
    if level < _HOLE_LEVEL:
        return "hole"
    return "spot" if length <= _WIDEST_SPOT_PX else "stain"


def _described(seen: Surface, scores: Array, cells: Array, window: Window) -> Defect:
    rows, columns = (slice(CELL * span.start, CELL * span.stop) for span in window)
    step = min(1 << int(np.log2(1 + cells.size * CELL**2 // _MOST_PIXELS) + 1) // 2, CELL)
    rgb = resized_by(seen.rgb[rows, columns], 1 / step).astype(np.float32)
    ground = resized_by(surface.filled(resized_by(rgb, step / CELL), cells == 0), CELL / step)
    own = scores[window] * cells
    inside, core = (
        cv2.resize(each, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        for each in (cells, (own >= max(0.7 * own.max(), 1)).view(np.uint8))
    )
    mark = _pixels_of(_standing_out(rgb - ground, inside, core), inside, core)
    points = cv2.findNonZero(mark.view(np.uint8))
    length, area = step * (max(cv2.minAreaRect(points)[1]) + 1), step**2 * len(points)
    level = rgb[mark].sum() / max(ground[mark].sum(), 1)
    left, top, width, height = (step * each for each in cv2.boundingRect(points))
    box = (columns.start + left, rows.start + top, width, height)
    return Defect(_kind(length, area, level), float(own.max()), box, length, area)


def _regions(scores: Array) -> Iterator[tuple[Array, Window]]:
    """Yield the cells and the window of each defect, the worst first."""
    near = outline.dilated((scores > _FRINGE).view(np.uint8), 3)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(near)
    highest = np.zeros(count)
    np.maximum.at(highest, labels.astype(int), scores)
    for label in np.argsort(-highest)[:MOST_FOUND]:
        if highest[label] > 1:
            left, top, width, height = boxes[label, :4].tolist()
            rows = slice(max(top - _MARGIN, 0), top + height + _MARGIN)
            window = (rows, slice(max(left - _MARGIN, 0), left + width + _MARGIN))
            yield (labels[window] == label).view(np.uint8), window


def locate(seen: Surface, scores: Array) -> list[Defect]:
    """Return the worst `MOST_FOUND` places at which the scores pass 1."""
    return [_described(seen, scores, *region) for region in _regions(scores)]
