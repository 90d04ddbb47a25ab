"""`restore survey`."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from restore_cli.basics.options import Section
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
    option_files,
    quiet_option,
    request_from,
    scheduler_option,
    settings_from,
    settings_options,
)

if TYPE_CHECKING:
    from restore_cli.batch.job import JobResult
    from restore_cli.batch.plan import Plan
    from restore_cli.report.survey import Surveyed


@click.command(cls=CommandWithSections, short_help="Say what is wrong with each file, and what to run.")
@click.argument("inputs", metavar="PATHS...", nargs=-1, type=NAME)
@click.option(
    "--output",
    "-o",
    "tables",
    type=FILE,
    multiple=True,
    help="Write the table to a .csv or .html file. May be repeated.",
)
@settings_options("channels", "sensitivity", "eq")
@choosing_options
@force_option
@jobs_option
@scheduler_option
@json_option
@quiet_option
@option_in(Section.RUNNING, "--verbose", "-v", is_flag=True, help="Name the files that were skipped.")
def survey(inputs: tuple[str, ...], tables: tuple[Path, ...], quiet: bool, as_json: bool, **options: Any) -> None:
    """Find and measure the damage in PATHS (files, folders, or - for stdin), worst first. No audio is written.

    \b
      restore survey side.wav
      restore survey archive/ -o survey.csv -o survey.html
    """
    from restore_cli.batch.job import Job
    from restore_cli.batch.originals import Originals, real
    from restore_cli.batch.staging import Staging
    from restore_cli.batch.survey_plan import plan_survey
    from restore_cli.cli.summary import say_skipped
    from restore_cli.report.survey import survey_lines, worst_first
    from restore_cli.report.survey_files import claim_tables, write_tables

    request = request_from(inputs, None, options, "survey")
    show_notices(quiet)
    settings, asked = settings_from(options), asked_from(options)
    plan = plan_survey(request, Job(None, None, None, settings, asked, (), dry_run=True, only_surveys=True))
    originals = Originals([*option_files(options), *(path for job in plan.jobs for path in job.sources)])
    with Staging() as staging:
        claim_tables(tables, options["force"], originals, staging)
        files = worst_first(_run(plan, quiet, as_json, options))
        title = ", ".join(real(Path(name)).name for name in inputs[:3]) + ", \u2026" * (len(inputs) > 3)
        write_tables(tables, files, title or "Listed files", staging)
    shown = [file for file in files if file.survey.severity or not quiet]
    if shown and not (tables or as_json):
        click.echo("\n".join(survey_lines(shown)))
    if not quiet:
        say_skipped(plan.skipped, options["verbose"])
        if not request.is_single:
            _say_totals(files)
        for path in tables:
            say(f"wrote {path}")
    failed = [file for file in files if file.survey.state == "failed"]
    for file in failed:
        say(f"restore: {file.name}: {file.survey.words[0]}")
    sys.exit(int(bool(failed)))


def _run(plan: "Plan", quiet: bool, as_json: bool, options: dict[str, Any]) -> "Iterator[Surveyed]":
    from restore_cli.batch.runner import run_plan
    from restore_cli.report.survey import Surveyed

    bar = Bar(quiet)
    with closing(bar), closing(run_plan(plan, None, options["jobs"], options["scheduler"], bar)) as results:
        for result in results:
            bar.finish(result.job)
            file = Surveyed.of(result)
            if as_json:
                click.echo(json.dumps(_fields(result, file)))
            yield file


def _say_totals(files: "list[Surveyed]") -> None:
    from restore_cli.records.wording import counted

    def listed(counts: Counter[str], wording: str) -> str:
        return ", ".join(wording.format(word, count) for word, count in counts.items())

    states = listed(Counter(file.survey.state for file in files), "{1:,} {0}")
    say(f"{counted(len(files), 'file')}: {states}" if files else "no audio files to survey")
    if found := Counter(name for file in files for name in file.survey.found):
        kinds = listed(Counter(dict(found.most_common())), "{0} in {1:,}")
        say(f"{kinds}; restore fix --profile auto repairs each file as suggested")


def _fields(result: "JobResult", file: "Surveyed") -> dict[str, object]:
    return {
        "input": file.name,
        "status": result.status,
        "message": result.message or None,
        "state": file.survey.state,
        "found": file.survey.found,
        "probabilities": file.survey.probabilities,
        "faults": file.survey.faults,
        "advice": file.survey.advice,
        "programme": file.survey.programme,
        "measures": file.survey.measures,
        "suggested": file.survey.suggested,
        "words": file.survey.words,
    }
