"""Decorators that compile a function with numba. All share one set of options, and one cache on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from restore_cli.dsp.kernel_cache import cache_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning, because the safety checks need it.
_FAST_MATH = {"reassoc", "contract", "nsz"}
_OPTIONS = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """The usual choice: compiled on first use, and run without the interpreter lock, so that threads overlap."""
    return _cached(function, nogil=True)


def brief(function: Function) -> Function:
    """For a kernel that takes microseconds. It keeps the interpreter lock, since handing that over takes longer."""
    return _cached(function)


def glue(function: Function) -> Function:
    """For a kernel that does little but call others. It is inlined, so that its callees are not optimised twice."""
    return _cached(function, nogil=True, inline="always")


def part(function: Function) -> Function:
    """For a function that only kernels call. It has no Python entry point, and is cached as a part of each caller."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def _cached(function: Function, **options: object) -> Function:
    compiled = numba.njit(**options, **_OPTIONS)(function)
    cache_on_disk(compiled)
    return cast(Function, compiled)
