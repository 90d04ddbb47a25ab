"""An output as a draft would make it, worked out cell by cell where it is heard or seen and would differ."""

import threading
from typing import NamedTuple

import numpy as np

from restore_cli.damage.spans import select
from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.report.pair import Pair
from restore_cli.report.subject import Subject
from restore_cli.review.brief import Brief
from restore_cli.review.draft import Draft
from restore_cli.review.events import Table, touching
from restore_cli.review.recipe import Recipe
from restore_cli.review.rehearsal import Rehearsed, rehearse
from restore_cli.review.timeline import Timeline
from restore_cli.streaming.source import read_sound

# Stretches begin where the engines' blocks do in a whole run, so that a repair comes out the same.
CELL_SECONDS, MARGIN_SECONDS = 4, 4
REACH_SECONDS = 0.5  # how far from itself a decision can be heard
FADE_SECONDS = 0.02  # on each side of a border between cells
CACHED_CELLS = 8  # the longest view that is drawn from them touches seven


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
            near = draft.near(self._around(number, REACH_SECONDS))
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

        def heard(rehearsed: Rehearsed) -> Floats:
            return read_sound(rehearsed.transformed_like(subject.before), frames.start, frames.stop)

        new = self._rehearsed(number, draft)
        change, table, has_lost_steady = heard(new), new.table, new.has_lost_steady
        del new  # its audio would add to the next run's memory
        if has_lost_steady:  # two such runs lack it alike, so their difference is what the draft does
            change -= heard(self._rehearsed(number, Draft()))
        else:
            change -= subject.read(frames.start, frames.stop)[1]
        time = np.arange(frames.start, frames.stop) + 0.5
        for border, inside in ((own.start, time - borders.start), (own.stop, borders.stop - time)):
            if 0 < border < subject.original.frames:
                change *= np.clip(0.5 + inside / (2 * fade), 0, 1)
        table = select(table, table["start"] // self._cell_frames == number)
        return Cell(frames.start, change.astype(np.float32), table)

    def _rehearsed(self, number: int, draft: Draft) -> Rehearsed:
        brief = Brief(self._recipe, self._table, self._subject.shape, draft)
        stretch, core = self._around(number, MARGIN_SECONDS), self._around(number, 2 * REACH_SECONDS)
        return rehearse(self._subject.original, stretch, core, brief, self._threads)


def _widened(frames: range, margin: float, limit: int) -> range:
    return range(max(0, frames.start - round(margin)), min(limit, frames.stop + round(margin)))
