"""Whitening one channel: the music is predicted and subtracted, which leaves clicks standing out.

A dull click hides among the music's partials, so the lowest octaves get a second, much longer AR model. Above the band
that the audio occupies, the model assumes a noise floor, or it would amplify rounding error there.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles
from restore_cli.dsp.band import Band
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.simd import SINGLES, element, filled, load, plus_scaled, store
from restore_cli.stages.clicks.prediction import FORWARD, SHARP, SILENCE, residuals

FRAME_MS = 35  # the short model is fitted once in each
LOW_RATE, LOW_ORDER, LOW_FRAME_MS = 6300, 44, 105  # the long model's sample rate in Hz, its order and its frame
TICK_MS = 0.73  # a "tick": the time step of the tracks `log_power` and `background`
SMOOTHING_MS = 0.09  # half the width of the triangle that makes SMOOTH from SHARP
BACKGROUND_TICKS = 14  # on each side, over which the background is averaged

# The rows of `signals` and of the tracks, after the three of `residuals`. The LOW rows are the long model's.
SMOOTH, RAW, LOW_FORWARD, LOW_SHARP = range(3, 7)


class Whitened(NamedTuple):
    """SHARP is the matched filter for an impulse, and SMOOTH for a rounded pulse. RAW is the audio itself."""

    signals: Singles
    log_power: Singles  # for each tick
    background: Singles  # the running mean of the log power, which clicks barely move
    tick: int  # samples in a tick
    rate: int
    band: Band
    taps: Floats  # of the short model, for each frame
    frame: int  # samples in a frame of the short model


def whiten(x: Floats, excluded: Flags, rate: int, band: Band, wanted: Ints | None = None) -> Whitened:
    """`excluded` flags samples that are not music. If `wanted` lists samples, only their surroundings are whitened."""
    tick, factor = frames_in(TICK_MS, rate), max(1, round(rate / LOW_RATE))
    signals, low = np.zeros((7, -(-len(x) // tick) * tick), np.float32), _decimated(x, _low_pass(factor), factor)
    low_signals, reach = np.zeros((3, len(low)), np.float32), (BACKGROUND_TICKS + 3) * tick
    order, frame = round(24 * (rate / 44100) ** 0.4), frames_in(FRAME_MS, rate)
    taps = residuals(
        x, excluded, order, frame, _frames_near(wanted, reach, frame, len(x)), tick // 4, band.floor, signals
    )
    low_frame = frames_in(LOW_FRAME_MS, rate // factor)
    low_frames = _frames_near(wanted, reach, low_frame * factor, len(low) * factor)
    residuals(low, excluded[::factor].copy(), LOW_ORDER, low_frame, low_frames, 2, 0.0, low_signals)
    _derive(x, low_signals, factor, frames_in(SMOOTHING_MS, rate), signals)
    signals[:, len(x) :] = signals[:, len(x) - 1 : len(x)]
    log_power = np.log(_tick_powers(signals, tick))
    return Whitened(signals, log_power, _running_mean(log_power, BACKGROUND_TICKS), tick, rate, band, taps, frame)


def _frames_near(wanted: Ints | None, reach: int, frame: int, length: int) -> Flags:
    """One flag for each frame. The last frame takes the remainder."""
    near = np.full(max(1, length // frame), wanted is None)
    if wanted is not None:
        near[np.clip(np.add.outer((-reach, reach), wanted) // frame, 0, len(near) - 1)] = True
    return near


@cache
def _low_pass(factor: int) -> Floats:
    k = np.arange(-2 * factor, 2 * factor + 1)
    return np.asarray(np.sinc(0.7 * k / factor) * np.cos(0.5 * np.pi * k / (k[-1] + 1)) ** 2 * 0.7 / factor)


@kernel
def _decimated(x: Floats, weights: Floats, factor: int) -> Floats:
    """Every `factor`th sample after a short filter. The ends are extended as straight lines."""
    reach, low = len(weights) // 2, np.empty((len(x) + factor - 1) // factor)
    for index in range(len(low)):
        centre, total = index * factor, 0.0
        if reach <= centre < len(x) - reach:
            for offset in range(len(weights)):
                total += weights[offset] * element(x, centre - reach + offset)
        else:
            for t in range(centre - reach, centre + reach + 1):
                end = min(max(t, 0), len(x) - 1)
                total += weights[t - centre + reach] * (2 * x[end] - x[min(max(2 * end - t, 0), len(x) - 1)])
        low[index] = total
    return low


def _derive(x: Floats, low: Singles, factor: int, smoothing: int, signals: Singles) -> None:
    """Fill in the rows after SHARP."""
    signals[RAW, : len(x)] = x
    triangle = (smoothing - np.abs(np.arange(1 - smoothing, smoothing, dtype=np.float32))) / np.float32(smoothing**2)
    _smooth(signals[SHARP, : len(x)], triangle, signals[SMOOTH])
    ramp = np.arange(factor + SINGLES, dtype=np.float32) / np.float32(factor)
    _interpolate(low[FORWARD], factor, ramp, signals[LOW_FORWARD])
    _interpolate(low[SHARP], factor, ramp, signals[LOW_SHARP])


@kernel
def _smooth(x: Singles, weights: Singles, out: Singles) -> None:
    reach, t = len(weights) // 2, 0
    while t < len(x):
        if reach <= t <= len(x) - reach - SINGLES:
            total = filled(x, 0)
            for k in range(len(weights)):
                total = plus_scaled(total, weights[k], load(x, t - reach + k))
            store(out, t, total)
            t += SINGLES
        else:
            for k in range(max(0, reach - t), min(len(weights), len(x) + reach - t)):
                out[t] += weights[k] * x[t - reach + k]
            t += 1


@kernel
def _interpolate(values: Singles, factor: int, ramp: Singles, out: Singles) -> None:
    """Upsample linearly. A vector store may overrun its segment, but the next segment overwrites the excess."""
    for index in range(len(values)):
        value, start = values[index], index * factor
        rise = element(values, min(index + 1, len(values) - 1)) - value
        if start + len(ramp) <= len(out):
            level = filled(out, value)
            for t in range(0, factor, SINGLES):
                store(out, start + t, plus_scaled(level, rise, load(ramp, t)))
        else:
            for t in range(min(factor, len(out) - start)):
                out[start + t] = value + rise * ramp[t]


@kernel
def _tick_powers(signals: Singles, tick: int) -> Singles:
    powers = np.empty((len(signals), signals.shape[1] // tick), np.float32)
    for row in range(len(signals)):
        for index in range(powers.shape[1]):
            total, start = np.float32(0), np.uint64(index * tick)
            for t in range(np.uint64(tick)):
                total += signals[row, start + t] * signals[row, start + t]
            powers[row, index] = total / tick + SILENCE
    return powers


@kernel
def _running_mean(tracks: Singles, side: int) -> Singles:
    means, count = np.empty_like(tracks), tracks.shape[1]
    for row in range(len(tracks)):
        total = 0.0
        for index in range(-side, count):
            total += tracks[row, index + side] if index + side < count else 0.0
            total -= tracks[row, index - side - 1] if index > side else 0.0
            if index >= 0:
                means[row, index] = total / (min(count, index + side + 1) - max(0, index - side))
    return means
