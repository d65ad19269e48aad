"""Paint blobs into an image of labels."""

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import kernel


@kernel
def paint(runs: Array, first_run: Array, numbers: Array, height: int, width: int) -> Array:
    """Give each blob's pixels its number."""
    labels = np.zeros((height, width), np.int32)
    for blob in range(numbers.size):
        for run in range(first_run[blob], first_run[blob + 1]):
            labels[runs[run, 0], runs[run, 1] : runs[run, 2]] = numbers[blob]
    return labels
