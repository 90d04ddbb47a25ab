"""Finding clicks: judge every peak, then let the recording's own click rate set how sure we must be."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from restore_cli.arrays import Flags, Floats
from restore_cli.damage.spans import Kind, Spans, make_spans
from restore_cli.detect.clicks.candidates import PEAK_DEVIATIONS, evidence, find_peaks
from restore_cli.detect.clicks.whitening import FORWARD, RAW, Whitened, whiten
from restore_cli.detect.networks import perceptron
from restore_cli.times import frames_in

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
WITNESS_LOG_ODDS = 3.5  # a peak this sure is half a proof that the recording has clicks
ATTACK_LOG_ODDS = 3.0  # more is needed where the music swells, since a mistake there costs most
THUMP_LOG_ODDS = 2.5


class Judged(NamedTuple):
    spans: Spans
    log_odds: NDArray[np.float32]
    steadiness: NDArray[np.float32]
    thump_log_odds: NDArray[np.float32]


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
            likely = outputs[:, 0] > least_log_odds
            peaks, (log_odds, log_lead, log_tail, thump_log_odds) = peaks[likely], outputs[likely].T
            lead, tail = (
                np.ceil(np.exp(np.minimum(log_ms, np.log(limit))) * rate / 1000).astype(np.int64)
                for log_ms, limit in ((log_lead, LONGEST_LEAD_MS), (log_tail, LONGEST_TAIL_MS))
            )
            starts, ends = np.maximum(peaks - lead, 0), np.minimum(peaks + 1 + tail, samples.shape[1])
            confidence = np.round(_probability(log_odds), 2)
            spans = make_spans(starts + origin, ends + origin, first + index, Kind.CLICK, confidence)
            judged.append(Judged(spans, log_odds, _steadiness(own, peaks), thump_log_odds))
    return judged


def _probability(log_odds: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2), np.float32)


def _near_any(peaks: NDArray[np.int64], flags: Flags, rate: int) -> Flags:
    where, clearance = flags.nonzero()[0], frames_in(CLEARANCE_MS, rate)
    return np.asarray(where.searchsorted(peaks + clearance) > where.searchsorted(peaks - clearance))


def _steadiness(own: Whitened, peaks: NDArray[np.int64]) -> NDArray[np.float32]:
    """One where the music is no louder after the peak than before; an attack is no witness."""
    ticks, last = peaks // own.tick, own.background.shape[1] - 1
    after, before = (own.background[[FORWARD, RAW]][:, np.clip(ticks + shift, 0, last)] for shift in (20, -18))
    return np.asarray(np.clip(2 - (after - before).max(axis=0) / 0.6, 0, 1), np.float32)


def accepted(judged: Judged, rate: int, frames: int, sensitivity: float) -> Flags:
    """Which peaks to repair. `judged` must reach a neighbourhood beyond those whose answer is used."""
    order = np.argsort(judged.spans["start"], kind="stable")
    witness = (_probability(judged.log_odds - WITNESS_LOG_ODDS) * judged.steadiness)[order]
    times = judged.spans["start"][order]
    # Both channels, and the several peaks of one pop, are one witness.
    events = np.flatnonzero(np.diff(times, prepend=-rate) > frames_in(3, rate))
    event_times = times[events]
    total = np.append(0, np.cumsum(np.maximum.reduceat(witness, events) if len(events) else ()))

    def within(reach: int) -> Floats:
        starts = judged.spans["start"]
        return np.asarray(
            total[event_times.searchsorted(starts + reach)] - total[event_times.searchsorted(starts - reach)]
        )

    reach = NEIGHBOURHOOD_SECONDS * rate
    seen = np.minimum(judged.spans["start"] + reach, frames) - np.maximum(judged.spans["start"] - reach, 0)
    click_rate = (within(reach) - within(frames_in(OWN_EVENT_MS, rate))) / np.maximum(seen / rate, 2)
    needed = np.interp(click_rate, CLICK_RATES, NEEDED_LOG_ODDS) - LOG_ODDS_PER_SENSITIVITY * (sensitivity - 0.5)
    return np.asarray(judged.log_odds > needed + ATTACK_LOG_ODDS * (1 - judged.steadiness))
