"""An output as a draft would make it, worked out cell by cell where it is heard or seen and would differ."""

import threading
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from restore_cli.damage.spans import Listed, is_of, join, select
from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.pipeline.source import read_sound
from restore_cli.report.decisions import Decision
from restore_cli.report.pair import Pair
from restore_cli.report.subject import Subject
from restore_cli.review.draft import Draft, as_gap_list
from restore_cli.review.events import Table, spans_in, touching
from restore_cli.review.recipe import Recipe
from restore_cli.review.rehearsal import Rehearsed, rehearse
from restore_cli.review.timeline import Timeline
from restore_cli.stages import KINDS, STAGES

# Stretches begin where the engines' blocks do in a whole run, so that a repair comes out the same.
CELL_SECONDS, MARGIN_SECONDS = 8, 4
REACH_SECONDS = 0.5  # how far from itself a decision can be heard
FADE_SECONDS = 0.02  # on each side of a border between cells
CACHED_CELLS = 8

_STEADY = [stage for stage in STAGES if all(kind.is_continuous for kind in stage.kinds)]
_MOVING = [stage for stage in STAGES if stage.moves_samples]


class Cell(NamedTuple):
    start: int  # in the output
    change: Singles  # to be added to the saved output
    table: Table  # the repairs that start in it


class Previews:
    def __init__(self, subject: Subject, recipe: Recipe, table: Table, timeline: Timeline, threads: int) -> None:
        self._subject, self._recipe, self._table, self._timeline = subject, recipe, table, timeline
        self._threads, self._cell_frames = threads, CELL_SECONDS * subject.original.rate
        self._cells: dict[tuple[int, Draft], Cell] = {}
        self._lock = threading.Lock()

    def pair(self, draft: Draft) -> Pair:
        def read(start: int, stop: int) -> tuple[Floats, Floats]:
            before, after = self._subject.read(start, stop)
            for _, cell in self._changed_cells(self._timeline.in_input(range(start, stop)), draft):
                part = cell.change[:, max(0, start - cell.start) : max(0, stop - cell.start)]
                after[:, max(0, cell.start - start) :][:, : part.shape[1]] += part
            return before, after

        return self._subject.pair._replace(read=read)

    def table(self, frames: range, draft: Draft) -> Table:
        """The repairs that touch these frames of the input."""
        table = touching(self._table, frames)
        for number, cell in self._changed_cells(frames, draft):
            table = np.concatenate([select(table, table["start"] // self._cell_frames != number), cell.table])
        return touching(table, frames)

    def _changed_cells(self, frames: range, draft: Draft) -> list[tuple[int, Cell]]:
        original, cells = self._subject.original, []
        wide = _widened(frames, FADE_SECONDS * original.rate, original.frames)
        for number in range(wide.start // self._cell_frames, (wide.stop - 1) // self._cell_frames + 1):
            reached = self._around(number, REACH_SECONDS)
            near = Draft(_near(draft.added, reached), _near(draft.withdrawn, reached), draft.settings)
            if near.changes:
                cells.append((number, self._cached(number, near)))
        return cells

    def _cached(self, number: int, draft: Draft) -> Cell:
        key = number, draft
        if cell := self._cells.get(key):  # without waiting for another that is being made
            return cell
        with self._lock:
            if key not in self._cells:
                self._cells = dict([*self._cells.items(), (key, self._cell(number, draft))][-CACHED_CELLS:])
            return self._cells[key]

    def _around(self, number: int, seconds: float) -> range:
        original, start = self._subject.original, number * self._cell_frames
        return _widened(range(start, start + self._cell_frames), seconds * original.rate, original.frames)

    def _cell(self, number: int, draft: Draft) -> Cell:
        subject, own = self._subject, self._around(number, 0)
        fade = round(FADE_SECONDS * subject.after.rate)
        borders = range(self._timeline.to_output(own.start), self._timeline.to_output(own.stop))
        frames = _widened(borders, fade, subject.after.frames)
        saved = subject.read(frames.start, frames.stop)[1]

        def heard(rehearsed: Rehearsed) -> Floats:
            return read_sound(rehearsed.transformed_like(subject.before), frames.start, frames.stop)

        # Steady noise would be measured worse in a stretch. So unless the draft bears on it, its removal is left
        # as saved, and only the difference that the draft makes to the other repairs is added.
        is_aside = self._has_steady_repairs(number) and not _bears_on_steady_noise(draft)
        new = self._rehearsed(number, draft, is_aside)
        change = heard(new) - (heard(self._rehearsed(number, Draft(), is_aside)) if is_aside else saved)
        time = np.arange(frames.start, frames.stop) + 0.5
        for border, inside in ((own.start, time - borders.start), (own.stop, borders.stop - time)):
            if 0 < border < subject.original.frames:
                change *= np.clip(0.5 + inside / (2 * fade), 0, 1)
        table = select(new.table, new.table["start"] // self._cell_frames == number)
        return Cell(frames.start, change.astype(np.float32), table)

    def _has_steady_repairs(self, number: int) -> bool:
        kinds = [kind for stage in _STEADY if stage not in _MOVING for kind in stage.kinds]
        return bool(is_of(touching(self._table, self._around(number, 0)), *kinds).any())

    def _rehearsed(self, number: int, draft: Draft, without_steady: bool) -> Rehearsed:
        """What the saved run found is taken from its table, unless the draft could change what is found."""
        recipe, stretch = self._recipe, self._around(number, MARGIN_SECONDS)
        settings, saved_removals = recipe.settings(draft), recipe.settings(Draft()).remove or ()
        wanted = [stage for stage in STAGES if stage.name in (settings.remove or ())]
        if draft.settings or draft.withdrawn:
            trusted = [stage for stage in wanted if stage in _STEADY and stage.name in saved_removals]
        else:
            trusted = list(STAGES)
        left_out = _STEADY if without_steady else _MOVING
        rows = touching(self._table, self._around(number, 2 * REACH_SECONDS))
        found = select(spans_in(rows), is_of(rows, *(kind for stage in trusted for kind in stage.kinds)))

        others, decisions = recipe.other_damage, _near(draft.decisions_over(recipe.own.decisions), stretch)
        own = as_gap_list(decisions).spans(self._subject.shape, KINDS[settings.kind])
        damage = join(found, own.damage, others.near(stretch.start, stretch.stop, *others))
        listed = Listed(
            select(damage, ~is_of(damage, *(kind for stage in left_out for kind in stage.kinds))),
            join(own.keep, *(others.kept(stretch.start, stretch.stop, kind) for kind in KINDS.values())),
            join(own.points, others.points),
        )
        removals = {stage.name for stage in wanted if stage not in (*trusted, *left_out)} - recipe.settles
        return rehearse(self._subject.original, stretch, listed, settings, removals, self._threads)


def _bears_on_steady_noise(draft: Draft) -> bool:
    decisions = (*draft.added, *draft.withdrawn)
    return bool(draft.settings) or any(each.kind is None or KINDS[each.kind].is_continuous for each in decisions)


def _near(decisions: Iterable[Decision], frames: range) -> tuple[Decision, ...]:
    return tuple(each for each in decisions if each.start < frames.stop and each.end >= frames.start)


def _widened(frames: range, margin: float, limit: int) -> range:
    return range(max(0, frames.start - round(margin)), min(limit, frames.stop + round(margin)))
