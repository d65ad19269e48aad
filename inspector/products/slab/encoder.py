"""A pretrained network's view of a slab: values for the tables, and maps for the defects."""

import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from inspector.errors import ImageError
from inspector.grading.feature_sets import Features
from inspector_models.arrays import Array
from inspector_models.runtime import ImageNetwork

NAMES = ("encoder",)
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])  # ImageNet's.
_TO_INPUT = np.c_[np.diag(1 / 255 / _DEVIATION), -_MEAN / _DEVIATION]
_WORKING_PIXELS = 300_000
_SMALLEST_SIDE, _MOST_PIXELS = 32, 4 * _WORKING_PIXELS
_FINE_MAPS = 2  # Later ones place nothing well.
_MOST_VALUES = 1536  # The tables' work grows with the cube of this.


class Encoded(NamedTuple):
    features: Features
    novelty: list[Array]
    """For the network's first maps, how unlike the rest of the slab each cell is."""


def scale_for(area_px: float) -> float:
    return round(min(math.sqrt(_WORKING_PIXELS / area_px), 1.0), 3)


class Encoder:
    def __init__(self, file: bytes, scale: float | None) -> None:
        self._file = file
        self._scale = scale

    @cached_property
    def _network(self) -> ImageNetwork:
        return ImageNetwork(self._file)

    def encode(self, rgb: Array, stone: Array) -> Encoded:
        """`stone` says which cells of the picture hold any."""
        upright = self._network.run(self._input(rgb))
        # Which way a slab lies says nothing of it.
        turned = self._network.run(self._input(np.ascontiguousarray(np.rot90(rgb))))
        values = (_pooled(upright, stone) + _pooled(turned, np.rot90(stone))) / 2
        if not np.isfinite(values).all():
            raise ImageError("not_finite", "The encoder gave a value that is not a number")
        starts = np.arange(0, values.size, math.ceil(values.size / _MOST_VALUES))
        maps = [each for each in upright if each.ndim == 3][:_FINE_MAPS]
        features = {NAMES[0]: np.add.reduceat(values, starts)}
        return Encoded(features, [_novelty(each, stone) for each in maps])

    def _input(self, rgb: Array) -> Array:
        area = rgb.shape[0] * rgb.shape[1]
        scale = min(self._scale or scale_for(area), math.sqrt(_MOST_PIXELS / area))
        height, width = (
            fixed or max(round(scale * side), _SMALLEST_SIDE)
            for fixed, side in zip(self._network.size, rgb.shape, strict=False)
        )
        small = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
        return cv2.transform(small.astype(np.float32), _TO_INPUT).transpose(2, 0, 1)


def _on_stone(output: Array, stone: Array) -> Array:
    weights = cv2.resize(stone.astype(np.float32), output.shape[:0:-1]).ravel()
    return output.reshape(len(output), -1).compress(weights >= 0.5 * weights.max(), axis=1)


def _pooled(outputs: list[Array], stone: Array) -> Array:
    """Return the roots of each map's means, deviations and maxima, and of any other output."""
    values = []
    for output in outputs:
        if output.ndim == 3:
            cells = _on_stone(output, stone)
            values += [cells.mean(axis=1), cells.std(axis=1), cells.max(axis=1)]
        else:  # One vector, or one for each token.
            values.append(np.atleast_2d(output).mean(axis=0))
    joined = np.concatenate(values, dtype=float)
    return np.asarray(np.sign(joined) * np.sqrt(np.abs(joined)))


def _novelty(output: Array, stone: Array) -> Array:
    squares = np.square(output - _on_stone(output, stone).mean(axis=1)[:, None, None]).sum(axis=0)
    cells = cv2.resize(cv2.blur(squares, (2, 2)), stone.shape[::-1], interpolation=cv2.INTER_AREA)
    return np.asarray(cells / (np.median(cells[stone]) + 1e-6), np.float32)
