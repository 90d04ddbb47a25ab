"""GET handlers for the charts: the waveform, the spectrogram, and where the repairs lie."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from restore_cli.pipeline.transformed import Transformed
from restore_cli.records.repairs import Outcome
from restore_cli.report.figures import spectrogram_images
from restore_cli.report.spectrograms import spectrograms
from restore_cli.review.events import RepairEvents
from restore_cli.review.playback import MOST_CHANNELS
from restore_cli.review.requests import EmptyRequest, StretchRequest
from restore_cli.review.session import ReviewSession
from restore_cli.review.waveform_summary import read_extremes
from restore_cli.stages import KINDS_BY_CODE
from restore_cli.streaming.workers import Workers

MOST_SPECTRA = 900  # columns in a spectrogram
# Transformed audio is slow to read at scattered places, so a view longer than this gets only this many columns.
SPARSE_SECONDS, SPARSE_SPECTRA = 60, 240


class ViewRequest(StretchRequest, kw_only=True):
    columns: Annotated[int, Meta(ge=1, le=4096)]


def waveform(session: ReviewSession, view: ViewRequest) -> dict[str, Any]:
    """A lane for each channel, shaped (before and after and removed, lowest and highest, columns).

    More than `MOST_CHANNELS` channels share one lane.
    """
    opened, draft = view.open(session), view.draft_shown(session)
    is_summary = not draft.changes and opened.waveform.can_draw(view.frames, view.columns)
    is_partial = is_summary and not opened.waveform.is_complete
    if is_summary:
        starts, extremes = opened.waveform.summary(view.frames, view.columns)
    else:
        starts, extremes = read_extremes(opened.previews.pair(draft), view.frames, view.columns)
    lows, highs = extremes[:, :, view.channels(opened)]
    if lows.shape[1] > MOST_CHANNELS:
        lows, highs = lows.min(axis=1, keepdims=True), highs.max(axis=1, keepdims=True)
    lanes = np.array([lows, highs], np.float64).transpose(2, 1, 0, 3).round(8)
    return {
        "starts": starts.tolist(),
        "lanes": lanes.tolist(),
        "is_partial": is_partial,
        "is_without_draft": draft != session.draft.audible,
    }


def spectrogram(session: ReviewSession, view: ViewRequest) -> dict[str, Any]:
    opened = view.open(session)
    pair = opened.previews.pair(view.draft_shown(session)).only(view.channels(opened))
    columns = min(view.columns, MOST_SPECTRA)
    if isinstance(opened.repaired.before, Transformed) and len(view.frames) > SPARSE_SECONDS * pair.rate:
        columns = min(columns, SPARSE_SPECTRA)
    pictures = spectrograms(pair, view.frames, Workers(), columns, is_quick=True)
    return {
        "images": spectrogram_images(pictures),
        "hertz": pictures.edges_hz[[0, -1]].tolist(),
        "scale_db": pictures.scale_db,
    }


def marks(session: ReviewSession, view: ViewRequest) -> list[dict[str, Any]]:
    """The repairs in view, thinned to what the chart can show."""
    opened, draft = view.open(session), view.draft_shown(session)
    timeline, frames = opened.timeline, opened.timeline.in_input(view.frames)
    events = (
        RepairEvents(opened.previews.table(frames, draft), view.channel)
        if draft.changes
        else opened.events(view.channel)
    )
    return [
        {
            "start": (first := timeline.to_output(start)),
            "stop": first + (end - start) * timeline.frame_ratio,
            "colour": KINDS_BY_CODE[kind].colour,
            "change_db": change_db,
            "is_left": outcome > Outcome.SYNTHESISED,
        }
        for start, end, _, kind, _, outcome, change_db, _ in events.largest_in_columns(frames, view.columns).tolist()
    ]


def blanks(session: ReviewSession, _: EmptyRequest) -> list[dict[str, int]]:
    """The stretches that hold no programme, such as a lead-in or blank tape."""
    opened = session.opened()
    edges = [0, *session.programme(opened).ravel().tolist(), opened.repaired.original.frames]
    starts, stops = (map(opened.timeline.to_output, edges[first::2]) for first in (0, 1))
    return [{"start": start, "stop": stop} for start, stop in zip(starts, stops) if start < stop]


def density(session: ReviewSession, view: ViewRequest) -> list[int]:
    """The number of saved repairs in each column."""
    opened = view.open(session)
    frames = opened.timeline.in_input(view.frames)
    starts = opened.events(view.channel).table["start"]
    counts: list[int] = np.histogram(starts, view.columns, (frames.start, frames.stop))[0].tolist()
    return counts
