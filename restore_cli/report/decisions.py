"""A person's decision about one place in a recording: an entry of a gap list, in frames of the input."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from restore_cli.basics.errors import RestoreError
from restore_cli.batch.list_files import TEXT_ROLES, is_mask_name
from restore_cli.damage.entries import Entry, GapList, Mark, Shape
from restore_cli.damage.lists import read_gap_list
from restore_cli.records.list_keys import role_in
from restore_cli.records.record import Count
from restore_cli.records.wording import NOUNS
from restore_cli.report.repaired_file import RepairedFile


class Decision(Struct, frozen=True):
    start: Count
    end: Count  # the same as the start, for a point
    channels: tuple[Annotated[int, Meta(ge=1)], ...]  # counted from 1; empty means all
    kind: str | None
    is_keep: bool  # true if it protects the place from repair, false if it marks damage
    # The kind came from a label, so a long stretch is searched for damage and not replaced whole.
    is_by_label: bool = False

    @property
    def words(self) -> str:
        noun = NOUNS.get(self.kind or "", self.kind or "damage").capitalize()
        if self.is_keep:
            return f"{noun} repair undone" if self.kind else "Kept untouched"
        return f"{noun} marked"

    def holds_back(self, other: "Decision") -> bool:
        """Whether this is a keep entry that would block any part of the repair that `other` asks for."""
        shares_channel = not (self.channels and other.channels) or bool(set(self.channels) & set(other.channels))
        shares_time = self.start < max(other.end, other.start + 1) and other.start < self.end
        return self.is_keep and self.kind in (None, other.kind) and shares_channel and shares_time


def decisions_in(listed: GapList, shape: Shape) -> list[Decision]:
    """A decision for each entry of the list, in the same order."""

    def decision(entry: Entry, start: int, end: int) -> Decision:
        kind, is_keep = entry.kind.word if entry.kind else None, entry.mark is Mark.KEEP
        return Decision(start, end, entry.channels, kind, is_keep, entry.is_by_label and not is_keep)

    return [decision(*placed) for placed in listed.placed(shape)]


def kept_by_lists(repaired: RepairedFile, but: Path | None = None) -> list[Decision]:
    """The keep entries of the lists that the output was made with, except the list `but`.

    A list that has changed since is skipped, because it no longer says what was done.
    """
    kept = []
    for key, known in repaired.record.lists.items():
        path = known.location(repaired.record_path)
        with suppress(RestoreError, OSError):  # unreadable, or meant for another recording of the same name
            is_wanted = role_in(key) in TEXT_ROLES and not is_mask_name(known.path)
            if is_wanted and known.is_still(path) and not (but and path.resolve() == but.resolve()):
                kept += [each for each in decisions_in(read_gap_list(path), repaired.shape) if each.is_keep]
    return kept
