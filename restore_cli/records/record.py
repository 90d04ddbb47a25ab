"""The record beside each output: what went in, what was done, what came out."""

import hashlib
import json
import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from restore_cli.basics.errors import RestoreError
from restore_cli.basics.platforms import route
from restore_cli.records.upgrade import upgraded
from restore_cli.stages import FIGURES

FORMAT_VERSION = 1
MOST_RECORD_BYTES = 2**22
PIPE = "-"
Count = Annotated[int, Meta(ge=0, le=2**62)]
RelativePath = Annotated[str, Meta(pattern="^[^\0]+$")]
ChosenBy = Literal["folder", "list", "name"]  # how an input was picked, from the least specific way to the most

# Each file that a job writes has a role. These four are fields of the record; see `part_role` for the rest.
OUTPUT, REMOVED, TABLE, FINDINGS = _SINGLE_ROLES = "output", "removed", "table", "findings"
_PART = "part "


class Fingerprint(Struct, frozen=True):
    path: RelativePath  # from the record's folder, with forward slashes
    size: int
    mtime_ns: int
    sha256: str

    def location(self, record_path: Path) -> Path:
        return Path(os.path.normpath(os.path.realpath(record_path.parent) / Path(self.path)))

    def looks_like(self, path: Path) -> bool:
        """True if the file still has this size and time, which takes no reading."""
        try:
            status = path.stat()
        except OSError:
            return False
        return (status.st_size, status.st_mtime_ns) == (self.size, self.mtime_ns)

    def matches(self, path: Path) -> bool:
        return path.is_file() and path.stat().st_size == self.size and sha256_of(path) == self.sha256

    def is_still(self, path: Path) -> bool:
        """The file is read only if its time has changed."""
        return self.looks_like(path) or self.matches(path)


class Asked(Struct, frozen=True, omit_defaults=True):
    """What the user said, apart from what this version's defaults and built-in profiles supplied."""

    chosen_by: ChosenBy
    profile: str | None = None  # a built-in one
    settings: dict[str, Any] = {}  # typed, or from a profile of the user's own
    # Only where all this was inferred from an old record: each profile that may have been used, with its `settings`.
    possible_profiles: dict[str, dict[str, Any]] = {}

    def assuming(self, profile: str | None) -> "Asked":
        """What was asked if that profile was used, where the record leaves it open."""
        if profile is None or profile not in self.possible_profiles:
            return self
        return Asked(self.chosen_by, profile, self.possible_profiles[profile])


class Audio(Struct):
    rate: Annotated[int, Meta(ge=1, le=2**31)]
    channels: Count
    frames: Count


class Track(Struct, frozen=True, omit_defaults=True):
    number: Count
    start: Count  # in frames of the input
    end: Count
    title: str = ""
    artist: str = ""  # if it is not the album's


class LeftAlone(Struct):
    start: Count
    end: Count
    channel: Count  # from 1
    reason: str


class Judgement(Struct):
    """Whether the recording has one kind of damage."""

    probability: float
    needed: float  # the probability from which it is repaired; less for a kind that a person named
    is_believed: bool


_Figures: Any = msgspec.defstruct("Figures", [(figure.name, float | None, None) for figure in FIGURES])


class Totals(_Figures):  # type: ignore[misc]
    """With a field for each stage's figure, such as `hum_hz`."""

    repairs: dict[str, Count] = msgspec.field(default_factory=dict)  # by kind; each channel's span counts
    textured: Count = 0
    synthesised: Count = 0
    unrepaired: Count = 0
    changed_samples: Count = 0
    removed_dbfs: float | None = None  # the RMS level of input minus output
    gain_db: float = 0.0
    judged: dict[str, Judgement] = msgspec.field(default_factory=dict)  # by stage, for each that suspected anything
    has_programme: bool | None = None  # None if the run had no need to know
    searched: list[str] | None = None  # the kinds that were looked for. Releases before 0.3 did not store it
    faults: dict[str, str] = msgspec.field(default_factory=dict)  # of the channels, in words, by the survey's names
    transformed: Audio | None = None  # the output, if it was changed as a whole; all else counts in the input


class Record(Struct, kw_only=True, omit_defaults=True):
    format: int
    tool: str
    created: str | None = None  # in UTC, as 2027-01-31T02:30:00Z. Releases before 0.3 did not store it
    state: Literal["done", "pending", "failed"]
    settings: dict[str, Any]
    asked: Asked
    overridden: dict[str, Any] = {}  # each setting that a list states, with the value that it would have had
    input: Fingerprint
    checksums: list[str] = []  # those that came with the input and were checked, such as `md5:9e10...`
    lists: dict[str, Fingerprint] = {}  # by role: gaps, mask, embedded, sidecar, output-sidecar, tracks, sheet or cover
    empty_lists: list[str] = []  # the keys of those that said nothing, so that nothing is lost with them
    output: Fingerprint | None = None
    removed: Fingerprint | None = None
    table: Fingerprint | None = None
    findings: Fingerprint | None = None
    parts: list[Fingerprint] = []  # audio in `parts_folder`, beside the output or in place of it
    tracks: list[Track] = []  # one for each of the parts
    kept: tuple[Count, Count] | None = None  # the frames of the input that trimming left, as a start and an end
    audio: Audio | None = None
    totals: Totals | None = None
    left_alone: list[LeftAlone] = []  # the first hundred; the table has them all
    notes: list[str] = []
    error: str | None = None
    replaces: "Record | None" = None  # while pending: the record of the output that may still be there

    @property
    def base_settings(self) -> dict[str, Any]:
        """Those of the profile and the command line."""
        return self.settings | self.overridden

    @property
    def own_settings(self) -> dict[str, Any]:
        """Those in which the file's lists won."""
        own = {name: value for name, value in self.settings.items() if value != self.overridden.get(name, value)}
        tags, given = own.pop("tags", {}), self.overridden.get("tags") or {}
        replaced = {name: value for name, value in tags.items() if value != given.get(name, value)}
        return own | ({"tags": replaced} if replaced else {})

    @property
    def written(self) -> dict[str, Fingerprint]:
        """Every file that the job wrote, by role."""
        singles = {role: known for role in _SINGLE_ROLES if (known := getattr(self, role))}
        return singles | {part_role(known.path): known for known in self.parts}

    @property
    def restored_audio(self) -> dict[str, Fingerprint]:
        """The output, or the tracks in order, by role."""
        return {role: known for role, known in self.written.items() if is_restored_audio(role)}

    def with_written(self, files: dict[str, Fingerprint]) -> "Record":
        parts = [known for role, known in files.items() if role not in _SINGLE_ROLES]
        return msgspec.structs.replace(self, parts=parts, **{role: files.get(role) for role in _SINGLE_ROLES})

    def fingerprints(self) -> list[Fingerprint]:
        files = (self.input, *self.lists.values(), *self.written.values())
        return [known for known in files if known and known.path != PIPE]

    def as_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields

    def encode(self) -> bytes:
        return json.dumps(self.as_json(), indent=1).encode() + b"\n"


def record_path(output: Path) -> Path:
    return output.with_name(output.name + ".json")


def table_path(record: Path) -> Path:
    return record.with_name(record.name.removesuffix(".json") + ".repairs.csv.gz")


def findings_path(record: Path) -> Path:
    return record.with_name(record.name.removesuffix(".json") + ".findings.zip")


def parts_folder(record: Path) -> Path:
    """`side/` for `side.flac.json`."""
    return record.with_name(Path(record.stem).stem)


def part_role(name: str) -> str:
    """The role of one of several audio files, such as a track. Only its last name counts, so it stays in its folder."""
    return _PART + Path(name).name


def is_restored_audio(role: str) -> bool:
    """True for what a job exists to make, and False for the files that only describe it."""
    return role == OUTPUT or role.startswith(_PART)


def path_beside(record: Path, role: str) -> Path | None:
    """Where a file lies that is named after its record. None for removed audio, which the user names."""
    if role.startswith(_PART):
        return parts_folder(record) / role.removeprefix(_PART)
    return {OUTPUT: record.with_suffix(""), TABLE: table_path(record), FINDINGS: findings_path(record)}.get(role)


def relative(path: Path, record: Path) -> str:
    """Folders are resolved, and the name is not: a link to a recording stands for itself."""
    return route(Path(os.path.realpath(path.parent), path.name), os.path.realpath(record.parent))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(path: Path, record: Path) -> Fingerprint:
    status = path.stat()
    return Fingerprint(relative(path, record), status.st_size, status.st_mtime_ns, sha256_of(path))


def parse_record(data: bytes, name: str) -> Record:
    try:
        fields = json.loads(data)
        version = fields.get("format") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise RestoreError(f"{name} has format {version}, from a newer restore; upgrade to read it")
        record = msgspec.convert(upgraded(fields), Record)
        if record.state != "failed" and not ((record.output or record.parts) and record.audio and record.totals):
            raise ValueError("it lacks its output, audio or totals")
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise RestoreError(f"{name} is not a record of restore's ({error})") from None
    return record


def read_record(path: Path) -> Record | None:
    """None if there is no such file."""
    try:
        if path.is_fifo():  # opening it would wait for ever
            raise RestoreError(f"{path} is not a record of restore's (it is a pipe)")
        with path.open("rb") as file:
            return parse_record(file.read(MOST_RECORD_BYTES), str(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise RestoreError(f"{path}: {error.strerror}") from None
