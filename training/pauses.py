"""The network that tells a break between two tracks from a rest or a quiet passage. It learns from simulated sides."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from benchmarks.sides import RATE, Manner, Material, Side, lowered_rate, make_side
from benchmarks.surface import log_uniform
from restore_cli.analysis.contour import Contour, total_db
from restore_cli.analysis.measurements import Measurements
from restore_cli.analysis.pauses import FEATURES, described_dips
from restore_cli.dsp.arrays import Singles
from restore_cli.streaming.source import ArraySource
from restore_cli.streaming.workers import Workers
from training import programme_sounds
from training.clips import Array, Clips
from training.layers import joined, load_layers, perceptron, save_layers
from training.network import Errors, LossAtStep, Network, Schedule, mean_of
from training.recordings import RATE as FULL_RATE
from training.recordings import recordings

FILE = "pauses.npz"
SIDES, CHECKS, BATCH = 200, 60, 512
MANNERS: dict[Manner, float] = {"album": 0.55, "short": 0.25, "live": 0.1, "spoken": 0.1}
MOST_PIECES, MOST_READINGS = 110, 30  # about as many are decoded
LONGEST_TRACK_SECONDS = 130
EXCERPTS, EXCERPT_SECONDS = 8, (15, 90)  # from each side
WIDTH = 32
JITTER = 0.2  # of each feature's deviation. With so few breaks to learn from, it keeps the network smooth


def _material(clips: Clips) -> Material:
    def noise(generator: Generator) -> Singles:
        if clips.noises and generator.random() < 0.3:
            return lowered_rate(clips.noises[generator.integers(len(clips.noises))][:, 0])
        make = programme_sounds.groove if generator.random() < 0.6 else programme_sounds.tape
        return lowered_rate(make(generator, 8 * FULL_RATE))

    music = recordings(clips.work, clips.split, "music")
    music = [each for each in music if each.seconds > 30] or music
    speech = recordings(clips.work, clips.split, "speech") or music
    some = [each[:: max(1, len(each) // most)] for each, most in ((music, MOST_PIECES), (speech, MOST_READINGS))]
    return Material(clips.work, some[0], some[1], noise)


def _side(material: Material, split: str, seed: int) -> tuple[Side, Manner]:
    generator = np.random.default_rng([seed, split == "check"])
    manner = list(MANNERS)[generator.choice(len(MANNERS), p=list(MANNERS.values()))]
    return make_side(generator, material, manner, LONGEST_TRACK_SECONDS), manner


def labelled(contour: Contour, heard: range, pauses: list[range]) -> tuple[Array, Array]:
    """The features of each dip, and whether it is a break. Of the dips that touch one pause, the longest is."""
    dips, rows = described_dips(contour, heard)
    labels, is_clear = np.zeros(len(dips), np.float32), np.ones(len(dips), bool)
    spans = np.array([[dip.still.start, dip.still.stop] for dip in dips]).reshape(-1, 2) * contour.tick_frames
    for pause in pauses:
        shared = np.minimum(spans[:, 1], pause.stop) - np.maximum(spans[:, 0], pause.start)
        if (shared > 0).any():
            is_clear[shared > 0] = False
            labels[shared.argmax()], is_clear[shared.argmax()] = 1, True
    return rows[is_clear], labels[is_clear]


def with_excerpts(contour: Contour, heard: range, pauses: list[range], seed: int) -> Iterator[tuple[Array, Array]]:
    """The side, and parts of it. Those have no lead-in to show the noise and often no pause, as a single piece has."""
    yield labelled(contour, heard, pauses)
    generator, size = np.random.default_rng(seed), contour.tick_frames
    for _ in range(EXCERPTS):
        ticks = min(len(heard) // size - 1, contour.ticks(log_uniform(generator, *EXCERPT_SECONDS)))
        first = int(generator.integers(heard.start // size, heard.stop // size - ticks))
        part, frames = slice(first, first + ticks), range(first * size, (first + ticks) * size)
        levels = contour.levels_db[part] - np.quantile(total_db(contour.levels_db[part]), 0.8)
        moved = [range(each.start - frames.start, each.stop - frames.start) for each in pauses]
        excerpt = contour._replace(levels_db=levels, probabilities=contour.probabilities[part])
        yield labelled(excerpt, range(len(frames)), moved)


def _examples(clips: Clips, seeds: range) -> list[tuple[Array, Array]]:
    material, examples = _material(clips), list[tuple[Array, Array]]()
    for seed in seeds:
        side, _ = _side(material, clips.split, seed)
        measured = Measurements(ArraySource(side.audio[:, None], RATE), Workers())
        examples += with_excerpts(measured.contour, measured.extent.heard, side.pauses, seed)
    return examples


def _new_model() -> nn.Module:
    return perceptron(FEATURES, WIDTH, 1)


def _objective(model: nn.Module, clips: Clips, _is_new: bool) -> LossAtStep:
    rows, labels = joined(clips.examples("pauses", SIDES, _examples))
    deviations = JITTER * rows.std(dim=0)

    def loss_at(_: int) -> Tensor:
        batch = torch.randint(len(rows), (BATCH,))
        outputs = model(rows[batch] + deviations * torch.randn(BATCH, FEATURES))
        return nn.functional.binary_cross_entropy_with_logits(outputs[:, 0], labels[batch])

    return loss_at


def _validate(folder: Path, clips: Clips) -> Errors:
    model, (rows, labels) = _new_model(), joined(clips.examples("pauses", CHECKS, _examples))
    load_layers(model, folder / FILE)
    odds = model(rows)[:, 0]
    return {
        "cross entropy": float(nn.functional.binary_cross_entropy_with_logits(odds, labels)),
        "share of breaks missed": mean_of(odds[labels > 0] <= 0),
        "share of other dips taken": mean_of(odds[labels == 0] > 0),
    }


NETWORK = Network(
    files=(FILE,),
    new_model=_new_model,
    load=lambda model, folder: load_layers(model, folder / FILE),
    export=lambda model, folder: save_layers(model, folder / FILE),
    objective=_objective,
    validate=_validate,
    tolerances={"share of breaks missed": 0.01, "share of other dips taken": 0.001},
    from_nothing=Schedule(1, 3000, 1e-2),
    from_shipped=Schedule(1, 1500, 3e-3),
)
