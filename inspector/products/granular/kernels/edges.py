"""How sharp the particles' edges are, and where they truly lie."""

import math

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

_MOST_PROBED = 96
_HALF_PROBE = 6
_PROBES = 8
_MOST_REACH = 32
_FOOT = 0.4  # Of the steepest fall: where an edge ends.
_LENGTH_A_POINT = math.pi / 4
_SIGMAS_APART = 0.8416


@inner
def _steepness(pixels: Array, inside: int, outward: int) -> float:
    """Return an edge's largest step over its height: 1 if crisp, about 0.4/σ if blurred."""
    steepest, last = 0, int(np.int64(pixels[inside - (_HALF_PROBE - 1) * outward]))
    top, bottom = last, 255
    for step in range(2 - _HALF_PROBE, _HALF_PROBE + 1):
        level = int(np.int64(pixels[np.uint64(inside + step * outward)]))
        if -2 <= step <= 3:
            steepest = max(steepest, last - level)
        if step <= 0:
            top = max(top, level)
        else:
            bottom = min(bottom, level)
        last = level
    return float(min(steepest / max(top - bottom, 1), 1.0))


@kernel
def sharpness(
    flat: Array, runs: Array, first_run: Array, chosen: Array
) -> tuple[float, float, int]:
    """Return the mean steepness of edges across and along the fall, and the particles probed.

    Large particles weigh more, because a small one has no plateau to measure the edge against.
    """
    height, width = flat.shape
    pixels = flat.reshape(-1)
    across = along = weights = squares = 0.0
    for index in range(0, chosen.size, 1 + chosen.size // _MOST_PROBED):
        first, last = np.int64(first_run[chosen[index]]), np.int64(first_run[chosen[index] + 1]) - 1
        top, middle, bottom = runs[first], runs[(first + last) // 2], runs[last]
        if min(top[0], middle[1], height - 1 - bottom[0], width - middle[2]) < _HALF_PROBE:
            continue
        weight = min(bottom[0] - top[0] + 1, middle[2] - middle[1], 2 * _HALF_PROBE)
        across += weight * _steepness(pixels, middle[0] * width + middle[1], -1)
        across += weight * _steepness(pixels, middle[0] * width + middle[2] - 1, 1)
        along += weight * _steepness(pixels, top[0] * width + (top[1] + top[2]) // 2, -width)
        along += weight * _steepness(
            pixels, bottom[0] * width + (bottom[1] + bottom[2]) // 2, width
        )
        weights += 2 * weight
        squares += 4 * weight**2
    if weights == 0:
        return np.nan, np.nan, 0
    return across / weights, along / weights, int(weights**2 / squares + 0.5)


@inner
def _level(pixels: Array, place: int) -> int:
    return int(np.int64(pixels[np.uint64(place)]))


@inner
def _blur(pixels: Array, inside: int, outward: int, back: int, on: int) -> float:
    """Return an edge's σ, from where it passes 20, 50 and 80% of its height.

    A shadow stretches the lower part and a rounded rim the upper, so the shorter one counts.
    """
    top, step, deeper = _level(pixels, inside), 0, 1
    while deeper <= min(back, 3 - 2 * step):
        if _level(pixels, inside - deeper * outward) > top:
            top, step = _level(pixels, inside - deeper * outward), -deeper
        deeper += 1
    shortest, last_place, last = np.inf, -np.inf, top
    for share in (0.8, 0.5, 0.2):
        wanted = share * top
        while step < on and _level(pixels, inside + (step + 1) * outward) >= wanted:
            step += 1
        if step == on:
            break
        last = _level(pixels, inside + step * outward)
        place = step + (last - wanted) / (last - _level(pixels, inside + (step + 1) * outward))
        shortest, last_place = min(shortest, place - last_place), place
    return float(shortest / _SIGMAS_APART)


@inner
def _steepest(pixels: Array, inside: int, outward: int, back: int, on: int, half: int) -> float:
    """Return where the levels fall most steeply over `2 * half + 1` pixels, from pixel `inside`."""
    middle, span = inside - half * outward, (2 * half + 1) * outward
    steepest = _level(pixels, middle) - _level(pixels, middle + span)
    first = last = 0
    for way in (-1, 1):
        step = way
        while half - back <= step < on - half:
            place = middle + step * outward
            fall = _level(pixels, place) - _level(pixels, place + span)
            if fall < _FOOT * steepest:
                break
            steepest, first, last = max(steepest, fall), min(first, step), max(last, step)
            step += way
    weights = places = 0.0
    for step in range(first, last + 1):
        place = middle + step * outward
        weight = max(_level(pixels, place) - _level(pixels, place + span) - _FOOT * steepest, 0.0)
        weights, places = weights + weight, places + weight * (step + 0.5)
    return places / weights if weights else 0.5


@inner
def _cross(
    pixels: Array, line: int, stride: int, length: int, place: float, sign: int, reach: int
) -> tuple[float, float]:
    """Probe an edge at `place` along a row or column; return how far it moves out, and its blur."""
    inside = math.floor(place) if sign > 0 else math.ceil(place)
    back, on = (inside, length - 1 - inside) if sign > 0 else (length - 1 - inside, inside)
    back, on = min(back, reach), min(on, reach + 2)
    if min(back, on - 1) < 0:
        return 0.0, np.inf
    start, outward = line + inside * stride, sign * stride
    blur = _blur(pixels, start, outward, back, on)
    half = int(min(blur / 1.5, back, on - 1))
    return _steepest(pixels, start, outward, back, on, half) - abs(place - inside), blur


@kernel
def probe(flat: Array, outline: Array, first_point: Array, widths: Array) -> Array:
    """Return a row of the area that each grain gains by its true edge, and a row of its blur.

    The true edge is where the levels fall most steeply, wherever the threshold cut them. The blur
    is a Gaussian's σ.
    """
    height, width = flat.shape
    pixels = flat.reshape(-1)
    found = np.zeros((2, widths.size))
    for grain in range(widths.size):
        begin, end = first_point[grain], first_point[grain + 1]
        xs, ys, seen = outline[0, begin:end], outline[1, begin:end], outline[2, begin:end]
        reach = min(max(int(widths[grain] / 2), 1), _MOST_REACH)
        stride = max(xs.size // _PROBES, 2) | 1  # Odd, since points alternate along a diagonal.
        span = min(2, xs.size // 4)
        shift, sharpness, probed = 0.0, 0.0, 0
        for point in range(0, xs.size, stride):
            before, after = point - span, point + span - xs.size * (point + span >= xs.size)
            out_x, out_y = ys[after] - ys[before], xs[before] - xs[after]
            in_row = ys[point] == int(ys[point])  # Else it lies between two pixels of a column.
            ahead = out_x if in_row else out_y
            squarely = abs(ahead) / max(math.sqrt(out_x * out_x + out_y * out_y), 1e-6)
            if squarely < 0.5 or not (seen[before] and seen[point] and seen[after]):
                continue
            if in_row:
                line, step, length, place = int(ys[point]) * width, 1, width, xs[point]
            else:
                line, step, length, place = int(xs[point]), width, height, ys[point]
            moved, blur = _cross(pixels, line, step, length, place, 1 if ahead > 0 else -1, reach)
            if blur < np.inf:
                shift += moved * squarely
                sharpness += 1 / (blur * squarely + 1)  # Shade softens only one side of a grain.
                probed += 1
        if probed:
            shift, blur = shift / probed, probed / sharpness - 1
            # Blur draws a round edge in, by the same area whatever the size.
            found[0, grain] = shift * _LENGTH_A_POINT * seen.sum() + math.pi * (shift**2 + blur**2)
            found[1, grain] = blur
    return found
