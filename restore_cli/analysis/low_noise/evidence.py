"""What tells rumble from bass and drums, as evidence for the judge.

Rumble is broad, reaches below the lowest notes, is often vertical, and keeps its level whatever the music does.
Audio is at the separation's rate, and levels are in decibels.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, special

from restore_cli.analysis.judge import PLAUSIBLE_LOG_ODDS, Evidence, Judge
from restore_cli.analysis.low_noise.separation import BINS, HERTZ, OVERLAP, RATE, SIZE, low_frames, rumble_in
from restore_cli.analysis.measurements import ChannelGroup
from restore_cli.analysis.neighbours import Neighbours
from restore_cli.damage.spans import Spans
from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.dsp.resample import resample
from restore_cli.dsp.stft import analyse, power_of
from restore_cli.streaming.blocks import window_from
from restore_cli.streaming.source import Source, read_singles

WINDOW_SECONDS, SHORTEST_SECONDS = 8, 2  # over which a floor is measured
FILTER_SHARE = 4  # the resampler's filter has died away within this share of a second
LOWEST_HZ = 5  # an offset, or its drift, is no rumble
LINE_BINS = 7  # a peak that is narrower may be a note
FLOOR_QUANTILE = 0.3
QUIETEST_DBFS = -80  # rumble that is fainter is not worth changing every sample for
BANDS_HZ = {"infra": (LOWEST_HZ, 25), "deep": (25, 55), "bass": (55, 125)}
REACH_BLOCKS = 30  # on each side: two minutes


def lowered(source: Source, block: range) -> tuple[Floats, Floats]:
    """The block at the low rate, and each channel's power at the full one."""
    samples = read_singles(source, block.start - source.rate, block.stop + source.rate // FILTER_SHARE)
    power = np.array([x[source.rate :][: len(block)].var() for x in samples], np.float64)
    low = resample(samples, source.rate, RATE)[:, RATE:][:, : len(low_frames(block, source.rate))]
    return low.astype(np.float64), power


def has_rumble_near(source: Source, frame: int, groups: Sequence[ChannelGroup], judge: Judge) -> Flags:
    """For each channel, judged by the few seconds around the frame alone."""
    if source.frames < SHORTEST_SECONDS * source.rate:
        return np.zeros(source.channels, bool)
    length = WINDOW_SECONDS * source.rate
    samples, powers = lowered(source, window_from(frame - length // 2, length, source.frames))
    evidence = window_evidence(*rumble_in(samples, powers, groups), samples, powers, groups)
    return (judge.log_odds("rumble", evidence) > PLAUSIBLE_LOG_ODDS) & (evidence["_level_dbfs"] > QUIETEST_DBFS)


def steady_power(rumble: Floats) -> Floats:
    """For each channel, the power that it has for three quarters of the time."""
    return np.asarray(np.quantile(_tiles(rumble).sum(axis=2), 0.25, axis=1))


def window_evidence(
    rumble: Floats, chances: Floats, sound: Floats, whole_power: Floats, groups: Sequence[ChannelGroup]
) -> Evidence:
    """A row for each channel. `rumble` and `chances` are the separation's, for `sound`."""
    tiles, heard = _tiles(rumble), _tiles(sound)
    floors = np.quantile(np.minimum(tiles, heard), FLOOR_QUANTILE, axis=1)
    floor_db = _db(ndimage.grey_opening(floors, (1, LINE_BINS)).sum(axis=1) / -np.log(1 - FLOOR_QUANTILE))
    partners = np.concatenate([np.arange(len(sound))[group.channels][::-1] for group in groups])
    signs = np.concatenate([np.full(len(sound[group.channels]), -1 if group.is_inverted else 1) for group in groups])
    side, mid = (
        _db((rumble + sign * signs[:, None] * rumble[partners]).var(axis=1) + 1e-6 * rumble.var(axis=1))
        for sign in (-1, 1)
    )
    level_db, whole_db, swells = _db(tiles.sum(axis=2).mean(axis=1)), _db(whole_power), _db(tiles.sum(axis=2))[:, 2:-2]
    evidence = {
        "network": special.logit(chances.clip(1e-6, 1 - 1e-6)),
        "level_db": level_db - whole_db,
        "floor_db": floor_db - whole_db,
        "breadth_db": floor_db - level_db,
        "over_partner_db": floor_db - floor_db[partners],
        "side_db": np.where(partners == np.arange(len(sound)), np.nan, side - mid),
        "spread_db": swells.std(axis=1),
        "_level_dbfs": level_db,
        "_whole_dbfs": whole_db,
    }
    hertz = HERTZ[HERTZ.searchsorted(LOWEST_HZ) : BINS]
    for name, (low, high) in BANDS_HZ.items():
        own, all_sound = (each[:, 2:-2, (hertz >= low) & (hertz < high)].sum(axis=2) for each in (tiles, heard))
        own_db, sound_db = _db(own.mean(axis=1)), _db(all_sound)
        evidence[f"{name}_db"] = own_db - level_db
        evidence[f"{name}_share_db"] = own_db - _db(all_sound.mean(axis=1))
        evidence[f"{name}_rest_db"] = sound_db.min(axis=1) - own_db
        evidence[f"{name}_spread_db"] = sound_db.std(axis=1)
        evidence[f"_{name}_dbfs"], evidence[f"_{name}_rest_dbfs"] = own_db, sound_db.min(axis=1)
    bass = sound_db - sound_db.mean(axis=1, keepdims=True)
    return evidence | {"follows_bass": (bass * swells).mean(axis=1) / (bass.var(axis=1) + 1)}


def in_context(spans: Spans, evidence: Evidence) -> Evidence:
    """A nearby rest that falls far under the rumble speaks against it, and so does rumble that comes and goes."""
    near, adjacent = Neighbours(spans, evidence, REACH_BLOCKS), Neighbours(spans, evidence, 2)
    level_dbfs = evidence["_level_dbfs"]
    added = {
        "places": evidence["_places"],
        "adjacent_network": adjacent.mean(evidence["network"]),
        "usual_network": near.quantile(evidence["network"], 0.5),
        "low_network": near.quantile(evidence["network"], 0.15),
        "over_usual_db": level_dbfs - near.quantile(level_dbfs, 0.25),
        "level_range_db": near.quantile(level_dbfs, 0.85) - near.quantile(level_dbfs, 0.15),
        "follows_sound": near.slope(level_dbfs, evidence["_whole_dbfs"]),
        "usual_breadth_db": near.mean(evidence["breadth_db"]),
    }
    for name in BANDS_HZ:
        added[f"deepest_{name}_rest_db"] = (
            near.quantile(evidence[f"_{name}_rest_dbfs"], 0.1) - evidence[f"_{name}_dbfs"]
        )
    return evidence | added


def _tiles(audio: Floats) -> Floats:
    """Channels by frames by the bins that rumble may fill. A frame's sum is its power."""
    spectra = analyse(audio - audio.mean(axis=1, keepdims=True), SIZE, OVERLAP, 2)
    return np.asarray(power_of(spectra[..., HERTZ.searchsorted(LOWEST_HZ) : BINS]) * 2 / SIZE)


def _db(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power + 1e-30))
