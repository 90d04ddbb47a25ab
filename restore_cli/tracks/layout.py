"""What --trim keeps and where --split cuts. Both are settled on the input, before the long work."""

from collections.abc import Sequence
from typing import NamedTuple

from restore_cli.analysis.measurements import Measurements
from restore_cli.basics.errors import UsageError
from restore_cli.basics.options import parse_stretch
from restore_cli.basics.times import clock
from restore_cli.damage.track_list import ListedTrack, TrackList
from restore_cli.records.record import Track
from restore_cli.settings.options import Settings
from restore_cli.streaming.source import Source, shape_of
from restore_cli.tracks.breaks import guided_starts, likely_breaks

HIDDEN_TRACK_SECONDS = 10  # this much programme before the first listed start is a track of its own
MOST_LENGTH_ERROR, MOST_PAUSE_SECONDS = 0.2, 6  # beyond these, a sleeve is taken to be another side's


class TrackLayout(NamedTuple):
    kept: range  # frames of the input
    tracks: list[Track]  # none unless it is split; they cover `kept` with no hole
    notes: list[str]


def stated_stretch(source: Source, settings: Settings) -> range:
    """What `trim_to` keeps. Its end may lie beyond the audio's."""
    if settings.trim_to is None:
        return range(source.frames)
    start, stop = (time.nearest_frame(source.rate, "seconds") for time in parse_stretch(settings.trim_to))
    if start >= min(stop, source.frames):
        end = clock(source.frames, source.rate)
        raise UsageError(f"trim-to: {settings.trim_to} leaves nothing of audio that ends at {end}; give START-END")
    return range(start, min(stop, source.frames))


def with_kept(settings: Settings, kept: Sequence[int] | None) -> Settings:
    """The settings under which the transforms keep the frames from the first of `kept` up to its second."""
    return settings.with_values({"trim_to": "{} samples-{} samples".format(*kept)}) if kept else settings


def lay_out(
    measured: Measurements, settings: Settings, listed: TrackList | None, protected: range, speed: float
) -> TrackLayout:
    """--trim spares the frames in `protected`. The output plays `speed` times as fast as the input."""
    source, notes = measured.source, list[str]()
    kept = stated_stretch(source, settings)
    entries = listed.placed(shape_of(source)) if listed and settings.split else []
    if settings.trim and not settings.trim_to:
        kept = _widened(measured.extent.kept, protected, entries, source.frames)
        if len(kept) == source.frames:
            reason = "its programme reaches both ends" if measured.programme.is_present else "it has no programme"
            notes.append(f"not trimmed, since {reason}")
    if not settings.split:
        return TrackLayout(kept, [], notes)
    if listed and entries:
        entries = _with_starts(entries, listed, measured, kept, speed, notes)
    else:
        starts = likely_breaks(measured.pauses, _programme_in(measured, kept), source.rate)
        entries = [ListedTrack(start, None) for start in (kept.start, *starts)]
        notes += ["left in one piece, since no pause between tracks was found"] * (len(entries) == 1)
    return TrackLayout(kept, _tracks(entries, kept), notes)


def _programme_in(measured: Measurements, kept: range) -> range:
    heard = measured.extent.heard
    return range(max(kept.start, heard.start), min(kept.stop, heard.stop)) or kept


def _widened(kept: range, protected: range, entries: list[ListedTrack], frames: int) -> range:
    """So that no keep stretch is cut, and no track that was listed is lost."""
    start, stop = kept.start, kept.stop
    if protected:
        start, stop = min(start, protected.start), max(stop, protected.stop)
    if any(each.start is not None and each.start <= start for each in entries[1:]):
        start = entries[0].start or 0
    if any(each.start is not None and each.start >= stop for each in entries):
        stop = frames
    return range(start, min(stop, frames))


def _with_starts(
    entries: list[ListedTrack], listed: TrackList, measured: Measurements, kept: range, speed: float, notes: list[str]
) -> list[ListedTrack]:
    rate, first = measured.source.rate, entries[0]
    if first.start and first.start - kept.start > HIDDEN_TRACK_SECONDS * rate:
        heard = measured.programme.stretches.clip(kept.start, first.start)
        if (heard[:, 1] - heard[:, 0]).sum() > HIDDEN_TRACK_SECONDS * rate:
            # People often mark only the breaks. If they named the tracks, the numbers that they expect must stay.
            number = 0 if first.title or first.number is not None else None
            entries = [ListedTrack(0, None, number=number), *entries]
            notes.append(f"the programme before the first start in {listed.name} is a track of its own")
    if all(each.start is not None for each in entries[1:]):
        return entries
    programme = _programme_in(measured, kept)
    entries = [each._replace(length=each.length and round(each.length * speed)) for each in entries]
    _check_lengths(entries, listed, programme, rate, speed)
    found = guided_starts(entries, measured.pauses, programme, rate)
    if found is None:
        raise UsageError(
            f"{listed.name} has {len(entries)} tracks, and there are too few pauses to part them; "
            "give each track its length or its start"
        )
    starts, unsupported = found
    for index in unsupported:
        notes.append(f"there is no pause at {clock(starts[index], rate)}, where the lengths put track {index + 1}")
    return [each._replace(start=start) for each, start in zip(entries, starts)]


def _check_lengths(entries: list[ListedTrack], listed: TrackList, programme: range, rate: int, speed: float) -> None:
    total = sum(each.length or 0 for each in entries)
    is_whole = all(each.length for each in entries)
    least = (1 - MOST_LENGTH_ERROR) * len(programme) - MOST_PAUSE_SECONDS * rate * len(entries) if is_whole else 0
    if not least <= total <= (1 + MOST_LENGTH_ERROR) * len(programme):
        wanted, found = (clock(round(frames / speed), rate)[:-4] for frames in (total, len(programme)))
        raise UsageError(
            f"the lengths in {listed.name} add up to {wanted}, but the programme lasts {found}; "
            "list the tracks of this side alone, with lengths like 3:45"
        )


def _tracks(entries: list[ListedTrack], kept: range) -> list[Track]:
    """One that `trim_to` leaves out is dropped, and the rest keep their numbers."""
    edges = [kept.start, *(min(max(each.start or 0, kept.start), kept.stop) for each in entries[1:]), kept.stop]
    return [
        Track(number, start, end, entry.title, entry.artist)
        for entry, number, start, end in zip(entries, numbered(entries), edges, edges[1:])
        if start < end or not kept
    ]


def numbered(entries: Sequence[ListedTrack]) -> list[int]:
    """A track that states no number follows the one before."""
    numbers = [0]
    for entry in entries:
        numbers.append(numbers[-1] + 1 if entry.number is None else entry.number)
    return numbers[1:]
