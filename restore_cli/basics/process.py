"""What a process that is all ours sets before it loads the numeric libraries."""

import ctypes
import gc
import os
from contextlib import suppress
from functools import cache

_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_M_ARENA_MAX = -8


def tune_process() -> None:
    # Our own threads fill the cores, and BLAS rounds differently with each thread count.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    gc.set_threshold(200_000)  # loading numba makes many lasting objects, and scanning them is wasted
    reuse_freed_memory()
    with suppress(AttributeError, TypeError):  # only glibc has it, and only glibc keeps each thread's freed memory
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


@cache
def reuse_freed_memory() -> None:
    """Once it has freed a block this large, glibc reuses memory instead of mapping it afresh. Any caller might."""
    bytes(31 * 2**20)
