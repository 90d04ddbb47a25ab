"""One file's work, described so that any process can do it, and what came of it."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from restore_cli.batch.delivery import Checksum
from restore_cli.batch.list_files import FOUND_ROLES, ListFile
from restore_cli.records.list_keys import record_keys
from restore_cli.records.record import FINDINGS, OUTPUT, REMOVED, TABLE, Asked, Record, path_beside
from restore_cli.settings.options import Settings
from restore_cli.settings.profiles import AUTO
from restore_cli.surveying.result import Survey

CONTAINERS = {
    **dict.fromkeys((".wav", ".wave", ".bwf", ".rf64", ".bw64"), "wav"),
    **dict.fromkeys((".aif", ".aiff", ".aifc"), "aiff"),
    ".w64": "w64",
    ".flac": "flac",
    ".mp3": "mp3",
    ".ogg": "ogg",
}
LOSSY_SUFFIXES = (".mp3", ".ogg")  # never written unless asked for


@dataclass(frozen=True)
class Job:
    input: Path | None  # None: standard input
    output: Path | None  # None: standard output
    record: Path | None
    settings: Settings
    asked: Asked
    lists: tuple[ListFile, ...]
    removed: Path | None = None
    force: bool = False
    dry_run: bool = False
    only_surveys: bool = False  # it has no output, and is a dry run
    redo_older: bool = False
    option_files: tuple[Path, ...] = ()  # the profile and the list of names, which are read and so never written
    among_inputs: bool = False  # the output lies in an input folder, where --force replaces only our own
    in_collection: bool = False  # a failure is then recorded, for the overview
    checksums: tuple[Checksum, ...] = ()  # those that came with the input
    threads: int = 1
    overridden: dict[str, Any] = field(default_factory=dict)  # once its lists are read: as in `Record`

    @property
    def name(self) -> str:
        return str(self.input or "standard input")

    @property
    def sources(self) -> list[Path | None]:
        return [
            self.input,
            *(file.path for file in self.lists),
            *self.option_files,
            *(each.file for each in self.checksums),
        ]

    @property
    def targets(self) -> list[Path]:
        """The files that it may write, as far as their names are known before the audio is read."""
        paths = (*map(self.path_of, (OUTPUT, REMOVED, TABLE, FINDINGS)), self.record)
        return [path for path in paths if path]

    def path_of(self, role: str) -> Path | None:
        """Where its file of that role goes. None for standard output, and for a file that is not wanted."""
        named = {OUTPUT: self.output, REMOVED: self.removed}
        return named[role] if role in named else self.record and path_beside(self.record, role)

    @property
    def checksum_texts(self) -> list[str]:
        """As a record holds them."""
        return sorted(set(map(str, self.checksums)))

    @property
    def input_size(self) -> int:
        with suppress(OSError):
            return self.input.stat().st_size if self.input else 0
        return 0

    @property
    def removals(self) -> tuple[str, ...]:
        return self.settings.removals(any(file.role not in FOUND_ROLES for file in self.lists))

    @property
    def is_auto(self) -> bool:
        return self.asked.profile == AUTO

    @property
    def anchor(self) -> Path:
        """The record, or a stand-in for it, from which paths are given."""
        return self.record or Path("record")

    @property
    def list_keys(self) -> list[str]:
        return record_keys(file.role for file in self.lists)

    @property
    def lists_by_key(self) -> dict[str, ListFile]:
        """Under the keys that a record gives them."""
        return dict(zip(self.list_keys, self.lists))


@dataclass(frozen=True)
class JobResult:
    job: Job
    status: Literal["done", "current", "kept", "planned", "waiting", "locked", "failed"]
    message: str = ""
    record: Record | None = None
    error_status: int = 0
    fault: str | None = None  # as in `RestoreError`
    survey: Survey | None = None
    has_replaced: bool = False  # an earlier output made way for this one

    @property
    def exit_status(self) -> int:
        unrepaired = self.record and self.record.totals and self.record.totals.unrepaired
        return self.error_status or int(bool(unrepaired))
