"""Even out the light and balance its colour, from a picture of a white reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from inspector.errors import ImageError, UsageError
from inspector_models.arrays import Array
from inspector_models.jit import kernel

_GRID = 24
_MOST_GAIN = 6.0


@kernel
def _multiply(rows: Array, gains: Array) -> Array:
    """Multiply by gains that are given for each column at a few heights."""
    evened, knots = np.empty_like(rows), gains.shape[0]
    for y in range(rows.shape[0]):
        place = (y + 0.5) * knots / rows.shape[0] - 0.5
        above = max(0, min(int(place), knots - 2))
        upper, lower, weight = gains[above], gains[above + 1], np.float32(place - above)
        source, into = rows[y], evened[y]
        for x in range(source.size):
            level = source[x] * (upper[x] + weight * (lower[x] - upper[x])) + np.float32(0.5)
            into[x] = np.int32(min(level, np.float32(255)))
    return evened


@dataclass(frozen=True)
class FlatField:
    size: Sequence[int]
    """The frame's width and height. A height of 1 is a line scan's, and fits any."""
    gains: Sequence[Sequence[Sequence[float]]]
    """For red, green and blue: on a coarse grid, or for each column of a line scan."""

    def __post_init__(self) -> None:
        rows = [self.size[0]] if self.is_of_a_line else [_GRID] * _GRID
        if [len(row) for row in self.gains] != rows:
            raise UsageError(f"a flat field has {_GRID}×{_GRID} gains, or one for each column")

    @property
    def is_of_a_line(self) -> bool:
        return self.size[1] == 1

    @cached_property
    def _by_column(self) -> Array:
        if self.is_of_a_line:
            return np.tile(np.array(self.gains, np.float32).ravel(), (2, 1))
        places = (np.arange(self.size[0]) + 0.5) * _GRID / self.size[0] - 0.5
        left = places.astype(int).clip(0, _GRID - 2)
        gains = np.array(self.gains)
        weights = (places - left)[:, None]
        wide = gains[:, left] * (1 - weights) + gains[:, left + 1] * weights
        return np.ascontiguousarray(wide.reshape(_GRID, -1), np.float32)

    def apply(self, rgb: Array) -> Array:
        height, width = rgb.shape[:2]
        if [width, 1 if self.is_of_a_line else height] != list(self.size):
            calibrated = f"{self.size[0]}×{'any' if self.is_of_a_line else self.size[1]}"
            text = f"The frame is {width}×{height}, and was calibrated at {calibrated}"
            raise ImageError("wrong_size", text)
        rows = np.require(rgb, requirements=["C", "W"]).reshape(height, -1)
        return _multiply(rows, self._by_column).reshape(rgb.shape)


def fit_flat_field(
    references: Sequence[Array], reflectance: float, by_column: bool = False
) -> FlatField:
    """Return the gains that bring RGB pictures of a neutral reference to its sRGB level."""
    if len({image.shape for image in references}) > 1:
        raise UsageError("the pictures of the white reference differ in size")
    if max(np.mean(image == 255) for image in references) > 0.005:
        raise UsageError("the white reference is saturated; lower the exposure and take it again")
    width, height = references[0].shape[1::-1]
    grid = (width, 1) if by_column else (_GRID, _GRID)
    coarse = [
        cv2.resize(image.astype(np.float32), grid, interpolation=cv2.INTER_AREA)
        for image in references
    ]
    seen = np.mean(coarse, axis=0)
    gains = 255 * (1.055 * reflectance ** (1 / 2.4) - 0.055) / np.maximum(seen, 1)
    logs = cv2.resize(np.log(gains), (_GRID, _GRID), interpolation=cv2.INTER_NEAREST)
    steps = max(np.abs(np.diff(logs, axis=axis)).max() for axis in (0, 1))
    if gains.max() > _MOST_GAIN or steps > 0.2:
        raise UsageError("the white reference is too dark, or does not fill the frame")
    return FlatField((width, 1 if by_column else height), gains.astype(float).round(4).tolist())
