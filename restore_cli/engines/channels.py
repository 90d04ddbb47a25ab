"""What an intact channel knows about a gap in another.

A filter from the intact channel to the damaged one is fitted on either side of the gap and tried on
the other. Each band keeps as much of the prediction as that cross-validation supports, so a channel with unrelated
sound adds nothing.
"""

from dataclasses import replace

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.dsp.stft import analyse, frame_size, power_of, synthesise
from restore_cli.engines.interface import Engine, Fill, Window

FRAME_MS = 46
FADE_MS = 3
SMOOTHING_BINS = 3
TRUST_BINS = 17
LEAST_EXPLAINED = 0.06  # the share of the channel's power that must be explained, on average over the bands


def with_other_channels(engine: Engine, window: Window) -> Fill:
    """Let the engine fill only what the other channels do not explain."""
    absent = window.missing(slice(None))
    prediction = predicted_from_others(window.samples, absent, window.channel, window.core, window.rate)
    if prediction is None:
        return engine(window)
    samples = window.samples.copy()
    samples[window.channel] -= prediction
    fill = engine(replace(window, samples=samples))
    return fill._replace(estimate=fill.estimate + prediction[window.damaged[window.channel]])


def predicted_from_others(samples: Floats, absent: Flags, channel: int, core: slice, rate: int) -> Floats | None:
    """The channel as the most helpful other one predicts it, or None if none helps."""
    size = frame_size(FRAME_MS, rate)
    best, most_explained = None, LEAST_EXPLAINED
    for other in range(len(samples)):
        if other == channel or absent[other, core].any():
            continue
        # Both are gated alike, so that the holes cancel out of the regression.
        gate = _gate(absent[channel] | absent[other], frames_in(FADE_MS, rate))
        target, guide = (analyse(np.where(absent[row], 0, samples[row]) * gate, size, 4, 2) for row in (channel, other))
        response, explained = _response(target, guide, (core.start + core.stop) * 2 // size)
        if explained > most_explained:
            x = np.pad(np.where(absent[other], 0, samples[other]), size, "reflect", reflect_type="odd")
            best, most_explained = synthesise(analyse(x, size, 4, 2) * response, len(x), 4, 2)[size:-size], explained
    return best


def _gate(absent: Flags, fade: int) -> Floats:
    """A gain that is zero on absent samples and beyond the ends, and rises to one over `fade` frames."""
    closed = np.flatnonzero(np.concatenate([[True], absent, [True]])) - 1
    time = np.arange(len(absent))
    after = closed.searchsorted(time)
    return np.asarray(
        np.sin(np.pi / 2 * np.minimum(np.minimum(closed[after] - time, time - closed[after - 1]) / fade, 1)) ** 2
    )


def _smoothed(values: np.ndarray, bins: int) -> np.ndarray:
    return np.convolve(values, np.hanning(bins + 2)[1:-1], "same")[: len(values)]


def _response(target: np.ndarray, guide: np.ndarray, middle: int) -> tuple[np.ndarray, float]:
    """The filter from `guide` to `target` (both frames by bins), and the share of the power that it explains.

    The frames before `middle` and those after it validate each other.
    """
    middle = min(max(middle, len(target) // 4), len(target) * 3 // 4)
    halves = slice(middle), slice(middle, None)
    crosses = [(target[half] * guide[half].conj()).sum(axis=0) for half in halves]
    powers = [power_of(guide[half]).sum(axis=0) + 1e-24 for half in halves]
    own = power_of(target).sum(axis=0) + 1e-24
    responses = [
        _smoothed(cross, SMOOTHING_BINS) / _smoothed(power, SMOOTHING_BINS) for cross, power in zip(crosses, powers)
    ]
    agreement = (np.conj(responses) * crosses[::-1]).real.sum(axis=0) / own
    predicted_power = (np.abs(responses) ** 2 * powers[::-1]).sum(axis=0) / own
    agreement, predicted_power = _smoothed(agreement, TRUST_BINS), _smoothed(predicted_power, TRUST_BINS) + 1e-12
    trust = np.clip(agreement / predicted_power, 0, 1)
    explained = np.average(trust * agreement / (TRUST_BINS / 2), weights=own**0.3)
    cross, power = (_smoothed(first + second, SMOOTHING_BINS) for first, second in (crosses, powers))
    return trust * cross / power, float(explained)
