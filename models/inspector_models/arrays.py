"""The type of every array, in a module that costs nothing to import."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
