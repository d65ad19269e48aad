"""Plain versions of the clump splitter's kernels. A point is the complex number x + iy."""

import math
from cmath import phase
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import ConvexHull

from inspector.products.granular.kernels import bridges, grains, notches

WEST, NORTH, EAST, SOUTH = -1, -1j, 1, 1j


class Notch(NamedTuple):
    enter: int
    """The number of the point at which the outline enters it."""
    leave: int
    heading_in: complex
    heading_out: complex
    strength: float


class Grain(NamedTuple):
    polygon: np.ndarray
    seen: np.ndarray
    measures: dict[int, float]
    """By the columns named in `kernels.grains`."""


def dot(a, b):
    return (np.conj(a) * b).real


def cross(a, b):
    return (np.conj(a) * b).imag


def turn(before, after):
    """Return the angle between two headings: positive towards the product, as round a disc."""
    return phase(np.conj(before) * after)


def level(image, point):
    """Return the nearest pixel, or off the frame the nearest one on it."""
    height, width = image.shape
    row = min(max(math.floor(point.imag + 0.5), 0), height - 1)
    column = min(max(math.floor(point.real + 0.5), 0), width - 1)
    return int(image[row, column])


def loops(flat, threshold, blob):
    """Return a blob's loops, with a point on each side of a pixel that faces the ground."""
    pixels = [complex(x, y) for y, x in np.argwhere(blob)]
    framed = np.pad(flat, 1)
    faces = {
        (pixel, out)
        for pixel in pixels
        for out in (WEST, NORTH, EAST, SOUTH)
        if level(framed, pixel + out + 1 + 1j) <= threshold
    }

    def crossing(pixel, out):
        inside, outside = level(flat, pixel), level(framed, pixel + out + 1 + 1j)
        return pixel + out * np.interp(threshold + 0.5, [outside, inside], [1, 0])

    found = []
    unvisited = set(faces)
    for first in pixels:
        pixel, out = first, WEST
        loop = []
        while (pixel, out) in unvisited:
            unvisited.remove((pixel, out))
            loop.append(crossing(pixel, out))
            ahead = out * 1j
            left_straight_right = (
                (pixel + ahead + out, -ahead),
                (pixel + ahead, out),
                (pixel, ahead),
            )
            pixel, out = next(face for face in left_straight_right if face in faces)
        if loop:
            found.append(np.array(loop))
    return found


def simplified(line, start, stop, tolerance):
    """Return the corners of a line from `start` up to `stop`, after Douglas and Peucker."""
    chord = line[stop] - line[start]
    if stop - start > notches._LONGEST_SIDE:
        middle = (start + stop) // 2
        return simplified(line, start, middle, tolerance) + simplified(
            line, middle, stop, tolerance
        )
    strays = abs(cross(chord, line[start:stop] - line[start]))
    if strays.max() <= tolerance * abs(chord):
        return [start]
    worst = start + strays.argmax()
    return simplified(line, start, worst, tolerance) + simplified(line, worst, stop, tolerance)


def corners_and_sides(loop, thickness):
    """Return the numbers of a loop's corners, and the side that leaves each."""
    start = abs(loop - loop[0]).argmax()
    smooth = loop + notches._SMOOTHING * (np.roll(loop, 1) + np.roll(loop, -1) - 2 * loop)
    closed = np.r_[smooth[start:], smooth[: start + 1]]
    opposite = abs(closed - closed[0]).argmax()
    tolerance = notches._TOLERANCE_PX + notches._TOLERANCE * thickness
    steps = simplified(closed, 0, opposite, tolerance)
    steps += simplified(closed, opposite, loop.size, tolerance)
    corners = (start + np.array(steps)) % loop.size
    return corners, np.roll(smooth[corners], -1) - smooth[corners]


def inward_groups(sides, turns, thickness):
    """Return the inward corners in lists, each of those that only short sides keep apart."""
    outward = np.flatnonzero(turns == 0)
    begin = outward[0] if outward.size else abs(np.roll(sides, 1)).argmax()
    groups = [[]]
    for corner in np.roll(np.arange(sides.size), -begin):
        is_near = abs(sides[corner - 1]) < notches._BLUNT_PX + notches._BLUNT * thickness
        has_room = turns[groups[-1]].sum() + turns[corner] <= notches._MOST_TURN
        if not (turns[corner] and is_near and has_room):
            groups.append([])
        if turns[corner]:
            groups[-1].append(corner)
    return [group for group in groups if group]


def from_afar(loop, enter, leave, thickness):
    reach = min(int(notches._WIDE_VIEW * thickness) + 2, loop.size // 4)
    before = loop[enter] - loop[enter - reach]
    after = loop[(leave + reach) % loop.size] - loop[leave]
    inwards = -turn(before, after)
    if inwards < -2:
        return 1
    return np.interp(inwards, [0, notches._WIDE_TURN], [notches._OF_A_BITE, 1])


def notches_of_loop(loop, thickness, is_hole):
    if not thickness or loop.size < notches._LEAST_POINTS:
        return []
    disc_area = math.pi * (loop.size / 8) ** 2
    if loop.size >= notches._SPOT_POINTS and -signed_area(loop) > notches._ROUND * disc_area:
        return []
    corners, sides = corners_and_sides(loop, thickness)
    if corners.size == 2:  # A slit is notched at both ends, and a needle at neither.
        turns = np.full(2, math.pi * is_hole)
    else:
        turns = np.maximum(np.angle(np.roll(sides, 1) / sides), 0)
    found = []
    for group in inward_groups(sides, turns, thickness):
        enter, leave = corners[group[0]], corners[group[-1]]
        before, after = sides[group[0] - 1], sides[group[-1]]
        arm = min(abs(before), abs(after))
        strength = min(turns[group].sum(), notches._FULL_TURN)
        strength *= arm / (arm + notches._ARM_PX + notches._ARM * thickness)
        if strength > notches._LEAST_STRENGTH:
            strength *= notches._OF_A_HOLE if is_hole else from_afar(loop, enter, leave, thickness)
            found.append(Notch(enter, leave, before / abs(before), after / abs(after), strength))
    return found


def notches_of_frame(blobs, thicknesses):
    """Return a list of notches for each loop. Each of `blobs` is a list of loops."""
    found, weak, grain_count = [], 0, 0
    for blob, thickness in zip(blobs, thicknesses, strict=True):
        outer = notches_of_loop(blob[0], thickness, is_hole=False)
        found += [outer, *(notches_of_loop(hole, thickness, is_hole=True) for hole in blob[1:])]
        weak += sum(notch.strength < notches._WEAK for notch in outer)
        perimeter = sum(map(len, blob))
        grain_count += perimeter / (notches._POINTS_A_THICKNESS * thickness) if thickness else 1
    roughness = weak / grain_count / notches._ROUGH if weak else 0
    gain = notches._ROUGH_GAIN + notches._SMOOTH_GAIN / (1 + roughness)
    return [[notch._replace(strength=gain * notch.strength) for notch in loop] for loop in found]


def seam(flat, threshold, start, chord):
    """Return how plain a dark line along a chord is, or None if the chord leaves the product."""
    length = abs(chord)
    steps = min(int(length / 3) + 2, bridges._MOST_SEAM_SAMPLES)
    places = start + chord * (np.arange(steps) + 0.5) / steps
    across = 1j * chord / length * (2 + length / 24)
    own, near, far, other = (
        np.array([level(flat, place + share * across) for place in places])
        for share in (1, 1 / 3, -1 / 3, -1)
    )
    if length > 6 and (own[1:-1] <= threshold).any():
        return None
    dips = np.minimum(own, other) - np.minimum(near, far) + bridges._SEAM_STEP * abs(own - other)
    return np.clip(dips.sum() / max(own.sum(), 1) / bridges._PLAIN_SEAM, 0, 1)


def bend(heading_in, chord, heading_out):
    angles = np.array([turn(heading_in, chord), turn(chord, heading_out)])
    if np.sin(angles).min() < -bridges._MOST_INWARDS - 1 / abs(chord):
        return math.inf
    slack = bridges._SLACK_PX / abs(chord)
    weights = np.where(angles < 0, bridges._INWARDS, bridges._OUTWARDS)
    uneven = max(np.ptp(angles) - 2 * slack, 0)
    return weights @ np.maximum(abs(angles) - slack, 0) ** 2 + bridges._UNEVEN * uneven**2


def bridge_cost(flat, threshold, points, source, target, thickness):
    start = points[source.enter]
    chord = points[target.leave] - start
    length = abs(chord)
    weaker, stronger = sorted([source.strength, target.strength])
    unequal = bridges._UNEQUAL * max(stronger - bridges._UNEQUAL_RATIO * weaker, 0)
    unequal *= length / (length + bridges._UNEQUAL_LENGTH * thickness)
    for_shape = bridges._BASE + unequal + bend(source.heading_in, chord, target.heading_out)
    for_length = bridges._A_THICKNESS * length / thickness
    on_plain_seam = for_shape + for_length * (1 - bridges._SEAM_DISCOUNT)
    if on_plain_seam > bridges._WORTH * (weaker + stronger):
        return math.inf
    plainness = seam(flat, threshold, start, chord)
    if plainness is None:
        return math.inf
    discount = for_length * bridges._SEAM_DISCOUNT + bridges._SEAM_BONUS
    return for_shape + for_length - plainness * discount


def bridges_of_blob(flat, threshold, points, own, thickness):
    """Return the costs by target for each of a blob's notches, which `own` has by number."""
    exits = points[[notch.leave for notch in own.values()]]
    reach = bridges._LONGEST * thickness
    if len(own) > bridges._NEIGHBOURS:
        area_a_notch = np.ptp(exits.real) * np.ptp(exits.imag) / len(own)
        reach = min(reach, 8 + math.sqrt(bridges._NEIGHBOURS * area_a_notch / math.pi))
    rows = []
    for number, source in own.items():
        costs = {
            other: bridge_cost(flat, threshold, points, source, own[other], thickness)
            for other, distance in zip(own, abs(exits - points[source.enter]), strict=True)
            if other != number and distance < reach
        }
        best = sorted(costs, key=costs.get)[: bridges._MOST_A_NOTCH - 1]
        row = {other: costs[other] for other in best if costs[other] < math.inf}
        rows.append(row | {number: source.strength})
    return rows


def dense(columns, costs):
    matrix = np.full((len(columns),) * 2, np.inf)
    np.minimum.at(matrix, (np.arange(len(columns))[:, None], columns), costs)
    return matrix


def least_total(matrix):
    return matrix[linear_sum_assignment(matrix)].sum()


def signed_area(polygon):
    return cross(polygon, np.roll(polygon, -1)).sum() / 2


def measured(polygon):
    """Return a polygon's area and, if that is positive, its shape and its box."""
    area = signed_area(polygon)
    if area <= 0:
        return {grains.AREA: area}
    # The middles of a triangle's sides integrate any quadratic over it exactly.
    following = np.roll(polygon, -1)
    middles = np.r_[polygon, following, polygon + following] / 2
    weights = np.tile(cross(polygon, following), 3) / (6 * area)
    middles -= weights @ middles
    offsets = np.array([middles.real, middles.imag])
    variances, axes = np.linalg.eigh(weights * offsets @ offsets.T)
    width, length = np.ptp(np.c_[polygon.real, polygon.imag] @ axes, axis=0)
    fullness = area / (4 * math.pi * math.sqrt(max(variances.prod(), 1e-9)))
    return {
        grains.AREA: area,
        grains.LENGTH: length,
        grains.WIDTH: width,
        grains.LEFT: polygon.real.min(),
        grains.TOP: polygon.imag.min(),
        grains.RIGHT: polygon.real.max(),
        grains.BOTTOM: polygon.imag.max(),
        grains.FULLNESS: fullness if fullness < 1.001 else 0,
    }


def room(flat, threshold, start, ray):
    """Return the share of a ray that lies on the product before it first leaves."""
    height, width = flat.shape
    steps = int(max(abs(ray.real), abs(ray.imag))) + 1
    for step in range(1, steps):
        place = start + ray * step / steps
        in_frame = -1.5 < place.real < width - 0.5 and -1.5 < place.imag < height - 0.5
        if not in_frame or level(flat, place) <= threshold:
            return (step - 1) / steps
    return 1


def bulge(flat, threshold, start, chord, source, target, arc_points):
    angle = turn(source.heading_in, chord) + turn(chord, target.heading_out) - grains._LAG
    of_circle = grains._BULGE * math.tan(np.clip(angle, 0, math.pi) / 4) / 2
    middle, outwards = start + chord / 2, -1j * chord
    if angle > grains._TIP_TURN and arc_points > grains._ROD * abs(chord):
        depth = 1.5 * room(flat, threshold, middle, 1.5 * outwards)
        return np.clip(of_circle, grains._TIP_DEPTH * depth, depth)
    return of_circle * room(flat, threshold, middle, of_circle * outwards)


def cycles(successors):
    unvisited = dict(successors)
    while unvisited:
        cycle = [min(unvisited)]
        while (following := unvisited.pop(cycle[-1])) != cycle[0]:
            cycle.append(following)
        yield cycle


def part_of_ring(ring, first, last):
    """Return the items from `first` to `last`, round the end if need be."""
    return np.roll(ring, -first)[: (last - first) % len(ring) + 1]


def facing(polygon, notch):
    """Return the point that is nearest a notch and most squarely ahead of it, if there is one."""
    around = np.roll(polygon, -notch) - polygon[notch]
    size = polygon.size
    arm = min(max(size // 24, 3), size // 3)
    ahead = dot(around, -around[arm] - around[-arm])
    steps = [step for step in range(size // 5, size - size // 5) if ahead[step] > 0]
    if not steps:
        return None
    return (notch + min(steps, key=lambda step: abs(around[step]) ** 4 / ahead[step] ** 3)) % size


def unforked(grain, notch):
    """Return the two sides of a cut from the point `notch`, if both are fuller than the grain."""
    polygon, seen, measures = grain
    fullness = measures[grains.FULLNESS]
    if measures[grains.NOTCH] < grains._FORK_NOTCH or fullness > grains._FORK_FULLNESS:
        return [grain]
    if polygon.size < 16 or (other := facing(polygon, notch)) is None:
        return [grain]
    inherited = measures | {grains.NOTCH: 0, grains.HIDDEN: measures[grains.HIDDEN] / 2}
    parts = []
    for ends in ((notch, other), (other, notch)):
        part = part_of_ring(polygon, *ends)
        shape = measured(part)
        if shape[grains.AREA] <= 0 or shape[grains.FULLNESS] < fullness + grains._FORK_GAIN:
            return [grain]
        parts.append(Grain(part, part_of_ring(seen, *ends), inherited | shape))
    return parts


def notch_measures(strengths):
    return {grains.NOTCH: max(strengths, default=0), grains.NOTCHES: np.sum(np.square(strengths))}


def joined(flat, threshold, points, legs):
    """Return the grains that one round makes: none for a splinter, and two for a fork.

    A leg is an arc's points, the notch that ends it, and the one at which the next arc begins.
    """
    chords = [points[target.leave] - arc[-1] for arc, end, target in legs if target is not end]
    visible = sum(arc.size for arc, _, _ in legs)
    seen_share = visible / (visible + sum(abs(chord.real) + abs(chord.imag) for chord in chords))
    polygon, seen, left_at, hidden = [], [], {}, 0
    for arc, end, target in legs:
        polygon += list(arc)
        seen += [True] * arc.size
        if target is end:
            left_at[len(polygon) - 1] = end.strength
            continue
        chord = points[target.leave] - arc[-1]
        height = bulge(flat, threshold, arc[-1], chord, end, target, arc.size)
        height *= min(seen_share / grains._FULLY_SEEN, 1)
        hidden += 2 / 3 * height * abs(chord) ** 2
        polygon += [
            arc[-1] + chord * (along - 1j * rise * height) for along, rise in grains._BRIDGE
        ]
        seen += [False] * len(grains._BRIDGE)
    measures = measured(np.array(polygon)) | notch_measures(list(left_at.values()))
    measures |= {grains.SEEN: seen_share, grains.HIDDEN: hidden}
    if len(polygon) < 4 or measures[grains.AREA] <= 0:
        return []
    is_thin = measures[grains.WIDTH] < grains._LEAST_WIDTH_PX
    if chords and (is_thin or len(polygon) * seen_share < grains._LEAST_SEEN_POINTS):
        return []
    grain = Grain(np.array(polygon), np.array(seen), measures)
    return unforked(grain, max(left_at, key=left_at.get, default=None))


def grains_of_blob(flat, threshold, points, rings, every, onwards, area):
    """`rings` has each loop's range of `points`, and its range of `every` notch of the frame."""
    legs, successors = {}, {}
    for span, numbers in rings:
        for number, following in pairwise([*numbers, *numbers[:1]]):
            successors[number] = onwards[following]
            end, target = every[following], every[onwards[following]]
            first = every[number].leave
            last = end.leave - 1 if target is end else end.enter
            arc = part_of_ring(points[span], first - span.start, last - span.start)
            if len(numbers) == 1 and arc.size == 1:  # From a sharp notch all the way back to it.
                arc = np.r_[np.roll(points[span], span.start - first), arc]
            legs[number] = arc, end, target
    found = [
        grain
        for cycle in cycles(successors)
        for grain in joined(flat, threshold, points, [legs[number] for number in cycle])
    ]
    if sum(grain.measures[grains.AREA] for grain in found) >= grains._LEAST_KEPT * area:
        return found
    outer = points[rings[0][0]]
    measures = measured(outer) | notch_measures([every[number].strength for number in legs])
    return [Grain(outer, np.ones(outer.size, bool), measures | {grains.SEEN: 1, grains.HIDDEN: 0})]


def least_feret(polygon):
    """The narrowest slot has one jaw along a side of the convex hull."""
    corners = np.c_[polygon.real, polygon.imag]
    normals = ConvexHull(corners).equations[:, :2]
    return np.ptp(corners @ normals.T, axis=0).min()


def painted(masks, numbers, shape):
    labels = np.zeros(shape, int)
    for mask, number in zip(masks, numbers, strict=True):
        labels[mask] = number
    return labels
