"""Train the network that gives the share of each low tile that is rumble.

Every example has rumble. A network that was also shown clean music learned to refuse recorded rumble.

usage: OPENBLAS_NUM_THREADS=1 python -m training.rumble MUSIC_FOLDER
"""

import sys

import numpy as np
import soundfile
import torch
from scipy import signal
from torch import nn

from benchmarks.machines import rumble
from restore_cli.dsp.resample import resample
from restore_cli.dsp.stft import analyse, power_of
from restore_cli.stages.rumble.separation import BINS, OVERLAP, RATE, SIZE, evidence, extended, turned
from training.fitting import gather, optimise, save

STEPS, BATCH = 12_000, 1024
TILES = 500  # from each version of a clip
INFRASOUND = signal.butter(4, 18, "highpass", fs=RATE, output="sos")


def examples(path, seed):
    """Tiles of a clip with each of two rumbles; for each, the best share to take, and its weight."""
    generator, (audio, rate) = np.random.default_rng(seed), soundfile.read(path, dtype="float32", always_2d=True)
    if len(audio) < 3 * rate or not audio.any():
        return None
    low = resample(audio.T[[0, -1]], rate * generator.uniform(0.85, 1.25), RATE) / audio.std()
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
    return [np.concatenate(part) for part in zip(*versions)]


def loss(outputs, targets):
    """The weighted error, softened so that one loud tile does not rule a batch."""
    errors = targets[:, 1] * (outputs[:, 0].sigmoid() - targets[:, 0]) ** 2
    return 10 * torch.log1p(errors / 10).mean()


def train(sets):
    (rows, targets), check = ([torch.from_numpy(np.concatenate(part)) for part in zip(*each)] for each in sets)
    torch.manual_seed(0)
    linears = [nn.Linear(*sizes) for sizes in ((rows.shape[1], 64), (64, 48), (48, 32), (32, 1))]
    model = nn.Sequential(*[module for each in linears for module in (each, nn.ReLU())][:-1])

    def loss_at(_):
        batch = torch.randint(len(rows), (BATCH,))
        return loss(model(rows[batch].float()), targets[batch])

    optimise(model, loss_at, STEPS, 6e-3, lambda: loss(model(check[0].float()), check[1]))
    save("rumble", linears)


if __name__ == "__main__":
    train(gather(examples, sys.argv[1], 1))
