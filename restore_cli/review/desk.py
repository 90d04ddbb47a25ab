"""The review of one output: its drafts, and the saving of the last."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.review.draft import Draft
from restore_cli.review.opened import Opened
from restore_cli.review.reviewed import is_reviewed, set_reviewed
from restore_cli.review.saving import ListChangedError, save


class Desk:
    def __init__(self, record_path: Path, name: str, moved_input: Path | None, threads: int) -> None:
        self.name, self.output = name, record_path.with_suffix("")
        self._record_path, self._moved_input, self._threads = record_path, moved_input, threads
        self._opened: Opened | None = None
        self._drafts = [Draft()]  # each step, so that it can be taken back
        self._lock = threading.RLock()
        self._saver: threading.Thread | None = None
        self._is_stopping = False
        self.revision = 0  # it rises whenever the audio may have changed
        self.saving: tuple[str, float] | None = None  # the pass, and the share of it that is done
        self.failure: str | None = None  # of the last save

    @property
    def draft(self) -> Draft:
        return self._drafts[-1]

    @property
    def has_steps(self) -> bool:
        return len(self._drafts) > 1

    def opened(self) -> Opened:
        """Opened again if another hand has changed its files. The draft then applies to what is there."""
        with self._lock:
            opened = self._opened
            if opened is None or (not self.saving and opened.is_stale()):
                opened = self._opened = Opened(self._record_path, self._moved_input, self._threads)
                own = opened.recipe.own
                self._drafts = [draft.against(own.decisions, own.settings) for draft in self._drafts]
                self.revision += 1
            return opened

    def put_away(self) -> None:
        """Free its files and memory. The draft stays."""
        if not self.saving:
            self._opened = None

    def change(self, step: Callable[[Draft], Draft]) -> None:
        with self._lock:
            own = self._idle().recipe.own
            if (draft := step(self.draft).against(own.decisions, own.settings)) != self.draft:
                self._drafts.append(draft)
                self.revision += 1

    def step_back(self) -> None:
        with self._lock:
            self._idle()
            if self.has_steps:
                self._drafts.pop()
                self.revision += 1

    def begin_saving(self, seen_digest: str) -> None:
        """`seen_digest` is that of the list that the person was shown."""
        with self._lock:
            opened = self._idle()
            if opened.recipe.own.digest != seen_digest:
                raise ListChangedError(opened.recipe.own.path)
            self.saving = "starting", 0
            self._saver = threading.Thread(target=self._save, args=[opened])
            self._saver.start()

    def stop(self) -> None:
        """A save that is under way is abandoned, and its list put back."""
        self._is_stopping = True
        if self._saver:
            self._saver.join()

    def _idle(self) -> Opened:
        if self.saving or self._is_stopping:
            raise RestoreError("the file is being saved; wait until that is done")
        self.failure = None
        return self.opened()

    def _save(self, opened: Opened) -> None:
        was_reviewed = is_reviewed(self.output)
        try:
            save(opened.subject, opened.recipe.own, self.draft, self._threads, self._progress)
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
