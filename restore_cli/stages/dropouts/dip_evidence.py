"""What tells an analogue dropout from a rest or a change of bow, as evidence for the judge.

The network alone takes about one clean clip in ten for damaged. The best further sign is a dip in the tape's own hiss,
which no musician can make. The next is company, since a worn tape has many dropouts.
"""

import numpy as np

from restore_cli.analysis.judge import Evidence
from restore_cli.analysis.neighbours import total_near
from restore_cli.damage.spans import Spans
from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.quantisation import smallest_step
from restore_cli.dsp.stft import frame_size
from restore_cli.stages.dropouts import dips
from restore_cli.stages.dropouts.crackle import is_lull
from restore_cli.stages.dropouts.runs import has_coarse_steps
from restore_cli.stages.dropouts.sides import side_shapes

NEAR_SECONDS, FAR_SECONDS = 4, 30
FIRST_HISS_BAND = 6  # above 2.4 kHz
STEADY_DB, DIPPED_DB = 2.5, 3  # a band is hiss if its middle quantiles lie this close; it dips if it falls this far
NOTE_MS, SAME_NOTE = 46, 0.5  # a frame that parts two notes' harmonics; and the likeness of sides that share half
BOW_CHANGE_MS = 60  # the least that a change of bow or a consonant takes
SURE_LOG_ODDS = 6  # of the network


def likely_dips(x: Floats, rate: int, levels: dips.Levels, partner: dips.Levels | None) -> tuple[Ints, Ints, Evidence]:
    """Starts and ends in hops. `levels` are those of `x`, and `partner` those of a channel with the same sound."""
    starts, ends = dips.candidates(levels)
    log_odds, chosen = dips.log_odds_of(levels, starts, ends), list[int]()
    for index in np.argsort(-log_odds, kind="stable")[: np.count_nonzero(log_odds > 0)]:
        if not np.any((starts[chosen] <= ends[index]) & (ends[chosen] >= starts[index])):  # the likeliest of its group
            chosen.append(index)
    if not chosen or has_coarse_steps(x, smallest_step(x)):  # a coder's noise rises and falls with the music
        return starts[:0], ends[:0], {}
    starts, ends, hop = starts[chosen], ends[chosen], dips.hop_frames(rate)
    cells, (_, floor, middle) = dips.cells_db(levels, starts, ends), levels.floors_db.T
    under_floor, contrasts = floor - cells[..., dips.INSIDE].min(axis=2), _contrasts_db(cells)
    is_hiss = (middle - floor < STEADY_DB) & (floor > 5 - dips.RANGE_DB)
    treble = contrasts[:, dips.FIRST_TREBLE_BAND :].mean(axis=1)
    bass = contrasts[:, : dips.FIRST_TREBLE_BAND].mean(axis=1)
    sides = cells[..., dips.AFTER].mean(axis=2) - cells[..., dips.BEFORE].mean(axis=2)
    beside = _contrasts_db(dips.cells_db(partner, starts, ends))[:, dips.FIRST_TREBLE_BAND :] if partner else np.nan
    columns = {
        "network": log_odds[chosen],
        "milliseconds": (ends - starts) * dips.HOP_MS,
        "hiss_bands": np.count_nonzero(is_hiss[FIRST_HISS_BAND:]),
        "dipped_hiss_bands": np.count_nonzero((is_hiss & (under_floor > DIPPED_DB))[:, FIRST_HISS_BAND:], axis=1),
        "under_floor_db": np.sort(under_floor[:, FIRST_HISS_BAND - 1 :], axis=1)[:, -4],  # which four bands reach
        "treble_depth_db": treble,
        "bass_depth_db": bass,
        "tilt_db": treble - bass,
        "change_db": np.abs(sides).mean(axis=1),
        "rise_db": sides.mean(axis=1),
        "deeper_than_partner_db": (contrasts[:, dips.FIRST_TREBLE_BAND :] - beside).mean(axis=1),
        "is_lull_in_crackle": is_lull(x, rate, starts * hop, ends * hop) if log_odds.max() > SURE_LOG_ODDS else np.nan,
        "_rate": rate,
    }
    evidence = {name: np.broadcast_to(values, len(starts)).astype(np.float64) for name, values in columns.items()}
    size = frame_size(NOTE_MS, rate)
    likeness = np.array([np.dot(*side_shapes(x, start * hop, end * hop, size)) for start, end in zip(starts, ends)])
    # A player's level dips between two notes, and at a change of bow. Neither lowers the hiss, or one channel alone.
    is_unplayable = (evidence["dipped_hiss_bands"] > 0) | (evidence["deeper_than_partner_db"] > DIPPED_DB)
    is_unplayable |= (likeness > SAME_NOTE) & (evidence["milliseconds"] < BOW_CHANGE_MS)
    return starts, ends, evidence | {"_could_be_played": np.asarray(~is_unplayable, np.float64)}


def in_context(spans: Spans, evidence: Evidence) -> Evidence:
    """With the other dips near each. Played ones are many and doubtful; true ones are sure, and lower the hiss."""
    is_sure = evidence["network"] > SURE_LOG_ODDS
    kinds = {
        "all": np.ones(len(spans)),
        "sure": is_sure * 1.0,
        "in_hiss": is_sure * (evidence["dipped_hiss_bands"] >= 2) * 1.0,
        "deep": is_sure * evidence["under_floor_db"].clip(0, 20),
    }
    return evidence | {
        f"{name}_within_{seconds}_s": total_near(spans, weights, seconds * int(evidence["_rate"][0]))
        for name, weights in kinds.items()
        for seconds in (NEAR_SECONDS, FAR_SECONDS)
    }


def _contrasts_db(cells: Floats) -> Floats:
    """Spans by bands: how far the lowest cell inside lies under the lower side."""
    sides = np.minimum(cells[..., dips.BEFORE].mean(axis=2), cells[..., dips.AFTER].mean(axis=2))
    return np.asarray(sides - cells[..., dips.INSIDE].min(axis=2))
