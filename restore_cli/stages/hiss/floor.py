"""Estimating the steady noise floor at each step and in each band, from a recording that may never pause.

Noise shows between partials and between notes, so each cell (one band in one step) is measured by its weakest
coefficients, and compared with the quietest cells before and after it. Where music always covers a band, that is only
an upper bound. A network looks at some seconds and all bands around, and estimates how much of it is noise.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from restore_cli.dsp.arrays import Singles
from restore_cli.dsp.band import LOWEST_EDGE_HZ
from restore_cli.dsp.elementary import arcsinh, take_logs
from restore_cli.dsp.networks import run_graph, stacked
from restore_cli.dsp.stft import power_of, spectra_at
from restore_cli.stages.hiss.bands import HALVINGS, SILENCE, centres_hz, mean_power, pool, step_frames
from restore_cli.stages.hiss.steady import BINS, ROUGHNESS, SteadyNoise, over_floor

FRAMES_PER_STEP = 4
# The reach, on each side, of two running minima. A rise in level that is shorter than the first, 2.6 s, is music.
NEAR_STEPS, FAR_STEPS = 14, 64
STEEPEST_FALL = 2.5  # the greatest ratio of the floor's power in one treble band to that in the next
LOWEST_HISS_HZ = 60
LOG_SILENCE = float(np.log(SILENCE))
# The most that the floor's log power may exceed the quietest cell's. The mean noise of a swishing groove lies far above
# its quietest cell.
HIGHEST_OFFSET = 3.0

# The measures on the first axis of `cells`. From short frames: the mean power, the mean log power, a mean that favours
# the weakest coefficients, and the quietest frame. Then the second and third of those again, from one long frame.
MEAN, LOG_MEAN, WEAK, QUIETEST, LONG_LOG_MEAN, LONG_WEAK = range(6)


def measure_cells(x: Singles, rate: int) -> tuple[Singles, Singles]:
    """Log powers, shaped (measures, steps, bands), and the frames for `steady_noise`.

    Step n is x[n * step : (n + 1) * step].
    """
    step = step_frames(rate)
    steps, size = len(x) // step, step // FRAMES_PER_STEP
    short, long = (
        power_of(spectra_at(x, np.arange(0, steps * step - frame + 1, hop), frame, 2)) + np.float32(SILENCE)
        for frame, hop in ((size, size), (step, step // 2))
    )
    means = pool(short, size, rate).reshape(steps, FRAMES_PER_STEP, -1) + np.float32(SILENCE)
    (log_mean, weak), of_long = _log_means(short, steps, rate), _log_means(long[::2], steps, rate)
    cells = [np.log(means.mean(axis=1)), log_mean, weak, np.log(means.min(axis=1)), *of_long]
    return np.array(cells, np.float32), long[:, :BINS].copy()


def _log_means(powers: Singles, steps: int, rate: int) -> tuple[Singles, Singles]:
    """For each cell: the mean of the logs, and the log of a mean that favours the weakest."""
    size, shape = 2 * (powers.shape[1] - 1), (steps, len(powers) // steps, -1)
    logs = take_logs(powers.copy())
    logs -= np.float32(LOG_SILENCE)
    log_mean = pool(logs, size, rate).reshape(shape).mean(axis=1) + LOG_SILENCE
    logs *= np.float32(-0.4)
    weakness = pool(np.exp(logs, out=logs), size, rate).reshape(shape).mean(axis=1)
    return log_mean, np.asarray(LOG_SILENCE - np.log(np.where(weakness > 0, weakness, 1)) / 0.4, np.float32)


def printed_floor(cells: Singles) -> Singles:
    """The band powers of a noise print: a stretch that holds only noise. Loud steps, as from clicks, are capped."""
    powers = np.exp(cells[MEAN])
    return np.asarray(np.minimum(powers, 2.5 * np.median(powers, axis=0)).mean(axis=0))


def estimate_floor(cells: Singles, steady: SteadyNoise, rate: int) -> Singles:
    """The noise floor's power, shaped (steps, bands)."""
    steps, cells = cells.shape[1], _without_silence(cells)
    padded = np.pad(cells, ((0, 0), (0, -steps % HALVINGS), (0, 0)), "symmetric")
    evidence, (weakest, whole) = floor_evidence(padded, steady, rate)
    ((offset, share),) = run_graph("floor", evidence)
    log_floor = np.minimum(weakest + share * (whole - weakest) + offset, whole + HIGHEST_OFFSET)
    return np.asarray(np.exp(np.maximum(log_floor, LOG_SILENCE))[:steps])


def _without_silence(cells: Singles) -> Singles:
    """Replace digital silence, such as a codec's padding, with the nearest sound, since it says nothing of noise."""
    is_silent = cells[QUIETEST].max(axis=1) < LOG_SILENCE + 1
    sounding = np.flatnonzero(sliding_window_view(np.pad(~is_silent, 1), 3).all(axis=1))
    if not len(sounding):
        return cells
    return cells[:, sounding[((sounding[:-1] + sounding[1:]) / 2).searchsorted(np.arange(len(is_silent)))]]


def without_rumble(floor: Singles, rate: int) -> Singles:
    """Cap the lowest bands at the floor just above them. DC offset and infrasound are steady too, but are not hiss."""
    lowest = centres_hz(rate).searchsorted(LOWEST_HISS_HZ)
    return np.concatenate([np.minimum(floor[..., :lowest], floor[..., lowest, None]), floor[..., lowest:]], axis=-1)


def without_cliffs(floor: Singles, rate: int) -> Singles:
    """Limit how steeply the floor falls in the treble.

    A codec empties the treble but lets bursts of noise through, which should be judged against the floor below them.
    """
    first = centres_hz(rate).searchsorted(LOWEST_EDGE_HZ)
    slope = STEEPEST_FALL ** np.arange(floor.shape[1] - first, dtype=np.float32)
    return np.hstack([floor[:, :first], np.maximum.accumulate(floor[:, first:] * slope, axis=1) / slope])


def floor_evidence(cells: Singles, steady: SteadyNoise, rate: int) -> tuple[Singles, Singles]:
    """The network's input planes, which do not depend on the file's gain, and two bounds on the log floor.

    One bound is from the weakest coefficients. The other, from the mean, holds where a codec has cut holes in the
    noise.
    """
    weak = np.minimum(cells[WEAK], cells[LONG_WEAK])
    before, after = _lowest_on_each_side(weak, NEAR_STEPS)
    bound = np.maximum(before, after)  # exact across a step in level
    whole = np.maximum(*_lowest_on_each_side(cells[MEAN], NEAR_STEPS))
    near_level = np.log(mean_power(np.exp(cells[MEAN]), rate)).astype(np.float32)[:, None]
    loudest = -np.minimum(*_lowest_on_each_side(-near_level, NEAR_STEPS))
    slopes = np.diff(bound, axis=1, prepend=bound[:, :1], append=bound[:, -1:])
    relative = np.array([*cells, before, after, *_lowest_on_each_side(weak, FAR_STEPS)]) - bound
    planes = [
        *arcsinh(relative) / 2,
        arcsinh(slopes[:, 1:]),
        arcsinh(slopes[:, :-1]),
        np.clip(bound - loudest, -25, 10) / 5 + 1,
        np.clip(near_level - loudest, -15, 0) / 4,
        np.clip(bound - np.median(bound[:, 8:48], axis=1, keepdims=True), -12, 12) / 4,
        band_places(rate),
        arcsinh(whole - bound) / 2,
        arcsinh(cells[MEAN] - whole),
        arcsinh(np.gradient(whole, axis=1)),
        arcsinh(over_floor(steady, bound)) / 2,
        arcsinh(over_floor(steady, whole)),
        *steady.bands[ROUGHNESS:],
    ]
    return stacked(planes), np.array([bound, whole])


def band_places(rate: int) -> Singles:
    """Each band's log frequency, clipped to the range of hearing."""
    return np.asarray(np.log(np.clip(centres_hz(rate), 20, 22000) / 1000) / 2, np.float32)


def _lowest_on_each_side(values: Singles, steps: int) -> tuple[Singles, Singles]:
    padded = np.pad(values, ((steps, steps), (0, 0)), "symmetric")
    lowest = sliding_window_view(padded, steps + 1, axis=0).min(axis=-1)
    return lowest[:-steps], lowest[steps:]
