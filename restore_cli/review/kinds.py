"""Each kind of damage in the review: whether it is on, what the run made of it, and what it does to a kept place."""

from typing import Any, Literal

from msgspec import Struct

from restore_cli.basics.declarations import Stage
from restore_cli.basics.errors import UsageError, shown
from restore_cli.report.decisions import Decision
from restore_cli.review.draft import Draft
from restore_cli.review.open_output import OpenOutput
from restore_cli.review.session import ReviewSession
from restore_cli.settings.options import REMOVABLE
from restore_cli.stages import STAGES

_OPTIONAL = [stage for stage in STAGES if stage.is_optional]


class KindRequest(Struct):
    name: str
    to: Literal["on", "off", "named"]  # a named kind is on, and needs less evidence


def switch_kind(session: ReviewSession, request: KindRequest) -> None:
    """It changes only `also` and `leave`, because a new `remove` would change how every other kind is judged."""
    config, kind = session.opened().config, request.name
    if kind not in REMOVABLE:
        raise UsageError(f"there is no kind of damage called {shown(kind)}")

    def placed(draft: Draft, wanted_in: str | None) -> Draft:
        for name in ("also", "leave"):
            kinds = {*(getattr(config.stated(draft), name) or ())} - {kind} | ({kind} if name == wanted_in else set())
            value = tuple(each for each in REMOVABLE if each in kinds)
            is_inherited = value == (getattr(config.stated(Draft().setting(name, None)), name) or ())
            draft = draft.setting(name, None if is_inherited else value)
        return draft

    def step(draft: Draft) -> Draft:
        plain, is_wanted = placed(draft, None), request.to != "off"
        if request.to != "named" and config.is_on(kind, plain) is is_wanted:
            return plain
        return placed(draft, "also" if is_wanted else "leave")

    session.change(step)


def kind_rows(opened: OpenOutput, draft: Draft) -> list[dict[str, Any]]:
    named = opened.config.settings(draft).named
    return [
        {
            "name": stage.name,
            "is_on": opened.config.is_on(stage.name, draft),
            "is_heard": not stage.moves_samples,
            "is_named": stage.name in named,
            **dict(zip(("outcome", "words"), _verdict(stage, opened))),
        }
        for stage in _OPTIONAL
    ]


def _verdict(stage: Stage, opened: OpenOutput) -> tuple[Literal["repaired", "left", "none", "unsought"], str]:
    """What the run that made the output did about this kind, and why."""
    totals, config = opened.repaired.totals, opened.config
    judgement = totals.judged.get(stage.name)
    if judgement and not judgement.is_believed:
        words = f"{judgement.probability:.0%} likely, and {judgement.needed:.0%} is needed"
        return "left", f"left alone{', but where marked' * _was_repaired(stage, opened)}: {words}"
    sure = "" if not judgement else f"{judgement.probability:.0%} sure".replace("100%", "over 99%")
    if _was_repaired(stage, opened):
        return "repaired", "repaired" + f", {sure}" * bool(sure)
    if stage.name not in config.sought:
        return "unsought", "not looked for"
    if totals.has_programme is False and stage.name not in config.made.named:
        return "left", "left alone: the file has no programme"
    if judgement and stage.name not in config.made_removals:
        return "left", f"left alone: {sure}, but too slight to repair"
    return "none", "nothing to repair"


def _was_repaired(stage: Stage, opened: OpenOutput) -> bool:
    return any(kind.word in opened.repaired.totals.repairs for kind in stage.kinds)


def still_applied(keeps: list[Decision], opened: OpenOutput, draft: Draft) -> list[str]:
    """For each of these entries of `keep`, what changes the sound there in spite of it, in words. Often nothing."""
    config, totals = opened.config, opened.repaired.totals
    newly_named = set(config.settings(draft).named) - set(config.made.named)
    at_work = [
        stage
        for stage in _OPTIONAL
        if (is_on := config.is_on(stage.name, draft)) is not False
        and (_was_repaired(stage, opened) or is_on is None or stage.name in newly_named)
    ]
    everywhere = [f"{stage.name} correction" for stage in at_work if stage.moves_samples]
    everywhere += ["changes to the whole recording"] * bool(totals.transformed or totals.gain_db)
    continuous = [each for each in at_work if not each.moves_samples and all(kind.is_continuous for kind in each.kinds)]

    def despite(keep: Decision) -> str:
        others = [each.name for each in continuous if keep.kind not in (None, *(kind.word for kind in each.kinds))]
        return ", ".join([f"{name} removal" for name in others] + everywhere)

    return [despite(keep) if keep.is_keep else "" for keep in keeps]
