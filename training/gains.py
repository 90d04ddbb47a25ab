"""Train the network that sets the gains of hiss removal.

The loss is the error left in the waveform, flat and A-weighted, and what the ear hears of it. The floor is that of the
shipped network, so that the gains learn to make up for its errors.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from restore_cli.stages.hiss.bands import LEAST_BANDS, spread, spreading, step_frames
from restore_cli.stages.hiss.floor import estimate_floor, measure_cells, printed_floor, without_cliffs, without_rumble
from restore_cli.stages.hiss.gains import (
    FRAME_UNITS,
    OVERLAP,
    VOICE_UNITS,
    Tiles,
    filtered,
    gain_evidence,
    spectra_of,
    switches,
)
from restore_cli.stages.hiss.noise import Noise
from restore_cli.stages.hiss.separation import PILOT_UNITS, closed_form
from restore_cli.stages.hiss.steady import BARE_SHARE, LOG_POWER, SteadyNoise, steady_noise
from training import ear, mixtures, scenes
from training.clips import Array, Clips
from training.network import Errors, LossAtStep, Network, Schedule, mean_of
from training.recordings import RATE
from training.unet import UNet, load_graph, save_graph

FILE = "gains.onnx"
PLANES, HINTS = 16, 7
STEP = step_frames(RATE)
# A scene is long enough for its floor to be estimated, and is cut into examples.
SCENE_STEP_SHARES, NOISE_STEPS, EXAMPLE_STEPS = {8: 0.2, 16: 0.3, 24: 0.25, 40: 0.25}, 48, 8
SCENES_PER_NOISE = 4
SPEECH_SHARE, SPEECH_MACHINE_SHARE, MUSIC_MACHINE_SHARE = 0.33, 0.5, 0.16
# An example costs nearly as much to make as to learn from, so batches are drawn from the latest ones.
CHECKS, BATCH, NEW_EXAMPLES, KEPT_EXAMPLES = 360, 6, 2, 200
SCORED = slice(STEP // 2, -STEP // 2)
LOUDNESS = np.float32(0.05)
LOSS_WEIGHTS = torch.tensor([0.25, 0.75, 0.45, 8.0])  # of the four `errors`
# The terms that training starts from, and their scales: the bias, and the slopes for the detail and each plane of logs.
WIENER = torch.tensor([0.0, 0.0, 0.0, 0.5, 0.0, 0.0]).view(-1, 1, 1)
TERM_SCALES = torch.tensor([1.0, 0.25, 0.25, 0.25, 0.25, 0.25]).view(-1, 1, 1)
TERM_COUNTS = [5 + (units == VOICE_UNITS) for units in FRAME_UNITS]


class Gains(nn.Module):
    """For each frame length: the terms of the exponent, and half its share; by frames by bands."""

    def __init__(self) -> None:
        super().__init__()
        self.unet = UNet(PLANES, (32, 48, 64, 96), sum(TERM_COUNTS) + len(FRAME_UNITS), HINTS, sees_whole=True)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        *outputs, shares = self.unet(planes).split([*TERM_COUNTS, len(FRAME_UNITS)], 1)
        short, middle, long = (
            torch.cat([WIENER[:terms] + TERM_SCALES[:terms] * own, share], 1)
            for terms, own, share in zip(TERM_COUNTS, outputs, (shares.softmax(1) / 2).split(1, 1))
        )
        short = nn.functional.interpolate(short, scale_factor=(4.0, 1.0), mode="bilinear").roll(-2, 2)
        return short, middle, nn.functional.avg_pool2d(long, (5, 1), (4, 1), (2, 0), count_include_pad=False)


class Example(NamedTuple):
    planes: Array
    views: list[Tiles]
    truth: Tensor
    wanted: Tensor  # the truth's `ear.powers`
    noise: Tensor  # the noise's, summed over time
    is_speech: bool


@lru_cache(16)
def _noise(clips: Clips, number: int, is_machine: bool, is_speech: bool) -> Array:
    return scenes.any_noise(np.random.default_rng([number, 1]), clips, NOISE_STEPS * STEP, 2, is_machine, is_speech)


def _noise_under(generator: Generator, clips: Clips, seed: int, sound: Array, is_speech: bool) -> Array:
    machine_share = SPEECH_MACHINE_SHARE if is_speech else MUSIC_MACHINE_SHARE
    is_machine, (channels, frames) = bool(generator.random() < machine_share), sound.shape
    noise = _noise(clips, seed // (2 * SCENES_PER_NOISE), is_machine, is_machine and is_speech)[:channels]
    noise = noise[:, generator.integers(noise.shape[1] - frames) :][:, :frames]
    hertz = mixtures.bin_hertz(frames)
    if generator.random() < 0.14:  # an edit, after which the level is another
        noise = noise * np.where(np.arange(frames) < generator.integers(frames), 1, generator.uniform(0.2, 1))
    snr_db = generator.uniform(0, 24 if is_speech else 27)
    snr_db = generator.uniform(25, 50) if not is_speech and generator.random() < 0.22 else snr_db
    noise = mixtures.filtered(noise.astype(np.float32), mixtures.random_equaliser(generator, hertz, 2))
    return np.asarray(noise * (LOUDNESS * 10 ** (-snr_db / 20) / mixtures.loudness(noise)), np.float32)


def _estimate(generator: Generator, y: Array, noise: Array) -> Noise:
    """As the stage makes it: blind, from a print, or blind in a recording with long pauses elsewhere."""
    manner = generator.choice(["blind", "print", "pauses"], p=[0.77, 0.08, 0.15])
    floors, steadies = [], []
    for own, bare in zip(y, noise):
        cells, frames = measure_cells(bare if manner == "print" else own, RATE)
        steadies.append(steady_noise(measure_cells(bare, RATE)[1] if manner == "pauses" else frames, RATE))
        floors.append(printed_floor(cells)[None] if manner == "print" else estimate_floor(cells, steadies[-1], RATE))
    # The floor's network has met these recordings, so it errs more on others.
    errors = np.interp(
        np.arange(LEAST_BANDS), np.linspace(0, LEAST_BANDS, 9), generator.normal(size=9) + generator.normal()
    )
    floor = np.mean(floors, axis=0) * np.exp(generator.exponential(0.1) * errors, dtype=np.float32)
    floor = np.broadcast_to(without_cliffs(floor, RATE), (y.shape[1] // STEP, LEAST_BANDS))
    steady = SteadyNoise(*(np.mean(each, axis=0) for each in zip(*steadies)))
    if manner == "blind" and generator.random() < 0.25:
        # In a compilation, or with a leader or a fade, the steady noise is that of a quieter part.
        steady.bands[LOG_POWER] -= np.linspace(generator.uniform(0, 3.5), generator.uniform(0, 3.5), LEAST_BANDS)
        steady.bands[BARE_SHARE] *= generator.uniform(0.2, 0.8)
    return Noise(floor, steady, RATE)


def _scene(clips: Clips, seed: int) -> Iterator[Example]:
    generator = np.random.default_rng([seed, 0])
    frames = STEP * generator.choice(list(SCENE_STEP_SHARES), p=list(SCENE_STEP_SHARES.values()))
    is_speech = bool(generator.random() < SPEECH_SHARE)
    channels = 1 + (generator.random() < (0.08 if is_speech else 0.25))
    sound = LOUDNESS * scenes.programme(generator, clips, frames, channels, is_speech)
    if is_speech and generator.random() < 0.75:
        sound += LOUDNESS * scenes.room_tone(generator, frames)
    noise, copied = _noise_under(generator, clips, seed, sound, is_speech), mixtures.copy_filter(generator, frames)
    sound, noise = (mixtures.through(copied, x) for x in (sound, noise))
    if generator.random() < 0.28:
        noise = mixtures.with_holes(generator, noise)
    noise += np.float32(10 ** generator.uniform(-7.5, -5)) * generator.standard_normal(noise.shape, np.float32)
    y = sound + noise
    if generator.random() < 0.1:
        y += mixtures.modulation_noise(generator, sound)
    if not is_speech and generator.random() < 0.6 and mixtures.is_dull(sound):
        y += mixtures.mistracking(generator, sound, noise)
    estimate = _estimate(generator, y := np.ascontiguousarray(y), noise)
    if generator.random() < 0.3:  # the low end stays unless the judge of rumble agrees
        estimate = Noise(without_rumble(estimate.floor, RATE), estimate.steady, RATE)
        sound = sound + mixtures.filtered(noise, 1 / (1 + (mixtures.bin_hertz(frames) / 55) ** 6))
    views, planes = gain_evidence(y, closed_form(y, estimate, PILOT_UNITS), estimate)
    parts = frames // (EXAMPLE_STEPS * STEP)
    cut = [zip(np.split(each.spectra, parts, 1), np.split(each.logs, parts, 1)) for each in views]
    for own, truth, heard, *tiles in zip(*(np.split(each, parts, 1) for each in (planes, sound, y)), *cut):
        wanted, unwanted = (ear.powers(torch.from_numpy(x[:, SCORED])) for x in (truth, heard - truth))
        own_views = [Tiles(x.copy(), logs.copy(), view.log_detail) for (x, logs), view in zip(tiles, views)]
        yield Example(own.copy(), own_views, torch.tensor(truth[:, SCORED]), wanted, unwanted.sum(0), is_speech)


def examples(clips: Clips, first_seed: int = 0) -> Iterator[Example]:
    return (example for seed in count(first_seed) for example in _scene(clips, seed))


class Filter(torch.autograd.Function):
    """From one frame length's terms to its share of the sound, by the product's own kernels.

    The gradient takes one more analysis, which is far quicker than going back through each step.
    """

    @staticmethod
    def forward(context: Any, terms: Tensor, tiles: Tiles) -> Tensor:
        own = np.ascontiguousarray(terms.detach().numpy())
        context.tiles, context.half_share, context.switched = tiles, own[-1], switches(tiles, own, RATE)
        return torch.from_numpy(filtered(tiles.spectra.copy(), context.switched, own[-1], RATE))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        tiles, switched = context.tiles, context.switched
        pull = spectra_of(gradient.numpy(), tiles.size)
        pull *= tiles.spectra.conj()
        by_share = pull.real.sum(axis=0) * np.float32(2 / OVERLAP) * (1 + switched)
        by_exponent = by_share * (1 - switched) * spread(context.half_share, tiles.size, RATE)
        by_terms = [by_exponent, *(by_exponent * log for log in (tiles.log_detail, *tiles.logs)), by_share]
        return torch.from_numpy(np.array([spreading(tiles.size, RATE).to_bands(each) for each in by_terms])), None


def errors(model: nn.Module, batch: Sequence[Example]) -> Tensor:
    """For each example: the changes in flat and in A-weighted error, in decibels, and the two `ear.differences`."""
    all_terms, rows = model(torch.from_numpy(np.array([each.planes for each in batch]))), []
    for example, *terms in zip(batch, *all_terms):
        sound = torch.stack([Filter.apply(*each) for each in zip(terms, example.views)]).sum(0)[:, SCORED]
        left = ear.powers(sound - example.truth).sum(0)
        changes = (
            10 * ((left @ weights) / (example.noise @ weights) + 0.003).log10()
            for weights in ((ear.A_POWERS > 0) * 1.0, ear.A_POWERS)
        )
        programme_power = float(LOUDNESS) ** 2 * 2 / len(sound)
        rows.append(torch.stack([*changes, *ear.differences(ear.powers(sound), example.wanted, programme_power)]))
    return torch.stack(rows)


def _objective(model: nn.Module, clips: Clips, _: bool) -> LossAtStep:
    latest, source = deque[Example](maxlen=clips.scaled(KEPT_EXAMPLES)), None

    def loss_at(step: int) -> Tensor:
        nonlocal source
        source = source or examples(clips, 2 * step)  # a run that goes on from a checkpoint meets new scenes
        latest.extend(islice(source, NEW_EXAMPLES if latest else latest.maxlen))
        return (errors(model, [latest[index] for index in torch.randint(len(latest), (BATCH,))]) @ LOSS_WEIGHTS).mean()

    return loss_at


def _validate(folder: Path, clips: Clips) -> Errors:
    model = load_graph(Gains(), folder / FILE).eval()
    scored = [(errors(model, [each]), each.is_speech) for each in islice(examples(clips), clips.scaled(CHECKS))]
    rows, is_speech = torch.cat([row for row, _ in scored]), torch.tensor([flag for _, flag in scored])
    found = {"loss": mean_of(rows @ LOSS_WEIGHTS)}
    for name, own in (("music", rows[~is_speech]), ("speech", rows[is_speech])):
        found |= {f"A-weighted error of {name}, dB": mean_of(own[:, 1]), f"levels of {name}, dB": mean_of(own[:, 2])}
    return found


NETWORK = Network(
    files=(FILE,),
    new_model=Gains,
    load=lambda model, folder: load_graph(model, folder / FILE),
    export=lambda model, folder: save_graph(model, PLANES + HINTS, folder / FILE),
    objective=_objective,
    validate=_validate,
    tolerances={
        f"{error} of {name}, dB": 0.02 for error in ("A-weighted error", "levels") for name in ("music", "speech")
    },
    from_nothing=Schedule(1, 50_000, 2e-3),
    from_shipped=Schedule(1, 20_000, 1.2e-3),
)
