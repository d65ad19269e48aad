"""Which marks are usual for a stone, from sound slabs alone."""

from functools import cached_property

import numpy as np
from pydantic import BaseModel

from inspector.products.slab import surface
from inspector.products.slab.surface import Surface
from inspector_models.arrays import Array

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
_FAINTEST = 1.0  # A lower peak is a mark of under half a per cent, on stone without figure.
_RIM_HANDICAP = 0.75
_OWN_FIGURE = 0.5  # A kind of line that is strong on sound slabs gets so much more of that.
_USUAL_BLOTS = 0.95  # Blots that so many sound slabs reach are the stone's own.
_LEAST_SPREAD, _PRIOR_SPREAD, _PRIOR_SLABS = 0.17, 0.3, 4
_UPPER_SIDE = 0.2  # Sound slabs hide defects, so the spread is mostly that below the median.
_LIMIT, _MOST_ALARMS, _CLEAR = 2.8, 0.1, 0.3
_FEW = 15  # Over the count of slabs, in spreads: a few say little about the highest of many.
_LOG_A_SPREAD = 0.25  # Turns spreads into the score.
_KEPT_SCORES = 200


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
    middle = np.maximum(middle, _FAINTEST)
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
    limit = max(min(_LIMIT, highest + _CLEAR), tolerated) + _FEW / len(peaks)
    scores = np.exp(_LOG_A_SPREAD * (excess - limit))
    shares = (np.arange(count := min(len(scores), _KEPT_SCORES)) + 0.5) / count
    kept = np.quantile(scores, shares, method="inverted_cdf").round(3).tolist()
    usual = dict(_fitted(peaks, labels, guesses)) | {"limit": limit, "sound_scores": kept}
    return UsualMarks(**usual), scores
