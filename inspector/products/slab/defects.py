"""Which marks are usual for a stone, from sound slabs alone; and where a slab has others."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import cv2
import numpy as np
from pydantic import BaseModel

from inspector.products.slab import outline, surface
from inspector.products.slab.outline import square
from inspector.products.slab.shape import Box
from inspector.products.slab.surface import CELL, Surface
from inspector_models.arrays import Array

Kind = Literal["crack", "hole", "spot", "stain"]

# In spreads: a mark that is seldom a defect must stand out so much more.
_HANDICAPS = {
    "dark_line": 0,
    "bright_line": 0.8,
    "hairline": 0,
    "dark_blot": 1,
    "bright_blot": 2,
    "tint": 2,
    "novelty": 1,
}
_RIM_HANDICAP = 0.75
_OWN_FIGURE = 0.5  # A kind of line that is strong on sound slabs gets so much more of that.
_USUAL_BLOTS = 0.95  # Blots that so many sound slabs reach are the stone's own.
_LEAST_SPREAD, _PRIOR_SPREAD, _PRIOR_SLABS = 0.17, 0.3, 4
_UPPER_SIDE = 0.2  # Sound slabs hide defects, so the spread is mostly that below the median.
_LIMIT, _MOST_ALARMS, _CLEAR = 2.8, 0.1, 0.3
_LOG_A_SPREAD = 0.25  # Turns spreads into the score.
_FRINGE = 0.8  # Of the limit: what scores so much beside a defect is part of it.
_KEPT_SCORES = 200
MOST_FOUND = 50
_SLENDER, _HOLE_LEVEL, _WIDEST_SPOT_PX = 5, 0.55, 20


class Defect(NamedTuple):
    kind: Kind
    score: float
    box: Box
    """Within the slab's box."""
    length: float
    area: float


class UsualMarks(BaseModel, frozen=True):
    """The peaks of sound slabs, in logs, by zone and channel."""

    centres: list[list[float]]
    spreads: list[list[float]]
    offsets: list[list[float]]
    """By class of the grade that names the stone, and by channel."""
    limit: float = 0.0
    """In spreads."""
    sound_scores: list[float] = []
    """Quantiles of the scores of slabs that the fit had not seen."""

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Array]:
        return np.array(self.centres), np.array(self.spreads), np.array(self.offsets)

    def excess(self, peaks: Array, classes: Array) -> Array:
        """Return by how many spreads peaks pass the limit; `classes` are the probabilities."""
        centres, spreads, offsets = self._arrays
        usual = centres + (classes @ offsets)[..., None, :]
        return np.asarray((peaks - usual) / spreads - self.limit)

    def score(self, peaks: Array, classes: Array) -> Array:
        return np.asarray(np.exp(_LOG_A_SPREAD * self.excess(peaks, classes).max(axis=(-2, -1))))

    def score_map(self, seen: Surface, classes: Array) -> Array:
        logs = np.log(np.maximum(seen.channels, 1)).transpose(1, 2, 0)
        scores = np.zeros(seen.zones.shape)
        for place, zone in enumerate((surface.INSIDE, surface.RIM)):
            excess = self.excess(logs[seen.zones == zone][:, None], classes)[:, place]
            scores[seen.zones == zone] = np.exp(_LOG_A_SPREAD * excess.max(axis=1))
        return scores


def _offsets(peaks: Array, labels: Array, guesses: Array) -> Array:
    """Return each class's step from the others. One that is often mistaken has none of its own."""
    offsets = np.zeros((guesses.shape[1], peaks.shape[1]))
    for label in np.unique(labels):
        members = labels == label
        sureness = np.clip(4 * guesses[members, label].mean() - 3, 0, 1)
        step = np.median(peaks[members], axis=0) - np.median(peaks, axis=0)
        offsets[label] = step * sureness * members.sum() / (members.sum() + _PRIOR_SLABS)
    return offsets


def _fitted(peaks: Array, labels: Array, guesses: Array) -> UsualMarks:
    marks = surface.MARKS + ("novelty",) * (peaks.shape[2] - len(surface.MARKS))
    offsets = _offsets(peaks[:, 0], labels, guesses)
    own = peaks - offsets[labels, None]
    low, middle, high, highest = np.quantile(own, (0.16, 0.5, 0.84, _USUAL_BLOTS), axis=0)
    spreads = (1 - _UPPER_SIDE) * (middle - low) + _UPPER_SIDE * (high - middle)
    spreads += (_PRIOR_SPREAD - spreads) * _PRIOR_SLABS / (_PRIOR_SLABS + len(peaks))
    spreads = np.maximum(spreads, _LEAST_SPREAD)
    centres = middle + spreads * [_HANDICAPS[mark] for mark in marks]
    centres[1] += _RIM_HANDICAP * spreads[1]
    is_line = np.array(["line" in mark for mark in marks])
    figure = _OWN_FIGURE * (middle[0] - middle[0, is_line].mean())
    is_blot = ~is_line & (np.array(marks) != "novelty")
    centres = np.where(is_blot, np.maximum(centres, highest), centres + figure * is_line)
    # The rim is allowed whatever the inside is.
    centres, spreads = (
        np.maximum.accumulate(each).round(4).tolist() for each in (centres, spreads)
    )
    return UsualMarks(centres=centres, spreads=spreads, offsets=offsets.round(4).tolist())


def learn(peaks: Array, labels: Array, guesses: Array, folds: Array) -> tuple[UsualMarks, Array]:
    """Return what is usual, and each slab's score by a fit that had not seen its fold.

    `guesses` are the probabilities of each slab's classes, out of fold.
    """
    excess = np.empty(len(peaks))
    for fold in np.unique(folds):
        held = folds == fold
        fit = _fitted(peaks[~held], labels[~held], guesses[~held])
        excess[held] = fit.excess(peaks[held], guesses[held]).max(axis=(1, 2))
    tolerated, highest = np.quantile(excess, (1 - _MOST_ALARMS, 0.99))
    # A few slabs say little about the highest score of many.
    clear = highest + _CLEAR + 10 / len(peaks)
    limit = max(min(_LIMIT, clear), tolerated)
    scores = np.exp(_LOG_A_SPREAD * (excess - limit))
    shares = (np.arange(count := min(len(scores), _KEPT_SCORES)) + 0.5) / count
    kept = np.quantile(scores, shares, method="inverted_cdf").round(3).tolist()
    usual = dict(_fitted(peaks, labels, guesses)) | {"limit": limit, "sound_scores": kept}
    return UsualMarks(**usual), scores


def _described(seen: Surface, cells: Array, window: tuple[slice, slice], score: float) -> Defect:
    """Measure a defect on the pixels of its cells that differ from the stone about them."""
    rows, columns = (slice(CELL * span.start, CELL * span.stop) for span in window)
    rgb = seen.rgb[rows, columns].astype(np.float32)
    ground = surface.filled(surface.resized_by(rgb, 1 / CELL), cells == 0)
    change = rgb - surface.resized_by(ground, CELL)
    inside = cv2.resize(cells, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    strength = cv2.GaussianBlur(cv2.transform(np.abs(change), np.ones((1, 3))), (3, 3), 0) * inside
    peak = np.quantile(strength[inside > 0], 0.99)
    parts = outline.regions(cv2.dilate((strength >= peak / 2).view(np.uint8) & inside, square(3)))
    large = [each for each in parts if cv2.contourArea(each) >= cv2.contourArea(parts[0]) / 6]
    mark = cv2.drawContours(np.zeros_like(inside), large, -1, (1,), cv2.FILLED) > 0
    mark &= strength >= peak / 2
    points = cv2.findNonZero(mark.view(np.uint8))
    length, area = max(cv2.minAreaRect(points)[1]) + 1, len(points)
    level = rgb[mark].sum() / max((rgb - change)[mark].sum(), 1)
    left, top, width, height = cv2.boundingRect(points)
    box = (columns.start + left, rows.start + top, width, height)
    return Defect(_kind(length, area, level), score, box, length, area)


def _kind(length: float, area: float, level: float) -> Kind:
    if length**2 > _SLENDER * area:
        return "crack"
    if level < _HOLE_LEVEL:
        return "hole"
    return "spot" if length <= _WIDEST_SPOT_PX else "stain"


def _regions(scores: Array) -> Iterator[tuple[float, Array, tuple[slice, slice]]]:
    """Yield the score, the cells and the window of each defect, the worst first."""
    near = cv2.dilate((scores > _FRINGE).view(np.uint8), square(3))
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(near)
    highest = np.zeros(count)
    np.maximum.at(highest, labels.astype(int), scores)
    for label in np.argsort(-highest)[:MOST_FOUND]:
        if highest[label] > 1:
            left, top, width, height = boxes[label, :4].tolist()
            window = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
            yield float(highest[label]), (labels[window] == label).view(np.uint8), window


def locate(seen: Surface, scores: Array) -> list[Defect]:
    """Return the worst `MOST_FOUND` places at which a map of scores passes 1."""
    return [_described(seen, cells, window, score) for score, cells, window in _regions(scores)]
