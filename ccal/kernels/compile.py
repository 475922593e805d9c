"""How kernels are compiled: serial, without the GIL, and cached where a folder is writable."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, fastmath: set[str]) -> Function:
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    options["no_cfunc_wrapper"] = True
    try:
        return cast("Function", numba.njit(cache=True, **options)(function))
    except RuntimeError:  # numba found no writable cache folder
        return cast("Function", numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile with every rounding as written, so that SIMD and chunk sizes change no bit."""
    return _compile(function, {"nsz"})


def helper(function: Function) -> Function:
    """Compile a small function that only kernels call, and that allocates nothing.

    Without reference counting, passing it an array costs nothing.
    """
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    jit = numba.njit(error_model="numpy", fastmath={"nsz"}, forceinline=True, **options)
    return cast("Function", jit(function))


def shared(function: Function) -> Function:
    """Leave a function as NumPy code, and let kernels call it too."""
    return cast("Function", register_jitable(function))


def fast_kernel(function: Function) -> Function:
    """Compile with operations fused and reordered: for exact sums, or work that no chunk splits."""
    return _compile(function, {"contract", "nsz", "reassoc"})
