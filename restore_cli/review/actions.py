"""POST handlers, which change the review. Only `save` changes the list or the audio."""

from functools import reduce
from typing import Literal

import numpy as np
from msgspec import Struct

from restore_cli.basics.errors import UsageError, shown
from restore_cli.basics.times import clock, frames_in
from restore_cli.damage.entries import LONG_MS
from restore_cli.damage.spans import select
from restore_cli.records.repairs import Outcome
from restore_cli.records.wording import NOUNS, counted
from restore_cli.report.decisions import Decision, decisions_in
from restore_cli.review.draft import ADJUSTABLE, SLIDERS, Draft, as_gap_list, remainder
from restore_cli.review.events import RepairEvents
from restore_cli.review.open_output import OpenOutput
from restore_cli.review.requests import LONGEST_PREVIEW_SECONDS, EmptyRequest, StretchRequest
from restore_cli.review.session import ReviewSession
from restore_cli.settings.options import parse_option
from restore_cli.stages import KINDS_BY_CODE
from restore_cli.stages.clicks import CLICK
from restore_cli.stages.clicks.work import POINT_REACH_MS
from restore_cli.stages.gaps import MISSING
from restore_cli.stages.gaps.lengths import LONGEST_SYNTHESIS_MS
from restore_cli.streaming.blocks import with_margins

HEARD_MS = 500  # a key is pressed within this long of the click that prompted it
_SPAN_FIELDS = ["start", "end", "channel", "kind"]


class MarkRequest(StretchRequest, kw_only=True):
    what: Literal["undo", "click", "gap", "keep"]
    # What the stretch is: a selection, or the one frame of the cursor or of the moving playhead.
    at: Literal["selection", "cursor", "playhead"] = "selection"


def mark(session: ReviewSession, request: MarkRequest) -> dict[str, str] | None:
    """A mark of damage is answered with a `message` that says what it repairs."""
    opened = request.open(session)
    frames, rate = opened.timeline.in_input(request.frames), opened.repaired.original.rate
    start, end = frames.start, max(frames.stop, frames.start + 1)
    channels = () if request.channel is None else (request.channel + 1,)
    if request.what == "undo":
        table = RepairEvents(
            opened.previews.table(range(start, end), request.draft_shown(session)), request.channel
        ).table
        codes = np.unique(table["kind"][table["outcome"] <= Outcome.SYNTHESISED]).tolist()
        if not codes:
            raise UsageError("there is no single repair here to undo; to spare it from everything, keep it")
        _add(session, [Decision(start, end, channels, KINDS_BY_CODE[code].word, True) for code in codes])
        return None
    if request.what == "keep":
        _add(session, [Decision(start, end, channels, None, True)])
        return None
    if request.what == "gap":
        if end - start > frames_in(LONGEST_SYNTHESIS_MS, rate):
            raise UsageError(f"a gap of over {LONGEST_SYNTHESIS_MS / 1000:g} s cannot be filled; select less")
        decision = Decision(start, end, channels, MISSING.word, False)
    elif request.at == "playhead":
        decision = Decision(max(0, end - frames_in(HEARD_MS, rate)), end, channels, CLICK.word, False, True)
    elif request.at == "cursor":
        decision = Decision(start, start, channels, CLICK.word, False)
    else:
        decision = Decision(start, end, channels, CLICK.word, False, end - start > frames_in(LONG_MS, rate))
    message = _effect(_checked(session, [decision])[0], opened, session.draft)
    _add(session, [decision])
    return {"message": message}


def _effect(decision: Decision, opened: OpenOutput, draft: Draft) -> str:
    """What a mark of damage repairs, by a preview. One that would repair nothing is refused."""
    original, noun = opened.repaired.original, NOUNS[decision.kind or ""]
    if decision.end - decision.start > LONGEST_PREVIEW_SECONDS * original.rate:
        return "It will be searched for clicks. Those that are found are listed once it is saved."
    reach = frames_in(POINT_REACH_MS, original.rate) if decision.start == decision.end else 0
    frames = with_margins(range(decision.start, decision.end), reach, original.frames)
    old, new = (opened.previews.table(frames, each) for each in (draft, draft.adding(decision)))
    old, new = (select(each, each["outcome"] <= Outcome.SYNTHESISED) for each in (old, new))
    known = set(old[_SPAN_FIELDS].tolist())
    gained = select(new, np.array([each not in known for each in new[_SPAN_FIELDS].tolist()], bool))
    if len(starts := RepairEvents(gained, None).table["start"]):
        first = clock(int(starts[0]), original.rate)
        return f"{counted(len(starts), noun)} repaired, {'at' if len(starts) == 1 else 'from'} {first}."
    place = " to ".join(dict.fromkeys(clock(frame, original.rate) for frame in (decision.start, decision.end)))
    if decision.is_by_label or reach:
        cause = f"no {'further ' * bool(known)}click was found at {place}; to repair one anyway, select just that"
    else:
        cause = f"{place} is already repaired" if known else f"no {noun} could be repaired at {place}"
    raise UsageError(f"nothing was marked: {cause}")


def add(session: ReviewSession, decision: Decision) -> None:
    _add(session, [decision])


def _add(session: ReviewSession, decisions: list[Decision]) -> None:
    checked = _checked(session, decisions)
    session.change(lambda draft: reduce(Draft.adding, checked, draft))


def _checked(session: ReviewSession, decisions: list[Decision]) -> list[Decision]:
    """As a gap list would give them back. It refuses a mark that an entry of `keep` would hold back."""
    config, shape = session.opened().config, session.opened().repaired.shape
    decisions, in_force = decisions_in(as_gap_list(decisions), shape), config.decisions(session.draft)
    for decision in (each for each in decisions if not each.is_keep):
        if obstacle := next((each for each in in_force if _blocks(each, decision)), None):
            words = f"\u201c{obstacle.words}\u201d at {clock(obstacle.start, shape.rate)}"
            raise UsageError(f"{words} would hold this back; take that back first")
    return decisions


def _blocks(keep: Decision, mark: Decision) -> bool:
    """A stretch that is searched for damage may hold kept places, since the search passes over them."""
    return keep.holds_back(mark) and (not mark.is_by_label or keep.start <= mark.start < mark.end <= keep.end)


def withdraw(session: ReviewSession, decision: Decision) -> None:
    session.change(lambda draft: draft.withdrawing(decision))


def repair_again(session: ReviewSession, undo: Decision) -> dict[str, str]:
    """Free one repair, given by the decision that would undo it. The rest of a kept passage stays kept."""
    config, shape = session.opened().config, session.opened().repaired.shape
    if any(each.holds_back(undo) for each in config.other_keeps):
        raise UsageError("another list keeps this place; take it out of that one")
    keeps = [each for each in config.decisions(session.draft) if each.holds_back(undo)]
    rest = _checked(session, [part for keep in keeps for part in remainder(keep, undo, shape.channels)])
    session.change(lambda draft: reduce(Draft.adding, rest, reduce(Draft.withdrawing, keeps, draft)))
    return {"message": "The repair is back." + " The rest of the passage stays as you decided." * bool(rest)}


class SettingRequest(Struct):
    name: str
    value: float | None = None  # None drops the unsaved value or, if there is none, the saved one


def try_setting(session: ReviewSession, request: SettingRequest) -> None:
    if request.name not in (ADJUSTABLE if request.value is None else SLIDERS):
        raise UsageError(f"the review cannot change {shown(request.name)}")
    config, name = session.opened().config, request.name
    saved = config.output_list.settings.get(name)
    if request.value is None:
        value = saved if name in dict(session.draft.settings) else None
    elif (value := parse_option(name, request.value)) == config.slider_value(name, session.draft.setting(name, saved)):
        value = saved
    session.change(lambda draft: draft.setting(name, value))


def step_back(session: ReviewSession, _: EmptyRequest) -> None:
    session.step_back()


def discard_set_aside(session: ReviewSession, _: EmptyRequest) -> None:
    session.discard_set_aside()


class SaveRequest(Struct):
    digest: str  # of the list, as the page last showed it


def save(session: ReviewSession, request: SaveRequest) -> None:
    session.begin_saving(request.digest)


class ReviewedRequest(Struct):
    is_reviewed: bool


def mark_reviewed(session: ReviewSession, request: ReviewedRequest) -> None:
    session.mark(request.is_reviewed)
