"""Synthesising audio for gaps too long for the engines."""

from functools import partial

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans, is_longer, join, of_kind, paint, select, starts_in
from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.engines.channels import predicted_from_others
from restore_cli.engines.synthesis import SHORTEST_SIDE_MS, SIDE_MS, borrowed, continued, find_donor
from restore_cli.engines.windows.plan import LONGEST_GAP_MS
from restore_cli.engines.windows.stitch import LOUDEST_FILL
from restore_cli.pipeline.context import Context, Purpose
from restore_cli.pipeline.entering import describe, enter_left, unless_kept
from restore_cli.pipeline.layer import Layer, Replacement
from restore_cli.records.repairs import Outcome
from restore_cli.stages import KINDS_BY_CODE
from restore_cli.stages.gaps import GAPS
from restore_cli.stages.gaps.lengths import NO_FILL_REASON, absent_near, is_estimable
from restore_cli.streaming.blocks import blocks
from restore_cli.streaming.source import Source, block_frames, read_sound
from restore_cli.streaming.workers import MB

SEARCHED_SAMPLES = 2**22  # of all channels, around the gap: 47 s of CD audio
HELD_BYTES = 80 * MB
EXPLAINED_SHARE = 0.5  # of a channel's power, above which its intact neighbour is the better guide


def long_gaps(source: Source, context: Context) -> Spans:
    found = []
    for block in blocks(source, block_frames(source)):
        if context.damage.touches(block, *GAPS):
            spans = of_kind(absent_near(context.damage, block.start - 1, block.stop + 3 * source.rate), *GAPS)
            found.append(select(spans, starts_in(spans, block) & is_longer(spans, LONGEST_GAP_MS, source.rate)))
    return join(*found)


def synthesise(source: Source, context: Context, spans: Spans) -> Source:
    if not len(spans) or context.purpose is not Purpose.REPAIR:
        context.ledger.enter(describe(spans, unless_kept(spans, Outcome.SYNTHESISED, context)))
        return source
    # Channels that share a gap share a donor, or the stereo image would fall apart.
    spans = spans.take(np.lexsort((spans["channel"], spans["end"], spans["start"])))
    gaps = np.split(spans, np.flatnonzero(np.diff(spans["start"]) | np.diff(spans["end"])) + 1)
    layer = Layer(source, context.damage)
    fills = context.workers.map("synthesising", partial(_plausible_audio, source, context), gaps, HELD_BYTES)
    for gap, fill in zip(gaps, fills, strict=True):
        start, end = int(gap["start"][0]), int(gap["end"][0])
        if fill is None:
            enter_left(gap, context, Outcome.NO_FILL, NO_FILL_REASON)
            continue
        before, change = read_sound(source, start, end), np.zeros(len(gap))
        for index, ((_, _, channel, code, _), values) in enumerate(zip(gap.tolist(), fill)):
            kept = paint(context.damage.kept(start, end, KINDS_BY_CODE[code]), source.channels, start, end)[channel]
            layer.replace(Replacement(channel, np.flatnonzero(~kept) + start, values[~kept]))
            change[index] = np.abs(values - before[channel])[~kept].max(initial=0)
        del before, fill, values  # while the next gap is waited for
        context.ledger.enter(describe(gap, unless_kept(gap, Outcome.SYNTHESISED, context), change))
    return layer


def _plausible_audio(source: Source, context: Context, gap: Spans) -> Floats | None:
    rate, channels, side = source.rate, gap["channel"], frames_in(SIDE_MS, source.rate)
    reach = max(SEARCHED_SAMPLES // source.channels // 2, 4 * side)
    first, last = max(0, int(gap["start"][0]) - reach), min(source.frames, int(gap["end"][0]) + reach)
    start, end = int(gap["start"][0]) - first, int(gap["end"][0]) - first
    samples, others = read_sound(source, first, last), absent_near(context.damage, first, last)
    absent = paint(select(others, ~is_estimable(others, rate)), source.channels, first, last)
    samples[absent] = 0
    unusable = absent[channels].any(axis=0)
    lead, trail = _intact(unusable[:start][::-1][:side], rate), _intact(unusable[end:][:side], rate)
    if not lead and not trail:
        return None

    around, hole = slice(start - lead, end + trail), slice(lead, lead + end - start)
    guide = _guide(samples[:, around], absent[:, around], channels, hole, rate)
    own = samples if len(channels) == len(samples) else samples[channels]
    rest = own[:, around] if guide is None else own[:, around] - guide
    seed = [context.settings.seed, first + start]
    fill = continued(rest[:, :lead], rest[:, hole.stop :][:, ::-1], end - start, rate, seed)
    if guide is not None:
        fill += guide[:, hole]
    elif (shift := find_donor(own, unusable, start, end, lead, trail, rate)) is not None:
        fill = borrowed(own, start, end, lead, trail, shift, fill, rate)
    return fill if np.abs(fill).max() <= LOUDEST_FILL * max(own.max(), -own.min()) + 1e-9 else None


def _guide(samples: Floats, absent: Flags, channels: np.ndarray, hole: slice, rate: int) -> Floats | None:
    """These channels as the others predict them, if that explains enough of what lies around the hole."""
    guide, is_usable = np.zeros((len(channels), samples.shape[1])), ~absent[channels].any(axis=0)
    left = whole = 0.0
    for row, channel in zip(guide, channels):
        if (prediction := predicted_from_others(samples, absent, channel, hole, rate)) is not None:
            row += prediction
        left += np.sum((samples[channel] - row)[is_usable] ** 2)
        whole += np.sum(samples[channel] ** 2)
    return guide if left < (1 - EXPLAINED_SHARE) * whole else None


def _intact(unusable: Flags, rate: int) -> int:
    """How many frames, going away from the gap, can be built on."""
    count = int(unusable.argmax()) if unusable.any() else len(unusable)
    return count if count >= frames_in(SHORTEST_SIDE_MS, rate) else 0
