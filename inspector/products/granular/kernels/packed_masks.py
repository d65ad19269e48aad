"""Stack every blob's mask into one column of 64-bit words, a word a row.

Neighbours are then one shift or one index away, and the empty frame between blobs is gone, so
texture, openings and perimeters are plain vector loops over a few thousand words. A blob wider
than a word is cut into overlapping strips, and each pixel is owned by one of them.
"""

from typing import NamedTuple

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

_MARGIN = 24  # Blank words at both ends, for the longest vertical reach of any kernel.
_SPACING = 2  # Blank words between strips, for the perimeter's knight moves.
_REACH = 20  # The largest opening looks this far to each side.
_STEP = 64 - 2 * _REACH
_ALL = ~np.uint64(0)


class PackedMasks(NamedTuple):
    mask: Array
    """Bit i of a word is the pixel i places right of the strip's left edge."""
    owned: Array
    """The bits of `mask` that count in this strip; the others are context."""
    offsets: Array
    """The index, in the flattened frame, of each word's bit 0."""
    first_word: Array
    """Where each blob's words begin, and then where the last one's end."""


@inner
def _strips(width: int) -> int:
    return 1 + max(0, width - 64 + _STEP - 1) // _STEP


@inner
def _bits(start: int, stop: int) -> np.uint64:
    return (_ALL >> (64 - stop + start)) << start


@kernel
def lay_out(boxes: Array) -> Array:
    """Return `first_word` for these boxes; its last entry is how many words they need."""
    first_word = np.empty(boxes.shape[0] + 1, np.int64)
    first_word[0] = _MARGIN
    for blob in range(boxes.shape[0]):
        rows = boxes[blob, 3] - boxes[blob, 1] + _SPACING
        first_word[blob + 1] = first_word[blob] + rows * _strips(boxes[blob, 2] - boxes[blob, 0])
    return first_word


@kernel
def paint(
    runs: Array, first_run: Array, boxes: Array, first_word: Array, frame_width: int
) -> tuple[Array, Array, Array]:
    """Draw the blobs at the places that `lay_out` chose; return the mask, `owned` and offsets."""
    mask = np.zeros(first_word[-1] + _MARGIN, np.uint64)
    owned = np.zeros(mask.size, np.uint64)
    offsets = np.zeros(mask.size, np.int32)
    for blob in range(boxes.shape[0]):
        left, top, base = boxes[blob, 0], boxes[blob, 1], first_word[blob]
        rows, strips = boxes[blob, 3] - top + _SPACING, _strips(boxes[blob, 2] - left)
        for run in range(first_run[blob], first_run[blob + 1]):
            y, start, stop = runs[run, 0], runs[run, 1] - left, runs[run, 2] - left
            if strips == 1:
                word = np.uint64(base + y - top)
                owned[word] = mask[word] = mask[word] | _bits(start, stop)
                offsets[word] = y * frame_width + left
                continue
            for strip in range(_strips(start + 1) - 1, min(strips, (stop - 1) // _STEP + 1)):
                edge, word = strip * _STEP, np.uint64(base + strip * rows + y - top)
                mask[word] |= _bits(max(start - edge, 0), min(stop - edge, 64))
                own = _bits(_REACH if strip else 0, 64 - _REACH if strip < strips - 1 else 64)
                owned[word] = mask[word] & own
                offsets[word] = y * frame_width + left + edge
    return mask, owned, offsets
