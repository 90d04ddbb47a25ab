"""Trimming and splitting, as the pipeline sees them: the layout of a run, and each track's frames in the output."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from restore_cli.basics.errors import UsageError
from restore_cli.basics.times import clock
from restore_cli.damage.track_list import ListedTrack, TrackList, as_listed
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.ledger import Ledger
from restore_cli.pipeline.transformed import nearest_output_frame, transformed
from restore_cli.records.record import Track
from restore_cli.streaming.source import Source
from restore_cli.tracks.layout import lay_out


def enter_layout(context: Context) -> None:
    """Put in the ledger what is to be kept, and the tracks."""
    source, settings, ledger = context.input, context.settings, context.ledger
    if not (settings.trim or settings.trim_to or settings.split):
        return
    whole = transformed(source, settings.with_values({"trim_to": None}))
    speed = max(1, source.frames) * whole.rate / (max(1, whole.frames) * source.rate)
    keeps = context.damage.kept(0, source.frames, None)
    protected = range(int(keeps["start"].min()), int(keeps["end"].max())) if len(keeps) else range(0)
    kept, ledger.tracks, notes = lay_out(context.measured, settings, context.listed_tracks, protected, speed)
    ledger.kept = (kept.start, kept.stop) if len(kept) < source.frames else None
    ledger.notes += notes
    if ledger.tracks and ledger.on_tracks:
        ledger.on_tracks(ledger.tracks)


def frames_of_tracks(output: Source, tracks: Sequence[Track], input_rate: int) -> list[range]:
    """Together they are all of the output."""
    edges = [0, *(nearest_output_frame(output, track.start) for track in tracks[1:]), output.frames]
    found = [range(*pair) for pair in pairwise(edges)][: len(tracks)]
    for track, frames in zip(tracks, found):
        if output.frames and not frames:
            raise UsageError(f"the track at {clock(track.start, input_rate)} is too short to hold any audio; delete it")
    return found


def tracks_to_list(context: Context, listed: TrackList | None) -> tuple[ListedTrack, ...]:
    """For `detect`. Given back in a list, they split the recording as it would be split without one."""
    settings = context.settings.with_values({"split": True, "trim": True})
    enter_layout(laid := replace(context, settings=settings, listed_tracks=listed, ledger=Ledger()))
    return as_listed((track.number, track.start, track.title, track.artist) for track in laid.ledger.tracks)
