"""Tests of where the evidence for a speed modulation comes from: one note, one player, or mains hum.

`gains` holds the rise in log likelihood that the modulation brings at each step of each piece. "Support" is the sum of
the positive gains.
"""

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.stages.wow.modulation import MOMENT_STEPS, Search
from restore_cli.stages.wow.partials import Pieces

MAINS_HZ = np.array([[50], [60]])
OFF_SPEED = 0.01  # relative error allowed in a mains frequency; the nearest notes are twice as far from it
HIGHEST_HUM_HZ = 1300
HIGHEST_PILOT_HZ = 190  # for a harmonic of the mains to serve as a pilot tone; higher up, any note is near one
STEADY_PITCH = 3e-4  # standard deviation of log frequency, beyond its noise, under which a partial is steady
LOWEST_VOICE_HZ, VOICE_HARMONICS = 60, 24
IN_TUNE = 0.003  # relative tolerance of a harmonic; a tempered third lies further than this from one
SAMPLING_STEPS = 5  # `company` looks at one step in this many
CLEAR_SUPPORT = 0.1  # share of the best piece's support that a harmonic needs; peaks of noise give less


def without_steady_hum(pieces: Pieces) -> Pieces:
    """Drop steady mains harmonics. Hum from the transfer does not wobble, so it is no evidence against wow."""
    is_steady = (
        pieces.mean(pieces.pitch**2) - pieces.mean(pieces.pitch) ** 2 < 2 * pieces.mean(pieces.noise) + STEADY_PITCH**2
    )
    return pieces.select(~(is_steady & _is_mains(pieces.hertz, 0.002, HIGHEST_HUM_HZ).any(axis=0)))


def is_one_note(pieces: Pieces, gains: Floats) -> bool:
    """Whether nearly all the support comes from the harmonics of one pitch."""
    support = _support(pieces, gains)
    numbers = pieces.hertz / pieces.hertz[support.argmax()] * np.arange(1, 13)[:, None]
    return bool((_is_whole(numbers, 0.02, 0.2) @ support).max() > 0.9 * support.sum())


def company(pieces: Pieces, gains: Floats) -> float:
    """The share of the support that is not explained by one voice, whose note may change from instant to instant."""
    is_seen = (pieces.steps % SAMPLING_STEPS == 0) & (gains > 0)
    instants, support = pieces.steps[is_seen] // SAMPLING_STEPS, gains[is_seen]
    hertz, order = pieces.spread(pieces.hertz)[is_seen] * np.exp(pieces.pitch[is_seen]), np.argsort(support)
    leading_hz, explained = np.zeros((2, instants.max(initial=0) + 1))
    leading_hz[instants[order]] = hertz[order]
    for number in range(1, VOICE_HARMONICS + 1):
        voice_hz = leading_hz[instants] / number
        is_own = _is_whole(hertz / voice_hz, IN_TUNE, 0.06) & ((voice_hz > LOWEST_VOICE_HZ) | (number == 1))
        explained = np.maximum(explained, np.bincount(instants, support * is_own, len(explained)))
    return float((support.sum() - explained.sum()) / (support.sum() + 1e-9))


def has_pilot(search: Search, gains: Floats) -> bool:
    """Whether recorded hum follows the modulation for most of the time, and so acts as a pilot tone.

    The hum may be the lowest harmonics of the mains, or a buzz with nothing else sounding.
    """
    pieces = search.pieces
    for is_hum in (*_is_mains(pieces.hertz, OFF_SPEED, HIGHEST_PILOT_HZ), _is_lone_buzz(pieces, gains)):
        support = np.bincount(search.moments, gains * pieces.spread(is_hum))
        if np.count_nonzero(support > 0.5) > 0.5 * search.steps / MOMENT_STEPS:
            return True
    return False


def _is_lone_buzz(pieces: Pieces, gains: Floats) -> Flags:
    """The harmonics of the mains, if they give nearly all the support, and at least every other one is there."""
    support = _support(pieces, gains)
    fundamentals_hz = pieces.hertz[support.argmax()] / np.arange(1, 113)
    for hertz in fundamentals_hz[(np.abs(fundamentals_hz / MAINS_HZ - 1) < OFF_SPEED).any(axis=0)]:
        is_own = _is_whole(pieces.hertz / hertz, 0.02, 0.15)
        gaps = np.diff(np.unique(np.rint(pieces.hertz[is_own & (support > CLEAR_SUPPORT * support.max())] / hertz)))
        if support @ is_own > 0.9 * support.sum() and np.count_nonzero(gaps <= 2) > len(gaps) / 2:
            return is_own
    return np.zeros(len(pieces), bool)


def _support(pieces: Pieces, gains: Floats) -> Floats:
    return np.asarray((pieces.mean(gains) * pieces.lengths).clip(min=0) + 1e-9)


def _is_whole(numbers: Floats, share: float, most: float) -> Flags:
    """Which numbers are near a whole one: within `share` of their value, and within `most`."""
    return np.asarray(np.abs(numbers - np.rint(numbers)) < np.minimum(share * numbers, most))


def _is_mains(hertz: Floats, tolerance: float, highest_hz: float) -> Flags:
    """Which frequencies are harmonics of the mains, in one row for 50 Hz and one for 60 Hz."""
    return np.asarray(
        (np.abs(hertz - MAINS_HZ * np.rint(hertz / MAINS_HZ)) < 0.2 + tolerance * hertz) & (hertz < highest_hz)
    )
