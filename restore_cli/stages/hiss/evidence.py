"""What tells a floor of noise from cymbals, distorted guitars or applause, as evidence for the judge.

Noise is as loud in the rests as under the notes, does not swell with the music, and has one level all through a side.
Levels are in decibels, for groups of bands.
"""

import numpy as np

from restore_cli.analysis.judge import Evidence, Row
from restore_cli.analysis.neighbours import Neighbours
from restore_cli.damage.spans import Spans
from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.stages.hiss.bands import SILENCE, centres_hz, mean_power
from restore_cli.stages.hiss.floor import LOG_MEAN, LOG_SILENCE, LONG_LOG_MEAN, MEAN, QUIETEST, WEAK
from restore_cli.stages.hiss.steady import BARE_SHARE, ROUGHNESS, SteadyNoise, over_floor

PART_STEPS = 32  # about 6 s, which has one row of evidence in each channel
GROUPS_HZ = {
    "bass": (60, 400),
    "middle": (400, 1500),
    "upper": (1500, 5000),
    "treble": (5000, 11_000),
    "top": (11_000, 20_000),
}
AUDIBLE_GROUPS = ("middle", "upper", "treble")
BARE_DB = 2  # a cell this near to the floor holds nothing else
REACH_PARTS = 20  # on each side: two minutes
DB = 10 / np.log(10)


def stretch_evidence(cells: Singles, floor: Singles, steady: SteadyNoise, rate: int) -> Row:
    """For one channel. `cells` is measures by steps by bands, and `floor` is powers as steps by bands."""
    is_sounding = cells[QUIETEST].max(axis=1) > LOG_SILENCE + 1  # digital silence is an edit, and no rest
    if is_sounding.any():
        cells, floor = cells[:, is_sounding], floor[is_sounding]
    hertz = centres_hz(rate)
    members = np.array([(hertz >= low) & (hertz < min(high, 0.45 * rate)) for low, high in GROUPS_HZ.values()]).T
    means = np.where(members.any(axis=0), members / np.maximum(members.sum(axis=0), 1), np.nan)
    log_floor, is_audible = np.log(floor + SILENCE), (hertz > 500) & (hertz < 10_000)
    levels, floors = DB * cells @ means, DB * log_floor @ means  # the last two axes are steps by groups
    sound = DB * np.log(mean_power(np.exp(cells[MEAN]), rate) + SILENCE)
    sound_db, noise_db = (
        DB * np.log(mean_power(each * is_audible, rate).mean() + SILENCE) for each in (np.exp(cells[MEAN]), floor)
    )
    over, weak, swells = levels[MEAN] - floors, levels[WEAK] - levels[WEAK].mean(axis=0), sound - sound.mean()
    is_quiet = np.nan_to_num(over) <= np.sort(np.nan_to_num(over), axis=0)[len(over) // 4]
    by_group = {
        "floor_db": floors.mean(axis=0) - noise_db,  # its colour
        "over_floor_db": np.sort(over, axis=0)[len(over) // 2],
        "rest_db": over.min(axis=0),
        "brief_rest_db": (levels[QUIETEST] - floors).min(axis=0),
        "bare_share": (DB * np.abs(cells[MEAN] - log_floor) < BARE_DB).mean(axis=0) @ means,
        "weak_spread_db": weak.std(axis=0),
        "follows_sound": swells @ weak / (swells @ swells + len(swells)),
        # Gaussian noise gives 2.5 dB for both. Attacks raise the first, and partials raise the second still more.
        "peakiness_db": (levels[MEAN] - levels[LOG_MEAN]).mean(axis=0, where=is_quiet),
        "tonality_db": (levels[LOG_MEAN] - levels[LONG_LOG_MEAN]).mean(axis=0, where=is_quiet),
        "floor_spread_db": floors.std(axis=0),
        # A machine's lines are there at all times, as loud as the floor says.
        "lines": steady.bands[ROUGHNESS] @ means,
        "steady_share": steady.bands[BARE_SHARE] @ means,
        "steady_over_floor_db": DB * over_floor(steady, log_floor.mean(axis=0)) @ means,
        "_floor_db": floors.mean(axis=0),
        "_rest_db": levels[MEAN].min(axis=0),
    }
    return {
        **{f"{name}_{group}": value for name, values in by_group.items() for group, value in zip(GROUPS_HZ, values)},
        "under_sound_db": sound_db - noise_db,
        "sound_spread_db": swells.std(),
        "roughness_db": DB
        * np.abs(np.diff(log_floor.mean(axis=0)[is_audible & (hertz < 0.45 * rate)], 2)).sum()
        / is_audible.sum(),
        "silent_share": 1 - is_sounding.mean(),
        "steps": len(is_sounding),
        "_sound_db": sound_db,
        "_noise_db": noise_db,
    }


def in_context(spans: Spans, evidence: Evidence) -> Evidence:
    """A rest anywhere near that falls far under the floor speaks against it, and so does a floor that moves."""
    near, noise_db = Neighbours(spans, evidence, REACH_PARTS), evidence["_noise_db"]
    added: dict[str, Floats] = {
        "places": evidence["_places"],
        "over_usual_noise_db": noise_db - near.quantile(noise_db, 0.2),
        "noise_follows_sound": near.slope(noise_db, evidence["_sound_db"]),
        "noise_spread_db": near.spread(noise_db),
        "under_loudest_db": near.quantile(evidence["_sound_db"], 0.9) - noise_db,
    }
    for group in AUDIBLE_GROUPS:
        floor, rests = evidence[f"_floor_db_{group}"], evidence[f"_rest_db_{group}"]
        added[f"deepest_rest_db_{group}"] = near.quantile(rests, 0) - floor
        added[f"usual_rest_db_{group}"] = near.quantile(rests, 0.25) - floor
        added[f"floor_range_db_{group}"] = near.quantile(floor, 0.75) - near.quantile(floor, 0.25)
        added[f"usual_bare_share_{group}"] = near.mean(evidence[f"bare_share_{group}"])
        added[f"usual_weak_spread_db_{group}"] = near.quantile(evidence[f"weak_spread_db_{group}"], 0.3)
    return evidence | added
