"""How far the marks on a slab stand out of that slab's own figure.

Each channel is one kind of mark at one scale, over a power of the slab's roughness for that kind.
A stone with much figure must so show more, and a line along its lineation more than one across it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from inspector.products.slab.kernels import marks
from inspector_models.arrays import Array

CELL = 8
INSIDE, RIM = 1, 2
_LINE_SCALES = range(3)
_BLOT_SCALES = range(1, 7)
_TINT_SCALES = range(2, 7)
_BLACK = 8  # Added before the logarithm, so that noise in the dark stays small.
_A_PER_CENT = 5.0  # In log levels.
_LOGS = np.rint(100 * _A_PER_CENT * np.log1p(np.arange(256) / _BLACK)).astype(np.int16)
_TINTS = np.array([[0.5, 0, -0.5, marks.TOP / 2], [-0.25, 0.5, -0.25, marks.TOP / 2]])
_LINE_POWER, _BLOT_POWER = 0.9, 0.7
_CELLS, _AREA_POWER = 1000, 0.1  # The strongest of more marks is stronger.
_LEAST_ROUGHNESS = 0.1 * _A_PER_CENT
_RIM_CELLS, _RIM_SHARE = 2, 0.015
_SAMPLES = 1500
_SPREAD_OUT = np.modf(np.arange(_SAMPLES) * [[0.754877666], [0.569840291]])[0]  # Without a period.

MARKS = (
    *("dark_line", "bright_line") * 2 * len(_LINE_SCALES),
    *("hairline",) * 2,
    *("dark_blot", "bright_blot") * len(_BLOT_SCALES),
    *("tint",) * len(_TINT_SCALES),
)
"""What each channel shows. Within a kind, they run from fine to coarse."""


@dataclass
class Surface:
    rgb: Array
    """The slab's box in whole cells, with what is no stone painted like the stone beside it."""
    zones: Array
    """For each cell: 0 off the stone, `INSIDE` or `RIM`."""
    channels: list[Array]
    """The cells of each of `MARKS`, and then of any maps of an encoder."""
    roughness: Array
    """The logs of a few measures of the figure, which hardly depend on focus or noise."""

    @cached_property
    def peaks(self) -> Array:
        """The log of each channel's highest cell, inside and on the rim."""
        masks = [(self.zones == zone).view(np.uint8) for zone in (INSIDE, RIM)]
        highest = [[cv2.minMaxLoc(each, mask)[1] for each in self.channels] for mask in masks]
        return np.log(np.maximum(highest, 1.0))


def filled(image: Array, known: Array) -> Array:
    """Return a float image in which each pixel that is not known is like the nearest known ones."""
    if known.all() or not known.any():
        return image.astype(np.float32)
    unknown = (~known).view(np.uint8)
    nearest: Array = cv2.distanceTransformWithLabels(
        unknown, cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    spread = image[known].take(nearest - 1, axis=0).astype(np.float32)
    return cv2.copyTo(cv2.blur(spread, (3, 3)), unknown, spread)


def resized_by(image: Array, factor: float) -> Array:
    size = (max(round(factor * image.shape[1]), 1), max(round(factor * image.shape[0]), 1))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR)


def _in_whole_cells(image: Array) -> Array:
    height, width = image.shape[:2]
    return cv2.copyMakeBorder(image, 0, -height % CELL, 0, -width % CELL, cv2.BORDER_REFLECT)


def _to_cells(image: Array) -> Array:
    return resized_by(resized_by(resized_by(image, 0.5), 0.5), 0.5)


def _painted_over(rgb: Array, mask: Array) -> tuple[Array, Array]:
    """Return the picture without the belt, and which of its cells hold stone."""
    on_stone = cv2.compare(_in_whole_cells(mask), 0, cv2.CMP_GT)  # type: ignore[call-overload]
    shares = _to_cells(on_stone)
    paint = filled(_to_cells(rgb), shares == 255).astype(np.uint8)
    return cv2.copyTo(rgb, on_stone, resized_by(paint, CELL)), shares > 64


def _zones(stone: Array) -> Array:
    reach = max(_RIM_CELLS, round(_RIM_SHARE * min(stone.shape)))
    square = np.ones((2 * reach + 1,) * 2)
    inside = cv2.erode(stone.view(np.uint8), square, borderValue=(0,))
    return np.asarray(RIM * stone - (RIM - INSIDE) * inside, np.uint8)


def _sample_points(zones: Array) -> Array:
    """Return y and x of points all over the stone, in cells."""
    points = _SPREAD_OUT * np.array(zones.shape)[:, None]
    on_stone = zones[tuple(points.astype(int))] > 0
    return np.asarray(points[:, on_stone] if on_stone.any() else points)


class _Scale:
    """One plane of log levels, as the kernels take it."""

    def __init__(self, logs: Array, scale: int, zones: Array, points: Array) -> None:
        smooth = cv2.GaussianBlur(logs, (3, 3), 0) if scale else logs
        side = marks.MARGIN
        self.plane = cv2.copyMakeBorder(smooth, side, side, side, side, cv2.BORDER_REPLICATE)
        self.cell = max(CELL >> scale, 1)
        self._grid = zones.shape
        ys, xs = (points * np.divide(logs.shape, zones.shape)[:, None]).astype(int) + marks.MARGIN
        self.places = ys * self.plane.shape[1] + xs

    def lines(self) -> tuple[Array, Array]:
        """Return the four maps of `marks.lines`, and the roughness by length and angle."""
        pixels = np.array([[5], [15]])
        roughness = marks.line_roughness(self.plane, self.places) / pixels + _LEAST_ROUGHNESS
        weights = (roughness**-_LINE_POWER / pixels).astype(np.float32)
        return marks.lines(self.plane, weights, self.cell), roughness

    def blots(self) -> tuple[list[Array], float]:
        roughness = marks.blot_roughness(self.plane, self.places) + 2 * _LEAST_ROUGHNESS
        found = marks.blots(self.plane, self.cell) * np.float32(roughness**-_BLOT_POWER)
        return [cv2.resize(each, self._grid[::-1]) for each in found], roughness


def _pyramid(logs: Array, scales: range) -> Iterator[tuple[int, Array]]:
    for scale in scales:
        yield scale, logs
        logs = resized_by(logs, 0.5)


def examine(rgb: Array, mask: Array | None) -> Surface:
    """`mask` is nonzero on the stone; without it, all is stone."""
    rgb = _in_whole_cells(rgb)
    if mask is None:
        stone = np.ones((len(rgb) // CELL, rgb.shape[1] // CELL), bool)
    else:
        rgb, stone = _painted_over(rgb, mask)
    zones = _zones(stone)
    points = _sample_points(zones)
    lines: list[Array] = []
    blots: list[Array] = []
    figure = []
    luminance = cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), _LOGS)
    for scale, logs in _pyramid(luminance, range(_BLOT_SCALES.stop)):
        level = _Scale(logs, scale, zones, points)
        if scale in _LINE_SCALES:
            found, by_angle = level.lines()
            lines += list(found)
        if scale in _BLOT_SCALES:
            sides, roughness = level.blots()
            blots += sides
            figure.append(roughness)
    colours = cv2.LUT(resized_by(resized_by(rgb, 0.5), 0.5), _LOGS)
    for scale, tints in _pyramid(cv2.transform(colours, _TINTS), _TINT_SCALES):
        warm, green = (_Scale(each, scale, zones, points).blots()[0] for each in cv2.split(tints))
        blots.append(np.max([*warm, *green], axis=0))
    # A hairline is so thin that the stone beside it is a bright line too.
    lines += [np.sqrt(dark * bright) for dark, bright in (lines[:2], lines[2:4])]
    lineation = by_angle[1].max() / by_angle[1].min()
    allowance = np.float32(max(stone.sum() / _CELLS, 0.1) ** -_AREA_POWER)
    channels = [each * allowance for each in lines + blots]
    return Surface(rgb, zones, channels, np.log([*figure[:3], lineation]))
