"""Dips through a whole recording: finding the likely ones, and raising them."""

from functools import partial

import numpy as np

from restore_cli.analysis.judge import Evidence, Suspects, joined
from restore_cli.damage.spans import Spans, join, make_spans, overlapping, select, starts_in, touching
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import enter_left
from restore_cli.pipeline.layer import Layer, Replacement
from restore_cli.records.repairs import Outcome
from restore_cli.stages import ABSENT
from restore_cli.stages.dropouts import DIP
from restore_cli.stages.dropouts.dip_evidence import NEAR_SECONDS, in_context, likely_dips
from restore_cli.stages.dropouts.dip_loss import losses_db, lost_sound
from restore_cli.stages.dropouts.dips import Levels, band_powers, hop_frames, levels_of, spectra_of
from restore_cli.streaming.blocks import blocks, held_for, window_from
from restore_cli.streaming.source import Source, read_sound

BLOCK_HOPS, MARGIN_HOPS = 2048, 512  # floors are measured over 6 s
LONGEST_DIP_SECONDS = 2
TOO_LONG_REASON = f"it is a dip of over {LONGEST_DIP_SECONDS} s"


def suspected_dips(source: Source, context: Context, holes: Spans) -> Suspects:
    """But for those that overlap the `holes` that the search has found, or listed damage."""
    grid = context.needed(_grid(source), 2 * NEAR_SECONDS * source.rate)
    found = list(
        context.workers.map("finding dips", partial(_likely, source, context, holes), grid, _held_bytes(source))
    )
    return context.judge.weigh(
        "dip", join(*(spans for spans, _ in found)), joined(rows for _, rows in found), in_context
    )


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


def _levels(x: Floats, rate: int) -> Levels:
    return levels_of(band_powers(spectra_of(x, rate)))


def _partners(context: Context) -> dict[int, int]:
    """For each channel that shares its sound with another, that other."""
    pairs = [pair for pair in context.measured.channels if pair.shares_sound]
    return {pair.first + side: pair.first + 1 - side for pair in pairs for side in (0, 1)}


def _likely(source: Source, context: Context, holes: Spans, block: range) -> tuple[Spans, Evidence]:
    window, hop, places, rows = _window(source, block), hop_frames(source.rate), [], []
    samples = read_sound(source, window.start, window.stop)
    levels, partners = [_levels(x, source.rate) for x in samples], _partners(context)
    for channel, x in enumerate(samples):
        partner = levels[partners[channel]] if channel in partners else None
        starts, ends, evidence = likely_dips(x, source.rate, levels[channel], partner)
        places.append(make_spans(starts * hop + window.start, ends * hop + window.start, channel, DIP))
        rows.append(evidence)
    spans = join(*places)
    known = join(touching(holes, window), context.damage.near(window.start, window.stop, DIP, *ABSENT))
    is_own = starts_in(spans, block) & ~overlapping(spans, known)
    return select(spans, is_own), {name: column[is_own] for name, column in joined(rows).items()}


def _raised(source: Source, context: Context, block: range) -> list[Replacement]:
    window, longest, hop = _window(source, block), LONGEST_DIP_SECONDS * source.rate, hop_frames(source.rate)
    spans = context.damage.near(window.start, block.stop + longest, DIP)
    stop = int(select(spans, starts_in(spans, block))["end"].max(initial=0)) + source.rate // 2
    stop = min(source.frames, max(window.stop, stop))
    spans = select(spans, (spans["start"] >= window.start) & (spans["end"] <= stop))
    samples, partners, changes = read_sound(source, window.start, stop), _partners(context), []
    for channel, x in enumerate(samples):
        near = select(spans, spans["channel"] == channel)
        if (is_own := starts_in(near, block)).any():
            levels, starts, ends = _levels(x, source.rate), near["start"] - window.start, near["end"] - window.start
            partner = _levels(samples[partners[channel]], source.rate) if channel in partners else None
            losses = losses_db(levels, partner, starts / hop, ends / hop)
            for start, end, loss_db in zip(starts[is_own], ends[is_own], losses[is_own]):
                raised = x[start:end] + lost_sound(x, source.rate, levels, loss_db, start, end)
                where = np.flatnonzero(raised != x[start:end])
                changes.append(Replacement(channel, where + start + window.start, raised[where]))
    return changes
