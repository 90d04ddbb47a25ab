"""Files that appear whole or not at all, and locks that keep runs apart.

A file is written under a hidden name that is derived from its final one, while a lock with a like name is held. So the
files that a killed run leaves can be recognised, and are safe to remove whenever that lock is free.
"""

import errno
import hashlib
import io
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from filelock import BaseFileLock, FileLock, Timeout

from restore_cli.basics.errors import LockedError, RestoreError
from restore_cli.basics.platforms import delete, when_free, why_irreplaceable
from restore_cli.records.record import Fingerprint

_MARK = ".restore-"
_NO_LOCKS_HERE = {errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL}  # a share without flock
_TAKE_OVER_SECONDS = 0.2  # long enough to see that a lock file's holder is dead, and to try again


def _hidden(target: Path, ending: str) -> Path:
    return target.with_name(f"{_MARK}{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]}.{ending}")


@contextmanager
def _locked(path: Path, what: Path) -> Iterator[None]:
    def check_still_named(descriptor: int) -> None:
        """The last holder deletes the lock file. If it did so after we opened it, our lock keeps nobody out."""
        if not (path.exists() and os.path.samestat(os.fstat(descriptor), path.stat())):
            raise Timeout(str(path))

    lock: BaseFileLock = FileLock(path, blocking=False, on_acquired=check_still_named)
    advice = "wait for it to finish"
    try:
        try:
            lock.acquire()
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EROFS):
                remedy = "make its folder writable, or put the output elsewhere with -o"
                raise RestoreError(f"{what} cannot be written: {error.strerror}; {remedy}") from None
            if error.errno not in _NO_LOCKS_HERE:
                raise
            from filelock import SoftFileLock

            # The lock is then a file with its holder's process id. It is taken over if that died on this machine.
            lock = SoftFileLock(path.with_suffix(".held"), timeout=_TAKE_OVER_SECONDS)
            advice += f", or delete {lock.lock_file} if it was killed on another machine"
            lock.acquire()
            path.touch()  # `sweep` looks for this name
    except Timeout:
        raise LockedError(f"another run is writing {what}; {advice}") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses while it is open, and there `release` deletes it
            path.unlink()
        lock.release()


@contextmanager
def folder_lock(folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(path := folder / ".restore.lock", folder):
        yield path


def sweep(folder: Path, names: list[str]) -> None:
    """Remove what killed runs left among a folder's `names`."""
    left = [name for name in names if name.startswith(_MARK) and name.endswith((".lock", ".part"))]
    for stem in {name.split(".")[1] for name in left}:
        with suppress(RestoreError, OSError), _locked(folder / f".{stem}.lock", folder):
            for name in left:
                if name.startswith(f".{stem}.") and name.endswith(".part"):
                    (folder / name).unlink(missing_ok=True)


def check_can_replace(*paths: Path) -> None:
    for path in paths:
        if reason := why_irreplaceable(path):
            raise RestoreError(f"{path} {reason}")


class HashingWriter(io.RawIOBase):
    """Hashes what passes through, so that an output need not be read back for its record."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.size, self._hash = file, 0, hashlib.sha256()

    def write(self, data: Any) -> int:
        self._hash.update(data)
        written = self.file.write(data)
        self.size += written
        return written

    def fingerprint(self, name: str, mtime_ns: int = 0) -> Fingerprint:
        return Fingerprint(name, self.size, mtime_ns, self._hash.hexdigest())


class Staged(HashingWriter):
    """A file that is written as `temporary`, and renamed to `target` by `commit`."""

    def __init__(self, target: Path, temporary: Path) -> None:
        delete(temporary)
        super().__init__(temporary.open("xb"))
        self.target, self._temporary = target, temporary

    def seal(self, name: str) -> Fingerprint:
        """Bring the content to the disk, still under its hidden name."""
        if not self.file.closed:
            with self.file:
                self.file.flush()
                os.fsync(self.file.fileno())
        return self.fingerprint(name, self._temporary.stat().st_mtime_ns)

    def commit(self) -> None:
        when_free(lambda: self._temporary.replace(self.target))

    def discard(self) -> None:
        with suppress(OSError):  # closing flushes, which fails again on a full disk
            self.file.close()
        delete(self._temporary)


class Staging(ExitStack):
    """Holds locks and unfinished files, and clears both away on exit."""

    def lock(self, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        self.enter_context(_locked(_hidden(target, "lock"), target))

    def stage(self, target: Path, under_lock_of: Path | None = None) -> Staged:
        """The caller holds the lock of `under_lock_of`, or else of `target`."""
        ending = f"{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:8]}.part"
        staged = Staged(target, _hidden(under_lock_of or target, ending))
        self.callback(staged.discard)
        return staged

    def write(self, target: Path, parts: Iterable[bytes], under_lock_of: Path | None = None) -> None:
        check_can_replace(target)
        staged = self.stage(target, under_lock_of)
        staged.writelines(parts)
        staged.seal(target.name)
        staged.commit()
