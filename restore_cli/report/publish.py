"""Writing reports to disk: where they go, and what they may replace."""

from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.batch.originals import Originals
from restore_cli.batch.staging import Staging
from restore_cli.batch.tree import files_named_by, find_records
from restore_cli.pipeline.workers import Workers
from restore_cli.report.overview import CSV_START, overview_csv, overview_page, worst_first
from restore_cli.report.templating import GENERATOR


def publish_page(output: Path, target: Path | None, moved_input: Path | None, force: bool, workers: Workers) -> Path:
    from restore_cli.report.page import page
    from restore_cli.report.subject import open_subject

    (record,) = find_records(output)
    target = target or _page_path(record)
    originals = Originals([*files_named_by([record]), *filter(None, [moved_input])])
    _check_replaceable(target, GENERATOR, force, originals)
    with open_subject(record, moved_input) as subject:
        _write(target, page(subject, workers))
    return target


def publish_collection(
    folder: Path, target: Path | None, pages: int, force: bool, workers: Workers
) -> tuple[Path, list[str]]:
    """Returns the overview's path, and why any file's page could not be made."""
    lines = worst_first([record for record in find_records(folder) if record.exists()], folder)
    if not lines:
        raise RestoreError(f"{folder} holds no records; name a folder of outputs from restore fix")
    target = target or folder / "report.html"
    table, problems = target.with_suffix(".csv"), []
    originals = Originals(files_named_by(record for _, record in lines))
    _check_replaceable(target, GENERATOR, force, originals)
    _check_replaceable(table, CSV_START, force, originals)
    due = [
        record
        for record in [record for line, record in lines if line.state != "failed"][:pages]
        if force or not _has_page(record)
    ]
    for done, record in enumerate(due, 1):
        try:
            publish_page(record, None, None, force, Workers(workers.threads))
        except (RestoreError, OSError) as error:
            problems.append(f"no page for {str(record).removesuffix('.json')}: {error}")
        if workers.progress:
            workers.progress("pages", done / len(due))
    links = [_page_path(record) if _has_page(record) else None for _, record in lines]
    rows = [line for line, _ in lines]
    _write(table, overview_csv(rows))
    _write(target, overview_page(folder.resolve().name, rows, links, target.parent, table.name))
    return target, problems


def _page_path(record: Path) -> Path:
    return record.with_suffix(".report.html")


def _has_page(record: Path) -> bool:
    return _page_path(record).exists() and _page_path(record).stat().st_mtime_ns >= record.stat().st_mtime_ns


def _check_replaceable(target: Path, mark: str, force: bool, originals: Originals) -> None:
    originals.check_streams()
    originals.check_targets(target)
    if target.exists() and not force:
        with target.open("rb") as file:
            if mark.encode() not in file.read(400):
                raise RestoreError(f"{target} exists and is no report; choose another name, or replace it with --force")


def _write(target: Path, content: bytes) -> None:
    with Staging() as staging:
        staging.lock(target)
        staging.write(target, [content])
