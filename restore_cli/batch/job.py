"""One file's work, described so that any process can do it, and what came of it."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from restore_cli.batch.list_files import FOUND_ROLES, ListFile, record_keys, role_in
from restore_cli.records.record import Asked, Record, table_path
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
    threads: int = 1
    overridden: dict[str, Any] = field(default_factory=dict)  # once its lists are read: as in `Record`

    @property
    def name(self) -> str:
        return str(self.input or "standard input")

    @property
    def sources(self) -> list[Path | None]:
        return [self.input, *(file.path for file in self.lists), *self.option_files]

    @property
    def targets(self) -> list[Path]:
        return [
            path for path in (self.output, self.removed, self.record, self.record and table_path(self.record)) if path
        ]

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

    def paired_with(self, record: Record) -> list[tuple[str | None, ListFile]]:
        """Each list, with the record's key for the list that had its place. Release 0.1 could skip a number."""
        keys = dict(zip(record_keys(map(role_in, record.lists)), record.lists))
        return [(keys.get(key), file) for key, file in zip(self.list_keys, self.lists)]


@dataclass(frozen=True)
class JobResult:
    job: Job
    status: Literal["done", "current", "kept", "planned", "waiting", "locked", "failed"]
    message: str = ""
    record: Record | None = None
    error_status: int = 0
    fault: str | None = None  # as in `RestoreError`
    survey: Survey | None = None

    @property
    def exit_status(self) -> int:
        unrepaired = self.record and self.record.totals and self.record.totals.unrepaired
        return self.error_status or int(bool(unrepaired))
