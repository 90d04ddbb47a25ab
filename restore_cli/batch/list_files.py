"""The files that say where a job's damage and tracks are, and the part that each plays."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple


class Role(StrEnum):
    GAPS = "gaps"  # from --gaps
    MASK = "mask"  # from --mask
    EMBEDDED = "embedded"  # the input's own markers
    SIDECAR = "sidecar"  # beside the input
    OUTPUT_SIDECAR = "output-sidecar"  # beside the output
    TRACKS = "tracks"  # from --tracks
    SHEET = "sheet"  # a cue sheet or labels beside the input
    COVER = "cover"  # a picture beside the input


GIVEN_ROLES = (Role.GAPS, Role.MASK, Role.EMBEDDED)  # with one of these, no damage is searched for unless asked
ALBUM_ROLES = (Role.TRACKS, Role.SHEET, Role.COVER)  # they hold no damage, and count only with --split
NAMED_ROLES = (*GIVEN_ROLES, Role.TRACKS)  # on the command line
FOUND_ROLES = (Role.SIDECAR, Role.OUTPUT_SIDECAR)  # found by their names; unlike --gaps, they add to the search
TEXT_ROLES = (Role.GAPS, *FOUND_ROLES)  # those that a gap list can have
MASK_ENDING = ".mask.npy"  # of a sidecar that is a mask


class ListFile(NamedTuple):
    role: Role
    path: Path
    rivals: tuple[Path, ...] = ()  # other recordings that a sidecar's name fits as well
    inherited_from: Path | None = None  # the other output of the same recording that it is named after
    doubt: str | None = None  # why it is not certain that an inherited list applies; the job then fails with this

    @property
    def is_mask(self) -> bool:
        return self.role is Role.MASK or (self.role in FOUND_ROLES and is_mask_name(self.path.name))

    @property
    def is_text(self) -> bool:
        return self.role in TEXT_ROLES and not self.is_mask

    def is_for_another_format(self, output: Path) -> bool:
        return bool(self.inherited_from and self.inherited_from.suffix.lower() != output.suffix.lower())

    def absolute(self) -> "ListFile":
        return self._replace(path=self.path.absolute(), rivals=tuple(path.absolute() for path in self.rivals))


def is_mask_name(name: str) -> bool:
    return name.lower().endswith(MASK_ENDING)


def named_lists(gaps: Iterable[Path], mask: Path | None = None, tracks: Path | None = None) -> tuple[ListFile, ...]:
    lists = tuple(ListFile(Role.EMBEDDED if str(path) == Role.EMBEDDED else Role.GAPS, path) for path in gaps)
    lists += (ListFile(Role.TRACKS, tracks),) if tracks else ()
    return (ListFile(Role.MASK, mask), *lists) if mask else lists
