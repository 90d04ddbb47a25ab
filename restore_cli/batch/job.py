"""A job is the work on one input. It is plain data, so that a worker process or a cluster can be sent it."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from restore_cli.batch.delivery import Checksum
from restore_cli.batch.list_files import ALBUM_ROLES, GIVEN_ROLES, ListFile
from restore_cli.records.list_keys import record_keys
from restore_cli.records.record import FINDINGS, OUTPUT, REMOVED, TABLE, Asked, Record, parts_folder, path_beside
from restore_cli.settings.options import Settings
from restore_cli.settings.profiles import AUTO
from restore_cli.surveying.result import Survey
from restore_cli.tracks.names import track_roles

CONTAINERS = {
    **dict.fromkeys((".wav", ".wave", ".bwf", ".rf64", ".bw64"), "wav"),
    **dict.fromkeys((".aif", ".aiff", ".aifc"), "aiff"),
    ".w64": "w64",
    ".flac": "flac",
    ".mp3": "mp3",
    ".ogg": "ogg",
    ".opus": "opus",
    ".m4a": "m4a",
}
LOSSY_SUFFIXES = (".mp3", ".ogg", ".opus", ".m4a")  # never written unless asked for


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
    only_surveys: bool = False  # for `restore survey`; such a job has no output, and `dry_run` is set
    redo_older: bool = False
    option_files: tuple[Path, ...] = ()  # the files of --profile and --files-from, which must not be overwritten
    among_inputs: bool = False  # the output lies in an input folder, where --force replaces only our own
    in_collection: bool = False  # one of several inputs; a failure then gets a record, for `restore report`
    checksums: tuple[Checksum, ...] = ()  # those that came with the input
    threads: int = 1
    # Each setting that a list states, with the value that the command gave it. `Lists.over` fills this in.
    overridden: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return str(self.input or "standard input")

    @property
    def sources(self) -> list[Path | None]:
        """Every file that it reads. None is standard input."""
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
        """The stages that search for damage. By default none does if --gaps or --mask gives it."""
        return self.settings.removals(any(file.role in GIVEN_ROLES for file in self.lists))

    @property
    def is_auto(self) -> bool:
        return self.asked.profile == AUTO

    @property
    def anchor(self) -> Path:
        """The path that a record's paths are relative to. A job with no record gets one in the current folder."""
        return self.record or Path("record")

    @property
    def lists_by_key(self) -> dict[str, ListFile]:
        """Those that bear on the output, under the keys that a record gives them."""
        files = [file for file in self.lists if self.settings.split or file.role not in ALBUM_ROLES]
        return dict(zip(record_keys(file.role for file in files), files))


@dataclass(frozen=True)
class JobResult:
    job: Job
    status: Literal["done", "current", "kept", "planned", "waiting", "locked", "failed"]
    message: str = ""
    record: Record | None = None
    error_status: int = 0  # the exit status, if it failed
    fault: str | None = None  # a survey's name for what is wrong with a broken file, such as `truncated`
    survey: Survey | None = None
    has_replaced: bool = False  # an earlier output made way for this one

    @property
    def output(self) -> Path | None:
        """The file that was written, or the folder of tracks."""
        is_split = self.record.tracks if self.record else self.job.settings.split
        return parts_folder(self.job.anchor) if is_split and self.job.output else self.job.output

    @property
    def track_paths(self) -> list[Path]:
        """Where the tracks are, or would be after a dry run."""
        record = self.record
        roles = (
            (record.restored_audio or track_roles(record.tracks, self.job.anchor)) if record and record.tracks else ()
        )
        return [path for role in roles if (path := self.job.path_of(role))]

    @property
    def exit_status(self) -> int:
        unrepaired = self.record and self.record.totals and self.record.totals.unrepaired
        return self.error_status or int(bool(unrepaired))
