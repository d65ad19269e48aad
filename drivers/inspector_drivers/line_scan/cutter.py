"""Cut an endless scan into slabs. Places count lines from the start of the scan."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from inspector_drivers.frames import Span
from inspector_drivers.genicam.settings import LineScan
from inspector_drivers.line_scan.ends import Array, ByBarrier, ByBelt, Ends

_BORDER = 0.04  # Of the picture's longer side: the outline is looked for against so much belt.
_LONGER = 1.5  # Than any of late: two slabs, whose gap was lost.
_LATELY, _ENOUGH = 50, 2  # Slabs.
_STRIPS_A_GAP = 3  # A barrier is read once a strip.
LOST = "Lines of this slab were lost; check the cable and the bandwidth"
HIDDEN = "So many lines were lost that they may have held a slab"
BEGAN_BEFORE = "The scan began on this slab"
TOO_LONG = "The slab is longer than longest_mm, or the belt has changed"


class Strip(NamedTuple):
    first: int
    end: int
    pixels: Array | None
    during: Span

    @property
    def lines(self) -> int:
        return self.end - self.first


class Cut(NamedTuple):
    """One slab. It has lines or a problem."""

    arrived: Span
    """When its front came to the barrier, or else to the scan line."""
    lines: list[Array]
    problem: str | None = None


class Cutter:
    def __init__(self, scan: LineScan, white_level: int) -> None:
        self._scan = scan
        self._gap = max(scan.lines(scan.gap_mm), 4)
        self._ends: Ends = ByBelt(white_level, 1000 * scan.narrowest_mm / scan.um_per_px, self._gap)
        if scan.presence_line:
            self._ends = ByBarrier(scan.lines(scan.presence_lead_mm))
            self._gap = max(self._gap, _STRIPS_A_GAP * scan.strip_lines)
        self._margin = self._gap // 2
        self._longest = scan.lines(scan.longest_mm)
        self._lengths: deque[int] = deque(maxlen=_LATELY)
        self._strips: deque[Strip] = deque()
        self._place = 0
        self._start: int | None = None
        self._end = 0
        """Of the slab's lines so far."""
        self._belt_since = False
        self._is_told = False
        """Whether the slab in view has had its outcome already."""

    def most_rows(self, width: int) -> int:
        return self._rows(self._longest + self._gap + self._scan.strip_lines, width)[1]

    def add(self, pixels: Array, during: Span, is_present: bool | None = None) -> list[Cut]:
        """Take the next strip, whose pixels are kept."""
        before = self._strips[-1] if self._strips and self._start is None else None
        first = self._keep(len(pixels), pixels, during)
        on_slab, was_on_slab = self._ends.look(pixels, is_present)
        cuts = []
        shortest = min(self._lengths, default=self._longest // 4)
        if before and before.pixels is None and before.lines >= shortest and not on_slab[0]:
            cuts.append(Cut(before.during, [], HIDDEN))
        if was_on_slab:
            if not self._is_told:
                cuts.append(Cut(Span(-np.inf, during.latest_s), [], BEGAN_BEFORE))
            self._start, self._is_told = None, False
        changes = np.flatnonzero(np.diff(on_slab)) + 1
        for start, end in pairwise([0, *changes.tolist(), len(pixels)]):
            if on_slab[start]:
                cuts += self._slab_goes_on(first + start, first + end)
            else:
                self._belt_since = True
                cuts += self._end_by(first + end)
        return cuts

    def lose(self, lines: int, during: Span) -> list[Cut]:
        self._keep(lines, None, during)
        self._ends.skip(lines)
        return list(self._end_by(self._place))

    def draw(self, cut: Cut, into: Array) -> int:
        """Write a slab's picture, with square pixels and belt at both ends; return its height."""
        count = sum(map(len, cut.lines))
        rows, height = self._rows(count, into.shape[1])
        border = (height - rows) // 2
        slab = into[border : border + rows]
        if rows == count:
            np.concatenate(cut.lines, out=slab)
        else:
            how = cv2.INTER_AREA if rows < count / 2 else cv2.INTER_LINEAR
            cv2.resize(np.concatenate(cut.lines), (into.shape[1], rows), slab, interpolation=how)
        # The next slab may follow too closely for the border to be scanned.
        outermost = max(self._margin * rows // count // 8, 1)
        into[:border] = slab[:outermost].mean(axis=0).round()
        into[border + rows : height] = slab[-outermost:].mean(axis=0).round()
        return height

    def _rows(self, lines: int, width: int) -> tuple[int, int]:
        """Return how many rows these lines make, and how many with the border."""
        rows = round(lines * self._scan.um_per_line / self._scan.um_per_px)
        return rows, rows + 2 * round(_BORDER * max(rows, width))

    def _keep(self, lines: int, pixels: Array | None, during: Span) -> int:
        needed = self._place if self._start is None or self._is_told else self._start
        while self._strips and self._strips[0].end < needed - self._margin - self._ends.lead_lines:
            self._strips.popleft()
        first, self._place = self._place, self._place + lines
        if pixels is None and self._strips and self._strips[-1].pixels is None:
            earlier = self._strips.pop()
            first, during = earlier.first, Span(earlier.during.earliest_s, during.latest_s)
        self._strips.append(Strip(first, self._place, pixels, during))
        return first

    def _lost_within(self, first: int, end: int) -> list[Strip]:
        lost = (each for each in self._strips if each.pixels is None)
        return [each for each in lost if each.first < end and each.end > first]

    def _slab_goes_on(self, first: int, end: int) -> Iterator[Cut]:
        self._start = first if self._start is None else self._start
        self._end, self._belt_since = end, False
        length = end - self._start
        is_known = len(self._lengths) >= _ENOUGH
        if length <= min(_LONGER * max(self._lengths) if is_known else length, self._longest):
            return
        lost = [each for each in self._lost_within(self._start, end) if each.lines >= self._gap]
        if lost and not self._is_told:
            yield self._missed(LOST)
            self._start = lost[-1].end
        elif length > self._longest:
            if self._is_told:  # No slab is twice too long, so look at the belt anew.
                self._ends.forget()
            else:
                yield self._missed(TOO_LONG)
            self._is_told = not self._is_told
            self._start = end

    def _end_by(self, place: int) -> Iterator[Cut]:
        start, end = self._start, self._end
        if start is None or not self._belt_since or place - end < self._gap:
            return
        is_slab = end - start >= self._scan.lines(self._scan.shortest_mm)
        if is_slab and not self._is_told:
            yield self._whole(start, end)
        self._start, self._is_told = None, False

    def _whole(self, start: int, end: int) -> Cut:
        if start < self._margin:
            return self._missed(BEGAN_BEFORE)
        if self._lost_within(start - self._margin, end + self._margin):
            return self._missed(LOST)
        self._lengths.append(end - start)
        first, last = start - self._margin, end + self._margin
        lines = [
            each.pixels[max(first - each.first, 0) : last - each.first]
            for each in self._strips
            if each.pixels is not None and each.first < last and each.end > first
        ]
        return Cut(self._arrived(), lines)

    def _missed(self, problem: str) -> Cut:
        return Cut(self._arrived(), [], problem)

    def _arrived(self) -> Span:
        """A front that follows lost lines may have come with any of them."""
        front = (self._start or 0) - self._ends.lead_lines
        spans = [each.during for each in self._strips if each.end >= front >= each.first]
        spans = spans or [self._strips[0].during]
        return Span(spans[0].earliest_s, spans[-1].latest_s)
