"""The one way that kernels are compiled: cached on disk, and all but the briefest free of the interpreter lock."""

import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

from restore_cli.basics.version import __version__

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordered sums vectorise. NaN and infinity keep their meaning, because the safety checks need it.
_FAST_MATH = {"reassoc", "contract", "nsz"}
_OPTIONS = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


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


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """numba loads its whole compiler, and scipy.linalg, before it looks in its cache. That doubles our start."""

    compiler: subprocess.Popen[bytes] | None = None

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self.compiler:
            self.compiler.wait()
        rtsys.initialize(context)
        return super().load_overload(signature, _Unrefreshed(context))

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """numba looks only at a kernel's own file, and an upgrade may have changed those that it calls."""
        return (*super()._index_key(signature, codegen), __version__)


class _Unrefreshed:
    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return (lambda: None) if name == "refresh" else getattr(self._context, name)


def kernel(function: Function) -> Function:
    """Compile `function` on first use."""
    return _cached(function, nogil=True)


def brief(function: Function) -> Function:
    """For a kernel that takes microseconds. Handing the interpreter to another thread and back would take longer."""
    return _cached(function)


def glue(function: Function) -> Function:
    """For a kernel that does little but call others. Compiled apart, it would cost its caller their time again."""
    return _cached(function, nogil=True, inline="always")


def _cached(function: Function, **options: object) -> Function:
    compiled = numba.njit(**options, **_OPTIONS)(function)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:  # neither the install folder nor the home folder is writable
        numba.config.CACHE_DIR = str(_private_cache_folder())
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def compile_elsewhere(function: Any, program: str) -> None:
    """numba compiles on one core. Unless the kernel is cached, run a module that compiles it; its first call waits."""
    cache, quiet = function._cache, subprocess.DEVNULL
    if not (function.overloads or cache.compiler or cache._cache_file._load_index()):
        cache.compiler = subprocess.Popen(
            [sys.executable, "-P", "-m", program], stdin=quiet, stdout=quiet, stderr=quiet
        )


def part(function: Function) -> Function:
    """For a function that only kernels call. It is compiled and cached with them, in less time than a kernel takes."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def _private_cache_folder() -> Path:
    """A folder that only this user can write, since the cache holds code that will be run."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    folder = Path(tempfile.gettempdir()) / f"restore-kernels-{user}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if hasattr(os, "getuid") and (status.st_uid != user or status.st_mode & 0o077):
        return Path(tempfile.mkdtemp(prefix="restore-kernels-"))
    return folder
