"""Train the networks that judge a dip in the level: is it a dropout?

The first reads each band by itself, with the same weights. The second reads what it made of them all.
"""

from functools import cache, partial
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


@cache
def _noises() -> list[Array]:
    return [tape_hiss(2**19, RATE, np.random.default_rng(seed)) for seed in range(12)]


def hiss_like(x: Array, generator: Generator) -> Array:
    return np.asarray(np.resize(_noises()[generator.integers(12)][generator.integers(2**17) :], len(x)) * x.std())


def _shared(starts: Array, ends: Array, spans: Array) -> Array:
    """Candidates by dropouts: how long they overlap."""
    return np.asarray((np.minimum(ends[:, None], spans[:, 1]) - np.maximum(starts[:, None], spans[:, 0])).clip(0))


def is_dropout(starts: Array, ends: Array, spans: Array) -> Array:
    """Which candidates hold most of one of these dropouts, and are not far longer."""
    lengths = spans[:, 1] - spans[:, 0]
    fits = (_shared(starts, ends, spans) > 0.7 * lengths) & ((ends - starts)[:, None] < 4 * lengths + 8)
    return np.asarray(fits.any(axis=1))


def _rows(powers: Array, spans: Array, generator: Generator) -> tuple[Array, Array]:
    """Pictures, and whether each is of a dropout."""
    levels = dips.levels_of(powers)
    starts, ends = dips.candidates(levels)
    is_dip = is_dropout(starts, ends, spans)
    negatives = generator.permutation(np.flatnonzero(~_shared(starts, ends, spans).any(axis=1)))[:MOST_NEGATIVES]
    found = np.concatenate([np.flatnonzero(is_dip), negatives])
    return dips.pictures(levels, starts[found], ends[found]).astype(np.float16), is_dip[found].astype(np.float32)


def examples(clips: Clips, seed: int) -> list[tuple[Array, Array]]:
    """A clip as it is or gated, and from a tape with dropouts. Each is played at a speed of its own."""
    generator = np.random.default_rng(seed)
    audio = clips.clip(generator, SECONDS * RATE, FAMILY_SHARES)
    x, versions = np.ascontiguousarray(audio[:, seed % 2]), []
    if not x.any():
        return []
    if generator.random() < ROOM_NOISE_SHARE:  # a hall's blower or air conditioning, which a rest falls to
        room = signal.lfilter([1], [1, -generator.uniform(0.5, 0.98)], hiss_like(x, generator))
        x = x + (room * x.std() / room.std() * 10 ** (generator.uniform(-45, -18) / 20)).astype(np.float32)
    for has_dropouts in (False, True, True):
        speed_rate = generator.choice([32_000, 40_000, 48_000, 48_000, 64_000])
        top_hz = generator.choice([4000, 8000, 11_000, 20_000, 20_000, 20_000, 20_000])
        hiss = 10 ** (generator.uniform(-60, -22) / 20) * (generator.random() < (0.9 if has_dropouts else 0.3))
        truth = heard = x + hiss_like(x, generator) * np.float32(hiss)
        spans: Array = np.empty((0, 2))
        if has_dropouts:
            heard, spans = lift(truth, speed_rate, generator, log_uniform(generator, 0.2, 0.7))
        elif generator.random() < 0.3:
            heard = lift(truth, speed_rate, generator, log_uniform(generator, 0.1, 1), slope=0)[0]
        later = hiss_like(x, generator) * np.float32(max(hiss, 3e-4) * log_uniform(generator, 0.01, 0.5))
        later *= has_dropouts or generator.random() < 0.3
        powers = dips.band_powers(dips.spectra_of(heard + later, speed_rate)) * (top_hz > dips.BAND_HZ)
        versions.append(_rows(powers, spans / dips.hop_frames(speed_rate), generator))
    return versions


def cross_entropy(log_odds: Tensor, is_dip: Tensor) -> Tensor:
    weights = 3 - 2 * is_dip  # a false alarm is worse than a miss
    return nn.functional.binary_cross_entropy_with_logits(log_odds, is_dip, weights)


def _examples(clips: Clips, seeds: range) -> list[tuple[Array, Array]]:
    return [each for seed in seeds for each in examples(clips, seed)]


def band_model(measures: int, outputs: int, bias: float) -> nn.Sequential:
    """`dips.read_bands`, with gradients. Its outputs start at `bias`."""
    whole = perceptron(16 * len(dips.BAND_HZ), 128, 96, outputs)
    nn.init.constant_(whole[-1].bias, bias)
    return nn.Sequential(perceptron(measures, 48, 16), nn.ReLU(), nn.Flatten(), whole)


def load_both(files: tuple[str, str], model: nn.Sequential, folder: Path) -> None:
    for part, name in zip((model[0], model[-1]), files):
        load_layers(part, folder / name)


def export_both(files: tuple[str, str], model: nn.Sequential, folder: Path) -> None:
    for part, name in zip((model[0], model[-1]), files):
        save_layers(part, folder / name)


def _objective(model: nn.Module, clips: Clips, _: bool) -> LossAtStep:
    rows, labels = joined(clips.examples("dips", EXAMPLES, _examples))

    def loss_at(_: int) -> Tensor:
        batch = torch.randint(len(rows), (BATCH,))
        return cross_entropy(model(rows[batch].float())[:, 0], labels[batch])

    return loss_at


def _validate(folder: Path, clips: Clips) -> Errors:
    model, (rows, labels) = NETWORK.new_model(), joined(clips.examples("dips", CHECKS, _examples))
    NETWORK.load(model, folder)
    log_odds = model(rows.float())[:, 0]
    return {
        "cross entropy": float(cross_entropy(log_odds, labels)),
        "share of other spans taken": mean_of(log_odds[labels == 0] > 0),
        "share of dropouts missed": mean_of(log_odds[labels == 1] <= 0),
    }


NETWORK = Network(
    files=FILES,
    new_model=partial(band_model, MEASURES, 1, -1.5),
    load=partial(load_both, FILES),
    export=partial(export_both, FILES),
    objective=_objective,
    validate=_validate,
    tolerances={
        "share of other spans taken": 0,
        "share of dropouts missed": 0.003,
    },
    from_nothing=Schedule(1, 6000, 3e-3),
    from_shipped=Schedule(0.3, 2000, 5e-4),
)
