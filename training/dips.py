"""Train the networks that judge a dip in the level: is it a dropout, and what was lost?

The first reads each band by itself, with the same weights. The second reads what it made of them all.
"""

from functools import cache

import numpy as np
import torch
from torch import nn

from benchmarks.machines import lift, log_uniform, tape_hiss
from restore_cli.stages.dropouts import dips
from training.layers import save
from training.mixtures import RATE
from training.optimiser import optimise

CLIPS, CHECKS, SECONDS = 2400, 200, 6
STEPS, BATCH = 6000, 256
MOST_INNOCENT = 30  # spans from each version of a clip
LOUDNESS_POWER = 0.75  # of a band's power, as its weight: a little more treble than plain error would hear
SHAPES = torch.from_numpy(dips.loss_shapes(dips.BAND_HZ)).float()


@cache
def _noises():
    return [tape_hiss(2**19, RATE, np.random.default_rng(seed)) for seed in range(12)]


def _noise(x, generator):
    return np.resize(_noises()[generator.integers(12)][generator.integers(2**17) :], len(x)) * x.std()


def _rows(truth, heard, spans, generator):
    """Pictures; whether each is of a dropout, and whether it was found; the loss and the weight of its cells."""
    levels = dips.levels_of(heard)
    starts, ends = dips.candidates(levels)
    shared = (np.minimum(ends[:, None], spans[:, 1]) - np.maximum(starts[:, None], spans[:, 0])).clip(0)
    lengths = spans[:, 1] - spans[:, 0]
    is_dip = ((shared > 0.7 * lengths) & ((ends - starts)[:, None] < 4 * lengths + 8)).any(axis=1)
    innocent = generator.permutation(np.flatnonzero(~shared.any(axis=1)))[:MOST_INNOCENT]
    listed = spans[::3] + lengths[::3, None] * generator.uniform(-0.1, 0.6, spans[::3].shape) * [-1, 1]
    found = np.concatenate([np.flatnonzero(is_dip), innocent])
    starts, ends = np.append(starts[found], listed[:, 0]), np.append(ends[found], listed[:, 1])
    labels = np.column_stack([np.append(is_dip[found], np.ones(len(listed))), np.arange(len(starts)) < len(found)])
    is_loss = labels[:, 0] > 0
    true_db, heard_db = (
        dips.cells_db(dips.levels_of(each), starts[is_loss], ends[is_loss])[..., dips.INSIDE] if is_loss.any() else 0
        for each in (truth, heard)
    )
    targets = np.zeros((len(starts), 2, len(dips.BAND_HZ), dips.INNER_CELLS), np.float16)
    if is_loss.any():
        targets[is_loss, 0] = true_db - heard_db + 10 * np.log10(truth.sum() / heard.sum())
        targets[is_loss, 1] = true_db - true_db.max(axis=(1, 2), keepdims=True)
    return dips.pictures(levels, starts, ends).astype(np.float16), labels.astype(np.float32), targets[is_loss]


def examples(material, seed):
    """A clip as it is or gated, and from a tape with dropouts. Each is played at a speed of its own."""
    generator = np.random.default_rng(seed)
    audio = material.clip(generator, SECONDS * RATE)
    x, none, versions = np.ascontiguousarray(audio[:, seed % 2]), np.empty((0, 2)), []
    if not x.any():
        return []
    for has_dropouts in (False, True, True):
        speed_rate = generator.choice([32_000, 40_000, 48_000, 48_000, 64_000])
        top_hz = generator.choice([4000, 8000, 11_000, 20_000, 20_000, 20_000, 20_000])
        hiss = 10 ** (generator.uniform(-60, -22) / 20) * (generator.random() < (0.9 if has_dropouts else 0.3))
        truth = heard = x + _noise(x, generator) * np.float32(hiss)
        spans = none
        if has_dropouts:
            heard, spans = lift(truth, speed_rate, generator, log_uniform(generator, 0.2, 0.7))
        elif generator.random() < 0.3:
            heard = lift(truth, speed_rate, generator, log_uniform(generator, 0.1, 1), slope=0)[0]
        later = _noise(x, generator) * np.float32(max(hiss, 3e-4) * log_uniform(generator, 0.01, 0.5))
        later *= has_dropouts or generator.random() < 0.3
        powers = dips.band_powers(dips.spectra_of(heard + later, speed_rate)) * (top_hz > dips.BAND_HZ)
        true_powers = dips.band_powers(dips.spectra_of(truth, speed_rate)) if has_dropouts else powers
        versions.append(_rows(true_powers, powers, spans / dips.hop_frames(speed_rate), generator))
    return versions


def losses(outputs, labels, targets):
    """Cross entropy of the spans that were found, and the log of the share of error that a repair leaves."""
    is_dip, was_found = labels.T
    weights = was_found * (3 - 2 * is_dip)  # a false alarm is worse than a miss
    verdict = nn.functional.binary_cross_entropy_with_logits(outputs[:, 0], is_dip, weights)
    amounts = 3 * nn.functional.softplus(outputs[is_dip > 0, 1:]).view(-1, dips.INNER_CELLS, len(SHAPES))
    nepers = np.log(10) / 20
    estimate, lost = (amounts @ SHAPES).transpose(1, 2) * nepers, targets[:, 0].float() * nepers
    weights = torch.exp(targets[:, 1].float() * 2 * nepers * LOUDNESS_POWER)

    def error(excess):
        return (weights * (torch.exp(excess.clamp(max=0)) - 1 + 1.5 * excess.clamp(min=0)) ** 2).sum((1, 2))

    return verdict, torch.log(0.03 + error(estimate - lost) / (error(-lost) + 1e-6)).mean()


def _tensors(material, count):
    versions = (each for seed in range(count) for each in examples(material, seed))
    return [torch.from_numpy(np.concatenate(part)) for part in zip(*versions)]


def train(learned, held_out, checkpoint):
    (rows, labels, targets), check = _tensors(learned, CLIPS), _tensors(held_out, CHECKS)
    target_of = labels[:, 0].long().cumsum(0) - 1
    torch.manual_seed(0)
    bands = [nn.Linear(rows.shape[2], 48), nn.Linear(48, 16)]
    whole = [nn.Linear(16 * rows.shape[1], 128), nn.Linear(128, 96), nn.Linear(96, 1 + dips.INNER_CELLS * len(SHAPES))]
    nn.init.constant_(whole[-1].bias, -1.5)
    first, second = ([module for each in part for module in (each, nn.ReLU())] for part in (bands, whole))
    model = nn.Sequential(*first, nn.Flatten(), *second[:-1])

    def loss_at(_):
        batch = torch.randint(len(rows), (BATCH,))
        wanted = targets[target_of[batch[labels[batch, 0] > 0]]]
        verdict, repair = losses(model(rows[batch].float()), labels[batch], wanted)
        return verdict + 0.7 * repair

    def score():
        for name, linears in (("dip_bands", bands), ("dips", whole)):
            save(name, [(each.weight, each.bias) for each in linears])
        return losses(model(check[0].float()), *check[1:])

    optimise(model, loss_at, STEPS, 3e-3, score, checkpoint)
