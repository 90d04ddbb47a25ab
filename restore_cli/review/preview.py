"""Previews: the output as it would be if the draft were saved.

The audio is divided into blocks. A block is repaired again only when it is played or drawn and the draft affects it.
"""

import threading
from typing import NamedTuple

import numpy as np

from restore_cli.damage.spans import select
from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.report.pair import AudioPair
from restore_cli.report.repaired_file import RepairedFile
from restore_cli.review.brief import Brief
from restore_cli.review.draft import Draft
from restore_cli.review.events import RepairTable, touching
from restore_cli.review.preview_run import PreviewSource, run_preview
from restore_cli.review.repair_config import RepairConfig
from restore_cli.review.timeline import Timeline
from restore_cli.streaming.source import read_sound

# A block, and the context that is read on each side of it. Both are multiples of the engines' own block length, so a
# repair comes out as it does in a run on the whole file.
BLOCK_SECONDS, MARGIN_SECONDS = 4, 4
REACH_SECONDS = 0.5  # how far from a decision the audio can change
FADE_SECONDS = 0.02  # crossfade on each side of a border between blocks
CACHED_BLOCKS = 8  # the longest view that is previewed touches seven


class Block(NamedTuple):
    start: int  # its first frame in the output
    change: Singles  # to be added to the saved output
    table: RepairTable  # the repairs that start in it


class Previews:
    def __init__(
        self, repaired: RepairedFile, config: RepairConfig, table: RepairTable, timeline: Timeline, threads: int
    ) -> None:
        self._repaired, self._config, self._table, self._timeline = repaired, config, table, timeline
        self._threads, self._block_frames = threads, BLOCK_SECONDS * repaired.original.rate
        self._blocks: dict[tuple[int, Draft], Block] = {}
        self._lock = threading.Lock()

    def pair(self, draft: Draft) -> AudioPair:
        def read(start: int, stop: int) -> tuple[Floats, Floats]:
            before, after = self._repaired.read(start, stop)
            for _, block in self._changed_blocks(self._timeline.in_input(range(start, stop)), draft):
                part = block.change[:, max(0, start - block.start) : max(0, stop - block.start)]
                after[:, max(0, block.start - start) :][:, : part.shape[1]] += part
            return before, after

        return self._repaired.pair._replace(read=read)

    def table(self, frames: range, draft: Draft) -> RepairTable:
        """The repairs that touch these frames of the input."""
        table = touching(self._table, frames)
        for number, block in self._changed_blocks(frames, draft):
            table = np.concatenate([select(table, table["start"] // self._block_frames != number), block.table])
        return touching(table, frames)

    def _changed_blocks(self, frames: range, draft: Draft) -> list[tuple[int, Block]]:
        original, blocks = self._repaired.original, []
        wide = _widened(frames, FADE_SECONDS * original.rate, original.frames)
        for number in range(wide.start // self._block_frames, (wide.stop - 1) // self._block_frames + 1):
            near = draft.near(self._around(number, REACH_SECONDS))
            if near.changes:
                blocks.append((number, self._cached(number, near)))
        return blocks

    def _cached(self, number: int, draft: Draft) -> Block:
        key = number, draft
        if block := self._blocks.get(key):  # a cached block need not wait for the lock
            return block
        with self._lock:
            if key not in self._blocks:
                self._blocks = dict([*self._blocks.items(), (key, self._compute(number, draft))][-CACHED_BLOCKS:])
            return self._blocks[key]

    def _around(self, number: int, seconds: float) -> range:
        original, start = self._repaired.original, number * self._block_frames
        return _widened(range(start, start + self._block_frames), seconds * original.rate, original.frames)

    def _compute(self, number: int, draft: Draft) -> Block:
        repaired, in_input = self._repaired, self._around(number, 0)
        fade = round(FADE_SECONDS * repaired.after.rate)
        borders = range(self._timeline.to_output(in_input.start), self._timeline.to_output(in_input.stop))
        frames = _widened(borders, fade, repaired.after.frames)

        def as_output(preview: PreviewSource) -> Floats:
            return read_sound(preview.transformed_like(repaired.before), frames.start, frames.stop)

        new = self._run(number, draft)
        change, table, has_lost_steady = as_output(new), new.table, new.has_lost_steady
        del new  # free its audio before a second run
        if has_lost_steady:  # a run without the draft misses the same noise, so the difference is the draft's effect
            change -= as_output(self._run(number, Draft()))
        else:
            change -= repaired.read(frames.start, frames.stop)[1]
        time = np.arange(frames.start, frames.stop) + 0.5
        for border, inside in ((in_input.start, time - borders.start), (in_input.stop, borders.stop - time)):
            if 0 < border < repaired.original.frames:
                change *= np.clip(0.5 + inside / (2 * fade), 0, 1)
        table = select(table, table["start"] // self._block_frames == number)
        return Block(frames.start, change.astype(np.float32), table)

    def _run(self, number: int, draft: Draft) -> PreviewSource:
        brief = Brief(self._config, self._table, self._repaired.shape, draft)
        stretch, core = self._around(number, MARGIN_SECONDS), self._around(number, 2 * REACH_SECONDS)
        return run_preview(self._repaired.original, stretch, core, brief, self._threads)


def _widened(frames: range, margin: float, limit: int) -> range:
    return range(max(0, frames.start - round(margin)), min(limit, frames.stop + round(margin)))
