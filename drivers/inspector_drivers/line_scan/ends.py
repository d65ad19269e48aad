"""Say of each line of a scan whether it shows a slab: by a barrier, or by how the belt looks."""

from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_CELLS = 256  # Across the belt.
_LEAST_WIDTH, _NARROWEST = 0.02, 0.15  # Of the view.
_LEAST_CONTRAST, _SCATTERS = 12, 6
_MEMORY_LINES = 1000
_SIDE_CELLS = 4
_LAMP = (0.7, 1.4)
_COARSE_CELLS = 32
_SOLID, _BARER = 0.8, 0.7
_TWO_STEPS = 1.5  # Times the contrast, at least.


class Sighting(NamedTuple):
    on_slab: Array
    was_on_slab: bool = False
    """Whether it now turns out that the scan began on a slab, which has just ended."""


class Ends(Protocol):
    lead_lines: int
    """How long before it is scanned a slab is first seen."""
    is_sure: bool
    """Whether what it takes for slabs is known to be no figure of the slab that it began on."""

    def look(self, strip: Array, is_present: bool | None) -> Sighting: ...

    def skip(self, lines: int) -> None: ...

    def forget(self) -> None:
        """Look at the belt anew."""


class ByBarrier:
    is_sure = True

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


def _coarse(line: Array) -> Array:
    shrunk = cv2.resize(line[None], (_COARSE_CELLS, 1), interpolation=cv2.INTER_AREA)
    return shrunk.reshape(_COARSE_CELLS, -1)


def _steps(coarse: Array) -> Array:
    return np.asarray(np.abs(np.diff(coarse, axis=0)).max(axis=1))


def _lies_on(line: Array, ground: Array) -> bool:
    """Say whether a line has a solid thing that the other lacks, with a step at each side."""
    line, ground = _coarse(line), _coarse(ground)
    apart = np.abs(line - ground).max(axis=1)
    unlike = np.flatnonzero(apart > _LEAST_CONTRAST)
    if unlike.size < _NARROWEST * _COARSE_CELLS or unlike.size < _SOLID * np.ptp(unlike):
        return False
    return bool(_steps(line).sum() - _steps(ground).sum() > _TWO_STEPS * np.median(apart[unlike]))


class ByBelt:
    """Takes the first strip for belt. If that has edges, they may be rails or a slab's."""

    lead_lines = 0

    def __init__(self, white_level: int) -> None:
        self._to_8_bits = np.float32(255 / white_level)
        self._belt: Array | None = None
        self._scatter = np.zeros(1, np.float32)
        self._has_left_a_slab = False
        self.is_sure = False

    def look(self, strip: Array, is_present: bool | None) -> Sighting:
        size = (min(_CELLS, strip.shape[1] // 2), len(strip))
        shrunk = cv2.resize(strip, size, interpolation=cv2.INTER_AREA)
        cells = np.atleast_3d(shrunk * self._to_8_bits)
        if self._belt is None:
            self._learn(cells)
        on_slab, had_left = self._unlike_belt(cells), self._has_left_a_slab
        for index, line in enumerate(cells):
            if self.is_sure or self._belt is None:
                break
            self.is_sure = bool(on_slab[index]) and _lies_on(line, self._belt)
            if on_slab[index] and self._is_barer(line, self._belt):
                self._learn(line[None])
                self._has_left_a_slab = True
                on_slab = self._unlike_belt(cells)
                on_slab[:index] = False
        if not on_slab.any():
            self._follow(cells)
        return Sighting(on_slab, was_on_slab=self._has_left_a_slab and not had_left)

    def skip(self, lines: int) -> None:
        return

    def forget(self) -> None:
        self._belt = None
        self._has_left_a_slab = False

    def _is_barer(self, line: Array, belt: Array) -> bool:
        of_line, of_belt = (_steps(_coarse(each)).sum() for each in (line, belt))
        if self._has_left_a_slab:  # What was learnt then may hold a corner of it.
            return bool(of_line < of_belt - _LEAST_CONTRAST)
        return bool(of_line < _BARER * of_belt) and _lies_on(belt, line)

    def _learn(self, cells: Array) -> None:
        self._belt = belt = np.median(cells, axis=0)
        self._scatter = np.median(np.abs(cells - belt))
        self.is_sure = bool(_steps(_coarse(belt)).max() < _LEAST_CONTRAST / 2) and len(cells) > 1

    def _follow(self, cells: Array) -> None:
        assert self._belt is not None
        share = min(len(cells) / _MEMORY_LINES, 1)
        self._scatter += share * (np.abs(cells - self._belt).mean() - self._scatter)
        self._belt += share * (cells.mean(axis=0) - self._belt)

    def _unlike_belt(self, cells: Array) -> Array:
        assert self._belt is not None
        sides = np.r_[:_SIDE_CELLS, -_SIDE_CELLS:0]
        lamp = np.clip((cells[:, sides].mean() + 1) / (self._belt[sides].mean() + 1), *_LAMP)
        least = max(_LEAST_CONTRAST, _SCATTERS * float(self._scatter))
        unlike = (np.abs(cells - lamp * self._belt) > least).any(axis=2)
        return np.asarray(unlike.mean(axis=1) > _LEAST_WIDTH)
