"""How the process uses threads and memory."""

import ctypes
import gc
import os
from contextlib import suppress
from functools import cache

_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_M_ARENA_MAX = -8


def tune_process() -> None:
    """For a process that is all ours, before it loads the numeric libraries."""
    # Our own threads fill the cores, and BLAS rounds differently with each thread count.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    gc.set_threshold(200_000)  # loading numba makes many lasting objects, and scanning them is wasted
    reuse_freed_memory()
    _ask_glibc("mallopt", _M_ARENA_MAX, 1)  # or each thread keeps all that it ever freed


@cache
def reuse_freed_memory() -> None:
    """Once it has freed a block this large, glibc reuses memory instead of mapping it afresh."""
    bytes(31 * 2**20)


def release_freed_memory() -> None:
    _ask_glibc("malloc_trim", 0)


def _ask_glibc(function: str, *arguments: int) -> None:
    with suppress(AttributeError, TypeError):  # another C library
        getattr(ctypes.CDLL(None), function)(*arguments)
