"""Whether a wobble is the machine's or the music's.

The machine moves every partial, upwards as well as downwards, regularly, through one note after another, and out of
step with the beat. A player's vibrato or intonation, a synthesiser's oscillator and the falling pitch of a drum each
fail one of those.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import fft

from restore_cli.dsp.arrays import Floats
from restore_cli.stages.wow.modulation import MOMENT_STEPS, SEARCH_STEPS, Fit, Search, SpeedModulation
from restore_cli.stages.wow.partials import STEPS_PER_SECOND
from restore_cli.stages.wow.voices import company, has_pilot, is_one_note

VIBRATO_HZ = (3.4, 8.5)
DEEPEST_FLUTTER = 0.006  # at those rates, a deeper wobble is a vibrato
LEAST_DEPTH, MOST_DEPTH = 0.0005, 0.04
SURE_GAIN, LIKELY_GAIN = 35.0, 10.0
BRIEF_SECONDS, BRIEF_GAIN = 8, 100.0  # one phrase of one instrument can mimic a few turns of a modulation
LEAST_MOMENTS = 11  # at the depth below; a shallower wobble needs more, since a held note may have one of its own
PLAIN_DEPTH = 0.0028
DISSENT_RATIO = 8  # of a partial's variance with the modulation to that without
MOST_DISSENT = 0.12
HARM_RATIO = 4
MOST_HARM, MOST_DISC_HARM = 0.05, 0.09  # few oscillators run at just the rate of a turntable
SURE_BALANCE, LIKELY_BALANCE = 0.3, 0.2
NOTE_MOMENTS = 10  # the longest that one note's vibrato is taken to last
LEAST_REACH = 0.2
BEAT_PROMINENCE = 12  # of the level's power at a modulation's rate, over that at the rates around
BEAT_DEPTH = 0.05  # nepers of power
# Of the support, beyond one voice: a soloist in a room reaches the first, and a sampler's chorus seldom the second.
SOLO_COMPANY, ENSEMBLE_COMPANY = 0.15, 0.4
LEAST_PURITY, LEAST_PREVALENCE = 0.9, 0.8
FEW_TURNS, MANY_TURNS = 6, 12  # that a regular modulation is seen to make: with that prevalence, and without


class Evidence(NamedTuple):
    gain: float  # in log likelihood
    dissent: float  # what partials that were steady without the modulation lose, as a share of what the others gain
    balance: float  # the lesser of the gains while the speed rises and while it falls, as a share of both
    moments: int  # that gain clearly
    prevalence: float  # their share of all that have a pitch
    seconds: float  # from the first of those to the last
    reach: float  # the share of the gain that lies outside its best few seconds
    company: float
    is_one_note: bool
    has_pilot: bool


def machine_modulations(search: Search, levels: Floats) -> Fit | None:
    """Nothing, unless one modulation is beyond doubt, or is merely likely but was expected from the audio around it."""
    fit = search.best()
    credible = [
        (modulation, evidence(search, fit, modulation)) for modulation in fit.modulations[: 2 if fit.is_disc else None]
    ]
    credible = [(modulation, found) for modulation, found in credible if _is_credible(modulation, found)]
    is_expected = len(search.expected_hz) > 0
    if not any(is_expected or _is_sure(modulation, found, levels) for modulation, found in credible):
        return None
    modulations = tuple(modulation for modulation, _ in credible)
    return (
        fit
        if fit.is_disc or len(modulations) == len(fit.modulations)
        else search.refined(replace(fit, modulations=modulations))
    )


def evidence(search: Search, fit: Fit, modulation: SpeedModulation) -> Evidence:
    pieces, own = search.pieces, search.curve_of(modulation)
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
        len(clear) / int(np.count_nonzero(np.bincount(search.moments))),
        float(np.ptp(clear)) * MOMENT_STEPS / STEPS_PER_SECOND if len(clear) else 0,
        float(1 - np.convolve(by_moment, np.ones(NOTE_MOMENTS)).max() / (abs(gains.sum()) + 1e-9)),
        company(pieces, gains),
        is_one_note(pieces, gains),
        has_pilot(search, gains),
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


def _is_credible(modulation: SpeedModulation, found: Evidence) -> bool:
    if (
        is_like_vibrato(modulation.hertz)
        and not found.has_pilot
        and (modulation.depth > DEEPEST_FLUTTER or found.reach < LEAST_REACH)
    ):
        return False
    return (
        modulation.depth < MOST_DEPTH
        and found.gain >= LIKELY_GAIN
        and found.dissent <= MOST_DISSENT
        and found.balance >= LIKELY_BALANCE
    )


def _is_sure(modulation: SpeedModulation, found: Evidence, levels: Floats) -> bool:
    if modulation.depth < LEAST_DEPTH or found.balance < SURE_BALANCE:
        return False
    is_regular = modulation.purity >= LEAST_PURITY and modulation.hertz * found.seconds >= FEW_TURNS
    is_throughout = is_regular and found.prevalence >= LEAST_PREVALENCE
    is_lasting = is_regular and modulation.hertz * found.seconds >= MANY_TURNS and modulation.depth >= PLAIN_DEPTH
    # A soloist's pitch wanders, with all its harmonics, and a modulation that may drift can be fitted to that.
    is_wandering = found.company < SOLO_COMPANY and not (is_throughout or is_lasting)
    if not found.has_pilot and (
        is_wandering or found.is_one_note or is_like_vibrato(modulation.hertz) or _is_beat(modulation.hertz, levels)
    ):
        return False
    if is_throughout and (found.has_pilot or found.company >= ENSEMBLE_COMPANY):
        return found.gain >= SURE_GAIN and found.moments >= LEAST_MOMENTS
    return (
        found.gain >= (SURE_GAIN if found.seconds > BRIEF_SECONDS else BRIEF_GAIN)
        and found.moments >= LEAST_MOMENTS * max(1, PLAIN_DEPTH / modulation.depth) ** 0.5
    )


def _is_beat(hertz: float, levels: Floats) -> bool:
    """Whether the level pulses at this very rate, as it does in a loop or behind a rotating speaker."""
    amplitudes = np.abs(fft.rfft(levels - levels.mean(), SEARCH_STEPS)) * 2 / len(levels)
    distances = np.abs(fft.rfftfreq(SEARCH_STEPS, 1 / STEPS_PER_SECOND) - hertz)
    own = amplitudes[distances.argmin()]
    return bool(own > BEAT_DEPTH and own**2 > BEAT_PROMINENCE * np.median(amplitudes[distances < 0.5]) ** 2)
