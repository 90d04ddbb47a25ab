"""The `gabor-smc` engine: the sampler supplies time-frequency variances, and the gaps are solved jointly.

The model and its sources are described in `restore_cli.engines.gabor` and `sweep.py`.
"""

from functools import partial

import numpy as np

from restore_cli.dsp.arrays import Floats, runs
from restore_cli.dsp.stft import frame_size, power_of
from restore_cli.engines.ar.problem import Problem
from restore_cli.engines.gabor.chain import Priors, run, start_frames
from restore_cli.engines.gabor.joint import solve_jointly, spectra_of
from restore_cli.engines.interface import Fill, Window

FRAME_PER_ORDER = 4  # a frame this much longer than an AR model resolves the same partials
FRAME_PER_GAP = 10  # a frame is at least this many times as long as the gap
LONGEST_FRAME_MS = 186
NOISE_SHARE = 1e-4  # the sampler's noise against the signal's amplitude; small, since hiss is not the job here
SWEEPS, DRAWS = 6, 2  # the last DRAWS of the sweeps are averaged


def fill(window: Window) -> Fill:
    """Starts from the maximum-likelihood fill: from zeros, the variances would show the hole."""
    problem, generator = Problem(window, steps=window.passes), window.generator()
    starts, ends = runs(window.missing(window.channel))
    frames = max(FRAME_PER_ORDER * window.order, FRAME_PER_GAP * int((ends - starts).max(initial=0)), 64)
    size = frame_size(min(1000 * frames / window.rate, LONGEST_FRAME_MS), window.rate)
    for _ in range(window.iterations or 1):
        solve_jointly(problem, partial(sampled_variances, generator=generator), size)
    return problem.result()


def sampled_variances(x: Floats, size: int, generator: np.random.Generator) -> Floats:
    """The posterior mean of the music's power spectrogram, plus the noise."""
    noise = NOISE_SHARE * float(np.sqrt(np.mean(x**2))) + 1e-20
    y = (x[None] / noise).astype(np.float32)
    frames = start_frames(y, size)
    priors, total = Priors(frames.state.shape[-1], 0.0), np.zeros(1)
    for count, _ in enumerate(run(frames, 1, frames.state.shape[1] - 1, SWEEPS, priors, generator)):
        if count >= SWEEPS - DRAWS:
            total = total + power_of(spectra_of(x / noise - frames.residual[0, size // 2 :][: len(x)], size)) / DRAWS
    return np.asarray((total + priors.noise) * noise**2)
