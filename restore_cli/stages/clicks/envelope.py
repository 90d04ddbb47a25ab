"""What a click in a given span is likely to look like, as a Gaussian prior for the engines.

The click is taken as noise of changing strength through a changing two-pole filter, which covers a
sharp head, a smooth tail and a ring. A network reads strength and poles from the whitened audio. It
was trained through the solver, for the least error after repair. It sees only audio and spans, so a
listed click is repaired exactly as a found one.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles, expand, runs
from restore_cli.dsp.band import Band
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.networks import DILATIONS, convolution
from restore_cli.stages.clicks.whitening import (
    BACKWARD,
    FORWARD,
    LOW_FORWARD,
    LOW_SHARP,
    RAW,
    SHARP,
    SMOOTH,
    Whitened,
    whiten,
)

GROUP = 8  # samples in one row of the network
MARGIN_GROUPS = 3
BANDS = 3
LOG_VARIANCE_RANGE = (-12.0, 32.0)  # against the background
LOG_VARIANCE_GAIN = 4.0
POLE_LIMIT = 0.999
FAINTEST = 0.3  # a click's variance against the background, under which a sample is taken as it is
_ROWS_AT_ONCE = 4096


class Inputs(NamedTuple):
    rows: Singles
    places: Ints  # each row's group
    picks: Ints  # each click sample's place among the rows' samples
    background: Floats  # its log power there


def click_precision(x: Floats, clicks: Flags, excluded: Flags, rate: int, band: Band) -> tuple[Ints, Floats]:
    """The flagged samples that the clicks really reach, and for each a row of the bands of their inverse covariance."""
    where = clicks.nonzero()[0]
    inputs = envelope_inputs(whiten(x, excluded, rate, band, where), clicks)
    outputs = np.concatenate(
        [convolution("envelope", inputs.rows[part], inputs.places[part]) for part in _parts(inputs.places)]
    )
    strength, first, second = outputs.reshape(-1, BANDS).take(inputs.picks, 0).T
    weight = np.exp(-(inputs.background + np.clip(LOG_VARIANCE_GAIN * strength, *LOG_VARIANCE_RANGE)))
    reflection, far = POLE_LIMIT * np.tanh(first), POLE_LIMIT * np.tanh(second)
    near = reflection * (1 - far) * (np.diff(where, prepend=-9) == 1)
    far = far * (where - np.append((-9, -9), where)[:-2] == 2)
    # The innovation at t is n[t] - near[t] n[t - 1] - far[t] n[t - 2], with variance 1 / weight[t].
    bands = np.stack([weight, -weight * near, -weight * far], axis=1)
    bands[:-1, 0] += (weight * near * near)[1:]
    bands[:-2, 0] += (weight * far * far)[2:]
    bands[:-1, 1] += (weight * near * far)[1:]
    # A span has room to spare. Leaving that out of the solve pays for a higher order.
    is_reached = _variances(weight, near, far) > FAINTEST * np.exp(inputs.background)
    bands[1:, 1] *= is_reached[:-1]
    bands[2:, 2] *= is_reached[:-2] & is_reached[1:-1]
    return where[is_reached], bands[is_reached]


@kernel
def _variances(weight: Floats, near: Floats, far: Floats) -> Floats:
    """Of each sample of the click."""
    variances, last, earlier, both = np.empty(len(weight)), 0.0, 0.0, 0.0
    for t in range(len(weight)):
        variances[t] = 1 / weight[t] + near[t] ** 2 * last + far[t] ** 2 * earlier + 2 * near[t] * far[t] * both
        last, earlier, both = variances[t], last, near[t] * last + far[t] * both
    return variances


def _parts(places: Ints) -> list[slice]:
    """Runs of rows that fit the cache, cut only where no tap reaches across."""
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
    samples = np.minimum(places[:, None] * GROUP + np.arange(GROUP), len(clicks) - 1)
    ticks = samples[:, 0] // own.tick
    background = own.background[:, ticks]
    signals = own.signals.take(samples, 1)
    signals[RAW] -= own.signals[RAW].take(np.maximum(samples - 1, 0))
    signals *= np.exp(-0.5 * background[[FORWARD, FORWARD, SHARP, SMOOTH, FORWARD, LOW_FORWARD, LOW_SHARP], :, None])
    sizes = np.log(1 + np.abs(signals)) * np.float32(0.4)
    signed = [np.copysign(sizes[row], signals[row]) for row in (FORWARD, SHARP, SMOOTH, RAW)]

    centres = places * GROUP + GROUP // 2
    span = np.minimum(np.searchsorted((ends[:-1] + starts[1:]) // 2, centres), len(starts) - 1)
    largest = np.zeros(len(starts), np.float32)
    np.maximum.at(largest, span, sizes[FORWARD].max(axis=1))
    distances_ms = np.stack([centres - starts[span], ends[span] - centres]) * (1000 / own.rate)
    about = [
        *(np.copysign(sizes[row], signals[row])[:, at] for row in (LOW_FORWARD, LOW_SHARP) for at in (2, 6)),
        *sizes[LOW_FORWARD:].max(axis=2),
        *(background[SHARP:] - background[FORWARD]) * 0.2,
        *np.arcsinh(4 * distances_ms) * 0.5,
        largest[span],
        np.full(len(places), np.log(own.rate / 44100)),
        np.full(len(places), np.log(2 * own.band.edge_hz / own.rate)),
    ]
    per_sample = [sizes[FORWARD], sizes[BACKWARD], sizes[SHARP], *signed, clicks[samples]]
    rows = np.concatenate([*per_sample, np.stack(about, axis=1)], axis=1, dtype=np.float32)
    where = expand(starts, ends)
    row = (np.cumsum(near) - 1)[where // GROUP]
    return Inputs(rows, places, row * GROUP + where % GROUP, background[FORWARD, row].astype(np.float64))
