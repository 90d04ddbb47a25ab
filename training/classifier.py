"""Train the network that judges each peak: is it a click, how far does it reach, and does a thump follow?"""

from collections.abc import Iterator
from copy import deepcopy
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from scipy import ndimage, signal
from torch import Tensor, nn

from restore_cli.damage.spans import join, paint, select
from restore_cli.dsp import networks
from restore_cli.dsp.jit import kernel
from restore_cli.stages.clicks.candidates import evidence, find_peaks
from restore_cli.stages.clicks.finder import Judged, companion, judge_peaks, whitened_pair
from restore_cli.stages.clicks.prediction import SHARP
from restore_cli.stages.clicks.verdict import accepted, are_breaks
from restore_cli.stages.clicks.whitening import LOW_SHARP, SMOOTH, Whitened, whiten
from training.click_examples import Example, make_example
from training.clips import Array, Clips
from training.layers import joined, load_layers, perceptron, save_layers
from training.network import Errors, LossAtStep, Network, Schedule
from training.optimiser import HAS_HALF_PRECISION

FILE = "classifier.npz"
WIDTHS = (313, 256, 128, 96, 4)
EXAMPLES, DAMAGED_SECONDS, CLEAN_SECONDS = 20_000, 1.6, 4
CLEAN_EVERY = 2
CHECKS, CHECK_SECONDS = 600, 5.5
ROWS_PER_CHANNEL, HARD_ROWS_PER_CHANNEL = 100, 40
HARD_LOG_ODDS = -2.0  # a peak of undamaged audio is always kept if the shipped network gives it more than this
BATCH = 1024
EXTENT_QUANTILE = 0.7  # a span that is too long costs less than one that is too short
DEFAULT_SENSITIVITY = 0.5
# In tuning, the outputs for true clicks are held near the shipped network's. The thresholds that choose among the
# peaks were set on its log odds, far out in a tail where cross entropy alone would let them drift.
ANCHOR_WEIGHT = 0.1
# Half the examples have no clicks, which lowers all the log odds, so this is added after training. It was chosen on
# the `check` split, to find as many clicks as the weights on which the thresholds were set.
ADDED_LOG_ODDS = 1.25


def _deviations(whitened: Whitened, peaks: Array) -> Array:
    """How far each peak stands above its background, in standard deviations."""
    near = np.clip(peaks[:, None] + np.arange(-2, 3), 0, whitened.signals.shape[1] - 1)
    scores = [
        np.abs(whitened.signals[row][near]).max(axis=1) * np.exp(-whitened.background[row, peaks // whitened.tick] / 2)
        for row in (SHARP, SMOOTH, LOW_SHARP)
    ]
    return np.asarray(np.max(scores, axis=0))


@kernel
def _owners(labels: Array, frames: int, slack: int) -> Array:
    """For each frame, the largest click within `slack` of it, or -1."""
    owners = np.full(frames, -1)
    for index in np.argsort(labels[:, 2]):
        if labels[index, 2] > 0:
            owners[max(0, int(labels[index, 0]) - slack) : max(0, int(labels[index, 1]) + slack)] = index
    return owners


def labelled_peaks(clips: Clips, seed: int) -> Iterator[tuple[Array, Array]]:
    """Rows of evidence, and targets: is a click, log lead and log tail in ms, is a thump, and weight."""
    is_clean = seed % CLEAN_EVERY == 0
    seconds = CLEAN_SECONDS if is_clean else DAMAGED_SECONDS
    rate, truth, damaged, noise, labels, _ = make_example(clips, (2, seed), seconds, is_clean, thump_share=0.2)
    nothing, slack = np.zeros(damaged.T.shape, bool), max(2, round(rate * 0.0002))
    stride, pair = whitened_pair(np.ascontiguousarray(damaged.T), nothing, rate)
    for channel, own in enumerate(pair):
        peaks, own_labels = find_peaks(own), np.vstack([labels[:, channel], np.zeros(4)])
        peaks = peaks[peaks * stride < len(truth)]
        places, size = peaks * stride, _deviations(own, peaks)
        without = size
        if len(labels):
            unharmed = truth[::stride, channel].copy()
            without = _deviations(whiten(unharmed, np.zeros(len(unharmed), bool), own.rate, own.band), peaks)
        starts, ends, heights, has_thump = own_labels[_owners(own_labels, len(truth), slack)[places]].T
        is_click = (heights > 0) & (size > 1.4 * without)
        # A peak that is near a click and raised by it, but is not the click, could be labelled either way.
        is_clear = is_click | (_owners(own_labels, len(truth), 8 * slack)[places] < 0) | (without > 0.85 * size)
        # Large peaks matter most, whichever they are. Small ones are thinned, and weighted up to match.
        treble = signal.sosfilt(signal.butter(1, 800, "high", fs=rate, output="sos"), truth[:, channel])
        at_stake = [ndimage.uniform_filter1d(x * x, 20 * slack).clip(0)[places] for x in (noise[:, channel], treble)]
        loudness = np.where(is_click, at_stake[0], at_stake[1] * np.minimum(size / 12, 1) ** 2) / (
            np.mean(truth**2) + 1e-9
        )
        weight = (np.minimum(size / 4, 25) ** 0.7 + 4 * np.minimum(loudness, 6) ** 0.5) * is_clear
        chance = np.minimum(1, weight * ROWS_PER_CHANNEL / (weight.sum() + 1e-9))
        rows = evidence(own, companion(pair, channel), peaks)
        if is_clean:
            is_hard = networks.perceptron("classifier", rows)[:, 0] > HARD_LOG_ODDS
            chance[is_hard] = np.maximum(chance[is_hard], min(1, HARD_ROWS_PER_CHANNEL / max(1, is_hard.sum())))
        kept = np.random.default_rng(seed).random(len(peaks)) < chance
        log_reach = np.log(np.maximum([places - starts, ends - 1 - places], 0) * 1000 / rate + 0.05)
        targets = np.column_stack(
            [
                is_click,
                *log_reach,
                has_thump * is_click,
                np.sqrt(weight / (chance + 1e-30)) * (1 + ~is_click * np.minimum(loudness, 4) ** 0.5),
            ]
        )
        yield rows[kept].astype(np.float16), targets[kept].astype(np.float32)


def _loss(outputs: Tensor, targets: Tensor) -> Tensor:
    is_click, weight = targets[:, 0], targets[:, 4] / targets[:, 4].sum()
    verdict, thump = (
        nn.functional.binary_cross_entropy_with_logits(outputs[:, column], targets[:, column], weight, reduction="sum")
        for column in (0, 3)
    )
    shortfall = targets[:, 1:3] - outputs[:, 1:3]
    pinball = torch.maximum(EXTENT_QUANTILE * shortfall, (EXTENT_QUANTILE - 1) * shortfall).sum(1)
    return verdict + thump + 0.5 * (pinball * is_click * weight).sum()


class Classifier(nn.Module):
    """It learns on standardised inputs. The product's has that scaling folded into its first layer."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = perceptron(*WIDTHS)
        self.register_buffer("mean", torch.zeros(WIDTHS[0]))
        self.register_buffer("deviation", torch.ones(WIDTHS[0]))

    def forward(self, rows: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=HAS_HALF_PRECISION):
            hidden = self.layers[:-1]((rows - self.mean) / self.deviation)
        return self.layers[-1](hidden.float())

    def standardise(self, mean: Tensor, deviation: Tensor, keep_outputs: bool) -> None:
        if keep_outputs:
            first = self.layers[0]
            unscaled = first.weight.data / self.deviation
            first.weight.data, first.bias.data = unscaled * deviation, first.bias.data + unscaled @ (mean - self.mean)
        self.mean.copy_(mean)
        self.deviation.copy_(deviation)


def _calibrate(model: Classifier) -> None:
    model.layers[-1].bias.data[0] += ADDED_LOG_ODDS


def _export(model: Classifier, folder: Path) -> None:
    model.standardise(torch.zeros(WIDTHS[0]), torch.ones(WIDTHS[0]), keep_outputs=True)
    save_layers(model, folder / FILE)


def _examples(clips: Clips, seeds: range) -> list[tuple[Array, Array]]:
    return [each for seed in seeds for each in labelled_peaks(clips, seed)]


def _objective(model: Classifier, clips: Clips, from_nothing: bool) -> LossAtStep:
    rows, targets = joined(clips.examples("classifier", EXAMPLES, _examples))
    some = rows[:: 1 + len(rows) // 50_000].float()
    model.standardise(some.mean(0), some.std(0) + 0.01, keep_outputs=not from_nothing)
    shipped = deepcopy(model).requires_grad_(False)

    def loss_at(_: int) -> Tensor:
        batch = torch.randint(len(rows), (BATCH,))
        inputs, is_click = rows[batch], targets[batch, 0] > 0
        outputs = model(inputs)
        loss = _loss(outputs, targets[batch])
        if from_nothing:
            return loss
        drift = nn.functional.smooth_l1_loss(outputs[is_click], shipped(inputs[is_click]), reduction="sum")
        return loss + ANCHOR_WEIGHT * drift / BATCH

    return loss_at


def _checks(clips: Clips, seeds: range) -> list[Example]:
    made = (make_example(clips, (4, seed), CHECK_SECONDS, is_clean=seed % 3 > 0, thump_share=0.1) for seed in seeds)
    return [
        each._replace(truth=np.empty(0), damaged=each.damaged.astype(np.float32), noise=each.noise.astype(np.float16))
        for each in made
    ]


def _marked(example: Example) -> Array:
    """Channels by frames: what the product would repair at its default sensitivity."""
    samples = np.ascontiguousarray(example.damaged.T, float)
    spans, *scores = zip(*judge_peaks(samples, np.zeros(samples.shape, bool), example.rate, 0))
    judged = Judged(join(*spans), *map(np.concatenate, scores))
    if not len(judged.spans):
        return np.zeros(samples.shape, bool)
    is_taken = accepted(judged, example.rate, samples.shape[1], DEFAULT_SENSITIVITY)
    is_taken |= are_breaks(judged, is_taken, DEFAULT_SENSITIVITY)
    return paint(select(judged.spans, is_taken), len(samples), 0, samples.shape[1])


def _validate(folder: Path, clips: Clips) -> Errors:
    """Runs the product's own search with these weights."""
    alarms, missed_shares, left_db = [], [], []
    with (
        patch.object(networks, "WEIGHTS", folder),
        patch.object(networks, "layers", cache(networks.layers.__wrapped__)),
    ):
        for example in clips.examples("classifier-search", CHECKS, _checks):
            marked = _marked(example)
            if not len(example.labels):
                alarms.append(ndimage.label(marked.any(axis=0))[1])
                continue
            energy, before = example.noise.T.astype(float) ** 2, np.pad(marked.cumsum(axis=1), ((0, 0), (1, 0)))
            left_db.append(10 * np.log10(energy[~marked].sum() / (energy.sum() + 1e-30) + 1e-3))
            ends = example.labels[..., :2].astype(int).clip(0, marked.shape[1])
            counts = before[np.arange(len(marked))[:, None], ends]
            missed_shares.append(np.mean((counts[..., 0] == counts[..., 1]).all(axis=1)))
    return {
        "false alarms an hour": float(np.mean(alarms) * 3600 / CHECK_SECONDS),
        "share of clean clips with any": float(np.mean(np.array(alarms) > 0)),
        "share of clicks missed": float(np.mean(missed_shares)),
        "click energy left, dB": float(np.mean(left_db)),
    }


NETWORK = Network(
    files=(FILE,),
    new_model=Classifier,
    load=lambda model, folder: load_layers(model, folder / FILE),
    export=_export,
    objective=_objective,
    validate=_validate,
    tolerances={"share of clean clips with any": 0, "share of clicks missed": 0.003, "click energy left, dB": 0.05},
    from_nothing=Schedule(1, 44_000, 1.5e-3),
    from_shipped=Schedule(0.32, 5000, 4e-4),
    calibrate=_calibrate,
    shipped_share=0.5,
)
