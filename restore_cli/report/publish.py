"""Writing reports to disk: where they go, and what they may replace."""

import os
from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.batch.originals import Originals
from restore_cli.batch.staging import Staging
from restore_cli.batch.tree import files_named_by, find_records
from restore_cli.report.overview import CSV_START, UNPLAYABLE_STATES, overview_table, rank, worst_first
from restore_cli.report.table import link_to
from restore_cli.report.templating import GENERATOR, render_template
from restore_cli.report.waiting import waiting_rows
from restore_cli.streaming.workers import Workers

OVERVIEW_NAME = "report.html"
HEAD_BYTES = 2**16  # enough of a page to get past its style sheet to its first link


def publish_page(
    output: Path,
    target: Path | None,
    moved_input: Path | None,
    force: bool,
    workers: Workers,
    overview: Path | None = None,
) -> Path:
    from restore_cli.report.page import page
    from restore_cli.report.repaired_file import open_repaired_file

    (record,) = find_records(output)
    target = target or _page_path(record)
    originals = Originals([*files_named_by([record]), *filter(None, [moved_input])])
    check_replaceable(target, GENERATOR, force, originals)
    with open_repaired_file(record, moved_input) as repaired:
        overview = overview or _overview_above(record)
        _write(target, page(repaired, workers, link_to(overview, target) if overview else None))
    return target


def publish_collection(
    folder: Path, target: Path | None, pages: int, force: bool, workers: Workers
) -> tuple[Path, list[str]]:
    """Returns the overview's path, and why any file's page could not be made."""
    records = find_records(folder)
    lines = worst_first(records, folder)
    if not lines:
        raise RestoreError(
            f"{folder} holds no records of files that are still there; name a folder of outputs from restore fix"
        )
    target = target or folder / OVERVIEW_NAME
    table, problems = target.with_suffix(".csv"), []
    originals = Originals(files_named_by(record for _, record in lines))
    check_replaceable(target, GENERATOR, force, originals)
    check_replaceable(table, CSV_START, force, originals)
    due = [
        record
        for record in [record for line, record in lines if line.state not in UNPLAYABLE_STATES][:pages]
        if force or not (_has_page(record) and _links_to(_page_path(record), target))
    ]
    for done, record in enumerate(due, 1):
        try:
            publish_page(record, None, None, force, Workers(workers.threads), target)
        except (RestoreError, OSError) as error:
            problems.append(f"no page for {str(record).removesuffix('.json')}: {error}")
        if workers.progress:
            workers.progress("pages", done / len(due))
    rows = [row._replace(link=link_to(_page_path(path), target)) if _has_page(path) else row for row, path in lines]
    listed = overview_table(sorted([*rows, *waiting_rows(records, folder)], key=rank))
    summaries = ("; ".join([row.words, *(each.words for each in row.details)]) for row in listed.rows)
    _write(table, listed.as_csv(summary=summaries))
    _write(
        target,
        render_template("overview.html", name=folder.resolve().name, table=listed, csv_link=link_to(table, target)),
    )
    return target, problems


def _page_path(record: Path) -> Path:
    return record.with_suffix(".report.html")


def _has_page(record: Path) -> bool:
    return _page_path(record).exists() and _page_path(record).stat().st_mtime_ns >= record.stat().st_mtime_ns


def _overview_above(record: Path) -> Path | None:
    places = (folder / OVERVIEW_NAME for folder in record.absolute().parents)
    return next((path for path in places if os.access(path, os.R_OK) and _head_contains(path, GENERATOR)), None)


def _links_to(page: Path, overview: Path) -> bool:
    return _head_contains(page, f'href="{link_to(overview, page)}"', HEAD_BYTES)


def _head_contains(path: Path, mark: str, within_bytes: int = 400) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return mark.encode() in file.read(within_bytes)


def check_replaceable(target: Path, mark: str, force: bool, originals: Originals) -> None:
    """Refuse to overwrite an original or, without `force`, a file that does not begin with a report's `mark`."""
    originals.check_streams()
    originals.check_targets(target)
    if target.exists() and not force and not _head_contains(target, mark):
        raise RestoreError(f"{target} exists and is no report; choose another name, or replace it with --force")


def _write(target: Path, content: bytes) -> None:
    with Staging() as staging:
        staging.lock(target)
        staging.write(target, [content])
