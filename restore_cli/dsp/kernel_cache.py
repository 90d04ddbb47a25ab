"""Compiled kernels on disk. This is the only module that uses numba's private interfaces; pyproject.toml bounds numba.

numba's own cache does not suit a tool that runs unattended. A damaged file in it stops every later run, it fails where
no folder is writable, and it misses a change in a kernel or constant from another file. It also loads the whole
compiler before it looks for a file, which doubles the time that the command takes to start.

Here each signature of a kernel is one file, named by a digest of all the code that went into it, and beginning with a
checksum. A file that is missing, unreadable or damaged is compiled again. A process holds a lock beside the file while
it compiles, so that the workers of a folder run compile each kernel once between them.
"""

import hashlib
import inspect
import logging
import os
import pickle
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from restore_cli.basics.version import __version__

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_digests: dict[object, str] = {}  # by function, since many kernels call the same ones
_MOST_WAIT_SECONDS = 120  # for another process to compile a kernel. After that, it is taken to be stopped


def cache_on_disk(kernel: Any) -> None:
    kernel._cache = _KernelCache(kernel)
    kernel.compile = kernel._cache.compile


def compile_elsewhere(kernel: Any, module: str) -> None:
    """Unless `kernel` is cached, start `python -m module`, which must compile it.

    numba compiles on one core, so this lets a first run compile two kernels at once.
    """
    if not kernel.overloads:
        kernel._cache.start_helper([sys.executable, "-P", "-m", module])


def code_digest(kernel: Any) -> str:
    """Changes with the kernel's code, and with every function and constant that it uses, in whatever file."""
    versions = __version__, numba.__version__, np.__version__, sys.implementation.cache_tag
    with global_compiler_lock:  # so that no thread reads a digest that another is still working out
        return _digest(*versions, *_describe(kernel, kernel.__module__.partition(".")[0]))


class _KernelCache(caching.NullCache):  # type: ignore[misc]
    """A numba dispatcher calls `load_overload` before it compiles a signature, and `save_overload` after."""

    def __init__(self, kernel: Any) -> None:
        self._kernel, self._numba_compile = kernel, kernel.compile
        self._held = ExitStack()  # the lock of the signature that is being compiled
        self._helper_claim = ExitStack()  # never released, so that other workers start no helper of their own
        self._helper: subprocess.Popen[bytes] | None = None

    def start_helper(self, command: list[str]) -> None:
        if not (self._helper or self._has_files()) and self._lock(self._stem, 0, self._helper_claim):
            quiet = subprocess.DEVNULL
            self._helper = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)

    def compile(self, signature: Any) -> Any:
        """numba's own method, after which the lock is released, even if compiling failed.

        A kernel's lock is taken before those of the kernels that it calls, so two processes cannot wait for each other.
        """
        with global_compiler_lock, ExitStack() as held:
            outer, self._held = self._held, held
            try:
                return self._numba_compile(signature)
            finally:
                self._held = outer

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._file_name(signature, context.codegen())
        if not (payload := self._stored(name)):
            _explain_wait()
            self._lock(name, _MOST_WAIT_SECONDS, self._held)
            if not (payload := self._stored(name)):  # the lock's last holder may have stored it
                return None
        rtsys.initialize(context)
        return compiler.CompileResult._rebuild(_WithoutRefresh(context), *pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses, which mean nothing to another process
            return
        name, payload = self._file_name(signature, compiled.codegen), serialize.dumps(compiled._reduce())
        for folder in _folders(self._kernel.py_func):
            with suppress(OSError):
                _write_checked(folder / name, payload)
                return

    def _has_files(self) -> bool:
        with suppress(OSError):
            return any(any(folder.glob(f"{self._stem}-*.nbi")) for folder in _folders(self._kernel.py_func))
        return False

    def _stored(self, name: str) -> bytes | None:
        return next(filter(None, (_read_checked(folder / name) for folder in _folders(self._kernel.py_func))), None)

    def _lock(self, name: str, most_wait_seconds: float, held: ExitStack) -> bool:
        """Take a lock until `held` closes. It only saves work, so a caller may go on without it."""
        from filelock import FileLock, Timeout  # here, since most runs compile nothing

        for folder in _folders(self._kernel.py_func):
            path = folder / f"{name}.lock"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(path, most_wait_seconds, thread_local=False, fallback_to_soft=False))
            except Timeout:
                return False
            except OSError:
                continue
            held.callback(_delete_if_allowed, path)
            return True
        return False

    @cached_property
    def _stem(self) -> str:
        """Worked out at the first call, since a kernel may use names that its module defines after it."""
        return f"{self._kernel.__module__}.{self._kernel.__name__}-{code_digest(self._kernel)}"

    def _file_name(self, signature: Any, codegen: Any) -> str:
        processor = codegen.magic_tuple()
        return f"{self._stem}-{_digest(str(signature), str(processor))}.nbi"


class _WithoutRefresh:
    """numba's target context, less `refresh`, which imports the compiler and scipy.linalg. Loading needs neither."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return (lambda: None) if name == "refresh" else getattr(self._context, name)


@cache  # so that it is said once
def _explain_wait() -> None:
    logging.getLogger("restore").info("compiling kernels for this machine; later runs skip this")


def _delete_if_allowed(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _folders(function: Callable[..., Any]) -> Iterator[Path]:
    """Where a kernel may be cached, best first. It is read from any of them, and saved in the first that allows it."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen) / "restore"
    else:
        yield Path(inspect.getfile(function)).with_name("__pycache__")
    with suppress(RuntimeError):  # the user has no home
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "restore" / "kernels"
    with suppress(OSError):
        user = os.getuid() if hasattr(os, "getuid") else None
        folder = Path(tempfile.gettempdir()) / f"restore-kernels-{user or 0}"
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        # The cache holds code that will be run, so nobody else may be able to write to it.
        if user is None or (status.st_uid == user and not status.st_mode & 0o077):
            yield folder


def _read_checked(path: Path) -> bytes | None:
    """The file's payload, if it is whole. Damaged machine code would crash the process, and raise no exception."""
    try:
        data = path.read_bytes()
    except OSError:
        return None
    checksum, payload = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
    return payload if checksum == _checksum(path, payload) else None


def _write_checked(path: Path, payload: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{uuid.uuid4().hex}")
    try:
        unfinished.write_bytes(_checksum(path, payload) + payload)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _checksum(path: Path, payload: bytes) -> bytes:
    """It covers the name too, so that one kernel's file cannot pass for another's."""
    return hashlib.sha256(path.name.encode() + payload).digest()


def _digest(*texts: object) -> str:
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]


def _describe(value: Any, package: str) -> Iterator[object]:
    """What compiled code takes from `value`, following the functions of `package`. Comments are left out."""
    if isinstance(value, np.ndarray):
        yield value.dtype.str, value.shape, value.tobytes()
    elif isinstance(value, dict):
        yield from _describe(sorted(value.items(), key=lambda item: str(item[0])), package)
    elif isinstance(value, set | frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, tuple | list):
        yield len(value)
        for item in value:
            yield from _describe(item, package)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from _describe(value.co_consts, package)
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif not callable(value) or not hasattr(value, "__name__"):
        yield repr(value)
    elif str(getattr(value, "__module__", "")).partition(".")[0] != package:
        yield value.__name__
    else:
        if value not in _digests:
            _digests[value] = value.__name__  # which ends the walk, should it lead back here
            _digests[value] = _digest(*_describe(_ingredients(value), package))
        yield _digests[value]


def _ingredients(value: Any) -> list[object]:
    """What a kernel, an intrinsic, a plain function or a class is made of."""
    function = inspect.unwrap(value)
    if not isinstance(function, FunctionType):  # a class, which may be registered with numba anywhere in its file
        return [Path(inspect.getfile(function)).read_bytes()]
    code = function.__code__
    constants = tuple(None if each is function.__doc__ else each for each in code.co_consts)
    names = list(_names(code))
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    used += [vars(each).get(name) for each in used if _is_sibling(each, function) for name in names]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    options = getattr(value, "targetoptions", None)
    return [code.replace(co_consts=constants), function.__defaults__, options, used, enclosed]


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that the code names, in nested functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_sibling(value: object, function: FunctionType) -> bool:
    """Whether `value` is a module of the function's own package, whose attributes the function may use."""
    return isinstance(value, ModuleType) and value.__name__.partition(".")[0] == function.__module__.partition(".")[0]
