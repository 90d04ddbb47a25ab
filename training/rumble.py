"""Train the network that tells rumble from bass, and says whether there is any.

Clean examples teach the verdict, and count for little in the shares: taught by them in full, a network refuses rumble
that is unlike its examples. Audio is channels by frames, at the separation's rate.
"""

from collections import deque
from functools import cache

import numpy as np
import soundfile
import torch
from scipy import fft, signal
from torch import nn

from benchmarks.machines import log_uniform, rumble
from restore_cli.analysis.low_noise.separation import BINS, OVERLAP, RATE, SIZE, TAPER, evidence, mid_and_side
from restore_cli.dsp.resample import resample
from restore_cli.dsp.stft import analyse
from training import mixtures
from training.optimiser import optimise
from training.unet import UNet, export

FRAMES = 2750  # which make 48 frames of tiles
STEPS, BATCH = 32400, 8
FRESH, REMEMBERED = 3, 600  # examples made at each step, and kept to draw from
CHECKS = 96
WIDTHS = (16, 32, 48)
CLIPS = {"music": 540, "score": 400, "drums": 160, "speech": 100}  # at most, of each family
CLEAN_SHARE, CLEAN_WEIGHT = 0.22, 0.04
LOUD_SHARE = 0.1  # of the rumble is above the music, as in a raw transfer of a cylinder
HERTZ, TIME = np.fft.rfftfreq(FRAMES, 1 / RATE) + 0.01, np.arange(FRAMES) / RATE


@cache
def basses(material):
    """The low band of each clip, as it is in a whole sound of unit power."""
    paths = [path for family, most in CLIPS.items() for path in material.family(family)[:most]]
    clips = (soundfile.read(path, 6 * mixtures.RATE, dtype="float32")[0] for path in paths)
    return [resample(clip.T, mixtures.RATE, RATE) / clip.std() for clip in clips if clip.any()]


@cache
def grooves(material):
    """Each recorded noise at many speeds. Slowed far down, its crackle stands in for thuds."""
    lows = [resample(noise.T, mixtures.RATE, 8 * RATE) for noise in material.noises()]
    speeds = [*np.geomspace(0.15, 0.5, 5), *np.geomspace(0.6, 1.8, 15)]
    return [resample(low - low.mean(axis=1, keepdims=True), 8 * RATE * speed, RATE) for low in lows for speed in speeds]


def _part(generator, sounds):
    sound = sounds[generator.integers(len(sounds))]
    sound = np.pad(sound, ((0, 0), (0, max(0, FRAMES - sound.shape[1]))), "reflect")
    return sound[:: generator.choice([1, -1]), generator.integers(sound.shape[1] - FRAMES + 1) :][:, :FRAMES]


def _filtered(x, gain):
    return fft.irfft(fft.rfft(x) * gain, FRAMES)


def _unit(x):
    return x / (x.std() + 1e-12)


def _line(generator, hertz):
    """Of unit power, wandering a little with each turn of the disc."""
    wander = log_uniform(generator, 0.01, 0.6) * np.sin(generator.uniform(0.3, 8) * TIME + generator.uniform(0, 6))
    phases = generator.uniform(0, 6) + generator.uniform(0, generator.choice([0, 0.5, 6]), (2, 1))
    return _unit(np.sin(2 * np.pi * hertz * TIME + wander + phases) * generator.uniform(0.4, 1, (2, 1)))


def music(generator, material, has_rumble):
    clips = basses(material)
    x = clips[generator.integers(len(clips))]
    if generator.random() < 0.6:
        x = resample(x, generator.integers(16, 25), 20)
    x = _part(generator, [x])
    if generator.random() < 0.25:
        x = (x + _part(generator, clips) * generator.uniform(0.3, 1)) * 0.83
    if generator.random() < 0.1:  # an organ's pedal, or a drone
        hertz = 27.5 * 2 ** (generator.integers(2 if has_rumble else -9, 24) / 12)
        partials = sum(_line(generator, k * hertz) * generator.random() / k for k in (2, 3))
        x = x + (_line(generator, hertz) + partials * generator.integers(2)) * log_uniform(generator, 0.15, 3)
    elif generator.random() < 0.08:  # a bass or a drum alone, with little above it
        x = _unit(_filtered(x, 1 / (1 + (HERTZ / generator.uniform(40, 120)) ** 2)))
    if generator.random() < 0.1:
        x = x * generator.permutation([1, generator.random()])[:, None]
    gain = mixtures.lumps(generator, HERTZ, 3) * (1 + generator.choice([0, 0, 0, 2]) / (1 + (HERTZ / 70) ** 2))
    # What a clip holds under 20 Hz is often rumble of its own. Were it always cut, any trace would pass for rumble.
    if generator.random() < (0.5 if has_rumble else 0.2):
        gain = gain / (1 + (generator.uniform(14, 26) / HERTZ) ** 6)
    y = _filtered(x, gain / np.hypot(1, (1 / HERTZ) ** 2))
    return y / np.sqrt(max(1 - x.var(), 0.05) + y.var())


def _unsteady(generator, x):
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


def _once_a_turn(generator, x):
    """A dent or a warp comes round again, as a drum does; but it shakes the arm, which rings under any drum."""
    turn = RATE * 60 / generator.choice([33.3, 45, 78, generator.uniform(90, 200)]) * generator.uniform(0.97, 1.03)
    since = (np.arange(FRAMES) + generator.uniform(0, turn)) % turn
    blow = np.exp(-since / turn / log_uniform(generator, 0.03, 1)) + log_uniform(generator, 0.02, 0.5)
    repeated = np.array([np.interp(since, np.arange(FRAMES), row) for row in x]) * blow
    return _unit(repeated) + _unit(x) * log_uniform(generator, 0.03, 0.7)


def noise(generator, material, is_loud):
    """Of unit power."""
    x, cut_hz = 0, generator.choice([3, generator.uniform(10, 50)], p=[0.6, 0.4])  # a preamplifier's filter
    is_unsteady = generator.random() < 0.55
    for _ in range(generator.choice([1, 1, 2])):
        kind = generator.choice(["recorded", "turntable", "plain"], p=[0.4, 0.35, 0.25])
        if kind == "plain":
            part = _filtered(generator.standard_normal((2, FRAMES)), np.hypot(HERTZ, 10) ** generator.uniform(-1, 0.5))
        elif kind == "recorded":
            walls = _part(generator, grooves(material))[:, :: generator.choice([1, -1])]
            if generator.random() < 0.3:
                walls = _unit(walls) + _unit(_part(generator, grooves(material))) * [[1], [-1]] * generator.random()
            part = _filtered(walls, np.hypot(HERTZ, 10) ** generator.uniform(-1.2, 0.4))
        else:
            part = rumble(FRAMES, RATE, generator).T
        part = _unsteady(generator, part) if is_unsteady else part
        gain = mixtures.lumps(generator, HERTZ, generator.uniform(0, 5), generator.uniform(0.3, 1.3))
        gain = gain / (1 + (HERTZ / log_uniform(generator, 55, 130)) ** generator.uniform(3, 9))
        gain = gain / np.hypot(1, (cut_hz / HERTZ) ** generator.uniform(2, 4))
        if generator.random() < (0.7 if is_loud else 0.1):  # the resonance of an arm
            peak_hz = generator.uniform(7, 25)
            part = _once_a_turn(generator, part) if cut_hz < peak_hz and generator.random() < 0.7 else part
            gain = gain / np.hypot(1 - (HERTZ / peak_hz) ** 2, HERTZ / peak_hz / generator.uniform(1, 6))
        x = x + _unit(_filtered(part, gain)) * generator.uniform(0.3, 1)
    x = _unit(x)
    if generator.random() < 0.15:  # a warp
        x = x + _unit(_filtered(generator.standard_normal(x.shape), 1 / (1 + (HERTZ / generator.uniform(1, 5)) ** 3)))
    if generator.random() < 0.35:
        mains = generator.choice([50, 60]) * (1 + generator.normal(0, generator.choice([0.002, 0.02])))
        x = x + _line(generator, mains) * log_uniform(generator, 0.15, 3)
    for _ in range(generator.poisson(0.4)):
        x = x + _line(generator, generator.uniform(15, 80)) * log_uniform(generator, 0.1, 1)
    if generator.random() < 0.25:  # a mono cartridge
        return _unit(x[[0, 0]])
    return _unit(x * generator.uniform(generator.choice([0.4, 1]), 1, (2, 1)))


def example(generator, material):
    """Planes; the tiles heard, their lines and their rumble, as pairs of reals; and whether there is rumble."""
    has_rumble, channels = generator.random() > CLEAN_SHARE, generator.choice([1, 2, 2])
    is_loud = generator.random() < LOUD_SHARE
    size = 10 ** ((generator.uniform(-4, 20) if is_loud else generator.triangular(-28, -16, 0)) / 20) * has_rumble
    unwanted = noise(generator, material, is_loud) * size if has_rumble else np.zeros((2, FRAMES))
    heard = music(generator, material, has_rumble) + unwanted
    heard, unwanted = (x[:channels] / np.hypot(1, size) for x in (heard, unwanted))
    spectra, lines, planes = evidence(mid_and_side(heard))
    truth = analyse(mid_and_side(unwanted), SIZE, OVERLAP, 2)[..., :BINS]
    tiles = np.array([spectra, lines, truth], np.complex64) * TAPER.astype(np.float32)
    return planes, np.stack([tiles.real, tiles.imag], axis=1), np.float32(has_rumble)


def losses(model, examples):
    """The error that is left in dB of the rumble, the harm to clean music, and the verdict's cross entropy."""
    planes, tiles, has_rumble = (torch.from_numpy(np.array(part)) for part in zip(*examples))
    outputs, (spectra, lines, truth) = model(planes), tiles.unbind(1)
    shares, trust = outputs[:, None, :4].sigmoid().chunk(2, dim=2)
    errors = (torch.lerp(trust * lines, spectra, shares) - truth).square().flatten(1).sum(1)
    before = truth.square().flatten(1).sum(1) + (1 - has_rumble) * 0.01 * planes.shape[2] * SIZE / 2
    left_db = 10 * torch.log10(errors / before + 0.01 + 0.1 * (1 - has_rumble))
    verdict = nn.functional.binary_cross_entropy_with_logits(outputs[:, 4].mean((1, 2)), has_rumble)
    return torch.stack([(left_db * has_rumble).mean(), (left_db * (1 - has_rumble)).mean(), verdict])


def train(learned, held_out, checkpoint):
    generator = np.random.default_rng(0)
    checks = [example(generator, held_out) for _ in range(CHECKS)]
    recent = deque((example(generator, learned) for _ in range(10 * BATCH)), REMEMBERED)
    torch.manual_seed(0)
    model = UNet(len(checks[0][0]), WIDTHS, 5)

    def loss_at(_):
        recent.extend(example(generator, learned) for _ in range(FRESH))
        batch = [recent[index] for index in generator.integers(len(recent), size=BATCH)]
        return losses(model.train(), batch) @ torch.tensor([1, CLEAN_WEIGHT, 3])

    def check():
        export("rumble", model.eval(), torch.from_numpy(checks[0][0][None]))
        return losses(model, checks).numpy().round(3)

    optimise(model, loss_at, STEPS, 5e-3, check, checkpoint)
