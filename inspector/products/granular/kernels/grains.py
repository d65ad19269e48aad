"""Join the seen arcs of outlines, and the bridges between them, into grains, and measure those."""

import math

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel, summing

AREA, LENGTH, WIDTH, LEFT, TOP, RIGHT, BOTTOM = range(7)
FULLNESS = 7
"""The area over that of the ellipse with the same inertia: 1 at most, and 0.83 for a triangle."""
SEEN = 8
"""The share of the outline that is no bridge."""
HIDDEN = 9
"""The area that the bridges' bulges add."""
NOTCH, NOTCHES = 10, 11
"""Of the notches that are left: the greatest strength, and the sum of the squares."""
_NOTCH_AT = 12
_COLUMNS = 13
_FINE = 1 << 14  # Steps a pixel.
_STRENGTH = 4
_BRIDGE = ((0.15, 0.55), (0.5, 1.0), (0.85, 0.55))  # Shares of its length, and of its bulge.
_LAG = 0.5  # Radians by which the sides of a simplified outline overstate a bridge's turn.
_BULGE = 0.57  # Of a circle's.
_FULLY_SEEN = 0.38
_TIP_TURN, _TIP_DEPTH = 2.5, 0.85  # Radians across a bridge, and the share of the room behind it.
_ROD = 4.5  # An arc with this many points for each pixel of its bridge is no part of a round grain.
_FORK_NOTCH, _FORK_FULLNESS, _FORK_GAIN = 0.4, 0.93, 0.065
_LEAST_WIDTH_PX, _LEAST_SEEN_POINTS = 2.8, 4
_LEAST_KEPT = 0.6  # Of a blob's area, by its parts.


@inner
def _room(flat: Array, threshold: int, x: float, y: float, dx: float, dy: float) -> float:
    """Return the share of the line from (x, y) to (x + dx, y + dy) before it leaves the product."""
    steps = int(max(abs(dx), abs(dy))) + 1
    for step in range(1, steps):
        column, row = int(x + dx * step / steps + 0.5), int(y + dy * step / steps + 0.5)
        if not (0 <= row < flat.shape[0] and 0 <= column < flat.shape[1]):
            return (step - 1) / steps
        if flat[row, column] <= threshold:
            return (step - 1) / steps
    return 1.0


@inner
def _bulge(
    flat: Array,
    threshold: int,
    x: float,
    y: float,
    dx: float,
    dy: float,
    into: Array,
    out: Array,
    arc: int,
) -> float:
    """Return how far a bridge bulges, as a share of its length: as a circle would, if it fits."""
    turn = math.atan2(into[0] * dy - into[1] * dx, into[0] * dx + into[1] * dy)
    turn += math.atan2(dx * out[3] - dy * out[2], dx * out[2] + dy * out[3])
    turn = min(turn - _LAG, math.pi)
    if turn <= 0:
        return 0.0
    bulge = _BULGE * math.tan(turn / 4) / 2
    if turn > _TIP_TURN and arc > _ROD * math.hypot(dx, dy):
        # The tip of a rod is buried, anywhere in the grain that hides it.
        room = 1.5 * _room(flat, threshold, x + dx / 2, y + dy / 2, 1.5 * dy, -1.5 * dx)
        return min(max(bulge, _TIP_DEPTH * room), room)
    return bulge * _room(flat, threshold, x + dx / 2, y + dy / 2, bulge * dy, -bulge * dx)


@inner
def _copy(points: Array, start: int, stop: int, outline: Array, count: int) -> int:
    for axis in range(2):
        source, target = points[axis, start:stop], outline[axis, count:]
        for point in range(source.size):
            target[point] = source[point]
    seen = outline[2, count : count + stop - start]
    for point in range(seen.size):
        seen[point] = 1
    return count + stop - start


@summing
def _extents(xs: Array, ys: Array, cos: float, sin: float) -> tuple[float, float, float, float]:
    """Return the lowest and the highest place along a direction, and then across it."""
    # As whole numbers, since a loop over the least of floats does not vectorise.
    along_x, along_y = np.float32(_FINE * cos), np.float32(_FINE * sin)
    low = left = np.int32(2**31 - 1)
    high = right = np.int32(-(2**31))
    for index in range(xs.size):
        along = np.int32(xs[index] * along_x + ys[index] * along_y)
        across = np.int32(ys[index] * along_x - xs[index] * along_y)
        low, high = min(low, along), max(high, along)
        left, right = min(left, across), max(right, across)
    return float(low / _FINE), float(high / _FINE), float(left / _FINE), float(right / _FINE)


@summing
def _moments(xs: Array, ys: Array) -> tuple[float, float, float, float, float, float]:
    """Return twice a polygon's area, and the sums that give its moments about its first point."""
    twice_area = sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    next_xs, next_ys, origin_x, origin_y = xs[1:], ys[1:], xs[0], ys[0]
    for index in range(next_xs.size):
        x0, y0 = np.float64(xs[index] - origin_x), np.float64(ys[index] - origin_y)
        x1, y1 = np.float64(next_xs[index] - origin_x), np.float64(next_ys[index] - origin_y)
        cross = x0 * y1 - x1 * y0
        twice_area += cross
        sum_x, sum_y = sum_x + (x0 + x1) * cross, sum_y + (y0 + y1) * cross
        sum_xx += (x0 * x0 + x0 * x1 + x1 * x1) * cross
        sum_yy += (y0 * y0 + y0 * y1 + y1 * y1) * cross
        sum_xy += (x0 * y1 + 2 * x0 * y0 + 2 * x1 * y1 + x1 * y0) * cross
    return twice_area, sum_x, sum_y, sum_xx, sum_xy, sum_yy


@inner
def _measure(xs: Array, ys: Array, row: Array) -> None:
    """Note a polygon's area, its extents along its own axes, and its box."""
    twice_area, sum_x, sum_y, sum_xx, sum_xy, sum_yy = _moments(xs, ys)
    row[AREA] = twice_area / 2
    if twice_area <= 0:
        return
    mean_x, mean_y = sum_x / (3 * twice_area), sum_y / (3 * twice_area)
    var_x = sum_xx / (6 * twice_area) - mean_x**2
    var_y = sum_yy / (6 * twice_area) - mean_y**2
    covariance = sum_xy / (12 * twice_area) - mean_x * mean_y
    ellipse = 4 * math.pi * math.sqrt(max(var_x * var_y - covariance**2, 1e-9))
    row[FULLNESS] = row[AREA] / ellipse if row[AREA] < 1.001 * ellipse else 0  # It crosses itself.
    spread = math.sqrt((var_x - var_y) ** 2 + 4 * covariance**2)
    cos_twice = (var_x - var_y) / spread if spread > 1e-12 else 1.0
    cos = math.sqrt(max(1 + cos_twice, 0.0) / 2)
    sin = math.copysign(math.sqrt(max(1 - cos_twice, 0.0) / 2), covariance)
    low, high, left, right = _extents(xs, ys, cos, sin)
    row[LENGTH], row[WIDTH] = high - low, right - left
    row[LEFT], row[RIGHT], row[TOP], row[BOTTOM] = _extents(xs, ys, 1.0, 0.0)


@inner
def _walk(
    flat: Array,
    threshold: int,
    seen: tuple[Array, Array, Array, Array],
    notches: tuple[Array, Array, Array],
    start: int,
    outline: Array,
    bulges: Array,
    row: Array,
) -> int:
    """Write the grain that leaves a notch, and return its number of points."""
    points, first_point, first_notch, loop_of = seen
    ends, shapes, onwards = notches
    notch, filled, spans, hidden = start, 0, 0, 0.0
    row[NOTCH] = row[NOTCHES] = 0
    while loop_of[notch] >= 0:
        loop, loop_of[notch] = loop_of[notch], -1
        first, past = first_point[loop], first_point[loop + 1]
        following = notch + 1 if notch + 1 < first_notch[loop + 1] else first_notch[loop]
        target = onwards[following]
        leave, stop, before = ends[notch, 1], ends[following, 0], filled
        if target == following:
            stop = (ends[following, 1] if ends[following, 1] > first else past) - 1
        if stop < leave or (stop == leave and following == notch):
            filled = _copy(points, leave, past, outline, filled)
            leave = first
        filled = _copy(points, leave, stop + 1, outline, filled)
        if target != following:
            x, y = points[0, stop], points[1, stop]
            dx, dy = points[0, ends[target, 1]] - x, points[1, ends[target, 1]] - y
            bulge = _bulge(
                flat, threshold, x, y, dx, dy, shapes[following], shapes[target], filled - before
            )
            bulges[spans, 0], bulges[spans, 1], bulges[spans, 2], bulges[spans, 3] = (
                filled,
                bulge,
                dx,
                dy,
            )
            hidden += abs(dx) + abs(dy)
            spans, filled = spans + 1, filled + len(_BRIDGE)
        else:
            row[NOTCHES] += shapes[following, _STRENGTH] ** 2
            if shapes[following, _STRENGTH] > row[NOTCH]:
                row[NOTCH], row[_NOTCH_AT] = shapes[following, _STRENGTH], filled - 1
        notch = target
    visible = filled - spans * len(_BRIDGE)
    row[SEEN], row[HIDDEN] = visible / max(visible + hidden, 1), 0
    # A grain that is hemmed in on all sides lies in a layer, and under none of its neighbours.
    share = min(row[SEEN] / _FULLY_SEEN, 1.0)
    for span in range(spans):
        at, bulge, dx, dy = (
            int(bulges[span, 0]),
            share * bulges[span, 1],
            bulges[span, 2],
            bulges[span, 3],
        )
        row[HIDDEN] += 2 / 3 * bulge * (dx * dx + dy * dy)
        for index, (along, rise) in enumerate(_BRIDGE):
            outline[0, at + index] = outline[0, at - 1] + along * dx + rise * bulge * dy
            outline[1, at + index] = outline[1, at - 1] + along * dy - rise * bulge * dx
            outline[2, at + index] = 0
    return filled


@inner
def _across(xs: Array, ys: Array, notch: int) -> int:
    """Return the nearest point that a notch points at; -1 if there is none."""
    size = xs.size
    arm = min(max(size // 24, 3), size // 3)
    ahead_x = 2 * xs[notch] - xs[notch - arm] - xs[(notch + arm) % size]
    ahead_y = 2 * ys[notch] - ys[notch - arm] - ys[(notch + arm) % size]
    best, nearest = -1, math.inf
    for step in range(size // 5, size - size // 5):
        point = (notch + step) % size
        dx, dy = xs[point] - xs[notch], ys[point] - ys[notch]
        towards = dx * ahead_x + dy * ahead_y
        if towards > 0 and (dx * dx + dy * dy) ** 2 / towards**3 < nearest:
            best, nearest = point, (dx * dx + dy * dy) ** 2 / towards**3
    return best


@inner
def _add(
    polygon: Array,
    start: int,
    size: int,
    row: Array,
    grains: int,
    found: tuple[Array, Array, Array],
) -> int:
    """Add `size` points of a polygon as a grain, and return the number of grains."""
    table, outline, first_point = found
    begin = first_point[grains]
    head = min(size, polygon.shape[1] - start)
    for axis in range(3):
        source, target = polygon[axis], outline[axis, begin : begin + size]
        first, second = source[start : start + head], target[head:]
        for point in range(head):
            target[point] = first[point]
        for point in range(size - head):
            second[point] = source[point]
    for column in range(row.size):
        table[grains, column] = row[column]
    first_point[grains + 1] = begin + size
    return grains + 1


@inner
def _add_parts(polygon: Array, row: Array, grains: int, found: tuple[Array, Array, Array]) -> int:
    """Add a grain, or the two of a fork: grains that meet at their ends make only one notch."""
    size, notch = polygon.shape[1], int(row[_NOTCH_AT])
    if row[NOTCH] < _FORK_NOTCH or row[FULLNESS] > _FORK_FULLNESS or size < 16:
        return _add(polygon, 0, size, row, grains, found)
    other = _across(polygon[0], polygon[1], notch)
    if other < 0:
        return _add(polygon, 0, size, row, grains, found)
    table, outline, first_point = found
    parted = grains
    for start, stop in ((notch, other), (other, notch)):
        parted = _add(polygon, start, (stop - start) % size + 1, row, parted, found)
        begin, end = first_point[parted - 1], first_point[parted]
        part = table[parted - 1]
        _measure(outline[0, begin:end], outline[1, begin:end], part)
        part[NOTCH], part[HIDDEN] = 0, row[HIDDEN] / 2
        if part[AREA] <= 0 or part[FULLNESS] < row[FULLNESS] + _FORK_GAIN:
            return _add(polygon, 0, size, row, grains, found)
    return parted


@kernel
def assemble(
    flat: Array,
    threshold: int,
    points: Array,
    first_point: Array,
    first_loop: Array,
    ends: Array,
    shapes: Array,
    first_notch: Array,
    onwards: Array,
    areas: Array,
) -> tuple[Array, Array, Array, Array]:
    """Return a column of measures for each grain, its blob, all outlines, and where each begins."""
    count = ends.shape[0]
    most = 2 * (first_point.size + count)
    outline = np.empty((3, first_point[-1] + 7 * count), np.float32)
    table, starts = np.empty((most, _COLUMNS)), np.zeros(most + 1, np.int64)
    found, parents = (table, outline, starts), np.empty(most, np.int64)
    polygon, bulges, row = np.empty_like(outline), np.empty((count, 4)), np.zeros(_COLUMNS)
    loop_of = np.empty(count, np.int64)
    for loop in range(first_point.size - 1):
        loop_of[first_notch[loop] : first_notch[loop + 1]] = loop
    seen, notches = (points, first_point, first_notch, loop_of), (ends, shapes, onwards)
    grains = 0
    for blob in range(first_loop.size - 1):
        outer, first_grain, area = first_loop[blob], grains, 0.0
        for start in range(first_notch[outer], first_notch[first_loop[blob + 1]]):
            size = _walk(flat, threshold, seen, notches, start, polygon, bulges, row)
            if size < 4:
                continue
            _measure(polygon[0, :size], polygon[1, :size], row)
            is_splinter = row[WIDTH] < _LEAST_WIDTH_PX or size * row[SEEN] < _LEAST_SEEN_POINTS
            if row[AREA] > 0 and (row[SEEN] == 1 or not is_splinter):
                grains = _add_parts(polygon[:, :size], row, grains, found)
                area += row[AREA]
        if area < _LEAST_KEPT * areas[blob]:  # It has no notch, or its parts make no sense.
            size = _copy(points, first_point[outer], first_point[outer + 1], polygon, 0)
            _measure(polygon[0, :size], polygon[1, :size], row)
            strengths = shapes[first_notch[outer] : first_notch[first_loop[blob + 1]], _STRENGTH]
            row[NOTCH] = strengths.max() if strengths.size else 0
            row[SEEN], row[NOTCHES], row[HIDDEN] = 1, np.sum(strengths**2), 0
            grains = _add(polygon[:, :size], 0, size, row, first_grain, found)
        parents[first_grain:grains] = blob
    return np.ascontiguousarray(table[:grains].T), parents[:grains], outline, starts[: grains + 1]


@kernel
def clear_of(table: Array, left: int, top: int, right: int, bottom: int) -> Array:
    """Say for each grain whether it has no pixel in the outermost rows and columns of a box."""
    clear: Array = (table[LEFT] > left) & (table[TOP] > top)
    clear &= (table[RIGHT] < right - 1) & (table[BOTTOM] < bottom - 1)
    return clear


@kernel
def clear_of_rim(outline: Array, first_point: Array, rim: Array) -> Array:
    """Say for each grain whether its outline keeps off the pixels that `rim` marks."""
    clear = np.ones(first_point.size - 1, np.bool_)
    for grain in range(clear.size):
        for point in range(first_point[grain], first_point[grain + 1]):
            x = min(max(int(outline[0, point] + 0.5), 0), rim.shape[1] - 1)
            y = min(max(int(outline[1, point] + 0.5), 0), rim.shape[0] - 1)
            clear[grain] &= rim[y, x] == 0
    return clear


@kernel
def least_ferets(outline: Array, first_point: Array) -> Array:
    """Return the narrowest slot that each grain passes, searching ever finer angles."""
    slots = np.full(first_point.size - 1, np.inf)
    for grain in range(slots.size):
        xs = outline[0, first_point[grain] : first_point[grain + 1]]
        ys = outline[1, first_point[grain] : first_point[grain + 1]]
        best, step = math.pi / 2, math.pi / 16
        for turns in (8, 3, 3, 3):
            middle = best
            for turn in range(-turns, turns + 1):
                angle = middle + turn * step
                low, high, _, _ = _extents(xs, ys, math.cos(angle), math.sin(angle))
                if high - low < slots[grain]:
                    slots[grain], best = high - low, angle
            step /= 4
    return slots
