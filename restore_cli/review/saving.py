"""Writing an output's list and redoing the output, so that the two agree however it ends."""

import time
from contextlib import suppress
from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.batch.originals import Originals, real
from restore_cli.batch.redo import redo
from restore_cli.batch.staging import Staging
from restore_cli.report.subject import Subject
from restore_cli.review.draft import Draft
from restore_cli.review.own_list import OwnList, content_of
from restore_cli.streaming.workers import Progress

RETRY_SECONDS = 0.2


class ListChangedError(RestoreError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path.name} was changed meanwhile; look at what it says now, and save again to add to it")


def save(subject: Subject, own: OwnList, draft: Draft, threads: int, progress: Progress) -> None:
    """If the output cannot be redone, or `progress` raises, the list is put back as it was."""
    content = own.with_draft(draft) if draft.changes else own.content
    _replace(subject, own.path, own.content, content)
    try:
        # A run that takes the lock in between reads the new list, so it is only to be waited for.
        while (result := redo(subject.output_path, threads, progress, subject.input_path)).status == "locked":
            progress("waiting for another run", 0)
            time.sleep(RETRY_SECONDS)
        if result.status == "failed":
            raise RestoreError(f"{subject.output_path.name} could not be redone: {result.message}")
    except BaseException:
        with suppress(RestoreError, OSError):  # someone else's edit or run now stands
            _replace(subject, own.path, content, own.content)
        raise


def _replace(subject: Subject, path: Path, old: bytes | None, new: bytes | None) -> None:
    """Under the output's lock, so that no run is reading it. A link to a list stays a link."""
    target = real(path)
    Originals([subject.input_path, subject.output_path]).check_targets(target)
    with Staging() as staging:
        staging.lock(subject.output_path)
        if content_of(target) != old:
            raise ListChangedError(path)
        if new is None:
            target.unlink(missing_ok=True)
        elif new != old:
            mode = target.stat().st_mode if old is not None else None
            staging.write(target, [new])
            if mode:
                target.chmod(mode)
