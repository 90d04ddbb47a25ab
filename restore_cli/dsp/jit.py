"""The one way that kernels are compiled: cached on disk, and free of the interpreter lock."""

import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordered sums vectorise. NaN and infinity keep their meaning, because the safety checks need it.
_FAST_MATH = {"reassoc", "contract", "nsz"}


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once. The event fires only when the cache has nothing to load."""

    said = False

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("restore").info("compiling kernels for this machine; later runs skip this")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: Function) -> Function:
    """Compile `function` on first use."""
    compiler = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy", no_cfunc_wrapper=True)
    try:
        return cast(Function, compiler(function))
    except RuntimeError:  # neither the install folder nor the home folder is writable
        numba.config.CACHE_DIR = str(_private_cache_folder())
        return cast(Function, compiler(function))


def _private_cache_folder() -> Path:
    """A folder that only this user can write, since the cache holds code that will be run."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    folder = Path(tempfile.gettempdir()) / f"restore-kernels-{user}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if hasattr(os, "getuid") and (status.st_uid != user or status.st_mode & 0o077):
        return Path(tempfile.mkdtemp(prefix="restore-kernels-"))
    return folder
