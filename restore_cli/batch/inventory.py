"""The records that a folder of outputs has, or should have."""

from pathlib import Path
from typing import NamedTuple

from restore_cli.batch.originals import Originals
from restore_cli.batch.tree import Skip, find_records, is_audio, is_record_name, readable_record, walk
from restore_cli.records.record import findings_path, record_path, table_path

_COMPANION_SUFFIXES = [path(Path("_.json")).name.removeprefix("_") for path in (table_path, findings_path)]


class Inventory(NamedTuple):
    records: list[Path]  # whether or not they exist
    unreadable: dict[Path, str]  # folders


def take_inventory(paths: tuple[Path, ...]) -> Inventory:
    """Audio needs a record, unless another record names it as its input, its mask, a part or what it removed."""
    records, unreadable, unrecorded = dict[Path, None](), {}, []
    for path in paths:
        if not path.is_dir():
            records[find_records(path)[0]] = None
            continue
        for entry in walk(path):
            name = entry.path.name
            if entry.error:
                unreadable[entry.path] = entry.error
            elif entry.is_folder or name.startswith("._") or entry.skip is Skip.NOT_AUDIO:
                continue
            elif is_record_name(entry.path):  # an output may have a hidden name, if its input was named
                records[entry.path] = None
            elif record := _record_of_companion(entry.path):
                records[record] = None
            elif not entry.skip and is_audio(entry.path):
                unrecorded.append(entry.path)
    unrecorded = [path for path in unrecorded if record_path(path) not in records]
    accounted_for = Originals(
        known.location(path)
        for path in (records if unrecorded else ())
        if (vouching := readable_record(path))
        for known in vouching.fingerprints()
        if known is not vouching.output
    )
    return Inventory(sorted([*records, *(record_path(p) for p in unrecorded if not accounted_for.find(p))]), unreadable)


def _record_of_companion(path: Path) -> Path | None:
    """The record that a table or a file of findings is named after. Either shows that there should be one."""
    names = (path.name.removesuffix(suffix) for suffix in _COMPANION_SUFFIXES if path.name.endswith(suffix))
    return next(filter(is_record_name, (path.with_name(name + ".json") for name in names)), None)
