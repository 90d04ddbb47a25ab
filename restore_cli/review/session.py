"""The state of one output's review: its unsaved decisions, their undo history, and a save in progress."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.review.draft import Draft
from restore_cli.review.open_output import OpenOutput
from restore_cli.review.reviewed import is_reviewed, set_reviewed
from restore_cli.review.saving import ListChangedError, save


class ReviewSession:
    def __init__(self, record_path: Path, name: str, moved_input: Path | None, threads: int) -> None:
        self.name, self.output = name, record_path.with_suffix("")
        self._record_path, self._moved_input, self._threads = record_path, moved_input, threads
        self._opened: OpenOutput | None = None
        self._drafts = [Draft()]  # the undo history; the last is the current draft
        self._lock = threading.RLock()
        self._saver: threading.Thread | None = None
        self._is_stopping = False
        self.revision = 0  # rises whenever the audio may have changed, so the page knows to fetch it again
        self.saving: tuple[str, float] | None = None  # during a save: the current pass, and its progress from 0 to 1
        self.failure: str | None = None  # why the last save failed

    @property
    def draft(self) -> Draft:
        return self._drafts[-1]

    @property
    def has_steps(self) -> bool:
        return len(self._drafts) > 1

    def opened(self) -> OpenOutput:
        """The open output. If its files have changed on disk it is reopened, and the draft applies to the new ones."""
        with self._lock:
            opened = self._opened
            if opened is None or (not self.saving and opened.is_stale()):
                opened = self._opened = OpenOutput(self._record_path, self._moved_input, self._threads)
                output_list = opened.config.output_list
                self._drafts = [
                    draft.relative_to(output_list.decisions, output_list.settings) for draft in self._drafts
                ]
                self.revision += 1
            return opened

    def close(self) -> None:
        """Release the output's files and memory, but keep the draft."""
        if not self.saving:
            self._opened = None

    def change(self, step: Callable[[Draft], Draft]) -> None:
        """Apply `step` to the draft, as one step of the undo history."""
        with self._lock:
            output_list = self._open_for_changes().config.output_list
            if (draft := step(self.draft).relative_to(output_list.decisions, output_list.settings)) != self.draft:
                self._drafts.append(draft)
                self.revision += 1

    def step_back(self) -> None:
        with self._lock:
            self._open_for_changes()
            if self.has_steps:
                self._drafts.pop()
                self.revision += 1

    def begin_saving(self, seen_digest: str) -> None:
        """Save in the background, unless the list has changed since the page showed the one with `seen_digest`."""
        with self._lock:
            opened = self._open_for_changes()
            if opened.config.output_list.digest != seen_digest:
                raise ListChangedError(opened.config.output_list.path)
            self.saving = "starting", 0
            self._saver = threading.Thread(target=self._save, args=[opened])
            self._saver.start()

    def stop(self) -> None:
        """Abandon any save in progress, which restores the list as it was."""
        self._is_stopping = True
        if self._saver:
            self._saver.join()

    def _open_for_changes(self) -> OpenOutput:
        if self.saving or self._is_stopping:
            raise RestoreError("the file is being saved; wait until that is done")
        self.failure = None
        return self.opened()

    def _save(self, opened: OpenOutput) -> None:
        was_reviewed = is_reviewed(self.output)
        try:
            save(opened.repaired, opened.config.output_list, self.draft, self._threads, self._progress)
            self._drafts = [Draft()]
            if was_reviewed:
                set_reviewed(self.output, True)
        except (RestoreError, OSError) as error:
            self.failure = str(error)
        except Exception as error:
            logging.getLogger("restore").exception("a fault in restore itself; please report it")
            self.failure = f"internal error: {error!r}"
        finally:
            self.saving = None

    def _progress(self, label: str, share: float) -> None:
        if self._is_stopping:
            raise RestoreError("the review was stopped")
        self.saving = label, share
