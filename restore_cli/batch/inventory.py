"""The records that a folder of outputs has, or should have."""

from pathlib import Path
from typing import NamedTuple

from restore_cli.batch.originals import Originals
from restore_cli.batch.tree import (
    Skip,
    find_records,
    is_audio,
    is_record_name,
    readable_record,
    records_of_folder,
    walk,
)
from restore_cli.records.record import findings_path, record_path, table_path

_COMPANION_SUFFIXES = [path(Path("_.json")).name.removeprefix("_") for path in (table_path, findings_path)]


class Inventory(NamedTuple):
    records: list[Path]  # including those that are missing
    unreadable: dict[Path, str]  # folders, with the reason


def take_inventory(paths: tuple[Path, ...]) -> Inventory:
    """The records for `restore verify` to check.

    Every audio file should have one, unless another record lists it as its input, mask, part or removed audio.
    """
    records, unreadable, unrecorded = dict[Path, None](), {}, []
    for path in paths:
        if not path.is_dir():
            records[find_records(path)[0]] = None
            continue
        records |= dict.fromkeys(records_of_folder(path))
        for entry in walk(path):
            name = entry.path.name
            if entry.error:
                unreadable[entry.path] = entry.error
            elif entry.is_folder or name.startswith("._") or entry.skip is Skip.NOT_AUDIO:
                continue
            elif is_record_name(entry.path):  # hidden ones too, since `restore fix .a.wav` makes such
                records[entry.path] = None
            elif expected := _record_of_companion(entry.path):
                records[expected] = None
            elif not entry.skip and is_audio(entry.path):
                unrecorded.append(entry.path)
    unrecorded = [path for path in unrecorded if record_path(path) not in records]
    accounted_for = Originals(
        known.location(path)
        for path in (records if unrecorded else ())
        if (record := readable_record(path))
        for known in record.fingerprints()
        if known is not record.output
    )
    return Inventory(sorted([*records, *(record_path(p) for p in unrecorded if not accounted_for.find(p))]), unreadable)


def _record_of_companion(path: Path) -> Path | None:
    """The record that a table or a file of findings is named after. Either shows that there should be one."""
    names = (path.name.removesuffix(suffix) for suffix in _COMPANION_SUFFIXES if path.name.endswith(suffix))
    return next(filter(is_record_name, (path.with_name(name + ".json") for name in names)), None)
