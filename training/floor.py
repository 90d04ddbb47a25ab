"""Train the network that says how much of what is steady in each band is noise.

Examples are compilations: pieces of music or speech under noise whose level and colour step, fade and stop. A
floor that the music hides counts for little, unless it is put so high that removing it would cost music.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from benchmarks.surface import log_uniform
from restore_cli.stages.hiss.bands import SILENCE, band_shares, centres_hz, pool, step_frames
from restore_cli.stages.hiss.floor import (
    HIGHEST_OFFSET,
    LOG_MEAN,
    LOG_SILENCE,
    MEAN,
    floor_evidence,
    measure_cells,
    printed_floor,
)
from restore_cli.stages.hiss.steady import steady_noise
from training import mixtures
from training.clips import Array, Clips
from training.layers import stacked
from training.network import Errors, LossAtStep, Network, Schedule, mean_of
from training.recordings import RATE
from training.scenes import any_noise, programme
from training.unet import UNet, load_graph, save_graph

FILE = "floor.onnx"
PLANES = 24
EXAMPLES, CHECKS = 14_500, 800
STEPS_PER_BATCH = 640  # steps of the audio, not of the training
STEP = step_frames(RATE)
PIECE_STEPS = 32
EXAMPLES_PER_PIECE, EXAMPLES_PER_NOISE = 5, 7  # each is made once and used in about this many examples
LENGTH_SHARES = {8: 0.1, 16: 0.17, 32: 0.45, 64: 0.21, 96: 0.07}  # by an example's number of steps
SPEECH_SHARE, SPEECH_MACHINE_SHARE, MUSIC_MACHINE_SHARE = 0.33, 0.65, 0.25
CLEAN_SHARE = 0.27  # of the examples have noise far too faint to matter
# A floor under this share of the music's typical power in a cell is hidden: where the guess is too high, and too low.
HIDDEN = (0.02, 0.3)
INAUDIBLE = 10**-6.5  # of the music's power
WIDTHS = torch.from_numpy(band_shares(RATE)).float()

Bank = list[tuple[Array, Array]]  # sounds, each with its powers in the bands


def _coded(generator: Generator, x: Array) -> Array:
    if generator.random() < 0.5:
        return np.asarray(mixtures.with_holes(generator, x[None])[0])
    return mixtures.coded(generator, x[:, None], RATE, 0.9)[:, 0].astype(np.float32)


def _banks(generator: Generator, clips: Clips, count: int, is_speech: bool) -> tuple[Bank, Bank]:
    machine_share = SPEECH_MACHINE_SHARE if is_speech else MUSIC_MACHINE_SHARE
    pieces = [
        programme(generator, clips, PIECE_STEPS * STEP, 1, is_speech)[0] for _ in range(1 + count // EXAMPLES_PER_PIECE)
    ]
    noises = [
        any_noise(generator, clips, PIECE_STEPS * STEP, 1, generator.random() < machine_share, is_speech)[0]
        for _ in range(1 + count // EXAMPLES_PER_NOISE)
    ]
    noises = [_coded(generator, x) if generator.random() < 0.35 else x for x in noises]
    return [(x, np.exp(measure_cells(x, RATE)[0][[MEAN, LOG_MEAN]])) for x in pieces], [
        (x, printed_floor(measure_cells(x, RATE)[0])) for x in noises
    ]


def _parts(generator: Generator, steps: int, count: int) -> list[range]:
    cuts = [0, *np.sort(generator.integers(steps, size=count - 1)), steps]
    return [range(*ends) for ends in pairwise(cuts) if ends[1] > ends[0]]


def example(generator: Generator, pieces: Bank, noises: Bank, steps: int, is_clean: bool) -> tuple[Array, ...]:
    """The planes, the log bounds, the true powers of the noise and of the music, and `is_clean`."""
    audio, floor, music = np.zeros((steps, STEP), np.float32), np.zeros((steps, 64)), np.zeros((2, steps, 64))
    for part in _parts(generator, steps, 1 + generator.poisson(steps / 50)):
        x, powers = pieces[generator.integers(len(pieces))]
        gain = np.float32(log_uniform(generator, 0.4, 1.5) * (generator.random() > 0.08))
        for done, step in enumerate(part):  # a short piece goes back and forth
            lap, at = divmod(done, PIECE_STEPS)
            at, direction = (PIECE_STEPS - 1 - at, -1) if lap % 2 else (at, 1)
            audio[step], music[:, step] = gain * x[at * STEP : (at + 1) * STEP][::direction], gain**2 * powers[:, at]
    snr_db = generator.uniform(55, 90) if is_clean else generator.uniform(0, 45)
    for part in _parts(generator, steps, generator.choice([1, 1, 1 + generator.poisson(steps / 30)])):
        if part.start == 0 or generator.random() < 0.6:
            x, powers = noises[generator.integers(len(noises))]
        gain = np.float32(10 ** (-(snr_db + generator.uniform(-8, 8)) / 20))
        audio[part] += gain * x.reshape(-1, STEP).take(part, 0, mode="wrap")
        floor[part] = gain**2 * powers
    level = np.full(steps, log_uniform(generator, 0.01, 0.1))
    if generator.random() < 0.2:  # a fade, or a leader
        length, lowest = generator.integers(1, steps // 2), generator.choice([1e-7, log_uniform(generator, 1e-4, 0.3)])
        level[:length] *= np.geomspace(lowest, 1, length) if generator.random() < 0.5 else lowest
        level = level[:: generator.choice([-1, 1])]
    x = (audio * level[:, None].astype(np.float32)).ravel()
    band = mixtures.copy_filter(generator, len(x))
    kept = level[:, None] ** 2 * (1 if band is None else pool(band[::steps] ** 2, STEP, RATE))
    rounding = generator.choice([0, 2.0**-16, 2.0**-24]) * generator.uniform(0.5, 1)
    x = mixtures.through(band, x) + np.float32(rounding) * np.resize(
        generator.standard_normal(37 * STEP // 8, np.float32), len(x)
    )
    (cells, frames), powers = (
        measure_cells(x, RATE),
        np.array([floor * kept + rounding**2 + SILENCE, *(music * kept)], np.float32),
    )
    if generator.random() < 0.15:  # a lower rate
        first = generator.integers(37, 60)
        cells[..., first:], powers[..., first:] = LOG_SILENCE, SILENCE
        frames = np.ascontiguousarray(frames[:, : int(centres_hz(RATE)[first - 1] * STEP / RATE)])
    planes, bounds = floor_evidence(cells, steady_noise(frames, RATE), RATE)
    return planes.astype(np.float16), bounds, *powers, np.array(is_clean)


def _examples(clips: Clips, seeds: range) -> list[tuple[Array, ...]]:
    generator = np.random.default_rng(seeds.start)
    is_speech = generator.random(len(seeds)) < SPEECH_SHARE
    banks = {flag: _banks(generator, clips, int(np.sum(is_speech == flag)), flag) for flag in (False, True)}
    lengths = generator.choice(list(LENGTH_SHARES), len(seeds), p=list(LENGTH_SHARES.values()))
    return [
        example(generator, *banks[flag], steps, generator.random() < CLEAN_SHARE)
        for flag, steps in zip(is_speech, lengths)
    ]


def _by_length(examples: list[tuple[Array, ...]]) -> list[list[Tensor]]:
    groups = ([each for each in examples if each[0].shape[1] == steps] for steps in LENGTH_SHARES)
    return [stacked(group) for group in groups if group]


def errors(model: nn.Module, planes: Tensor, bounds: Tensor, floor: Tensor, music: Tensor, typical: Tensor) -> Tensor:
    """For each example: the error of the log floor where it shows, and the log of what it adds to a Wiener filter's."""
    (offset, share), (weakest, whole) = model(planes.float()).unbind(1), bounds.unbind(1)
    guess = torch.minimum(weakest + share * (whole - weakest) + offset, whole + HIGHEST_OFFSET).exp()
    faintest = INAUDIBLE * (music @ WIDTHS).mean(1)[:, None, None] + SILENCE
    hidden = torch.where(guess > floor, *HIDDEN) * typical + 0.01 * faintest
    miss = ((guess + hidden) / (floor + hidden)).log()
    shown = nn.functional.smooth_l1_loss(miss, torch.zeros_like(miss), beta=0.2, reduction="none").mean((1, 2))
    excess = (guess - floor) * ((guess - floor) / (typical + torch.maximum(guess, floor)))
    wrong, whole = ((each @ WIDTHS).mean(1) for each in (excess, floor + faintest))
    return torch.stack([shown, (wrong / whole + 0.01).log()])


def _new_model() -> UNet:
    return UNet(PLANES, (24, 32, 48, 64), 2, sees_whole=True)


def _objective(model: nn.Module, clips: Clips, _: bool) -> LossAtStep:
    groups = _by_length(clips.examples("floor", EXAMPLES, _examples))
    counts = torch.tensor([float(len(group[0])) for group in groups])

    def loss_at(_: int) -> Tensor:
        *group, _is_clean = groups[torch.multinomial(counts, 1)]
        chosen = torch.randint(len(group[0]), (STEPS_PER_BATCH // group[2].shape[1],))
        shown, harmful = errors(model, *(part[chosen] for part in group)).mean(1)
        return shown + 0.2 * harmful

    return loss_at


def _validate(folder: Path, clips: Clips) -> Errors:
    model, groups = (
        load_graph(_new_model(), folder / FILE).eval(),
        _by_length(clips.examples("floor", CHECKS, _examples)),
    )
    batches = [batch for group in groups for batch in zip(*(part.split(32) for part in group))]
    shown, harmful = torch.cat([errors(model, *batch[:-1]) for batch in batches], 1)
    is_clean, harm_db = torch.cat([batch[-1] for batch in batches]), harmful * 10 / np.log(10)
    return {
        "harm to clean audio, dB": mean_of(harm_db[is_clean]),
        "harm to noisy audio, dB": mean_of(harm_db[~is_clean]),
        "error of the log floor in noisy audio": mean_of(shown[~is_clean]),
    }


NETWORK = Network(
    files=(FILE,),
    new_model=_new_model,
    load=lambda model, folder: load_graph(model, folder / FILE),
    export=lambda model, folder: save_graph(model, PLANES, folder / FILE),
    objective=_objective,
    validate=_validate,
    tolerances={"harm to noisy audio, dB": 0.02, "error of the log floor in noisy audio": 0.001},
    from_nothing=Schedule(1, 20_000, 2e-3),
    from_shipped=Schedule(0.36, 3000, 5e-4),
    shipped_share=0.5,
)
