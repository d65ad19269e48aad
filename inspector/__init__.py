"""Grade falling particles and stone slabs beside the line."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from inspector.grading.feature_sets import feature
    from inspector.grading.grader import load
    from inspector.products.granular.product import Granular
    from inspector.products.slab.product import Slab
    from inspector.stream.subscriber import subscribe

__all__ = ["Granular", "Slab", "feature", "load", "subscribe"]

# Imported on first use: a subscriber or `--help` should not wait for numba.
_HOMES = {
    "Granular": "inspector.products.granular.product",
    "Slab": "inspector.products.slab.product",
    "feature": "inspector.grading.feature_sets",
    "load": "inspector.grading.grader",
    "subscribe": "inspector.stream.subscriber",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'inspector' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
