"""A draft: the decisions and settings that are not saved yet, held as changes to the gap list beside the output."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec.structs import replace

from restore_cli.damage.entries import GapList, Mark
from restore_cli.damage.track_list import ListedTrack
from restore_cli.report.decisions import Decision
from restore_cli.settings.options import OPTIONS
from restore_cli.stages import STAGES

SLIDERS = {name: each.metadata["slider"] for name, each in OPTIONS.items() if each.metadata["slider"]}
SLIDER_STAGES = {name: stage.name for stage in STAGES for name in stage.setting_names if name in SLIDERS}
ADJUSTABLE = ("remove", "also", "leave", *SLIDERS)  # the settings that a page can change


class Draft(NamedTuple):
    added: tuple[Decision, ...] = ()
    withdrawn: tuple[Decision, ...] = ()
    settings: tuple[tuple[str, Any], ...] = ()  # a value of None takes the setting out of the list
    tracks: tuple[ListedTrack, ...] = ()  # all of them, if any has changed

    @property
    def changes(self) -> int:
        return len(self.added) + len(self.withdrawn) + len(self.settings) + bool(self.tracks)

    @property
    def audible(self) -> "Draft":
        return self._replace(tracks=())

    def adding(self, decision: Decision) -> "Draft":
        if decision in self.withdrawn:
            return self._replace(withdrawn=_without(self.withdrawn, decision))
        return self._replace(added=(*_without(self.added, decision), decision))

    def withdrawing(self, decision: Decision) -> "Draft":
        if decision in self.added:
            return self._replace(added=_without(self.added, decision))
        return self._replace(withdrawn=(*_without(self.withdrawn, decision), decision))

    def setting(self, name: str, value: object) -> "Draft":
        return self._replace(settings=tuple((dict(self.settings) | {name: value}).items()))

    def relative_to(self, saved: Iterable[Decision], settings: dict[str, Any]) -> "Draft":
        """This draft without the changes that have no effect on a list with these decisions and settings."""
        present = set(saved)
        return Draft(
            tuple(each for each in self.added if each not in present),
            tuple(each for each in self.withdrawn if each in present),
            tuple((name, value) for name, value in self.settings if value != settings.get(name)),
            self.tracks,
        )

    def near(self, frames: range) -> "Draft":
        return Draft(decisions_near(self.added, frames), decisions_near(self.withdrawn, frames), self.settings)

    def decisions_over(self, saved: Iterable[Decision]) -> list[Decision]:
        """The decisions that the list would hold once this draft is saved."""
        withdrawn = set(self.withdrawn)
        return [*(each for each in saved if each not in withdrawn), *self.added]

    def settings_over(self, saved: dict[str, Any]) -> dict[str, Any]:
        """The settings that the list would hold once this draft is saved."""
        return {name: value for name, value in (saved | dict(self.settings)).items() if value is not None}


def decisions_near(decisions: Iterable[Decision], frames: range) -> tuple[Decision, ...]:
    return tuple(each for each in decisions if each.start < frames.stop and each.end >= frames.start)


def remainder(keep: Decision, freed: Decision, channel_count: int) -> list[Decision]:
    """What is left of an entry of `keep` without the place of `freed`: before it, after it, and in other channels."""
    every = range(1, channel_count + 1)
    others = tuple(each for each in keep.channels or every if each not in (freed.channels or every))
    parts = [replace(keep, end=freed.start), replace(keep, start=freed.end)]
    if others:
        parts.append(replace(keep, start=max(keep.start, freed.start), end=min(keep.end, freed.end), channels=others))
    return [each for each in parts if each.start < each.end]


def _without(decisions: tuple[Decision, ...], unwanted: Decision) -> tuple[Decision, ...]:
    return tuple(each for each in decisions if each != unwanted)


def cells_of(decision: Decision) -> dict[str, str]:
    """A decision as the fields of a gap list entry.

    Its times state their unit, so they mean the same in any list, and cannot change the unit that is inferred for other
    entries.
    """
    cells = {"start": f"{decision.start} samples", "end": f"{decision.end} samples"}
    if decision.channels:
        cells["channel"] = " ".join(map(str, decision.channels))
    if decision.kind:
        cells["label" if decision.is_by_label else "kind"] = decision.kind
    return cells


def as_gap_list(decisions: Iterable[Decision]) -> GapList:
    listed = GapList("the decisions", place="entry")
    for number, each in enumerate(decisions, 1):
        if each.is_by_label:
            listed.add_labelled(number, cells_of(each), [each.kind or ""])
        else:
            listed.add(number, cells_of(each), Mark.KEEP if each.is_keep else None)
    return listed
