"""Features 1–16: the size, shape and greys of each particle."""

import math

import numpy as np

from inspector.imaging.simd import count_ones
from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

NAMES = (
    "area_px",
    "perimeter_px",
    "area_convex_px",
    "perimeter_convex_px",
    "solidity",
    "perimeter_ratio",
    "circularity",
    "circularity_convex",
    "aspect_ratio",
    "luminance_moment_1",
    "luminance_moment_2",
    "luminance_moment_3",
    "length_over_root_area",
    "width_over_root_area",
    "length_over_perimeter",
    "width_over_perimeter",
)
# Rows of the table after the paper's sixteen.
_LENGTH, _WIDTH = 16, 17
SOLIDITY = NAMES.index("solidity")
WHOLE_GRAIN_ROWS = np.array([0, _LENGTH, _WIDTH, SOLIDITY])
_COLUMNS = 18

# Crofton's formula: each direction weighs the angle nearest to it, over the length of its step.
_AXIAL = math.atan(1 / 2)
_DIAGONAL = (math.pi / 4 - _AXIAL) / math.sqrt(2)
_KNIGHT = math.pi / 8 / math.sqrt(5)
_PIXEL_PERIMETER = 2 * _AXIAL + 2 * _DIAGONAL + 4 * _KNIGHT
_SMALL_GCD = np.gcd.outer(np.arange(32), np.arange(32)).astype(np.uint8)


@kernel
def _perimeters(mask: Array, owned: Array) -> Array:
    """Return each word's part of its blob's perimeter, from exits in eight directions."""
    lengths = np.empty(mask.size - 2)
    second, third = mask[1:], mask[2:]
    for index in range(lengths.size):
        own, level, below, lower = owned[index], mask[index], second[index], third[index]
        axial = count_ones(own & ~(level >> 1)) + count_ones(own & ~below)
        diagonal = count_ones(own & ~(below >> 1)) + count_ones(own & ~(below << 1))
        knight = count_ones(own & ~(below >> 2)) + count_ones(own & ~(below << 2))
        knight += count_ones(own & ~(lower >> 1)) + count_ones(own & ~(lower << 1))
        lengths[index] = (
            _AXIAL * np.int32(axial) + _DIAGONAL * np.int32(diagonal) + _KNIGHT * np.int32(knight)
        )
    return lengths


@inner
def _inertia(
    runs: Array, left: int, top: int, area: int, lefts: Array, rights: Array
) -> tuple[float, float, float]:
    """Return the variances of x and y and their covariance; note each row's outermost pixels."""
    sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0
    for run in range(runs.shape[0]):
        y, first, length = runs[run, 0] - top, runs[run, 1] - left, runs[run, 2] - runs[run, 1]
        twice_middle = 2 * first + length - 1
        sum_x += length * twice_middle
        sum_y += length * y
        sum_xx += length * (3 * twice_middle * twice_middle + length * length - 1)
        sum_xy += length * twice_middle * y
        sum_yy += length * y * y
        rights[np.uint64(y)] = first + length - 1
        back = np.uint64(runs.shape[0] - 1 - run)
        lefts[np.uint64(runs[back, 0] - top)] = left - runs[back, 1]  # Mirrored, like a right side.
    total_x, total_y, count = sum_x / 2, float(sum_y), float(area)
    return (
        (sum_xx / 12 * count - total_x * total_x) / count**2,
        (sum_yy * count - total_y * total_y) / count**2,
        (sum_xy / 2 * count - total_x * total_y) / count**2,
    )


@inner
def _hull_side(xs: Array, ys: Array, rows: int) -> int:
    """Reduce the rightmost pixel of each row, in place, to the corners of the convex hull."""
    for row in range(rows):
        ys[row] = row
    count = rows
    # Two sweeps without branches drop most points; the exact chain then seldom mispredicts.
    for _ in range(2):
        if count < 3:
            return count
        kept = np.uint64(1)
        x0, y0, x1, y1 = xs[0], ys[0], xs[1], ys[1]
        for index in range(2, count):
            x2, y2 = xs[index], ys[index]
            xs[kept], ys[kept] = x1, y1
            kept += np.uint64((x1 - x0) * (y2 - y1) > (x2 - x1) * (y1 - y0))
            x0, y0, x1, y1 = x1, y1, x2, y2
        xs[kept], ys[kept] = x1, y1
        count = np.int64(kept) + 1  # type: ignore[assignment]
    last = 1
    for index in range(2, count):
        x2, y2 = xs[index], ys[index]
        while last > 0:
            x1, y1 = xs[np.uint64(last)], ys[np.uint64(last)]
            x0, y0 = xs[np.uint64(last - 1)], ys[np.uint64(last - 1)]
            if (x1 - x0) * (y2 - y1) > (x2 - x1) * (y1 - y0):
                break
            last -= 1
        last += 1
        xs[np.uint64(last)], ys[np.uint64(last)] = x2, y2
    return last + 1


@inner
def _walk_side(xs: Array, ys: Array, corners: int) -> tuple[int, float]:
    """Return twice the sum of each row's last x in the hull (by Pick), and the side's length."""
    twice_sum, length = xs[0] + xs[corners - 1], 0.0
    for index in range(corners - 1):
        across, down = abs(xs[index + 1] - xs[index]), ys[index + 1] - ys[index]
        small = across | down < 32
        on_edge = (
            _SMALL_GCD[np.uint64(across), np.uint64(down)] if small else math.gcd(across, down)
        )
        twice_sum += (xs[index + 1] + xs[index] - 1) * down + on_edge
        length += math.sqrt(across * across + down * down)
    return twice_sum, length


@inner
def _extents(
    sides: Array, left_corners: int, right_corners: int, cos: float, sin: float
) -> tuple[float, float]:
    """Return the hull's extent along an axis and across it, in pixels."""
    along_min = across_min = math.inf
    along_max = across_max = -math.inf
    for index in range(left_corners + right_corners):
        side = np.uint64(2 * (index >= left_corners))
        corner = np.uint64(index - left_corners if side else index)
        x, y = sides[side, corner] * (np.int64(side) - 1), sides[side + np.uint64(1), corner]
        along, across = x * cos + y * sin, y * cos - x * sin
        along_min, along_max = min(along_min, along), max(along_max, along)
        across_min, across_max = min(across_min, across), max(across_max, across)
    return along_max - along_min + 1, across_max - across_min + 1


@inner
def _greys(row: Array, greys: Array) -> None:
    """Fill in the luminance moments."""
    sum_1 = sum_2 = sum_3 = 0.0
    occupied = np.int32(0)
    for start in range(0, greys.size, 1 << 15):  # So that 32-bit sums, which vectorise best, hold.
        part = greys[start : start + (1 << 15)]
        part_1 = part_2 = part_3 = np.int32(0)
        for index in range(part.size):
            interval = np.int32(np.int32(part[index]) >> 4)
            part_1 = np.int32(part_1 + interval)
            part_2 = np.int32(part_2 + interval * interval)
            part_3 = np.int32(part_3 + interval * interval * interval)
            occupied = np.int32(occupied | (np.int32(1) << interval))
        sum_1, sum_2, sum_3 = sum_1 + float(part_1), sum_2 + float(part_2), sum_3 + float(part_3)
    centre = count_ones(occupied & 0xAAAA) + 2 * count_ones(occupied & 0xCCCC)
    centre += 4 * count_ones(occupied & 0xF0F0) + 8 * count_ones(occupied & 0xFF00)
    centre, count = centre / count_ones(occupied), float(greys.size)
    row[9] = sum_1 / count - centre
    row[10] = (sum_2 - centre * (2 * sum_1 - centre * count)) / count**2
    row[11] = (sum_3 - centre * (3 * sum_2 - centre * (3 * sum_1 - centre * count))) / count**3


@inner
def _shape(row: Array, runs: Array, box: Array, area: int, perimeter: float, sides: Array) -> None:
    rows = box[3] - box[1]
    var_x, var_y, covariance = _inertia(runs, box[0], box[1], area, sides[0], sides[2])
    half_gap = (var_x - var_y) / 2
    spread = math.sqrt(half_gap * half_gap + covariance * covariance)
    major, minor = (var_x + var_y) / 2 + spread, max((var_x + var_y) / 2 - spread, 0.0)
    cos_twice = half_gap / spread if spread > 1e-9 else 1.0
    cos = math.sqrt(max(1 + cos_twice, 0.0) / 2)
    sin = math.copysign(math.sqrt(max(1 - cos_twice, 0.0) / 2), covariance)

    ends = sides[0, 0] + sides[2, 0] + sides[0, rows - 1] + sides[2, rows - 1]
    left_corners = _hull_side(sides[0], sides[1], rows)
    right_corners = _hull_side(sides[2], sides[3], rows)
    left_sum, left_length = _walk_side(sides[0], sides[1], left_corners)
    right_sum, right_length = _walk_side(sides[2], sides[3], right_corners)
    hull_area = (left_sum + right_sum) // 2 + rows
    hull_perimeter = left_length + right_length + ends + _PIXEL_PERIMETER
    length, width = _extents(sides, left_corners, right_corners, cos, sin)

    row[0], row[1], row[2], row[3] = area, perimeter, hull_area, hull_perimeter
    row[4], row[5] = area / hull_area, perimeter / hull_perimeter
    row[6], row[7] = perimeter**2 / area, hull_perimeter**2 / hull_area
    row[8] = minor / major if major > 0 else 1.0
    row[12], row[13] = length / math.sqrt(area), width / math.sqrt(area)
    row[14], row[15] = length / perimeter, width / perimeter
    row[_LENGTH], row[_WIDTH] = length, width


@kernel
def describe(
    chosen: Array,
    runs: Array,
    first_run: Array,
    boxes: Array,
    areas: Array,
    greys: Array,
    mask: Array,
    owned: Array,
    first_word: Array,
) -> Array:
    """Return rows for `NAMES`, then length and width, with a column for each chosen blob."""
    table = np.empty((_COLUMNS, chosen.size))
    word_perimeters = _perimeters(mask, owned)
    tallest = 1
    for blob in chosen:
        tallest = max(tallest, boxes[blob, 3] - boxes[blob, 1])
    sides, row = np.empty((4, tallest), np.int64), np.empty(_COLUMNS)
    passed = first_grey = 0
    for particle in range(chosen.size):
        blob = chosen[particle]
        while passed < blob:
            first_grey += areas[passed]
            passed += 1
        perimeter = 0.0
        for word in range(first_word[blob], first_word[blob + 1]):
            perimeter += word_perimeters[np.uint64(word)]
        own_runs = runs[first_run[blob] : first_run[blob + 1]]
        _shape(row, own_runs, boxes[blob], areas[blob], perimeter, sides)
        _greys(row, greys[first_grey : first_grey + areas[blob]])
        for column in range(_COLUMNS):
            table[column, particle] = row[column]
    return table
