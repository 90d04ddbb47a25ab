"""What a stage's search gives, and the file beside the record in which reports and the review find it again."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Annotated, Any

import msgspec
import numpy as np

from restore_cli.analysis.judge import Suspects
from restore_cli.basics.errors import RestoreError
from restore_cli.damage.masks import NPY_ERRORS
from restore_cli.damage.spans import Spans
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.records.record import Count
from restore_cli.streaming.spill import SpillStore

FORMAT_VERSION = 1
INDEX = "findings.json"
# A damaged file may claim a password (RuntimeError), or an array of any size (MemoryError).
_FAULTS = (*NPY_ERRORS, zipfile.BadZipFile, OSError, EOFError, KeyError, RuntimeError, MemoryError)
_Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


@dataclass
class Finding:
    """Plain data. Its spans reach the disk in the table of repairs, and only its figures, notes and arrays here."""

    damage: DamageMap = field(default_factory=DamageMap)  # the spans that the search found
    settled: DamageMap = field(default_factory=DamageMap)  # what takes their place if the judge doubts them
    suspects: dict[str, Suspects] = field(default_factory=dict)  # what was put to the judge, by model
    figures: dict[str, float] = field(default_factory=dict)  # by the name of each `Figure`
    notes: list[str] = field(default_factory=list)
    arrays: SpillStore = field(default_factory=SpillStore)  # what the repair needs, such as a noise floor
    scratch: SpillStore = field(default_factory=SpillStore)  # the same, if it is bulky and quick to measure again
    settings: dict[str, Any] = field(default_factory=dict)  # that suit this damage better than the defaults

    def add_settled(self, spans: Spans) -> None:
        """For what an exact rule has settled, or a model whose threshold is set by false alarms in whole recordings.

        One burst is no sign of clicks, nor is a file without clicks any less likely to have a burst. So these stand
        whatever the judge says of the stage's suspects. Call it after adding those.
        """
        self.settled.add(spans)
        if self.damage:  # otherwise there is nothing to judge
            self.damage.add(spans)


def write_findings(findings: Mapping[str, Finding], out: IO[bytes]) -> None:
    """A ZIP of an index and, for each stage, its arrays one after another in numpy's own format."""
    index: dict[str, Any] = {}
    with zipfile.ZipFile(out, "w") as archive:
        for name, finding in findings.items():
            entries = []
            # A bare ZipInfo has a fixed date, so that equal findings give equal bytes.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                for frames, arrays in finding.arrays.entries():
                    entries.append([frames.start, frames.stop, len(arrays)])
                    for array in arrays:
                        np.lib.format.write_array(member, array, allow_pickle=False)
            index[name] = {"figures": finding.figures, "notes": finding.notes, "entries": entries}
        archive.writestr(zipfile.ZipInfo(INDEX), json.dumps({"format": FORMAT_VERSION, "stages": index}))


class _StoredFinding(msgspec.Struct):
    figures: dict[str, float]
    notes: list[str]
    entries: list[tuple[_Int64, _Int64, Count]]  # the first frame, the end, and the number of arrays


def read_findings(path: Path) -> dict[str, Finding]:
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("restore does not compress it")
            index = json.loads(archive.read(INDEX))
            if index["format"] > FORMAT_VERSION:
                raise RestoreError(f"{path} has format {index['format']}, from a newer restore; upgrade to read it")
            stages = msgspec.convert(index["stages"], dict[str, _StoredFinding])
            return {name: _read_finding(archive, name, stored) for name, stored in stages.items()}
    except (*_FAULTS, msgspec.ValidationError) as error:
        raise RestoreError(f"{path} cannot be read ({error}); run restore fix again with --force") from None


def _read_finding(archive: zipfile.ZipFile, name: str, stored: _StoredFinding) -> Finding:
    finding = Finding(figures=stored.figures, notes=stored.notes)
    with archive.open(f"{name}.npy") as member:
        for start, stop, count in stored.entries:
            finding.arrays.put(start, stop, *(np.lib.format.read_array(member) for _ in range(count)))
    return finding
