"""The job that made an output, rebuilt from its record and the lists that lie beside its files today."""

from dataclasses import replace
from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.batch.job import Job, JobResult
from restore_cli.batch.list_files import NAMED_ROLES, ListFile, Role
from restore_cli.batch.plan import NearbyFiles, with_files
from restore_cli.batch.sidecars import named_in_full
from restore_cli.records.list_keys import role_in
from restore_cli.records.record import PIPE, Record, read_record, record_path
from restore_cli.settings.options import Settings, Unnamed
from restore_cli.settings.profiles import AUTO, read_profile
from restore_cli.streaming.workers import Progress


def own_list(output: Path) -> Path:
    """The list in which a review saves its decisions about this output. It may not exist yet."""
    job = recorded_job(output, _record_of(output), NearbyFiles())
    beside = (file for file in job.lists if file.role is Role.OUTPUT_SIDECAR and file.is_text)
    unshared = [file.path for file in beside if not (file.rivals or file.doubt or file.is_for_another_format(output))]
    return unshared[-1] if unshared else named_in_full(output)


def redo(
    output: Path, threads: int = 1, progress: Progress | None = None, moved_input: Path | None = None
) -> JobResult:
    """Make an output again with today's lists. The command that first made it will find it up to date."""
    from restore_cli.batch.run_job import run_job  # slow to load, and `verify` does without it

    job = recorded_job(output, _record_of(output), NearbyFiles(), moved_input)
    if job.input is None:
        raise RestoreError(f"the input of {output} came from a pipe; run that command again")
    if job.is_auto:  # the survey starts from what was asked for, and not from what it chose last time
        job = replace(job, settings=Settings.from_json(read_profile(AUTO) | job.asked.settings))
    return run_job(replace(job, threads=threads), progress)


def recorded_job(output: Path, record: Record, near: NearbyFiles, moved_input: Path | None = None) -> Job:
    """The job has the settings of the profile and the command line. `Lists.over` adds those of its lists."""
    anchor = record_path(output)
    source = moved_input or (None if record.input.path == PIPE else record.input.location(anchor))
    given = tuple(
        ListFile(role, known.location(anchor))
        for key, known in record.lists.items()
        for role in Role
        if role == role_in(key) and role in NAMED_ROLES
    )
    settings = Settings.from_json(record.base_settings)
    asked = record.asked
    if settings.remove and not Settings().with_values({"remove": asked.settings.get("remove")}).named:
        settings = settings.with_values({"remove": Unnamed(settings.remove)})
    removed = record.removed and record.removed.location(anchor)
    template = Job(None, None, None, settings, asked, given, removed if removed and removed.exists() else None)
    return with_files(template, near, source, output, asked.chosen_by)


def _record_of(output: Path) -> Record:
    record = read_record(record_path(output))
    if record is None:
        raise RestoreError(f"{output} has no record; name an output of restore fix")
    return record
