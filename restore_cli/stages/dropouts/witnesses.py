"""Which dips to believe. The network alone takes about one clean clip in ten for damaged, so it needs witnesses.

The best is a dip in the tape's own hiss, which no musician can make. A worn tape has many dropouts, so the
weights of the witnesses near a dip are summed.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from restore_cli.damage.spans import Spans
from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles
from restore_cli.dsp.quantisation import smallest_step
from restore_cli.stages.dropouts import dips
from restore_cli.stages.dropouts.crackle import is_lull
from restore_cli.stages.dropouts.runs import has_coarse_steps

NEAR_SECONDS = 4
# With the first total, a witness is believed, and the sure dips near it. With the second, so is every likely dip.
FOR_WITNESSES, FOR_ALL = 2, 3
SURE_LOG_ODDS = 8  # beside witnesses, 80 of 80 such dips in held-out music were true
FIRST_HISS_BAND, STEADY_DB = 6, 2.5  # hiss is above 2.4 kHz, and its middle quantiles lie this close


class Dips(NamedTuple):
    starts: Ints  # frames
    ends: Ints
    chances: Singles
    weights: Floats  # as witnesses


def likely_dips(x: Floats, rate: int) -> Dips:
    """Of spans that touch, the likeliest is taken."""
    levels, hop = dips.levels_of(dips.band_powers(dips.spectra_of(x, rate))), dips.hop_frames(rate)
    starts, ends = dips.candidates(levels)
    log_odds, chosen = dips.judge(levels, starts, ends)[0], list[int]()
    for index in np.argsort(-log_odds, kind="stable")[: np.count_nonzero(log_odds > 0)]:
        if not np.any((starts[chosen] <= ends[index]) & (ends[chosen] >= starts[index])):
            chosen.append(index)
    starts, ends, log_odds = starts[chosen], ends[chosen], log_odds[chosen]
    weights = _weights(levels, starts, ends, log_odds)
    if weights.any() and has_coarse_steps(x, smallest_step(x)):
        weights[:] = 0  # a coder's noise rises and falls with the music
    if weights.any():
        weights[is_lull(x, rate, starts * hop, ends * hop)] = 0
    return Dips(starts * hop, ends * hop, special.expit(log_odds), weights)


def is_believed(spans: Spans, weights: Floats, reach_frames: int) -> Flags:
    """Each channel's witnesses are summed alone, since the same music is in the others."""
    is_near = np.abs(spans["start"][:, None] - spans["start"]) < reach_frames
    totals = (is_near @ (weights[:, None] * (spans["channel"][:, None] == np.unique(spans["channel"])))).max(axis=1)
    is_proven = (weights > 0) & (totals >= FOR_WITNESSES)
    is_vouched_for = (spans["confidence"] > special.expit(SURE_LOG_ODDS)) & (is_near @ is_proven)
    return np.asarray(is_proven | is_vouched_for | (totals >= FOR_ALL))


def _weights(levels: dips.Levels, starts: Ints, ends: Ints, log_odds: Singles) -> Floats:
    """None of 294 clean clips had a witness in its hiss."""
    _, floor, middle = levels.floors_db.T
    under_db = floor - dips.cells_db(levels, starts, ends)[..., dips.INSIDE].min(axis=2)
    is_hiss = (middle - floor < STEADY_DB) & (floor > 5 - dips.RANGE_DB)
    has_hiss_dipped = np.count_nonzero((is_hiss & (under_db > 3))[:, FIRST_HISS_BAND:], axis=1) >= 2
    depth_db = np.sort(under_db[:, FIRST_HISS_BAND - 1 :], axis=1)[:, -4]  # that four treble bands reach
    span_ms = (ends - starts) * dips.HOP_MS
    grades = {
        2.0: has_hiss_dipped & (log_odds > 9),
        1.5: has_hiss_dipped & (log_odds > 5),
        # With no hiss to go by, it must be briefer than a change of bow or a consonant.
        1.0: (log_odds > SURE_LOG_ODDS) & (span_ms < 60) & (depth_db > 15),
    }
    return np.select(list(grades.values()), list(grades))
