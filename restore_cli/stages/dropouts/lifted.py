"""Dips through a whole recording: which of the likely ones to believe, and their repair."""

from functools import partial

import numpy as np

from restore_cli.damage.spans import Spans, join, make_spans, overlapping, select, starts_in
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.entering import enter_left
from restore_cli.pipeline.layer import Layer, Replacement
from restore_cli.records.repairs import Outcome
from restore_cli.stages import ABSENT
from restore_cli.stages.dropouts import DIP
from restore_cli.stages.dropouts.dips import band_powers, hop_frames, levels_of, lost_sound, spectra_of
from restore_cli.stages.dropouts.witnesses import NEAR_SECONDS, is_believed, likely_dips
from restore_cli.streaming.blocks import blocks, held_for, window_from
from restore_cli.streaming.source import Source, read_sound
from restore_cli.streaming.spill import SpillStore

BLOCK_HOPS, MARGIN_HOPS = 2048, 512  # floors are measured over 6 s
LONGEST_DIP_SECONDS = 2
TOO_LONG_REASON = f"it is a dip of over {LONGEST_DIP_SECONDS} s"


def mark_dips(source: Source, context: Context, found_so_far: DamageMap) -> None:
    """Add the dips to `found_so_far`, which holds the digital dropouts."""
    likely, reach, maps = SpillStore(), NEAR_SECONDS * source.rate, (context.damage, found_so_far)
    grid = context.needed(_grid(source), 2 * reach)
    results = context.workers.map("finding dips", partial(_likely, source, maps), grid, _held_bytes(source))
    for block, found in zip(grid, results):
        likely.put(block.start, block.stop, *found)
    for start, (spans, _) in likely.get():
        if len(spans):
            block = range(start, start + len(grid[0]))
            parts = [arrays for _, arrays in likely.get(block.start - 2 * reach, block.stop + 2 * reach)]
            around, weights = join(*(part[0] for part in parts)), np.concatenate([part[1] for part in parts])
            believed = select(around, is_believed(around, weights, reach) & starts_in(around, block))
            known = join(*(each.near(start, int(spans["end"].max()), DIP) for each in maps))
            found_so_far.add(select(believed, ~overlapping(believed, known)))


def leave_long_dips(source: Source, context: Context) -> None:
    """Report and drop listed dips that are so long that the sound beside them says too little of what was lost."""
    spans = context.damage.near(0, source.frames, DIP)
    is_long = spans["end"] - spans["start"] > LONGEST_DIP_SECONDS * source.rate
    if is_long.any():
        enter_left(select(spans, is_long), context, Outcome.TOO_LONG, TOO_LONG_REASON)
        context.damage.forget(DIP)
        context.damage.add(select(spans, ~is_long))


def raise_dips(source: Source, context: Context) -> Layer:
    layer = Layer(source, context.damage, DIP, raises_peaks=True)
    grid = [block for block in _grid(source) if context.damage.touches(block, DIP)]
    for changes in context.repairs("raising dips", partial(_raised, source, context), grid, _held_bytes(source)):
        for change in changes:
            layer.replace(change)
    return layer


def _grid(source: Source) -> list[range]:
    return blocks(source, BLOCK_HOPS * hop_frames(source.rate))


def _held_bytes(source: Source) -> int:
    return held_for(source, len(_window(source, range(1))), 28)


def _window(source: Source, block: range) -> range:
    """The block with its margins, moved inwards at the ends of the recording."""
    hop = hop_frames(source.rate)
    return window_from(block.start - MARGIN_HOPS * hop, (BLOCK_HOPS + 2 * MARGIN_HOPS) * hop, source.frames, hop)


def _likely(source: Source, maps: tuple[DamageMap, ...], block: range) -> tuple[Spans, Floats]:
    """With the weight of each as a witness."""
    window = _window(source, block)
    found = [likely_dips(x, source.rate) for x in read_sound(source, window.start, window.stop)]
    spans = join(
        *(
            make_spans(each.starts + window.start, each.ends + window.start, channel, DIP, each.chances)
            for channel, each in enumerate(found)
        )
    )
    holes = join(*(each.near(window.start, window.stop, *ABSENT) for each in maps))
    is_own = starts_in(spans, block) & ~overlapping(spans, holes)
    return select(spans, is_own), np.concatenate([each.weights for each in found])[is_own]


def _raised(source: Source, context: Context, block: range) -> list[Replacement]:
    window, longest = _window(source, block), LONGEST_DIP_SECONDS * source.rate
    spans = context.damage.near(block.start - 1, block.stop + longest, DIP)
    spans = select(spans, starts_in(spans, block))
    stop = min(source.frames, max(window.stop, int(spans["end"].max(initial=0)) + source.rate // 2))
    changes = []
    for channel, x in enumerate(read_sound(source, window.start, stop)):
        if len(own := select(spans, spans["channel"] == channel)):
            levels = levels_of(band_powers(spectra_of(x, source.rate)))
            for start, end in zip(own["start"] - window.start, own["end"] - window.start):
                raised = x[start:end] + lost_sound(x, source.rate, levels, start, end)
                where = np.flatnonzero(raised != x[start:end])
                changes.append(Replacement(channel, where + start + window.start, raised[where]))
    return changes
