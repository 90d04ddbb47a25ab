"""Choosing between subtracting a burst of noise and replacing it, and subtracting it.

Where the music around a burst has partials that would stand over the noise, the burst shows whether they go on under
it. If they do, it is static: noise of a measured spectrum and envelope, which the AR model tells from the music. If
they do not, or none would show, its samples say nothing of the music, and it is filled as a gap.
"""

from dataclasses import replace

import numpy as np
import scipy

from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans, is_longer, join, overlapping, paint, select
from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.stft import power_of
from restore_cli.engines.ar.model import NO_DRAW, fit
from restore_cli.engines.ar.problem import Problem
from restore_cli.engines.interface import Window
from restore_cli.engines.windows.plan import LONGEST_GAP_MS
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import enter_changes
from restore_cli.pipeline.layer import Layer, Replacement
from restore_cli.stages import ABSENT
from restore_cli.stages.clicks import BURST, CLICK, STATIC
from restore_cli.streaming.blocks import equal_blocks, with_margins
from restore_cli.streaming.source import Source, read_sound

PARTIAL_SPACING_HZ = 900  # a median over this width passes over the partials, and finds the noise
MUSIC_LOG_ODDS = 6.0  # that the partials go on, from which a burst is subtracted
NOISE_ORDER, ENVELOPE_MS = 8, 3
ORDER_MS, HIGHEST_ORDER, CONTEXT_MS, PASSES = 23, 1100, 120, 3
# A span that is listed as a click is a burst if it lasts this long, and if most of it has this many times the power of
# either side.
SHORTEST_BURST_MS, LOUDER = 8, 4.0
EDGE_ORDER, SIDE_CELLS = 16, 20  # of the predictor that shows a burst's ends, and in cells of 1 ms
LEAD_SHARE, SHORTEST_LEAD_CELLS = 0.01, 4  # a burst starts at once, so a lead with less of its power is music
TINY = 1e-20


def with_true_ends(bursts: Spans, source: Source) -> Spans:
    """The search may begin a burst at a note just before it, and may lose its faint end among loud partials."""
    bursts, cell = bursts.copy(), frames_in(1, source.rate)
    side = SIDE_CELLS * cell
    for index, (start, end, channel, *_) in enumerate(bursts.tolist()):
        cells, further = (end - start) // cell, min((end - start) // 2 // cell, SIDE_CELLS)
        x = read_sound(source, start - side, start + (cells + further) * cell + side)[channel]
        taps = fit(x[:side], EDGE_ORDER, NO_DRAW, 1e-6 * float(x[:side].var())).taps
        powers = np.mean(np.convolve(x, taps)[side : len(x)].reshape(-1, cell) ** 2, axis=1) + TINY
        lead = int(np.argmax(powers[:cells] > LEAD_SHARE * np.sort(powers[:cells])[-3]))
        tail = np.log(powers[cells : cells + further] / (LOUDER * powers[-SIDE_CELLS:].mean()))
        extra = int(np.argmax(np.cumsum(np.append(0, tail))))
        bursts["start"][index] = start + (lead - 1) * cell * (lead > SHORTEST_LEAD_CELLS)
        bursts["end"][index] = min(max(end, start + (cells + extra) * cell * (extra > 1)), source.frames)
    return bursts


def by_repair(bursts: Spans, source: Source) -> Spans:
    """The same spans, each as static or as a burst. The ends of a burst that is too long for a gap are clicks."""
    chosen = bursts.copy()
    for index, (start, end, channel, *_) in enumerate(bursts.tolist()):
        floor, noise, heard, music = _spectra(
            read_sound(source, 2 * start - end, 2 * end - start)[channel], source.rate
        )
        log_odds = np.log(floor / (noise + music)) + heard / floor - heard / (noise + music)
        chosen["kind"][index] = (STATIC if log_odds[music > floor].sum() > MUSIC_LOG_ODDS else BURST).code
    is_too_long = (chosen["kind"] == BURST.code) & is_longer(chosen, LONGEST_GAP_MS, source.rate)
    whole, longest = select(chosen, is_too_long), frames_in(LONGEST_GAP_MS, source.rate)
    whole["kind"], chosen["start"][is_too_long] = CLICK.code, (whole["start"] + whole["end"] - longest) // 2
    chosen["end"][is_too_long] = chosen["start"][is_too_long] + longest
    return join(chosen, whole)


def mark_bursts_among_clicks(source: Source, context: Context) -> None:
    """The model of a click has a sharp head and a faint tail, and leaves most of a span that is loud throughout."""
    shortest = frames_in(SHORTEST_BURST_MS, source.rate)
    if context.damage.longest[CLICK] < shortest:
        return

    def is_loud_throughout(start: int, end: int, channel: int) -> bool:
        x = read_sound(source, 2 * start - end, 2 * end - start)[channel]
        before, inside, after = np.split(np.diff(x, prepend=x[0]) ** 2, 3)
        return bool(np.median(inside) > LOUDER * max(before.mean(), after.mean()))

    found = []
    for clicks in context.damage.tables(source, CLICK):
        clicks = select(
            clicks, (clicks["end"] - clicks["start"] >= shortest) & ~is_longer(clicks, LONGEST_GAP_MS, source.rate)
        )
        if len(clicks):
            others = context.damage.near(int(clicks["start"].min()), int(clicks["end"].max()), STATIC, *ABSENT)
            clicks = select(clicks, ~overlapping(clicks, others))
            found.append(select(clicks, np.array([is_loud_throughout(*each[:3]) for each in clicks.tolist()], bool)))
    context.damage.add(by_repair(join(*found), source))


def subtract_static(source: Source, context: Context) -> Layer:
    layer, longest = Layer(source, context.damage, STATIC), frames_in(1.2 * LONGEST_GAP_MS, source.rate)

    def subtract(task: tuple[int, range]) -> Replacement:
        channel, span = task
        wide = with_margins(span, frames_in(CONTEXT_MS, source.rate), source.frames)
        x, core = (
            read_sound(source, wide.start, wide.stop)[channel],
            slice(span.start - wide.start, span.stop - wide.start),
        )
        order = min(frames_in(ORDER_MS, source.rate), HIGHEST_ORDER, max(core.start, len(x) - core.stop) // 3)
        if len(span) < 4 * NOISE_ORDER or order < NOISE_ORDER:
            return Replacement(channel, np.empty(0, np.int64), x[:0])
        # Other damage nearby is taken as unknown, so that it does not shape the model.
        nearby = context.damage.near(wide.start, wide.stop, STATIC, *ABSENT)
        damaged, precision = (
            paint(nearby, source.channels, wide.start, wide.stop)[channel],
            np.zeros((len(x), NOISE_ORDER + 1)),
        )
        around = read_sound(source, span.start - len(span), span.stop + len(span))[channel]
        precision[core] = _noise_precision(around, source.rate)
        window = Window(x[None], damaged[None], precision[None], 0, core, source.rate, order, PASSES)
        # It begins from the fill of a gap, since a model that is fitted to the noise would keep the noise.
        as_gap = Problem(replace(window, precision=np.zeros((1, len(x), 1))), steps=1).result().estimate
        x[damaged] = Problem(window, as_gap, PASSES).result().estimate
        return Replacement(channel, np.arange(span.start, span.stop), x[core])

    tasks = [
        (channel, range(start + piece.start, start + piece.stop))
        for start, end, channel, *_ in context.damage.near(0, source.frames, STATIC).tolist()
        for piece in equal_blocks(end - start, -(-(end - start) // longest))
    ]
    for change in context.repairs("removing static", subtract, tasks):
        if np.isfinite(change.values).all():
            layer.replace(change)
    enter_changes(layer, context, STATIC)
    return layer


def _spectra(x: Floats, rate: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Of the noise if it is alone and if music is under it, of the middle third of `x`, and of the music beside it."""
    length = len(x) // 3
    taper = np.sin(np.pi * (np.arange(length) + 0.5) / length)
    before, heard, after = power_of(np.fft.rfft(x.reshape(3, length) * taper)) / (taper @ taper) + TINY
    music, width = np.sqrt(before * after), max(5, round(PARTIAL_SPACING_HZ * length / rate)) | 1
    floor, music_floor = (
        scipy.ndimage.median_filter(each, width, mode="mirror") / np.log(2) for each in (heard, music)
    )
    return floor, np.maximum(floor - music_floor, 0.1 * floor), heard, music


def _noise_precision(x: Floats, rate: int) -> Floats:
    """The bands of the inverse covariance of the noise in the middle third of `x`, as in `Window.precision`."""
    length, noise = len(x) // 3, _spectra(x, rate)[1]
    lags = np.fft.irfft(noise + 1e-6 * noise.max())[: NOISE_ORDER + 1]
    taps = np.append(1, -scipy.linalg.solve_toeplitz(lags[:-1], lags[1:]))
    innovations = np.convolve(x, taps)[length : 2 * length]
    powers = scipy.ndimage.uniform_filter1d(innovations**2, frames_in(ENVELOPE_MS, rate))
    weights = np.append(1 / np.maximum(powers, 1e-4 * powers.max() + TINY), np.zeros(NOISE_ORDER))
    bands = np.zeros((length, NOISE_ORDER + 1))
    for lag in range(NOISE_ORDER + 1):
        bands[lag:, lag] = np.correlate(weights, taps[: NOISE_ORDER + 1 - lag] * taps[lag:])[lag:length]
    return bands
