"""Follow the lamp on what does not change with the stone: a reference patch, or else the belt."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np
from pydantic import BaseModel

from inspector.products.slab import outline
from inspector.products.slab.kernels import rectangles
from inspector.products.slab.outline import Box, Colour, square
from inspector_models.arrays import Array

Source = Literal["reference", "belt"]

_MOST_DRIFT = {"reference": (0.2, 0.1), "belt": (0.12, 0.075)}  # In the logs of level and tint.
_SCATTERS = 4  # A reading that scatters in training may drift so many times that.
_MOST_SCATTER = (0.05, 0.025)
_UNSURE_DRIFT = 0.5  # Of the most, where the source is soiled and nothing is made up for.
_AGREED = 0.015
_SHIFT = 0.3  # Grey levels.
_DARKEST, _BRIGHTEST = 10, 250
_ABSENT = 0.55  # In the log of the level: something else is where the patch was.
_SOILED = 0.1  # In unevenness, over twice the usual.
_MOST_PATCH, _LEAST_PATCH = 0.03, 20  # Of the frame; and in cells.
_PATCH_LEVEL, _PATCH_CONTRAST, _STEADY = 80, 40, 0.1


class Reading(NamedTuple):
    rgb: Array
    unevenness: float
    """The range of the middle half of the pixels, over their mean."""


class Usual(BaseModel, frozen=True):
    """What a source read in training. The scatters are deviations of logs."""

    rgb: Colour
    level_scatter: float
    tint_scatter: float
    unevenness: float

    @property
    def is_steady(self) -> bool:
        return self.level_scatter <= _MOST_SCATTER[0] and self.tint_scatter <= _MOST_SCATTER[1]


class Drift(NamedTuple):
    source: Source
    level: float
    tint: float
    """Logs, as `level`: how far the furthest channel has moved from the others' mean."""
    gains: Array
    """What red, green and blue are multiplied by to make up for it."""
    is_beyond: bool
    doubt: Array
    """By how much each gain may be off, as a share."""
    is_sure: bool = False
    """Whether it is the lamp that has changed, and not the source."""


def reading(pixels: Array) -> Reading:
    """Take the middle half of RGB pixels by brightness, which chips and dust do not reach."""
    rows = pixels.reshape(-1, 3).astype(np.float32)
    levels = rows.sum(axis=1)
    low, high = np.quantile(levels, (0.25, 0.75), method="nearest")
    rgb = rows[(levels >= low) & (levels <= high)].mean(axis=0, dtype=float)
    return Reading(np.maximum(rgb, 0.5), float((high - low) / (rgb.sum() + 1)))


def patch_reading(frame: Array, box: Box) -> Reading | None:
    left, top, width, height = box
    patch = frame[top : top + height, left : left + width]
    step = max(round(np.sqrt(width * height / 4000)), 1)
    return reading(patch[::step, ::step]) if patch.shape[:2] == (height, width) else None


def _parts(rgb: Array, usual: Array | Colour) -> tuple[Array, Array]:
    """Return the logs of the change of level, and of each channel's besides."""
    logs = np.log(rgb / usual)
    level = logs.mean(axis=-1, keepdims=True)
    return level, logs - level


def usual_of(readings: Sequence[Reading]) -> Usual | None:
    """Return None for a source too dark or too bright to tell the light by."""
    colours = np.array([each.rgb for each in readings])
    rgb = np.median(colours, axis=0)
    if rgb.min() < _DARKEST or rgb.max() > _BRIGHTEST:
        return None
    level, tint = (np.quantile(np.abs(each), 0.9) / 1.64 for each in _parts(colours, rgb))
    unevenness = np.median([each.unevenness for each in readings])
    return Usual(rgb=rgb.tolist(), level_scatter=level, tint_scatter=tint, unevenness=unevenness)


def _certain(change: Array, scatter: float) -> Array:
    """Return a change whole where it is far beyond the reading's own scatter, and less within."""
    square_change = np.abs(change).max() ** 2
    return np.asarray(change * square_change / (square_change + (2 * scatter) ** 2 + 1e-9))


def _is_soiled(now: Reading, usual: Usual) -> bool:
    return now.unevenness > 2 * usual.unevenness + _SOILED


def shows_patch(now: Reading, usual: Usual) -> bool:
    return not _is_soiled(now, usual) and abs(_parts(now.rgb, usual.rgb)[0][0]) < _ABSENT


def drift_of(source: Source, now: Reading, usual: Usual) -> Drift:
    level, tint = _parts(now.rgb, usual.rgb)
    scatters = np.array([usual.level_scatter, usual.tint_scatter])
    most = np.maximum(_MOST_DRIFT[source], _SCATTERS * scatters)
    change = _certain(level, usual.level_scatter) + _certain(tint, usual.tint_scatter)
    if _is_soiled(now, usual):
        most *= _UNSURE_DRIFT
        change = np.zeros(3)
    sizes = float(level[0]), float(np.abs(tint).max())
    is_beyond = bool((np.abs(sizes) > most).any())
    # A camera's black level or digital gain shifts a reading, which counts on a dark belt.
    doubt = np.minimum(_SHIFT / now.rgb, np.abs(change).max() / 4)
    return Drift(source, *sizes, np.ones(3) if is_beyond else np.exp(-change), is_beyond, doubt)


def seconded(of_patch: Drift, of_belt: Drift | None) -> Drift:
    """A patch is believed, unless the belt is nearer to saying that nothing has changed."""
    if not of_belt or of_belt.is_beyond:
        return of_patch._replace(is_sure=True)
    by_patch, by_belt = np.log(of_patch.gains), np.log(of_belt.gains)
    is_sure = np.abs(by_belt - by_patch).max() <= max(np.abs(by_belt).max(), _AGREED)
    return of_patch._replace(is_sure=bool(is_sure))


def made_up(rgb: Array, gains: Array) -> Array:
    table = np.rint(np.arange(256)[:, None] * gains).clip(0, 255).astype(np.uint8)
    table[255] = 255  # What was saturated stays so.
    return cv2.LUT(rgb, table[None])


def find_patch(frames: Sequence[Array], plans: Sequence[Array], belt: Colour) -> Box | None:
    """Return the middle of a small, even, grey rectangle that stays put beside every slab."""
    if len({frame.shape for frame in frames}) > 1 or len({plan.shape for plan in plans}) > 1:
        return None
    small = np.array([outline.overview(frame) for frame in frames], np.float32)
    if small.shape[1:3] != plans[0].shape:
        return None
    usual = small.mean(axis=0)
    level = usual.mean(axis=2)
    is_patch = (
        (level > _PATCH_LEVEL)
        & (np.abs(usual - belt).max(axis=2) > _PATCH_CONTRAST)
        & (np.ptp(usual, axis=2) < 0.3 * level)
        & (small.std(axis=0).max(axis=2) < _STEADY * level)
        & ~np.any(plans, axis=0)
    )
    scale = np.tile(np.divide(frames[0].shape[1::-1], level.shape[::-1]), 2)
    for contour in outline.regions(is_patch.view(np.uint8)):
        whole = outline.drawn(contour, level)
        box = rectangles.largest(cv2.erode(whole, square(3), borderValue=(0,)))
        _, _, width, height = cv2.boundingRect(contour)
        is_square = whole.sum() > 0.8 * width * height and whole.mean() < _MOST_PATCH
        if is_square and box[2] * box[3] >= _LEAST_PATCH:
            left, top, width, height = np.rint(box * scale).astype(int).tolist()
            return left, top, width, height
    return None
