"""List the ways in which a grain's outline may go on, unseen, from one notch to another.

Costs are in units of a notch's strength. docs/sizes.md says how the constants were chosen.
"""

import math

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

_MOST_A_NOTCH = 8
_NEIGHBOURS = 64
_LONGEST = 4.2  # Times the blob's thickness.
_BASE = 0.045
_A_THICKNESS = 0.45
_INWARDS, _OUTWARDS, _UNEVEN = 2.4, 0.05, 0.075  # For a radian of each kind of bend, squared.
_MOST_INWARDS = 0.7  # As a sine.
_SLACK_PX = 0.74  # A short bridge has no sure direction.
_UNEQUAL, _UNEQUAL_RATIO, _UNEQUAL_LENGTH = 0.19, 3.8, 0.25  # For a strong notch and a weak one.
_WORTH = 0.92  # Of the two notches' strengths. A dearer bridge is never taken.
_PLAIN_SEAM, _SEAM_STEP = 0.11, 0.19  # A dip of this share of the level; the weight of a step.
_SEAM_DISCOUNT, _SEAM_BONUS = 0.4, 0.135
_MOST_SEAM_SAMPLES = 12
_STRENGTH = 4


@inner
def _level(flat: Array, x: float, y: float) -> int:
    column = min(max(int(x + 0.5), 0), flat.shape[1] - 1)
    row = min(max(int(y + 0.5), 0), flat.shape[0] - 1)
    return int(np.int64(flat[np.uint64(row), np.uint64(column)]))


@inner
def _seam(
    flat: Array, threshold: int, x: float, y: float, dx: float, dy: float, length: float
) -> float:
    """Return how plainly a line runs between two grains, from 0 to 1; -1 if it leaves product."""
    steps = min(int(length / 3) + 2, _MOST_SEAM_SAMPLES)
    reach = (2 + length / 24) / length
    across_x, across_y = -dy * reach, dx * reach
    darker, total = 0.0, 0
    for step in range(steps):
        on_x, on_y = x + dx * (step + 0.5) / steps, y + dy * (step + 0.5) / steps
        own = _level(flat, on_x + across_x, on_y + across_y)
        if own <= threshold and length > 6 and 0 < step < steps - 1:
            return -1.0
        other = _level(flat, on_x - across_x, on_y - across_y)
        between = min(
            _level(flat, on_x + across_x / 3, on_y + across_y / 3),
            _level(flat, on_x - across_x / 3, on_y - across_y / 3),
        )
        darker += min(own, other) - between + _SEAM_STEP * abs(own - other)
        total += own
    return min(max(darker / max(total, 1) / _PLAIN_SEAM, 0.0), 1.0)


@inner
def _bend(dx: float, dy: float, length: float, source: Array, target: Array) -> float:
    """Return the cost of a bridge's angles: a grain's outline bends outwards, gently and evenly."""
    first_sin, last_sin = source[0] * dy - source[1] * dx, dx * target[3] - dy * target[2]
    if min(first_sin, last_sin) < -_MOST_INWARDS * length - 1:
        return math.inf
    first = math.atan2(first_sin, source[0] * dx + source[1] * dy)
    last = math.atan2(last_sin, target[2] * dx + target[3] * dy)
    slack = _SLACK_PX / length
    inwards = max(-first - slack, 0.0) ** 2 + max(-last - slack, 0.0) ** 2
    outwards = max(first - slack, 0.0) ** 2 + max(last - slack, 0.0) ** 2
    uneven = max(abs(first - last) - 2 * slack, 0.0) ** 2
    return _INWARDS * inwards + _OUTWARDS * outwards + _UNEVEN * uneven


@inner
def _cost(
    flat: Array,
    threshold: int,
    places: Array,
    shapes: Array,
    source: int,
    target: int,
    thickness: float,
) -> float:
    x, y = places[source, 0], places[source, 1]
    dx, dy = places[target, 2] - x, places[target, 3] - y
    length = max(math.sqrt(dx * dx + dy * dy), 1e-3)
    weaker = min(shapes[source, _STRENGTH], shapes[target, _STRENGTH])
    stronger = max(shapes[source, _STRENGTH], shapes[target, _STRENGTH])
    unequal = _UNEQUAL * max(stronger - _UNEQUAL_RATIO * weaker, 0.0)
    cost = _BASE + unequal * length / (length + _UNEQUAL_LENGTH * thickness)
    for_length = _A_THICKNESS * length / thickness
    worth = _WORTH * (weaker + stronger) - for_length * (1 - _SEAM_DISCOUNT)
    if cost > worth:
        return math.inf
    cost += _bend(dx, dy, length, shapes[source], shapes[target])
    if cost > worth:
        return math.inf
    seam = _seam(flat, threshold, x, y, dx, dy, length)
    if seam < 0:
        return math.inf
    return float(cost + for_length * (1 - _SEAM_DISCOUNT * seam) - _SEAM_BONUS * seam)


@inner
def _keep(targets: Array, costs: Array, target: int, cost: float) -> None:
    """Put a bridge in the place of the dearest, if it is cheaper."""
    dearest = 1
    for slot in range(2, costs.size):
        if costs[slot] > costs[dearest]:
            dearest = slot
    if cost < costs[dearest]:
        targets[dearest], costs[dearest] = target, cost


@kernel
def candidates(
    flat: Array,
    threshold: int,
    points: Array,
    ends: Array,
    shapes: Array,
    first_of_blob: Array,
    thicknesses: Array,
) -> tuple[Array, Array]:
    """Return for each notch a row of the notches to go on from, and a row of their costs.

    The first is the notch itself, at the cost of its strength. A free place costs infinity.
    """
    count = ends.shape[0]
    targets = np.zeros((count, _MOST_A_NOTCH), np.int64)
    costs = np.full((count, _MOST_A_NOTCH), np.inf)
    places, next_in_cell = np.empty((count, 4), np.float32), np.empty(count, np.int64)
    for notch in range(count):
        targets[notch, 0], costs[notch, 0] = notch, shapes[notch, _STRENGTH]
        for end in range(2):
            places[notch, 2 * end] = points[0, ends[notch, end]]
            places[notch, 2 * end + 1] = points[1, ends[notch, end]]
    for blob, thickness in enumerate(thicknesses):
        first, last = first_of_blob[blob], first_of_blob[blob + 1]
        if last - first < 2:
            continue
        xs, ys = places[first:last, 2], places[first:last, 3]
        left, top = xs.min(), ys.min()
        width, height = xs.max() - left, ys.max() - top
        # A grid, and a reach within which few notches lie, keep the work in step with the clump.
        spacing = math.sqrt(width * height / (last - first))
        longest = _LONGEST * thickness
        if last - first > _NEIGHBOURS:
            longest = min(longest, 8 + spacing * math.sqrt(_NEIGHBOURS / math.pi))
        cell = max(longest, spacing)
        heads = np.full((int(height / cell) + 1, int(width / cell) + 1), -1)
        for notch in range(first, last):
            at = int((places[notch, 3] - top) / cell), int((places[notch, 2] - left) / cell)
            next_in_cell[notch], heads[at] = heads[at], notch
        for source in range(first, last):
            x, y = places[source, 0], places[source, 1]
            row, column = int((y - top) / cell), int((x - left) / cell)
            near = heads[max(row - 1, 0) : max(row + 2, 0), max(column - 1, 0) : max(column + 2, 0)]
            for head in near.flat:
                target = head
                while target >= 0:
                    square = (places[target, 2] - x) ** 2 + (places[target, 3] - y) ** 2
                    if square < longest * longest and target != source:
                        cost = _cost(flat, threshold, places, shapes, source, target, thickness)
                        if cost < math.inf:
                            _keep(targets[source], costs[source], target, cost)
                    target = next_in_cell[target]
    return targets, costs


@kernel
def strike_out_futile(targets: Array, costs: Array, onwards: Array, first_notch: Array) -> bool:
    """Forbid the bridges taken that leave one grain on both sides; say whether there were any.

    Such a bridge slits a grain up to a spot on it, or runs the wrong way round a junction.
    """
    following = np.arange(1, onwards.size + 1)
    for loop in range(first_notch.size - 1):
        if first_notch[loop + 1] > first_notch[loop]:
            following[first_notch[loop + 1] - 1] = first_notch[loop]
    grain_leaving = np.full(onwards.size, -1)
    for start in range(onwards.size):
        notch = start
        while grain_leaving[notch] < 0:
            grain_leaving[notch], notch = start, onwards[following[notch]]
    struck = False
    for notch, target in enumerate(onwards):
        if target != notch and grain_leaving[target] == grain_leaving[notch]:
            for slot in range(targets.shape[1]):
                if targets[notch, slot] == target:
                    costs[notch, slot], struck = math.inf, True
    return struck
