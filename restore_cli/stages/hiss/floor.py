"""The spectrum and level of hiss, from a recording that may never pause.

Hiss shows between partials and between notes, so each cell of time and frequency is measured by its
weakest coefficients. Where music always covers a band, that floor is only a bound. A small network
looks at how steady each band's floor is, beside its neighbours', and says how much of it is hiss.
"""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.dsp.networks import convolution
from restore_cli.dsp.stft import frame_size, power_of, spectra_at

STEP_MS = 186
WEAKEST_SHARE = 0.35
LOG_SILENCE = -36.0  # 156 dB down
DB = np.log(10) / 10
STEADY_STEPS = 11  # a rise that lasts less than these two seconds is music
LEVEL_RANGE = (-40 * DB, 9 * DB)
AGREEMENT = 1.2 * DB  # hiss moves all the quiet bands alike
LOWEST_HISS_HZ = 60
HIGHEST_OFFSET = 2.5  # above the floor, whose low quantile is biased down in narrow bands
SPECTRUM_RANGE = 70 * DB  # more would make the whitening filter ring

# The first axis of cells.
SHORT_FLOOR, LONG_FLOOR, MEAN = range(3)


class Hiss(NamedTuple):
    """In one channel, the power in band b at step t is exp(log_spectrum[b] + log_level[t])."""

    log_spectrum: Floats
    log_level: Floats


def step_frames(rate: int) -> int:
    return frame_size(STEP_MS, rate)


@cache
def band_edges_hz(rate: int) -> Floats:
    """Thirds of an octave, but no wider than a sixteenth of the whole."""
    edges = [0.0, 30.0]
    while edges[-1] < rate / 2 - rate / 64:
        edges.append(edges[-1] + min(max(edges[-1] * 0.26, 15), rate / 32))
    return np.array([*edges[:-1], rate / 2])


def band_centres_hz(rate: int) -> Floats:
    edges = band_edges_hz(rate)
    return (edges[1:] + edges[:-1]) / 2


def measure_cells(x: Floats, rate: int, stride: int = 1) -> Singles:
    """Log powers as 3 measures by steps by bands, for every `stride`th step. `x` has a step of margin at each end."""
    step, single = step_frames(rate), x.astype(np.float32)
    firsts = np.arange(1, len(x) // step - 1, stride) * step
    steps = len(firsts)
    cells = np.empty((3, steps, len(band_edges_hz(rate)) - 1), np.float32)
    for measure, size in ((SHORT_FLOOR, step // 4), (LONG_FLOOR, step)):
        starts = np.add.outer(firsts, np.arange(0, step, size // 2) - size // 4)
        power = power_of(spectra_at(single, starts.ravel(), size, 2)).reshape(*starts.shape, -1)
        bins = np.rint(band_edges_hz(rate) * size / rate).astype(int)
        for band, (low, high) in enumerate(pairwise(bins)):
            values = np.sort(power[:, :, low : max(high, low + 1)].reshape(steps, -1), axis=1)
            count = max(1, round(WEAKEST_SHARE * values.shape[1]))
            expected = np.cumsum(1 / (values.shape[1] - np.arange(count))).sum()  # for unit noise
            cells[measure, :, band] = values[:, :count].sum(axis=1) / expected
            if measure == SHORT_FLOOR:
                cells[MEAN, :, band] = values.mean(axis=1)
        if measure == SHORT_FLOOR:
            is_silent = power.sum(axis=2).min(axis=1) == 0
    cells[:, is_silent] = 0
    return np.asarray(np.log(cells + np.float32(np.exp(LOG_SILENCE))))


def estimate_hiss(cells: Singles, rate: int) -> Hiss:
    if not _is_sounding(cells).any():
        return Hiss(np.full(cells.shape[2], LOG_SILENCE), np.zeros(cells.shape[1]))
    rows, floor, log_level = floor_evidence(cells, rate)
    log_spectrum = floor + np.minimum(convolution("hiss", rows, np.arange(len(rows)))[:, 0], HIGHEST_OFFSET)
    # Offset and infrasound are steady too, but they are not hiss.
    lowest = band_edges_hz(rate).searchsorted(LOWEST_HISS_HZ)
    log_spectrum[:lowest] = np.minimum(log_spectrum[:lowest], log_spectrum[lowest])
    return Hiss(np.maximum(log_spectrum, log_spectrum.max() - SPECTRUM_RANGE), log_level)


def printed_hiss(cells: Singles) -> Floats | None:
    """The log spectrum of a stretch that holds only hiss, or None if it is digital silence."""
    powers = np.exp(cells[MEAN, _is_sounding(cells)].astype(np.float64))
    if not len(powers):
        return None
    log_spectrum = np.log(np.minimum(powers, 3 * np.median(powers, axis=0)).mean(axis=0))  # stray ticks count little
    return np.asarray(np.maximum(log_spectrum, log_spectrum.max() - SPECTRUM_RANGE))


def mean_power(log_spectrum: np.ndarray, rate: int) -> float:
    return float(np.mean(np.exp(log_spectrum) @ np.diff(band_edges_hz(rate))) / (rate / 2))


def floor_evidence(cells: Singles, rate: int) -> tuple[Singles, Floats, Floats]:
    """The network's row for each band, each band's log floor, and the log level at each step."""
    log_level = _track_level(cells, rate)
    usable = _is_sounding(cells) & (log_level >= min(-12 * DB, log_level.max()))
    quantiles = _quantiles((cells[:, usable] - log_level[usable, None]).swapaxes(0, 1), 0.02, 0.1, 0.25, 0.5, 0.75)
    floor = quantiles[1, :MEAN].min(axis=0)
    hertz, widths = band_centres_hz(rate), np.diff(band_edges_hz(rate))
    steps = np.diff(floor, prepend=floor[0], append=floor[-1])
    rows = [
        *np.arcsinh(2 * (quantiles.reshape(-1, len(floor)) - floor)) / 2,
        np.arcsinh(steps[1:]),
        np.arcsinh(steps[:-1]),
        np.clip(floor - np.median(floor), -12, 12) / 3,
        np.clip(floor - np.log(mean_power(cells[MEAN, usable], rate)), -20, 10) / 5,
        np.log(hertz / 1000) / 2,
        np.log(widths * step_frames(rate) / rate) / 3,
        np.full(len(floor), np.log(min(usable.sum(), 100) / 30)),
        np.full(len(floor), log_level[usable].std()),
    ]
    return np.array(rows, np.float32).T, floor, log_level


def _quantiles(values: np.ndarray, *shares: float) -> Floats:
    """`numpy.quantile` along the first axis. A vectorised sort is five times as quick as its partition."""
    ordered, places = np.sort(values, axis=0), np.multiply(shares, len(values) - 1)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return np.asarray(below + ((above - below).T * (places % 1)).T)


def _is_sounding(cells: Singles) -> np.ndarray:
    return np.asarray(cells[MEAN].max(axis=1) > LOG_SILENCE + 1)


def _track_level(cells: Singles, rate: int) -> Floats:
    """How the floor of the wide bands moves in time. Digital silence takes its neighbours' level."""
    sounding = np.flatnonzero(_is_sounding(cells))
    wide = cells[SHORT_FLOOR, sounding][:, np.diff(band_edges_hz(rate)) >= min(300, rate / 40)]
    lower, middle = _quantiles((wide - _quantiles(wide, 0.3)).T, 0.15, 0.5)
    agreed = np.flatnonzero(middle - lower <= max(AGREEMENT, (middle - lower).min()))
    level = np.minimum(lower, np.interp(np.arange(len(lower)), agreed, lower[agreed]))

    def windows(values: Floats, size: int) -> Floats:
        return np.asarray(sliding_window_view(np.pad(values, size // 2, "edge"), size))

    # An opening follows ramps and fades exactly, and ignores bumps.
    level = windows(level, 3).mean(axis=1)
    level = windows(windows(level, STEADY_STEPS).min(axis=1), STEADY_STEPS).max(axis=1)
    return np.asarray(np.interp(np.arange(cells.shape[1]), sounding, np.clip(level - np.median(level), *LEVEL_RANGE)))
