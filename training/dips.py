"""Train the networks that judge a dip in the level: is it a dropout, and what was lost?

The first reads each band by itself, with the same weights. The second reads what it made of them all.
"""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from scipy import signal
from torch import Tensor, nn

from benchmarks.machines import lift, log_uniform, tape_hiss
from restore_cli.stages.dropouts import dips
from training import mixtures
from training.clips import Array, Clips
from training.layers import joined, load_layers, perceptron, save_layers
from training.network import Errors, LossAtStep, Network, Schedule, mean_of
from training.recordings import RATE

FILES = ("dip_bands.npz", "dips.npz")
MEASURES = 36  # of each band, in `dips.pictures`
EXAMPLES, CHECKS, SECONDS = 3000, 200, 6
BATCH = 256
FAMILY_SHARES = mixtures.FAMILY_SHARES | {"chords": 22, "synthesiser": 5, "applause": 1}
ROOM_NOISE_SHARE = 0.35
MOST_NEGATIVES = 30  # spans with no dropout, from each version of a clip
LOUDNESS_POWER = 0.75  # of a band's power, as its weight: a little more treble than plain error would hear
SHAPES = torch.from_numpy(dips.loss_shapes(dips.BAND_HZ)).float()


@cache
def _noises() -> list[Array]:
    return [tape_hiss(2**19, RATE, np.random.default_rng(seed)) for seed in range(12)]


def _noise(x: Array, generator: Generator) -> Array:
    return np.asarray(np.resize(_noises()[generator.integers(12)][generator.integers(2**17) :], len(x)) * x.std())


def _rows(truth: Array, heard: Array, spans: Array, generator: Generator) -> tuple[Array, Array, Array]:
    """Pictures; whether each is of a dropout, and whether it was found; the loss and the weight of its cells."""
    levels = dips.levels_of(heard)
    starts, ends = dips.candidates(levels)
    shared = (np.minimum(ends[:, None], spans[:, 1]) - np.maximum(starts[:, None], spans[:, 0])).clip(0)
    lengths = spans[:, 1] - spans[:, 0]
    is_dip = ((shared > 0.7 * lengths) & ((ends - starts)[:, None] < 4 * lengths + 8)).any(axis=1)
    negatives = generator.permutation(np.flatnonzero(~shared.any(axis=1)))[:MOST_NEGATIVES]
    listed = spans[::3] + lengths[::3, None] * generator.uniform(-0.1, 0.6, spans[::3].shape) * [-1, 1]
    found = np.concatenate([np.flatnonzero(is_dip), negatives])
    starts, ends = np.append(starts[found], listed[:, 0]), np.append(ends[found], listed[:, 1])
    labels = np.column_stack([np.append(is_dip[found], np.ones(len(listed))), np.arange(len(starts)) < len(found)])
    is_loss = labels[:, 0] > 0
    targets = np.zeros((len(starts), 2, len(dips.BAND_HZ), dips.INNER_CELLS), np.float16)
    if is_loss.any():
        true_db, heard_db = (
            dips.cells_db(dips.levels_of(each), starts[is_loss], ends[is_loss])[..., dips.INSIDE]
            for each in (truth, heard)
        )
        targets[is_loss, 0] = true_db - heard_db + 10 * np.log10(truth.sum() / heard.sum())
        targets[is_loss, 1] = true_db - true_db.max(axis=(1, 2), keepdims=True)
    return dips.pictures(levels, starts, ends).astype(np.float16), labels.astype(np.float32), targets[is_loss]


def examples(clips: Clips, seed: int) -> list[tuple[Array, Array, Array]]:
    """A clip as it is or gated, and from a tape with dropouts. Each is played at a speed of its own."""
    generator = np.random.default_rng(seed)
    audio = clips.clip(generator, SECONDS * RATE, FAMILY_SHARES)
    x, versions = np.ascontiguousarray(audio[:, seed % 2]), []
    if not x.any():
        return []
    if generator.random() < ROOM_NOISE_SHARE:  # a hall's blower or air conditioning, which a rest falls to
        room = signal.lfilter([1], [1, -generator.uniform(0.5, 0.98)], _noise(x, generator))
        x = x + (room * x.std() / room.std() * 10 ** (generator.uniform(-45, -18) / 20)).astype(np.float32)
    for has_dropouts in (False, True, True):
        speed_rate = generator.choice([32_000, 40_000, 48_000, 48_000, 64_000])
        top_hz = generator.choice([4000, 8000, 11_000, 20_000, 20_000, 20_000, 20_000])
        hiss = 10 ** (generator.uniform(-60, -22) / 20) * (generator.random() < (0.9 if has_dropouts else 0.3))
        truth = heard = x + _noise(x, generator) * np.float32(hiss)
        spans: Array = np.empty((0, 2))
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


def losses(outputs: Tensor, labels: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Cross entropy of the spans that were found, and the log of the share of error that a repair leaves."""
    is_dip, was_found = labels.T
    weights = was_found * (3 - 2 * is_dip)  # a false alarm is worse than a miss
    verdict = nn.functional.binary_cross_entropy_with_logits(outputs[:, 0], is_dip, weights)
    amounts = 3 * nn.functional.softplus(outputs[is_dip > 0, 1:]).view(-1, dips.INNER_CELLS, len(SHAPES))
    nepers = np.log(10) / 20
    estimate, lost = (amounts @ SHAPES).transpose(1, 2) * nepers, targets[:, 0].float() * nepers
    weights = torch.exp(targets[:, 1].float() * 2 * nepers * LOUDNESS_POWER)

    def error(excess: Tensor) -> Tensor:
        return (weights * (torch.exp(excess.clamp(max=0)) - 1 + 1.5 * excess.clamp(min=0)) ** 2).sum((1, 2))

    return verdict, torch.log(0.03 + error(estimate - lost) / (error(-lost) + 1e-6)).mean()


def _examples(clips: Clips, seeds: range) -> list[tuple[Array, Array, Array]]:
    return [each for seed in seeds for each in examples(clips, seed)]


def _new_model() -> nn.Sequential:
    whole = perceptron(16 * len(dips.BAND_HZ), 128, 96, 1 + dips.INNER_CELLS * len(SHAPES))
    nn.init.constant_(whole[-1].bias, -1.5)
    return nn.Sequential(perceptron(MEASURES, 48, 16), nn.ReLU(), nn.Flatten(), whole)


def _load(model: nn.Sequential, folder: Path) -> None:
    for part, name in zip((model[0], model[-1]), FILES):
        load_layers(part, folder / name)


def _export(model: nn.Sequential, folder: Path) -> None:
    for part, name in zip((model[0], model[-1]), FILES):
        save_layers(part, folder / name)


def _objective(model: nn.Module, clips: Clips, _: bool) -> LossAtStep:
    rows, labels, targets = joined(clips.examples("dips", EXAMPLES, _examples))
    target_of = labels[:, 0].long().cumsum(0) - 1  # only dropouts have targets

    def loss_at(_: int) -> Tensor:
        batch = torch.randint(len(rows), (BATCH,))
        wanted = targets[target_of[batch[labels[batch, 0] > 0]]]
        verdict, repair = losses(model(rows[batch].float()), labels[batch], wanted)
        return verdict + 0.7 * repair

    return loss_at


def _validate(folder: Path, clips: Clips) -> Errors:
    model, (rows, labels, targets) = _new_model(), joined(clips.examples("dips", CHECKS, _examples))
    _load(model, folder)
    outputs, (is_dip, was_found) = model(rows.float()), labels.T > 0
    verdict, repair = losses(outputs, labels, targets)
    return {
        "cross entropy": float(verdict),
        "share of other spans taken": mean_of(outputs[~is_dip, 0] > 0),
        "share of dropouts missed": mean_of(outputs[is_dip & was_found, 0] <= 0),
        "error left by the repair, dB": float(repair * 10 / np.log(10)),
    }


NETWORK = Network(
    files=FILES,
    new_model=_new_model,
    load=_load,
    export=_export,
    objective=_objective,
    validate=_validate,
    tolerances={
        "share of other spans taken": 0,
        "share of dropouts missed": 0.003,
        "error left by the repair, dB": 0.02,
    },
    from_nothing=Schedule(1, 6000, 3e-3),
    from_shipped=Schedule(0.3, 2000, 5e-4),
)
