"""Whose partials show a wobble: one note's, one player's, or the mains'.

`gains` has a value for each step of each piece.
"""

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.stages.wow.partials import Pieces
from restore_cli.stages.wow.wheels import MOMENT_STEPS, Search

MAINS_HZ = np.array([[50], [60]])
OFF_SPEED = 0.01  # the nearest notes are twice as far from the mains
HIGHEST_HUM_HZ = 1300
HIGHEST_PILOT_HZ = 190  # higher up, any note is near some harmonic
STEADY_PITCH = 3e-4
LOWEST_VOICE_HZ, VOICE_HARMONICS = 60, 24
IN_TUNE = 0.003  # a tempered third is further than this from a harmonic
GLANCE_STEPS = 5
CLEAR_SUPPORT = 0.1  # of the best piece's; peaks of noise give less


def without_steady_hum(pieces: Pieces) -> Pieces:
    """Hum that came with the transfer does not wobble, and says nothing against the recording's wow."""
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
    """The share of the support that no single voice accounts for, whatever note it has reached."""
    is_seen = (pieces.steps % GLANCE_STEPS == 0) & (gains > 0)
    glances, support = pieces.steps[is_seen] // GLANCE_STEPS, gains[is_seen]
    hertz, order = pieces.spread(pieces.hertz)[is_seen] * np.exp(pieces.pitch[is_seen]), np.argsort(support)
    leading_hz, explained = np.zeros((2, glances.max(initial=0) + 1))
    leading_hz[glances[order]] = hertz[order]
    for number in range(1, VOICE_HARMONICS + 1):
        voice_hz = leading_hz[glances] / number
        is_own = _is_whole(hertz / voice_hz, IN_TUNE, 0.06) & ((voice_hz > LOWEST_VOICE_HZ) | (number == 1))
        explained = np.maximum(explained, np.bincount(glances, support * is_own, len(explained)))
    return float((support.sum() - explained.sum()) / (support.sum() + 1e-9))


def has_pilot(search: Search, gains: Floats) -> bool:
    """Whether the mains follow the wheel for most of the time: their lowest harmonics, or a buzz that sounds alone."""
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
    return np.asarray(np.abs(numbers - np.rint(numbers)) < np.minimum(share * numbers, most))


def _is_mains(hertz: Floats, tolerance: float, highest_hz: float) -> Flags:
    """For each of the two mains frequencies."""
    return np.asarray(
        (np.abs(hertz - MAINS_HZ * np.rint(hertz / MAINS_HZ)) < 0.2 + tolerance * hertz) & (hertz < highest_hz)
    )
