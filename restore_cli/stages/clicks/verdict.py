"""Which of the judged peaks to repair: the recording's own click rate sets how sure we must be."""

import numpy as np

from restore_cli.analysis.judge import probability
from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles
from restore_cli.stages.clicks.finder import Judged

NEIGHBOURHOOD_SECONDS = 5  # on each side
OWN_EVENT_MS = 25  # peaks this near are the same event, and no evidence of others
# Log odds that a peak needs, by the sure clicks a second around it. A lone peak in a clean recording
# is more often music than the classifier, which saw more damaged recordings than clean, believes.
ALONE_LOG_ODDS, CROWDED_LOG_ODDS = 11.0, 0.0
HALFWAY_RATE, RATE_POWER = 0.3, 2.2
# In dense crackle no one peak is sure. Beyond this rate of likely ones, each factor of e lowers what is needed.
LIKELY_LOG_ODDS, WORN_RATE, WORN_LOG_ODDS = 2.0, 7.0, 1.5
LENGTH_LOG_ODDS = 1.2  # for each factor of e in the span's milliseconds; a short mistake costs little
UNUSUAL_RATIO, UNUSUAL_LOG_ODDS = 2.0, 2.0  # the same again, beyond this many times the length of the sure clicks
MERGING_RATE = 30.0  # from which likely clicks run into each other, and a long span is no surprise
LOG_ODDS_PER_SENSITIVITY = 6.0
WITNESS_LOG_ODDS = 6.3  # a peak this sure is half a proof that the recording has clicks
# Faint ticks say little about a peak that is far larger, which is what an attack is.
SIZE_STEP, LIKE_STEPS, UNLIKE_WEIGHT = 0.7, 2, 0.4  # steps of 3 dB; the weight is for each step beyond
ATTACK_LOG_ODDS = 1.8  # more is needed where the music swells, since a mistake there costs most
THUMP_LOG_ODDS = 2.5  # both that the peak is a click, and that a tail follows
LONE_CRACK_LOG_ODDS, LEAST_COMPANY = 4.0, 8  # for the first of those, with fewer clicks than this around


def accepted(judged: Judged, rate: int, frames: int, sensitivity: float) -> Flags:
    """Which peaks to repair. `judged` must reach a neighbourhood beyond those whose answer is used."""
    rates, channels = np.zeros((2, len(judged.spans))), judged.spans["channel"]
    halfway = np.array([[WITNESS_LOG_ODDS], [LIKELY_LOG_ODDS]], np.float32)
    witness = probability(judged.log_odds - halfway) * (1 + judged.steadiness) / 2
    for own in (np.flatnonzero(channels == channel) for channel in np.flatnonzero(np.bincount(channels))):
        rates[:, own] = _click_rates(judged.spans["start"][own], witness[:, own], judged.log_size[own], rate, frames)
    sure_rate, likely_rate = rates
    needed = CROWDED_LOG_ODDS + (ALONE_LOG_ODDS - CROWDED_LOG_ODDS) / (1 + (sure_rate / HALFWAY_RATE) ** RATE_POWER)
    needed -= WORN_LOG_ODDS * np.log(np.maximum(likely_rate / WORN_RATE, 1))
    log_ms = np.log((judged.spans["end"] - judged.spans["start"]) * 1000 / rate)
    usual_log_ms = witness[0] @ log_ms / (witness[0].sum() + 1e-9)
    unusual = np.maximum(log_ms - usual_log_ms - np.log(UNUSUAL_RATIO), 0)
    unusual /= 1 + (likely_rate.max(initial=0) / MERGING_RATE) ** 4
    needed += LENGTH_LOG_ODDS * log_ms + UNUSUAL_LOG_ODDS * unusual
    needed += ATTACK_LOG_ODDS * (1 - judged.steadiness) - LOG_ODDS_PER_SENSITIVITY * (sensitivity - 0.5)
    return np.asarray(judged.log_odds > needed)


def are_breaks(judged: Judged, clicks: Flags, sensitivity: float) -> Flags:
    """A crack stands alone, so it need not be among clicks of its size; the network must be sure instead."""
    needed = THUMP_LOG_ODDS if np.count_nonzero(clicks) >= LEAST_COMPANY else LONE_CRACK_LOG_ODDS
    eased = LOG_ODDS_PER_SENSITIVITY * (sensitivity - 0.5)
    return np.asarray((judged.thump_log_odds + eased > THUMP_LOG_ODDS) & (judged.log_odds + eased > needed))


def _click_rates(starts: Ints, witness: Singles, log_sizes: Singles, rate: int, frames: int) -> Floats:
    """For each row of `witness`, clicks a second around each peak of one channel. The peaks of one pop count once."""
    order, sizes = np.argsort(starts, kind="stable"), np.floor(log_sizes / SIZE_STEP).astype(np.int64)
    sizes -= sizes.min()
    events = np.flatnonzero(np.diff(starts[order], prepend=-rate) > frames_in(3, rate))
    weights, largest = (np.maximum.reduceat(each[..., order], events, -1) for each in (witness, sizes))
    # What an event of each size says about a peak of each size.
    steps = np.arange(sizes.max() + 1)
    says = UNLIKE_WEIGHT ** np.maximum(steps - steps[:, None] - LIKE_STEPS, 0)
    times, total = starts[order][events], np.zeros((len(witness), len(events) + 1, len(steps)))
    np.cumsum(weights[..., None] * says[largest], axis=1, out=total[:, 1:])
    reach = NEIGHBOURHOOD_SECONDS * rate
    around, own = (
        total[:, times.searchsorted(starts + side), sizes] - total[:, times.searchsorted(starts - side), sizes]
        for side in (reach, frames_in(OWN_EVENT_MS, rate))
    )
    seconds = (np.minimum(starts + reach, frames) - np.maximum(starts - reach, 0)) / rate
    return np.asarray(np.maximum(around - own, 0) / np.maximum(seconds, 2))
