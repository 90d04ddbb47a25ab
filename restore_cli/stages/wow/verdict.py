"""Whether a wobble is the machine's or the music's.

The machine moves every partial, upwards as well as downwards, through one note after another, and out of step with
the beat. A player's vibrato, a synthesiser's oscillator and the falling pitch of a drum each fail one of those.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import fft

from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.stages.wow.partials import STEPS_PER_SECOND, Pieces
from restore_cli.stages.wow.wheels import MOMENT_STEPS, SEARCH_STEPS, Fit, Search, Wheel

VIBRATO_HZ = (3.6, 8.5)
DEEPEST_FLUTTER = 0.006  # at those rates, a deeper wobble is a vibrato
LEAST_DEPTH, MOST_DEPTH = 0.0005, 0.04
SURE_GAIN, LIKELY_GAIN = 35.0, 10.0
BRIEF_SECONDS, BRIEF_GAIN = 8, 100.0  # one phrase of one instrument can mimic a few turns of a wheel
LEAST_MOMENTS = 11  # at the depth below; a shallower wobble needs more, since a held note may have one of its own
PLAIN_DEPTH = 0.0028
DISSENT_RATIO = 8  # of a partial's variance with the wheel to that without
MOST_DISSENT = 0.12
HARM_RATIO = 4
MOST_HARM, MOST_DISC_HARM = 0.05, 0.09  # few oscillators run at just the rate of a turntable
SURE_BALANCE, LIKELY_BALANCE = 0.3, 0.2
NOTE_MOMENTS = 10  # the longest that one note's vibrato is taken to last
LEAST_REACH = 0.2
BEAT_PROMINENCE = 12  # of the level's power at a wheel's rate, over that at the rates around
BEAT_DEPTH = 0.05  # nepers of power
MAINS_HZ = np.array([[50], [60]])
HIGHEST_HUM_HZ = 1300
HIGHEST_PILOT_HZ = 190
STEADY_PITCH = 3e-4


class Evidence(NamedTuple):
    gain: float  # in log likelihood
    dissent: float  # what partials that were steady without the wheel lose, as a share of what the others gain
    balance: float  # the lesser of the gains while the speed rises and while it falls, as a share of both
    moments: int  # that gain clearly
    seconds: float  # from the first of those to the last
    reach: float  # the share of the gain that lies outside its best few seconds
    is_one_note: bool
    has_pilot: bool


def without_steady_hum(pieces: Pieces) -> Pieces:
    """Hum that came with the transfer does not wobble, and says nothing against the recording's wow."""
    is_steady = (
        pieces.mean(pieces.pitch**2) - pieces.mean(pieces.pitch) ** 2 < 2 * pieces.mean(pieces.noise) + STEADY_PITCH**2
    )
    return pieces.select(~(is_steady & _is_mains(pieces.hertz, 0.002, HIGHEST_HUM_HZ).any(axis=0)))


def machine_wheels(search: Search, levels: Floats) -> Fit | None:
    """Nothing, unless one wheel is beyond doubt, or is merely likely but was expected from the audio around it."""
    fit = search.best()
    credible = [(wheel, evidence(search, fit, wheel)) for wheel in fit.wheels[: 2 if fit.is_disc else None]]
    credible = [(wheel, found) for wheel, found in credible if _is_credible(wheel, found)]
    is_expected = len(search.expected_hz) > 0
    if not any(is_expected or _is_sure(wheel, found, levels) for wheel, found in credible):
        return None
    wheels = tuple(wheel for wheel, _ in credible)
    return fit if fit.is_disc or len(wheels) == len(fit.wheels) else search.refined(replace(fit, wheels=wheels))


def evidence(search: Search, fit: Fit, wheel: Wheel) -> Evidence:
    pieces, own = search.pieces, search.curve_of(wheel)
    gains = search.gains(fit, search.with_curve(fit.curve - own, fit))
    each = pieces.mean(gains) * pieces.lengths
    rising = gains[np.gradient(own)[pieces.steps] > 0].sum()
    by_moment = np.bincount(search.moments, gains)
    clear = np.flatnonzero(by_moment > 1)
    return Evidence(
        float(gains.sum()),
        float(_loss(search, gains, DISSENT_RATIO) / (each.clip(min=0).sum() + 1e-9)),
        float(min(rising, gains.sum() - rising) / (abs(gains.sum()) + 1e-9)),
        len(clear),
        float(np.ptp(clear)) * MOMENT_STEPS / STEPS_PER_SECOND if len(clear) else 0,
        float(1 - np.convolve(by_moment, np.ones(NOTE_MOMENTS)).max() / (abs(gains.sum()) + 1e-9)),
        _is_one_note(pieces.hertz, each.clip(min=0) + 1e-9),
        _has_pilot(search, gains),
    )


def harm(search: Search, fit: Fit, again: Search, refit: Fit) -> float:
    """What steady partials lose by the correction, as a share of the gain. `again` holds the corrected audio's.

    A blur of noise looks steady before and after. Only a true partial is seen to take on the wobble in reverse.
    """
    return _loss(again, again.gains(refit, again.still), HARM_RATIO) / (search.total_gain(fit) + 1e-9)


def _loss(search: Search, gains: Floats, ratio: float) -> float:
    """Of the pieces whose variance grows by at least `ratio`."""
    each, weights = search.pieces.mean(gains), search.pieces.mean(search.observations)
    return float(-(each * search.pieces.lengths)[each < -0.5 * np.log(ratio) * weights].sum())


def is_like_vibrato(hertz: float) -> bool:
    return VIBRATO_HZ[0] < hertz < VIBRATO_HZ[1]


def _is_credible(wheel: Wheel, found: Evidence) -> bool:
    if (
        is_like_vibrato(wheel.hertz)
        and not found.has_pilot
        and (wheel.depth > DEEPEST_FLUTTER or found.reach < LEAST_REACH)
    ):
        return False
    return (
        wheel.depth < MOST_DEPTH
        and found.gain >= LIKELY_GAIN
        and found.dissent <= MOST_DISSENT
        and found.balance >= LIKELY_BALANCE
    )


def _is_sure(wheel: Wheel, found: Evidence, levels: Floats) -> bool:
    could_be_played = is_like_vibrato(wheel.hertz) or found.is_one_note or _is_beat(wheel.hertz, levels)
    return (
        wheel.depth >= LEAST_DEPTH
        and found.gain >= (SURE_GAIN if found.seconds > BRIEF_SECONDS else BRIEF_GAIN)
        and found.moments >= LEAST_MOMENTS * max(1, PLAIN_DEPTH / wheel.depth) ** 0.5
        and found.balance >= SURE_BALANCE
        and (found.has_pilot or not could_be_played)
    )


def _is_beat(hertz: float, levels: Floats) -> bool:
    """Whether the level pulses at this very rate, as it does in a loop or behind a rotating speaker."""
    amplitudes = np.abs(fft.rfft(levels - levels.mean(), SEARCH_STEPS)) * 2 / len(levels)
    distances = np.abs(fft.rfftfreq(SEARCH_STEPS, 1 / STEPS_PER_SECOND) - hertz)
    own = amplitudes[distances.argmin()]
    return bool(own > BEAT_DEPTH and own**2 > BEAT_PROMINENCE * np.median(amplitudes[distances < 0.5]) ** 2)


def _is_one_note(hertz: Floats, support: Floats) -> bool:
    """Whether nearly all the support comes from the harmonics of one pitch."""
    numbers = hertz / hertz[support.argmax()] * np.arange(1, 13)[:, None]
    is_harmonic = np.abs(numbers - np.rint(numbers)) < np.minimum(0.02 * numbers, 0.2)
    return bool((is_harmonic @ support).max() > 0.9 * support.sum())


def _has_pilot(search: Search, gains: Floats) -> bool:
    """Whether the lowest harmonics of the mains follow the wheel for most of the time."""
    for is_hum in _is_mains(search.pieces.hertz, 0.01, HIGHEST_PILOT_HZ):
        support = np.bincount(search.moments, gains * search.pieces.spread(is_hum))
        if np.count_nonzero(support > 0.5) > 0.5 * search.steps / MOMENT_STEPS:
            return True
    return False


def _is_mains(hertz: Floats, tolerance: float, highest_hz: float) -> Flags:
    """For each of the two mains frequencies."""
    return np.asarray(
        (np.abs(hertz - MAINS_HZ * np.rint(hertz / MAINS_HZ)) < 0.2 + tolerance * hertz) & (hertz < highest_hz)
    )
