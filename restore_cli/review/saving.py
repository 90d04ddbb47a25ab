"""Saving a draft: writing the output's list and redoing the output, so that the two agree even after a failure."""

import time
from contextlib import suppress
from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.basics.platforms import delete
from restore_cli.batch.originals import Originals, real
from restore_cli.batch.redo import redo
from restore_cli.batch.staging import Staging
from restore_cli.report.repaired_file import RepairedFile
from restore_cli.review.draft import Draft
from restore_cli.review.output_list import OutputList, content_of
from restore_cli.streaming.workers import Progress

RETRY_SECONDS = 0.2


class ListChangedError(RestoreError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path.name} was changed meanwhile; look at what it says now, and save again to add to it")


def save(repaired: RepairedFile, output_list: OutputList, draft: Draft, threads: int, progress: Progress) -> None:
    """If the output cannot be redone, or `progress` raises, the list is put back as it was."""
    content = output_list.with_draft(draft) if draft.changes else output_list.content
    _replace(repaired, output_list.path, output_list.content, content)
    try:
        # Another run that takes the lock at this point reads the new list too, so it is enough to wait for it.
        while (result := redo(repaired.output_path, threads, progress, repaired.input_path)).status == "locked":
            progress("waiting for another run", 0)
            time.sleep(RETRY_SECONDS)
        if result.status == "failed":
            raise RestoreError(f"{repaired.output_path.name} could not be redone: {result.message}")
    except BaseException:
        with suppress(RestoreError, OSError):  # if someone else has changed or locked the list since, leave it
            _replace(repaired, output_list.path, content, output_list.content)
        raise


def _replace(repaired: RepairedFile, path: Path, old: bytes | None, new: bytes | None) -> None:
    """Replace the list's bytes, where None means no file.

    The output's lock is held, so that no run reads the list meanwhile. A symbolic link to a list stays a link.
    """
    target = real(path)
    Originals([repaired.input_path, repaired.output_path]).check_targets(target)
    with Staging() as staging:
        staging.lock(repaired.output_path)
        if content_of(target) != old:
            raise ListChangedError(path)
        if new is None:
            delete(target)
        elif new != old:
            mode = target.stat().st_mode if old is not None else None
            staging.write(target, [new])
            if mode:
                target.chmod(mode)
