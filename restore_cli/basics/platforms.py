"""The rules by which Windows differs from Linux and macOS, where a file is named, replaced or deleted."""

import errno
import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

IS_WINDOWS = sys.platform == "win32"
_IN_USE = (5, 32)  # Windows' ERROR_ACCESS_DENIED, from replacing an open file, and ERROR_SHARING_VIOLATION
_RETRY_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 1)
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\..*)?", re.IGNORECASE)


def when_free(change: Callable[[], object]) -> None:
    """Replace or delete a file. Windows refuses while any program has it open, as a virus scanner does for a moment."""
    for seconds in _RETRY_SECONDS:
        try:
            change()
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
        time.sleep(seconds)
    change()


def delete(path: Path) -> None:
    """It is no fault if there is no such file."""
    when_free(lambda: path.unlink(missing_ok=True))


def why_irreplaceable(path: Path) -> str | None:
    """Why Windows would refuse to replace or delete this file now, with the remedy. Other systems always allow it."""
    if not (IS_WINDOWS and path.is_file()):
        return None
    if not os.access(path, os.W_OK):
        return "is read-only; clear that in its properties"
    try:
        when_free(lambda: path.rename(path))  # changes nothing, but needs the same access
    except PermissionError:
        return "is open in another program, or you may not change it; close it there, and try again"
    return None


def why_misnamed(name: str) -> str | None:
    """Why Windows would refuse this name for a file or a folder, or would take it for another name."""
    if not IS_WINDOWS or name in (".", ".."):
        return None
    if forbidden := re.search('[<>:"|?*\x00-\x1f]', name):  # after a colon, it would name a hidden part of a file
        return f"Windows allows no {forbidden[0]!r} in a name"
    if name.endswith((" ", ".")):
        return "Windows allows no name that ends in a space or a dot"
    return f"Windows takes {name} for a device" if _DEVICE.fullmatch(name) else None


def is_closed_pipe(error: OSError) -> bool:
    """Whether a write failed because the reader has gone. Windows calls that an invalid argument."""
    return isinstance(error, BrokenPipeError) or (IS_WINDOWS and error.errno == errno.EINVAL and not error.filename)


def route(target: Path, start: str | Path) -> str:
    """The path from the folder `start`, with forward slashes. It is absolute if `target` is on another drive."""
    try:
        return Path(os.path.relpath(target, start)).as_posix()
    except ValueError:
        return target.absolute().as_posix()
