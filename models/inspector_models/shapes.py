"""Checks on stored arrays. Kernels do not check bounds, so nothing may reach them unchecked."""

from collections.abc import Sequence

import numpy as np

from inspector_models.arrays import Array


def require(**arrays: tuple[Array, Sequence[int | None]]) -> None:
    """Raise ValueError unless each array is finite float64 of its shape; None is any length."""
    for name, (array, shape) in arrays.items():
        fits = array.ndim == len(shape) and all(
            wanted in (None, length) for length, wanted in zip(array.shape, shape, strict=True)
        )
        if not fits or array.dtype != np.float64:
            raise ValueError(f"{name} is {array.dtype} of shape {array.shape}, which does not fit")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} holds a number that is not finite")
