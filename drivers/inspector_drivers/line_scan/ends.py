"""Say of each line of a scan whether it shows a slab: by a barrier, or by how the belt looks."""

from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_CELLS = 256  # Across the belt.
_LEAST_WIDTH, _NARROWEST = 0.02, 0.2  # Of the view.
_LEAST_CONTRAST, _SCATTERS = 12, 6
_MEMORY_LINES = 1000
_SIDE_CELLS = 4
_LAMP = (0.7, 1.4)
_COARSE_CELLS = 32
_TWO_STEPS = 1.5  # Times the contrast, at least.


class Sighting(NamedTuple):
    on_slab: Array
    was_on_slab: bool = False
    """Whether it now turns out that the scan began on a slab, which has just ended."""


class Ends(Protocol):
    lead_lines: int
    """How long before it is scanned a slab is first seen."""

    def look(self, strip: Array, is_present: bool | None) -> Sighting: ...

    def skip(self, lines: int) -> None: ...

    def trust(self, is_right: bool) -> None:
        """Hear that a slab came and went, or that one never ended."""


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

    def trust(self, is_right: bool) -> None:
        return

    def _advance(self, lines: int) -> Array:
        coming = np.r_[self._coming, np.full(lines, bool(self._last))]
        self._coming = coming[lines:]
        return np.asarray(coming[:lines])


class ByBelt:
    """Takes the first strip for belt, until the edges of a slab say otherwise."""

    lead_lines = 0

    def __init__(self, white_level: int) -> None:
        self._to_8_bits = np.float32(255 / white_level)
        self._belt: Array | None = None
        self._scatter = np.zeros(1, np.float32)
        self._is_trusted = self._has_swapped = False

    def look(self, strip: Array, is_present: bool | None) -> Sighting:
        size = (min(_CELLS, strip.shape[1] // 2), len(strip))
        cells = np.atleast_3d(
            cv2.resize(strip, size, interpolation=cv2.INTER_AREA) * self._to_8_bits
        )
        if self._belt is None:
            self._learn(cells)
        on_slab = self._unlike_belt(cells)
        had_swapped = self._has_swapped
        for line in () if self._is_trusted else np.flatnonzero(on_slab):
            if on_slab[line] and self._belt_has_the_edges(cells[line]):
                self._learn(cells[line : line + 1])
                self._has_swapped = True
                on_slab = self._unlike_belt(cells)
                on_slab[:line] = False
        if not on_slab.any():
            self._follow(cells)
        return Sighting(on_slab, was_on_slab=self._has_swapped and not had_swapped)

    def skip(self, lines: int) -> None:
        return

    def trust(self, is_right: bool) -> None:
        self._is_trusted = is_right
        if not is_right:
            self._belt, self._has_swapped = None, False

    def _learn(self, cells: Array) -> None:
        self._belt = np.median(cells, axis=0)
        self._scatter = np.median(np.abs(cells - self._belt))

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

    def _belt_has_the_edges(self, line: Array) -> bool:
        """Where the two differ, the slab is the one that steps up at one side and down again."""
        assert self._belt is not None
        belt, line = (
            cv2.resize(each[None], (_COARSE_CELLS, 1), interpolation=cv2.INTER_AREA)[0]
            for each in (self._belt, line)
        )
        apart = np.abs(line - belt).reshape(_COARSE_CELLS, -1).max(axis=1)
        is_unlike = apart > _LEAST_CONTRAST
        of_belt, of_line = (
            np.abs(np.diff(each, axis=0)).reshape(_COARSE_CELLS - 1, -1).max(axis=1).sum()
            for each in (belt, line)
        )
        if self._has_swapped:  # What was learnt then may hold a corner of that slab.
            return bool(of_line < of_belt - _LEAST_CONTRAST)
        is_wide = is_unlike.mean() > _NARROWEST
        return bool(is_wide and of_line < of_belt - _TWO_STEPS * np.median(apart[is_unlike]))
