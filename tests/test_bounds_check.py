import os

import numpy as np
import pytest

from inspector.products.granular.kernels import dirt


@pytest.mark.skipif(
    not os.environ.get("NUMBA_BOUNDSCHECK"), reason="only `make test-bounds` checks"
)
def test_a_kernel_that_reads_past_its_array_is_caught():
    one_corner_short = np.zeros((1, 3), np.int32)
    with pytest.raises(IndexError):
        dirt.covering(one_corner_short, one_corner_short)
