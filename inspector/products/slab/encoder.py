"""A pretrained network's view of a slab: values for the tables, and maps for the defects."""

import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from inspector.grading.feature_sets import Features
from inspector_models.arrays import Array
from inspector_models.runtime import ImageNetwork

NAMES = ("encoder",)
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])  # ImageNet's.
_TO_INPUT = np.c_[np.diag(1 / 255 / _DEVIATION), -_MEAN / _DEVIATION]
_WORKING_PIXELS = 300_000
_SMALLEST_SIDE, _MOST_PIXELS = 32, 4 * _WORKING_PIXELS
_MOST_VALUES = 1536  # The tables' work grows with the cube of this.


class Encoded(NamedTuple):
    features: Features
    novelty: list[Array]
    """For each map of the network, how unlike the rest of the slab each cell is."""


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
        values, novelty = [], []
        for output in self._network.run(self._input(rgb)):
            if output.ndim == 3:
                weights = cv2.resize(stone.astype(np.float32), output.shape[:0:-1])
                cells = output.reshape(len(output), -1)
                on_stone = cells.compress(weights.ravel() >= 0.5 * weights.max(), axis=1)
                mean, deviation = on_stone.mean(axis=1), on_stone.std(axis=1)
                values += [mean, deviation, on_stone.max(axis=1)]
                novelty.append(_novelty(output, mean, stone))
            else:  # One vector, or one for each token.
                values.append(np.atleast_2d(output).mean(axis=0))
        joined = np.concatenate(values, dtype=float)
        roots = np.sign(joined) * np.sqrt(np.abs(joined))
        starts = np.arange(0, roots.size, math.ceil(roots.size / _MOST_VALUES))
        return Encoded({NAMES[0]: np.add.reduceat(roots, starts)}, novelty)

    def _input(self, rgb: Array) -> Array:
        area = rgb.shape[0] * rgb.shape[1]
        scale = min(self._scale or scale_for(area), math.sqrt(_MOST_PIXELS / area))
        height, width = (
            fixed or max(round(scale * side), _SMALLEST_SIDE)
            for fixed, side in zip(self._network.size, rgb.shape, strict=False)
        )
        small = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
        return cv2.transform(small.astype(np.float32), _TO_INPUT).transpose(2, 0, 1)


def _novelty(output: Array, mean: Array, stone: Array) -> Array:
    distances = np.linalg.norm(output - mean[:, None, None], axis=0)
    cells = cv2.resize(cv2.blur(distances, (2, 2)), stone.shape[::-1], interpolation=cv2.INTER_AREA)
    return np.asarray(10 * cells / (np.median(cells[stone]) + 1e-6), np.float32)
