"""What a page may ask to have changed. Only `save` and `mark_reviewed` touch the disk."""

from functools import reduce
from typing import Literal

import numpy as np
from msgspec import Struct

from restore_cli.basics.errors import UsageError
from restore_cli.basics.times import clock, frames_in
from restore_cli.damage.entries import LONG_MS
from restore_cli.records.repairs import Outcome
from restore_cli.report.decisions import Decision, decisions_in
from restore_cli.review.asking import Nothing, Stretch
from restore_cli.review.desk import Desk
from restore_cli.review.draft import Draft, Tried, as_gap_list
from restore_cli.review.events import Events
from restore_cli.review.reviewed import set_reviewed
from restore_cli.settings.options import parse_option
from restore_cli.stages import KINDS_BY_CODE
from restore_cli.stages.clicks import CLICK
from restore_cli.stages.gaps import MISSING
from restore_cli.stages.gaps.lengths import LONGEST_SYNTHESIS_MS


class Marking(Stretch, kw_only=True):
    what: Literal["undo", "click", "gap", "keep"]
    is_point: bool = False  # the cursor, and no selection


def mark(desk: Desk, asked: Marking) -> None:
    opened = asked.open(desk)
    frames, rate = opened.timeline.in_input(asked.frames), opened.subject.original.rate
    frames = range(frames.start, max(frames.stop, frames.start + 1))
    channels = () if asked.channel is None else (asked.channel + 1,)

    def decision(kind: str | None, is_keep: bool, is_by_label: bool = False) -> Decision:
        return Decision(
            frames.start, frames.start if asked.is_point else frames.stop, channels, kind, is_keep, is_by_label
        )

    if asked.what == "undo":
        table = Events(opened.previews.table(frames, asked.draft_shown(desk)), asked.channel).table
        codes = np.unique(table["kind"][table["outcome"] <= Outcome.SYNTHESISED]).tolist()
        if not codes:
            raise UsageError("there is no single repair here to undo; to spare it from everything, keep it")
        _add(desk, [decision(KINDS_BY_CODE[code].word, True) for code in codes])
    elif asked.what == "click":
        _add(desk, [decision(CLICK.word, False, len(frames) > frames_in(LONG_MS, rate))])
    elif asked.what == "keep":
        _add(desk, [decision(None, True)])
    elif len(frames) > frames_in(LONGEST_SYNTHESIS_MS, rate):
        raise UsageError(f"a gap of over {LONGEST_SYNTHESIS_MS / 1000:g} s cannot be filled; select less")
    else:
        _add(desk, [decision(MISSING.word, False)])


def add(desk: Desk, decision: Decision) -> None:
    _add(desk, [decision])


def _add(desk: Desk, decisions: list[Decision]) -> None:
    recipe, shape = desk.opened().recipe, desk.opened().subject.shape
    decisions = decisions_in(as_gap_list(decisions), shape)  # checked, as a list's entries are
    standing = [*desk.draft.decisions_over(recipe.own.decisions), *recipe.other_keeps]
    for decision in (each for each in decisions if not each.is_keep):
        if obstacle := next((each for each in standing if each.holds_back(decision)), None):
            words = f"\u201c{obstacle.words}\u201d at {clock(obstacle.start, shape.rate)}"
            raise UsageError(f"{words} would hold this back; take that back first")
    desk.change(lambda draft: reduce(Draft.adding, decisions, draft))


def withdraw(desk: Desk, decision: Decision) -> None:
    desk.change(lambda draft: draft.withdrawing(decision))


class Setting(Struct):
    name: Tried
    value: float | list[str] | None = None  # None takes back the unsaved value, or else the saved one


def try_setting(desk: Desk, asked: Setting) -> None:
    recipe, name = desk.opened().recipe, asked.name
    saved = recipe.own.settings.get(name)
    if asked.value is None:
        value = saved if name in dict(desk.draft.settings) else None
    elif (value := parse_option(name, asked.value)) == getattr(recipe.settings(Draft()), name):
        value = saved
    desk.change(lambda draft: draft.setting(name, value))


def step_back(desk: Desk, _: Nothing) -> None:
    desk.step_back()


class Saving(Struct):
    digest: str  # of the list, as the page last showed it


def save(desk: Desk, asked: Saving) -> None:
    desk.begin_saving(asked.digest)


class Reviewed(Struct):
    is_reviewed: bool


def mark_reviewed(desk: Desk, asked: Reviewed) -> None:
    desk.opened()  # refuses an output that is not its record's
    set_reviewed(desk.output, asked.is_reviewed)
