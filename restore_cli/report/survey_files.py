"""Writing a survey's tables to disk."""

from collections.abc import Sequence
from pathlib import Path

from restore_cli.basics.errors import UsageError
from restore_cli.batch.originals import Originals
from restore_cli.batch.staging import Staging
from restore_cli.report.publish import check_replaceable
from restore_cli.report.survey import CSV_START, Surveyed, survey_csv, survey_table
from restore_cli.report.templating import GENERATOR, render_template

_MARKS = {".csv": CSV_START, ".html": GENERATOR, ".htm": GENERATOR}  # text that identifies an earlier table


def claim_tables(targets: Sequence[Path], force: bool, originals: Originals, staging: Staging) -> None:
    """Check and lock the targets before the survey begins, so that its work is not lost to an unwritable path."""
    originals.check_streams()
    originals.check_targets(*targets)
    for target in targets:
        if target.suffix.lower() not in _MARKS:
            raise UsageError(f"-o {target} must end in .csv or .html; for JSON lines, redirect --json")
        check_replaceable(target, _MARKS[target.suffix.lower()], force, originals)
        staging.lock(target)


def write_tables(targets: Sequence[Path], files: list[Surveyed], title: str, staging: Staging) -> None:
    for target in targets:
        is_csv = target.suffix.lower() == ".csv"
        content = survey_csv(files) if is_csv else render_template("survey.html", name=title, table=survey_table(files))
        staging.write(target, [content])
