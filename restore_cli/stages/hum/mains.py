"""Turning a candidate fundamental into a model of the hum.

Its waveform is learned where it is clearest, followed through time, and then extended to higher harmonics.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from restore_cli.analysis.judge import HOPELESS_LOG_ODDS, Row
from restore_cli.dsp.arrays import Flags, Floats, Singles
from restore_cli.dsp.resample import resample
from restore_cli.dsp.stft import power_of
from restore_cli.stages.hum.evidence import comb_evidence, sustain
from restore_cli.stages.hum.fit import (
    NO_AMPLITUDES,
    Fit,
    fit_amplitudes,
    is_clear,
    part_slices,
    refine_path,
    steady_fit,
)
from restore_cli.stages.hum.lines import Lines, Spectra, frame_times, turned
from restore_cli.stages.hum.path import JUMP_COST, Path, follow
from restore_cli.stages.hum.search import HARMONICS, Candidate, candidates
from restore_cli.stages.hum.waveform import Hum, hum_along

LOW_RATE = 4000  # Hz; high enough for the harmonics by which hum is found
SEED_SECONDS = 8  # longest stretch for the first estimate; over more, drift would cancel the higher harmonics
MOST_ROUNDS = 4  # of following the waveform and learning it again, until the jumps settle
LONE_JUMP_COST = 4 * JUMP_COST  # for a candidate of only one or two lines, whose path any bass note could pull away
HIGHEST_HZ = 22_000
LEAST_CLEAR_SHARE = 0.05  # of an octave's harmonics that must stand out, for the next octave to be tried
BODY_HARMONICS = 6  # a hum with none of this many lowest harmonics is a buzz, which may track better in the treble
TONE_AMPLITUDE, TONE_SHARE = 0.02, 0.8  # a test tone is over -34 dBFS, and nearly all that there is
RICH_HARMONICS = 5  # a test tone has fewer
# A test tone's tiles get a noise power of this many times the tone's, so that the fit ignores them.
TONE_NOISE_FACTOR = 100
LEAST_SHARE = 1e-7  # of the signal's power; a weaker comb may be no more than rounding error
# The treble's power envelope is scaled to this peak, which is too low to be taken for a test tone.
PULSE_PEAK = 0.01


class Suspect(NamedTuple):
    evidence: Row
    hum: Hum | None  # only for the one comb that is worth subtracting, should the judge agree


class _Track(NamedTuple):
    hertz: float
    times: Floats  # of the frames
    fit: Fit


def find_combs(x: Singles, rate: float, with_buzz: bool, weigh: Callable[[Row], float]) -> list[Suspect]:
    """Each candidate that was tried, until one was likely to be hum. `weigh` gives log odds from this stretch alone."""
    low = resample(x, rate, LOW_RATE)
    least_power, tried, best, best_log_odds = LEAST_SHARE * float(np.mean(low**2)), list[Row](), None, HOPELESS_LOG_ODDS
    for track in _tracks(x, rate, low, with_buzz):
        is_audible = power_of(track.fit.trusted).sum() * track.fit.path.gains.max() ** 2 > least_power
        if not (is_audible and (evidence := comb_evidence(track.fit, track.hertz))):
            continue
        evidence["sustain"] = tried[0]["sustain"] if tried else sustain(low)
        tried.append(evidence)
        # A later likely one wins, since the search goes on only after a buzz, which its treble may show better.
        if (log_odds := weigh(evidence)) > min(best_log_odds, 0):
            best, best_log_odds = (track, evidence), log_odds
        if log_odds > 0 and is_clear(track.fit)[:BODY_HARMONICS].any():
            break
    if best is None:
        return [Suspect(evidence, None) for evidence in tried]
    track = best[0] if len(best[0].fit.amplitudes) > HARMONICS else _extended(x, rate, best[0], LEAST_CLEAR_SHARE)
    hum = hum_along(track.fit.path, track.times, track.hertz, track.fit.trusted, low, LOW_RATE)
    return [Suspect(evidence, hum if evidence is best[1] else None) for evidence in tried]


def _tracks(x: Singles, rate: float, low: Singles, with_buzz: bool) -> Iterator[_Track]:
    yield from filter(None, (_track(low, candidate) for candidate in candidates(low, LOW_RATE)))
    if with_buzz and rate > 2 * LOW_RATE:
        # A buzz of narrow spikes may have no low harmonics to speak of, but the treble's power pulses with it.
        pulses = resample(_treble_power(x), rate, LOW_RATE)
        pulses *= PULSE_PEAK / (pulses.max() + 1e-30)
        for candidate in candidates(pulses, LOW_RATE, only_mains_comb=True):
            if track := _track(pulses, candidate):
                path = track.fit.path._replace(gains=np.sqrt(track.fit.path.gains))
                yield _extended(x, rate, track._replace(fit=track.fit._replace(path=path, amplitudes=NO_AMPLITUDES)), 0)


def _treble_power(x: Singles) -> Singles:
    power = np.zeros_like(x)
    np.subtract(x[1:], x[:-1], out=power[1:])
    power *= power
    return power


def _track(low: Singles, candidate: Candidate) -> _Track | None:
    """Follow a candidate's lower harmonics through time. None if no frame holds it."""
    hertz, times = candidate.hertz, frame_times(len(low) / LOW_RATE, candidate.hertz)
    lines = _lines(Spectra(low, LOW_RATE, hertz, times, HARMONICS), times, hertz, None, HARMONICS)
    start, stop = candidate.start_seconds, candidate.stop_seconds
    length = stop - start if candidate.is_lone else min(stop - start, SEED_SECONDS)
    seed = np.abs(times - (start + stop) / 2) < length / 2
    fit = steady_fit(Lines(lines.phasors[seed], lines.noise[seed]))
    for done in range(MOST_ROUNDS):
        jumps = fit.path.parts[-1]
        path = follow(lines, fit.trusted, LONE_JUMP_COST if candidate.is_lone else JUMP_COST, fit.path)
        if not path.gains.any():
            return None
        fit = fit_amplitudes(lines, path, fit.amplitudes)
        for _ in range(2):
            fit = fit_amplitudes(lines, refine_path(fit), fit.amplitudes)
        if done and path.parts[-1] == jumps:
            break
    return _Track(hertz, times, fit)


def _extended(x: Singles, rate: float, track: _Track, least_clear_share: float) -> _Track:
    """Add harmonics an octave at a time. Each octave steadies the phase enough for the next."""
    hertz, times, fit = track
    spectra = Spectra(x, rate, hertz, times, int(HIGHEST_HZ / hertz))
    while (known := len(fit.amplitudes)) < spectra.harmonics:
        lines = _lines(spectra, times, hertz, fit.path, 2 * max(known, HARMONICS))
        fit = fit_amplitudes(lines, fit.path, fit.amplitudes, 2)
        fit = fit_amplitudes(lines, refine_path(fit), fit.amplitudes)
        if is_clear(fit)[known:].mean() < least_clear_share:
            break
    return _Track(hertz, times, fit)


def _lines(spectra: Spectra, times: Floats, hertz: float, path: Path | None, harmonics: int) -> Lines:
    """The harmonics along `path`, with the steady rotation taken out and test tones masked."""
    speeds = np.full(len(times), hertz)
    if path:
        for frames in part_slices(path.parts):
            if frames.stop - frames.start > 1:
                speeds[frames] += np.gradient(path.phases[frames], times[frames]) / (2 * np.pi)
    phasors, noise = lines = spectra.lines(speeds, harmonics)
    tones = _tone_tiles(lines)
    noise[tones], phasors[tones] = TONE_NOISE_FACTOR * power_of(phasors[tones]), 0
    return Lines(turned(phasors, -2 * np.pi * hertz * times), noise)


def _tone_tiles(lines: Lines) -> Flags:
    """The tiles of a loud tone that sounds alone. Hum lies under a programme, whereas a line-up tone is one.

    A fundamental at the mains with many harmonics is left to hum, as in the pauses of a badly earthed transfer.
    """
    powers = power_of(lines.phasors)
    loudest, numbers = powers.max(axis=1), powers.argmax(axis=1) + 1
    is_own = np.arange(1, powers.shape[1] + 1) % numbers[:, None] == 0
    is_own &= powers > 30 * lines.noise + 1e-5 * loudest[:, None]
    is_alone = (powers * is_own).sum(axis=1) > TONE_SHARE * (powers + 4 * lines.noise).sum(axis=1)
    is_mains = (numbers == 1) & (is_own.sum(axis=1) >= RICH_HARMONICS)
    return np.asarray(is_own & (is_alone & (loudest > TONE_AMPLITUDE**2) & ~is_mains)[:, None])
