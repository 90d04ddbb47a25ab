"""Answers to a page that lists things: the file's state, its repairs and its decisions. Times are the input's."""

import heapq
from typing import Any, get_args

import numpy as np
from msgspec import Struct

from restore_cli.basics.errors import printable
from restore_cli.basics.times import clock
from restore_cli.batch.up_to_date import is_from_older_version
from restore_cli.records.record import Count
from restore_cli.records.wording import NOUNS, repairs_in_words
from restore_cli.report.decisions import Decision
from restore_cli.report.words import extent_facts, file_facts, repair_facts
from restore_cli.review.asking import Nothing, OfChannel
from restore_cli.review.desk import Desk
from restore_cli.review.draft import Tried
from restore_cli.review.events import Order
from restore_cli.review.opened import Opened
from restore_cli.review.reviewed import is_reviewed
from restore_cli.review.sound import Sound
from restore_cli.stages import STAGES

PAGE_REPAIRS = 6
MOST_SAVED_SHOWN = 200


def state(desk: Desk, _: Nothing) -> dict[str, Any]:
    saving = desk.saving  # read first: once it is over, the rest is of the new output
    opened, draft = desk.opened(), desk.draft
    subject, recipe, sound = opened.subject, opened.recipe, Sound(opened.subject.pair)
    settings, unsaved = recipe.settings(draft), dict(draft.settings)
    older = f"made by {subject.record.tool}; a save redoes all of it with this version"
    notes = subject.record.notes + [older] * is_from_older_version(subject.record)
    return {
        "revision": desk.revision,
        "facts": [*file_facts(subject), repairs_in_words(subject.record)],
        "notes": list(map(printable, notes)),
        "rate": subject.after.rate,
        "channels": subject.after.channels,
        "are_all_restored": len(subject.chosen_channels) == subject.after.channels,
        "frames": subject.after.frames,
        "frames_a_second": subject.original.rate * opened.timeline.stretch,  # of the input's clock
        "sound": {"rate": sound.rate, "chunk_frames": sound.chunk_frames},
        "settings": {
            name: {
                "value": getattr(settings, name),
                "is_unsaved": name in unsaved,
                "is_saved": name in recipe.own.settings,
            }
            for name in get_args(Tried)
        },
        "stages": [{"name": each.name, "is_heard": not each.moves_samples} for each in STAGES if each.is_optional],
        "list": {"name": printable(recipe.own.path.name), "digest": recipe.own.digest, "is_due": recipe.is_due},
        "unsaved": draft.changes,
        "has_steps": desk.has_steps,
        "saving": saving and {"pass": saving[0], "share": saving[1]},
        "failure": desk.failure and printable(desk.failure),
        "is_reviewed": is_reviewed(desk.output),
    }


class Place(OfChannel, kw_only=True):
    """In a ranking: a rank, or that of the repair nearest to a frame."""

    order: Order
    rank: Count = 0
    near: Count | None = None


def repairs(desk: Desk, place: Place) -> dict[str, Any]:
    """The page of the ranking that holds this place."""
    opened = place.open(desk)
    events, audio = opened.events(place.channel), opened.subject.audio
    ranking = events.ranking(place.order)
    rank = max(0, min(place.rank, len(ranking) - 1))
    if place.near is not None and len(ranking):
        rank = int(np.argmax(ranking == events.nearest(opened.timeline.to_input(place.near))))

    def described(rank: int) -> dict[str, Any]:
        row, channels = events.row(ranking[rank])
        undo = Decision(row.start, row.end, tuple(channels) * (len(channels) < audio.channels), row.kind, is_keep=True)
        return _placed(undo, opened) | {
            "rank": rank,
            "title": NOUNS[row.kind].capitalize(),
            "facts": repair_facts(row, channels, audio),
            "undo": undo if row.is_done else None,
            "undone_by": next((each for each in desk.draft.added if each.holds_back(undo)), None),
        }

    page = range(len(ranking))[rank - rank % PAGE_REPAIRS :][:PAGE_REPAIRS]
    return {"count": len(ranking), "rank": rank, "rows": [described(each) for each in page]}


class Near(Struct):
    near: Count


def decisions(desk: Desk, asked: Near) -> dict[str, Any]:
    """All that are unsaved, the last first; then the saved ones nearest to a frame, in order of time."""
    opened, draft = desk.opened(), desk.draft
    frame, recipe = opened.timeline.to_input(asked.near), opened.recipe
    saved = dict.fromkeys(recipe.other_keeps, "elsewhere") | dict.fromkeys(recipe.own.decisions, "saved")
    unsaved = dict.fromkeys(draft.withdrawn, "withdrawn") | dict.fromkeys(draft.added, "added")
    nearest = heapq.nsmallest(MOST_SAVED_SHOWN, saved.keys() - unsaved, key=lambda each: abs(each.start - frame))
    shown = [*reversed(unsaved), *sorted(nearest, key=lambda each: (each.start, each.words, each.channels))]
    rows = [
        _placed(each, opened)
        | {
            "title": each.words,
            "facts": extent_facts(each.end - each.start, each.channels, opened.subject.audio),
            "standing": unsaved.get(each) or saved[each],
            "decision": each,
        }
        for each in shown
    ]
    return {"count": len(saved | unsaved), "rows": rows}


def _placed(decision: Decision, opened: Opened) -> dict[str, Any]:
    start = min(opened.timeline.to_output(decision.start), opened.subject.after.frames - 1)
    stop = max(opened.timeline.to_output(decision.end), start + 1)
    return {"start": start, "stop": stop, "time": clock(decision.start, opened.subject.audio.rate)}
