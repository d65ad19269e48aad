"""What the margins of an overview show of the conveyor: rails along it, and rollers across it."""

from collections.abc import Iterator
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
_REGULAR = 0.45  # Of the variance.
_MOST_TILT = 0.05
_PERSPECTIVES = np.exp(np.linspace(-0.16, 0.16, 41))
_MOST_PEAKS = 3
_MIDDLE_LIGHT = 1.06  # Over that of the margins.


class Conveyor(NamedTuple):
    window: tuple[slice, slice]
    """Between the rails, where those lie at the frame's sides."""
    ground: Array | None = None
    """The overview as it would be with no slab."""
    has_rollers: bool = False
    is_upright: bool = False
    """Whether it runs up or down."""

    @property
    def is_last_resort(self) -> bool:
        """Rails that are carried through hide a slab of their colour, as narrow belts do."""
        return self.ground is not None and not self.has_rollers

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
        if not self.has_rollers:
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

    def turned(self) -> "Conveyor":
        ground = None if self.ground is None else cv2.transpose(self.ground)
        return Conveyor(self.window[::-1], ground, self.has_rollers, not self.is_upright)


def _has_edge(colours: Array) -> Array:
    """Say of each place of a profile whether it is near a step, as no slope of light is."""
    steps = cv2.morphologyEx(colours[:, None], cv2.MORPH_GRADIENT, np.ones((5, 1)))
    return np.asarray(steps.max(axis=(1, 2)) > _RAIL_CONTRAST)


def _between_rails(small: Array) -> slice | None:
    """Return the rows within any at the top and the bottom that differ from the belt all along."""
    height, width = small.shape[:2]
    margin = width // _MARGIN
    left, middle, right = (
        cv2.reduce(strip, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[:, 0]
        for strip in (small[:, :margin], small[:, margin:-margin], small[:, -margin:])
    )
    # A seam of the belt runs under the slab, and a rail does not.
    is_rail = np.abs(middle - right).max(axis=1) < _RAIL_CONTRAST
    for colours in (left, right):
        is_rail &= np.abs(colours - np.median(colours[::4], axis=0)).max(axis=1) > _RAIL_CONTRAST
    is_rail[: height // 2] &= is_rail[0]
    is_rail[height // 2 :] &= is_rail[-1]
    rails, third = np.flatnonzero(is_rail & _has_edge(right)), height // 3
    if not rails.size or is_rail[third:-third].any():
        return None
    top = rails[rails < third].max(initial=-1 - _CLEAR_OF_RAILS) + 1 + _CLEAR_OF_RAILS
    bottom = rails[rails > third].min(initial=height + _CLEAR_OF_RAILS) - _CLEAR_OF_RAILS
    return slice(int(top), int(bottom))


def _is_ribbed(strip: Array) -> bool:
    """Say whether it swings widely at one pitch, as the figure of stone does not."""
    powers = np.abs(np.fft.rfft(strip[:, 1] - strip[:, 1].mean())) ** 2
    at_a_pitch = np.convolve(powers[_LEAST_ROLLERS - 1 :], np.ones(3)).max()
    return bool(strip[:, 1].std() > _ROLLER_CONTRAST and at_a_pitch > _REGULAR * powers.sum())


def _strips(view: Array) -> tuple[Array, Array]:
    upper, lower = (each.mean(axis=0, dtype=np.float32) for each in (view[:_STRIP], view[-_STRIP:]))
    return upper, lower


def _sampled(strip: Array, places: Array) -> Array:
    xs = places.astype(np.float32)
    return cv2.remap(strip[None], xs, xs * 0, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def _carried(small: Array, rows: slice) -> Array | None:
    """Join what the strips above and below the slab show, if that is the same but for the view."""
    upper, lower = _strips(small[rows])
    height, middle = rows.stop - rows.start, (len(upper) - 1) / 2
    columns, reach = np.arange(len(upper)) - middle, int(_MOST_TILT * height) + 1
    if len(upper) < 4 * reach:
        return None
    stretched = _sampled(lower[:, 1], middle + _PERSPECTIVES[:, None] * columns)
    template = np.ascontiguousarray(upper[None, reach:-reach, 1])
    match = cv2.matchTemplate(stretched, template, cv2.TM_CCOEFF_NORMED)
    best = match.max(axis=0)
    is_peak = (best > _ALIKE) & (best >= cv2.dilate(best, np.ones((5, 1))).ravel())
    # Rollers also match a pitch further on, but then not in between.
    grounds = (
        _joined(small, rows, _PERSPECTIVES[match[:, peak].argmax()], int(peak) - reach)
        for peak in sorted(np.flatnonzero(is_peak), key=lambda peak: -best[peak])[:_MOST_PEAKS]
    )
    return min(grounds, key=lambda ground: cv2.norm(ground, small, cv2.NORM_L1), default=None)


def _joined(small: Array, rows: slice, scale: float, tilt: int) -> Array:
    upper, lower = _strips(small[rows])
    height, middle = rows.stop - rows.start, (len(upper) - 1) / 2
    columns = np.arange(len(upper)) - middle
    down = (np.arange(len(small))[:, None] - rows.start - _STRIP / 2) / (height - _STRIP)
    at_top = (columns - down * scale * tilt) / (1 + down * (scale - 1))
    above = _sampled(upper, middle + at_top)
    below = _sampled(lower, middle + scale * (at_top + tilt))
    # Where one strip is out of view, the other says all.
    weights = np.where(np.abs(scale * (at_top + tilt)) > middle, 0, down)
    weights = np.where(np.abs(at_top) > middle, 1, weights)
    return np.asarray(cv2.convertScaleAbs(above + weights[..., None] * (below - above)))


def _past_a_slab(small: Array, rows: slice) -> Array | None:
    """Where the slab reaches into one strip, take the other: that which is less like the middle."""
    upper, lower = _strips(small[rows])
    ends = np.r_[: len(upper) // _MARGIN, -(len(upper) // _MARGIN) : 0]
    if np.abs(upper - lower)[ends].mean() > _ROLLER_CONTRAST:
        return None
    middle = small[len(small) // 2]
    clear = max(upper, lower, key=lambda strip: np.abs(strip - middle).mean())
    return np.tile(cv2.convertScaleAbs(clear), (len(small), 1, 1))


def _lying(small: Array, turned: Array) -> Iterator[Conveyor]:
    """Yield the ways to see one that runs from left to right."""
    between = _between_rails(small)
    rows = between or slice(0, len(small))
    window = rows, slice(0, small.shape[1])
    if any(map(_is_ribbed, _strips(small[rows]))):
        ground = _carried(small, rows)
        ground = _past_a_slab(small, rows) if ground is None else ground
        if ground is not None:
            yield Conveyor(window, ground, has_rollers=True)
    if between:
        yield Conveyor(window)
    ends = _strips(turned)
    has_rails = all(_has_edge(end).any() and not _is_ribbed(end) for end in ends)
    if has_rails and (ground := _carried(turned, slice(0, len(turned)))) is not None:
        ground = cv2.convertScaleAbs(cv2.transpose(ground), alpha=_MIDDLE_LIGHT)
        yield Conveyor((slice(0, len(small)), window[1]), ground)


def find(small: Array) -> list[Conveyor]:
    """Return each way to see the conveyor, those with rollers first."""
    if min(small.shape[:2]) < _MARGIN * _STRIP:
        return []
    turned = cv2.transpose(small)
    found = [*_lying(small, turned), *(each.turned() for each in _lying(turned, small))]
    return sorted(found, key=lambda each: not each.has_rollers)
