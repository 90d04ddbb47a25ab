"""GET handlers for the file's state, its repairs and its decisions. Times in words are those of the input."""

import heapq
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Struct

from restore_cli.basics.errors import printable
from restore_cli.basics.times import clock
from restore_cli.batch.up_to_date import is_from_older_version
from restore_cli.records.record import Count
from restore_cli.records.wording import NOUNS, repairs_in_words
from restore_cli.report.decisions import Decision
from restore_cli.report.words import extent_facts, file_facts, repair_facts
from restore_cli.review.draft import ADJUSTABLE, SLIDER_STAGES, SLIDERS, Draft
from restore_cli.review.events import Order
from restore_cli.review.kinds import kind_rows, still_applied
from restore_cli.review.open_output import OpenOutput
from restore_cli.review.playback import PlaybackAudio
from restore_cli.review.requests import ChannelRequest, EmptyRequest
from restore_cli.review.reviewed import is_reviewed
from restore_cli.review.session import ReviewSession
from restore_cli.review.tracks import track_rows
from restore_cli.settings.options import OPTIONS
from restore_cli.stages.clicks import CLICK

PAGE_REPAIRS = 6  # repairs on one page of the list
MOST_SAVED_SHOWN = 200  # saved decisions in one response
_VERBS = {"remove": "Remove only", "also": "Also remove", "leave": "Do not remove"}


def state(session: ReviewSession, _: EmptyRequest) -> dict[str, Any]:
    saving = session.saving  # read first, so that if the save has ended, all that follows describes the new output
    opened, draft = session.opened(), session.draft
    repaired, config, sound = opened.repaired, opened.config, PlaybackAudio(opened.repaired.pair)
    despite_undo, despite_keep = still_applied(
        [Decision(0, 1, (), kind, True) for kind in (CLICK.word, None)], opened, draft
    )
    older = f"made by {repaired.record.tool}; a save redoes all of it with this version"
    notes = repaired.record.notes + [older] * is_from_older_version(repaired.record)
    return {
        "revision": session.revision,
        "input": repaired.record.input.sha256,
        "facts": [*file_facts(repaired), repairs_in_words(repaired.record), *repaired.totals.faults.values()],
        "notes": list(map(printable, notes)),
        "rate": repaired.after.rate,
        "channels": repaired.after.channels,
        "are_all_restored": len(repaired.chosen_channels) == repaired.after.channels,
        "frames": repaired.after.frames,
        "frames_a_second": repaired.original.rate * opened.timeline.frame_ratio,  # output frames in a second of input
        "first_second": repaired.kept.start / repaired.original.rate,  # of the input, at which the output begins
        "tracks": track_rows(opened, draft),
        "sound": {"rate": sound.rate, "chunk_frames": sound.chunk_frames},
        "sliders": [
            {
                "name": name,
                "stage": stage,
                "help": OPTIONS[name].metadata["help"],
                "value": config.slider_value(name, draft),
                **SLIDERS[name]._asdict(),
            }
            for name, stage in SLIDER_STAGES.items()
        ],
        "kinds": kind_rows(opened, draft),
        "settings": _setting_rows(config.output_list.settings, draft),
        "despite": {"undo": despite_undo, "keep": despite_keep},
        "list": {
            "name": printable(config.output_list.path.name),
            "digest": config.output_list.digest,
            "has_changed": config.has_changed_list,
        },
        "unsaved": draft.changes,
        "has_steps": session.has_steps,
        "saving": saving and {"pass": saving[0], "share": saving[1]},
        "failure": session.failure and printable(session.failure),
        "storage_fault": session.storage_fault and printable(session.storage_fault) if draft.changes else None,
        "set_aside": sum(each.changes for each in session.set_aside.values()),
        "is_marked": session.is_marked,
        "is_reviewed": not (saving or draft.changes) and is_reviewed(session.output),
    }


def _setting_rows(saved: dict[str, Any], draft: Draft) -> list[dict[str, Any]]:
    """The settings that are decisions about this file, in the form of the other decisions."""

    def words(name: str, value: Any) -> str:
        if name in SLIDERS:
            return f"{name.capitalize()} {value:g} {SLIDERS[name].unit}".strip()
        return f"{_VERBS[name]} {', '.join(value) or 'nothing'}"

    unsaved, rows = dict(draft.settings), []
    for name in (name for name in ADJUSTABLE if name in unsaved | saved):
        status = "saved" if name not in unsaved else "withdrawn" if unsaved[name] is None else "added"
        was = [f"in place of \u201c{words(name, saved[name])}\u201d"] if status == "added" and name in saved else []
        title = words(name, (unsaved if status == "added" else saved)[name])
        rows.append({"name": name, "title": title, "status": status, "facts": ["whole file", *was]})
    return rows


class RepairsRequest(ChannelRequest, kw_only=True):
    """A position in a ranking of the repairs: `rank`, that of the repair nearest to `near`, or one beside a place."""

    order: Order
    rank: Count = 0
    near: Count | None = None  # a frame
    beside: str | None = None  # the `place` of a row, which may be gone by now
    direction: Literal[-1, 1] = 1


def repairs(session: ReviewSession, place: RepairsRequest) -> dict[str, Any]:
    """The page of the ranking that holds the requested position."""
    opened = place.open(session)
    events, audio = opened.events(place.channel), opened.repaired.audio
    ranking = events.ranking(place.order)
    wanted = place.rank
    if place.beside is not None:
        wanted = events.rank_beside(msgspec.json.decode(place.beside, type=list[float]), place.direction, place.order)
    elif place.near is not None and len(ranking):
        wanted = int(np.argmax(ranking == events.nearest(opened.timeline.to_input(place.near))))
    rank, in_force = max(0, min(wanted, len(ranking) - 1)), opened.config.decisions(session.draft)
    reasons = {each.start: each.reason for each in opened.repaired.record.left_alone}

    def described(rank: int) -> dict[str, Any]:
        row, channels = events.row(ranking[rank])
        undo = Decision(row.start, row.end, tuple(channels) * (len(channels) < audio.channels), row.kind, is_keep=True)
        return _position(undo, opened) | {
            "rank": rank,
            "title": NOUNS[row.kind].capitalize(),
            "place": msgspec.json.encode(events.place(ranking[rank], place.order)).decode(),
            "facts": repair_facts(row, channels, audio)
            + ([] if row.is_done else [reasons.get(row.start, row.outcome)]),
            "undo": undo if row.is_done else None,
            "is_undone": row.is_done and any(each.holds_back(undo) for each in in_force),
        }

    page = range(len(ranking))[rank - rank % PAGE_REPAIRS :][:PAGE_REPAIRS]
    return {"count": len(ranking), "rank": rank, "is_beyond": wanted != rank, "rows": list(map(described, page))}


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
    keeps = [each for each in config.decisions(draft) if each.is_keep]

    def described(decision: Decision, despite: str) -> dict[str, Any]:
        status, title = unsaved.get(decision) or saved[decision], decision.words
        facts = extent_facts(decision.end - decision.start, decision.channels, opened.repaired.audio)
        if despite and status != "withdrawn":
            facts.append(f"still applied: {despite}")
            title = title if decision.kind else "Kept from repairs"
        if not decision.is_keep and any(each.holds_back(decision) for each in keeps):
            facts.append("held back where it is kept or undone")
        return _position(decision, opened) | {"title": title, "facts": facts, "status": status, "decision": decision}

    rows = list(map(described, shown, still_applied(shown, opened, draft)))
    return {"count": len(saved | unsaved), "rows": rows}


def _position(decision: Decision, opened: OpenOutput) -> dict[str, Any]:
    start = min(opened.timeline.to_output(decision.start), opened.repaired.after.frames - 1)
    stop = max(opened.timeline.to_output(decision.end), start + 1)
    return {"start": start, "stop": stop, "time": clock(decision.start, opened.repaired.audio.rate)}
