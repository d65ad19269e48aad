"""Learn the specks on the glass: blobs that stay put while the product falls past."""

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import tiny_kernel

_CELL = 4  # Pixels.
_FADING = 0.95
# Reached after 10 frames in a row, and kept by a speck that is covered half the time.
_SETTLED = 8.0
_FORGOTTEN = 40  # Frames.
_MARGIN = 2
_MOST_SPECKS = 500


@tiny_kernel
def _observe(cells: Array, boxes: Array, now: int) -> Array:
    """Score the cells at each blob's centre; return which blobs have settled.

    A cell holds its score, the frame in which it last rose, and the size of its blob.
    """
    settled = np.zeros(boxes.shape[0], np.bool_)
    for blob in range(boxes.shape[0]):
        left, top, right, bottom = boxes[blob, 0], boxes[blob, 1], boxes[blob, 2], boxes[blob, 3]
        x, y = (left + right) // 2, (top + bottom) // 2
        for row in range(y // _CELL, (y + 2) // _CELL + 1):  # Noise moves a centre by a pixel.
            for column in range(x // _CELL, (x + 2) // _CELL + 1):
                score, last, width, height = cells[row, column]
                score *= _FADING ** min(now - int(last), 200)
                if score < 1.5:
                    width, height = right - left, bottom - top
                if (
                    last < now
                    and abs(right - left - width) <= 2
                    and abs(bottom - top - height) <= 2
                ):
                    cells[row, column, 0], cells[row, column, 1] = score + 1, now
                    cells[row, column, 2], cells[row, column, 3] = width, height
                    settled[blob] |= score + 1 > _SETTLED
    return settled


@tiny_kernel
def covering(boxes: Array, specks: Array) -> Array:
    """Return for each box the first speck's box that holds it, or -1."""
    found = np.full(boxes.shape[0], -1)
    for box in range(boxes.shape[0]):
        for speck in range(specks.shape[0]):
            inside = specks[speck, 0] <= boxes[box, 0] and boxes[box, 2] <= specks[speck, 2]
            if inside and specks[speck, 1] <= boxes[box, 1] and boxes[box, 3] <= specks[speck, 3]:
                found[box] = speck
                break
    return found


class DirtTracker:
    def __init__(self) -> None:
        self.specks = np.empty((0, 4), np.int32)
        """Boxes of left, top, past right and past bottom."""
        self._last_seen = np.empty(0, int)
        self._cells = np.empty((0, 0, 4))
        self._now = 0

    def observe(self, boxes: Array, height: int, width: int) -> None:
        """Take in the boxes of every blob of the next frame, known specks among them."""
        shape = (height // _CELL + 2, width // _CELL + 2, 4)
        if self._cells.shape != shape:
            self._cells = np.zeros(shape)
        self._now += 1
        settled = _observe(self._cells, boxes, self._now)
        if not (self.specks.size or settled.any()):
            return
        known = covering(boxes, self.specks)
        self._last_seen[known[settled & (known >= 0)]] = self._now
        new = boxes[settled & (known < 0)] + np.array([-1, -1, 1, 1], np.int32) * _MARGIN
        kept = self._last_seen > self._now - _FORGOTTEN
        self.specks = np.concatenate([self.specks[kept], new])[:_MOST_SPECKS]
        self._last_seen = np.r_[self._last_seen[kept], [self._now] * len(new)][:_MOST_SPECKS]
