"""The outputs under review. A page refers to one by a key that is issued here, so it can never name a path."""

import hashlib
import os
import threading
from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.batch.tree import find_records
from restore_cli.report.overview import UNPLAYABLE_STATES, overview_table, worst_first
from restore_cli.report.table import FileRow, Table
from restore_cli.review.reviewed import is_reviewed
from restore_cli.review.session import ReviewSession

MOST_OPEN = 2  # sessions that keep their audio open at once, which bounds memory


class Collection:
    def __init__(self, path: Path, moved_input: Path | None, threads: int) -> None:
        """`path` is a folder or one output."""
        self.is_folder, self.name = path.is_dir(), path.resolve().name
        self._path, self._moved_input, self._threads = path, moved_input, threads
        self._sessions: dict[str, ReviewSession] = {}
        self.order: list[str] = []  # the keys, worst first
        self._recent: list[ReviewSession] = []
        self._lock = threading.Lock()
        if self.is_folder and not self.table().rows:
            raise RestoreError(f"{path} holds no records; name a folder of outputs from restore fix")
        if not self.is_folder:
            (record,) = find_records(path)
            self.order = [self._key_of(record, record.stem)]
            self.session(self.order[0]).opened()  # report an unusable output now, before the browser opens

    def table(self) -> Table:
        """Read the records again, and list the files worst first."""
        rows, order = [], []
        for row, record in worst_first(find_records(self._path), self._path):
            if row.state not in UNPLAYABLE_STATES:
                order.append(key := self._key_of(record, row.file))
                row = _with_link_and_tags(row, key, self._sessions[key])
            rows.append(row)
        self.order = order
        return overview_table(rows)

    def __contains__(self, key: str) -> bool:
        return key in self._sessions

    def session(self, key: str) -> ReviewSession:
        """The session for a key. All but the `MOST_OPEN` most recently used are closed."""
        session = self._sessions[key]
        with self._lock:
            self._recent = [*(each for each in self._recent if each is not session), session]
            while len(self._recent) > MOST_OPEN:
                self._recent.pop(0).close()
        return session

    def next_unreviewed(self, key: str) -> str | None:
        """The key of the next unreviewed file in worst-first order, wrapping round at the end."""
        order = self.order
        place = order.index(key) if key in order else 0
        others = (each for each in order[place:] + order[:place] if each != key)
        return next((each for each in others if not is_reviewed(self._sessions[each].output)), None)

    def stop(self) -> list[str]:
        """Stop every session, and return the names of the files that have unsaved decisions."""
        sessions = list(self._sessions.values())
        for session in sessions:
            session.stop()
        return [session.name for session in sessions if session.draft.changes]

    def _key_of(self, record: Path, name: str) -> str:
        key = hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
        self._sessions.setdefault(key, ReviewSession(record, name, self._moved_input, self._threads))
        return key


def _with_link_and_tags(row: FileRow, key: str, session: ReviewSession) -> FileRow:
    tags = ("reviewed" if is_reviewed(session.output) else "to-review", *["unsaved"] * bool(session.draft.changes))
    return row._replace(link=f"files/{key}/", tags=tags)
