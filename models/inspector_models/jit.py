"""The one way in which kernels are compiled.

numba's cache watches only the file that defines a kernel, so a kernel calls no kernel and reads
no constant from another file, but for the machine instructions in `simd.py` and `blocks.py`.
One that must is compiled by `joining`.
"""

import hashlib
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: object) -> Function:
    options.update(error_model="numpy")
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Neither the install nor the home folder is writable.
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code where that is possible."""
    return _compile(function, nogil=True)


def joining(*modules: ModuleType) -> Callable[[Function], Function]:
    """As `kernel`, for one that calls the kernels of these modules: its cache follows them."""
    text = "".join(map(inspect.getsource, modules))

    def compile_joined(function: Function) -> Function:
        function.__qualname__ += "_" + hashlib.sha256(text.encode()).hexdigest()[:8]
        return kernel(function)

    return compile_joined


def tiny_kernel(function: Function) -> Function:
    """Compile a kernel of microseconds. It keeps the GIL, which can take longer to win back."""
    return _compile(function)


def inner(function: Function) -> Function:
    """Compile a helper of kernels, without reference counts: it may make or return no array."""
    return _compile(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def summing(function: Function) -> Function:
    """As `inner`, for floating-point sums that may be taken in any order, and so vectorise."""
    order = {"reassoc", "nsz", "nnan", "contract"}
    return _compile(function, _nrt=False, no_cpython_wrapper=True, fastmath=order)
