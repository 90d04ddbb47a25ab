"""The guard that keeps every command from writing over a file that it reads.

Files are compared by inode number, since links, open descriptors and disks that ignore case give one file many names.
Names are compared only on network shares that report 0 for every inode.
"""

import os
import stat
import unicodedata
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from restore_cli.basics.errors import UsageError
from restore_cli.basics.platforms import why_misnamed

_STDIN, _STDOUT, _STDERR = range(3)


def folded(name: str | Path) -> str:
    """A form in which names are equal if they differ only in letter case or in how accents are encoded."""
    return unicodedata.normalize("NFD", str(name).casefold())


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise for a looping link."""
    return Path(os.path.realpath(path))


def identity(path: Path) -> Hashable | None:
    """The same for every name of one file or folder. None if there is none."""
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else folded(real(path))


class Originals:
    """What a command reads. None stands for standard input."""

    def __init__(self, paths: Iterable[Path | None]) -> None:
        self._paths = list(paths)

    @cached_property
    def _by_identity(self) -> dict[Hashable, Path]:
        return {key: path for path in self._paths if path and (key := identity(path))}

    def find(self, path: Path) -> Path | None:
        """The original that `path` is a name of."""
        return self._by_identity.get(identity(path))

    def check_streams(self) -> None:
        """Refuse standard output or error that leads into an original."""
        for descriptor in (_STDERR, _STDOUT):
            for path in self._paths if _file_status(descriptor) else ():
                if _is_open_on(descriptor, path or _STDIN):
                    if descriptor == _STDERR:  # even the refusal would be written there
                        os.dup2(os.open(os.devnull, os.O_WRONLY), _STDERR)
                    raise UsageError(
                        f"standard output would overwrite the input{f' {path}' if path else ''}; redirect it elsewhere"
                    )

    def check_targets(self, *targets: Path) -> None:
        """Refuse to write an original, one file twice, a device, or into a BagIt bag. --force does not lift this."""
        if len({folded(real(path.parent) / path.name) for path in targets}) < len(targets):
            raise UsageError(f"two of {', '.join(map(str, targets))} are one file; give them different names")
        for target in targets:
            if reason := next(filter(None, map(why_misnamed, target.parts[bool(target.anchor) :])), None):
                raise UsageError(f"{target} cannot be written: {reason}; choose another name")
            if (source := self.find(target)) or (None in self._paths and _is_open_on(_STDIN, target)):
                raise UsageError(f"writing {target} would overwrite the input {source or '-'}; choose another name")
            if target.exists() and not target.is_file():
                raise UsageError(f"{target} is not a regular file; choose another name, or - for standard output")
            if _is_open_on(_STDOUT, target) or _is_open_on(_STDERR, target):
                raise UsageError(f"standard output or error goes to {target} too; choose another name")
            check_outside_bag(target.parent)


def check_outside_bag(folder: Path) -> None:
    """A new file in the payload of a BagIt bag would make the bag invalid."""
    place = real(folder)
    for each in (place, *place.parents):
        if folded(each.name) == "data" and (each.parent / "bagit.txt").exists():
            raise UsageError(f"{folder} is in the payload of the BagIt bag {each.parent}; give -o a place outside it")


def _file_status(file: Path | int) -> os.stat_result | None:
    """None unless it is a regular file. Input and output may share a terminal or a socket without harm."""
    with suppress(OSError):
        if stat.S_ISREG((status := os.stat(file)).st_mode):  # noqa: PTH116 (it may be a descriptor)
            return status
    return None


def _is_open_on(descriptor: int, file: Path | int) -> bool:
    ours, theirs = _file_status(descriptor), _file_status(file)
    if not (ours and theirs and os.path.samestat(ours, theirs)):
        return False
    # On a share where every inode is 0, size and time have to tell files apart.
    return bool(ours.st_ino) or (ours.st_size, ours.st_mtime_ns) == (theirs.st_size, theirs.st_mtime_ns)
