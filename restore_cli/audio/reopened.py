"""Reading a file for a long time without holding it open, since Windows lets nobody replace a file that is open."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from restore_cli.audio.loose_tags import read_at
from restore_cli.audio.recording import Recording, open_recording
from restore_cli.basics.errors import ChangedError


@contextmanager
def open_without_holding(path: Path, piped: bool, opus_rate: int) -> Iterator[Recording]:
    """As `open_recording`. If the file is changed or replaced, reading its samples raises ChangedError."""
    with ExitStack() as stack:
        with path.open("rb") as file:
            reopened = cast(IO[bytes], _Reopened(path.absolute(), _stamp(file)))
            recording = stack.enter_context(open_recording(file, piped, opus_rate))
        yield recording.reading_from(reopened)


class _Reopened:
    """Opens the file anew for each read."""

    def __init__(self, path: Path, stamp: tuple[int, int]) -> None:
        self._path, self._stamp, self._position = path, stamp, 0

    def seek(self, position: int) -> None:
        self._position = position

    def read(self, size: int) -> bytes:
        try:
            with self._path.open("rb") as file:
                if _stamp(file) == self._stamp:
                    return read_at(file, self._position, size)
        except OSError as error:
            raise ChangedError(f"{self._path} can no longer be read ({error.strerror}); try again") from None
        raise ChangedError(f"{self._path} changed while it was read; try again")


def _stamp(file: IO[bytes]) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns
