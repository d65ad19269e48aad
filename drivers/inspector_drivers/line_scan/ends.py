"""Say of each line of a scan whether it shows a slab: by a barrier, or by how the belt looks."""

from collections import deque
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_CELLS = 256  # Across the belt.
_LEAST_WIDTH, _RAIL_TO_RAIL = 0.02, 0.88  # Of the view.
_LEAST_CONTRAST, _SCATTERS = 12, 6
_MEMORY_LINES = 1000
_SIDE_CELLS = 4
_LAMP = (0.6, 1.6)
_COARSE_CELLS = 32
_SOLID = 0.8
_STEP_CELLS = 3


class Sighting(NamedTuple):
    on_slab: Array
    was_on_slab: bool = False
    """Whether it now turns out that the scan began on a slab, which has just ended."""


class Ends(Protocol):
    lead_lines: int
    """How long before it is scanned a slab is first seen."""

    def look(self, strip: Array, is_present: bool | None) -> Sighting: ...

    def skip(self, lines: int) -> None: ...

    def forget(self) -> None:
        """Look at the belt anew."""


class ByBarrier:
    def __init__(self, lead_lines: int) -> None:
        self.lead_lines = lead_lines
        self._coming = np.zeros(0, bool)
        self._last: bool | None = None

    def look(self, strip: Array, is_present: bool | None) -> Sighting:
        if self._last is None:
            self._coming = np.full(self.lead_lines, bool(is_present))
        self._last = bool(is_present)
        return Sighting(self._advance(len(strip)))

    def skip(self, lines: int) -> None:
        self._advance(lines)

    def forget(self) -> None:
        return

    def _advance(self, lines: int) -> Array:
        coming = np.r_[self._coming, np.full(lines, bool(self._last))]
        self._coming = coming[lines:]
        return np.asarray(coming[:lines])


def _roughness(line: Array) -> float:
    coarse = cv2.resize(line[None], (_COARSE_CELLS, 1), interpolation=cv2.INTER_AREA)
    steps = np.abs(np.diff(coarse.reshape(_COARSE_CELLS, -1), axis=0))
    return float(steps.max(axis=1).sum())


def _lies_on(line: Array, ground: Array, narrowest: float) -> bool:
    """Say whether a line has a solid thing that the other lacks, and the steps at its sides."""
    apart = np.abs(line - ground).max(axis=1)
    unlike = np.flatnonzero(apart > _LEAST_CONTRAST)
    if unlike.size < narrowest * len(line) or unlike.size < _SOLID * np.ptp(unlike):
        return False
    edges = [each for each in unlike[[0, -1]] if _STEP_CELLS <= each < len(line) - _STEP_CELLS]
    for edge in edges:
        around = slice(edge - _STEP_CELLS, edge + _STEP_CELLS + 1)
        own, other = (np.ptp(each[around], axis=0).max() for each in (line, ground))
        if own < max(2 * other, np.median(apart[unlike]) / 2):
            return False
    return bool(edges)


class ByBelt:
    """Takes the first strip for belt, until the sides of a slab show which of the two it was."""

    lead_lines = 0

    def __init__(self, white_level: int, narrowest_px: float, gap_lines: int) -> None:
        self._to_8_bits = np.float32(255 / white_level)
        self._narrowest_px = narrowest_px
        self._belt: Array | None = None
        self._scatter = np.zeros(1, np.float32)
        self._is_sure = self._has_left_a_slab = False
        self._mark: deque[Array] = deque(maxlen=max(gap_lines // 2, 2))
        """Where the last lines were unlike the belt, as long as that was too narrow for a slab."""

    def look(self, strip: Array, is_present: bool | None) -> Sighting:
        size = (min(_CELLS, strip.shape[1] // 2), len(strip))
        shrunk = cv2.resize(strip, size, interpolation=cv2.INTER_AREA)
        cells = np.atleast_3d(shrunk * self._to_8_bits)
        narrowest = max(self._narrowest_px / strip.shape[1], _LEAST_WIDTH)
        if self._belt is None:
            self._belt = np.median(cells, axis=0)
            self._scatter = np.median(np.abs(cells - self._belt))
        unlike, had_left = self._unlike_belt(cells), self._has_left_a_slab
        widths = unlike.mean(axis=1)
        for index, line in enumerate(cells):
            is_narrow = _LEAST_WIDTH < widths[index] < narrowest
            if not is_narrow:
                self._mark.clear()
            is_mark = is_narrow and self._stays(unlike[index])
            if is_mark or (widths[index] > _LEAST_WIDTH and self._is_barer(line, narrowest)):
                self._belt = line.copy()
                unlike[index:] = self._unlike_belt(cells[index:])
                widths = unlike.mean(axis=1)
        on_slab = widths > _LEAST_WIDTH
        if not on_slab.any():
            self._follow(cells)
        if not (self._is_sure or self._has_left_a_slab):  # What is narrow may be a vein.
            on_slab &= bool(widths.max() > narrowest) or self._is_plain()
        return Sighting(on_slab, was_on_slab=self._has_left_a_slab and not had_left)

    def skip(self, lines: int) -> None:
        return

    def forget(self) -> None:
        self._belt = None
        self._is_sure = self._has_left_a_slab = False

    def _is_plain(self) -> bool:
        return self._belt is not None and _roughness(self._belt) < 2 * _LEAST_CONTRAST

    def _stays(self, unlike: Array) -> bool:
        """A streak on the belt, or dust on the lens, keeps its columns, and a corner does not."""
        self._mark.append(unlike)
        first = self._mark[0]
        is_same = (first & unlike).sum() > _SOLID * (first | unlike).sum()
        return bool(is_same) and len(self._mark) == self._mark.maxlen

    def _is_barer(self, line: Array, narrowest: float) -> bool:
        """Say whether this line is belt, and what was taken for it a slab."""
        if self._is_sure or self._belt is None:
            return False
        self._is_sure = _lies_on(line, self._belt, narrowest)
        if self._has_left_a_slab:  # What was learnt then may hold a corner of it.
            is_smoother = _roughness(line) < _roughness(self._belt) - _LEAST_CONTRAST
            return is_smoother and not self._is_sure
        # A slab that lies from rail to rail hides their edges.
        is_inside = np.mean(np.abs(line - self._belt).max(axis=1) > _LEAST_CONTRAST) < _RAIL_TO_RAIL
        self._has_left_a_slab = bool(is_inside) and _lies_on(self._belt, line, narrowest)
        return self._has_left_a_slab

    def _follow(self, cells: Array) -> None:
        assert self._belt is not None
        share = min(len(cells) / _MEMORY_LINES, 1)
        self._scatter += share * (np.abs(cells - self._belt).mean() - self._scatter)
        self._belt += share * (cells.mean(axis=0) - self._belt)

    def _unlike_belt(self, cells: Array) -> Array:
        assert self._belt is not None
        # The lamp is read at the side that has changed less, as a slab may cover the other.
        sides = (np.s_[:_SIDE_CELLS], np.s_[-_SIDE_CELLS:])
        left, right = (
            (cells[:, side].mean(axis=(1, 2)) + 1) / (self._belt[side].mean() + 1) for side in sides
        )
        lamp = np.where(np.abs(left - 1) < np.abs(right - 1), left, right).clip(*_LAMP)
        least = max(_LEAST_CONTRAST, _SCATTERS * float(self._scatter))
        return np.asarray((np.abs(cells / lamp[:, None, None] - self._belt) > least).any(axis=2))
