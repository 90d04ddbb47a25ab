"""One file's work, described so that any process can do it, and what came of it."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from restore_cli.records.record import Asked, Record, table_path
from restore_cli.settings.options import Settings

CONTAINERS = {
    **dict.fromkeys((".wav", ".wave", ".bwf", ".rf64", ".bw64"), "wav"),
    **dict.fromkeys((".aif", ".aiff", ".aifc"), "aiff"),
    ".w64": "w64",
    ".flac": "flac",
}


@dataclass(frozen=True)
class Job:
    input: Path | None  # None: standard input
    output: Path | None  # None: standard output
    record: Path | None
    settings: Settings
    asked: Asked
    lists: dict[str, Path]  # by role: gaps, mask, sidecar, or embedded, which is the input itself
    removed: Path | None = None
    force: bool = False
    dry_run: bool = False
    redo_older: bool = False
    option_files: tuple[Path, ...] = ()  # the profile and the list of names, which are read and so never written
    rivals: dict[Path, tuple[Path, ...]] = field(default_factory=dict)  # other recordings that a sidecar's name fits
    among_inputs: bool = False  # the output lies in an input folder, where --force replaces only our own
    in_collection: bool = False  # a failure is then recorded, for the overview
    threads: int = 1

    @property
    def name(self) -> str:
        return str(self.input or "standard input")

    @property
    def sources(self) -> list[Path | None]:
        return [self.input, *self.lists.values(), *self.option_files]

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
        return self.settings.removals(any(not role.startswith("sidecar") for role in self.lists))


@dataclass(frozen=True)
class Result:
    job: Job
    status: Literal["done", "current", "kept", "planned", "waiting", "locked", "failed"]
    message: str = ""
    record: Record | None = None
    error_status: int = 0

    @property
    def exit_status(self) -> int:
        unrepaired = self.record and self.record.totals and self.record.totals.unrepaired
        return self.error_status or int(bool(unrepaired))
