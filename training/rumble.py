"""Train the network that tells rumble from bass, and says whether there is any.

Examples without rumble teach the verdict, but count for little in the separation. If they count in full, the network
leaves any rumble that is unlike its examples.
Audio is channels by frames, at the separation's rate.
"""

from collections import deque
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from scipy import fft, signal
from torch import Tensor, nn

from benchmarks.machines import log_uniform, rumble
from restore_cli.analysis.low_noise.separation import BINS, OVERLAP, RATE, SIZE, TAPER, evidence, mid_and_side
from restore_cli.dsp.resample import resample
from restore_cli.dsp.stft import analyse
from training import mixtures, recordings
from training.clips import Array, Clips
from training.layers import stacked
from training.network import Errors, LossAtStep, Network, Schedule, mean_of
from training.unet import UNet, load_graph, save_graph

FILE = "rumble.onnx"
FRAMES = 2750  # which make 48 frames of tiles
BATCH, FRESH, REMEMBERED = 8, 3, 600  # examples that are learned from, made and kept at each step
BASSES, BASS_SECONDS, CHECKS = 2400, 7, 800
FAMILY_SHARES = {"orchestral": 15, "electronic": 26, "rock": 12, "lossless": 7, "medley": 15, "chords": 7, "speech": 7}
FAMILY_SHARES |= {"drums": 10, "synthesiser": 1}
CLEAN_SHARE, CLEAN_WEIGHT = 0.3, 0.04
# Added to the verdict after training. It was chosen on the `check` split, so that misses stay near 2%.
ADDED_LOG_ODDS = 1.0
LOUD_SHARE = 0.1  # of the rumble is above the music, as in a raw transfer of a cylinder
HERTZ, TIME = np.fft.rfftfreq(FRAMES, 1 / RATE) + 0.01, np.arange(FRAMES) / RATE


def _low_bands(clips: Clips, seeds: range) -> list[Array]:
    frames = BASS_SECONDS * recordings.RATE
    sounds = (clips.clip(np.random.default_rng((5, seed)), frames, FAMILY_SHARES) for seed in seeds)
    return [resample(sound.T, recordings.RATE, RATE) / sound.std() for sound in sounds if sound.any()]


@cache
def basses(clips: Clips) -> list[Array]:
    """The low bands of many clips, each as it is in a whole sound of unit power."""
    return clips.examples("rumble", BASSES if clips.split == "learn" else CHECKS // 2, _low_bands)


@cache
def grooves(clips: Clips) -> list[Array]:
    """Each recorded noise at many speeds. Slowed far down, its crackle stands in for thuds."""
    lows = [resample(noise.T, recordings.RATE, 8 * RATE) for noise in clips.noises]
    speeds = [*np.geomspace(0.15, 0.5, 5), *np.geomspace(0.6, 1.8, 15)]
    return [resample(low - low.mean(axis=1, keepdims=True), 8 * RATE * speed, RATE) for low in lows for speed in speeds]


def _part(generator: Generator, sounds: list[Array]) -> Array:
    sound = sounds[generator.integers(len(sounds))]
    sound = np.pad(sound, ((0, 0), (0, max(0, FRAMES - sound.shape[1]))), "reflect")
    return sound[:: generator.choice([1, -1]), generator.integers(sound.shape[1] - FRAMES + 1) :][:, :FRAMES]


def _filtered(x: Array, gain: Array) -> Array:
    return np.asarray(fft.irfft(fft.rfft(x) * gain, FRAMES))


def _unit(x: Array) -> Array:
    return np.asarray(x / (x.std() + 1e-12))


def _line(generator: Generator, hertz: float) -> Array:
    """Of unit power, wandering a little with each turn of the disc."""
    wander = log_uniform(generator, 0.01, 0.6) * np.sin(generator.uniform(0.3, 8) * TIME + generator.uniform(0, 6))
    phases = generator.uniform(0, 6) + generator.uniform(0, generator.choice([0, 0.5, 6]), (2, 1))
    return _unit(np.sin(2 * np.pi * hertz * TIME + wander + phases) * generator.uniform(0.4, 1, (2, 1)))


def music(generator: Generator, clips: Clips, has_rumble: bool) -> Array:
    sounds = basses(clips)
    x = sounds[generator.integers(len(sounds))]
    if generator.random() < 0.6:
        x = resample(x, int(generator.integers(16, 25)), 20)
    x = _part(generator, [x])
    if generator.random() < 0.25:
        x = (x + _part(generator, sounds) * generator.uniform(0.3, 1)) * 0.83
    if generator.random() < 0.1:  # an organ's pedal, or a drone
        hertz = 27.5 * 2 ** (generator.integers(2 if has_rumble else -9, 24) / 12)
        partials = sum(_line(generator, k * hertz) * generator.random() / k for k in (2, 3))
        x = x + (_line(generator, hertz) + partials * generator.integers(2)) * log_uniform(generator, 0.15, 3)
    elif generator.random() < 0.08:  # a bass or a drum alone, with little above it
        x = _unit(_filtered(x, 1 / (1 + (HERTZ / generator.uniform(40, 120)) ** 2)))
    if generator.random() < 0.1:
        x = x * generator.permutation([1, generator.random()])[:, None]
    gain = mixtures.random_equaliser(generator, HERTZ, 3) * (
        1 + generator.choice([0, 0, 0, 2]) / (1 + (HERTZ / 70) ** 2)
    )
    # What a clip holds under 20 Hz is often rumble of its own. Were it always cut, any trace would pass for rumble.
    if generator.random() < (0.5 if has_rumble else 0.2):
        gain = gain / (1 + (generator.uniform(14, 26) / HERTZ) ** 6)
    y = _filtered(x, gain / np.hypot(1, (1 / HERTZ) ** 2))
    return np.asarray(y / np.sqrt(max(1 - x.var(), 0.05) + y.var()))


def _unsteady(generator: Generator, x: Array) -> Array:
    """With swells, or the thuds that pops leave in the low band, or both."""
    kind = generator.integers(3)
    if kind != 0:
        knots = np.arange(0, TIME[-1] + 2, log_uniform(generator, 0.05, 2))
        x = x * np.exp(np.interp(TIME, knots, generator.normal(0, generator.uniform(0.3, 1.2), len(knots))))
    if kind != 1:
        count, pops = int(log_uniform(generator, 1, 60)), np.zeros((2, FRAMES))
        sizes = generator.normal(0, generator.choice([0.1, 1]), (2, count)) + generator.choice([-1, 1], count)
        pops[:, generator.integers(FRAMES, size=count)] = sizes * generator.lognormal(0, 1, count)
        # They ring as a pickup does, after the blow.
        poles = signal.butter(generator.integers(1, 3), np.sort(generator.uniform([3, 20], [60, 200])), "band", fs=RATE)
        x = _unit(x) + _unit(signal.lfilter(*poles, pops)) * log_uniform(generator, 0.5, 5)
    return x


def _once_a_turn(generator: Generator, x: Array) -> Array:
    """A dent or a warp comes round again, as a drum does; but it shakes the arm, which rings under any drum."""
    turn = RATE * 60 / generator.choice([33.3, 45, 78, generator.uniform(90, 200)]) * generator.uniform(0.97, 1.03)
    since = (np.arange(FRAMES) + generator.uniform(0, turn)) % turn
    blow = np.exp(-since / turn / log_uniform(generator, 0.03, 1)) + log_uniform(generator, 0.02, 0.5)
    repeated = np.array([np.interp(since, np.arange(FRAMES), row) for row in x]) * blow
    return _unit(repeated) + _unit(x) * log_uniform(generator, 0.03, 0.7)


def noise(generator: Generator, clips: Clips, is_loud: bool) -> Array:
    """Of unit power."""
    x: Array = np.zeros((2, FRAMES))
    cut_hz = generator.choice([3, generator.uniform(10, 50)], p=[0.6, 0.4])  # a preamplifier's filter
    is_unsteady = generator.random() < 0.55
    for _ in range(generator.choice([1, 1, 2])):
        kind = generator.choice(["recorded", "turntable", "plain"], p=[0.4, 0.35, 0.25])
        if kind == "plain":
            part = _filtered(generator.standard_normal((2, FRAMES)), np.hypot(HERTZ, 10) ** generator.uniform(-1, 0.5))
        elif kind == "recorded":
            walls = _part(generator, grooves(clips))[:, :: generator.choice([1, -1])]
            if generator.random() < 0.3:
                walls = _unit(walls) + _unit(_part(generator, grooves(clips))) * [[1], [-1]] * generator.random()
            part = _filtered(walls, np.hypot(HERTZ, 10) ** generator.uniform(-1.2, 0.4))
        else:
            part = rumble(FRAMES, RATE, generator).T
        part = _unsteady(generator, part) if is_unsteady else part
        gain = mixtures.random_equaliser(generator, HERTZ, generator.uniform(0, 5), generator.uniform(0.3, 1.3))
        gain = gain / (1 + (HERTZ / log_uniform(generator, 55, 130)) ** generator.uniform(3, 9))
        gain = gain / np.hypot(1, (cut_hz / HERTZ) ** generator.uniform(2, 4))
        if generator.random() < (0.7 if is_loud else 0.1):  # the resonance of an arm
            peak_hz = generator.uniform(7, 25)
            part = _once_a_turn(generator, part) if cut_hz < peak_hz and generator.random() < 0.7 else part
            gain = gain / np.hypot(1 - (HERTZ / peak_hz) ** 2, HERTZ / peak_hz / generator.uniform(1, 6))
        x = x + _unit(_filtered(part, gain)) * generator.uniform(0.3, 1)
    x = _unit(x)
    if generator.random() < 0.15:  # a warp
        x = x + _unit(
            _filtered(generator.standard_normal((2, FRAMES)), 1 / (1 + (HERTZ / generator.uniform(1, 5)) ** 3))
        )
    if generator.random() < 0.35:
        mains = generator.choice([50, 60]) * (1 + generator.normal(0, generator.choice([0.002, 0.02])))
        x = x + _line(generator, mains) * log_uniform(generator, 0.15, 3)
    for _ in range(generator.poisson(0.4)):
        x = x + _line(generator, generator.uniform(15, 80)) * log_uniform(generator, 0.1, 1)
    if generator.random() < 0.25:  # a mono cartridge
        return _unit(x[[0, 0]])
    return _unit(x * generator.uniform(generator.choice([0.4, 1]), 1, (2, 1)))


def example(generator: Generator, clips: Clips) -> tuple[Array, ...]:
    """Planes; the tiles heard, their lines and their rumble, as pairs of reals; and whether there is rumble."""
    has_rumble, channels = generator.random() > CLEAN_SHARE, generator.choice([1, 2, 2])
    is_loud = generator.random() < LOUD_SHARE
    size = 10 ** ((generator.uniform(-4, 20) if is_loud else generator.triangular(-28, -16, 0)) / 20) * has_rumble
    unwanted = noise(generator, clips, is_loud) * size if has_rumble else np.zeros((2, FRAMES))
    heard = music(generator, clips, has_rumble) + unwanted
    heard, unwanted = (x[:channels] / np.hypot(1, size) for x in (heard, unwanted))
    spectra, lines, planes = evidence(mid_and_side(heard))
    truth = analyse(mid_and_side(unwanted), SIZE, OVERLAP, 2)[..., :BINS]
    tiles = np.array([spectra, lines, truth], np.complex64) * TAPER.astype(np.float32)
    return planes, np.stack([tiles.real, tiles.imag], axis=1), np.array(has_rumble, np.float32)


def _judged(model: nn.Module, examples: Sequence[tuple[Array, ...]]) -> tuple[Tensor, Tensor, Tensor]:
    """For each example: the error left, the log odds of rumble, and whether it has any.

    The error is in dB against the rumble; or, where there is none, against a hundredth of the music's power.
    """
    planes, tiles, has_rumble = stacked(examples)
    outputs, (spectra, lines, truth) = model(planes), tiles.unbind(1)
    shares, trust = outputs[:, None, :4].sigmoid().chunk(2, dim=2)
    errors = (torch.lerp(trust * lines, spectra, shares) - truth).square().flatten(1).sum(1)
    before = truth.square().flatten(1).sum(1) + (1 - has_rumble) * 0.01 * planes.shape[2] * SIZE / 2
    return 10 * torch.log10(errors / before + 0.01 + 0.1 * (1 - has_rumble)), outputs[:, 4].mean((1, 2)), has_rumble


def _new_model() -> UNet:
    return UNet(17, (16, 32, 48), 5)


def _objective(model: nn.Module, clips: Clips, _: bool) -> LossAtStep:
    generator = np.random.default_rng(0)
    recent = deque((example(generator, clips) for _ in range(clips.scaled(REMEMBERED // 2))), REMEMBERED)

    def loss_at(step: int) -> Tensor:
        generator = np.random.default_rng(step)
        recent.extend(example(generator, clips) for _ in range(FRESH))
        left_db, log_odds, has_rumble = _judged(model, [recent[i] for i in generator.integers(len(recent), size=BATCH)])
        verdict = nn.functional.binary_cross_entropy_with_logits(log_odds, has_rumble)
        return (left_db * (has_rumble + CLEAN_WEIGHT * (1 - has_rumble))).mean() + 3 * verdict

    return loss_at


def _calibrate(model: UNet) -> None:
    model.last.bias.data[4] += ADDED_LOG_ODDS


def _validate(folder: Path, clips: Clips) -> Errors:
    model, generator = load_graph(_new_model(), folder / FILE).eval(), np.random.default_rng(0)
    judged = [torch.stack(_judged(model, [example(generator, clips)])) for _ in range(clips.scaled(CHECKS))]
    left_db, log_odds, truth = torch.cat(judged, 1)
    return {
        "cross entropy": float(nn.functional.binary_cross_entropy_with_logits(log_odds, truth)),
        "share of clean clips taken": mean_of(log_odds[truth == 0] > 0),
        "share of rumble missed": mean_of(log_odds[truth > 0] <= 0),
        "rumble left, dB": mean_of(left_db[truth > 0]),
    }


NETWORK = Network(
    files=(FILE,),
    new_model=_new_model,
    load=lambda model, folder: load_graph(model, folder / FILE),
    export=lambda model, folder: save_graph(model, 17, folder / FILE),
    objective=_objective,
    validate=_validate,
    tolerances={"share of clean clips taken": 0, "share of rumble missed": 0.01, "rumble left, dB": 0.02},
    from_nothing=Schedule(1, 32_400, 5e-3),
    from_shipped=Schedule(0.5, 2500, 5e-4),
    calibrate=_calibrate,
)
