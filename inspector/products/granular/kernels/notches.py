"""Find the places at which outlines turn inwards, and how surely each lies between two grains.

Lengths scale with a blob's thickness. docs/sizes.md says how the constants were chosen.
"""

import math
from typing import NamedTuple

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

_SMOOTHING = np.float32(0.1)
_TOLERANCE_PX, _TOLERANCE = 0.17, 0.021  # By which a simplified outline may stray.
_CRISP_TOLERANCE_PX = 0.85  # An outline without grey levels is a staircase.
_BLUNT_PX, _BLUNT = 1.15, 0.07  # Inward corners this close are one notch, which blur has rounded.
_MOST_TURN = 2.95  # Radians, of one notch.
_FULL_TURN = 1.45  # A notch that turns further is no surer.
_ARM_PX, _ARM = 1.2, 0.015  # Sides of this length halve its strength.
_LEAST_STRENGTH = 0.25
_LEAST_POINTS, _LONGEST_SIDE = 7, 1024
_OF_A_HOLE = 0.48  # A hole may be a spot on one grain.
_SPOT_POINTS, _ROUND = 32, 0.88  # Of the area of a disc with as many points round it.
_WIDE_VIEW = 0.7  # From so far along the outline, a bite out of one grain no longer turns it.
_WIDE_TURN, _OF_A_BITE = 0.8, 0.31
_WEAK = 0.41
_ROUGH_GAIN, _SMOOTH_GAIN = 0.71, 1.8
_ROUGH = 0.27  # Weak notches a grain.
_POINTS_A_THICKNESS = 8  # Round a disc.
_X, _Y, _LENGTH, _TURN = range(4)
STRENGTH = 4


class Notches(NamedTuple):
    """In the order of the outlines."""

    ends: Array
    """Rows of the point at which the outline enters the notch, and that at which it leaves."""
    shapes: Array
    """Rows of the directions (x, y) in which it enters and leaves, and the strength."""
    first_notch: Array
    """Where each loop's notches begin, and then where the last one's end."""


@inner
def _farthest(xs: Array, ys: Array) -> int:
    """Return the point farthest from the first, which is surely a corner."""
    best, farthest = np.float32(-1), 0
    for point in range(xs.size):
        square = (xs[point] - xs[0]) ** 2 + (ys[point] - ys[0]) ** 2
        if square > best:
            best, farthest = square, point
    return farthest


@inner
def _is_a_spot(xs: Array, ys: Array) -> bool:
    """Say whether a hole is round. A gap between grains has corners, if it is large enough."""
    twice_area = 0.0
    for point in range(xs.size):
        twice_area += (xs[point] - xs[0]) * (ys[point - 1] - ys[(point + 1) % xs.size])
    return xs.size >= _SPOT_POINTS and twice_area / 2 > _ROUND * np.pi * xs.size**2 / 64


@inner
def _smooth(values: Array, start: int, into: Array) -> None:
    """Copy a loop from `start` round to it again, with the steps of its pixels softened."""
    last, here = values[start - 1], values[start]
    source = start
    for point in range(values.size + 1):
        source = source + 1 if source + 1 < values.size else 0
        following = values[np.uint64(source)]
        into[point] = here + _SMOOTHING * (last + following - here - here)
        last, here = here, following


@inner
def _simplify(xs: Array, ys: Array, tolerance: float, corners: Array, pending: Array) -> int:
    """List the corners of a loop whose last point is its first, after Douglas and Peucker."""
    corners[0], found = 0, 1
    pending[0], pending[1], waiting = xs.size - 1, _farthest(xs, ys), 2
    while waiting:
        start, stop = corners[found - 1], pending[waiting - 1]
        dx, dy = xs[stop] - xs[start], ys[stop] - ys[start]
        worst, place = np.float32(0), start
        for point in range(start + 1, stop if stop - start <= _LONGEST_SIDE else 0):
            x, y = xs[np.uint64(point)] - xs[start], ys[np.uint64(point)] - ys[start]
            stray = abs(x * dy - y * dx)
            if stray > worst:
                worst, place = stray, point
        if stop - start > _LONGEST_SIDE:  # Else a long, regular outline takes quadratic time.
            pending[waiting] = (start + stop) // 2
            waiting += 1
        elif worst * worst > tolerance * tolerance * (dx * dx + dy * dy):
            pending[waiting] = place
            waiting += 1
        else:
            corners[found] = stop
            found, waiting = found + 1, waiting - 1
    return found - 1


@inner
def _describe_sides(xs: Array, ys: Array, corners: Array, sides: Array) -> None:
    """Note each side's direction and length, and by how much it turns inwards from the last."""
    count = sides.shape[0]
    for side in range(count):
        dx = xs[corners[side + 1]] - xs[corners[side]]
        dy = ys[corners[side + 1]] - ys[corners[side]]
        length = max(math.sqrt(dx * dx + dy * dy), 1e-6)
        sides[side, _X], sides[side, _Y], sides[side, _LENGTH] = dx / length, dy / length, length
    for side in range(count):
        inwards = sides[side - 1, _Y] * sides[side, _X] - sides[side - 1, _X] * sides[side, _Y]
        onwards = sides[side - 1, _X] * sides[side, _X] + sides[side - 1, _Y] * sides[side, _Y]
        sides[side, _TURN] = math.atan2(abs(inwards), onwards) if inwards > 0 or count == 2 else 0


@inner
def _first_corner(sides: Array) -> int:
    """Return a corner in the middle of no notch: an outward one, or one after a long side."""
    best = 0
    for corner in range(sides.shape[0]):
        if sides[corner, _TURN] == 0:
            return corner
        if sides[corner - 1, _LENGTH] > sides[best - 1, _LENGTH]:
            best = corner
    return best


@inner
def _add_notches(
    corners: Array, sides: Array, thickness: float, ends: Array, shapes: Array, found: int
) -> int:
    count, begin, step = sides.shape[0], _first_corner(sides), 0
    while step < count:
        first = last = begin + step - count * (begin + step >= count)
        turn = sides[first, _TURN]
        step += 1
        if turn == 0:
            continue
        while step < count and sides[last, _LENGTH] < _BLUNT_PX + _BLUNT * thickness:
            following = last + 1 if last + 1 < count else 0
            if sides[following, _TURN] == 0 or turn + sides[following, _TURN] > _MOST_TURN:
                break
            last, turn, step = following, turn + sides[following, _TURN], step + 1
        arm = min(sides[first - 1, _LENGTH], sides[last, _LENGTH])
        ends[found, 0], ends[found, 1] = corners[first], corners[last]
        shapes[found, 0], shapes[found, 1] = sides[first - 1, _X], sides[first - 1, _Y]
        shapes[found, 2], shapes[found, 3] = sides[last, _X], sides[last, _Y]
        shapes[found, STRENGTH] = min(turn, _FULL_TURN) * arm / (arm + _ARM_PX + _ARM * thickness)
        found += shapes[found, STRENGTH] > _LEAST_STRENGTH
    return found


@inner
def _seen_from_afar(xs: Array, ys: Array, enter: int, leave: int, thickness: float) -> float:
    """Return 1 for a notch that turns the outline for good, and less for a mere bite."""
    reach = min(int(_WIDE_VIEW * thickness) + 2, xs.size // 4)
    after = (leave + reach) % xs.size
    in_x, in_y = xs[enter] - xs[enter - reach], ys[enter] - ys[enter - reach]
    out_x, out_y = xs[after] - xs[leave], ys[after] - ys[leave]
    turn = math.atan2(in_y * out_x - in_x * out_y, in_x * out_x + in_y * out_y)
    if turn < -2:  # It has turned inwards by more than half a circle.
        return 1.0
    return _OF_A_BITE + (1 - _OF_A_BITE) * min(max(turn, 0.0) / _WIDE_TURN, 1.0)


@kernel
def find(
    points: Array, first_point: Array, first_loop: Array, thicknesses: Array, crisp: bool
) -> Notches:
    """Look at the outlines of the blobs whose thickness is above 0."""
    longest = 2 + (np.diff(first_point).max() if thicknesses.size else 0)
    smooth, sides = np.empty((2, longest), np.float32), np.empty((longest, 4), np.float32)
    corners, pending = np.empty(longest, np.int64), np.empty(longest, np.int64)
    ends, shapes = (
        np.empty((first_point[-1], 2), np.int64),
        np.empty((first_point[-1], 5), np.float32),
    )
    first_notch = np.zeros(first_point.size, np.int64)
    found = weak = 0
    grains = 1e-9
    for blob, thickness in enumerate(thicknesses):
        perimeter = first_point[first_loop[blob + 1]] - first_point[first_loop[blob]]
        grains += perimeter / (_POINTS_A_THICKNESS * thickness) if thickness else 1.0
        for loop in range(first_loop[blob], first_loop[blob + 1]):
            begin, size = first_point[loop], first_point[loop + 1] - first_point[loop]
            is_hole, first_notch[loop + 1] = loop > first_loop[blob], found
            if thickness == 0 or size < _LEAST_POINTS:
                continue
            xs, ys = points[0, begin : begin + size], points[1, begin : begin + size]
            if is_hole and _is_a_spot(xs, ys):
                continue
            start = _farthest(xs, ys)
            smooth_xs, smooth_ys = smooth[0, : size + 1], smooth[1, : size + 1]
            _smooth(xs, start, smooth_xs)
            _smooth(ys, start, smooth_ys)
            tolerance = max(_TOLERANCE_PX + _TOLERANCE * thickness, crisp * _CRISP_TOLERANCE_PX)
            count = _simplify(smooth_xs, smooth_ys, tolerance, corners, pending)
            if count == 2 and not is_hole:
                continue
            _describe_sides(smooth_xs, smooth_ys, corners, sides[:count])
            found = _add_notches(corners, sides[:count], thickness, ends, shapes, found)
            first_notch[loop + 1] = found
            for notch in range(first_notch[loop], found):
                enter, leave = (ends[notch, 0] + start) % size, (ends[notch, 1] + start) % size
                ends[notch, 0], ends[notch, 1] = begin + enter, begin + leave
                if is_hole:
                    shapes[notch, STRENGTH] *= _OF_A_HOLE
                else:
                    shapes[notch, STRENGTH] *= _seen_from_afar(xs, ys, enter, leave, thickness)
                    weak += shapes[notch, STRENGTH] < _WEAK
    # Ragged grains have notches of their own. Among smooth ones, any notch means a neighbour.
    shapes[:found, STRENGTH] *= _ROUGH_GAIN + _SMOOTH_GAIN / (1 + weak / grains / _ROUGH)
    return Notches(ends[:found], shapes[:found], first_notch)
