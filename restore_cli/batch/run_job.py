"""Doing one job: check, repair, and commit in an order that a kill cannot wedge."""

import logging
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from msgspec.structs import replace

from restore_cli.audio.metadata import kind_of
from restore_cli.audio.output import stored_format
from restore_cli.basics.errors import ChangedError, LockedError, RestoreError, TruncatedError, UsageError
from restore_cli.basics.textfiles import check_size
from restore_cli.basics.version import __version__
from restore_cli.batch.currency import verdict
from restore_cli.batch.guards import check_destinations, claim_outputs
from restore_cli.batch.inputs import Input, listed_damage, open_input
from restore_cli.batch.job import CONTAINERS, Job, Result
from restore_cli.batch.staging import HashingWriter, Staged, Staging
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.driver import examine, repair
from restore_cli.pipeline.render import render
from restore_cli.pipeline.workers import Progress, Workers
from restore_cli.records.record import (
    FORMAT_VERSION,
    PIPE,
    Audio,
    Fingerprint,
    Record,
    fingerprint,
    read_record,
    relative,
    table_path,
)
from restore_cli.records.repairs import compressed_header, compressed_rows
from restore_cli.settings.options import EMBEDDED

SETTLED_AFTER_SECONDS = 60


def run_job(job: Job, progress: Progress | None = None) -> Result:
    """Never raises for a fault of the file, the disk or the user."""
    try:
        check_destinations(job)
        with Staging() as staging:
            return _run(job, staging, Workers(job.threads, progress))
    except LockedError as error:
        return Result(job, "locked", str(error), error_status=error.exit_status)
    except RestoreError as error:
        arriving = isinstance(error, ChangedError) or (isinstance(error, TruncatedError) and _is_recent(job.input))
        if arriving and job.in_collection:
            return Result(job, "waiting", "it is still being copied")
        return failure(job, str(error), error.exit_status)
    except BrokenPipeError:
        return failure(job, "the reader of the output closed it early")
    except OSError as error:
        return failure(job, f"{error.strerror or error}{f' ({error.filename})' if error.filename else ''}")
    except MemoryError:
        return failure(job, "there was not enough memory; lower --jobs")


def run_job_safely(job: Job, progress: Progress | None = None) -> Result:
    """For a collection, where even a bug of ours must not stop the other files."""
    try:
        return run_job(job, progress)
    except Exception as error:
        logging.getLogger("restore").exception("a fault in restore itself; please report it")
        return failure(job, f"internal error: {error!r}")


def failure(job: Job, message: str, status: int = 1) -> Result:
    """In a collection, a file that has no output yet gets a record of why."""
    if job.in_collection and job.input and job.output and job.record and not job.dry_run:
        with suppress(RestoreError, OSError), Staging() as staging:
            check_destinations(job)
            staging.lock(job.output)
            previous = read_record(job.record)
            if not os.path.lexists(job.output) and (previous is None or previous.state == "failed"):
                source = Fingerprint(relative(job.input, job.record), 0, 0, "")
                record = replace(_new_record(job, source, {}), state="failed", error=message)
                staging.write(job.record, [record.encode()], job.output)
    return Result(job, "failed", message, error_status=status)


def _is_recent(path: Path | None) -> bool:
    with suppress(OSError):
        return path is not None and abs(time.time() - path.stat().st_mtime) < SETTLED_AFTER_SECONDS
    return False


def _new_record(job: Job, source: Fingerprint, lists: dict[str, Fingerprint]) -> Record:
    tool = f"restore {__version__}"
    return Record(
        format=FORMAT_VERSION,
        tool=tool,
        state="done",
        settings=job.settings.as_json(),
        asked=job.asked,
        input=source,
        lists=lists,
    )


def _run(job: Job, staging: Staging, workers: Workers) -> Result:
    anchor, lock = job.record or Path("record"), job.output or job.record
    for target in () if job.dry_run else (lock, job.removed):
        if target and (job.input is None or job.input.exists()):
            staging.lock(target)
    if result := verdict(job):
        if result.record and not job.dry_run:
            staging.write(anchor, [_with_present_times(result.record, job, anchor).encode()], lock)
        return result

    given = staging.enter_context(open_input(job.input))
    recording = given.recording
    kind = CONTAINERS[job.output.suffix.lower()] if job.output else kind_of(recording.container) or "wav"
    stored_format(recording, kind)
    # Hashing goes on beside the start of the work, which is otherwise on one core.
    helper = ThreadPoolExecutor(1)
    staging.callback(helper.shutdown, wait=False)
    hashing = helper.submit(given.fingerprint, anchor)
    # Lists are fingerprinted before they are read, so that an edit in between shows as a change.
    lists = {role: _list_fingerprint(role, path, anchor) for role, path in job.lists.items() if role != EMBEDDED}
    context = Context(listed_damage(recording, job.lists, job.settings.kind, job.name), job.settings, workers)
    source = hashing.result() if given.piped else Fingerprint(relative(job.input or anchor, anchor), 0, 0, "")
    record = _new_record(job, source, lists | ({EMBEDDED: source} if EMBEDDED in job.lists else {}))
    owner = claim_outputs(job, source, record.lists)
    record.audio, record.totals = Audio(recording.rate, recording.channels, recording.frames), context.ledger.totals
    record.left_alone, record.notes = context.ledger.left_alone, context.ledger.notes
    if job.dry_run:
        examine(recording, context, job.removals)
        return Result(job, "planned", record=record)

    staged = _stage_outputs(job, given, context, kind, staging, record)
    record.input = hashing.result()
    record.lists = {role: record.input if role == EMBEDDED else known for role, known in record.lists.items()}
    _commit(job, given, staging, staged, record, owner)
    return Result(job, "done", record=record)


def _stage_outputs(
    job: Job, given: Input, context: Context, kind: str, staging: Staging, record: Record
) -> list[Staged]:
    """Repair, write every file under its hidden name, and enter its fingerprint in the record."""
    table = staging.stage(table_path(job.record), job.output or job.record) if job.record else None
    if table:
        table.write(compressed_header())
        context.ledger.on_rows = lambda repairs: table.write(compressed_rows(repairs))
    repaired = repair(given.recording, context, job.removals)
    out = staging.stage(job.output) if job.output else HashingWriter(sys.stdout.buffer)
    removed = staging.stage(job.removed) if job.removed else None
    render(given.recording, repaired, context, kind, cast(IO[bytes], out), cast(IO[bytes] | None, removed), given.piped)
    out.file.flush()
    record.output = out.seal(out.target.name) if isinstance(out, Staged) else out.fingerprint(PIPE)
    record.removed = removed.seal(relative(removed.target, job.record or removed.target)) if removed else None
    record.table = table.seal(table.target.name) if table else None
    return [each for each in (table, removed, out) if isinstance(each, Staged)]


def _commit(
    job: Job, given: Input, staging: Staging, files: list[Staged], record: Record, owner: Record | None
) -> None:
    """The pending record vouches for both the old output and the new, whichever a kill leaves in place."""
    if given.has_changed():
        raise ChangedError("it changed while it was read; run again when it is complete")
    if job.record:
        pending = replace(record, state="pending", replaces=owner and replace(owner, replaces=None))
        staging.write(job.record, [pending.encode()], job.output)
    for file in files:
        file.commit()
    if job.record:
        staging.write(job.record, [record.encode()], job.output)


def _list_fingerprint(role: str, path: Path, record: Path) -> Fingerprint:
    if not path.is_file():
        raise UsageError(f"{path} is not a file; check the name, or save the list first if it comes from a pipe")
    if role != "mask":
        check_size(path)
    return fingerprint(path, record)


def _with_present_times(record: Record, job: Job, path: Path) -> Record:
    """After a copy that kept the content but not the times, so that the next check need not read again."""

    def renewed(known: Fingerprint, place: Path) -> Fingerprint:
        return replace(known, path=relative(place, path), mtime_ns=place.stat().st_mtime_ns)

    places = {"input": job.input, "output": job.output, "removed": job.removed, "table": table_path(path)}
    files = {name: renewed(getattr(record, name), place) for name, place in places.items() if place and place.exists()}
    lists = {key: renewed(known, job.lists[key]) if key in job.lists else known for key, known in record.lists.items()}
    return replace(record, lists=lists, **files)
