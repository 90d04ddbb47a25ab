"""The state of one output's review: its unsaved decisions, their undo history, and a save in progress."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.dsp.arrays import Ints
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.driver import prepared
from restore_cli.review.draft import Draft
from restore_cli.review.open_output import OpenOutput, file_stamp
from restore_cli.review.reviewed import is_marked, set_marked
from restore_cli.review.saving import ListChangedError, save
from restore_cli.review.stored_drafts import drafts_path, read_drafts, write_drafts
from restore_cli.streaming.workers import Workers


class ReviewSession:
    def __init__(self, record_path: Path, name: str, moved_input: Path | None, threads: int) -> None:
        self.name, self.output = name, record_path.with_suffix("")
        self._record_path, self._moved_input, self._threads = record_path, moved_input, threads
        self._opened: OpenOutput | None = None
        self._drafts = [Draft()]  # the undo history; the last is the current draft
        self._input = ""  # the checksum of the recording that they were made on
        self._stored_stamp: object = None  # of the file of drafts, when this session last read or wrote it
        self._marks_when_saved = False
        self._programmes: dict[str, Ints] = {}  # by the checksum of the input
        self._lock, self._programme_lock = threading.RLock(), threading.Lock()
        self._saver: threading.Thread | None = None
        self._is_stopping = self._is_closed = False
        self.revision = 0  # rises whenever the audio may have changed, so the page knows to fetch it again
        self.saving: tuple[str, float] | None = None  # during a save: the current pass, and its progress from 0 to 1
        self.failure: str | None = None  # why the last save failed
        self.storage_fault: str | None = None  # why the draft is not on the disk
        self.set_aside: dict[str, Draft] = {}  # drafts for recordings that the input has since replaced, by checksum

    @property
    def draft(self) -> Draft:
        return self._drafts[-1]

    @property
    def has_steps(self) -> bool:
        return len(self._drafts) > 1

    @property
    def is_marked(self) -> bool:
        """True if it is marked as reviewed, or will be when the save in progress ends."""
        with self._lock:
            return self._marks_when_saved if self.saving else is_marked(self.output)

    def opened(self) -> OpenOutput:
        """The open output. If its files or its stored draft have changed on disk, they are read again."""
        with self._lock:
            opened, self._is_closed = self._opened, False
            if opened is None or (not self.saving and opened.is_stale()):
                self._opened = None  # so that a failure below is met again by the next request
                opened = OpenOutput(self._record_path, self._moved_input, self._threads)
                self._read_draft(opened)
                self._opened = opened
            elif not self.saving and file_stamp(drafts_path(self.output)) != self._stored_stamp:
                self._read_draft(opened)  # another review of this file has changed it
            return opened

    def check_input(self, seen_checksum: str) -> None:
        if self.opened().repaired.record.input.sha256 != seen_checksum:
            raise RestoreError("the recording was replaced meanwhile; listen to the new one first")

    def programme(self, opened: OpenOutput) -> Ints:
        """Rows of a first frame of the input and an exclusive last.

        All of the input is read for this, so it is done once, in one thread, and given up when the file is closed.
        """

        def check_still_open(_label: str, _share: float) -> None:
            if self._is_closed or self._is_stopping:
                raise RestoreError("the programme was not marked, since other files were opened; reload to see it")

        repaired, checksum = opened.repaired, opened.repaired.record.input.sha256
        with self._programme_lock:
            if checksum not in self._programmes:
                context = prepared(Context.of(repaired.original, repaired.settings, Workers(1, check_still_open)))
                self._programmes[checksum] = context.measured.programme.stretches
            return self._programmes[checksum]

    def close(self) -> None:
        """Release the output's files and memory, but keep the draft."""
        self._is_closed = True
        if not self.saving:
            self._opened = None

    def change(self, step: Callable[[Draft], Draft]) -> None:
        """Apply `step` to the draft, as one step of the undo history."""
        with self._lock:
            output_list = self._open_for_changes().config.output_list
            if (draft := step(self.draft).relative_to(output_list.decisions, output_list.settings)) != self.draft:
                self._drafts.append(draft)
                self._store_draft()
                self.revision += 1

    def step_back(self) -> None:
        with self._lock:
            self._open_for_changes()
            if self.has_steps:
                self._drafts.pop()
                self._store_draft()
                self.revision += 1

    def discard_set_aside(self) -> None:
        with self._lock:
            self._open_for_changes()
            self._write(dict.fromkeys(self.set_aside, Draft()))
            self.set_aside = {}

    def mark(self, is_wanted: bool) -> None:
        with self._lock:
            if self.saving:
                self._marks_when_saved = is_wanted
            else:
                self.opened()  # raises if the output no longer matches its record
                set_marked(self.output, is_wanted)

    def begin_saving(self, seen_digest: str) -> None:
        """Save in the background, unless the list has changed since the page showed the one with `seen_digest`."""
        with self._lock:
            opened = self._open_for_changes()
            if opened.config.output_list.digest != seen_digest:
                raise ListChangedError(opened.config.output_list.path)
            self._marks_when_saved, self.saving = is_marked(self.output), ("starting", 0)
            saver = threading.Thread(target=self._save, args=[opened, self._marks_when_saved])
            saver.start()
            self._saver = saver  # only now, since a thread cannot be waited for before it starts

    def stop(self) -> None:
        """Abandon any save in progress, which restores the list as it was."""
        self._is_stopping = True
        self.wait_for_save()

    def wait_for_save(self) -> None:
        if self._saver:
            self._saver.join()

    def _open_for_changes(self) -> OpenOutput:
        if self.saving or self._is_stopping:
            raise RestoreError("the file is being saved; wait until that is done")
        self.failure = None
        return self.opened()

    def _read_draft(self, opened: OpenOutput) -> None:
        """The history is kept if it is still about this recording, and nobody else has stored a draft since."""
        checksum, stamp = opened.repaired.record.input.sha256, file_stamp(drafts_path(self.output))
        stored, output_list = read_drafts(self.output), opened.config.output_list
        own = stored.pop(checksum, Draft())
        history = self._drafts if (checksum, stamp) == (self._input, self._stored_stamp) else [own]
        self._drafts = [draft.relative_to(output_list.decisions, output_list.settings) for draft in history]
        self._input, self._stored_stamp, self.set_aside = checksum, stamp, stored
        if self.draft != own:
            self._store_draft()
        self.revision += 1

    def _store_draft(self) -> None:
        """A folder that cannot be written is no reason to refuse a trial, so the fault is only shown."""
        try:
            self._write({self._input: self.draft})
            self.storage_fault = None
        except (RestoreError, OSError) as error:
            self.storage_fault = str(error)

    def _write(self, drafts: dict[str, Draft]) -> None:
        write_drafts(self.output, drafts)
        self._stored_stamp = file_stamp(drafts_path(self.output))

    def _save(self, opened: OpenOutput, was_marked: bool) -> None:
        try:
            save(opened.repaired, opened.config.output_list, self.draft, self._threads, self._progress)
            with self._lock:
                self._drafts = [Draft()]
                self._store_draft()
        except (RestoreError, OSError) as error:
            self.failure = str(error)
        except Exception as error:
            logging.getLogger("restore").exception("a fault in restore itself; please report it")
            self.failure = f"internal error: {error!r}"
        finally:
            self._end_saving(was_marked)

    def _end_saving(self, was_marked: bool) -> None:
        with self._lock:
            try:
                if was_marked or self._marks_when_saved:
                    set_marked(self.output, self._marks_when_saved)
            except (RestoreError, OSError) as error:
                self.failure = self.failure or str(error)
            finally:
                self.saving = None

    def _progress(self, label: str, share: float) -> None:
        if self._is_stopping:
            raise RestoreError("the review was stopped")
        self.saving = label, share
