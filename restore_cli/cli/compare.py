"""`restore compare`."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import reduce
from itertools import islice
from operator import add
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from restore_cli.basics.errors import RestoreError, UsageError
from restore_cli.basics.options import Section
from restore_cli.basics.times import clock
from restore_cli.batch.list_files import ListFile
from restore_cli.cli.console import Bar, say, show_notices
from restore_cli.cli.help import CommandWithSections, option_in
from restore_cli.cli.options import FILE, list_options, lists_from, profile_files, settings_from, settings_options
from restore_cli.engines import ENGINES
from restore_cli.settings.options import Settings

if TYPE_CHECKING:
    from restore_cli.dsp.arrays import Floats

MOST_GAPS_IN_TABLE = 50
LEAST_AGREEMENT_DB = 10  # between the input and the reference, outside the gaps; below it, a warning is given


@click.command(cls=CommandWithSections, short_help="Try each engine on this recording.")
@click.argument("source", metavar="INPUT", type=FILE)
@list_options
@click.option("--reference", type=FILE, help="The undamaged recording, or a folder of them, to score against.")
@settings_options("effort", "kind", "texture", "order", "window", "iterations", "burn_in", "seed")
@option_in(
    Section.RUNNING,
    "--json",
    "as_json",
    is_flag=True,
    help="Print a line of JSON for each engine, and each scored gap.",
)
def compare(source: Path, reference: Path | None, as_json: bool, **options: Any) -> None:
    """Score each engine on a recording or a folder. Nothing is written.

    With --reference, the listed gaps are filled and compared with the truth. Without it, trial gaps as long as the
    listed ones are cut into intact music near them. In a folder, each file's list or mask lies beside it.

    SDR is the music's level over the error's. The energy index is the fill's level over the music's: 0 is right.
    """
    from restore_cli.batch.originals import Originals
    from restore_cli.batch.sidecars import Sidecars

    settings, lists = settings_from(options), lists_from(options)
    Originals(
        [source, *filter(None, [reference]), *(file.path for file in lists), *profile_files(options)]
    ).check_streams()
    show_notices(quiet=False)
    if reference and not reference.exists():
        raise UsageError(f"--reference {reference}: there is no such file or folder")
    if reference and source.exists() and reference.is_dir() != source.is_dir():
        raise UsageError(f"{source} and --reference {reference} must be two files or two folders")
    if source.is_dir():
        if lists:
            raise UsageError("one list cannot serve a folder; put song.gaps.yaml or song.mask.npy beside each song.wav")
        _compare_folder(source, reference, settings, as_json)
    elif lists := lists or tuple(Sidecars().of_input(source)):
        _compare_file(source, lists, reference, settings, as_json)
    else:
        raise UsageError("give the gaps with --gaps or --mask")


def _compare_folder(folder: Path, references: Path | None, settings: Settings, as_json: bool) -> None:
    """A file that fails does not end the run, but sets its exit status."""
    from restore_cli.batch.discovery import Request, discover

    found, truths = discover(Request((str(folder),), None, None)), defaultdict(list)
    for each in discover(Request((str(references),), None, None)).chosen if references else ():
        truths[each.below.with_suffix("")].append(each.path)
    lists = {each: tuple(found.sidecars.of_input(each.path)) for each in found.chosen}
    if not any(lists.values()) and not found.faults:
        raise UsageError(f"no recording in {folder} has a list; put song.gaps.yaml or song.mask.npy beside song.wav")
    results, faults = [], dict(found.faults)
    for (path, below, _), own in lists.items():
        if not own:
            say(f"{path}: skipped, since no list or mask lies beside it")
            continue
        if not as_json:
            say(f"\n{path}")
        try:
            reference = references and _reference_for(path, truths[below.with_suffix("")], references)
            results.append(_compare_file(path, own, reference, settings, as_json))
        except (RestoreError, OSError) as error:
            faults[path] = str(error)
    if references and results:
        if not as_json:
            say(f"\nAll scored files ({len(results)})")
        _print_totals({method: reduce(add, (each[method] for each in results)) for method in ENGINES}, None, as_json)
    for path, fault in faults.items():
        say(f"failed: {path}: {fault}")
    if faults:
        raise SystemExit(1)


def _reference_for(path: Path, namesakes: list[Path], references: Path) -> Path:
    """The one with the same name, or else the only one that differs just in its extension."""
    found = [each for each in namesakes if each.name == path.name] or namesakes
    if len(found) != 1:
        raise RestoreError(f"{references} has {len(found) or 'no'} files named like it; give it one, at the same path")
    return found[0]


def _compare_file(
    path: Path, lists: tuple[ListFile, ...], reference: Path | None, settings: Settings, as_json: bool
) -> dict[str, "Floats"]:
    """Print the scores. With a reference, returns each engine's sums."""
    from restore_cli.batch.inputs import open_named_input
    from restore_cli.batch.listed import Lists
    from restore_cli.report import against_reference as scoring
    from restore_cli.report.compare import compare as compare_on_trials
    from restore_cli.streaming.workers import Workers

    with open_named_input(path) as recording, closing(Bar(quiet=False)) as bar:
        damage = Lists(lists, path).damage(recording, settings.kind, is_kind_stated=True)  # nothing is replaced here
        workers = Workers(1, bar.show)
        if reference is None:
            _print_trials(
                [each._asdict() for each in compare_on_trials(recording, damage, settings, workers)], path, as_json
            )
            return {}
        with open_named_input(reference) as truth:
            scoring.check_shapes(recording, truth, (path, reference))
            agreement_db = scoring.agreement_db(recording, truth, damage)
            scores = {
                method: scoring.score(recording, truth, damage, replace(settings, method=method), workers)
                for method in ENGINES
            }
    if not len(scores[settings.method].spans):
        raise RestoreError("the list marks no gap or click, so there is nothing to compare")
    if agreement_db < LEAST_AGREEMENT_DB:
        say(f"warning: outside the gaps, {path} has an SDR of {agreement_db:.1f} dB; is {reference} its true original?")
    _print_gaps({method: scoring.gap_rows(each) for method, each in scores.items()}, path, recording.rate, as_json)
    sums = {method: scoring.sums_of(each) for method, each in scores.items()}
    _print_totals(sums, path, as_json)
    return sums


def _print_json(kind: str | None, path: Path | None, row: dict[str, Any]) -> None:
    click.echo(json.dumps(({"row": kind} if kind else {}) | {"input": path and str(path)} | row))


def _figures(row: dict[str, Any]) -> str:
    return f"{row['sdr_db']:7.1f} dB{row['energy_index_db']:+12.2f} dB{row['milliseconds']:10.0f} ms"


def _print_trials(rows: list[dict[str, Any]], path: Path, as_json: bool) -> None:
    if as_json:
        for row in rows:
            _print_json(None, path, row)
        return
    say(f"{'engine':10}{'SDR':>10}{'energy index':>15}{'time a gap':>13}")
    for row in rows:
        say(f"{row['method']:10}{_figures(row)}")
    say(f"Means of {rows[0]['trials']} trial gaps. Nothing was written.")


def _print_gaps(rows: dict[str, Iterator[dict[str, Any]]], path: Path, rate: int, as_json: bool) -> None:
    gaps = ([{"method": method} | row for method, row in zip(rows, each)] for each in zip(*rows.values()))
    if as_json:
        for row in (row for gap in gaps for row in gap):
            _print_json("gap", path, row)
        return
    say(f"{'start':>12}{'length':>12}{'channel':>9}  {'engine':10}{'SDR':>10}{'energy index':>15}{'time':>13}")
    for gap in islice(gaps, MOST_GAPS_IN_TABLE):
        start, end, channel = (gap[0][key] for key in ("start", "end", "channel"))
        place = f"{clock(start, rate):>12}{1000 * (end - start) / rate:9.1f} ms{channel:9}"
        for index, row in enumerate(gap):
            outcome = "" if row["outcome"] == "repaired" else f"  {row['outcome']}"
            say(f"{'' if index else place:33}  {row['method']:10}{_figures(row)}{outcome}")
    if next(gaps, None):
        say(f"These are the first {MOST_GAPS_IN_TABLE} gaps. The totals cover all, and --json lists all.")
    say("")


def _print_totals(sums: dict[str, "Floats"], path: Path | None, as_json: bool) -> None:
    from restore_cli.report.against_reference import total_row

    rows: list[dict[str, Any]] = [{"method": method} | total_row(each) for method, each in sums.items()]
    if as_json:
        for row in rows:
            _print_json("file" if path else "total", path, row)
        return
    say(f"{'engine':10}{'SDR':>10}{'energy index':>15}{'time':>13}{'mean SDR':>12}")
    for row in rows:
        say(f"{row['method']:10}{_figures(row)}{row['mean_sdr_db']:9.1f} dB")
    say(f"Totals of {rows[0]['gaps']:,} gaps, in which the input's SDR is {rows[0]['input_sdr_db']:.1f} dB.")
