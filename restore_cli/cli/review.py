"""`restore review`."""

from pathlib import Path

import click

from restore_cli.cli.console import say, show_notices
from restore_cli.cli.options import FILE, jobs_option
from restore_cli.cli.report import check_moved_input, moved_input_option


@click.command(short_help="Hear any repair, undo it, or mark a missed one.")
@click.argument("path", type=FILE)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port to listen on. Default: any that is free.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@moved_input_option
@jobs_option
def review(path: Path, port: int, no_browser: bool, moved_input: Path | None, jobs: int) -> None:
    """Serve a page to this machine alone, for checking and correcting the output PATH or a folder of outputs."""
    from restore_cli.review.collection import Collection
    from restore_cli.review.server import listen, serve

    show_notices(quiet=False)
    check_moved_input(path, moved_input)
    with listen(port) as listener:
        collection = Collection(path, moved_input, jobs)
        try:
            serve(collection, listener, lambda address: say(f"reviewing at {address} (Ctrl-C stops)"), not no_browser)
        finally:
            for line in collection.stop():
                say(line)
