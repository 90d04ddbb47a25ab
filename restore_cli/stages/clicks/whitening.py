"""One channel with the music predicted away, which is where clicks stand out.

A short AR model is fitted to every frame, and fitted again without the rows that it failed on. A
dull click hides among the music's partials, so the lowest octaves get a second, much longer model.
Above the band that the audio occupies, the model assumes a floor, or it would lift nothing but rounding.
"""

from typing import NamedTuple

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles
from restore_cli.dsp.band import Band
from restore_cli.dsp.jit import kernel, part
from restore_cli.dsp.simd import store
from restore_cli.dsp.vectors import (
    TILE,
    aligned_zeros,
    dot,
    eliminate,
    lag_products,
    square_for_elimination,
    tile_product,
)

FRAME_MS = 35
LOW_RATE, LOW_ORDER, LOW_FRAME_MS = 6300, 44, 105
TICK_MS = 0.73  # the step of the level tracks
SMOOTHING_MS = 0.09
BACKGROUND_TICKS = 14  # on each side
OUTLIER_DEVIATIONS = 4.0
SILENCE = 1e-16  # power; 160 dB down

# The rows of `signals` and of the tracks.
FORWARD, BACKWARD, SHARP, SMOOTH, RAW, LOW_FORWARD, LOW_SHARP = range(7)


class Whitened(NamedTuple):
    """SHARP is the matched filter for an impulse, and SMOOTH for a rounded pulse. RAW is the audio itself."""

    signals: Singles
    log_power: Singles  # for each tick
    background: Singles  # its mean nearby, which clicks barely move
    tick: int
    rate: int
    band: Band


def whiten(x: Floats, excluded: Flags, rate: int, band: Band, wanted: Ints | None = None) -> Whitened:
    """`excluded` samples are known not to be music. Given `wanted` ones, only their surroundings are done."""
    tick, factor = frames_in(TICK_MS, rate), max(1, round(rate / LOW_RATE))
    signals, low = np.zeros((7, -(-len(x) // tick) * tick), np.float32), _decimated(x, factor)
    low_signals, reach = np.zeros((3, len(low)), np.float32), (BACKGROUND_TICKS + 3) * tick
    order, frame = round(24 * (rate / 44100) ** 0.4), frames_in(FRAME_MS, rate)
    _residuals(x, excluded, order, frame, _frames_near(wanted, reach, frame, len(x)), tick // 4, band.floor, signals)
    frame = frames_in(LOW_FRAME_MS, rate // factor)
    low_frames = _frames_near(wanted, reach, frame * factor, len(low) * factor)
    _residuals(low, excluded[::factor].copy(), LOW_ORDER, frame, low_frames, 2, 0.0, low_signals)
    _derive(x, low_signals, factor, frames_in(SMOOTHING_MS, rate), signals)
    signals[:, len(x) :] = signals[:, len(x) - 1 : len(x)]
    log_power = np.log(_tick_powers(signals, tick))
    return Whitened(signals, log_power, _running_mean(log_power, BACKGROUND_TICKS), tick, rate, band)


def _frames_near(wanted: Ints | None, reach: int, frame: int, length: int) -> Flags:
    """One flag for each frame. The last frame takes the remainder."""
    near = np.full(max(1, length // frame), wanted is None)
    if wanted is not None:
        near[np.clip(np.add.outer((-reach, reach), wanted) // frame, 0, len(near) - 1)] = True
    return near


@kernel
def _decimated(x: Floats, factor: int) -> Floats:
    """Every `factor`th sample after a short low-pass filter. The ends are extended as straight lines."""
    reach = 2 * factor
    weights, low = np.empty(2 * reach + 1), np.empty((len(x) + factor - 1) // factor)
    for k in range(-reach, reach + 1):
        weights[k + reach] = np.sinc(0.7 * k / factor) * np.cos(0.5 * np.pi * k / (reach + 1)) ** 2 * 0.7 / factor
    for index in range(len(low)):
        centre, total = index * factor, 0.0
        if reach <= centre < len(x) - reach:
            for offset in range(np.uint64(len(weights))):
                total += weights[offset] * x[np.uint64(centre - reach) + offset]
        else:
            for t in range(centre - reach, centre + reach + 1):
                end = min(max(t, 0), len(x) - 1)
                total += weights[t - centre + reach] * (2 * x[end] - x[min(max(2 * end - t, 0), len(x) - 1)])
        low[index] = total
    return low


@kernel
def _derive(x: Floats, low: Singles, factor: int, smoothing: int, signals: Singles) -> None:
    """Fill in the rows after SHARP."""
    _store(signals[RAW, : len(x)], x, 1.0)
    signals[SMOOTH] = 0
    for lag in range(1 - smoothing, smoothing):
        weight = np.float32((smoothing - abs(lag)) / smoothing**2)
        smooth, sharp = signals[SMOOTH, max(0, -lag) : max(0, len(x) - max(0, lag))], signals[SHARP, max(0, lag) :]
        for t in range(len(smooth)):
            smooth[t] += weight * sharp[t]
    for row, low_row in ((LOW_FORWARD, FORWARD), (LOW_SHARP, SHARP)):
        values, out = low[low_row], signals[row]
        for index in range(len(values)):
            value, slope = values[index], (values[min(index + 1, len(values) - 1)] - values[index]) / np.float32(factor)
            for t in range(np.uint64(index * factor), np.uint64(min((index + 1) * factor, len(x)))):
                out[t] = value
                value += slope


@kernel
def _residuals(
    x: Floats, excluded: Flags, order: int, frame: int, needed: Flags, linger: int, floor: float, signals: Singles
) -> None:
    """Fill in the rows FORWARD, BACKWARD and SHARP."""
    order, frames = min(order, len(x) // 4), len(needed)
    forward, work, taps = np.zeros(3 * frame + order), np.zeros(3 * frame + order), np.zeros(order + 1)
    moments, rejected = square_for_elimination(order + 1), np.empty(3 * frame, np.bool_)
    for index in range(frames):
        if not needed[index]:
            continue
        start, stop = index * frame, len(x) if index == frames - 1 else (index + 1) * frame
        # The rows run past the frame, since the matched filter looks `order` residuals ahead.
        first, last = max(order, start - 2 * order), min(len(x), stop + order)
        differences = np.zeros((order + 1, order + 1))
        _add_rows(differences, x, first, last, 1.0)
        _fit(differences, floor * (last - first), moments, taps)
        _filter(x[first - order : last], taps, forward[: last - first])
        spoilt = _reject(forward[: last - first], excluded[first - order : last], order, linger, rejected)
        row, refit = 0, 0 < spoilt < last - first - 4 * order
        while refit and row < last - first:
            end = row
            while end < last - first and rejected[end]:
                end += 1
            if end > row:  # a trace stays, so that rounding cannot make L'L indefinite
                _add_rows(differences, x, first + row, first + end, 1e-9 - 1)
            row = end + 1
        if refit:
            _fit(differences, floor * (last - first), moments, taps)
            _filter(x[first - order : last], taps, forward[: last - first])
        mirrored, norm = taps[::-1].copy(), 1 / np.sqrt(dot(taps, taps))
        lead, ahead = max(start, first), min(stop, len(x) - order)
        for t in range(last - first, last - first + order):
            forward[t] = 0
        _store(signals[FORWARD, lead:stop], forward[lead - first :], 1.0)
        _filter(forward[lead - first :], mirrored, work[: stop - lead])
        _store(signals[SHARP, lead:stop], work, norm)
        backward = work[order:]
        _filter(x[start:], mirrored, backward[: ahead - start])
        _store(signals[BACKWARD, start:ahead], backward, 1.0)
        # At either end, the predictor that has no context borrows from the other.
        _store(signals[BACKWARD, ahead:stop], forward[ahead - first :], 1.0)
        if start == 0:
            _store(signals[FORWARD, :order], backward, 1.0)
            for t in range(order):
                work[t] = 0
            _filter(work, taps, forward[:order])
            _store(signals[SHARP, :order], forward, norm)


@part
def _add_rows(differences: Floats, x: Floats, first: int, last: int, weight: float) -> None:
    """Add the rows that predict x[first:last] to L'L, which is held as differences along its diagonals."""
    order = len(differences) - 1
    products, entering, leaving = lag_products(x[first - order : last], order), x[last - order :], x[first - order :]
    for j in range(order + 1):
        differences[j, 0] += weight * products[j]
        row, new, old = differences[j, 1:], weight * entering[j - 1], weight * leaving[j - 1]
        for k in range(j):
            row[k] += new * entering[k] - old * leaving[k]


@part
def _fit(differences: Floats, ridge: float, moments: Floats, taps: Floats) -> None:
    """Least squares. The taps run from the oldest sample to the predicted one, whose tap is 1."""
    order = len(taps) - 1
    for lag in range(order + 1):
        total = 0.0 if lag else 1e-9 * abs(differences[0, 0]) + ridge + SILENCE
        for k in range(order + 1 - lag):
            total += differences[k + lag, k]
            moments[order - k, order - k - lag] = total
    eliminate(moments)
    taps[order] = 1
    for j in range(1, order + 1):
        total = 0.0
        for k in range(j):
            total -= moments[j, k] * taps[order - k]
        taps[order - j] = total / moments[j, j] if moments[j, j] > 0 else 0.0


@part
def _filter(x: Floats, taps: Floats, out: Floats) -> None:
    """out[t] is the sum over k of taps[k] x[t + k]."""
    at_once, shifted = TILE * TILE, aligned_zeros(TILE * (len(taps) + TILE - 1))
    for k in range(len(taps)):
        for lane in range(TILE):
            shifted[np.uint64(TILE * (k + lane) + lane)] = taps[k]
    for start in range(0, len(out) if len(out) >= at_once else 0, at_once):
        start = min(start, len(out) - at_once)
        sums = tile_product(shifted, 0, x, start, 1, TILE, len(taps) + TILE - 1)
        for c in range(TILE):
            store(out, start + TILE * c, sums[c])
    for t in range(len(out) if len(out) < at_once else 0):
        out[t] = dot(taps, x[t:])


@part
def _reject(residual: Floats, excluded: Flags, order: int, linger: int, rejected: Flags) -> int:
    """Mark and count the rows that hold an outlier or an excluded sample. `excluded` starts `order` early."""
    limit = np.inf
    for _ in range(3):
        total = 0.0
        for t in range(len(residual)):
            size = abs(residual[t])
            total += size if size < limit else limit
        limit = 2.5 * total / len(residual)
    limit *= OUTLIER_DEVIATIONS / 2  # the limit was about two deviations
    until, count = -1, 0
    for t in range(order):
        until = t if excluded[t] else until
    for t in range(len(residual)):
        if excluded[t + order] or abs(residual[t]) > limit:
            until = t + order + linger
        rejected[t] = t <= until
        count += t <= until
    return count


@part
def _store(out: Singles, values: Floats, scale: float) -> None:
    for t in range(len(out)):
        out[t] = values[t] * scale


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
