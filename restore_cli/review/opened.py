"""An output as it is on the disk now, open for looking and listening."""

import weakref
from contextlib import ExitStack, suppress
from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.records.record import Fingerprint
from restore_cli.report.subject import open_subject
from restore_cli.review.events import Events, read_table
from restore_cli.review.outline import Outline
from restore_cli.review.preview import Previews
from restore_cli.review.recipe import Recipe
from restore_cli.review.timeline import Timeline


class Opened:
    def __init__(self, record_path: Path, moved_input: Path | None, threads: int) -> None:
        files = ExitStack()
        weakref.finalize(self, files.close)  # once the last request that reads them has ended
        self._looks = {record_path: _look(record_path)}
        self.subject = subject = files.enter_context(open_subject(record_path, moved_input, Fingerprint.is_still))
        if not subject.after.frames:
            raise RestoreError(f"{subject.output_path} holds no audio to review")
        self.recipe = Recipe(subject)
        self._looks |= {path: _look(path) for path in (subject.input_path, subject.output_path, self.recipe.own.path)}
        self.timeline = Timeline(subject.original, subject.before)
        self._table = read_table(subject.table_path)
        self._events: dict[int | None, Events] = {}
        self.previews = Previews(subject, self.recipe, self._table, self.timeline, threads)
        self.outline = Outline(subject.pair)

    def is_stale(self) -> bool:
        return any(_look(path) != look for path, look in self._looks.items())

    def events(self, channel: int | None) -> Events:
        if channel not in self._events:
            self._events[channel] = Events(self._table, channel)
        return self._events[channel]


def _look(path: Path) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None
