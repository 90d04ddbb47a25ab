"""Whistles: single steady tones unrelated to the mains, such as a television's line scan or a radio's heterodyne.

A whistle is faint, never stops, keeps its level, and belongs to no harmonic series. A note fails one of these tests.
"""

from typing import NamedTuple

import numpy as np
import scipy
from scipy import ndimage

from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.dsp.stft import frame_size, power_of, spectra_at
from restore_cli.stages.hum.fit import smoothest
from restore_cli.stages.hum.waveform import Hum, Part

FRAME_MS, MOST_FRAMES = 93, 64
LOWEST_HZ, HIGHEST_HZ = 1200, 22_000  # below lie the held notes, and the 1 kHz tone
LOWEST_PRINTED_HZ = 140  # the lower limit in a noise print, which holds no notes
SHORTEST_SECONDS = 5
FLOOR_QUANTILE = 0.12  # of a bin's power over time, which is taken as its floor
AROUND_BINS = 31
# A line's floor over the median floor around it: for a whistle, and for another line to count as a partial.
PROMINENCE, PARTIAL_PROMINENCE = 20.0, 6.0
MOST_LINES = 3
# Other steady lines with this share of a line's prominence are its rivals. With more than this many, it is in a chord.
RIVAL_SHARE, MOST_RIVALS = 0.01, 6
MOST_SHARE = 0.05  # of the signal's power that a whistle may have
# Share of the power that never lets up, above which no whistle is sought. Noise has a third, and a held chord nearly
# all.
MOST_HELD_SHARE = 0.6
MOST_SPREAD = 1.6  # ratio between a line's 30% and 4% quantiles of power, above which its level is not steady
KNOTS_HZ = 100  # rate at which the phase is followed; fast enough for a tape's flutter
PHASE_CURVATURES = (1e-5, 1e-4, 1e-3, 1e-2, 0.05, 0.25)  # radians; the choices for `smoothest`
LEAST_COHERENCE = 0.75  # share of a line's measured amplitude that the tracked sinusoid must have


class Line(NamedTuple):
    hertz: float
    amplitude: float


def steady_lines(x: Singles, rate: int, is_noise: bool = False) -> list[Line]:
    """`is_noise` says that there is no music in `x`."""
    size = frame_size(FRAME_MS, rate)
    if len(x) < (2 * size if is_noise else SHORTEST_SECONDS * rate):
        return []
    starts = np.linspace(0, len(x) - size, min(MOST_FRAMES, 2 * len(x) // size)).astype(np.int64)
    powers = power_of(spectra_at(x, starts, size, 2)[:, : HIGHEST_HZ * size // rate])
    powers = powers[powers.any(axis=1)]
    if not len(powers):
        return []
    total, lobes = powers.sum(axis=1).mean(), np.sort(powers[:, :-2] + powers[:, 1:-1] + powers[:, 2:], axis=0)
    least, floor, usual = (lobes[int(share * len(lobes))] for share in (FLOOR_QUANTILE / 3, FLOOR_QUANTILE, 0.3))
    prominence = floor / (ndimage.median_filter(floor, AROUND_BINS) + 1e-9 * total + 1e-30)
    peaks = np.flatnonzero((floor == ndimage.maximum_filter1d(floor, 7)) & (prominence > PARTIAL_PROMINENCE))
    hertz = (peaks + 1) * rate / size
    found = (prominence[peaks] > PROMINENCE) & (hertz > (LOWEST_PRINTED_HZ if is_noise else LOWEST_HZ))
    if not is_noise:
        found &= (usual[peaks] < MOST_SPREAD * least[peaks]) & (floor[peaks] < MOST_SHARE * total)
        if floor.sum() / 3 > MOST_HELD_SHARE * total:  # each bin is in three lobes
            return []
        for index in np.flatnonzero(found):
            rivals = (prominence[peaks] > RIVAL_SHARE * prominence[peaks[index]]) & (hertz != hertz[index])
            if np.count_nonzero(rivals) > MOST_RIVALS or _is_partial(hertz[index], hertz[rivals], rate / size):
                found[index] = False
    strongest = np.flatnonzero(found)[np.argsort(-floor[peaks[found]])[:MOST_LINES]]
    return [Line(float(hertz[index]), float(2 * np.sqrt(usual[peaks[index]] / size))) for index in strongest]


class Bands:
    """Narrow bands of a signal, each moved down to 0 Hz and sampled at about KNOTS_HZ."""

    def __init__(self, x: Singles, rate: int) -> None:
        size = scipy.fft.next_fast_len(len(x) + rate // 10, real=True)
        count, self._bin_hertz = size * KNOTS_HZ // rate, rate / size
        self._spectrum, self._offsets = scipy.fft.rfft(x, size), np.rint(np.fft.fftfreq(count, 1 / count)).astype(int)
        self._taper = np.abs(np.cos(np.pi * self._offsets / count)) ** 0.25 * 2 * count / size
        times = np.arange(count) * size / count / rate
        self.times = times[times < len(x) / rate]

    def nearest(self, hertz: float) -> float:
        """The nearest frequency that a band can be centred on. Its multiples can be too."""
        return float(round(hertz / self._bin_hertz) * self._bin_hertz)

    def phasors(self, hertz: float) -> np.ndarray:
        band = self._spectrum.take(round(hertz / self._bin_hertz) + self._offsets, mode="clip") * self._taper
        return np.asarray(np.fft.ifft(band)[: len(self.times)])

    def hum(self, hertz: float, amplitudes: np.ndarray, phases: Floats, gains: Floats) -> Hum:
        """`phases` are those of the band at `hertz`."""
        cycles = hertz * self.times + phases / (2 * np.pi)
        part = Part(-1.0, self.times[-1] + 1, self.times, cycles, gains)
        return Hum(float((cycles[-1] - cycles[0]) / self.times[-1]), amplitudes, [part])


def follow_whistles(x: Singles, rate: int, lines: list[Line]) -> list[Hum]:
    if not lines:
        return []
    bands = Bands(x, rate)
    return [
        bands.hum(bands.nearest(line.hertz), np.ones(1, complex), *followed)
        for line in lines
        if (followed := follow_line(bands.phasors(line.hertz), line.amplitude))
    ]


def _is_partial(hertz: float, others_hz: Floats, bin_hertz: float) -> bool:
    """Whether two other steady lines make a harmonic series with it: in simple ratios, or evenly spaced."""
    ratios = np.unique(np.divide.outer(np.arange(1, 9), np.arange(1, 9)))[:, None]
    in_ratio = (np.abs(hertz * ratios - others_hz) < (1 + ratios) * bin_hertz / 2).any(axis=0)
    one, other = others_hz[:, None], others_hz
    in_step = np.minimum(np.abs(2 * one - other - hertz), np.abs(one + other - 2 * hertz)) < 2 * bin_hertz
    return bool(np.count_nonzero(in_ratio) >= 2 or in_step.any())


def follow_line(phasors: np.ndarray, amplitude: float) -> tuple[Floats, Floats] | None:
    """A line's phases and amplitudes, or None if it is not coherent.

    The amplitude is held near that of the quiet moments, so that a passing note is not removed with it.
    """
    parts, steps = np.zeros(len(phasors), np.int64), np.arange(len(phasors))
    weights = 1 / (local_mean(power_of(phasors), 4) + amplitude**2) ** 2
    padded = 8 * len(phasors)
    turn = 2 * np.pi * np.fft.fftfreq(padded)[power_of(np.fft.fft(weights * phasors, padded)).argmax()]
    phasors = phasors * np.exp(-1j * turn * steps)
    options = []
    for reach in (100, 10, 1):  # from a crystal's steadiness to a tape's flutter
        phases, sizes = np.unwrap(np.angle(local_mean(weights * phasors, reach))), np.full(len(phasors), amplitude)
        for _ in range(3):
            aligned = phasors * np.exp(-1j * phases)
            precisions = 1 / (local_mean(power_of(aligned - sizes), 4) + 1e-4 * amplitude**2)
            sizes = (local_mean(precisions * aligned.real, 150) / local_mean(precisions, 150)).clip(0, 1.3 * amplitude)
            curvatures = tuple(curvature for curvature in PHASE_CURVATURES if curvature * reach**2 < 2)
            phases = smoothest(
                phases + (aligned.imag / amplitude).clip(-1, 1), precisions * sizes**2, parts, curvatures, 1.0
            )
        left = local_mean(power_of(phasors - sizes * np.exp(1j * phases)), 4)
        # A freely moving phase halves the residual even of pure noise, so a shorter reach is penalised.
        options.append((float(np.log(left / amplitude**2 + 1e-3).mean()) + 0.9 / np.sqrt(reach), phases, sizes))
    _, phases, sizes = min(options, key=lambda option: option[0])
    return (phases + turn * steps, sizes) if np.median(sizes) > LEAST_COHERENCE * amplitude else None


def local_mean(values: np.ndarray, reach: int) -> np.ndarray:
    return np.asarray(ndimage.gaussian_filter1d(values, reach, axis=0, truncate=3))
