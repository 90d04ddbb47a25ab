"""Train the network that says how much of what is steady in each band is noise.

Examples are compilations: pieces of music under noise whose level and colour step, fade and stop. A
floor that the music hides counts for little, unless it is put so high that removing it would cost music.
"""

from itertools import pairwise

import numpy as np
import torch
from torch import nn

from benchmarks.surface import log_uniform
from restore_cli.stages.hiss.bands import SILENCE, pooling, spreading, step_frames
from restore_cli.stages.hiss.floor import (
    HIGHEST_OFFSET,
    LOG_MEAN,
    LOG_SILENCE,
    MEAN,
    floor_evidence,
    measure_cells,
    printed_floor,
)
from training import mixtures
from training.mixtures import RATE
from training.optimiser import optimise
from training.unet import UNet, export

STEPS, STEPS_PER_BATCH = 20_000, 640
STEP = step_frames(RATE)
PIECE_STEPS = 32
PIECES, NOISES = 1400, 600
EXAMPLES_BY_LENGTH = {8: 1500, 16: 2500, 32: 6500, 64: 3000, 96: 1000}
HIDDEN = (0.02, 0.3)  # of the music's typical power in a cell, where the guess is too high and too low
INAUDIBLE = 10**-6.5  # of the music's power
WIDTHS = torch.from_numpy(spreading(STEP, RATE).mean(axis=1))


def _coded(generator, x):
    if generator.random() < 0.5:
        return mixtures.with_holes(generator, x[None])[0]
    return mixtures.coded(generator, x[:, None], RATE, 0.9)[:, 0].astype(np.float32)


def _banks(generator, material, share):
    pieces = [mixtures.music(generator, material, PIECE_STEPS * STEP, 1)[0] for _ in range(int(PIECES * share))]
    noises = [mixtures.noise(generator, material, PIECE_STEPS * STEP, 1)[0] for _ in range(int(NOISES * share))]
    noises = [_coded(generator, x) if generator.random() < 0.35 else x for x in noises]
    return [(x, np.exp(measure_cells(x, RATE)[[MEAN, LOG_MEAN]])) for x in pieces], [
        (x, printed_floor(measure_cells(x, RATE))) for x in noises
    ]


def _parts(generator, steps, count):
    cuts = [0, *np.sort(generator.integers(steps, size=count - 1)), steps]
    return [range(*ends) for ends in pairwise(cuts) if ends[1] > ends[0]]


def example(generator, pieces, noises, steps):
    """The planes, the log bounds, and the true power of the noise and of the music, as steps by bands."""
    audio, floor, music = np.zeros((steps, STEP), np.float32), np.zeros((steps, 64)), np.zeros((2, steps, 64))
    for part in _parts(generator, steps, 1 + generator.poisson(steps / 50)):
        x, powers = pieces[generator.integers(len(pieces))]
        gain = np.float32(log_uniform(generator, 0.4, 1.5) * (generator.random() > 0.08))
        for done, step in enumerate(part):  # a short piece goes back and forth
            lap, at = divmod(done, PIECE_STEPS)
            at, direction = (PIECE_STEPS - 1 - at, -1) if lap % 2 else (at, 1)
            audio[step], music[:, step] = gain * x[at * STEP : (at + 1) * STEP][::direction], gain**2 * powers[:, at]
    snr_db = generator.uniform(55, 90) if generator.random() < 0.2 else generator.uniform(0, 45)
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
    kept = level[:, None] ** 2 * (1 if band is None else band[::steps] ** 2 @ pooling(STEP, RATE))
    rounding = generator.choice([0, 2.0**-16, 2.0**-24]) * generator.uniform(0.5, 1)
    x = mixtures.through(band, x) + np.float32(rounding) * np.resize(
        generator.standard_normal(37 * STEP // 8, np.float32), len(x)
    )
    cells, powers = measure_cells(x, RATE), np.float32([floor * kept + rounding**2 + SILENCE, *(music * kept)])
    if generator.random() < 0.15:  # a lower rate
        first = generator.integers(37, 60)
        cells[..., first:], powers[..., first:] = LOG_SILENCE, SILENCE
    planes, bounds = floor_evidence(cells, RATE)
    return planes.astype(np.float16), bounds, *powers


def _examples(material, share):
    generator = np.random.default_rng(0)
    banks = _banks(generator, material, share)
    return [
        [
            torch.from_numpy(np.array(part))
            for part in zip(*(example(generator, *banks, steps) for _ in range(int(count * share))))
        ]
        for steps, count in EXAMPLES_BY_LENGTH.items()
    ]


def errors(model, planes, bounds, floor, music, typical):
    """The mean error of the log floor where it shows, and the log of the error that it adds to a Wiener filter's."""
    (offset, share), (weakest, whole) = model(planes.float()).unbind(1), bounds.unbind(1)
    guess = torch.minimum(weakest + share * (whole - weakest) + offset, whole + HIGHEST_OFFSET).exp()
    faintest = INAUDIBLE * (music @ WIDTHS).mean(1)[:, None, None] + SILENCE
    hidden = torch.where(guess > floor, *HIDDEN) * typical + 0.01 * faintest
    miss = ((guess + hidden) / (floor + hidden)).log()
    shown = nn.functional.smooth_l1_loss(miss, torch.zeros_like(miss), beta=0.2)
    excess = (guess - floor) * ((guess - floor) / (typical + torch.maximum(guess, floor)))
    wrong, whole = ((each @ WIDTHS).mean(1) for each in (excess, floor + faintest))
    return torch.stack([shown, (wrong / whole + 0.01).log().mean()])


def train(learned, held_out, checkpoint):
    torch.manual_seed(0)
    groups, checks, generator = _examples(learned, 1), _examples(held_out, 0.05), np.random.default_rng(0)
    model, counts = UNet(groups[0][0].shape[1], (24, 32, 48, 64), 2), np.array(list(EXAMPLES_BY_LENGTH.values()))

    def loss_at(_):
        group = groups[generator.choice(len(groups), p=counts / counts.sum())]
        chosen = torch.randint(len(group[0]), (STEPS_PER_BATCH // group[2].shape[1],))
        shown, harmful = errors(model, *(part[chosen] for part in group))
        return shown + 0.2 * harmful

    def check():
        model.eval()
        export("floor", model, checks[0][0].float())
        scores = torch.stack([errors(model, *group) for group in checks]).T
        model.train()
        return scores.mean(1).numpy().round(3)

    optimise(model, loss_at, STEPS, 2e-3, check, checkpoint)
