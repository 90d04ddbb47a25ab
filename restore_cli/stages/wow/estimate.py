"""The wow of one block of audio: from a test tone if that is what it holds, and otherwise from its partials."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from restore_cli.analysis.judge import Row
from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.interpolation import REACH, curve_at, sample_at
from restore_cli.stages.wow.evidence import credible_part, does_harm, is_like_vibrato
from restore_cli.stages.wow.modulation import MOMENT_STEPS, ModulationFit, Search, lead_seconds
from restore_cli.stages.wow.partials import HOP, RATE, STEPS_PER_SECOND, find_pieces
from restore_cli.stages.wow.tone import tone_speed
from restore_cli.stages.wow.voices import without_steady_hum

CURVE_RATE = 400  # points a second
POLISHES = 3  # times that the corrected audio is measured again
LEAST_PIECES = 5
CLEAR_GAIN = 2.0  # in one moment
PHASE_DOUBT, DISC_PHASE_DOUBT = 0.8, 0.4  # radians, as far from the evidence as the evidence is long
LEAST_TONE_DEPTH = 1e-4
LOWEST_FLUTTER_TONE_HZ = 2500  # above what is sung; tones for measuring flutter lie at 3000 and 3150 Hz
LINE_UP_HZ = 1000
TONE_GAIN = 1000.0  # a test tone speaks for the blocks around it as the clearest music would


class Wow(NamedTuple):
    shift: Floats  # seconds, at `CURVE_RATE`: how much later in the block lies what belongs at each time
    rates_hz: list[float]  # the deepest first
    depth: float  # the peak of a sinusoid of the same power


def measure_wow(
    samples: Floats, is_promising: Callable[[Row], bool], expected_hz: Sequence[float] = ()
) -> tuple[Row, Wow | None] | None:
    """The evidence of a wobble in one channel at `RATE`, and its curve if that is promising and does no harm.

    If any rates are expected, only those are tried.
    """
    if tone := tone_speed(samples, CURVE_RATE):
        wow = _from_tone(*tone)
        return wow and ({"_is_certain": 1, "hertz": wow.rates_hz[0], "depth": wow.depth, "gain": TONE_GAIN}, wow)
    pieces, steps = without_steady_hum(find_pieces(samples)), len(samples) // HOP + 1
    if len(pieces) < LEAST_PIECES:
        return None
    search = Search(pieces, steps, expected_hz)
    if not (credible := credible_part(search, _levels(samples))):
        return None
    fit, evidence = credible
    return evidence, _polished(samples, search, fit) if is_promising(evidence) else None


def _polished(samples: Floats, search: Search, fit: ModulationFit) -> Wow | None:
    polished = fit
    for turn in range(POLISHES):  # wow smears partials and noise does not follow it, so a first fit is too shallow
        again, refit = _measured_again(samples, search, polished)
        if turn == 0 and does_harm(search, fit, again, refit):
            return None
        polished = again.improved(refit)
    lead = _lead(samples, polished)
    rates_hz = [
        modulation.hertz for modulation in sorted(polished.modulations, key=lambda modulation: -modulation.depth)
    ]
    return Wow(_shift(lead * _trust(search, fit, len(lead))), rates_hz, _depth(lead))


def _levels(samples: Floats) -> Floats:
    """The logarithm of the power at each step."""
    power = ndimage.uniform_filter1d(np.mean(samples[: len(samples) // HOP * HOP].reshape(-1, HOP) ** 2, axis=1), 3)
    return np.asarray(np.log(np.abs(power) + 0.01 * power.mean()))


def _trust(search: Search, fit: ModulationFit, count: int) -> Floats:
    """Far from any partial that shows it, a modulation's phase is a guess. This is the expected cosine of its error."""
    support = np.bincount(search.moments, search.gains(fit, search.still))
    shown = (np.flatnonzero(support >= min(CLEAR_GAIN, support.max())) + 0.5) * MOMENT_STEPS / STEPS_PER_SECOND
    seconds = np.arange(count) / CURVE_RATE
    distances = ndimage.gaussian_filter1d(np.abs(seconds[:, None] - shown).min(axis=1), CURVE_RATE / 4)
    doubt = DISC_PHASE_DOUBT if fit.is_disc else PHASE_DOUBT
    return np.asarray(np.exp(-0.5 * (doubt * distances / max(np.ptp(shown), 4)) ** 2))


def _measured_again(samples: Floats, search: Search, fit: ModulationFit) -> tuple[Search, ModulationFit]:
    """The partials of the corrected audio, which are sharper, with the correction added back to their pitch."""
    frames, shift = np.arange(len(samples), dtype=np.float64), _shift(_lead(samples, fit))
    margin = REACH + 1 + int(2 * RATE * np.abs(shift).max())
    positions = frames + RATE * curve_at(shift, frames * (CURVE_RATE / RATE))
    pieces = find_pieces(sample_at(np.pad(samples, margin)[None], positions, -margin)[0])
    undone = fit.curve[pieces.steps]
    pieces = replace(pieces, pitch=pieces.pitch + undone, hertz=pieces.hertz * np.exp(pieces.mean(undone)))
    again = Search(without_steady_hum(pieces), search.steps)
    return again, replace(again.with_curve(fit.curve, again.still), modulations=fit.modulations, is_disc=fit.is_disc)


def _lead(samples: Floats, fit: ModulationFit) -> Floats:
    return lead_seconds(fit.modulations, len(samples) * CURVE_RATE // RATE + 1, CURVE_RATE)


def _from_tone(tone_hz: float, speed: Floats) -> Wow | None:
    lead = np.cumsum(speed) / CURVE_RATE  # each speed is that since the point before
    hertz = float(np.abs(fft.rfft(speed, 8 * len(speed))).argmax() * CURVE_RATE / (8 * len(speed)))
    could_be_played = (
        is_like_vibrato(hertz) and tone_hz < LOWEST_FLUTTER_TONE_HZ and abs(tone_hz / LINE_UP_HZ - 1) > 0.01
    )
    if could_be_played or _depth(lead) < LEAST_TONE_DEPTH:
        return None
    return Wow(_shift(lead - lead.mean()), [hertz], _depth(lead))


def _depth(lead: Floats) -> float:
    return float(np.sqrt(2) * np.diff(lead).std() * CURVE_RATE)


def _shift(lead: Floats) -> Floats:
    """The lead is known at the recording's times, and is wanted at the true ones."""
    shift = -lead
    for _ in range(3):
        shift = -curve_at(lead, np.arange(len(lead)) + shift * CURVE_RATE)
    return shift
