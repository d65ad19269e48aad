"""The part of a frame that is measured: a region, a mask, or what lies within a dead border."""

import base64
import os
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np

from inspector.errors import ImageError
from inspector.products.granular.kernels import borders
from inspector_drivers import images
from inspector_drivers.pictures import UnreadableError
from inspector_models.arrays import Array

Region = tuple[int, int, int, int]
"""Left, top, width and height."""

_PACKED = "data:image/png;base64,"
_LEAST_SHARE = 0.4  # Of the lines into the frame end on a border's edge; the rest on particles.
_NARROWEST = 0.2
_LEAST_VIEW = 0.6  # A round view spans this much of the frame's shorter side.


@dataclass(frozen=True, eq=False)
class Field:
    left: int
    top: int
    right: int
    bottom: int
    inside: Array | None = None
    """Where the field is no rectangle: 255 on it and 0 off it, over the whole frame."""

    @cached_property
    def bounds(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.right, self.bottom

    @cached_property
    def window(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.bottom, self.left : self.right]

    @cached_property
    def area(self) -> int:
        if self.inside is None:
            return (self.right - self.left) * (self.bottom - self.top)
        return cv2.countNonZero(self.inside)

    @cached_property
    def inside_box(self) -> Array:
        """`inside` within the bounds; empty for a rectangle."""
        if self.inside is None:
            return np.empty((0, 0), np.uint8)
        return self.inside[self.window].copy()

    @cached_property
    def rim(self) -> Array:
        """255 on the pixels that lie off the mask or next to it; empty for a rectangle."""
        if self.inside is None:
            return np.empty((0, 0), np.uint8)
        return cv2.bitwise_not(cv2.erode(self.inside, np.ones((3, 3), np.uint8)))

    @cached_property
    def extents(self) -> tuple[float, float]:
        """The mean lengths of its unbroken rows and columns: a rectangle's width and height."""
        if self.inside is None:
            return self.right - self.left, self.bottom - self.top
        padded = np.pad(self.inside[self.window], 1)
        rows = np.count_nonzero(padded[:, 1:] > padded[:, :-1])
        columns = np.count_nonzero(padded[1:] > padded[:-1])
        return self.area / rows, self.area / columns

    def painted(self, shape: tuple[int, ...]) -> Array:
        """Return a new image of a frame's shape, with 255 on the field."""
        inside = np.zeros(shape, np.uint8)
        inside[self.window] = 255 if self.inside is None else self.inside[self.window]
        return inside

    def within(self, shown: Array) -> "Field":
        """Return the part of this field on which `shown`, of the frame's size, is not 0."""
        inside = self.painted(shown.shape)
        inside[shown == 0] = 0
        left, top, width, height = cv2.boundingRect(inside)
        if not width:
            raise ImageError("wrong_size", "the mask leaves nothing of the frame or its region")
        is_rectangle = cv2.countNonZero(inside) == width * height
        return Field(left, top, left + width, top + height, None if is_rectangle else inside)


def packed(mask: object) -> object:
    """Return a mask, given as a picture or its path, as the text that a model stores."""
    if isinstance(mask, os.PathLike) or (isinstance(mask, str) and not mask.startswith(_PACKED)):
        try:
            mask = images.read_picture(Path(mask)).pixels
        except UnreadableError as error:
            raise ValueError(str(error)) from error
    if not isinstance(mask, np.ndarray):
        return mask
    levels = np.atleast_3d(mask)
    shown = levels[..., :3].max(axis=2) > levels[..., :3].max() / 2
    if levels.shape[2] == 4 and np.ptp(levels[..., 3]):
        opaque = levels[..., 3] > levels[..., 3].max() / 2
        shown = shown & opaque if (shown & opaque).any() else opaque
    if not shown.any():
        raise ValueError("it is all black; paint white what is to be measured")
    png = images.encode(shown * np.uint8(255), ".png", cv2.IMWRITE_PNG_BILEVEL, 1)
    return _PACKED + base64.b64encode(png).decode()


def unpacked(mask: str) -> Array:
    png = base64.b64decode(mask.removeprefix(_PACKED))
    shown = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)
    if shown is None:
        raise ImageError("wrong_size", "the mask is no picture")
    return shown


@lru_cache(maxsize=8)
def given(height: int, width: int, region: Region | None, mask: str | None) -> Field:
    left, top, across, down = region or (0, 0, width, height)
    if left + across > width or top + down > height:
        text = (
            f"the region {left},{top},{across},{down} reaches past this frame of {width}×{height}"
        )
        raise ImageError("wrong_size", text)
    field = Field(left, top, left + across, top + down)
    if mask is None:
        return field
    shown = unpacked(mask)
    if shown.shape != (height, width):
        text = f"the mask is {shown.shape[1]}×{shown.shape[0]}, and the frame {width}×{height}"
        raise ImageError("wrong_size", text)
    return field.within(shown)


def within_dead_border(grey: Array, field: Field) -> Field:
    """Leave out even bars along the sides, and the even corners of a round view."""
    if field.inside is not None or min(field.extents) < 32:
        return field
    depths = borders.depths(np.ascontiguousarray(grey[field.window]))
    left, top, right, bottom = map(_bar, depths)
    barred = Field(field.left + left, field.top + top, field.right - right, field.bottom - bottom)
    if min(barred.extents) < _NARROWEST * min(field.extents):
        return field
    if circle := _round_view(depths, field):
        x, y, radius = circle
        shown = np.zeros(grey.shape, np.uint8)
        return field.within(cv2.circle(shown, (round(x), round(y)), int(radius), 255, -1))
    if barred.area == field.area:
        return field
    # Grains laid in rows make a straight edge too, but the same ground then shows between them.
    corner = grey[field.top, field.left] if left or top else grey[field.bottom - 1, field.right - 1]
    is_border_level = abs(grey[barred.window][::4, ::4] - np.int16(corner)) <= 3
    return barred if is_border_level.mean() < 1 - _LEAST_SHARE else field


def _bar(depths: Array) -> int:
    """Return the width of a bar, with the pixels that its edge blurs; 0 if there is none."""
    depths = np.sort(depths[depths >= 0])
    if depths.size < 6:
        return 0
    depth = int(depths[depths.size // 8])  # Some lines may end on lettering in the bar.
    on_edge = np.count_nonzero(abs(depths - depth) <= 1 + depth // 64)
    return depth + 2 + depth // 64 if depth and on_edge >= _LEAST_SHARE * depths.size + 2 else 0


def _round_view(depths: Array, field: Field) -> tuple[float, float, float] | None:
    """Return the centre and the radius, less its blurred edge, of a circle that the lines meet."""
    sides, lines = np.nonzero(depths > 0)
    if sides.size < borders.LINES:
        return None
    width, height = field.extents
    along, deep = (lines + 0.5) / borders.LINES, depths[sides, lines]
    xs = np.choose(sides, [deep, along * width, width - 1 - deep, along * width])
    ys = np.choose(sides, [along * height, deep, along * height, height - 1 - deep])
    (x, y), radius = cv2.minEnclosingCircle(np.column_stack([xs, ys]).astype(np.float32))
    tolerance = 1.5 + 0.01 * radius
    on_edge = np.count_nonzero(np.hypot(xs - x, ys - y) > radius - tolerance)
    if on_edge < 1.25 * _LEAST_SHARE * sides.size or 2 * radius < _LEAST_VIEW * min(width, height):
        return None
    return field.left + x, field.top + y, radius - 2 * tolerance
