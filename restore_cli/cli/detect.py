"""`restore detect`."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from restore_cli.basics.errors import RestoreError, UsageError
from restore_cli.basics.options import Section
from restore_cli.batch.list_files import ListFile, Role, named_lists
from restore_cli.cli.console import Bar, say, show_notices
from restore_cli.cli.help import CommandWithSections, option_in
from restore_cli.cli.options import (
    FILE,
    NAME,
    asked_from,
    force_option,
    jobs_option,
    profile_files,
    quiet_option,
    settings_from,
    settings_options,
)

if TYPE_CHECKING:
    from restore_cli.batch.listed import Lists


@click.command(cls=CommandWithSections, short_help="List the damage, to edit and feed back.")
@click.argument("source", metavar="INPUT", type=NAME)
@click.option("--output", "-o", type=NAME, default="-", help="Where to write the list. Default: stdout.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["yaml", "audacity", "mask"], False),
    help="What to write. Default: audacity for .txt, mask for .npy or a name like a.mask.wav, else yaml.",
)
@settings_options("remove", "channels", "sensitivity", "eq", "split")
@option_in(
    Section.TRACKS,
    "--tracks",
    type=FILE,
    metavar="FILE",
    help="Take the tracks from this cue sheet, label file, or list of titles and lengths.",
)
@force_option
@jobs_option
@quiet_option
def detect(source: str, output: str, style: str | None, force: bool, jobs: int, quiet: bool, **options: Any) -> None:
    """Find the damage in INPUT and write it as a gap list, labels or a mask.

    Giving the unedited YAML to `restore fix --gaps` gives the same audio as letting `fix` find it.
    With --split the list has the tracks too, to edit and name.

    \b
      restore detect side.wav -o side.yaml
      restore detect side.wav --remove clicks,dropouts -o labels.txt
    """
    from restore_cli.batch.album import read_album
    from restore_cli.batch.inputs import open_named_input
    from restore_cli.batch.originals import Originals
    from restore_cli.batch.staging import Staging
    from restore_cli.cli.detect_output import DetectOutput, style_for
    from restore_cli.cli.idle import check_idle_settings
    from restore_cli.pipeline.context import Context, Purpose
    from restore_cli.pipeline.cutting import tracks_to_list
    from restore_cli.pipeline.driver import prepared, run_stages
    from restore_cli.records.wording import (
        SURVEY_NOTE,
        concerns_in_words,
        counted,
        damage_in_words,
        extent_in_words,
        none_found_in_words,
        own_settings_in_words,
    )
    from restore_cli.settings.profiles import open_settings
    from restore_cli.streaming.source import shape_of
    from restore_cli.streaming.workers import Workers

    show_notices(quiet)
    settings, path, target = (
        settings_from(options),
        None if source == "-" else Path(source),
        None if output == "-" else Path(output),
    )
    originals = Originals([path, *profile_files(options), *filter(None, [options["tracks"]])])
    originals.check_streams()
    if target:
        originals.check_targets(target)
    written = DetectOutput(style_for(target, style), target)
    if target and os.path.lexists(target) and not force:
        raise RestoreError(f"{target} exists and may hold your edits; choose another name, or replace it with --force")
    lists, beside = _own_lists(path, target, options["tracks"])
    own = lists.settings
    won = {name: value for name, value in own.items() if value != getattr(settings, name) and name != "tags"}
    settings = settings.with_values(own)
    check_idle_settings(options, settings)
    is_asked = bool(options["split"] or (options["tracks"] and options["split"] is None))
    if is_asked and written.style == "mask":
        raise UsageError("a mask cannot hold tracks; end the name in .yaml, or in .txt for labels")
    is_split = is_asked or bool(settings.split and written.style == "yaml")
    with Staging() as staging, closing(Bar(quiet)) as bar:
        recording = staging.enter_context(open_named_input(path))
        asked = asked_from(options)
        choices = open_settings(asked.profile, asked.settings | own)
        context = Context.of(
            recording, settings, Workers(jobs, bar.show), purpose=Purpose.DRY_RUN, open_settings=choices
        )
        context = prepared(context)
        album = read_album(beside, path, lists.tracks) if is_split else None
        tracks = tracks_to_list(context, album.tracks) if album else []
        # Labels hold one thing or the other, since an editor would take each click's label for a track.
        if not (tracks and written.style == "audacity"):
            run_stages(context, settings.removals(False))
        removals = settings.with_values(context.ledger.chosen_settings).removals(False)
        # Plain labels stay one line a click, for scripts that count them.
        settles = () if written.style == "audacity" and settings.remove is None else removals
        tables = context.damage.tables(recording)
        text = written.encode(tables, shape_of(recording), settles, tracks)
        if target:
            staging.lock(target)
            staging.write(target, text)
        else:
            sys.stdout.buffer.writelines(text)
            sys.stdout.flush()
    if written.left_out:
        kinds = ", ".join(sorted(written.left_out))
        say(f"{source}: the mask leaves out {kinds}, which only a list can describe; write .yaml to have it all")
    if not quiet:
        totals = context.ledger.totals
        found = ", ".join(filter(None, [counted(len(tracks), "track") * bool(tracks), damage_in_words(totals)]))
        words = (
            f"found {found}{extent_in_words(totals, recording.channels)}"
            if found
            else none_found_in_words(totals) or "nothing listed"
        )
        say(f"{source}{f' -> {target}' if target else ''}: {words}")
        notes = [note for note in context.ledger.notes if not note.startswith(SURVEY_NOTE)]  # that is said above
        for line in (*notes, *concerns_in_words(totals)):
            say(f"{source}: {line}")
        if won:
            say(f"{source}: {own_settings_in_words(won)}")


def _own_lists(source: Path | None, target: Path | None, sheet: Path | None) -> tuple["Lists", list[ListFile]]:
    """The lists beside the input, and the files that may give its tracks, but for one that is about to be replaced."""
    from restore_cli.batch.listed import Lists
    from restore_cli.batch.originals import Originals
    from restore_cli.batch.sidecars import Sidecars

    replaced, near = Originals([target] if target else []), Sidecars()
    files = [*near.of_input(source), *near.of_album(source, bool(sheet))] if source else []
    files = [*named_lists((), tracks=sheet), *(file for file in files if not replaced.find(file.path))]
    return Lists(files, source), [file for file in files if file.role is not Role.COVER]
