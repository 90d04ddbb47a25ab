"""Writing a job's files and its record, so that the next run can carry on after a kill at any point."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, cast

from msgspec.structs import replace

from restore_cli.basics.errors import RestoreError
from restore_cli.basics.platforms import delete
from restore_cli.basics.version import __version__
from restore_cli.batch.guards import EarlierRun
from restore_cli.batch.job import Job
from restore_cli.batch.originals import Originals
from restore_cli.batch.staging import HashingWriter, Staged, Staging, check_can_replace
from restore_cli.records.record import (
    FORMAT_VERSION,
    OUTPUT,
    PIPE,
    TABLE,
    Fingerprint,
    Record,
    Track,
    is_restored_audio,
    parts_folder,
    read_record,
    relative,
)
from restore_cli.records.repairs import Repairs, compressed_header, compressed_rows
from restore_cli.tracks.names import track_roles


def new_record(job: Job, source: Fingerprint, lists: dict[str, Fingerprint]) -> Record:
    return Record(
        format=FORMAT_VERSION,
        tool=f"restore {__version__}",
        created=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        state="done",
        settings=job.settings.as_json(),
        asked=job.asked,
        overridden=job.overridden,
        input=source,
        checksums=job.checksum_texts,
        lists=lists,
    )


def lock_outputs(job: Job, staging: Staging) -> None:
    if not job.dry_run and (job.input is None or job.input.exists()):
        for target in filter(None, (job.output or job.record, job.removed)):
            staging.lock(target)


class Outputs:
    """The files of one job, by role. Each stays under a hidden name until `commit`."""

    def __init__(self, job: Job, staging: Staging, earlier: EarlierRun) -> None:
        self._job, self._staging, self._earlier = job, staging, earlier
        self._files: dict[str, HashingWriter] = {}
        check_can_replace(*filter(None, map(job.path_of, earlier.unaltered)))  # before the long work
        self._table = self.open(TABLE)
        if self._table:
            self._table.write(compressed_header())

    def open(self, role: str) -> IO[bytes] | None:
        """A stream for the file of this role, or None if the job has no place for it. It cannot seek."""
        job, path = self._job, self._job.path_of(role)
        if path:
            taken = (file.target for file in self._files.values() if isinstance(file, Staged))
            Originals(job.sources).check_targets(path, *taken)
            self._earlier.check_may_write(role)
            # The hidden file lies beside a lock that is held, which is how `sweep` knows when it is abandoned.
            self._files[role] = self._staging.stage(path, path if path == job.removed else job.output or job.record)
        elif role == OUTPUT:
            self._files[role] = HashingWriter(sys.stdout.buffer)
        return cast(IO[bytes] | None, self._files.get(role))

    @contextmanager
    def writing(self, role: str) -> Iterator[IO[bytes]]:
        """For restored audio. The file is closed at the end, since a job may have hundreds."""
        stream = self.open(role)
        assert stream
        yield stream
        if isinstance(file := self._files[role], Staged):
            file.seal(role)

    def check_room_for(self, tracks: list[Track]) -> None:
        """Refuse, before the long work, what `open` would refuse after it."""
        folder, roles = parts_folder(self._job.anchor), track_roles(tracks, self._job.anchor)
        if os.path.lexists(folder) and not folder.is_dir():
            raise RestoreError(f"{folder} is in the way of the folder of tracks; choose another name with -o")
        Originals(self._job.sources).check_targets(*filter(None, map(self._job.path_of, roles)))
        for role in roles:
            self._earlier.check_may_write(role)

    def add_rows(self, repairs: Repairs) -> None:
        if self._table:
            self._table.write(compressed_rows(repairs))

    def seal(self, record: Record) -> Record:
        """Bring the files to the disk, and return the record with their fingerprints."""

        def sealed(file: HashingWriter) -> Fingerprint:
            if isinstance(file, Staged):
                return file.seal(relative(file.target, self._job.anchor))
            file.file.flush()
            return file.fingerprint(PIPE)

        return record.with_written({role: sealed(file) for role, file in self._files.items()})

    def commit(self, record: Record) -> bool:
        """Put the files in place of the earlier run's. Returns whether that replaced any restored audio.

        Until all are in place the record is `pending`, and vouches for the old files as well as the new.
        """
        job, obsolete = self._job, self._earlier.obsolete(self._files)
        staged = {role: file for role, file in self._files.items() if isinstance(file, Staged)}
        had_audio = any(map(is_restored_audio, self._earlier.unaltered)) or any(
            os.path.lexists(file.target) for role, file in staged.items() if is_restored_audio(role)
        )
        check_can_replace(*obsolete, *(file.target for file in staged.values()))  # while the old files are all there
        for file in staged.values():
            file.target.parent.mkdir(exist_ok=True)
        _write_record(job, self._staging, replace(record, state="pending", replaces=self._earlier.record))
        for path in obsolete:  # first, since a new name may differ from an old one only in letter case
            delete(path)
        for role in sorted(staged, key=is_restored_audio):  # the audio last, for programs that watch for it
            staged[role].commit()
        if any(path.parent == parts_folder(job.anchor) for path in obsolete):
            with suppress(OSError):  # it goes only if it is empty
                parts_folder(job.anchor).rmdir()
        _write_record(job, self._staging, record)
        return had_audio


def renew_record(job: Job, staging: Staging, record: Record, is_current: bool) -> None:
    """Store today's paths and times after a move or a copy, so that the next run need not hash the files again.

    Unless the output `is_current`, another command made it, and only its input, lists and audio were checked.
    """

    def renewed(known: Fingerprint, path: Path) -> Fingerprint:
        return replace(known, path=relative(path, job.anchor), mtime_ns=path.stat().st_mtime_ns)

    assert job.input
    written = {
        role: renewed(known, path) if (path := job.path_of(role)) and (is_current or is_restored_audio(role)) else known
        for role, known in record.written.items()
    }
    lists = {
        key: renewed(known, file.path) if (file := job.lists_by_key.get(key)) and known.is_still(file.path) else known
        for key, known in record.lists.items()
    }
    if is_current:
        record = replace(record, asked=replace(job.asked, chosen_by=record.asked.chosen_by), overridden=job.overridden)
    record = replace(record.with_written(written), input=renewed(record.input, job.input), lists=lists)
    _write_record(job, staging, replace(record, checksums=job.checksum_texts, error=None))


def record_failure(job: Job, message: str) -> None:
    """Store why a job failed, for the report.

    With no earlier output, it gets a `failed` record. Otherwise that output's record has `error` until a run succeeds.
    """
    assert job.input and job.output and job.record
    with Staging() as staging:
        staging.lock(job.output)
        previous = read_record(job.record)
        if not os.path.lexists(job.output) and (previous is None or previous.state == "failed"):
            record = new_record(job, Fingerprint(relative(job.input, job.record), 0, 0, ""), {})
            _write_record(job, staging, replace(record, state="failed", checksums=[], error=message))
        elif previous and previous.input.path == relative(job.input, job.record) and previous.error != message:
            _write_record(job, staging, replace(previous, error=message))


def _write_record(job: Job, staging: Staging, record: Record) -> None:
    if job.record:
        staging.write(job.record, [record.encode()], job.output)
