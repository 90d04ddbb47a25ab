"""Answers to a page that draws a stretch."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from restore_cli.pipeline.transformed import Transformed
from restore_cli.records.repairs import Outcome
from restore_cli.report.figures import bare
from restore_cli.report.spectrograms import spectrograms
from restore_cli.review.asking import Stretch
from restore_cli.review.desk import Desk
from restore_cli.review.events import Events
from restore_cli.review.outline import read_outline
from restore_cli.review.sound import MOST_CHANNELS
from restore_cli.stages import KINDS_BY_CODE
from restore_cli.streaming.workers import Workers

MOST_SPECTRA = 900
SPARSE_SECONDS, SPARSE_SPECTRA = 60, 240  # a transform is slow to read at many scattered places


class View(Stretch, kw_only=True):
    columns: Annotated[int, Meta(ge=1, le=4096)]


def waveform(desk: Desk, view: View) -> dict[str, Any]:
    """Each lane is before, after and removed, by lowest and highest, by columns. Many channels share one."""
    opened, draft = view.open(desk), view.draft_shown(desk)
    is_summary = not draft.changes and opened.outline.serves(view.frames, view.columns)
    is_partial = is_summary and not opened.outline.is_whole
    if is_summary:
        starts, extremes = opened.outline.summary(view.frames, view.columns)
    else:
        starts, extremes = read_outline(opened.previews.pair(draft), view.frames, view.columns)
    lows, highs = extremes[:, :, view.channels(opened)]
    if lows.shape[1] > MOST_CHANNELS:
        lows, highs = lows.min(axis=1, keepdims=True), highs.max(axis=1, keepdims=True)
    lanes = np.array([lows, highs], np.float64).transpose(2, 1, 0, 3).round(8)
    return {
        "starts": starts.tolist(),
        "lanes": lanes.tolist(),
        "is_partial": is_partial,
        "is_without_draft": draft != desk.draft,
    }


def spectrogram(desk: Desk, view: View) -> dict[str, Any]:
    opened = view.open(desk)
    pair = opened.previews.pair(view.draft_shown(desk)).only(view.channels(opened))
    columns = min(view.columns, MOST_SPECTRA)
    if isinstance(opened.subject.before, Transformed) and len(view.frames) > SPARSE_SECONDS * pair.rate:
        columns = min(columns, SPARSE_SPECTRA)
    pictures = spectrograms(pair, view.frames, Workers(), columns, is_quick=True)
    return {"images": bare(pictures), "hertz": pictures.edges_hz[[0, -1]].tolist(), "scale_db": pictures.scale_db}


def marks(desk: Desk, view: View) -> list[dict[str, Any]]:
    opened, draft = view.open(desk), view.draft_shown(desk)
    timeline, frames = opened.timeline, opened.timeline.in_input(view.frames)
    events = (
        Events(opened.previews.table(frames, draft), view.channel) if draft.changes else opened.events(view.channel)
    )
    return [
        {
            "start": (first := timeline.to_output(start)),
            "stop": first + (end - start) * timeline.stretch,
            "colour": KINDS_BY_CODE[kind].colour,
            "change_db": change_db,
            "is_left": outcome > Outcome.SYNTHESISED,
        }
        for start, end, _, kind, _, outcome, change_db, _ in events.largest_in_columns(frames, view.columns).tolist()
    ]


def density(desk: Desk, view: View) -> list[int]:
    """How many repairs there are in each column, as saved."""
    opened = view.open(desk)
    frames = opened.timeline.in_input(view.frames)
    starts = opened.events(view.channel).table["start"]
    counts: list[int] = np.histogram(starts, view.columns, (frames.start, frames.stop))[0].tolist()
    return counts
