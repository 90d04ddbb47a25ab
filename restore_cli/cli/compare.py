"""`restore compare`."""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from restore_cli.basics.errors import UsageError
from restore_cli.cli.console import Bar, say, show_notices
from restore_cli.cli.options import FILE, list_options, lists_from, profile_files, settings_from, settings_options


@click.command(short_help="Try each engine on this recording.")
@click.argument("source", metavar="INPUT", type=FILE)
@list_options
@settings_options("effort", "order", "window", "seed")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each engine.")
def compare(source: Path, as_json: bool, **options: Any) -> None:
    """Cut trial gaps, as long as the listed ones, into intact music near them, and score each engine's fill.

    SDR is the music's level over the error's. The energy index is the fill's level over the music's: 0 is right.
    """
    from restore_cli.batch.inputs import open_named_input
    from restore_cli.batch.listed import Lists
    from restore_cli.batch.originals import Originals
    from restore_cli.report.compare import compare as compare_engines
    from restore_cli.streaming.workers import Workers

    settings, lists = settings_from(options), lists_from(options)
    if not lists:
        raise UsageError("give the gaps with --gaps or --mask")
    Originals([source, *(file.path for file in lists), *profile_files(options)]).check_streams()
    show_notices(quiet=False)
    with open_named_input(source) as recording, closing(Bar(quiet=False)) as bar:
        damage = Lists(lists, source).damage(recording, settings.kind, is_kind_stated=True)  # nothing is replaced here
        scores = compare_engines(recording, damage, settings, Workers(1, bar.show))
    if as_json:
        click.echo("\n".join(json.dumps(score._asdict()) for score in scores))
        return
    say(f"{'engine':10}{'SDR':>10}{'energy index':>15}{'time a gap':>13}")
    for score in scores:
        say(f"{score.method:10}{score.sdr_db:7.1f} dB{score.energy_index_db:+12.2f} dB{score.milliseconds:10.0f} ms")
    say(f"Means of {scores[0].trials} trial gaps. Nothing was written.")
