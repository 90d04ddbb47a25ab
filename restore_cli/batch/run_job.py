"""Doing one job: read its lists, see whether it is due, repair, and turn any fault into a result."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from restore_cli.audio.lossy import nearest_rate
from restore_cli.audio.metadata import file_type_of
from restore_cli.audio.output import stored_format
from restore_cli.audio.recording import Recording
from restore_cli.audio.tagging import with_tags
from restore_cli.basics.errors import ChangedError, LockedError, RestoreError, TruncatedError
from restore_cli.basics.platforms import is_closed_pipe
from restore_cli.batch.album import Album, check_splittable, read_album, tagged_tracks
from restore_cli.batch.guards import EarlierRun, check_delivery, check_destinations
from restore_cli.batch.inputs import Input, open_input
from restore_cli.batch.job import CONTAINERS, Job, JobResult
from restore_cli.batch.list_files import ALBUM_ROLES, ListFile
from restore_cli.batch.listed import Lists, list_fingerprints, with_lists_saved_since
from restore_cli.batch.outputs import Outputs, lock_outputs, new_record, record_failure, renew_record
from restore_cli.batch.staging import Staging
from restore_cli.batch.up_to_date import result_if_not_due
from restore_cli.pipeline.context import Context, Purpose
from restore_cli.pipeline.cutting import frames_of_tracks
from restore_cli.pipeline.driver import restore
from restore_cli.pipeline.finding import write_findings
from restore_cli.pipeline.render import Piece, render
from restore_cli.pipeline.transformed import transformed
from restore_cli.records.record import (
    FINDINGS,
    OUTPUT,
    REMOVED,
    Audio,
    Fingerprint,
    Record,
    relative,
)
from restore_cli.settings.profiles import open_settings
from restore_cli.streaming.workers import Progress, Workers
from restore_cli.tracks.names import track_roles

SETTLED_AFTER_SECONDS = 60


def run_job(job: Job, progress: Progress | None = None) -> JobResult:
    """Never raises for a fault of the file, the disk or the user."""
    try:
        check_destinations(job)
        with Staging() as staging:
            return _run(job, staging, Workers(job.threads, progress))
    except LockedError as error:
        return JobResult(job, "locked", str(error), error_status=error.exit_status)
    except RestoreError as error:
        arriving = isinstance(error, ChangedError) or (isinstance(error, TruncatedError) and _is_recent(job.input))
        if arriving and job.in_collection and not job.only_surveys:
            return JobResult(job, "waiting", "it is still being copied")
        return replace(failure(job, str(error), error.exit_status), fault=error.fault)
    except OSError as error:
        if job.output is None and is_closed_pipe(error):
            return failure(job, "the reader of the output closed it early")
        return failure(job, f"{error.strerror or error}{f' ({error.filename})' if error.filename else ''}")
    except MemoryError:
        return failure(job, "there was not enough memory; lower --jobs")


def run_job_safely(job: Job, progress: Progress | None = None) -> JobResult:
    """For a collection, where even a bug of ours must not stop the other files."""
    try:
        return run_job(job, progress)
    except Exception as error:
        logging.getLogger("restore").exception("a fault in restore itself; please report it")
        return failure(job, f"internal error: {error!r}")


def failure(job: Job, message: str, status: int = 1) -> JobResult:
    if job.in_collection and not job.dry_run:
        with suppress(RestoreError, OSError):
            check_destinations(job)
            record_failure(job, message)
    return JobResult(job, "failed", message, error_status=status)


def _is_recent(path: Path | None) -> bool:
    with suppress(OSError):
        return path is not None and abs(time.time() - path.stat().st_mtime) < SETTLED_AFTER_SECONDS
    return False


def _run(job: Job, staging: Staging, workers: Workers) -> JobResult:
    lock_outputs(job, staging)
    job = with_lists_saved_since(job)
    # Lists are fingerprinted before they are read, so that an edit in between shows as a change.
    fingerprints = list_fingerprints(job)
    lists = Lists(job.lists, job.input, job.output)
    job = lists.over(job)
    if job.settings.split and not job.only_surveys:
        check_splittable(job.output)
        fingerprints |= list_fingerprints(job, ALBUM_ROLES)
    check_delivery(job)
    if result := result_if_not_due(job):
        if result.record and not job.dry_run:
            renew_record(job, staging, result.record, result.status == "current")
        return result
    given = staging.enter_context(open_input(job.input))
    if job.only_surveys:
        from restore_cli.surveying.examination import survey

        return JobResult(job, "done", survey=survey(given.recording, job.settings, workers))
    return _restore(job, given, lists, fingerprints, staging, workers)


def _restore(
    job: Job, given: Input, lists: Lists, fingerprints: dict[ListFile, Fingerprint], staging: Staging, workers: Workers
) -> JobResult:
    recording = given.recording
    file_type = _file_type(job, recording)
    if job.settings.rate is None and (rate := nearest_rate(file_type, recording.rate)) != recording.rate:
        job = replace(job, settings=job.settings.with_values({"rate": rate}))
    shape = transformed(recording, job.settings)
    stored_format(recording, file_type, shape.channels, shape.rate, job.settings.bits)  # refuses before the long work
    hashing = _start_hashing(job, given, staging)

    def by_key(source: Fingerprint) -> dict[str, Fingerprint]:
        return {key: fingerprints.get(file, source) for key, file in job.lists_by_key.items()}

    chosen = job.settings.chosen_channels(recording.channels)
    damage = lists.damage(recording, job.settings.kind, "kind" in job.asked.settings | lists.settings, chosen)
    album = read_album(job.lists, job.input, lists.tracks) if job.settings.split else Album()
    with_tags(recording, {}, album.cover)  # refuses a broken picture before the long work
    context = Context.of(
        recording,
        job.settings,
        workers,
        damage=damage,
        listed_tracks=album.tracks,
        purpose=Purpose.DRY_RUN if job.dry_run else Purpose.REPAIR,
        open_settings=open_settings(job.asked.profile, job.asked.settings | lists.settings),
        speaker_mask=recording.extras.speakers.mask,
    )
    removals = [name for name in job.removals if name not in lists.settles]
    source = hashing.result() if given.piped else Fingerprint(relative(job.input or job.anchor, job.anchor), 0, 0, "")
    earlier = EarlierRun(job, source, by_key(source))
    record = _opened_record(job, source, recording, context)
    record.notes += recording.extras.notes + album.notes
    record.empty_lists = [key for key, file in job.lists_by_key.items() if file in lists.empty]
    if settled := [name for name in job.removals if name not in removals]:
        record.notes.append(f"its list settles {' and '.join(settled)}, so no more were looked for")
    outputs = None if job.dry_run else Outputs(job, staging, earlier)
    context.ledger.on_rows = outputs.add_rows if outputs else None
    context.ledger.on_tracks = outputs.check_room_for if outputs else None
    repaired = restore(context, removals)
    record.tracks, record.kept = context.ledger.tracks, context.ledger.kept
    record.settings = job.settings.with_values(context.ledger.chosen_settings).as_json()
    if outputs is None:
        return JobResult(job, "planned", record=record)

    if record.tracks:
        tagged = tagged_tracks(recording, album, record.tracks, job.settings.tags or {})
        stretches = frames_of_tracks(repaired, record.tracks, recording.rate)
        writers = (partial(outputs.writing, role) for role in track_roles(record.tracks, job.anchor))
        pieces = [Piece(*each, is_track=True) for each in zip(tagged, stretches, writers)]
    else:
        pieces = [Piece(recording, range(repaired.frames), partial(outputs.writing, OUTPUT))]
    render(recording, repaired, context, file_type, pieces, outputs.open(REMOVED), given.piped)
    if context.ledger.findings and (file := outputs.open(FINDINGS)):
        write_findings(context.ledger.findings, file)
    record = outputs.seal(record)
    record.input, record.lists = hashing.result(), by_key(hashing.result())
    if given.has_changed():
        raise ChangedError("it changed while it was read; run again when it is complete")
    return JobResult(job, "done", record=record, has_replaced=outputs.commit(record))


def _file_type(job: Job, recording: Recording) -> str:
    if job.output:
        return CONTAINERS[job.output.suffix.lower()]
    return job.settings.format or file_type_of(recording.container) or "wav"


def _start_hashing(job: Job, given: Input, staging: Staging) -> Future[Fingerprint]:
    """It goes on beside the start of the work, which is otherwise on one core."""
    helper = ThreadPoolExecutor(1)
    staging.callback(helper.shutdown, wait=False)
    return helper.submit(given.fingerprint, job.anchor)


def _opened_record(job: Job, source: Fingerprint, recording: Recording, context: Context) -> Record:
    """It shares its totals and notes with the ledger, so they fill as the work goes on."""
    record, ledger = new_record(job, source, {}), context.ledger
    record.audio = Audio(recording.rate, recording.channels, recording.frames)
    record.totals, record.left_alone, record.notes = ledger.totals, ledger.left_alone, ledger.notes
    return record
