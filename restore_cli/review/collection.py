"""The outputs under review. A page names one only by a key that was handed out here, and never by a path."""

import hashlib
import os
import threading
from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.batch.tree import find_records
from restore_cli.report.overview import UNPLAYABLE_STATES, overview_table, worst_first
from restore_cli.report.table import Row, Table
from restore_cli.review.desk import Desk
from restore_cli.review.reviewed import is_reviewed

MOST_OPEN = 2


class Collection:
    def __init__(self, path: Path, moved_input: Path | None, threads: int) -> None:
        """`path` is a folder or one output."""
        self.is_folder, self.name = path.is_dir(), path.resolve().name
        self._path, self._moved_input, self._threads = path, moved_input, threads
        self._desks: dict[str, Desk] = {}
        self.order: list[str] = []  # the keys, worst first
        self._recent: list[Desk] = []
        self._lock = threading.Lock()
        if self.is_folder and not self.table().rows:
            raise RestoreError(f"{path} holds no records; name a folder of outputs from restore fix")
        if not self.is_folder:
            (record,) = find_records(path)
            self.order = [self._key_of(record, record.stem)]
            self.desk(self.order[0]).opened()  # so that what is wrong is said at once

    def table(self) -> Table:
        """Worst first, as the files are now."""
        rows, order = [], []
        for row, record in worst_first(find_records(self._path), self._path):
            if row.state not in UNPLAYABLE_STATES:
                order.append(key := self._key_of(record, row.file))
                row = _linked(row, key, self._desks[key])
            rows.append(row)
        self.order = order
        return overview_table(rows)

    def __contains__(self, key: str) -> bool:
        return key in self._desks

    def desk(self, key: str) -> Desk:
        """Only the last few that were asked for stay open."""
        desk = self._desks[key]
        with self._lock:
            self._recent = [*(each for each in self._recent if each is not desk), desk]
            while len(self._recent) > MOST_OPEN:
                self._recent.pop(0).put_away()
        return desk

    def next_unreviewed(self, key: str) -> str | None:
        """The worst after this one, going round."""
        order = self.order
        place = order.index(key) if key in order else 0
        others = (each for each in order[place:] + order[:place] if each != key)
        return next((each for each in others if not is_reviewed(self._desks[each].output)), None)

    def stop(self) -> list[str]:
        """Returns the names of the files whose decisions were not saved."""
        desks = list(self._desks.values())
        for desk in desks:
            desk.stop()
        return [desk.name for desk in desks if desk.draft.changes]

    def _key_of(self, record: Path, name: str) -> str:
        key = hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
        self._desks.setdefault(key, Desk(record, name, self._moved_input, self._threads))
        return key


def _linked(row: Row, key: str, desk: Desk) -> Row:
    tags = ("reviewed" if is_reviewed(desk.output) else "to-review", *["unsaved"] * bool(desk.draft.changes))
    return row._replace(link=f"files/{key}/", tags=tags)
