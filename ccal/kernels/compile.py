"""How kernels are compiled: serial, and without the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from ccal.kernels.cache import cached

Function = TypeVar("Function", bound=Callable[..., Any])


_STRICT = {"nsz"}
_FAST = {"contract", "nsz", "reassoc"}


def _jit(function: Function, fastmath: set[str], **options: Any) -> Function:
    jit = numba.njit(error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True, **options)
    return cast("Function", jit(function))


def kernel(function: Function) -> Function:
    """Compile with every rounding as written, so that SIMD and chunk sizes change no bit."""
    return cached(_jit(function, _STRICT, nogil=True))


def fast_kernel(function: Function) -> Function:
    """Compile with operations fused and reordered: for exact sums, or work that no chunk splits."""
    return cached(_jit(function, _FAST, nogil=True))


def inner(function: Function) -> Function:
    """Like `kernel`, for a function that only kernels call. It compiles sooner."""
    return _jit(function, _STRICT, no_cpython_wrapper=True)


def fast_inner(function: Function) -> Function:
    """Like `fast_kernel`, for a function that only kernels call."""
    return _jit(function, _FAST, no_cpython_wrapper=True)


def helper(function: Function) -> Function:
    """Inline a small function that allocates nothing, so that passing it an array is free."""
    return _jit(function, _STRICT, no_cpython_wrapper=True, forceinline=True, _nrt=False)


def shared(function: Function) -> Function:
    """Leave a function as NumPy code, and let kernels call it too."""
    return cast("Function", register_jitable(function))
