"""A job's files on their way to the disk, in an order that a kill cannot wedge."""

import os
import sys
from pathlib import Path
from typing import IO, cast

from msgspec.structs import replace

from restore_cli.basics.version import __version__
from restore_cli.batch.job import Job
from restore_cli.batch.staging import HashingWriter, Staged, Staging
from restore_cli.records.record import FORMAT_VERSION, PIPE, Fingerprint, Record, read_record, relative, table_path
from restore_cli.records.repairs import Repairs, compressed_header, compressed_rows


def new_record(job: Job, source: Fingerprint, lists: dict[str, Fingerprint]) -> Record:
    return Record(
        format=FORMAT_VERSION,
        tool=f"restore {__version__}",
        state="done",
        settings=job.settings.as_json(),
        asked=job.asked,
        overridden=job.overridden,
        input=source,
        lists=lists,
    )


def lock_outputs(job: Job, staging: Staging) -> None:
    if not job.dry_run and (job.input is None or job.input.exists()):
        for target in filter(None, (job.output or job.record, job.removed)):
            staging.lock(target)


class Outputs:
    """Every file stays under its hidden name until `commit`."""

    def __init__(self, job: Job, staging: Staging) -> None:
        self._job, self._staging = job, staging
        self._table = staging.stage(table_path(job.record), job.output or job.record) if job.record else None
        self._audio = staging.stage(job.output) if job.output else HashingWriter(sys.stdout.buffer)
        self._removed = staging.stage(job.removed) if job.removed else None
        self.audio, self.removed = cast(IO[bytes], self._audio), cast(IO[bytes] | None, self._removed)
        if self._table:
            self._table.write(compressed_header())

    def add_rows(self, repairs: Repairs) -> None:
        if self._table:
            self._table.write(compressed_rows(repairs))

    def seal(self, record: Record) -> None:
        """Bring the files to the disk, and enter their fingerprints in the record."""
        audio, removed, table = self._audio, self._removed, self._table
        audio.file.flush()
        record.output = audio.seal(audio.target.name) if isinstance(audio, Staged) else audio.fingerprint(PIPE)
        record.removed = removed.seal(relative(removed.target, self._job.anchor)) if removed else None
        record.table = table.seal(table.target.name) if table else None

    def commit(self, record: Record, replaced: Record | None) -> None:
        """The pending record vouches for both the old output and the new, whichever a kill leaves in place."""
        pending = replace(record, state="pending", replaces=replaced and replace(replaced, replaces=None))
        _write_record(self._job, self._staging, pending)
        for file in (self._table, self._removed, self._audio):
            if isinstance(file, Staged):
                file.commit()
        _write_record(self._job, self._staging, record)


def renew_record(job: Job, staging: Staging, record: Record, is_current: bool) -> None:
    """After a move, or a copy that lost the times, so that the next check need not read again."""

    def renewed(known: Fingerprint, place: Path) -> Fingerprint:
        return replace(known, path=relative(place, job.anchor), mtime_ns=place.stat().st_mtime_ns)

    places = {"input": job.input, "output": job.output}
    if is_current:
        places |= {"removed": job.removed, "table": table_path(job.anchor)}
        asked = record.asked and replace(job.asked, chosen_by=record.asked.chosen_by)
        record = replace(record, asked=asked, overridden=job.overridden)
    files = {name: renewed(getattr(record, name), place) for name, place in places.items() if place}
    paired = ((key, file.path) for key, file in job.paired_with(record) if key)
    lists = {key: renewed(record.lists[key], place) for key, place in paired if record.lists[key].is_still(place)}
    _write_record(job, staging, replace(record, lists=record.lists | lists, error=None, **files))


def record_failure(job: Job, message: str) -> None:
    """A file with no output gets a record of why. An earlier output's record keeps the reason until a run succeeds."""
    assert job.input and job.output and job.record
    with Staging() as staging:
        staging.lock(job.output)
        previous = read_record(job.record)
        if not os.path.lexists(job.output) and (previous is None or previous.state == "failed"):
            record = new_record(job, Fingerprint(relative(job.input, job.record), 0, 0, ""), {})
            _write_record(job, staging, replace(record, state="failed", error=message))
        elif previous and previous.input.path == relative(job.input, job.record) and previous.error != message:
            _write_record(job, staging, replace(previous, error=message))


def _write_record(job: Job, staging: Staging, record: Record) -> None:
    if job.record:
        staging.write(job.record, [record.encode()], job.output)
