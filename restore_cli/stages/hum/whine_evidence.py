"""What tells a whine from a held note, an organ stop or a line-up tone, as evidence for the judge.

A whine is faint, keeps its level and its timbre whatever the music does, and is no part of a chord or of a lower note.
"""

import numpy as np

from restore_cli.analysis.judge import Evidence, Row
from restore_cli.damage.spans import Spans
from restore_cli.dsp.stft import power_of
from restore_cli.stages.hum.evidence import REACH_WINDOWS, REST_SHARE, SAME_HERTZ, pitch_evidence
from restore_cli.stages.hum.fit import CLEAR_RATIO
from restore_cli.stages.hum.mains import LEAST_SHARE
from restore_cli.stages.hum.overview import LongSpectra
from restore_cli.stages.hum.whine import CLOCK_ERROR, Whine, off_clock

BLOCK_KNOTS = 25  # a quarter of a second
MOST_SWELL = 0.25  # of the level: 2 dB. The lines that a sequencer's beat makes at 1 kHz swell with the beat.


def whine_evidence(whine: Whine, overview: LongSpectra) -> Row | None:
    """None if fewer than two of its harmonics keep their phase, or it swells, or it is too faint to matter."""
    hum, (part,) = whine.hum, whine.hum.parts
    powers, blocks = power_of(hum.amplitudes), np.arange(0, len(part.gains) - BLOCK_KNOTS // 2, BLOCK_KNOTS)
    is_clear = powers > CLEAR_RATIO * whine.variances
    if np.count_nonzero(is_clear) < 2 or powers.sum() < LEAST_SHARE * overview.powers.mean():
        return None
    # Blocks by harmonics: each against its usual amplitude, and the precision of that.
    masses = np.add.reduceat(whine.weights * powers, blocks)[:, is_clear]
    levels = np.add.reduceat(whine.weights * whine.aligned * hum.amplitudes.conj(), blocks)[:, is_clear] / masses
    precisions = masses.sum(axis=1)
    common, trust = (masses * levels.real).sum(axis=1) / precisions, 1 / (1 / precisions + 0.01)
    own_trust = 1 / (1 / masses + 0.01)
    frame_powers = overview.powers.mean(axis=1)
    sound = np.log(
        np.interp(part.knots_seconds[blocks] / overview.frame_seconds, np.arange(len(frame_powers)) + 0.2, frame_powers)
        + 1e-30
    )
    rests, power = sound <= np.quantile(sound, REST_SHARE), powers.sum() / 2
    speeds = np.diff(part.cycles) / np.diff(part.knots_seconds)
    row = {
        **pitch_evidence(hum.hertz),
        "whistle_hz": hum.hertz,
        "is_on_clock": off_clock(hum.hertz) < CLOCK_ERROR,
        "strength": np.log1p(powers / whine.variances)[is_clear].sum(),
        "clear_harmonics": np.count_nonzero(is_clear),
        "lines": whine.series.lines,
        "rivals": whine.series.rivals,
        "lower_lines": whine.series.lower_lines,
        "share_of_sound": power / frame_powers.mean(),
        "swell": _beyond_chance(common - 1, precisions, trust),
        "flicker": _beyond_chance(levels - common[:, None], masses, own_trust),
        "rest_error": abs(np.average(common[rests], weights=trust[rests]) - 1),
        "rest_depth": np.quantile(sound, 1 - REST_SHARE) - np.median(sound[rests]),
        "pitch_spread": speeds.std() / hum.hertz,
        "seconds": part.knots_seconds[-1],
        "_log_power": np.log(power),
    }
    return row if row["swell"] < MOST_SWELL else None


def in_context(spans: Spans, evidence: Evidence) -> Evidence:
    """In a long pause a whine sounds alone, as a line-up tone does. But it is as loud under the programme nearby."""
    hertz, places, shares = evidence["_hertz"], evidence["_place"], evidence["share_of_sound"].copy()
    for row, place in enumerate(places):
        near = slice(*places.searchsorted([place - REACH_WINDOWS, place + REACH_WINDOWS + 1]))
        is_same = (np.abs(hertz[near] / hertz[row] - 1) < SAME_HERTZ) & (
            spans["channel"][near] == spans["channel"][row]
        )
        is_same &= np.abs(evidence["_log_power"][near] - evidence["_log_power"][row]) < np.log(2)
        shares[row] = evidence["share_of_sound"][near][is_same].min()
    return evidence | {"share_of_sound": shares}


def _beyond_chance(errors: np.ndarray, precisions: np.ndarray, weights: np.ndarray) -> float:
    """The size of the errors that the other sound does not explain."""
    return float(np.sqrt(max(0, np.average(power_of(errors) - 1 / precisions, weights=weights))))
