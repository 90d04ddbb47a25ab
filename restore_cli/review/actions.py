"""POST handlers, which change the review. Only `save` and `mark_reviewed` write to disk."""

from functools import reduce
from typing import Literal

import numpy as np
from msgspec import Struct

from restore_cli.basics.errors import UsageError, shown
from restore_cli.basics.times import clock, frames_in
from restore_cli.damage.entries import LONG_MS
from restore_cli.records.repairs import Outcome
from restore_cli.report.decisions import Decision, decisions_in
from restore_cli.review.draft import ADJUSTABLE, Draft, as_gap_list
from restore_cli.review.events import Events
from restore_cli.review.requests import EmptyRequest, StretchRequest
from restore_cli.review.reviewed import set_reviewed
from restore_cli.review.session import ReviewSession
from restore_cli.settings.options import parse_option
from restore_cli.stages import KINDS_BY_CODE
from restore_cli.stages.clicks import CLICK
from restore_cli.stages.gaps import MISSING
from restore_cli.stages.gaps.lengths import LONGEST_SYNTHESIS_MS


class MarkRequest(StretchRequest, kw_only=True):
    what: Literal["undo", "click", "gap", "keep"]
    is_point: bool = False  # true if the mark is at the cursor, with nothing selected


def mark(session: ReviewSession, request: MarkRequest) -> None:
    opened = request.open(session)
    frames, rate = opened.timeline.in_input(request.frames), opened.repaired.original.rate
    frames = range(frames.start, max(frames.stop, frames.start + 1))
    channels = () if request.channel is None else (request.channel + 1,)

    def decision(kind: str | None, is_keep: bool, is_by_label: bool = False) -> Decision:
        return Decision(
            frames.start, frames.start if request.is_point else frames.stop, channels, kind, is_keep, is_by_label
        )

    if request.what == "undo":
        table = Events(opened.previews.table(frames, request.draft_shown(session)), request.channel).table
        codes = np.unique(table["kind"][table["outcome"] <= Outcome.SYNTHESISED]).tolist()
        if not codes:
            raise UsageError("there is no single repair here to undo; to spare it from everything, keep it")
        _add(session, [decision(KINDS_BY_CODE[code].word, True) for code in codes])
    elif request.what == "click":
        _add(session, [decision(CLICK.word, False, len(frames) > frames_in(LONG_MS, rate))])
    elif request.what == "keep":
        _add(session, [decision(None, True)])
    elif len(frames) > frames_in(LONGEST_SYNTHESIS_MS, rate):
        raise UsageError(f"a gap of over {LONGEST_SYNTHESIS_MS / 1000:g} s cannot be filled; select less")
    else:
        _add(session, [decision(MISSING.word, False)])


def add(session: ReviewSession, decision: Decision) -> None:
    _add(session, [decision])


def _add(session: ReviewSession, decisions: list[Decision]) -> None:
    config, shape = session.opened().config, session.opened().repaired.shape
    decisions = decisions_in(as_gap_list(decisions), shape)  # validates them as entries of a gap list
    in_force = [*session.draft.decisions_over(config.output_list.decisions), *config.other_keeps]
    for decision in (each for each in decisions if not each.is_keep):
        if obstacle := next((each for each in in_force if each.holds_back(decision)), None):
            words = f"\u201c{obstacle.words}\u201d at {clock(obstacle.start, shape.rate)}"
            raise UsageError(f"{words} would hold this back; take that back first")
    session.change(lambda draft: reduce(Draft.adding, decisions, draft))


def withdraw(session: ReviewSession, decision: Decision) -> None:
    session.change(lambda draft: draft.withdrawing(decision))


class SettingRequest(Struct):
    name: str
    value: float | list[str] | None = None  # None drops the unsaved value or, if there is none, the saved one


def try_setting(session: ReviewSession, request: SettingRequest) -> None:
    if request.name not in ADJUSTABLE:
        raise UsageError(f"the review cannot change {shown(request.name)}")
    config, name = session.opened().config, request.name
    saved = config.output_list.settings.get(name)
    if request.value is None:
        value = saved if name in dict(session.draft.settings) else None
    elif (value := parse_option(name, request.value)) == getattr(config.settings(Draft()), name):
        value = saved
    session.change(lambda draft: draft.setting(name, value))


def step_back(session: ReviewSession, _: EmptyRequest) -> None:
    session.step_back()


class SaveRequest(Struct):
    digest: str  # of the list, as the page last showed it


def save(session: ReviewSession, request: SaveRequest) -> None:
    session.begin_saving(request.digest)


class ReviewedRequest(Struct):
    is_reviewed: bool


def mark_reviewed(session: ReviewSession, request: ReviewedRequest) -> None:
    session.opened()  # raises if the output no longer matches its record
    set_reviewed(session.output, request.is_reviewed)
