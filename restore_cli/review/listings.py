"""GET handlers for the file's state, its repairs and its decisions. Times in words are those of the input."""

import heapq
from typing import Any

import numpy as np
from msgspec import Struct

from restore_cli.basics.errors import printable
from restore_cli.basics.times import clock
from restore_cli.batch.up_to_date import is_from_older_version
from restore_cli.records.record import Count
from restore_cli.records.wording import NOUNS, repairs_in_words
from restore_cli.report.decisions import Decision
from restore_cli.report.words import extent_facts, file_facts, repair_facts
from restore_cli.review.draft import ADJUSTABLE, SLIDERS
from restore_cli.review.events import Order
from restore_cli.review.open_output import OpenOutput
from restore_cli.review.playback import PlaybackAudio
from restore_cli.review.requests import ChannelRequest, EmptyRequest
from restore_cli.review.reviewed import is_reviewed
from restore_cli.review.session import ReviewSession
from restore_cli.review.tracks import track_rows
from restore_cli.stages import STAGES

PAGE_REPAIRS = 6  # repairs on one page of the list
MOST_SAVED_SHOWN = 200  # saved decisions in one response


def state(session: ReviewSession, _: EmptyRequest) -> dict[str, Any]:
    saving = session.saving  # read first, so that if the save has ended, all that follows describes the new output
    opened, draft = session.opened(), session.draft
    repaired, config, sound = opened.repaired, opened.config, PlaybackAudio(opened.repaired.pair)
    settings, unsaved = config.settings(draft), dict(draft.settings)
    older = f"made by {repaired.record.tool}; a save redoes all of it with this version"
    notes = repaired.record.notes + [older] * is_from_older_version(repaired.record)
    return {
        "revision": session.revision,
        "facts": [*file_facts(repaired), repairs_in_words(repaired.record)],
        "notes": list(map(printable, notes)),
        "rate": repaired.after.rate,
        "channels": repaired.after.channels,
        "are_all_restored": len(repaired.chosen_channels) == repaired.after.channels,
        "frames": repaired.after.frames,
        "frames_a_second": repaired.original.rate * opened.timeline.frame_ratio,  # output frames in a second of input
        "first_second": repaired.kept.start / repaired.original.rate,  # of the input, at which the output begins
        "tracks": track_rows(opened, draft),
        "sound": {"rate": sound.rate, "chunk_frames": sound.chunk_frames},
        "settings": {
            name: {
                "value": getattr(settings, name),
                "is_unsaved": name in unsaved,
                "is_saved": name in config.output_list.settings,
            }
            for name in ADJUSTABLE
        },
        "sliders": [
            {"name": name, "stage": stage.name, **SLIDERS[name]._asdict()}
            for stage in STAGES
            for name in stage.setting_names
            if name in SLIDERS
        ],
        "stages": [{"name": each.name, "is_heard": not each.moves_samples} for each in STAGES if each.is_optional],
        "list": {
            "name": printable(config.output_list.path.name),
            "digest": config.output_list.digest,
            "has_changed": config.has_changed_list,
        },
        "unsaved": draft.changes,
        "has_steps": session.has_steps,
        "saving": saving and {"pass": saving[0], "share": saving[1]},
        "failure": session.failure and printable(session.failure),
        "is_reviewed": is_reviewed(session.output),
    }


class RepairsRequest(ChannelRequest, kw_only=True):
    """A position in a ranking of the repairs: `rank`, or the rank of the repair nearest to the frame `near`."""

    order: Order
    rank: Count = 0
    near: Count | None = None


def repairs(session: ReviewSession, place: RepairsRequest) -> dict[str, Any]:
    """The page of the ranking that holds the requested position."""
    opened = place.open(session)
    events, audio = opened.events(place.channel), opened.repaired.audio
    ranking = events.ranking(place.order)
    rank = max(0, min(place.rank, len(ranking) - 1))
    if place.near is not None and len(ranking):
        rank = int(np.argmax(ranking == events.nearest(opened.timeline.to_input(place.near))))

    def described(rank: int) -> dict[str, Any]:
        row, channels = events.row(ranking[rank])
        undo = Decision(row.start, row.end, tuple(channels) * (len(channels) < audio.channels), row.kind, is_keep=True)
        return _position(undo, opened) | {
            "rank": rank,
            "title": NOUNS[row.kind].capitalize(),
            "facts": repair_facts(row, channels, audio),
            "undo": undo if row.is_done else None,
            "undone_by": next((each for each in session.draft.added if each.holds_back(undo)), None),
        }

    page = range(len(ranking))[rank - rank % PAGE_REPAIRS :][:PAGE_REPAIRS]
    return {"count": len(ranking), "rank": rank, "rows": [described(each) for each in page]}


class DecisionsRequest(Struct):
    near: Count


def decisions(session: ReviewSession, request: DecisionsRequest) -> dict[str, Any]:
    """Every unsaved decision, newest first, and then the saved ones nearest to a frame, in order of time."""
    opened, draft = session.opened(), session.draft
    frame, config = opened.timeline.to_input(request.near), opened.config
    saved = dict.fromkeys(config.other_keeps, "elsewhere") | dict.fromkeys(config.output_list.decisions, "saved")
    unsaved = dict.fromkeys(draft.withdrawn, "withdrawn") | dict.fromkeys(draft.added, "added")
    nearest = heapq.nsmallest(MOST_SAVED_SHOWN, saved.keys() - unsaved, key=lambda each: abs(each.start - frame))
    shown = [*reversed(unsaved), *sorted(nearest, key=lambda each: (each.start, each.words, each.channels))]
    rows = [
        _position(each, opened)
        | {
            "title": each.words,
            "facts": extent_facts(each.end - each.start, each.channels, opened.repaired.audio),
            "status": unsaved.get(each) or saved[each],
            "decision": each,
        }
        for each in shown
    ]
    return {"count": len(saved | unsaved), "rows": rows}


def _position(decision: Decision, opened: OpenOutput) -> dict[str, Any]:
    start = min(opened.timeline.to_output(decision.start), opened.repaired.after.frames - 1)
    stop = max(opened.timeline.to_output(decision.end), start + 1)
    return {"start": start, "stop": stop, "time": clock(decision.start, opened.repaired.audio.rate)}
