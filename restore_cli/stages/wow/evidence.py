"""What tells a machine's wobble from the music's own, as evidence for the judge.

The machine moves every partial, upwards as well as downwards, regularly, through one note after another, and out of
step with the beat. A player's vibrato or intonation, a synthesiser's oscillator and the falling pitch of a drum each
fail one of those.
"""

from dataclasses import replace

import numpy as np
from scipy import fft

from restore_cli.analysis.judge import Evidence, Row
from restore_cli.analysis.neighbours import agreement
from restore_cli.damage.spans import Spans
from restore_cli.dsp.arrays import Flags, Floats, Ints
from restore_cli.stages.wow.modulation import (
    MOMENT_STEPS,
    SEARCH_STEPS,
    ModulationFit,
    Search,
    SpeedModulation,
    is_same_rate,
)
from restore_cli.stages.wow.partials import STEPS_PER_SECOND
from restore_cli.stages.wow.voices import company, has_pilot, is_one_note

# These limits say which modulations are worth keeping in a fit. Whether the fit is wow at all is for the judge.
VIBRATO_HZ = (3.4, 8.5)
DEEPEST_FLUTTER, DEEPEST_WOW = 0.006, 0.04  # at a vibrato's rate, and at any
LEAST_GAIN, LEAST_BALANCE, LEAST_REACH, MOST_DISSENT = 10.0, 0.2, 0.2, 0.12
# A partial was steady, and has been made to wobble, if its variance grows so many times: by the fit, and in the audio.
DISSENT_RATIO, HARM_RATIO = 8, 4
MOST_HARM, MOST_DISC_HARM = 0.05, 0.09  # as shares of the gain; few oscillators run at just the rate of a turntable
NOTE_MOMENTS = 10  # the longest that one note's vibrato is taken to last
BEAT_DEPTH, BEAT_PROMINENCE = 0.05, 3.5  # in nepers of power; and against the depths at the rates around
REACH_BLOCKS = 6  # on each side


def credible_part(search: Search, levels: Floats) -> tuple[ModulationFit, Row] | None:
    """The best fit without the modulations that no machine could have made, and the evidence for its clearest one."""
    fit = search.best()
    rows = [(each, _evidence(search, fit, each, levels)) for each in fit.modulations[: 2 if fit.is_disc else None]]
    rows = [(modulation, row) for modulation, row in rows if _is_credible(row)]
    if not rows:
        return None
    _, clearest = max(rows, key=lambda pair: (not pair[1]["is_like_vibrato"] or pair[1]["has_pilot"], pair[1]["gain"]))
    if _could_be_played(clearest) and not len(search.expected_hz):
        return None
    if not fit.is_disc and len(rows) < len(fit.modulations):
        fit = search.refined(replace(fit, modulations=tuple(modulation for modulation, _ in rows)))
    is_certain = clearest["has_pilot"] and clearest["clear_moments"] > NOTE_MOMENTS  # only a machine bends the mains
    return fit, clearest | {"modulations": len(rows), "total_gain": search.total_gain(fit), "_is_certain": is_certain}


def in_context(spans: Spans, evidence: Evidence) -> Evidence:
    """With what the other blocks show at the same rate. An effect in the music seldom lasts, or keeps its depth."""
    hertz, depths, strengths = evidence["hertz"], evidence["depth"], np.log1p(evidence["gain"])

    def agree(own: Ints, others: Ints) -> Flags:
        return is_same_rate(hertz[own], hertz[others])

    def agree_in_depth(own: Ints, others: Ints) -> Flags:
        return agree(own, others) & np.less(np.abs(np.log(depths[own] / depths[others])), np.log(1.5))

    as_deep = agreement(evidence, strengths, agree_in_depth, REACH_BLOCKS)["agreeing_share"]
    return evidence | agreement(evidence, strengths, agree, REACH_BLOCKS) | {"as_deep_share": as_deep}


def does_harm(search: Search, fit: ModulationFit, again: Search, refit: ModulationFit) -> bool:
    """Whether the correction makes steady partials wobble. `again` holds the partials of the corrected audio.

    A blur of noise looks steady before and after. Only a true partial is seen to take on the wobble in reverse.
    """
    loss = _loss(again, again.gains(refit, again.still), HARM_RATIO)
    return loss > (MOST_DISC_HARM if fit.is_disc else MOST_HARM) * search.total_gain(fit)


def is_like_vibrato(hertz: float) -> bool:
    return VIBRATO_HZ[0] < hertz < VIBRATO_HZ[1]


def _evidence(search: Search, fit: ModulationFit, modulation: SpeedModulation, levels: Floats) -> Row:
    """Gains are in log likelihood, and a moment is clear if it gains more than 1."""
    pieces, own = search.pieces, search.curve_of(modulation)
    gains = search.gains(fit, search.with_curve(fit.curve - own, fit))
    gain, rising = gains.sum(), gains[np.gradient(own)[pieces.steps] > 0].sum()
    by_moment, by_piece = np.bincount(search.moments, gains), pieces.mean(gains) * pieces.lengths
    clear = np.flatnonzero(by_moment > 1)
    seconds = np.ptp(clear) * MOMENT_STEPS / STEPS_PER_SECOND if len(clear) else 0
    beat_depth, beat_prominence = _beat(modulation.hertz, levels)
    return {
        "hertz": modulation.hertz,
        "depth": modulation.depth,
        "purity": modulation.purity,
        "is_disc": fit.is_disc,
        "is_like_vibrato": is_like_vibrato(modulation.hertz),
        "gain": gain,
        "gain_a_second": gain * STEPS_PER_SECOND / search.steps,
        # What partials that were steady without the modulation lose, as a share of what the others gain.
        "dissent": _loss(search, gains, DISSENT_RATIO) / (by_piece.clip(min=0).sum() + 1e-9),
        # The lesser of the gains while the speed rises and while it falls, as a share of both.
        "balance": min(rising, gain - rising) / (abs(gain) + 1e-9),
        # The share of the gain that lies outside its best few seconds.
        "reach": 1 - np.convolve(by_moment, np.ones(NOTE_MOMENTS)).max() / (abs(gain) + 1e-9),
        "clear_moments": len(clear),
        "clear_share": len(clear) / np.count_nonzero(np.bincount(search.moments)),
        "gaining_share": np.mean(by_piece > 0),
        "seconds": seconds,
        "turns": seconds * modulation.hertz,
        "company": company(pieces, gains),
        "is_one_note": is_one_note(pieces, gains),
        "has_pilot": has_pilot(search, gains),
        "beat_depth": beat_depth,
        "beat_prominence": beat_prominence,
    }


def _is_credible(row: Row) -> bool:
    is_vibrato = row["is_like_vibrato"] and (row["depth"] > DEEPEST_FLUTTER or row["reach"] < LEAST_REACH)
    is_shared = row["gain"] >= LEAST_GAIN and row["dissent"] <= MOST_DISSENT and row["balance"] >= LEAST_BALANCE
    return bool(is_shared and row["depth"] < DEEPEST_WOW and (row["has_pilot"] or not is_vibrato))


def _could_be_played(row: Row) -> bool:
    """One note, a vibrato, or a wobble with which the level pulses, as in a loop or behind a rotating speaker.

    No evidence tells these from a machine's, but for hum that wobbles with them.
    """
    is_beat = row["beat_depth"] > BEAT_DEPTH and row["beat_prominence"] > BEAT_PROMINENCE
    return bool(not row["has_pilot"] and (row["is_one_note"] or row["is_like_vibrato"] or is_beat))


def _loss(search: Search, gains: Floats, ratio: float) -> float:
    """The log likelihood that is lost by the pieces whose variance grows by at least `ratio`."""
    each, weights = search.pieces.mean(gains), search.pieces.mean(search.observations)
    return float(-(each * search.pieces.lengths)[each < -0.5 * np.log(ratio) * weights].sum())


def _beat(hertz: float, levels: Floats) -> tuple[float, float]:
    """How deeply the level pulses at this very rate, as in a loop; and that depth against those at other rates."""
    amplitudes = np.abs(fft.rfft(levels - levels.mean(), SEARCH_STEPS)) * 2 / len(levels)
    distances = np.abs(fft.rfftfreq(SEARCH_STEPS, 1 / STEPS_PER_SECOND) - hertz)
    own = amplitudes[distances.argmin()]
    return float(own), float(own / (np.median(amplitudes[distances < 0.5]) + 1e-12))
