"""The hum under the music: one waveform, with a phase and a level that are smooth between jumps.

All harmonics share the phase and the level, so those that the music leaves free carry the others. Each
tile is weighted by how little else it holds: a note at a harmonic's pitch is passed over, not notched.
Arrays are frames by harmonics, with the steady rotation of the fundamental taken out.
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

SIDE_SHARE = 0.2  # of a tile's variance that is read beside the harmonic, not from what the model leaves
BLOCK_FRAMES = 6  # half the length of the blocks, within which a note a few hertz away cancels itself
BLOCK_FLOOR = 0.3
DOUBT = 1.5  # variances by which a harmonic's power is discounted
# Typical second differences from frame to frame: from the mains to a worn tape, and from steady to fading.
PHASE_BENDS = (2e-5, 2e-4, 1e-3, 5e-3, 2.5e-2)
GAIN_BENDS = (2e-5, 3e-4, 2e-3, 1e-2)
BEND_COST = 3.0  # log likelihood that each looser choice must earn
LOCAL_FRAMES = 15
OVERCOUNT = 2.0  # neighbouring tiles are not independent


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
            self.amplitudes * np.clip(1 - DOUBT * self.variances / (power_of(self.amplitudes) + 1e-60), 0, 1)
        )

    @property
    def residual(self) -> np.ndarray:
        return np.asarray(self.aligned - np.outer(self.path.gains, self.amplitudes))


def part_slices(parts: Ints) -> list[slice]:
    edges = [0, *(np.flatnonzero(np.diff(parts)) + 1).tolist(), len(parts)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def is_inside(path: Path) -> Flags:
    """Frames that hold hum, and no jump."""
    parts = np.pad(path.parts, 1, "edge")
    return np.asarray((path.gains > 0) & (parts[:-2] == parts[2:]))


def blind_weights(lines: Lines) -> Floats:
    """Weights that assume no hum, and so favour no phase or frequency."""
    return 1 / _blurred(power_of(lines.phasors) + lines.noise)


def fit_amplitudes(lines: Lines, path: Path, start: np.ndarray, rounds: int = 1) -> Fit:
    """Reweighted least squares from `start`, which may lack the higher harmonics."""
    aligned, gains = turned(lines.phasors, -path.phases), path.gains[:, None]
    amplitudes = np.pad(start, (0, aligned.shape[1] - len(start)))
    inside, beside = is_inside(path)[:, None], SIDE_SHARE * _blurred(lines.noise)
    blocks = _blocks(len(gains))
    for _ in range(rounds):
        weights = inside / (beside + (1 - SIDE_SHARE) * _blurred(power_of(aligned - gains * amplitudes)))
        masses = blocks @ (weights * gains**2) + 1e-30
        means = (blocks @ (weights * gains * aligned).view(float)).view(complex) / masses
        # Music very near a harmonic errs alike in all frames of a block, so blocks are weighed again.
        sureness = masses / (BLOCK_FLOOR + _blurred(power_of(means - amplitudes) * masses))
        amplitudes = (sureness * means).sum(axis=0) / sureness.sum(axis=0)
    scatter = (sureness**2 * power_of(means - amplitudes)).sum(axis=0) / sureness.sum(axis=0)
    return Fit(
        path, amplitudes, OVERCOUNT * np.maximum(scatter, 0.5) / sureness.sum(axis=0), weights, aligned, lines.noise
    )


@lru_cache(8)
def _blocks(frames: int) -> Floats:
    """Blocks by frames: overlapping weights that sum to one."""
    middles = np.arange(0, frames + BLOCK_FRAMES - 1, BLOCK_FRAMES)
    return np.asarray(
        np.cos(np.pi / 2 * np.clip(np.subtract.outer(middles, np.arange(frames)) / BLOCK_FRAMES, -1, 1)) ** 2
    )


def deviations(fit: Fit, amplitudes: np.ndarray) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats]]:
    """What each frame says of its own phase and log gain: the error of the path, and the precision of that."""
    numbers, gains = np.arange(1, len(amplitudes) + 1), fit.path.gains
    pulls = fit.weights * fit.residual * amplitudes.conj() * gains[:, None]
    masses = fit.weights * power_of(amplitudes) * gains[:, None] ** 2
    of_phase, of_gain = masses @ numbers**2.0 + 1e-9, masses.sum(axis=1) + 1e-9
    return (
        (pulls.imag @ numbers / of_phase, 2 * of_phase / OVERCOUNT),
        (pulls.real.sum(axis=1) / of_gain, 2 * of_gain / OVERCOUNT),
    )


def refine_path(fit: Fit) -> Path:
    """One Gauss-Newton step, under the smoothness that explains the frames best."""
    (turns, turn_precisions), (swells, swell_precisions) = deviations(fit, fit.trusted)
    phases, gains, parts = fit.path
    levels = smoothest(np.log(gains + 1e-9) + swells.clip(-1, 1), swell_precisions, parts, GAIN_BENDS, 0.01)
    phases = smoothest(phases + turns.clip(-1, 1), turn_precisions, parts, PHASE_BENDS, 0.05)
    smooth = np.exp(levels.clip(-5, 5))
    # A fade that is sure where the music is quiet must not run on, under loud music, to more than is there.
    shares = gains / smooth
    total, mass = (
        ndimage.uniform_filter1d(swell_precisions * is_inside(fit.path) * each, LOCAL_FRAMES, mode="constant").clip(
            1e-9
        )
        * LOCAL_FRAMES
        for each in ((1 + swells) / (shares + 1e-9), 1 / (shares**2 + 1e-9))
    )
    return Path(phases, smooth * np.minimum(1, total / mass + 4 / np.sqrt(mass)) * (gains > 0), parts)


def smoothest(values: Floats, precisions: Floats, parts: Ints, bends: tuple[float, ...], slope: float) -> Floats:
    """A smoothing spline in each part, with the stiffness of the greatest marginal likelihood."""
    precisions = precisions + 1e-3
    joined, bent = (parts[1:] == parts[:-1]) * 1.0, (parts[2:] == parts[:-2]) * 1.0
    fixed, stiffness = np.zeros((2, 3, len(values)))  # upper bands
    lengths = np.bincount(parts)[parts[1:]]
    slack = joined / (slope**2 * lengths)
    fixed[2], fixed[1, 1:] = precisions + np.convolve(slack, [1, 1]), -slack
    stiffness[2], stiffness[1, 1:], stiffness[0, 2:] = np.convolve(bent, [1, 4, 1]), np.convolve(bent, [-2, -2]), bent
    options = []
    for rank, bend in enumerate(bends):
        factor = linalg.cholesky_banded(fixed + stiffness / bend**2, check_finite=False)
        smooth = linalg.cho_solve_banded((factor, False), precisions * values, check_finite=False)
        misfit = precisions @ (values - smooth) ** 2 + bent @ np.diff(smooth, 2) ** 2 / bend**2
        cost = (misfit + slack @ np.diff(smooth) ** 2) / 2 + np.log(factor[2]).sum() + bent.sum() * np.log(bend)
        options.append((cost + rank * BEND_COST, smooth))
    return np.asarray(min(options, key=lambda option: option[0])[1])


def _blurred(powers: Floats) -> Floats:
    return np.asarray(ndimage.correlate1d(powers, [0.3, 0.4, 0.3], axis=0, mode="nearest"))
