"""What tells a stretch of clicks from castanets, a drum machine or raindrops, as evidence for the judge.

Clicks fall at random, in all sizes, in the loud passages and the quiet, and all through a side. Sounds that are meant
keep time, repeat, and come and go with the music.
"""

from typing import NamedTuple

import numpy as np

from restore_cli.analysis.judge import Evidence, Row
from restore_cli.analysis.neighbours import Neighbours, rhythm
from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans
from restore_cli.dsp.arrays import Flags, Floats, Singles
from restore_cli.stages.clicks.finder import Judged
from restore_cli.stages.clicks.verdict import LIKELY_LOG_ODDS, THUMP_LOG_ODDS, WITNESS_LOG_ODDS
from restore_cli.stages.clicks.whitening import TICK_MS

STRETCH_SECONDS = 6
CELL_MS = 20  # over which the music's level is taken
LARGEST_CLICKS = 40  # of a stretch, which are compared with each other
BEAT_TOLERANCE_SECONDS = 0.002
LONGEST_BEAT_SECONDS = 0.7  # a disc takes longer to turn, so a scratch has no rhythm here
TOGETHER_MS = 1
SPIKE_MS, BEYOND_DOUBT_LOG_ODDS = 0.5, 15
REACH_STRETCHES = 20  # on each side


class AroundPeaks(NamedTuple):
    """The music around each peak."""

    loudness_rank: Singles  # the share of the nearby seconds that are quieter than the moment before the peak
    log_rise: Singles  # of the power, from before the peak to after it
    log_power: Singles  # over the nearby seconds


def surroundings(spans: Spans, samples: Floats, origin: int, rate: int) -> AroundPeaks:
    cell = min(frames_in(CELL_MS, rate), samples.shape[1])
    cells = samples[:, : samples.shape[1] // cell * cell].reshape(len(samples), -1, cell)
    powers = np.einsum("cnt,cnt->cn", cells, cells) / cell + 1e-20
    before, after = (np.clip((spans["start"] - origin) // cell + step, 0, powers.shape[1] - 1) for step in (-1, 2))
    ranks, channels = powers.argsort(axis=1).argsort(axis=1) / powers.shape[1], spans["channel"]
    columns = ranks[channels, before], np.log(powers[channels, after] / powers[channels, before])
    return AroundPeaks(*(each.astype(np.float32) for each in (*columns, np.log(powers.mean(axis=1))[channels])))


def stretch_evidence(
    peaks: Judged, around: AroundPeaks, is_click: Flags, channel: int, seconds: float, rate: int
) -> Row:
    """The peaks are those of one stretch, in every channel. At least one in `channel` must be a click."""
    is_own = peaks.spans["channel"] == channel
    own = np.flatnonzero(is_own & is_click)
    sizes, log_odds = peaks.log_size[own] - around.log_power[own], peaks.log_odds[own]
    largest = own[np.argsort(-sizes)[:LARGEST_CLICKS]]
    starts, weights = peaks.spans["start"][largest], np.exp(sizes - sizes.max())
    partners = np.sort(peaks.spans["start"][(peaks.spans["channel"] == channel ^ 1) & (peaks.log_odds > 0)])
    reach, lengths_ms = frames_in(TOGETHER_MS, rate), (peaks.spans["end"] - peaks.spans["start"])[own] * 1000 / rate
    is_spike = (lengths_ms <= SPIKE_MS) & (np.abs(around.log_rise[own]) < 1)
    is_crack = peaks.thump_log_odds[own] > THUMP_LOG_ODDS
    return {
        "clicks_a_second": len(own) / seconds,
        "sure_a_second": np.count_nonzero(log_odds > WITNESS_LOG_ODDS) / seconds,
        "likely_a_second": np.count_nonzero(peaks.log_odds[is_own] > LIKELY_LOG_ODDS) / seconds,
        "peaks_a_second": np.count_nonzero(is_own) / seconds,
        "share_of_peaks": len(own) / np.count_nonzero(is_own),
        "mean_log_odds": log_odds.mean(),
        "best_log_odds": log_odds.max(),
        "weighted_log_odds": weights @ log_odds / weights.sum(),  # of the clicks whose repair changes most
        "steadiness": peaks.steadiness[own].mean(),
        "weighted_steadiness": weights @ peaks.steadiness[own] / weights.sum(),
        "weighted_rise": weights @ around.log_rise[own] / weights.sum(),
        "mean_rise": around.log_rise[own].mean(),
        "loudness_rank": around.loudness_rank[own].mean(),
        "largest_size": sizes.max(),
        "mean_size": sizes.mean(),
        "size_spread": sizes.std(),
        "milliseconds": lengths_ms.mean(),
        "rhythm": rhythm(starts / rate, BEAT_TOLERANCE_SECONDS, LONGEST_BEAT_SECONDS),
        "in_both_channels": np.mean(partners.searchsorted(starts + reach) > partners.searchsorted(starts - reach)),
        "seconds": seconds,
        # No instrument makes a spike that leaves the level as it was. A crack is told from a drum by its own network.
        "_is_certain": np.any((log_odds > BEYOND_DOUBT_LOG_ODDS) & (is_spike | is_crack)),
        "_change_share": np.exp(sizes).sum() * TICK_MS / 1000 / seconds,
        "_log_power": around.log_power[own].mean(),
    }


def in_context(spans: Spans, evidence: Evidence) -> Evidence:
    near, rates = Neighbours(spans, evidence, REACH_STRETCHES), evidence["clicks_a_second"]
    count = near.total(rates)
    weighted = ("mean_log_odds", "weighted_steadiness", "weighted_rise", "loudness_rank", "rhythm")
    return evidence | {
        "places": evidence["_places"],
        "share_with_clicks": near.total(np.ones(len(spans))) / near.places,
        "usual_clicks_a_second": count / near.places,
        "usual_sure_a_second": near.total(evidence["sure_a_second"]) / near.places,
        "best_log_odds_near": near.quantile(evidence["best_log_odds"], 1),
        "rate_spread": near.spread(np.log(rates)),
        **{f"usual_{name}": near.total(rates * evidence[name]) / count for name in weighted},
    }
