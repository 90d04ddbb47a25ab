"""Finding clicks: judge every peak, then let the recording's own click rate set how sure we must be."""

from typing import NamedTuple

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans, make_spans
from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles
from restore_cli.dsp.networks import perceptron
from restore_cli.stages.clicks import CLICK
from restore_cli.stages.clicks.candidates import PEAK_DEVIATIONS, are_periodic, evidence, find_peaks
from restore_cli.stages.clicks.whitening import FORWARD, RAW, Whitened, whiten

LONGEST_LEAD_MS, LONGEST_TAIL_MS = 3, 8
CLEARANCE_MS = 1.5  # the edges of other damage look like clicks
NEIGHBOURHOOD_SECONDS = 5  # on each side
OWN_EVENT_MS = 25  # peaks this near are the same event, and no evidence of others
LEAST_LOG_ODDS = -3.0  # no setting accepts less, so the rest are not stored

# Log odds that a peak needs, by the sure clicks a second around it. A lone peak in a clean recording
# is more often music than the classifier, which saw as many damaged recordings as clean, believes.
CLICK_RATES = (0.0, 0.5, 1.5, 4.0, 10.0)
NEEDED_LOG_ODDS = (7.0, 5.0, 2.5, 0.8, -0.2)
LOG_ODDS_PER_SENSITIVITY = 6.0
WITNESS_LOG_ODDS = 4.5  # a peak this sure is half a proof that the recording has clicks
ATTACK_LOG_ODDS = 3.0  # more is needed where the music swells, since a mistake there costs most
PERIODIC_LOG_ODDS = -10.0  # surface noise keeps no pitch
THUMP_LOG_ODDS = 2.5


class Judged(NamedTuple):
    spans: Spans
    log_odds: Singles
    steadiness: Singles
    thump_log_odds: Singles


def judge_peaks(
    samples: Floats,
    excluded: Flags,
    rate: int,
    origin: int,
    least_log_odds: float = LEAST_LOG_ODDS,
    deviations: float = PEAK_DEVIATIONS,
) -> list[Judged]:
    """One result for each channel. Channels are paired as they are stored."""
    judged = []
    for first in range(0, len(samples), 2):
        pair = [whiten(x, flags, rate) for x, flags in zip(samples[first : first + 2], excluded[first : first + 2])]
        for index, own in enumerate(pair):
            peaks = find_peaks(own, deviations)
            peaks = peaks[(peaks < samples.shape[1]) & ~_near_any(peaks, excluded[first + index], rate)]
            outputs = perceptron("classifier", evidence(own, pair[index - 1], peaks))
            outputs[are_periodic(own, peaks), 0] = PERIODIC_LOG_ODDS
            likely = outputs[:, 0] > least_log_odds
            peaks, (log_odds, log_lead, log_tail, thump_log_odds) = peaks[likely], outputs[likely].T
            lead, tail = (
                np.ceil(np.exp(np.minimum(log_ms, np.log(limit))) * rate / 1000).astype(np.int64)
                for log_ms, limit in ((log_lead, LONGEST_LEAD_MS), (log_tail, LONGEST_TAIL_MS))
            )
            starts, ends = np.maximum(peaks - lead, 0), np.minimum(peaks + 1 + tail, samples.shape[1])
            confidence = np.round(_probability(log_odds), 2)
            spans = make_spans(starts + origin, ends + origin, first + index, CLICK, confidence)
            judged.append(Judged(spans, log_odds, _steadiness(own, peaks), thump_log_odds))
    return judged


def _probability(log_odds: Singles) -> Singles:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2), np.float32)


def _near_any(peaks: Ints, flags: Flags, rate: int) -> Flags:
    where, clearance = flags.nonzero()[0], frames_in(CLEARANCE_MS, rate)
    return np.asarray(where.searchsorted(peaks + clearance) > where.searchsorted(peaks - clearance))


def _steadiness(own: Whitened, peaks: Ints) -> Singles:
    """One where the music is no louder after the peak than before; an attack is no witness."""
    ticks, last = peaks // own.tick, own.background.shape[1] - 1
    after, before = (own.background[[FORWARD, RAW]][:, np.clip(ticks + shift, 0, last)] for shift in (20, -18))
    return np.asarray(np.clip(2 - (after - before).max(axis=0) / 0.6, 0, 1), np.float32)


def _click_rate(starts: Ints, witness: Singles, rate: int, frames: int) -> Floats:
    """Sure clicks a second around each peak of one channel. The several peaks of a pop are one witness."""
    order = np.argsort(starts, kind="stable")
    events = np.flatnonzero(np.diff(starts[order], prepend=-rate) > frames_in(3, rate))
    times, total = starts[order][events], np.append(0, np.cumsum(np.maximum.reduceat(witness[order], events)))
    reach = NEIGHBOURHOOD_SECONDS * rate
    around, own = (
        total[times.searchsorted(starts + side)] - total[times.searchsorted(starts - side)]
        for side in (reach, frames_in(OWN_EVENT_MS, rate))
    )
    return np.asarray(
        (around - own) / np.maximum((np.minimum(starts + reach, frames) - np.maximum(starts - reach, 0)) / rate, 2)
    )


def accepted(judged: Judged, rate: int, frames: int, sensitivity: float) -> Flags:
    """Which peaks to repair. `judged` must reach a neighbourhood beyond those whose answer is used."""
    click_rate, channels = np.zeros(len(judged.spans)), judged.spans["channel"]
    witness = _probability(judged.log_odds - WITNESS_LOG_ODDS) * judged.steadiness
    for own in (channels == channel for channel in np.unique(channels)):
        click_rate[own] = _click_rate(judged.spans["start"][own], witness[own], rate, frames)
    needed = np.interp(click_rate, CLICK_RATES, NEEDED_LOG_ODDS) - LOG_ODDS_PER_SENSITIVITY * (sensitivity - 0.5)
    return np.asarray(judged.log_odds > needed + ATTACK_LOG_ODDS * (1 - judged.steadiness))
