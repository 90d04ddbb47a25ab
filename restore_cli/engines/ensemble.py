"""`--effort best` for gaps: many fills, weighted band by band by how they did on trial gaps nearby.

The best context differs by 6 dB between instruments, and between the octaves of one. So each gap is
filled with several orders and contexts and with both model families. The same is done to intact
stretches of the same length on each side, where the errors can be measured.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import fft

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Floats, runs
from restore_cli.dsp.stft import frame_size, power_of
from restore_cli.engines.ar.problem import Problem
from restore_cli.engines.gabor.joint import solve_jointly, spectra_of
from restore_cli.engines.interface import Engine, Fill, Window

# Order, and context before and after, in ms. The first group stops where the signal changes,
# and its mean is the starting point of the Gabor solves.
STEADY_CONTEXTS_MS = ((23, 70, 70), (46, 186, 186))
CONTEXTS_MS = ((11.6, 35, 35), (35, 120, 120), (70, 360, 360), (23, 136, 27), (23, 27, 136))
GABOR_FRAMES_MS = (46, 93, 186, 372)
HIGHEST_ORDER = 4096
TRIAL_DISTANCE_MS = 7
TRIALS_EACH_SIDE = 2
LOWEST_BAND_HZ = 100
ERROR_POWER = 3  # the least-squares weights are shrunk towards weights proportional to 1 / error ** this


def best_fill(engine: Engine, window: Window) -> Fill:
    """Refill each gap of the core in turn. Meanwhile the other gaps hold the engine's plain fill."""
    first = engine(window)
    damaged, x = window.damaged[window.channel], window.samples[window.channel].copy()
    x[damaged] = first.estimate
    missing = window.missing(window.channel)
    for start, end in zip(*runs(missing)):
        if window.core.start <= start < window.core.stop:
            fills = _fills(engine, window, x, start, end)
            x[start:end] = fills[:2].mean(axis=0)
            trials = _trials(damaged, start, end, window.rate)
            errors = [_fills(engine, window, x, at, at + end - start) - x[at : at + end - start] for at in trials]
            x[start:end] = _mixed(fills, np.array(errors), window.rate) if errors else fills.mean(axis=0)
    return first._replace(estimate=x[damaged])


def _trials(damaged: Flags, start: int, end: int, rate: int) -> Iterator[int]:
    """The starts of intact stretches as long as the gap, on each side of it."""
    length, distance = end - start, frames_in(TRIAL_DISTANCE_MS, rate)
    for direction in (-1, 1):
        places = [start + direction * count * (length + distance) for count in range(1, 5)]
        free = [
            at
            for at in places
            if distance < at < len(damaged) - length - distance and not damaged[at : at + length].any()
        ]
        yield from free[:TRIALS_EACH_SIDE]


def _fills(engine: Engine, window: Window, x: Floats, start: int, end: int) -> Floats:
    """One row for each context and each Gabor frame length: its fill of x[start:end]."""

    def window_for(order_ms: float, before_ms: float, after_ms: float, within: range = range(len(x))) -> Window:
        first = max(0, within.start, start - frames_in(before_ms, window.rate))
        last = min(len(x), within.stop, end + frames_in(after_ms, window.rate))
        damaged = np.zeros((1, last - first), bool)
        damaged[0, start - first : end - first] = True
        order = max(1, min(frames_in(order_ms, window.rate), HIGHEST_ORDER, (last - first - end + start) // 5))
        core, unknown = slice(start - first, end - first), np.zeros((*damaged.shape, 1))
        return replace(
            window,
            samples=x[None, first:last],
            damaged=damaged,
            precision=unknown,
            channel=0,
            core=core,
            order=order,
            passes=1,
        )

    steady = window.steady if start in window.steady and end in window.steady else range(len(x))
    windows = [
        *(window_for(*context, steady) for context in STEADY_CONTEXTS_MS),
        *(window_for(*context) for context in CONTEXTS_MS),
    ]
    fills = [engine(each).estimate for each in windows]
    for frame_ms in GABOR_FRAMES_MS:
        problem = Problem(
            window_for(STEADY_CONTEXTS_MS[0][0], 1.25 * frame_ms, 1.25 * frame_ms), start=(fills[0] + fills[1]) / 2
        )
        solve_jointly(
            problem, lambda signal, size: power_of(spectra_of(signal, size)), frame_size(frame_ms, window.rate)
        )
        fills.append(problem.result().estimate)
    return np.array(fills)


def _mixed(fills: Floats, errors: Floats, rate: int) -> Floats:
    """In each octave, the mix with the least trial error.

    The bands are split by a sine transform, whose basis is zero at the gap's ends, so the joins stay smooth.
    """
    count, length = fills.shape
    mean = fills.mean(axis=0)
    departures, errors = fft.dst(fills - mean, norm="ortho"), fft.dst(errors, norm="ortho")
    errors /= np.sqrt((errors**2).sum(axis=(1, 2), keepdims=True)) + 1e-30
    octaves = np.log2(np.maximum(np.arange(length) * rate / 2 / length, LOWEST_BAND_HZ) / LOWEST_BAND_HZ)
    mix = np.zeros(length)
    for octave in range(int(octaves[-1]) + 2):
        band = np.maximum(0, 1 - np.abs(octaves - octave))
        products = np.einsum("tif,tjf->ij", errors * band, errors) + 1e-20 * np.eye(count)
        own = np.diag(products)
        prior = (own.min() / own) ** ERROR_POWER
        prior /= prior.sum()
        stiffness = own.min() / (prior + 1e-6) / count
        even, drawn = np.linalg.solve(
            products + np.diag(stiffness), np.column_stack([np.ones(count), stiffness * prior])
        ).T
        mix += band * ((drawn + even * (1 - drawn.sum()) / even.sum()) @ departures)
    return np.asarray(mean + fft.idst(mix, norm="ortho"))
