"""Integrated loudness and true peak, by ITU-R BS.1770-4."""

from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from restore_cli.audio.speakers import usual_mask
from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.dsp.jit import kernel
from restore_cli.pipeline.transformed import held_in_reading
from restore_cli.streaming.blocks import blocks, held_for
from restore_cli.streaming.source import Source, block_frames, read_faded
from restore_cli.streaming.workers import Workers

STEP_SECONDS, STEPS_A_GATE = 0.1, 4  # gating blocks of 400 ms that overlap by three quarters
ABSOLUTE_GATE_LUFS, RELATIVE_GATE_LU, OFFSET_LU = -70, -10, -0.691
SETTLING_STEPS = 2  # read before each block, so that the weighting filters have settled
# The analogue sections whose bilinear transforms are the standard's two filters at 48 kHz.
SHELF_HZ, SHELF_Q, SHELF_GAIN, SHELF_MIDDLE_GAIN = 1681.97445, 0.70717524, 1.5848647, 1.2587209
HIGH_PASS_HZ, HIGH_PASS_Q = 38.135471, 0.50032704
SURROUND_WEIGHT = 1.41  # for loudspeakers 60 to 120 degrees from the front (Annex 3)
_LOW_FREQUENCY, _BACK_PAIR, _SIDE_PAIR = 0x8, 0x30, 0x600  # bits of WAV's speaker mask
# The standard oversamples by four for the true peak. With eight, a peak at 20 kHz is missed by 0.14 dB at most.
OVERSAMPLING, PEAK_REACH_FRAMES = 8, 32
MOST_OVERSHOOT = 2  # a true peak is sought only beside samples within this ratio of the block's largest


class Measured(NamedTuple):
    lufs: float | None  # None: too short or too quiet to have one
    true_peak: float


class Steps(NamedTuple):
    """A recording in steps of 100 ms."""

    powers: Floats  # weighted, of each whole step
    peaks: Floats  # the true peak of each step that was asked for apart; any other has that of its neighbourhood


def measure(source: Source, speaker_mask: int | None, workers: Workers) -> Measured:
    is_whole = np.ones(-(-source.frames // step_frames(source)), bool)
    steps = measure_steps(source, speaker_mask, workers, ~is_whole)
    return Measured(gated_lufs(steps.powers, is_whole), float(steps.peaks.max(initial=0)))


def step_frames(source: Source) -> int:
    return round(STEP_SECONDS * source.rate)


def measure_steps(source: Source, speaker_mask: int | None, workers: Workers, is_apart: Flags) -> Steps:
    """`is_apart` has a flag for each step, and for the part of one at the end."""
    step = step_frames(source)
    grid = blocks(source, max(block_frames(source) // step, 4 * SETTLING_STEPS) * step)
    work = partial(_block, source, _channel_weights(source.channels, speaker_mask), is_apart)
    held_bytes = held_in_reading(source) + held_for(source, source.rate, 8 * source.channels)
    found = workers.map("measuring loudness", work, grid, held_bytes)
    return Steps(*map(np.concatenate, zip(Steps(np.empty(0), np.empty(0)), *found)))


def gated_lufs(step_powers: Floats, is_counted: Flags) -> float | None:
    """Of the gating blocks that lie wholly in the counted steps."""
    if len(step_powers) < STEPS_A_GATE:
        return None
    powers = np.convolve(step_powers, np.full(STEPS_A_GATE, 10 ** (OFFSET_LU / 10) / STEPS_A_GATE), "valid")
    is_whole = sliding_window_view(is_counted[: len(step_powers)], STEPS_A_GATE).all(axis=1)
    powers = powers[is_whole & (powers > 10 ** (ABSOLUTE_GATE_LUFS / 10))]
    if not len(powers):
        return None
    return float(10 * np.log10(powers[powers > powers.mean() * 10 ** (RELATIVE_GATE_LU / 10)].mean()))


def _channel_weights(channels: int, stated_mask: int | None) -> Floats:
    mask = 0 if channels <= 2 else usual_mask(channels) if stated_mask is None else stated_mask
    speakers = np.array([1 << bit for bit in range(32) if mask >> bit & 1] + [0] * channels)[:channels]
    # Alone, the back pair are the surrounds of 5.1, at 110 degrees. Behind a side pair, as in 7.1, they stand at 135.
    surrounds = _SIDE_PAIR if mask & _SIDE_PAIR else _BACK_PAIR
    return np.where(speakers & surrounds, SURROUND_WEIGHT, speakers != _LOW_FREQUENCY)


def _block(source: Source, weights: Floats, is_apart: Flags, block: range) -> Steps:
    step, reach = step_frames(source), PEAK_REACH_FRAMES
    lead, whole = SETTLING_STEPS * step, len(block) // step * step
    samples = read_faded(source, block.start - lead, block.stop + reach)
    weighted = _filtered(samples, _k_weighting(source.rate))[:, lead : lead + whole]
    is_apart = is_apart[block.start // step : -(-block.stop // step)]
    peaks = np.empty(len(is_apart))
    # A peak is found much sooner in a long stretch than in each of its steps, so the other steps are taken together.
    for first, last in pairwise([0, *1 + np.flatnonzero(is_apart[1:] | is_apart[:-1]), len(is_apart)]):
        peaks[first:last] = max(map(_true_peak, samples[:, lead + first * step - reach : lead + last * step + reach]))
    return Steps((weights @ weighted**2).reshape(-1, step).mean(axis=1), peaks)


def _k_weighting(rate: int) -> Floats:
    def quadratic(hertz: float, q: float, top: float = 1, middle: float = 1) -> Floats:
        k = np.tan(np.pi * min(hertz / rate, 0.49))
        return np.array([top + middle * k / q + k * k, 2 * (k * k - top), top - middle * k / q + k * k])

    shelf, high_pass = quadratic(SHELF_HZ, SHELF_Q), quadratic(HIGH_PASS_HZ, HIGH_PASS_Q)
    lifted = quadratic(SHELF_HZ, SHELF_Q, SHELF_GAIN, SHELF_MIDDLE_GAIN)
    return np.array([[*lifted / shelf[0], *shelf / shelf[0]], [1, -2, 1, *high_pass / high_pass[0]]])


@kernel
def _filtered(samples: Floats, sections: Floats) -> Floats:
    """As `scipy.signal.sosfilt` for two sections, since that takes longer to import than a side takes to measure."""
    out, (a, b) = np.empty_like(samples), sections
    for channel, row in enumerate(samples):
        a1 = a2 = b1 = b2 = 0.0
        for t, x in enumerate(row):
            y = a[0] * x + a1
            a1, a2 = a[1] * x - a[4] * y + a2, a[2] * x - a[5] * y
            z = out[channel, t] = b[0] * y + b1
            b1, b2 = b[1] * y - b[4] * z + b2, b[2] * y - b[5] * z
    return out


def _true_peak(x: Floats) -> float:
    """The highest point of the interpolated signal, leaving out PEAK_REACH_FRAMES at each end."""
    reach, sizes = PEAK_REACH_FRAMES, np.abs(x[PEAK_REACH_FRAMES:-PEAK_REACH_FRAMES])
    windows = sliding_window_view(x, 2 * reach + 1)
    places = np.flatnonzero(sizes > sizes.max() / MOST_OVERSHOOT)
    parts = np.array_split(places, len(places) // 2**13 + 1)
    return max(float(np.abs(windows[part] @ _interpolator()).max(initial=0)) for part in parts)


@cache
def _interpolator() -> Floats:
    """Taps by the points around a sample at which the signal is interpolated."""
    reach = PEAK_REACH_FRAMES
    offsets = np.arange(-reach, reach + 1)[:, None] - np.linspace(-0.5, 0.5, OVERSAMPLING + 1)
    return np.asarray(np.sinc(offsets) * np.cos(np.pi / 2 * offsets / (reach + 1)) ** 2)
