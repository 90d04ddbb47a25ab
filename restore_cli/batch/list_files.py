"""The files that say where a job's damage is, and the part that each plays."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple


class Role(StrEnum):
    GAPS = "gaps"
    MASK = "mask"
    EMBEDDED = "embedded"  # the input's own markers
    SIDECAR = "sidecar"  # beside the input
    OUTPUT_SIDECAR = "output-sidecar"


FOUND_ROLES = (Role.SIDECAR, Role.OUTPUT_SIDECAR)  # nobody named these, so they are no sign that all damage is given
TEXT_ROLES = (Role.GAPS, *FOUND_ROLES)


class ListFile(NamedTuple):
    role: Role
    path: Path
    rivals: tuple[Path, ...] = ()  # other recordings that a sidecar's name fits as well

    def absolute(self) -> "ListFile":
        return ListFile(self.role, self.path.absolute(), tuple(path.absolute() for path in self.rivals))


def named_lists(gaps: Iterable[Path], mask: Path | None = None) -> tuple[ListFile, ...]:
    lists = tuple(ListFile(Role.EMBEDDED if str(path) == Role.EMBEDDED else Role.GAPS, path) for path in gaps)
    return (ListFile(Role.MASK, mask), *lists) if mask else lists
