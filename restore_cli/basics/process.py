"""How the process uses threads and memory."""

import ctypes
import gc
import os
import sys
from contextlib import suppress
from functools import cache

_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # parameters of glibc's mallopt
_REUSED_BYTES = 2**25  # the highest that glibc's own threshold goes
_OPEN_FILES = 1024  # macOS starts at 256, and a review has a temporary file for each compressed track of two albums
_TOKEN_BYTES = 2**16  # the least whose release makes glibc consider shrinking a heap


def tune_process() -> None:
    """For the command and its workers, never a user's own program. Call it before the numeric libraries load."""
    # Our own threads fill the cores, and BLAS rounds differently with each thread count.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    gc.set_threshold(200_000)  # loading numba makes many lasting objects, and scanning them is wasted
    reuse_freed_memory()
    _allow_open_files()


def _allow_open_files() -> None:
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= allowed < _OPEN_FILES:
            with suppress(ValueError, OSError):  # the administrator's limit is lower
                resource.setrlimit(resource.RLIMIT_NOFILE, (_OPEN_FILES, most))


@cache
def reuse_freed_memory() -> None:
    """Have glibc keep freed arrays for the next block, where it would return them to the system and map them again.

    These are the values that glibc reaches by itself once it has freed a large array.
    """
    _ask_glibc("mallopt", _M_MMAP_THRESHOLD, _REUSED_BYTES)
    _ask_glibc("mallopt", _M_TRIM_THRESHOLD, 2 * _REUSED_BYTES)


class Heaps:
    """glibc gives each thread a heap, which keeps what was freed in it even after the thread has ended.

    Sharing one heap would cure that, but it slows two threads by a tenth.
    """

    def __init__(self) -> None:
        self._tokens: list[bytearray] = []

    def enter(self) -> None:
        """Call this in each thread. It leaves a token in that thread's heap, which shrinks only when one is freed."""
        self._tokens.append(bytearray(_TOKEN_BYTES))

    def shrink(self) -> None:
        """Return the free memory of every heap to the system."""
        _ask_glibc("mallopt", _M_TRIM_THRESHOLD, 0)
        self._tokens.clear()
        _ask_glibc("malloc_trim", 0)
        _ask_glibc("mallopt", _M_TRIM_THRESHOLD, 2 * _REUSED_BYTES)


def _ask_glibc(function: str, *arguments: int) -> None:
    with suppress(AttributeError, TypeError):  # another C library
        getattr(ctypes.CDLL(None), function)(*arguments)
