"""Grains: the particles once those that touch or overlap have been told apart.

A clump's outline is cut at its notches into convex arcs. Arcs that see each other through the
clump belong to one grain, and the hidden stretches between them are bridged by circular arcs.
"""

import math

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

NAMES = (
    "grain_area_px",
    "grain_length_px",
    "grain_width_px",
    "grain_elongation",
    "grain_solidity",
    "grain_grey",
)
_MOST_POINTS, _MOST_ARCS = 2048, 32  # A blob with more is left whole.
_CONVEX_ENOUGH = 0.975
_TOLERANCE = 1.0  # Pixels by which a simplified outline may stray.
_LEAST_NOTCH, _NOTCH_SHARE = 1.3, 0.05  # Depth in pixels, and as a share of the clump's side.
_LEAST_ARC = 5
_LEAST_SEEN = 0.65
_TIP_TURN, _TIP_DEPTH = 2.2, 0.7  # Radians across a bridge, and the share of the room behind it.
_ROD = 3.5  # An arc this many times longer than its bridge is no part of a round grain.
_STEP_X, _STEP_Y = np.array([1, 1, 0, -1, -1, -1, 0, 1]), np.array([0, 1, 1, 1, 0, -1, -1, -1])


@inner
def _trace(flat: Array, threshold: int, x: int, y: int, xs: Array, ys: Array) -> int:
    """Follow a blob clockwise from its first pixel back to it. Return the steps; 0 if too many."""
    xs[0], ys[0], heading = x, y, 7
    for count in range(1, _MOST_POINTS):
        for _ in range(8):
            if flat[np.uint64(y + _STEP_Y[heading]), np.uint64(x + _STEP_X[heading])] > threshold:
                break
            heading = (heading + 1) & 7
        x, y, heading = (
            x + _STEP_X[heading],
            y + _STEP_Y[heading],
            (heading + 7 - (heading & 1)) & 7,
        )
        xs[count], ys[count] = x, y
        if (
            count > 1
            and x == xs[1]
            and y == ys[1]
            and xs[count - 1] == xs[0]
            and ys[count - 1] == ys[0]
        ):
            return count - 1
    return 0


@inner
def _outside_chord(xs: Array, ys: Array, start: int, point: int, stop: int) -> float:
    """Return how far a point lies outside the chord between two others; negative in a notch."""
    dx, dy = xs[stop] - xs[start], ys[stop] - ys[start]
    cross = (xs[point] - xs[start]) * dy - (ys[point] - ys[start]) * dx
    return float(cross / max(math.sqrt(dx * dx + dy * dy), 1e-9))


@inner
def _simplify(xs: Array, ys: Array, count: int, corners: Array, pending: Array) -> int:
    """List the outline's corners, after Douglas and Peucker, with the first repeated at the end."""
    corners[0], found = 0, 1
    pending[0], pending[1], waiting = count, count // 2, 2
    while waiting:
        start, stop = corners[found - 1], pending[waiting - 1]
        dx, dy = xs[stop] - xs[start], ys[stop] - ys[start]
        worst = 0
        for point in range(start + 1, stop):
            x, y = xs[np.uint64(point)] - xs[start], ys[np.uint64(point)] - ys[start]
            stray = abs(x * dy - y * dx) if dx | dy else abs(x) + abs(y)
            worst = max(worst, stray * _MOST_POINTS + point)
        if (worst // _MOST_POINTS) ** 2 > _TOLERANCE**2 * (dx * dx + dy * dy):
            pending[waiting] = worst % _MOST_POINTS
            waiting += 1
        else:
            corners[found] = stop
            found, waiting = found + 1, waiting - 1
    return found


@inner
def _find_notches(xs: Array, ys: Array, corners: Array, depth: float, notches: Array) -> int:
    """List the corners that lie `depth` inside the convex corners on either side of them."""
    found = convex = 0
    for corner in range(1, corners.size):
        last = corner == corners.size - 1
        if (
            last
            or _outside_chord(xs, ys, corners[corner - 1], corners[corner], corners[corner + 1]) > 0
        ):
            for between in range(convex + 1, corner):
                if (
                    _outside_chord(xs, ys, corners[convex], corners[between], corners[corner])
                    < -depth
                ):
                    if found == _MOST_ARCS:
                        return 0
                    notches[found] = corners[between]
                    found += 1
            convex = corner
    return found


@inner
def _sees(flat: Array, threshold: int, x0: int, y0: int, x1: int, y1: int) -> bool:
    """Say whether the line between two outline points stays within a pixel of the product."""
    steps = max(abs(x1 - x0), abs(y1 - y0)) // 2 + 1
    dx, dy = (x1 - x0) / steps, (y1 - y0) / steps
    for step in range(1, steps):
        x, y, one = np.uint64(x0 + step * dx), np.uint64(y0 + step * dy), np.uint64(1)
        if max(flat[y, x], flat[y, x + one], flat[y + one, x], flat[y + one, x + one]) <= threshold:
            return False
    return True


@inner
def _arcs_meet(
    flat: Array, threshold: int, xs: Array, ys: Array, notches: Array, one: int, other: int
) -> bool:
    for near in (1, 5, 3):
        p = notches[one] + (notches[one + 1] - notches[one]) * near // 6
        for far in (5, 1, 3):
            q = notches[other] + (notches[other + 1] - notches[other]) * far // 6
            if not _sees(flat, threshold, xs[p], ys[p], xs[q], ys[q]):
                return False
    return True


@inner
def _group_arcs(
    flat: Array, threshold: int, xs: Array, ys: Array, notches: Array, owners: Array
) -> int:
    """Give each arc, longest first, to the first grain whose every arc it sees."""
    arcs, grains = notches.size - 1, 0
    for arc in range(arcs):
        owners[arc] = -1
    for _ in range(arcs):
        arc, longest = -1, _LEAST_ARC - 1
        for other in range(arcs):
            if owners[other] < 0 and notches[other + 1] - notches[other] > longest:
                arc, longest = other, notches[other + 1] - notches[other]
        if arc < 0:
            break
        for grain in range(grains + 1):
            fits = True
            for other in range(arcs):
                if fits and owners[other] == grain:
                    apart = 1 < abs(arc - other) < arcs - 1
                    fits = apart and _arcs_meet(flat, threshold, xs, ys, notches, arc, other)
            if fits:
                owners[arc], grains = grain, max(grains, grain + 1)
                break
    return grains


@inner
def _room(flat: Array, threshold: int, x: float, y: float, dx: float, dy: float) -> float:
    """Return the share of the line from (x, y) to (x + dx, y + dy) before it leaves the product."""
    steps = int(max(abs(dx), abs(dy))) + 1
    for step in range(1, steps):  # No particle touches the border, so this stops in the frame.
        if flat[int(y + dy * step / steps + 0.5), int(x + dx * step / steps + 0.5)] <= threshold:
            return (step - 1) / steps
    return 1.0


@inner
def _close_outline(
    flat: Array,
    threshold: int,
    xs: Array,
    ys: Array,
    notches: Array,
    owners: Array,
    grain: int,
    outline: Array,
) -> tuple[int, float]:
    """Write a grain's arcs and the bridges between them; return the points and the share seen."""
    arcs, count, seen, hidden = notches.size - 1, 0, 0, 0.0
    for arc in range(arcs):
        if owners[arc] != grain:
            continue
        end = notches[arc + 1]
        for point in range(notches[arc], end + 1):
            outline[0, count], outline[1, count] = xs[point], ys[point]
            count += 1
        seen += end - notches[arc]
        following = (arc + 1) % arcs
        while owners[following] != grain:
            following = (following + 1) % arcs
        start = notches[following]
        dx, dy = xs[start] - xs[end], ys[start] - ys[end]
        before, after = max(end - 6, notches[arc]), min(start + 6, notches[following + 1])
        out_x, out_y = xs[end - 1] - xs[before], ys[end - 1] - ys[before]
        in_x, in_y = xs[after] - xs[start + 1], ys[after] - ys[start + 1]
        turn = math.atan2(out_x * dy - out_y * dx, out_x * dx + out_y * dy)
        turn += math.atan2(dx * in_y - dy * in_x, dx * in_x + dy * in_y)
        bulge = math.tan(min(max(turn, 0.0), math.pi) / 4) / 2
        middle_x, middle_y = xs[end] + dx / 2, ys[end] + dy / 2
        room = 1.5 * _room(flat, threshold, middle_x, middle_y, 1.5 * dy, -1.5 * dx)
        if turn > _TIP_TURN and end - notches[arc] > _ROD * math.hypot(dx, dy):
            # The tip of a rod is buried, anywhere in the grain that hides it.
            bulge = max(bulge, _TIP_DEPTH * room)
        bulge = min(bulge, room)
        for along, rise in ((0.15, 0.6), (0.5, 1.0), (0.85, 0.6)):
            outline[0, count] = xs[end] + along * dx + rise * bulge * dy
            outline[1, count] = ys[end] + along * dy - rise * bulge * dx
            count += 1
        hidden += max(abs(dx), abs(dy))
    return count, seen / (seen + hidden)


@inner
def _extent(xs: Array, ys: Array, angle: float) -> float:
    cos, sin, low, high = math.cos(angle), math.sin(angle), math.inf, -math.inf
    for index in range(xs.size):
        along = xs[index] * cos + ys[index] * sin
        low, high = min(low, along), max(high, along)
    return high - low


@inner
def _measure_outline(xs: Array, ys: Array) -> tuple[float, float, float]:
    """Return the area, length and width of the pixels whose centres a polygon encloses."""
    twice_area = steps = sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    x0, y0 = xs[-1] - xs[0], ys[-1] - ys[0]
    for index in range(xs.size):
        x1, y1 = xs[index] - xs[0], ys[index] - ys[0]
        cross = x0 * y1 - x1 * y0
        twice_area, steps = twice_area + cross, steps + max(abs(x1 - x0), abs(y1 - y0))
        sum_x, sum_y = sum_x + (x0 + x1) * cross, sum_y + (y0 + y1) * cross
        sum_xx += (x0 * x0 + x0 * x1 + x1 * x1) * cross
        sum_yy += (y0 * y0 + y0 * y1 + y1 * y1) * cross
        sum_xy += (x0 * y1 + 2 * x0 * y0 + 2 * x1 * y1 + x1 * y0) * cross
        x0, y0 = x1, y1
    if twice_area < 1:
        return 0.0, 0.0, 0.0
    mean_x, mean_y = sum_x / (3 * twice_area), sum_y / (3 * twice_area)
    gap = (sum_xx - sum_yy) / (6 * twice_area) - mean_x**2 + mean_y**2
    angle = math.atan2(sum_xy / (6 * twice_area) - 2 * mean_x * mean_y, gap) / 2
    length, width = _extent(xs, ys, angle), _extent(xs, ys, angle + math.pi / 2)
    return (twice_area + steps) / 2 + 1, length + 1, width + 1


@inner
def _least_feret(xs: Array, ys: Array) -> float:
    """Return the narrowest slot that the outline passes, searching ever finer angles."""
    least, best, step = math.inf, math.pi / 2, math.pi / 16
    for turns in (8, 3, 3, 3):
        middle = best
        for turn in range(-turns, turns + 1):
            extent = _extent(xs, ys, middle + turn * step)
            if extent < least:
                least, best = extent, middle + turn * step
        step /= 4
    return least + 0.5  # The outermost pixel centres lie a quarter of a pixel inside, on average.


@inner
def _note(
    row: Array, area: float, length: float, width: float, solidity: float, grey: float
) -> None:
    row[0], row[1], row[2], row[3], row[4], row[5] = (
        area,
        length,
        width,
        length / width,
        solidity,
        grey,
    )


@kernel
def separate(
    flat: Array, threshold: int, first_pixels: Array, whole: Array, feret: bool
) -> tuple[Array, Array]:
    """Return a row for each of `NAMES` with a column a grain, and each grain's particle.

    `whole` has rows of the particles' area, length, width, solidity and grey. No particle may
    touch the border. With `feret`, widths are minimum Feret diameters.
    """
    particles = whole.shape[1]
    rows, parents = (
        np.empty((2 * particles + _MOST_ARCS, 6)),
        np.empty(2 * particles + _MOST_ARCS, np.int64),
    )
    points = np.empty((4, 2 * _MOST_POINTS), np.int64)
    xs, ys, corners, pending = points[0], points[1], points[2], points[3]
    notches, owners = np.empty(_MOST_ARCS + 1, np.int64), np.empty(_MOST_ARCS, np.int64)
    outline = np.empty((2, _MOST_POINTS + 4 * _MOST_ARCS))
    filled = 0
    for particle in range(particles):
        area, solidity, grey = whole[0, particle], whole[3, particle], whole[4, particle]
        count = arcs = grains = 0
        roomy = filled + _MOST_ARCS + particles - particle <= parents.size
        notched = solidity < _CONVEX_ENOUGH and area * (1 - solidity) > 3 and roomy
        if notched or (feret and area > 1):
            count = _trace(
                flat, threshold, first_pixels[particle, 1], first_pixels[particle, 0], xs, ys
            )
        if notched and count > 2 * _LEAST_ARC:
            found = _simplify(xs, ys, count, corners, pending)
            depth = max(_LEAST_NOTCH, _NOTCH_SHARE * math.sqrt(area))
            arcs = _find_notches(xs, ys, corners[:found], depth, notches)
        if arcs > 1:
            for point in range(notches[0] + 1):  # The last arc runs on past the first pixel.
                xs[count + point], ys[count + point] = xs[point], ys[point]
            notches[arcs] = notches[0] + count
            grains = _group_arcs(flat, threshold, xs, ys, notches[: arcs + 1], owners)
        before = filled
        for grain in range(grains if grains > 1 else 0):
            size, seen = _close_outline(
                flat, threshold, xs, ys, notches[: arcs + 1], owners, grain, outline
            )
            part, length, width = _measure_outline(outline[0, :size], outline[1, :size])
            if seen >= _LEAST_SEEN and width > 3 and part > 0.04 * area:
                width = _least_feret(outline[0, :size], outline[1, :size]) if feret else width
                _note(rows[filled], part, length, width, 1.0, grey)
                filled += 1
        if filled == before:
            width = whole[2, particle]
            if feret and count:
                for point in range(count):
                    outline[0, point], outline[1, point] = xs[point], ys[point]
                width = _least_feret(outline[0, :count], outline[1, :count])
            _note(rows[filled], area, whole[1, particle], width, solidity, grey)
            filled += 1
        for grain in range(before, filled):
            parents[grain] = particle
    table = np.empty((6, filled))
    for grain in range(filled):
        for column in range(6):
            table[column, grain] = rows[grain, column]
    return table, parents[:filled]
