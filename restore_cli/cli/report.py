"""`restore report`."""

import sys
from contextlib import closing
from pathlib import Path

import click

from restore_cli.basics.errors import UsageError
from restore_cli.cli.console import Bar, say, show_notices
from restore_cli.cli.options import FILE, force_option, jobs_option, quiet_option

moved_input_option = click.option("--input", "moved_input", type=FILE, help="Where the input is now, if it has moved.")


def check_moved_input(path: Path, moved_input: Path | None) -> None:
    if moved_input and path.is_dir():
        raise UsageError("--input names one file's input, so it cannot go with a folder")


@click.command(short_help="See and hear what was changed.")
@click.argument("path", type=FILE)
@click.option("--output", "-o", type=FILE, help="The page. Default: OUTPUT.report.html, or report.html in the folder.")
@moved_input_option
@click.option(
    "--pages",
    type=click.IntRange(0),
    default=50,
    metavar="N",
    help="In a folder, how many of the worst files get a page. Default: 50.",
)
@force_option
@jobs_option
@quiet_option
def report(
    path: Path, output: Path | None, moved_input: Path | None, pages: int, force: bool, jobs: int, quiet: bool
) -> None:
    """Write a self-contained HTML page for the output PATH, or an overview and a CSV for a folder of outputs."""
    from restore_cli.report.publish import publish_collection, publish_page
    from restore_cli.streaming.workers import Workers

    show_notices(quiet)
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{output} must end in .html")
    check_moved_input(path, moved_input)
    with closing(Bar(quiet)) as bar:
        workers = Workers(jobs, bar.show)
        if path.is_dir():
            written, problems = publish_collection(path, output, pages, force, workers)
        else:
            written, problems = publish_page(path, output, moved_input, force, workers), []
    if not quiet:
        say(f"wrote {written}")
    for problem in problems:
        say(f"restore: {problem}")
    sys.exit(int(bool(problems)))
