"""The likely shape of a click in a given span, as a Gaussian prior for the engines.

A click is modelled as noise of changing variance through a changing two-pole filter, which covers a sharp head, a
smooth tail and a ring. A network predicts the variance and the poles from the whitened audio. It was trained through
the solver, for the least error after repair. It sees only audio and spans, so a listed click is repaired exactly as a
found one.
"""

from itertools import pairwise
from math import copysign
from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles, expand, runs
from restore_cli.dsp.band import Band
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.networks import DILATIONS, convolution
from restore_cli.stages.clicks.glitches import find_glitches
from restore_cli.stages.clicks.prediction import BACKWARD, FORWARD, SHARP
from restore_cli.stages.clicks.whitening import LOW_FORWARD, LOW_SHARP, RAW, SMOOTH, Whitened, whiten

GROUP = 8  # samples in one row of the network
MARGIN_GROUPS = 3  # rows of context on each side of a span
BANDS = 3  # diagonals of the banded inverse covariance, and also the network's outputs for each sample
SIZE_GAIN = np.float32(0.4)  # scales the log magnitudes that the network reads
LOG_VARIANCE_RANGE = (-12.0, 32.0)  # natural log of a click's variance over the background's
LOG_VARIANCE_GAIN = 4.0  # scales the network's output to that log variance
POLE_LIMIT = 0.999  # bounds the reflection coefficients, which keeps the filter stable
FAINTEST = 0.3  # a click's variance over the background's, under which a sample is left unchanged
_ROWS_AT_ONCE = 4096


class Inputs(NamedTuple):
    rows: Singles
    places: Ints  # each row's position in the audio, in groups
    picks: Ints  # each click sample's index among all the rows' samples
    background: Floats  # the background's log power at each click sample


def click_precision(x: Floats, clicks: Flags, excluded: Flags, rate: int, band: Band) -> tuple[Ints, Floats]:
    """The flagged samples that the clicks really reach, and the bands of their inverse covariance, a row for each."""
    where = clicks.nonzero()[0]
    own = whiten(x, excluded, rate, band, where)
    inputs = envelope_inputs(own, clicks)
    outputs = np.concatenate(
        [convolution("envelope", inputs.rows[part], inputs.places[part]) for part in _parts(inputs.places)]
    )
    strength, first, second = outputs.reshape(-1, BANDS).take(inputs.picks, 0).T
    weight = np.exp(-(inputs.background + np.clip(LOG_VARIANCE_GAIN * strength, *LOG_VARIANCE_RANGE)))
    reflection, far = POLE_LIMIT * np.tanh(first), POLE_LIMIT * np.tanh(second)
    faintest = FAINTEST * np.exp(inputs.background)
    spans, glitches, variances = find_glitches(x, own, clicks)
    around, wrong = (expand(*where.searchsorted(each.T)) for each in (spans, glitches))
    reflection[around], far[around], faintest[around] = 0, 0, np.inf
    weight[wrong], faintest[wrong] = np.repeat(1 / variances, glitches[:, 1] - glitches[:, 0]), 0
    return _bands(where, weight, reflection, far, faintest)


@kernel
def _bands(where: Ints, weight: Floats, reflection: Singles, far: Singles, faintest: Floats) -> tuple[Ints, Floats]:
    """The banded inverse covariance of a click n.

    Its innovation at t is n[t] - first n[t - 1] - second n[t - 2], with variance 1 / weight[t]. A span is wider than
    its click, so samples whose variance is under `faintest` are left out. The time saved allows a higher AR order.
    """
    reached, bands, count = np.empty(len(where), np.int64), np.empty((len(where), BANDS)), 0
    last = earlier = both = 0.0  # the variances of the two samples before, and their covariance
    has_last = has_earlier = False
    for t in range(len(where)):
        first = reflection[t] * (1 - far[t]) if t > 0 and where[t] - where[t - 1] == 1 else 0.0
        second = far[t] if t > 1 and where[t] - where[t - 2] == 2 else 0.0
        if has_last:
            bands[count - 1, 0] += weight[t] * first * first
        if has_earlier:
            bands[count - 1 - has_last, 0] += weight[t] * second * second
        if has_last and has_earlier:
            bands[count - 1, 1] += weight[t] * first * second
        variance = 1 / weight[t] + first * first * last + second * second * earlier + 2 * first * second * both
        last, earlier, both = variance, last, first * last + second * both
        reached[count], bands[count, 0], bands[count, 1] = where[t], weight[t], -weight[t] * first * has_last
        bands[count, 2] = -weight[t] * second * (has_last and has_earlier)
        has_last, has_earlier = variance > faintest[t], has_last
        count += has_last
    return reached[:count], bands[:count]


def _parts(places: Ints) -> list[slice]:
    """Batches of rows that fit the processor's cache, cut only where no tap of the convolution reaches across."""
    breaks = np.flatnonzero(np.diff(places) > max(DILATIONS)) + 1
    cuts = [0, *breaks[np.flatnonzero(np.diff(breaks // _ROWS_AT_ONCE, prepend=0))].tolist(), len(places)]
    return [slice(*ends) for ends in pairwise(cuts)]


def envelope_inputs(own: Whitened, clicks: Flags) -> Inputs:
    starts, ends = runs(clicks)
    near = np.zeros(-(-len(clicks) // GROUP), bool)
    near[
        expand(np.maximum(starts // GROUP - MARGIN_GROUPS, 0), np.minimum(-(-ends // GROUP) + MARGIN_GROUPS, len(near)))
    ] = True
    places = near.nonzero()[0]
    background = own.background[:, places * GROUP // own.tick]
    scales = np.exp(-0.5 * background[[FORWARD, FORWARD, SHARP, SMOOTH, FORWARD, LOW_FORWARD, LOW_SHARP]])
    signals = _scaled_groups(own.signals, len(clicks), places, scales)
    sizes = np.abs(signals)
    sizes += 1
    np.log(sizes, out=sizes)

    centres = places * GROUP + GROUP // 2
    span = np.minimum(np.searchsorted((ends[:-1] + starts[1:]) // 2, centres), len(starts) - 1)
    distances_ms = np.array([centres - starts[span], ends[span] - centres], np.float32) * np.float32(1000 / own.rate)
    context = np.vstack([(background[SHARP:] - background[FORWARD]) * 0.2, np.arcsinh(4 * distances_ms) * 0.5])
    rows = _rows(signals, sizes, clicks, places, span, np.ascontiguousarray(context))
    rows[:, -2:] = np.log([own.rate / 44100, 2 * own.band.edge_hz / own.rate])
    where = expand(starts, ends)
    row = (np.cumsum(near) - 1)[where // GROUP]
    return Inputs(rows, places, row * GROUP + where % GROUP, background[FORWARD, row].astype(np.float64))


@kernel
def _scaled_groups(signals: Singles, frames: int, places: Ints, scales: Singles) -> Singles:
    """The scaled signals, shaped (places, signals, samples). RAW is replaced by its first difference."""
    groups = np.empty((len(places), len(signals), GROUP), np.float32)
    for index, place in enumerate(places):
        for row in range(len(signals)):
            for k in range(GROUP):
                t = np.uint64(min(place * GROUP + k, frames - 1))
                before = signals[row, t - np.uint64(t > 0)] if row == RAW else np.float32(0)
                groups[index, row, k] = (signals[row, t] - before) * scales[row, index]
    return groups


@kernel
def _rows(signals: Singles, sizes: Singles, clicks: Flags, places: Ints, span: Ints, context: Singles) -> Singles:
    """The network's input rows. The caller fills in the last two columns."""
    rows, largest = (
        np.empty((len(places), 8 * GROUP + len(context) + 9), np.float32),
        np.zeros(span[-1] + 1, np.float32),
    )
    for index in range(len(places)):
        at, low_forward, low_sharp = 8 * GROUP, np.float32(0), np.float32(0)
        for k in range(GROUP):
            for slot, row in enumerate((FORWARD, BACKWARD, SHARP)):
                rows[index, slot * GROUP + k] = SIZE_GAIN * sizes[index, row, k]
            for slot, row in enumerate((FORWARD, SHARP, SMOOTH, RAW)):
                rows[index, (3 + slot) * GROUP + k] = copysign(SIZE_GAIN * sizes[index, row, k], signals[index, row, k])
            rows[index, 7 * GROUP + k] = clicks[min(places[index] * GROUP + k, len(clicks) - 1)]
            low_forward = max(low_forward, sizes[index, LOW_FORWARD, k])
            low_sharp = max(low_sharp, sizes[index, LOW_SHARP, k])
            largest[span[index]] = max(largest[span[index]], sizes[index, FORWARD, k])
        for row in (LOW_FORWARD, LOW_SHARP):
            for k in (2, 6):
                rows[index, at], at = copysign(SIZE_GAIN * sizes[index, row, k], signals[index, row, k]), at + 1
        rows[index, at], rows[index, at + 1] = SIZE_GAIN * low_forward, SIZE_GAIN * low_sharp
        for k in range(len(context)):
            rows[index, at + 2 + k] = context[k, index]
    for index in range(len(places)):
        rows[index, -3] = SIZE_GAIN * largest[span[index]]
    return rows
