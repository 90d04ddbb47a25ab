"""The file beside an output in which unsaved decisions outlive the command. No run of `fix` reads it.

A draft is stored under the checksum of the input that it was made on, so it never applies to another recording.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from restore_cli.basics.errors import RestoreError
from restore_cli.basics.platforms import delete
from restore_cli.batch.originals import Originals
from restore_cli.batch.staging import Staging
from restore_cli.batch.tree import readable_record
from restore_cli.damage.track_list import ListedTrack
from restore_cli.records.record import record_path
from restore_cli.report.decisions import Decision
from restore_cli.review.draft import ADJUSTABLE, Draft
from restore_cli.settings.options import parse_option

FORMAT_VERSION = 1


class _StoredDraft(msgspec.Struct, omit_defaults=True):
    added: tuple[Decision, ...] = ()
    withdrawn: tuple[Decision, ...] = ()
    settings: dict[str, Any] = {}
    tracks: tuple[ListedTrack, ...] = ()


class _Version(msgspec.Struct):
    format: int


class _DraftFile(_Version):
    drafts: dict[str, _StoredDraft]  # by the input's SHA-256


def drafts_path(output: Path) -> Path:
    return output.with_name(output.name + ".draft.json")


def read_drafts(output: Path) -> dict[str, Draft]:
    """By the checksum of the input."""
    path = drafts_path(output)
    if not path.is_file():
        return {}
    try:
        content = path.read_bytes()
        if (version := msgspec.json.decode(content, type=_Version).format) > FORMAT_VERSION:
            raise ValueError(f"it has format {version}, from a newer restore")
        return {key: _draft_of(each) for key, each in msgspec.json.decode(content, type=_DraftFile).drafts.items()}
    except (OSError, ValueError, msgspec.DecodeError, RestoreError) as error:
        raise RestoreError(f"the unsaved decisions in {path} cannot be read ({error}); move it to go on") from None


def write_drafts(output: Path, changed: dict[str, Draft]) -> None:
    """The drafts for other inputs stay. The file is deleted when it would hold nothing."""
    path = drafts_path(output)
    Originals([output]).check_targets(path)
    with Staging() as staging:
        staging.lock(path)
        drafts = {key: _stored(each) for key, each in (read_drafts(output) | changed).items() if each.changes}
        if drafts:
            content = msgspec.json.encode(_DraftFile(FORMAT_VERSION, drafts))
            staging.write(path, [msgspec.json.format(content, indent=1), b"\n"])
        else:
            delete(path)


def has_draft(output: Path) -> bool:
    """True if the output's recording has unsaved decisions, or may have in a file that cannot be read."""
    with suppress(RestoreError):
        drafts = read_drafts(output)
        record = readable_record(record_path(output)) if drafts else None
        return bool(record and record.input.sha256 in drafts)
    return True


def _stored(draft: Draft) -> _StoredDraft:
    return _StoredDraft(draft.added, draft.withdrawn, dict(draft.settings), draft.tracks)


def _draft_of(stored: _StoredDraft) -> Draft:
    if unknown := stored.settings.keys() - set(ADJUSTABLE):
        raise ValueError(f"the review cannot change {min(unknown)}")
    settings = [(name, None if value is None else parse_option(name, value)) for name, value in stored.settings.items()]
    return Draft(stored.added, stored.withdrawn, tuple(settings), stored.tracks)
