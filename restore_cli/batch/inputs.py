"""Opening a job's audio and lists."""

import hashlib
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from restore_cli.audio.recording import Recording, open_recording
from restore_cli.basics.errors import RestoreError, UsageError
from restore_cli.records.record import PIPE, Fingerprint, relative


class Input(NamedTuple):
    recording: Recording
    piped: bool
    path: Path | None
    status: os.stat_result

    def fingerprint(self, record: Path) -> Fingerprint:
        digest = hashlib.sha256()
        for data in self.recording.file_bytes():
            digest.update(data)
        name = PIPE if self.piped or self.path is None else relative(self.path, record)
        return Fingerprint(name, self.status.st_size, self.status.st_mtime_ns, digest.hexdigest())

    def has_changed(self) -> bool:
        if self.piped or self.path is None:
            return False
        now = self.path.stat()
        return (now.st_size, now.st_mtime_ns) != (self.status.st_size, self.status.st_mtime_ns)


@contextmanager
def open_input(path: Path | None) -> Iterator[Input]:
    """Standard input and named pipes are spooled, since the audio is read more than once."""
    with ExitStack() as stack:
        try:
            file: IO[bytes] = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
        except OSError as error:
            raise RestoreError(f"it cannot be opened: {error.strerror}") from None
        piped = path is None or not stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        if piped:
            if file.isatty():
                raise UsageError("it is a terminal; pipe audio in, or name a file")
            spool = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, spool, 2**20)
            spool.flush()
            file = spool
        status = os.fstat(file.fileno())
        yield Input(stack.enter_context(open_recording(file, piped)), piped, path, status)


@contextmanager
def open_named_input(path: Path | None) -> Iterator[Recording]:
    """For commands that have no summary to say which file an error is about."""
    with ExitStack() as stack:
        try:
            recording = stack.enter_context(open_input(path)).recording
        except RestoreError as error:
            raise type(error)(f"{path or 'standard input'}: {error}") from None
        yield recording
