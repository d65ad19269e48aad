"""Choose a frame's particles, pack their masks and describe them, in one call."""

import numpy as np

from inspector.products.granular.kernels import blobs, packed_masks, particles
from inspector_models.arrays import Array
from inspector_models.jit import joining


@joining(blobs, packed_masks, particles)
def take(
    found: tuple[Array, Array, Array, Array],
    greys: Array,
    bounds: tuple[int, int, int, int],
    rim: Array,
    width: int,
    min_area: int,
    most_words: int,
) -> tuple[Array, Array, Array, Array, Array, Array]:
    """Return the chosen blobs, their table, and the packed masks: none if past `most_words`.

    `rim` marks the pixels that no whole particle has, or is empty.
    """
    runs, first_run, boxes, areas = found
    chosen = blobs.whole_particles(boxes, areas, *bounds, min_area)
    if rim.size:
        on_rim = blobs.mean_greys(blobs.gather(rim, runs, areas)[0], areas)
        chosen = chosen[on_rim[chosen] == 0]
    first_word = packed_masks.lay_out(boxes)
    if first_word[-1] > most_words:
        no_words = np.empty(0, np.uint64)
        return chosen, np.empty((0, 0)), no_words, no_words, np.empty(0, np.int32), first_word
    mask, owned, offsets = packed_masks.paint(runs, first_run, boxes, first_word, width)
    table = particles.describe(
        chosen, runs, first_run, boxes, areas, greys, mask, owned, first_word
    )
    return chosen, table, mask, owned, offsets, first_word
