"""Peaks in the whitened signal, and the features that tell a click from a note's attack or a pulse of its waveform.

After a click the old sound goes on, while after an attack a new one rings. The pulses of brass and voice have
neighbours as large. So the features are levels at growing distances on both sides, in both channels. Log powers are
natural logarithms (1 is 4.3 dB), and a tick is the 0.73 ms step of `Whitened`'s level tracks.
"""

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Ints, Singles
from restore_cli.dsp.jit import kernel
from restore_cli.stages.clicks.prediction import BACKWARD, FORWARD, SHARP, SILENCE
from restore_cli.stages.clicks.whitening import LOW_FORWARD, LOW_SHARP, RAW, SMOOTH, Whitened

PEAK_DEVIATIONS = 4.0  # a candidate's least height, in multiples of the background's RMS
PEAK_SPACING_MS = 0.35  # of peaks that are closer, only the highest is kept
# Distances from a peak that bound the intervals in which levels are measured: by samples, and further out by ticks.
NEAR_EDGES_MS = np.array([0.012, 0.04, 0.08, 0.14, 0.24, 0.4, 0.65, 1.0, 1.5, 2.2])
FAR_EDGES_TICKS = np.array([2, 4, 6, 9, 13, 19, 28, 42, 64, 110])
LONGEST_PERIOD_MS, PULSES_IN_A_TRAIN = 30, 8  # this many evenly spaced pulses, no further apart, have a pitch
PULSE_LOG_POWER = 1.0  # above the background, for a peak to count in a pulse train
# A dull peak is a pre-echo if, within the long model's reach in ticks, the log power rises by this much.
ECHO_TICKS, ECHO_LOG_POWER = 10, 2.0
CONTEXT_MS = 120  # audio needed on each side: past the farthest edge and the background there


def find_peaks(own: Whitened, deviations: float = PEAK_DEVIATIONS) -> Ints:
    return _peaks(own.signals, np.exp(-own.background), own.tick, deviations**2, frames_in(PEAK_SPACING_MS, own.rate))


def evidence(own: Whitened, other: Whitened, peaks: Ints) -> Singles:
    """The classifier's features, a row for each peak. Levels are relative, so the file's gain does not matter."""
    half = np.maximum(np.rint(NEAR_EDGES_MS * own.rate / 1000 - 0.5), np.arange(len(NEAR_EDGES_MS))).astype(np.int64)
    edges, ticks = np.concatenate([-half[::-1], half + 1]), peaks // own.tick
    reference = own.background[FORWARD, ticks][:, None]
    near, agreement = _near_powers(own.signals, other.signals, peaks, edges)
    levels = [
        np.log(near),
        _far_levels(own.log_power, ticks, FAR_EDGES_TICKS),
        own.background[SHARP:, ticks].T,
        other.background[:, ticks].T,
    ]
    relative = np.clip((np.hstack(levels) - reference) * np.float32(0.2), -3, 6)
    rate_features = np.tile(
        np.log([own.rate / 44100, 2 * own.band.edge_hz / own.rate], dtype=np.float32), (len(peaks), 1)
    )
    return np.hstack([relative, agreement, rate_features])


def are_periodic(own: Whitened, peaks: Ints) -> Flags:
    """Which peaks lie at or just beside a pulse in a train of similar ones, evenly spaced at an audible pitch."""
    # Use only the clear peaks, because among the small ones of dense crackle, trains arise by chance.
    ticks = np.minimum(peaks // own.tick + np.arange(2)[:, None], own.log_power.shape[1] - 1)
    clear = peaks[(own.log_power[FORWARD, ticks] - own.background[FORWARD, ticks]).max(axis=0) > PULSE_LOG_POWER]
    pulses = clear[_in_pulse_trains(clear, own.log_power[FORWARD], own.tick, frames_in(LONGEST_PERIOD_MS, own.rate))]
    return np.asarray(pulses.searchsorted(peaks + 2 * own.tick) > pulses.searchsorted(peaks - 2 * own.tick))


def are_echoes(own: Whitened, peaks: Ints) -> Flags:
    """Which peaks are pre-echoes. The long model's matched filter looks ahead, so it rings before a large click."""
    ticks, last = peaks // own.tick, own.log_power.shape[1] - 1
    levels = own.log_power[LOW_FORWARD, np.minimum(ticks + np.arange(ECHO_TICKS)[:, None], last)]
    sharpness = own.signals[SHARP:RAW, peaks] ** 2 * np.exp(-own.background[SHARP:RAW, ticks])
    is_dull = sharpness.max(axis=0) < PEAK_DEVIATIONS**2
    return np.asarray(is_dull & (levels[2:].max(axis=0) > levels[0] + ECHO_LOG_POWER))


@kernel
def _in_pulse_trains(peaks: Ints, log_power: Singles, tick: int, longest: int) -> Flags:
    sizes, marked, row = np.empty(len(peaks)), np.zeros(len(peaks), np.bool_), np.empty(PULSES_IN_A_TRAIN, np.int64)
    for i, peak in enumerate(peaks):
        at = peak // tick
        sizes[i] = max(log_power[max(at - 1, 0)], log_power[at], log_power[min(at + 1, len(log_power) - 1)])
    for first in range(len(peaks)):
        for second in range(first + 1, len(peaks)):
            period, count, later = peaks[second] - peaks[first], 1, second
            if period > longest:
                break
            row[0] = first
            while count < PULSES_IN_A_TRAIN and later < len(peaks):
                late = peaks[later] - peaks[row[count - 1]] - period
                if late > 0.03 * period + tick // 8:
                    break
                if -late <= 0.03 * period + tick // 8 and abs(sizes[later] - sizes[row[count - 1]]) < 1:
                    row[count], count = later, count + 1
                later += 1
            for index in range(count if count == PULSES_IN_A_TRAIN else 0):
                marked[row[index]] = True
    return marked


@kernel
def _peaks(signals: Singles, inverse_background: Singles, tick: int, threshold: float, spacing: int) -> Ints:
    peaks, count, best = np.empty(signals.shape[1] // spacing + 2, np.int64), 0, 0.0
    scores = np.empty(tick, np.float32)
    for index in range(inverse_background.shape[1]):
        sharp, smooth = inverse_background[SHARP, index], inverse_background[SMOOTH, index]
        low = inverse_background[LOW_SHARP, index]
        above = 0
        for t in range(tick):  # a loop of its own, so that the compiler vectorises it
            at = np.uint64(index * tick + t)
            a, b, c = signals[SHARP, at], signals[SMOOTH, at], signals[LOW_SHARP, at]
            scores[t] = max(a * a * sharp, b * b * smooth, c * c * low)
            above += scores[t] > threshold
        for t in range(index * tick, (index + min(above, 1)) * tick):
            score = scores[t - index * tick]
            if score > threshold:
                if count == 0 or t - peaks[count - 1] > spacing:
                    count, best = count + 1, 0.0
                if score > best:
                    peaks[count - 1], best = t, score
    return peaks[:count]


@kernel
def _near_powers(own: Singles, other: Singles, peaks: Ints, edges: Ints) -> tuple[Singles, Singles]:
    """The power between the edges, in seven signals and the other channel; and the channels' correlation."""
    bins, length = len(edges) - 1, own.shape[1]
    powers, agreement = np.empty((len(peaks), 8 * bins), np.float32), np.empty((len(peaks), 3), np.float32)
    products = np.empty((3, 3))
    for index, peak in enumerate(peaks):
        products[:] = SILENCE
        for slot in range(bins):
            start = min(max(peak + edges[slot], 0), length - 1)
            stop = max(min(peak + edges[slot + 1], length), start + 1)
            forward = backward = sharp = smooth = slope = low_forward = low_sharp = twin = both = np.float32(0)
            for t in range(np.uint64(start), np.uint64(stop)):
                forward += own[FORWARD, t] * own[FORWARD, t]
                backward += own[BACKWARD, t] * own[BACKWARD, t]
                sharp += own[SHARP, t] * own[SHARP, t]
                smooth += own[SMOOTH, t] * own[SMOOTH, t]
                step = own[RAW, t] - own[RAW, t - np.uint64(t > 0)]
                slope += step * step
                low_forward += own[LOW_FORWARD, t] * own[LOW_FORWARD, t]
                low_sharp += own[LOW_SHARP, t] * own[LOW_SHARP, t]
                twin += other[FORWARD, t] * other[FORWARD, t]
                both += own[FORWARD, t] * other[FORWARD, t]
            for row, total in enumerate((forward, backward, sharp, smooth, slope, low_forward, low_sharp, twin)):
                powers[index, row * bins + slot] = total / (stop - start) + SILENCE
            side = 0 if slot < 3 else 2 if slot >= bins - 3 else 1
            products[side, 0] += both
            products[side, 1] += forward
            products[side, 2] += twin
        for side in range(3):
            agreement[index, side] = products[side, 0] / np.sqrt(products[side, 1] * products[side, 2])
    return powers, agreement


@kernel
def _far_levels(log_power: Singles, ticks: Ints, edges: Ints) -> Singles:
    """The mean and greatest log power between the edges, on both sides. At the audio's ends, one side stands in."""
    bins, count = len(edges) - 1, log_power.shape[1]
    levels = np.empty((len(ticks), 16 * bins), np.float32)
    for index, tick in enumerate(ticks):
        column = 0
        for row in (FORWARD, SMOOTH, RAW, LOW_FORWARD):
            for direction in (-1, 1):
                for slot in range(bins):
                    side = direction if 0 <= tick + direction * edges[slot + 1] < count else -direction
                    start = min(max(tick + (edges[slot] if side > 0 else 1 - edges[slot + 1]), 0), count - 1)
                    stop = min(start + edges[slot + 1] - edges[slot], count)
                    total, greatest = np.float32(0), np.float32(-100)
                    for t in range(np.uint64(start), np.uint64(stop)):
                        total += log_power[row, t]
                        greatest = max(greatest, log_power[row, t])
                    levels[index, column], levels[index, column + 1] = total / (stop - start), greatest
                    column += 2
    return levels
