"""Whines: steady tones with harmonics, as from a USB link at 1 kHz or a television's line scan.

The lines share one phase and one level, so the clear ones determine those that the music covers. A held note has the
same form, and `whine_evidence.py` describes the difference. Arrays are knots by harmonics.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from restore_cli.dsp.arrays import Floats, Ints, Singles
from restore_cli.dsp.stft import power_of
from restore_cli.stages.hum.fit import SHRINKAGE, smoothest
from restore_cli.stages.hum.overview import CLOCK_ERRORS, LongSpectra
from restore_cli.stages.hum.waveform import Hum
from restore_cli.stages.hum.whistle import PHASE_CURVATURES, Bands, follow_line, local_mean

LOWEST_HZ = 900  # of the fundamental; lower lie most held notes
FEWEST_FRAMES = 8  # of the overview: three seconds
MOST_FRAMES = 40
AROUND_BINS = 61
WIDE_BINS = 4  # are summed for a second look, which finds lines that a tape's wow has spread
# Two quantiles of a line's power over time, and the least ratio between them. A note comes and goes.
QUIET_SHARE, USUAL_SHARE, LEAST_STEADINESS = 0.08, 0.4, 0.55
# A line's usual power is above that around it by this many standard errors of the logarithm, and by this factor.
LINE_ERRORS, LINE_RATIO = 4.5, 3.0
TRIED_LINES, TRIED_NUMBERS = 8, 12  # each of the clearest lines is tried as each of the lowest harmonics
MOST_HARMONICS = 48
USB_HARMONICS, USB_ERRORS = 16, 9  # that are looked at, and the standard errors by which two must stand out
MISS_COST = 0.4  # of a harmonic that does not show, in lines
# The rates of USB's frames and microframes, and of the line scan with 625 and 525 lines. Two lines are enough there.
CLOCKS_HZ, CLOCK_ERROR = (1000, 8000, 15_625, 15_734.27), 5e-4
FEWEST_LINES = 3
STEADY_CURVATURES = (1e-7, 1e-6, 1e-5, 1e-4)  # radians; the choices for a crystal's phase
NOISE_KNOTS, LEVEL_KNOTS, BLOCK_KNOTS = 4, 40, 50  # over which the noise, the level, and a line's scatter are measured
MOST_GAIN = 1.3  # over the usual level, so that a passing note is not removed with the whine


class Series(NamedTuple):
    hertz: float
    clearest: int  # the number of that harmonic
    lines: int  # that show in the overview
    rivals: int  # other steady lines, up to the highest of these
    lower_lines: int  # the most rivals that lie on the series of a lower pitch, as a note's or a buzz's do


class Whine(NamedTuple):
    hum: Hum
    series: Series
    aligned: np.ndarray  # the bands, with the whine's phase taken out
    weights: Floats
    variances: Floats  # of the amplitudes


def off_clock(hertz: float) -> float:
    return float(np.abs(hertz / np.array(CLOCKS_HZ) - 1).min())


def find_series(overview: LongSpectra) -> Series | None:
    """The cheap first look: the steady lines that make the fullest harmonic series."""
    powers, bin_hertz = overview.powers[overview.powers.any(axis=1)], overview.bin_hertz
    powers = powers[:: max(1, -(-len(powers) // MOST_FRAMES)), :-1].T
    if powers.shape[1] < FEWEST_FRAMES:
        return None
    sharp, sharp_prominences = _steady_lines(powers)
    wide, wide_prominences = _steady_lines(np.sum([powers[first::WIDE_BINS] for first in range(WIDE_BINS)], axis=0))
    found = (
        _fullest(sharp * bin_hertz, sharp_prominences, bin_hertz),
        _fullest((wide * WIDE_BINS + (WIDE_BINS - 1) / 2) * bin_hertz, wide_prominences, WIDE_BINS * bin_hertz / 2),
    )
    return max(filter(None, found), key=lambda series: series.lines, default=None) or _of_usb(overview)


def _of_usb(overview: LongSpectra) -> Series | None:
    """Where the frequency is known, lines are found that the music covers for most of the time."""
    totals = overview.scores(CLOCKS_HZ[0], USB_HARMONICS).sum(axis=0) / np.sqrt(len(overview.powers))
    clock = int(totals.sum(axis=1).argmax())
    if (lines := int(np.count_nonzero(totals[clock] > USB_ERRORS))) < 2:
        return None
    return Series(CLOCKS_HZ[0] * (1 + float(CLOCK_ERRORS[clock])), int(totals[clock].argmax()) + 1, lines, 0, 0)


def _fullest(hertz: Floats, prominences: Floats, tolerance: float) -> Series | None:
    if len(hertz) < 2:
        return None
    tried = np.argsort(-prominences * (hertz > LOWEST_HZ))[:TRIED_LINES]
    pitches = np.divide.outer(hertz[tried], np.arange(1, TRIED_NUMBERS + 1)).ravel()
    if not len(pitches := pitches[pitches > LOWEST_HZ]):
        return None
    numbers = _numbers(hertz, pitches, tolerance)
    numbers[numbers > MOST_HARMONICS] = 0
    # A series ends wherever its lines most outnumber its gaps.
    counts = np.cumsum(numbers > 0, axis=1)
    scores = np.where(numbers > 0, counts - MISS_COST * (numbers - counts), 0).max(axis=1)
    pitch, own = float(pitches[scores.argmax()]), numbers[scores.argmax()]
    if not (scores.max() >= FEWEST_LINES - 2 * MISS_COST or (scores.max() > 1 and off_clock(pitch) < CLOCK_ERROR)):
        return None
    pitch, rivals = float(hertz @ own / (own @ own)), hertz[(own == 0) & (hertz < hertz[own > 0].max())]
    lower_lines = np.count_nonzero(_numbers(rivals, pitch / np.arange(2, 21), tolerance), axis=1).max()
    clearest = own[own > 0][(prominences[own > 0] - 2 * np.log(own[own > 0])).argmax()]  # wow spreads a high one most
    return Series(pitch, int(clearest), int(np.count_nonzero(own)), len(rivals), int(lower_lines))


def _steady_lines(powers: Singles) -> tuple[Floats, Floats]:
    """From bins by frames: the place of each line that never lets up, and the log of its power over that around it."""
    frames = powers.shape[1]
    levels = np.log(np.sort(powers, axis=1)[:, int(USUAL_SHARE * frames)] + 1e-7 * powers.mean() + 1e-30)
    prominences = levels - ndimage.median_filter(levels, AROUND_BINS)
    least = max(np.log(LINE_RATIO), LINE_ERRORS * 1.2 / np.sqrt(frames))
    peaks = np.flatnonzero(((levels == ndimage.maximum_filter1d(levels, 9)) & (prominences > least))[2:-2]) + 2
    lobes = np.sort(powers[peaks[:, None] + np.arange(-2, 3)].sum(axis=1), axis=1)
    peaks = peaks[lobes[:, int(QUIET_SHARE * frames)] > LEAST_STEADINESS * lobes[:, int(USUAL_SHARE * frames)]]
    below, at, above = (levels[peaks + step] for step in (-1, 0, 1))
    return peaks + (above - below) / (2 * (2 * at - below - above) + 1e-9), prominences[peaks]


def _numbers(hertz: Floats, pitches: Floats, tolerance_hertz: float) -> Ints:
    """Pitches by lines: which harmonic each line is, or 0. A tape's wow blurs a line in proportion to its frequency."""
    numbers = np.rint(hertz / pitches[:, None]).astype(np.int64)
    return np.asarray(
        numbers * (np.abs(numbers * pitches[:, None] - hertz) < np.maximum(tolerance_hertz, 8e-4 * hertz))
    )


def follow_series(x: Singles, rate: int, series: Series) -> Whine:
    bands = Bands(x, rate)
    hertz, numbers = (
        bands.nearest(series.hertz),
        np.arange(1, min(MOST_HARMONICS, int(0.495 * rate / series.hertz)) + 1),
    )
    phasors = np.column_stack([bands.phasors(hertz * number) for number in numbers])
    options = [_fitted(phasors, _steady_phases(phasors), STEADY_CURVATURES)]
    # A harmonic's phase is easier to follow if it is clear, but the fundamental's cannot slip by a part of a cycle.
    for number in sorted({1, min(series.clearest, len(numbers))}):
        line = phasors[:, number - 1]
        if followed := follow_line(line, float(np.sqrt(np.quantile(local_mean(power_of(line), NOISE_KNOTS), 0.2)))):
            options.append(_fitted(phasors, followed[0] / number, PHASE_CURVATURES))
    # A freely moving phase lowers the residual even of pure noise, so it must gain a part of one line's worth.
    fit = max(options, key=lambda each: np.log(each.weights).mean(axis=0).sum() - 0.5 * (each is not options[0]))
    trusted = fit.amplitudes * np.clip(1 - SHRINKAGE * fit.variances / (power_of(fit.amplitudes) + 1e-60), 0, 1)
    return Whine(bands.hum(hertz, trusted, fit.phases, fit.gains), series, fit.aligned, fit.weights, fit.variances)


class _Fit(NamedTuple):
    phases: Floats
    gains: Floats
    amplitudes: np.ndarray
    variances: Floats
    aligned: np.ndarray
    weights: Floats


def _steady_phases(phasors: np.ndarray) -> Floats:
    """Of the constant frequency at which the harmonics stand out most."""
    (knots, harmonics), size = phasors.shape, 4 << len(phasors).bit_length()
    sums = power_of(np.fft.fft(phasors / (local_mean(power_of(phasors), NOISE_KNOTS) + 1e-30), size, axis=0))
    steps = np.arange(-0.015 * size, 0.015 * size, 2 / harmonics)  # in bins of the fundamental: within 1.5 Hz
    bins = np.rint(np.outer(steps, np.arange(1, harmonics + 1))).astype(int) % size
    scores = np.log1p(np.take_along_axis(sums / (4 * sums.mean(axis=0) + 1e-60), bins, 0)).sum(axis=1)
    return np.asarray(2 * np.pi * steps[scores.argmax()] / size * np.arange(knots))


def _fitted(phasors: np.ndarray, phases: Floats, curvatures: tuple[float, ...]) -> _Fit:
    """Reweighted least squares. A knot counts by how little else it holds, so a note on a harmonic is passed over."""
    numbers, knots = np.arange(1, phasors.shape[1] + 1), np.arange(len(phases))
    gains, amplitudes, blocks = np.ones(len(phases)), np.zeros(len(numbers), complex), knots[::BLOCK_KNOTS]
    for done in range(5):
        aligned = phasors * np.exp(-1j * np.outer(phases, numbers))
        noise = local_mean(power_of(aligned - np.outer(gains, amplitudes)), NOISE_KNOTS)
        weights = 1 / (noise + 1e-4 * power_of(amplitudes) + 1e-24)
        totals, masses = (
            np.add.reduceat(weights * gains[:, None] * each, blocks) for each in (aligned, gains[:, None])
        )
        amplitudes = totals.sum(axis=0) / (masses.sum(axis=0) + 1e-30)
        variances = (power_of(totals - masses * amplitudes) + 0.5 * masses).sum(axis=0) / (
            masses.sum(axis=0) ** 2 + 1e-30
        )
        if done == 4:
            break
        clear = amplitudes * (power_of(amplitudes) > 4 * variances)
        products, precisions = weights * aligned * clear.conj(), weights * power_of(clear)
        of_phase, slope = precisions @ numbers**2.0 * gains**2 + 1e-9, np.polyfit(knots, phases, 1)[0]
        turns = (products.imag @ numbers * gains / of_phase).clip(-1, 1)
        phases = slope * knots + smoothest(phases - slope * knots + turns, of_phase, 0 * knots, curvatures, 1.0)
        # Where music hides the whine, its level is taken as the usual one. The first round's weights favour silence.
        total, mass = (local_mean(each.sum(axis=1), LEVEL_KNOTS) for each in (products.real, precisions))
        gains = ((total + 0.5) / (mass + 0.5)).clip(0, MOST_GAIN) if done else gains
    return _Fit(phases, gains, amplitudes, variances, aligned, weights)
