"""The second pass, for gaps that are worth working on one by one: repeats, long gaps and texture.

It reads audio in which the first pass has filled the short gaps and the clicks, so none of those is copied from a
repeat. No gap sees another's second fill, so the order of work does not matter.
"""

from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans, is_longer, paint
from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.engines.interface import Fill, load_engine
from restore_cli.engines.long_gap import fill_long_gap
from restore_cli.engines.refill import GapFiller
from restore_cli.engines.repeats.prediction import FRAME_MS
from restore_cli.engines.surroundings import Extent, Surroundings, side_frames
from restore_cli.engines.texture import texture
from restore_cli.engines.windows.plan import LONGEST_GAP_MS
from restore_cli.engines.windows.stitch import LOUDEST_FILL
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import describe, enter_left, unless_kept
from restore_cli.pipeline.layer import Layer, Replacement
from restore_cli.records.repairs import Outcome, Repairs
from restore_cli.stages import KINDS_BY_CODE
from restore_cli.stages.gaps.engine_setup import layout_for, lone_gap_engine
from restore_cli.stages.gaps.lengths import NO_FILL_REASON, texture_amount
from restore_cli.stages.gaps.passages import Passages
from restore_cli.streaming.source import Source, read_sound
from restore_cli.streaming.workers import SHARED_BYTES

SHORTEST_SIDE_MS = 10  # with less than this on both sides, there is nothing to continue
SEARCHED_CHANNELS = 2  # the loudest of a gap's
REPEAT_SAMPLES = 2**21  # of all the passages and channels that one gap uses
BYTES_PER_SAMPLE = 100  # of a gap with its sides
BYTES_PER_REPEAT_SAMPLE = 20  # while the regression runs


class _Refilled(NamedTuple):
    """Rows are the gap's channels."""

    values: Floats
    spreads: Floats | None
    has_texture: bool


def refill_gaps(original: Source, source: Source, context: Context, gaps: list[Repairs], left: Spans) -> Source:
    """Each of `gaps` has the rows of the channels that share one gap. `left` are short gaps that have no fill."""
    if not gaps:
        return source
    passages, layer = Passages(source, context, left), Layer(source, context.damage)
    searched = [rows.spans[:1] for rows in gaps if _uses_repeats(rows.spans, context, source.rate)]
    if searched:
        passages.outline_around(np.concatenate(searched))
    longest = max(int(rows.spans["end"][0] - rows.spans["start"][0]) for rows in gaps)
    samples = source.channels * (longest + 2 * side_frames(longest, source.rate))
    held_bytes = BYTES_PER_SAMPLE * samples + BYTES_PER_REPEAT_SAMPLE * min(REPEAT_SAMPLES, 16 * samples)

    def work(gap: Spans) -> _Refilled | None:
        with context.ledger.timing(gap):
            return _refilled(source, context, passages, gap)

    # `map` always allows two threads, but at high rates a long gap takes all the memory there is.
    workers = context.workers if held_bytes <= SHARED_BYTES else replace(context.workers, threads=1)
    for rows, result in zip(gaps, workers.map("refilling", work, [rows.spans for rows in gaps], held_bytes)):
        if result is not None:
            _enter(original, layer, context, rows, result)
        elif _is_long(rows.spans, source.rate):
            enter_left(rows.spans, context, Outcome.NO_FILL, NO_FILL_REASON)
        else:
            context.ledger.enter(rows)
    return layer


def _is_long(gap: Spans, rate: int) -> bool:
    return bool(is_longer(gap, LONGEST_GAP_MS, rate)[0])


def _uses_repeats(gap: Spans, context: Context, rate: int) -> bool:
    return context.settings.effort != "fast" or _is_long(gap, rate)


def _enter(original: Source, layer: Layer, context: Context, rows: Repairs, result: _Refilled) -> None:
    gap = rows.spans
    start, end = int(gap["start"][0]), int(gap["end"][0])
    before, changes = read_sound(original, start, end), np.zeros(len(gap))
    for row, (_, _, channel, code, _) in enumerate(gap.tolist()):
        is_free = ~paint(context.damage.kept(start, end, KINDS_BY_CODE[code]), layer.channels, start, end)[channel]
        where = np.flatnonzero(is_free) + start
        layer.replace(Replacement(channel, where, result.values[row, is_free]))
        if result.spreads is not None and context.ledger.on_spread:
            context.ledger.on_spread(Replacement(channel, where, result.spreads[row, is_free]))
        changes[row] = np.abs(result.values[row] - before[channel])[is_free].max(initial=0)
    # A long gap keeps the outcome that a dry run gives it, since its middle always deserves a hearing.
    is_textured = result.has_texture and not _is_long(gap, layer.rate)
    outcomes = unless_kept(gap, Outcome.TEXTURED, context) if is_textured else rows.outcomes
    entry = describe(gap, outcomes, changes, None if result.spreads is None else result.spreads.ravel())
    context.ledger.enter(entry._replace(band_db=rows.band_db) if result.spreads is None else entry)


def _refilled(source: Source, context: Context, passages: Passages, gap: Spans) -> _Refilled | None:
    """None if there is no plausible fill. A short gap then stays as the first pass left it."""
    settings, rate, channels, is_long = context.settings, source.rate, gap["channel"], _is_long(gap, source.rate)
    start, length = int(gap["start"][0]), int(gap["end"][0] - gap["start"][0])
    layout, engine = layout_for(settings, rate), lone_gap_engine(settings)
    if is_long:  # trial gaps of this length would cost seconds, and no window that a user sets would hold it
        layout = replace(layout, effort="normal", length=None)
        engine = partial(fill_long_gap, load_engine(settings.method))
    audio = _surroundings(source, passages, gap, max(side_frames(length, rate), layout.reach))
    extent, seed = audio.extent, (settings.seed, start)
    filler = GapFiller(engine, layout, settings.iterations, settings.burn_in, seed)
    if is_long and max(extent.lead, extent.trail) < frames_in(SHORTEST_SIDE_MS, rate):
        return None
    fills = [filler.first(audio, each) if is_long else Fill(audio.samples[each, extent.gap]) for each in channels]
    if None in fills:
        return None
    audio.samples[channels, extent.gap] = [fill.estimate for fill in fills if fill]

    amount = texture_amount(gap, context, rate)
    matches, stand_in = (
        _search(passages, start, audio, channels, is_long, amount > 0)
        if _uses_repeats(gap, context, rate)
        else ([], None)
    )
    repeats = np.empty((len(channels), len(matches), extent.frames), np.float32)
    for index, shift in enumerate(matches):
        repeats[:, index] = passages.read(start + shift, extent)[channels]
    loudest_known = max(np.abs(audio.samples[channels]).max(), np.abs(repeats).max(initial=0))
    filled, unexplained = audio.samples[channels], np.empty((len(channels), extent.frames))
    is_provisional, spreads = not is_long and layout.has_two_windows(length), [fill and fill.spread for fill in fills]
    for row, channel in enumerate(channels):
        (filled[row, extent.gap], spread), unexplained[row] = filler.second(
            audio, channel, repeats[row], is_provisional
        )
        spreads[row] = spreads[row] if spread is None else spread
    del repeats, audio

    values, added = filled[:, extent.gap], np.zeros(1)
    if amount:
        similar = None if stand_in is None else passages.read(start + stand_in, extent)[channels]
        added = amount * texture(filled, unexplained, similar, extent, np.random.default_rng(seed))
    if not np.abs(values + added).max() <= LOUDEST_FILL * loudest_known + 1e-9:
        return None
    return _Refilled(
        values + added, None if any(each is None for each in spreads) else np.array(spreads), bool(added.any())
    )


def _search(
    passages: Passages, start: int, audio: Surroundings, channels: Ints, is_long: bool, needs_stand_in: bool
) -> tuple[list[int], int | None]:
    """Shifts to the passages to predict from, as many as memory allows; and to the one that sounds most alike."""
    loudest = np.sort(channels[np.argsort(-audio.samples[channels].var(axis=1), kind="stable")[:SEARCHED_CHANNELS]])
    similar = passages.similar(start, audio.extent, loudest, is_long) if is_long or needs_stand_in else []
    matches = passages.matching(start, audio.extent, loudest)
    if not is_long and min(audio.extent.lead, audio.extent.trail) < frames_in(FRAME_MS / 2, audio.extent.rate):
        matches = []  # the regression's filters would run off the end of the audio inside the gap
    if is_long:  # the search by spectrogram reaches farther, so its passages take turns with the others
        matches = list(dict.fromkeys(each for pair in zip_longest(similar, matches) for each in pair if each))
    return matches[: max(1, REPEAT_SAMPLES // (len(channels) * audio.extent.frames))], next(iter(similar), None)


def _surroundings(source: Source, passages: Passages, gap: Spans, side: int) -> Surroundings:
    """Every channel around the gap, as far as the next hole in the gap's own channels."""
    start, end = int(gap["start"][0]), int(gap["end"][0])
    first, last = max(0, start - side), min(source.frames, end + side)
    samples, absent, holes = passages.read_with_damage(first, last)
    is_hole = holes[gap["channel"]].any(axis=0)
    lead, trail = (
        int(np.append(each, True).argmax()) for each in (is_hole[: start - first][::-1], is_hole[end - first :])
    )
    usable = slice(start - first - lead, end - first + trail)
    return Surroundings(samples[:, usable], absent[:, usable], Extent(lead, end - start, trail, source.rate))
