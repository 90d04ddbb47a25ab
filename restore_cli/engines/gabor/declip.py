"""Rebuilding clipped peaks: the Gabor model's closed-form estimate, with the clipping level as a bound.

The shrinkage is the persistent empirical Wiener rule of Siedenburg, Kowalski and Doerfler. It alternates
with a projection on the clipping bounds (ADMM) while its threshold falls. They shrink synthesis coefficients;
shrinking the signal's own transform (the analysis form) is over 2 dB better in as many iterations.
"""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats, Singles
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.stft import analyse, frame_size, synthesise
from restore_cli.engines.gabor.shrinkage import shrink


class Pass(NamedTuple):
    frame_ms: float
    overlap: int
    iterations: int
    last_threshold: float
    reach_hops: int  # from a clipped sample; the audio beyond is cut out
    momentum: float  # with it, 48 iterations do as well as 72 without


PASSES = {
    "fast": (Pass(93, 2, 28, 0.02, 1, 0.4),),
    "normal": (Pass(186, 2, 48, 0.012, 1, 0.4),),
    "best": tuple(Pass(frame_ms, 4, 400, 0.02, 8, 0.0) for frame_ms in (186, 372)),
}
FIRST_THRESHOLD = 5.0  # thresholds are amplitudes, against the clipping level
# Music falls with frequency faster than distortion does, so the threshold rises with it.
TILT_CORNER_HZ, TILT_POWER = 2000, 0.6


def declip(y: Floats, lower: Floats, upper: Floats, rate: int, effort: str) -> Floats:
    """The signal between the bounds, which are equal where a sample is intact. Passes are averaged."""
    if (lower == upper).all() or (lower != upper).all():
        return y
    scale = float(np.abs(y).max()) + 1e-30
    start, low, high = ((each / scale).astype(np.float32) for each in (y, lower, upper))
    estimates = np.tile(start, (len(PASSES[effort]), 1))
    for estimate, plan in zip(estimates, PASSES[effort]):
        near = _in_frames_with(low != high, frame_size(plan.frame_ms, rate) // plan.overlap, plan.reach_hops)
        estimate[near] = _iterate(start[near], low[near], high[near], rate, plan)
    return np.asarray(np.clip(np.mean(estimates, axis=0, dtype=np.float64) * scale, lower, upper))


def _in_frames_with(unknown: Flags, hop: int, reach_hops: int) -> Flags:
    hops = np.logical_or.reduceat(unknown, np.arange(0, len(unknown), hop))
    near = np.convolve(hops, np.ones(2 * reach_hops + 1))[reach_hops:-reach_hops] > 0
    return np.repeat(near, hop)[: len(unknown)]


def _iterate(x: Singles, lower: Singles, upper: Singles, rate: int, plan: Pass) -> Singles:
    size, power = frame_size(plan.frame_ms, rate), 1 if plan.overlap == 2 else 2
    tilt = np.hypot(1, np.fft.rfftfreq(size, 1 / rate) / TILT_CORNER_HZ) ** TILT_POWER
    multipliers, x, ahead = np.zeros(1, np.complex64), x.copy(), x.copy()
    for threshold in np.geomspace(FIRST_THRESHOLD, plan.last_threshold, plan.iterations) ** 2:
        spectra = analyse(ahead[None], size, plan.overlap, power)
        spectra += multipliers
        # What the shrinkage takes out is carried to the next round.
        sparse = shrink(spectra.copy(), threshold * tilt)
        spectra -= sparse
        multipliers = spectra
        sparse -= multipliers
        _step(x, ahead, synthesise(sparse, len(x), plan.overlap, power)[0], lower, upper, np.float32(plan.momentum))
    return x


@kernel
def _step(x: Singles, ahead: Singles, wanted: Singles, lower: Singles, upper: Singles, momentum: np.float32) -> None:
    """Move `x` as near to `wanted` as the bounds allow, and `ahead` a little farther."""
    for t in range(len(x)):
        bounded = min(max(wanted[t], lower[t]), upper[t])
        x[t], ahead[t] = bounded, bounded + momentum * (bounded - x[t])
