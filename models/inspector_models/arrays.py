"""Arrays, in a module that does not wait for numba."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def packed(arrays: Sequence[Array]) -> tuple[Array, Array]:
    """Lay arrays end to end for one kernel call; also return where each starts, and the end."""
    starts = np.cumsum([0, *(array.size for array in arrays)])
    return np.concatenate([array.ravel() for array in arrays]), starts
