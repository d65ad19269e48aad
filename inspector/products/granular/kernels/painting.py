"""Paint blobs into an image of labels."""

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import kernel


@kernel
def paint(runs: Array, first_run: Array, owners: Array, numbers: Array, places: Array) -> Array:
    """Give each blob's pixels `numbers[owner]`. For an owner of -1, `places` has one a pixel."""
    labels = np.zeros(places.shape, np.int32)
    for blob in range(owners.size):
        for run in range(first_run[blob], first_run[blob + 1]):
            y = runs[run, 0]
            for x in range(runs[run, 1], runs[run, 2]):
                labels[y, x] = numbers[places[y, x] if owners[blob] < 0 else owners[blob]]
    return labels
