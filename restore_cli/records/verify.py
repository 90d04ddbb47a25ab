"""Checking files against their record."""

from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.records.record import PIPE, Fingerprint, read_record, record_path


def problems(path: Path, with_inputs: bool) -> list[str]:
    """What no longer matches the record at `path`. Every byte is read; times are not trusted."""
    try:
        record = read_record(path)
    except RestoreError as error:
        return [str(error)]
    beside = path.with_suffix("")
    if record is None:
        return ["it has no record" if beside.exists() else "it is missing, and so is its record"]
    if record.state == "failed":
        return [f"it was not restored: {record.error}"]
    if record.state == "pending":
        return ["its run was cut short; run restore fix again"]
    assert record.output
    files = {"output": record.output, "table of repairs": record.table}
    # A record vouches for the file that it lies beside, even if it was copied there or the output was a pipe.
    if record_path(beside) == path and beside.is_file():
        files["output"] = Fingerprint(beside.name, record.output.size, 0, record.output.sha256)
    if record.removed and record.removed.location(path).exists():  # a by-product, which may be thrown away
        files["removed audio"] = record.removed
    if with_inputs:
        files |= {"input": record.input} | {f"list ({role})": known for role, known in record.lists.items()}
    return [f"the {what} {fault}" for what, known in files.items() if known and (fault := mismatch(known, path))]


def mismatch(known: Fingerprint, record: Path) -> str | None:
    place = known.location(record)
    try:
        if known.path == PIPE or known.matches(place):
            return None
    except OSError as error:
        return f"{known.path} cannot be read: {error.strerror}"
    return f"{known.path} was altered" if place.exists() else f"{known.path} is missing"
