"""Train the network that gives the share of each low tile that is rumble.

Every example has rumble. A network that was also shown clean music learned to refuse recorded rumble.
"""

import numpy as np
import torch
from scipy import signal
from torch import nn

from benchmarks.machines import rumble
from restore_cli.dsp.resample import resample
from restore_cli.dsp.stft import analyse, power_of
from restore_cli.stages.rumble.separation import BINS, OVERLAP, RATE, SIZE, evidence, extended, turned
from training.layers import save
from training.mixtures import RATE as CLIP_RATE
from training.optimiser import optimise

CLIPS, CHECKS, SECONDS = 2400, 200, 6
STEPS, BATCH = 12_000, 1024
TILES = 500  # from each version of a clip
INFRASOUND = signal.butter(4, 18, "highpass", fs=RATE, output="sos")


def examples(material, seed):
    """Tiles of a clip with each of two rumbles; for each, the best share to take, and its weight."""
    generator = np.random.default_rng(seed)
    audio = material.clip(generator, SECONDS * CLIP_RATE)
    if not audio.any():
        return []
    low = resample(audio.T, CLIP_RATE, RATE) / audio.std()
    low, versions = signal.sosfiltfilt(INFRASOUND, low), []
    for _ in range(2):
        channels = generator.choice([1, 2])
        size = 10 ** generator.uniform(-1.4, -0.3)
        noise = rumble(low.shape[1], RATE, generator).T[:channels] * size
        spectra, rows = evidence(extended(turned(low[:channels] + noise)))
        heard, unwanted = spectra[..., :BINS], analyse(extended(turned(noise)), SIZE, OVERLAP, 2)[..., :BINS]
        power = power_of(heard).ravel() + 1e-20
        shares = (unwanted * heard.conj()).real.ravel() / power
        # In effect the error is in dB: it counts against what a good estimate would leave.
        left = np.minimum(power_of(unwanted), power_of(heard - unwanted)).sum() + 0.04 * power_of(unwanted).sum()
        weights = power / left
        chances = np.sqrt(weights) / np.sqrt(weights).sum()
        chosen = generator.choice(len(power), TILES, p=chances)
        targets = np.column_stack([shares[chosen], weights[chosen] / chances[chosen]])
        versions.append((rows.reshape(len(power), -1)[chosen].astype(np.float16), targets.astype(np.float32)))
    return versions


def loss(outputs, targets):
    """The weighted error, softened so that one loud tile does not rule a batch."""
    errors = targets[:, 1] * (outputs[:, 0].sigmoid() - targets[:, 0]) ** 2
    return 10 * torch.log1p(errors / 10).mean()


def _tensors(material, count):
    versions = (each for seed in range(count) for each in examples(material, seed))
    return [torch.from_numpy(np.concatenate(part)) for part in zip(*versions)]


def train(learned, held_out, checkpoint):
    (rows, targets), check = _tensors(learned, CLIPS), _tensors(held_out, CHECKS)
    torch.manual_seed(0)
    linears = [nn.Linear(*sizes) for sizes in ((rows.shape[1], 64), (64, 48), (48, 32), (32, 1))]
    model = nn.Sequential(*[module for each in linears for module in (each, nn.ReLU())][:-1])

    def loss_at(_):
        batch = torch.randint(len(rows), (BATCH,))
        return loss(model(rows[batch].float()), targets[batch])

    def score():
        save("rumble", [(each.weight, each.bias) for each in linears])
        return loss(model(check[0].float()), check[1])

    optimise(model, loss_at, STEPS, 3e-3, score, checkpoint)
