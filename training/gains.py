"""Train the network that sets the gains of hiss removal.

The loss is the error left in the waveform, flat and A-weighted, and the error of the level in each band
in decibels, which is nearer to what is heard in the pauses.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from benchmarks.surface import a_weights
from restore_cli.dsp.stft import analyse, synthesise, window
from restore_cli.stages.hiss.bands import LEAST_BANDS, pooling, spreading, step_frames
from restore_cli.stages.hiss.floor import LOG_MEAN, measure_cells, printed_floor, without_cliffs
from restore_cli.stages.hiss.gains import OVERLAP, gain_evidence
from restore_cli.stages.hiss.separation import PILOT_UNITS, closed_form
from training import mixtures
from training.clips import Array, Clips
from training.layers import stacked
from training.network import Errors, LossAtStep, Network, Schedule, mean_of
from training.recordings import RATE
from training.unet import UNet, load_graph, save_graph

FILE = "gains.onnx"
CHECKS, NEW_EXAMPLES = 240, 2  # the second at each step
REUSE_STEPS = 36  # an example costs as much to make as to learn from, so it is used again this many steps later
STEP = step_frames(RATE)
FRAMES = 8 * STEP
SCORED = slice(STEP // 2, FRAMES - STEP // 2)
HEARD_FRAME = 1024
LEVEL_WEIGHT = 0.55
STEREO_EVERY = 6
WIENER = torch.tensor([0.0, 0.0, 0.5, 0.0]).view(4, 1, 1)  # the terms that training starts from
TERM_SCALES = torch.tensor([1.0, 0.25, 0.25, 0.25]).view(4, 1, 1)


class Gains(nn.Module):
    """For each frame length: four terms of the exponent, and half its share; by frames by bands."""

    def __init__(self) -> None:
        super().__init__()
        self.unet = UNet(16, (32, 48, 64, 96), 15)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        outputs = self.unet(planes)
        shares = outputs[:, 12:].softmax(1) / 2
        short, middle, long = (
            torch.cat([WIENER + TERM_SCALES * outputs[:, 4 * index : 4 * index + 4], shares[:, index : index + 1]], 1)
            for index in range(3)
        )
        short = nn.functional.interpolate(short, scale_factor=(4.0, 1.0), mode="bilinear").roll(-2, 2)
        return short, middle, nn.functional.avg_pool2d(long, (5, 1), (4, 1), (2, 0), count_include_pad=False)


def _misjudged(generator: Generator, floor: Array, music: Array) -> Array:
    """In use the floor is estimated, and least well where the music never lets it show."""
    typical = np.exp(np.quantile(measure_cells(music[0], RATE)[LOG_MEAN], 0.2, axis=0))
    anywhere, covered = (
        np.interp(np.arange(LEAST_BANDS), np.linspace(0, LEAST_BANDS, 9), generator.normal(size=9) + generator.normal())
        for _ in range(2)
    )
    errors = generator.exponential(0.22) * (anywhere - 0.4) + 0.5 * covered * typical / (typical + floor[0])
    return np.asarray(floor * np.exp(errors, dtype=np.float32))


@lru_cache(2 * NEW_EXAMPLES * (REUSE_STEPS + 2))
def example(clips: Clips, seed: tuple[int, int], channels: int) -> tuple[Array, ...]:
    generator = np.random.default_rng(seed)
    music = mixtures.music(generator, clips, FRAMES, channels)
    snr_db = generator.uniform(25, 50) if generator.random() < 0.15 else generator.uniform(0, 27)
    noise = mixtures.noise(generator, clips, FRAMES, channels) * np.float32(10 ** (-snr_db / 20))
    copied = mixtures.copy_filter(generator, FRAMES)
    music, noise = (np.float32(0.05) * mixtures.through(copied, x) for x in (music, noise))
    if generator.random() < 0.2:
        noise = mixtures.with_holes(generator, noise)
    noise += np.float32(10 ** generator.uniform(-7.5, -5)) * generator.standard_normal(noise.shape, np.float32)
    floor = np.mean([printed_floor(measure_cells(x, RATE)) for x in noise], axis=0)[None]
    guess = without_cliffs(_misjudged(generator, floor, music), RATE)
    if generator.random() < 0.1:
        noise += mixtures.modulation_noise(generator, music)
    if snr_db > 8 and mixtures.is_dull(music) and generator.random() < 0.5:
        noise += mixtures.mistracking(generator, music, noise)
    y = np.ascontiguousarray(music + noise)
    views, planes = gain_evidence(y, closed_form(y, guess, RATE, PILOT_UNITS), guess, RATE)
    return planes, music, y, floor, *(np.asarray(array) for view in views for array in view[:2])


def batch_of(clips: Clips, seeds: Iterable[tuple[int, int]], channels: int) -> list[Tensor]:
    return stacked(example(clips, seed, channels) for seed in seeds)


def _window(size: int) -> Tensor:
    return torch.from_numpy(window(size, 2, np.dtype(np.float32)))


def separated(model: nn.Module, planes: Tensor, tiles: Sequence[Tensor]) -> Tensor:
    """`gains.refined`, with gradients."""
    music = 0
    for terms, spectra, logs in zip(model(planes), tiles[::2], tiles[1::2]):
        size = 2 * (spectra.shape[-1] - 1)
        hop, spread = size // OVERLAP, torch.from_numpy(spreading(size, RATE))
        exponent, *slopes, share = (term @ spread for term in terms.unbind(1))
        for slope, log in zip(slopes, logs.unbind(1)):
            exponent = torch.addcmul(exponent, slope, log)
        music = music + Synthesis.apply(torch.addcmul(share, share, exponent.tanh()), spectra, hop)
    return music


class Synthesis(torch.autograd.Function):
    """Gains to audio. The gradient is one more analysis, which is far quicker than going back through each step."""

    @staticmethod
    def forward(context: Any, gain: Tensor, spectra: Tensor, hop: int) -> Tensor:
        context.spectra, context.hop = spectra, hop
        return torch.from_numpy(synthesise(spectra.numpy() * gain.numpy()[:, None], FRAMES, OVERLAP, 2))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        pull = analyse(gradient.numpy(), context.hop * OVERLAP, OVERLAP, 2)[:, :, :-1]
        pull *= context.spectra.numpy().conj()
        return torch.from_numpy(pull.real.sum(axis=1) * np.float32(2 / OVERLAP)), None, None


def _heard(x: Tensor) -> Tensor:
    frames = x[..., SCORED].unfold(-1, HEARD_FRAME, HEARD_FRAME // 2) * _window(HEARD_FRAME)
    return torch.fft.rfft(frames)


def _power(spectra: Tensor) -> Tensor:
    return torch.view_as_real(spectra).square().sum(1) @ torch.ones(2)


def errors_db(model: nn.Module, batch: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """For each example: the change in flat error, in A-weighted error, and the mean error of the bands' levels."""
    planes, music, y, floor, *tiles = batch
    out, truth, noisy = _heard(separated(model, planes, tiles)), _heard(music), _heard(y)
    pool, weights = torch.from_numpy(pooling(HEARD_FRAME, RATE)), torch.from_numpy(a_weights(HEARD_FRAME, RATE)) ** 2
    after, before = _power(out - truth).sum(1), _power(noisy - truth).sum(1)
    flat, weighted = (
        10 * ((after @ each) / (before @ each) + 0.003).log10() for each in ((weights > 0) * 1.0, weights)
    )
    wanted = _power(truth) @ pool
    faintest = 2e-3 * floor + 1e-6 * wanted.mean((1, 2), keepdim=True)
    levels = 10 * ((_power(out) @ pool + faintest) / (wanted + faintest)).log10()
    return flat, weighted, levels[..., 1:-4].abs().mean((1, 2))


def _losses(flat: Tensor, weighted: Tensor, levels: Tensor) -> Tensor:
    return 0.3 * flat + 0.7 * weighted + LEVEL_WEIGHT * levels


def _objective(model: nn.Module, clips: Clips, _: bool) -> LossAtStep:
    def loss_at(step: int) -> Tensor:
        channels = 1 + (step % STEREO_EVERY == 0)
        seeds = [(step + later, each) for later in (0, REUSE_STEPS) for each in range(NEW_EXAMPLES)]
        return _losses(*errors_db(model, batch_of(clips, seeds, channels))).mean()

    return loss_at


def _validate(folder: Path, clips: Clips) -> Errors:
    model = load_graph(Gains(), folder / FILE).eval()
    batches = (batch_of(clips, [(seed, 0)], 1) for seed in range(clips.scaled(CHECKS)))
    flat, weighted, levels = torch.cat([torch.stack(errors_db(model, batch)) for batch in batches], 1)
    return {
        "loss": mean_of(_losses(flat, weighted, levels)),
        "change of A-weighted error, dB": mean_of(weighted),
        "error of the bands' levels, dB": mean_of(levels),
    }


NETWORK = Network(
    files=(FILE,),
    new_model=Gains,
    load=lambda model, folder: load_graph(model, folder / FILE),
    export=lambda model, folder: save_graph(model, folder / FILE),
    objective=_objective,
    validate=_validate,
    tolerances={"change of A-weighted error, dB": 0.01, "error of the bands' levels, dB": 0.01},
    from_nothing=Schedule(1, 30_000, 2e-3),
    from_shipped=Schedule(1, 1500, 1.5e-4),
)
