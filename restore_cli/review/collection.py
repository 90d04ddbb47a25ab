"""The outputs under review. A page refers to one by a key that is issued here, so it can never name a path."""

import hashlib
import os
import threading
from pathlib import Path

from restore_cli.basics.errors import RestoreError, printable
from restore_cli.batch.tree import find_records
from restore_cli.report.overview import UNPLAYABLE_STATES, overview_table, worst_first
from restore_cli.report.table import FileRow, Table
from restore_cli.review.reviewed import is_reviewed
from restore_cli.review.session import ReviewSession
from restore_cli.review.stored_drafts import has_draft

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

    def saves(self) -> list[dict[str, object]]:
        """The saves that are in progress or have failed, which every page shows."""
        return [
            {"key": key, "name": printable(each.name), "failure": each.failure and printable(each.failure)}
            for key, each in list(self._sessions.items())
            if each.saving or each.failure
        ]

    def stop(self) -> list[str]:
        """Stop every session. Returns a line about each file that has unsaved decisions."""
        sessions = list(self._sessions.values())
        for session in sessions:
            session.stop()
        return [_last_words(session) for session in sessions if session.draft.changes or session.failure]

    def _key_of(self, record: Path, name: str) -> str:
        key = hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
        self._sessions.setdefault(key, ReviewSession(record, name, self._moved_input, self._threads))
        return key


def _with_link_and_tags(row: FileRow, key: str, session: ReviewSession) -> FileRow:
    is_unsaved = has_draft(session.output) or bool(session.storage_fault and session.draft.changes)
    tags = ("reviewed" if is_reviewed(session.output) else "to-review", *["unsaved"] * is_unsaved)
    return row._replace(link=f"files/{key}/", tags=tags)


def _last_words(session: ReviewSession) -> str:
    words = [f"not saved: {session.failure}"] if session.failure else []
    if session.draft.changes and session.storage_fault:
        words.append(f"its unsaved decisions were dropped: {session.storage_fault}")
    elif session.draft.changes:
        words.append("its unsaved decisions are kept for the next review, and are not in the audio yet")
    return f"{session.name}: {'; '.join(words)}"
