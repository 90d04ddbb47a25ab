"""`restore fix`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from restore_cli.basics.errors import UsageError
from restore_cli.basics.options import Section
from restore_cli.basics.shell import command_line
from restore_cli.cli.console import Bar, say, show_notices
from restore_cli.cli.help import CommandWithSections, option_in
from restore_cli.cli.options import (
    FILE,
    NAME,
    asked_from,
    choosing_options,
    force_option,
    jobs_option,
    json_option,
    list_options,
    lists_from,
    option_files,
    quiet_option,
    request_from,
    scheduler_option,
    settings_from,
    settings_options,
)
from restore_cli.settings.options import parse_option


@click.command(cls=CommandWithSections, short_help="Repair files, folders or a pipe.")
@click.argument("inputs", nargs=-1, type=NAME)
@click.option(
    "--output", "-o", type=NAME, help="A file, a folder, or - for stdout. Default: NAME.restored.EXT beside the input."
)
@list_options
@settings_options()
@option_in(
    Section.TRACKS,
    "--tracks",
    type=FILE,
    metavar="FILE",
    help="Split by this cue sheet, Audacity label file, or list of titles and lengths.",
)
@option_in(
    Section.OUTPUT,
    "--removed",
    type=FILE,
    metavar="FILE",
    help="Also write what was removed (input minus output), as float WAV.",
)
@option_in(
    Section.OUTPUT, "--record", type=FILE, metavar="FILE", help="With -o -, where to write the record of the run."
)
@choosing_options
@force_option
@option_in(Section.FILES, "--redo-older", is_flag=True, help="Also redo outputs that an older version of restore made.")
@click.option("--dry-run", "-n", is_flag=True, help="Check everything and say what would be repaired; write nothing.")
@quiet_option
@option_in(Section.RUNNING, "--verbose", "-v", is_flag=True, help="Say what was done to every file.")
@json_option
@jobs_option
@scheduler_option
def fix(inputs: tuple[str, ...], output: str | None, **options: Any) -> None:
    """Repair INPUTS: files, folders, or - for stdin. The input is never changed.

    With no options, clicks are found and removed. With --gaps or --mask, only that damage is repaired.

    \b
      restore fix side.wav
      restore fix song.wav --gaps gaps.yaml
      restore fix tape.wav --remove hiss,hum
      restore fix archive/ -o restored/ --profile auto
      restore fix 78s/ -o access/ --profile access-shellac
      restore fix side.wav -o album/ --profile access-vinyl --trim --split
    """
    from restore_cli.batch.job import Job
    from restore_cli.batch.plan import plan_jobs, shut_out_lists
    from restore_cli.batch.runner import run_plan
    from restore_cli.cli.idle import check_idle_settings
    from restore_cli.cli.summary import Summary

    request = request_from(inputs, output, options, "repair")
    show_notices(options["quiet"])
    if options["tracks"] and options["split"] is None:
        options["split"] = True
    template = Job(
        input=None,
        output=None,
        record=options["record"],
        settings=settings_from(options),
        asked=asked_from(options),
        lists=lists_from(options),
        removed=options["removed"],
        force=options["force"],
        dry_run=options["dry_run"],
        redo_older=options["redo_older"],
        option_files=option_files(options),
    )
    plan = plan_jobs(request, template)
    if request.is_single:
        _check_single(plan.jobs[0].output, options)
        for file in () if options["quiet"] else shut_out_lists(plan.jobs[0]):
            option = command_line(["--mask" if file.is_mask else "--gaps", str(file.path)])
            advice = (
                "" if file.is_mask and options["mask"] else f"; to use it too, add {option}"
            )  # --mask takes one file
            say(f"{file.path} is not read, since the damage is given{advice}")
    if plan.jobs:
        check_idle_settings(options, template.settings, [file for job in plan.jobs for file in job.lists])
    summary = Summary(request.is_single, options["quiet"], options["verbose"], options["as_json"], plan.skipped)
    bar = Bar(options["quiet"])
    folder = None if request.is_single else request.output_folder
    with closing(bar), closing(run_plan(plan, folder, options["jobs"], options["scheduler"], bar)) as results:
        for result in results:
            bar.finish(result.job)
            summary.add(result)
    sys.exit(summary.close())


def _check_single(output: Path | None, options: dict[str, Any]) -> None:
    from restore_cli.batch.job import CONTAINERS

    if output is None and options["as_json"]:
        raise UsageError("--json and the audio cannot share stdout; use --record FILE instead")
    if output is None and sys.stdout.isatty() and not options["dry_run"]:
        raise UsageError("audio cannot go to a terminal; pipe it on, or give -o a file")
    asked = options["format"] and parse_option("format", options["format"])
    if output and asked and asked != CONTAINERS[output.suffix.lower()]:
        raise UsageError(f"--format {asked} and -o {output} disagree; leave --format out, or end the name in .{asked}")
