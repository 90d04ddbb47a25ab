"""Previews: the output as it would be if the draft were saved.

The audio is divided into blocks. A block is repaired again only when it is played or drawn and the draft affects it.
"""

import threading
from typing import NamedTuple

import numpy as np

from restore_cli.damage.spans import select, touching
from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.report.pair import AudioPair
from restore_cli.report.repaired_file import RepairedFile
from restore_cli.review.draft import Draft
from restore_cli.review.events import RepairTable
from restore_cli.review.preview_run import PreviewRuns, transformed_like
from restore_cli.review.repair_config import RepairConfig
from restore_cli.review.timeline import Timeline
from restore_cli.streaming.blocks import crossfade, with_margins
from restore_cli.streaming.source import read_sound

BLOCK_SECONDS = 4
REACH_SECONDS = 0.5  # how far from a decision the audio can change
FADE_SECONDS = 0.02  # crossfade on each side of a border between blocks
CACHED_BLOCKS = 8  # the longest view that is previewed touches seven


class PreviewBlock(NamedTuple):
    start: int  # its first frame in the output
    change: Singles  # to be added to the saved output
    table: RepairTable  # the repairs that start in it


class Previews:
    def __init__(
        self, repaired: RepairedFile, config: RepairConfig, table: RepairTable, timeline: Timeline, threads: int
    ) -> None:
        self._repaired, self._table, self._timeline = repaired, table, timeline
        self._runs = PreviewRuns(repaired, config, table, threads)
        self._block_frames = BLOCK_SECONDS * repaired.original.rate
        self._blocks: dict[tuple[int, Draft], PreviewBlock] = {}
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

    def _changed_blocks(self, frames: range, draft: Draft) -> list[tuple[int, PreviewBlock]]:
        original, blocks = self._repaired.original, []
        wide = with_margins(frames, FADE_SECONDS * original.rate, original.frames)
        for number in range(wide.start // self._block_frames, (wide.stop - 1) // self._block_frames + 1):
            near = draft.near(self._around(number, REACH_SECONDS))
            if near.changes:
                blocks.append((number, self._cached(number, near)))
        return blocks

    def _cached(self, number: int, draft: Draft) -> PreviewBlock:
        key = number, draft
        if block := self._blocks.get(key):  # a cached block need not wait for the lock
            return block
        with self._lock:
            if key not in self._blocks:
                self._blocks = dict([*self._blocks.items(), (key, self._compute(number, draft))][-CACHED_BLOCKS:])
            return self._blocks[key]

    def _around(self, number: int, seconds: float) -> range:
        original, start = self._repaired.original, number * self._block_frames
        return with_margins(range(start, start + self._block_frames), seconds * original.rate, original.frames)

    def _compute(self, number: int, draft: Draft) -> PreviewBlock:
        repaired, in_input = self._repaired, self._around(number, 0)
        fade = round(FADE_SECONDS * repaired.after.rate)
        in_output = range(self._timeline.to_output(in_input.start), self._timeline.to_output(in_input.stop))
        frames = with_margins(in_output, fade, repaired.after.frames)
        source, table = self._runs.run(draft, self._around(number, 2 * REACH_SECONDS))
        change = read_sound(transformed_like(repaired.before, source), frames.start, frames.stop)
        change -= repaired.read(frames.start, frames.stop)[1]
        crossfade(change, frames, in_output, fade, repaired.after.frames)
        table = select(table, table["start"] // self._block_frames == number)
        return PreviewBlock(frames.start, change.astype(np.float32), table)
