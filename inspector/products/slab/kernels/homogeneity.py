"""The paper's 56 values: a quadtree of regions of one colour, merged into the five main colours."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

COLOURS = 5
NAMES = (*(f"colour_{rank}" for rank in range(1, COLOURS + 1)), "regions_left_over")
MERGE_DISTANCE = 12.0
# A region is of one colour if each channel is flat, or Gaussian within these tolerances.
FLAT_DEVIATION, MOST_DEVIATION, MOST_SKEW, MOST_KURTOSIS = 3.0, 8.0, 0.6, 1.0
_MOST_CELLS, _LEAST_CELL = 128, 8


class Regions(NamedTuple):
    """The quadtree's leaves, largest first."""

    squares: Array
    """Rows of top, left and side, in pixels; the frame may cut a square."""
    areas: Array
    rgb: Array
    merged: Array
    """The number of each region's colour, with 0 for the colour of largest area."""


def cell_side(height: int, width: int) -> int:
    """Return the side under which no region is split."""
    return max(_LEAST_CELL, -(-max(height, width) // _MOST_CELLS))


@inner
def _add_row(columns: Array, levels: Array, weights: Array) -> None:
    count, first, second, third, fourth = columns[0], columns[1], columns[2], columns[3], columns[4]
    for index in range(levels.size):
        weight = np.float64(weights[index])
        level = (np.float64(levels[index]) - 128) * weight
        square = level * level
        count[index] += weight
        first[index] += level
        second[index] += square
        third[index] += square * level
        fourth[index] += square * square


@kernel
def _cell_sums(rgb: Array, mask: Array, cell: int, cells: int) -> Array:
    """Return the sums of the powers 0 to 4 of (level - 128), for each cell and channel."""
    height, width = rgb.shape[:2]
    sums, rows = np.zeros((cells, cells, 3, 5)), rgb.reshape(height, -1)
    span = cell * max(256 // cell, 1)  # Columns whose sums stay in the first-level cache.
    columns, weights = np.empty((5, 3 * span)), np.ones(3 * span, np.uint8)
    for top in range(0, height, cell):
        for left in range(0, width, span):
            right = min(left + span, width)
            columns[:] = 0
            for y in range(top, min(top + cell, height)):
                if mask.size:
                    stone = mask[y, left:right]
                    for x in range(stone.size):
                        weights[3 * x] = weights[3 * x + 1] = weights[3 * x + 2] = stone[x] != 0
                _add_row(columns, rows[y, 3 * left : 3 * right], weights)
            for start in range(0, right - left, cell):
                for power in range(5):
                    red = green = blue = 0.0
                    part = columns[power, 3 * start : 3 * min(start + cell, right - left)]
                    for x in range(part.size // 3):
                        red, green, blue = (
                            red + part[3 * x],
                            green + part[3 * x + 1],
                            blue + part[3 * x + 2],
                        )
                    into = sums[top // cell, (left + start) // cell]
                    into[0, power], into[1, power], into[2, power] = red, green, blue
    return sums


@kernel
def _of_one_colour(sums: Array) -> Array:
    passed = np.ones(sums.shape[:2], np.bool_)
    for row in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            for channel in range(3):
                count, first, second, third, fourth = sums[row, column, channel]
                mean, second, third, fourth = (
                    first / count,
                    second / count,
                    third / count,
                    fourth / count,
                )
                variance = second - mean * mean
                if count and variance > FLAT_DEVIATION**2:
                    skew = (third - 3 * mean * second + 2 * mean**3) / (
                        variance * math.sqrt(variance)
                    )
                    peak = (
                        fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4
                    ) / variance**2
                    gaussian = abs(skew) <= MOST_SKEW and abs(peak - 3) <= MOST_KURTOSIS
                    passed[row, column] &= gaussian and variance <= MOST_DEVIATION**2
    return passed


@kernel
def _merge(points: Array, manhattan: bool) -> Array:
    """Give each region, in turn, the first earlier colour within reach, or a colour of its own."""
    merged, founders, count = np.empty(len(points), np.int64), np.empty((len(points), 3)), 0
    for region in range(len(points)):
        for colour in range(count + 1):
            if colour == count:
                founders[count, 0], founders[count, 1], founders[count, 2] = points[region]
                count += 1
            a, b = points[region, 0] - founders[colour, 0], points[region, 1] - founders[colour, 1]
            c = points[region, 2] - founders[colour, 2]
            distance = (abs(a) + abs(b) + abs(c)) ** 2 if manhattan else a * a + b * b + c * c
            if distance <= MERGE_DISTANCE**2:
                merged[region] = colour
                break
    return merged


def _hsv(rgb: Array) -> tuple[Array, Array, Array]:
    """Return hue as a complex number whose length is the chroma, saturation, and value."""
    hue, saturation, value = cv2.cvtColor(rgb[None].astype(np.float32), cv2.COLOR_RGB2HSV)[
        0
    ].T.astype(float)
    return saturation * value * np.exp(1j * np.radians(hue)), 255 * saturation, value


def find_regions(rgb: Array, mask: Array | None, manhattan: bool = False) -> Regions:
    cell = cell_side(*rgb.shape[:2])
    cells = 1 << (-(-max(rgb.shape[:2]) // cell) - 1).bit_length()
    pyramid = [_cell_sums(rgb, np.empty((0, 0), np.uint8) if mask is None else mask, cell, cells)]
    while len(pyramid[-1]) > 1:
        rows = pyramid[-1][::2] + pyramid[-1][1::2]
        pyramid.append(rows[:, ::2] + rows[:, 1::2])
    squares, leaves, split = [], [], np.ones((1, 1), bool)
    for depth, sums in reversed(list(enumerate(pyramid))):
        done = (_of_one_colour(sums) | (depth == 0)) & split
        places = np.argwhere(done & (sums[..., 0, 0] > 0))
        squares.append(np.column_stack([places, np.ones(len(places), int)]) * (cell << depth))
        leaves.append(sums[places[:, 0], places[:, 1], :, :2])
        split = (split & ~done).repeat(2, axis=0).repeat(2, axis=1)
    sums = np.concatenate(leaves)
    order = np.argsort(-sums[:, 0, 0], kind="stable")
    areas, colours = sums[order, 0, 0], sums[order, :, 1] / sums[order, :, 0] + 128
    # The HSV cone: hue is circular, and counts for less the greyer a colour is.
    hue, _, value = _hsv(colours)
    merged = _merge(np.column_stack([hue.real, hue.imag, value]), manhattan)
    ranks = np.argsort(np.argsort(-np.bincount(merged, areas), kind="stable"))
    return Regions(np.concatenate(squares)[order], areas, colours, ranks[merged])


def homogeneity(regions: Regions) -> dict[str, Array]:
    """Return area share, fragments, the largest one's RGB, and mean and deviation of H, S and V.

    A colour that is missing has no area, fragments or deviation, and the last colour's means.
    """
    hues, saturations, values = _hsv(regions.rgb)
    rows: list[Array] = []
    for rank in range(COLOURS):
        members = np.flatnonzero(regions.merged == rank)
        if not members.size:
            rows.append(rows[-1] * [0, 0, 1, 1, 1, 1, 0, 1, 0, 1, 0])
            continue
        weights = regions.areas[members] / regions.areas[members].sum()
        hue, chroma = weights @ hues[members], weights @ np.abs(hues[members])
        # Hue runs from -60° to 300°: magenta, where it wraps, is the rarest hue of stone.
        degrees = (np.angle(hue, deg=True) + 60) % 360 - 60 if abs(hue) >= 1 else 0.0
        scatter = math.degrees(math.sqrt(2 * max(chroma - abs(hue), 0) / max(chroma, 1)))
        row = [regions.areas[members].sum() / regions.areas.sum(), members.size]
        row += [*regions.rgb[members[0]], degrees, scatter]
        for channel in (saturations[members], values[members]):
            row += [mean := weights @ channel, math.sqrt(weights @ (channel - mean) ** 2)]
        rows.append(np.array(row))
    left_over = np.array([np.count_nonzero(regions.merged >= COLOURS)], float)
    return dict(zip(NAMES, (*rows, left_over), strict=True))


def signature(regions: Regions, height: int, width: int, mask: Array | None) -> Array:
    """Draw every region in its merged colour with its outline, at most 1,024 pixels a side."""
    scale = min(8 / cell_side(height, width), 1)
    picture = np.zeros((max(round(height * scale), 1), max(round(width * scale), 1), 3), np.uint8)
    fills = regions.rgb[np.unique(regions.merged, return_index=True)[1]][regions.merged]
    for (top, left, side), fill in zip(
        np.rint(regions.squares * scale).astype(int), fills, strict=True
    ):
        picture[top : top + side, left : left + side] = 0.7 * fill
        picture[top + 1 : top + side, left + 1 : left + side] = fill
    if mask is not None:
        picture[cv2.resize(mask, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST) == 0] = 0
    return picture
