"""What the margins of an overview show of the conveyor: rails along it, and rollers across it."""

from typing import NamedTuple

import cv2
import numpy as np

from inspector_models.arrays import Array

_MARGIN = 12  # Parts of the frame's side.
_RAIL_CONTRAST = 20
_CLEAR_OF_RAILS = 2  # Cells.
_STRIP = 4  # Cells.
_ROLLER_CONTRAST = 12  # The deviation of grey levels.
_LEAST_ROLLERS = 5
_ALIKE = 0.85
_MOST_TILT = 0.03


class Conveyor(NamedTuple):
    window: tuple[slice, slice]
    """Between the rails."""
    rollers: Array | None
    """The overview as it would be with no slab."""
    is_upright: bool = False
    """Whether it runs up or down."""

    def has_two_rails(self, small: Array) -> bool:
        across = int(self.is_upright)
        return bool(self.window[across].start and self.window[across].stop < small.shape[across])

    def placed(self, plan: Array, small: Array) -> Array:
        """Return a plan of the window as one of the whole overview."""
        whole = np.zeros(small.shape[:2], np.uint8)
        whole[self.window] = plan
        return whole

    def hides_an_end(self, plan: Array, small: Array) -> bool:
        """Say whether no edge shows at an end of a plan: a roller there has the slab's colour."""
        if self.rollers is None:
            return False
        if self.is_upright:
            plan, small = plan.T, small.transpose(1, 0, 2)
        rows = np.flatnonzero(plan.any(axis=1))
        rows = rows[rows.size // 5 : rows.size - rows.size // 5, None]
        for way in (1, -1):
            ends = plan[rows, ::way].argmax(axis=2)
            outside, inside = (
                small[:, ::way][rows, (ends + depths).clip(0, plan.shape[1] - 1)].mean(axis=(0, 1))
                for depths in (np.array([-3, -2]), np.array([1, 2]))
            )
            if ends.min() > 0 and np.abs(inside - outside).max() < _ROLLER_CONTRAST:
                return True
        return False


def _between_rails(small: Array) -> slice | None:
    """Return the rows within any whose two ends both differ from their margins."""
    height, width = small.shape[:2]
    margin = max(width // _MARGIN, 1)
    is_rail = np.ones(height, bool)
    for strip in (small[:, :margin], small[:, -margin:]):
        colours = cv2.reduce(strip, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[:, 0]
        is_rail &= np.abs(colours - np.median(colours[::4], axis=0)).max(axis=1) > _RAIL_CONTRAST
    # A seam of the belt runs under the slab, and a rail does not.
    middles = cv2.reduce(small[:, margin:-margin], 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[:, 0]
    is_rail &= np.abs(middles - colours).max(axis=1) < _RAIL_CONTRAST
    # With belt beyond it, a rail hides nothing.
    is_rail[: height // 2] &= is_rail[0]
    is_rail[height // 2 :] &= is_rail[-1]
    # A slope of light has no edge.
    steps = cv2.morphologyEx(colours[:, None], cv2.MORPH_GRADIENT, np.ones((5, 1)))
    rails = np.flatnonzero(is_rail & (steps.max(axis=(1, 2)) > _RAIL_CONTRAST))
    third = height // 3
    if not rails.size or is_rail[third:-third].any():
        return None
    top = rails[rails < third].max(initial=-1 - _CLEAR_OF_RAILS) + 1 + _CLEAR_OF_RAILS
    bottom = rails[rails > third].min(initial=height + _CLEAR_OF_RAILS) - _CLEAR_OF_RAILS
    return slice(int(top), int(bottom))


def _is_ribbed(levels: Array) -> bool:
    crossings = np.count_nonzero(np.diff(levels > levels.mean()))
    return bool(levels.std() > _ROLLER_CONTRAST and crossings >= 2 * _LEAST_ROLLERS)


def _rollers(small: Array, rows: slice) -> Array | None:
    """Carry upright rollers through the frame, from the strips above and below the slab."""
    view = small[rows]
    if len(view) < 2 * _STRIP:
        return None
    upper, lower = (each.mean(axis=0, dtype=np.float32) for each in (view[:_STRIP], view[-_STRIP:]))
    if not (_is_ribbed(upper[:, 1]) and _is_ribbed(lower[:, 1])):
        return None
    reach = int(_MOST_TILT * len(view)) + 1
    match = cv2.matchTemplate(lower[None], upper[None, reach:-reach], cv2.TM_CCOEFF_NORMED)[0]
    tilts = np.arange(-reach, reach + 1)
    tilt = tilts[(match - 0.002 * np.abs(tilts)).argmax()]
    if match.max() < _ALIKE:
        return _past_a_slab(small, upper, lower)
    down = ((np.arange(len(small)) - rows.start) / len(view)).astype(np.float32)[:, None]
    columns = np.arange(small.shape[1], dtype=np.float32)
    above, below = (
        cv2.remap(strip[None], xs, np.zeros_like(xs), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        for strip, xs in (
            (upper, columns - int(tilt) * down),
            (lower, columns + int(tilt) * (1 - down)),
        )
    )
    return np.asarray(cv2.convertScaleAbs(above + down[..., None] * (below - above)))


def _past_a_slab(small: Array, upper: Array, lower: Array) -> Array | None:
    """Where the slab reaches into one strip, take the other: that which is less like the middle."""
    ends = np.r_[: len(upper) // _MARGIN, -(len(upper) // _MARGIN) : 0]
    if np.abs(upper - lower)[ends].mean() > _ROLLER_CONTRAST:
        return None
    middle = small[len(small) // 2]
    clear = max(upper, lower, key=lambda strip: np.abs(strip - middle).mean())
    return np.tile(cv2.convertScaleAbs(clear), (len(small), 1, 1))


def _lying(small: Array) -> Conveyor | None:
    """Look for one that runs from left to right."""
    between = _between_rails(small)
    rows = between or slice(0, len(small))
    rollers = _rollers(small, rows)
    return Conveyor((rows, slice(None)), rollers) if between or rollers is not None else None


def find(small: Array) -> Conveyor | None:
    """Return None where neither rails nor rollers show."""
    if min(small.shape[:2]) < _MARGIN * _STRIP:
        return None
    if lying := _lying(small):
        return lying
    if not (upright := _lying(cv2.transpose(small))):
        return None
    rollers = None if upright.rollers is None else cv2.transpose(upright.rollers)
    return Conveyor(upright.window[::-1], rollers, is_upright=True)
