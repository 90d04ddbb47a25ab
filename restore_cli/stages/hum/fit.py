"""Fitting hum under music: one periodic waveform, whose phase and level are smooth between jumps.

All harmonics share the phase and the level, so those that are clear of the music determine the ones that it covers.
Each tile (one harmonic in one frame) is weighted by the inverse of its residual power, so a note at a harmonic's pitch
is ignored and not notched. Arrays are frames by harmonics, with the steady rotation of the fundamental taken out.
"""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import linalg, ndimage

from restore_cli.dsp.arrays import Flags, Floats, Ints
from restore_cli.dsp.stft import power_of
from restore_cli.stages.hum.lines import Lines, turned
from restore_cli.stages.hum.path import Path

SIDE_SHARE = 0.2  # of a tile's variance that is estimated beside the harmonic; the rest comes from its residual
BLOCK_FRAMES = 6  # half the length of the averaging blocks, within which a note a few hertz away cancels itself
BLOCK_FLOOR = 0.3  # added to a block's normalised error, which limits the weight of a block that happens to fit
SHRINKAGE = 1.5  # multiples of its variance that are taken off a harmonic's power
# The smoothing splines' choices of typical second difference from frame to frame. Phase is in radians, from the mains
# to a worn tape; gain is in nepers, from steady to fading.
PHASE_CURVATURES = (2e-5, 2e-4, 1e-3, 5e-3, 2.5e-2)
GAIN_CURVATURES = (2e-5, 3e-4, 2e-3, 1e-2)
CURVATURE_COST = 3.0  # log likelihood that each more flexible choice must gain
LOCAL_FRAMES = 15  # over which the smoothed gain is checked against the audio
CLEAR_RATIO = 8  # of a harmonic's power to the variance of its estimate
OVERCOUNT = 2.0  # multiplies variances, because neighbouring tiles are not independent
SEED_BINS, SEED_STEPS = 1024, 100  # FFT length, and steps on each side, of the search that refines the frequency
NO_AMPLITUDES = np.zeros(0, complex)


class Fit(NamedTuple):
    path: Path
    amplitudes: np.ndarray  # of each harmonic, at a gain of one
    variances: Floats  # of the amplitudes
    weights: Floats
    aligned: np.ndarray  # the phasors with the path's phase taken out
    noise: Floats

    @property
    def trusted(self) -> np.ndarray:
        """The amplitudes, shrunk by their uncertainty."""
        return np.asarray(
            self.amplitudes * np.clip(1 - SHRINKAGE * self.variances / (power_of(self.amplitudes) + 1e-60), 0, 1)
        )

    @property
    def residual(self) -> np.ndarray:
        return np.asarray(self.aligned - np.outer(self.path.gains, self.amplitudes))


def part_slices(parts: Ints) -> list[slice]:
    edges = [0, *(np.flatnonzero(np.diff(parts)) + 1).tolist(), len(parts)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def is_inside(path: Path) -> Flags:
    """Which frames hold hum and are not next to a jump."""
    parts = np.pad(path.parts, 1, "edge")
    return np.asarray((path.gains > 0) & (parts[:-2] == parts[2:]))


def blind_weights(lines: Lines) -> Floats:
    """Weights that assume no hum, and so favour no phase or frequency."""
    return 1 / _blurred(power_of(lines.phasors) + lines.noise)


def fit_amplitudes(lines: Lines, path: Path, start: np.ndarray, rounds: int = 1) -> Fit:
    """Fit the harmonics' amplitudes by reweighted least squares, from `start`, which may lack the higher ones."""
    aligned, gains = turned(lines.phasors, -path.phases), path.gains[:, None]
    amplitudes = np.pad(start, (0, aligned.shape[1] - len(start)))
    inside, beside = is_inside(path)[:, None], SIDE_SHARE * _blurred(lines.noise)
    blocks = _blocks(len(gains))
    for _ in range(rounds):
        weights = inside / (beside + (1 - SIDE_SHARE) * _blurred(power_of(aligned - gains * amplitudes)))
        precisions = blocks @ (weights * gains**2) + 1e-30
        means = (blocks @ (weights * gains * aligned).view(float)).view(complex) / precisions
        # Music very near a harmonic causes the same error in every frame of a block, so blocks are reweighted too.
        block_weights = precisions / (BLOCK_FLOOR + _blurred(power_of(means - amplitudes) * precisions))
        amplitudes = (block_weights * means).sum(axis=0) / block_weights.sum(axis=0)
    scatter = (block_weights**2 * power_of(means - amplitudes)).sum(axis=0) / block_weights.sum(axis=0)
    return Fit(
        path,
        amplitudes,
        OVERCOUNT * np.maximum(scatter, 0.5) / block_weights.sum(axis=0),
        weights,
        aligned,
        lines.noise,
    )


def steady_fit(lines: Lines) -> Fit:
    """A fit with constant level and frequency. The phases give the frequency more exactly than the search did."""
    frames, harmonics = lines.phasors.shape
    sums = power_of(np.fft.fft(lines.phasors * blind_weights(lines), SEED_BINS, axis=0))
    steps = np.arange(-SEED_STEPS, SEED_STEPS + 1) / harmonics  # in bins of the fundamental
    bins = np.rint(np.outer(steps, np.arange(1, harmonics + 1))).astype(int)
    step = steps[np.log1p(np.take_along_axis(sums / (4 * sums.mean(axis=0) + 1e-60), bins, 0)).sum(axis=1).argmax()]
    path = Path(2 * np.pi * step / SEED_BINS * np.arange(frames), np.ones(frames), np.zeros(frames, np.int64))
    return fit_amplitudes(lines, path, NO_AMPLITUDES, 3)


@lru_cache(8)
def _blocks(frames: int) -> Floats:
    """Blocks by frames: overlapping weights that sum to one."""
    middles = np.arange(0, frames + BLOCK_FRAMES - 1, BLOCK_FRAMES)
    return np.asarray(
        np.cos(np.pi / 2 * np.clip(np.subtract.outer(middles, np.arange(frames)) / BLOCK_FRAMES, -1, 1)) ** 2
    )


def deviations(fit: Fit, amplitudes: np.ndarray) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats]]:
    """For the phase and for the log gain: each frame's own estimate of the path's error, and its precision."""
    numbers, gains = np.arange(1, len(amplitudes) + 1), fit.path.gains
    products = fit.weights * fit.residual * amplitudes.conj() * gains[:, None]
    precisions = fit.weights * power_of(amplitudes) * gains[:, None] ** 2
    of_phase, of_gain = precisions @ numbers**2.0 + 1e-9, precisions.sum(axis=1) + 1e-9
    return (
        (products.imag @ numbers / of_phase, 2 * of_phase / OVERCOUNT),
        (products.real.sum(axis=1) / of_gain, 2 * of_gain / OVERCOUNT),
    )


def refine_path(fit: Fit) -> Path:
    """Improve the phase and gain by one Gauss-Newton step, smoothed as much as explains the frames best."""
    (turns, turn_precisions), (swells, swell_precisions) = deviations(fit, fit.trusted)
    phases, gains, parts = fit.path
    levels = smoothest(np.log(gains + 1e-9) + swells.clip(-1, 1), swell_precisions, parts, GAIN_CURVATURES, 0.01)
    phases = smoothest(phases + turns.clip(-1, 1), turn_precisions, parts, PHASE_CURVATURES, 0.05)
    smooth = np.exp(levels.clip(-5, 5))
    # Cap the gain at four standard errors over its local estimate. Otherwise a rise that is measured where the music
    # is quiet could be extrapolated under loud music, to more hum than is there.
    shares = gains / smooth
    total, mass = (
        ndimage.uniform_filter1d(swell_precisions * is_inside(fit.path) * each, LOCAL_FRAMES, mode="constant").clip(
            1e-9
        )
        * LOCAL_FRAMES
        for each in ((1 + swells) / (shares + 1e-9), 1 / (shares**2 + 1e-9))
    )
    return Path(phases, smooth * np.minimum(1, total / mass + 4 / np.sqrt(mass)) * (gains > 0), parts)


def smoothest(values: Floats, precisions: Floats, parts: Ints, curvatures: tuple[float, ...], slope: float) -> Floats:
    """A smoothing spline through each part, with whichever of the `curvatures` has the greatest marginal likelihood."""
    precisions = precisions + 1e-3
    joined, bent = (parts[1:] == parts[:-1]) * 1.0, (parts[2:] == parts[:-2]) * 1.0
    fixed, stiffness = np.zeros((2, 3, len(values)))  # upper bands
    lengths = np.bincount(parts)[parts[1:]]
    slack = joined / (slope**2 * lengths)
    fixed[2], fixed[1, 1:] = precisions + np.convolve(slack, [1, 1]), -slack
    stiffness[2], stiffness[1, 1:], stiffness[0, 2:] = np.convolve(bent, [1, 4, 1]), np.convolve(bent, [-2, -2]), bent
    options = []
    for rank, curvature in enumerate(curvatures):
        factor = linalg.cholesky_banded(fixed + stiffness / curvature**2, check_finite=False)
        smooth = linalg.cho_solve_banded((factor, False), precisions * values, check_finite=False)
        misfit = precisions @ (values - smooth) ** 2 + bent @ np.diff(smooth, 2) ** 2 / curvature**2
        cost = (misfit + slack @ np.diff(smooth) ** 2) / 2 + np.log(factor[2]).sum() + bent.sum() * np.log(curvature)
        options.append((cost + rank * CURVATURE_COST, smooth))
    return np.asarray(min(options, key=lambda option: option[0])[1])


def _blurred(powers: Floats) -> Floats:
    return np.asarray(ndimage.correlate1d(powers, [0.3, 0.4, 0.3], axis=0, mode="nearest"))


def is_clear(fit: Fit) -> Flags:
    """Which harmonics stand out from the other sound."""
    return np.asarray(power_of(fit.amplitudes) > CLEAR_RATIO * fit.variances)
