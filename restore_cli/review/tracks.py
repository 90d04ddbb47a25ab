"""The tracks of a split output in the review: showing them, and moving, adding, deleting and naming them."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from restore_cli.basics.errors import UsageError
from restore_cli.basics.times import clock
from restore_cli.damage.track_list import MOST_TRACKS, ListedTrack, as_listed
from restore_cli.records.record import Count
from restore_cli.review.draft import Draft
from restore_cli.review.open_output import OpenOutput
from restore_cli.review.session import ReviewSession
from restore_cli.tracks.layout import numbered

SHORTEST_SECONDS = 0.1
LONGEST_TITLE = 1000


class TrackRequest(Struct):
    what: Literal["add", "move", "delete", "name"]
    index: Count = 0  # of the track, from 0
    frame: Count = 0  # of the output, at which it is to start
    title: Annotated[str, Meta(max_length=LONGEST_TITLE)] = ""


def saved_tracks(opened: OpenOutput) -> tuple[ListedTrack, ...]:
    """Those of the output, or of its list if that was edited since."""
    record, listed = opened.repaired.record, opened.config.output_list.tracks
    if record.tracks and listed and opened.config.has_changed_list and all(each.start is not None for each in listed):
        return tuple(each._replace(length=None) for each in listed)
    return as_listed((track.number, track.start, track.title, track.artist) for track in record.tracks)


def track_rows(opened: OpenOutput, draft: Draft) -> list[dict[str, Any]]:
    """For the page. Times in words are the input's."""
    saved, rate, frames = saved_tracks(opened), opened.repaired.audio.rate, opened.repaired.after.frames
    tracks = draft.tracks or saved
    starts = [0, *(opened.timeline.to_output(track.start or 0) for track in tracks[1:]), frames]
    return [
        {
            "number": number,
            "title": track.title,
            "start": start,
            "stop": stop,
            "time": clock(track.start or 0, rate),
            "is_unsaved": track not in saved,
        }
        for track, number, start, stop in zip(tracks, numbered(tracks), starts, starts[1:])
    ]


def edit_track(session: ReviewSession, request: TrackRequest) -> None:
    opened = session.opened()
    if not (saved := saved_tracks(opened)):
        raise UsageError("this output is in one piece; run restore fix with --split to have tracks")

    def step(draft: Draft) -> Draft:
        tracks = _edited(list(draft.tracks or saved), request, opened)
        return draft._replace(tracks=() if tracks == saved else tracks)

    session.change(step)


def _edited(tracks: list[ListedTrack], request: TrackRequest, opened: OpenOutput) -> tuple[ListedTrack, ...]:
    index, rate, kept = request.index, opened.repaired.audio.rate, opened.repaired.kept
    if index >= len(tracks):
        raise UsageError("that track is no longer there")
    if request.what == "name":
        tracks[index] = tracks[index]._replace(title=request.title.replace("\0", "").strip())
        return tuple(tracks)
    if request.what != "add" and index == 0:
        raise UsageError("the first track starts where the audio does")
    track = ListedTrack(None, None) if request.what == "add" else tracks.pop(index)
    if request.what == "delete":
        return tuple(tracks)
    start = opened.timeline.to_input(request.frame)
    edges = [max(kept.start, tracks[0].start or 0), *(each.start or 0 for each in tracks[1:]), kept.stop]
    place = sum(edge <= start for edge in edges)
    if request.what == "move" and place != index:
        raise UsageError("a track cannot be moved past its neighbour; delete it, and add another")
    if not place or min(abs(edge - start) for edge in edges) < SHORTEST_SECONDS * rate:
        raise UsageError(f"{clock(start, rate)} is too near the start or end of a track; move the cursor")
    if len(tracks) >= MOST_TRACKS:
        raise UsageError(f"a recording may have up to {MOST_TRACKS} tracks")
    return (*tracks[:place], track._replace(start=start), *tracks[place:])
