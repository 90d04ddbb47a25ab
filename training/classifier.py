"""Train the network that judges each peak: is it a click, how far does it reach, and does a thump follow?"""

import numpy as np
import torch
from scipy import ndimage, signal
from torch import nn

from restore_cli.dsp.jit import kernel
from restore_cli.stages.clicks.candidates import evidence, find_peaks
from restore_cli.stages.clicks.finder import companion, whitened_pair
from restore_cli.stages.clicks.prediction import SHARP
from restore_cli.stages.clicks.whitening import LOW_SHARP, SMOOTH, whiten
from training.examples import make_example
from training.layers import save
from training.optimiser import optimise

EXAMPLES, CHECKS, SECONDS = 16_000, 400, 1.6
ROWS_PER_CHANNEL = 100
WIDTHS = (256, 128, 96)
STEPS, BATCH = 44_000, 1024
EXTENT_QUANTILE = 0.7  # a span that is too long costs less than one that is too short


def _deviations(whitened, peaks):
    near = np.clip(peaks[:, None] + np.arange(-2, 3), 0, whitened.signals.shape[1] - 1)
    scores = [
        np.abs(whitened.signals[row][near]).max(axis=1) * np.exp(-whitened.background[row, peaks // whitened.tick] / 2)
        for row in (SHARP, SMOOTH, LOW_SHARP)
    ]
    return np.max(scores, axis=0)


@kernel
def _owners(labels, frames, slack):
    """For each frame, the largest click within `slack` of it, or -1."""
    owners = np.full(frames, -1)
    for index in np.argsort(labels[:, 2]):
        if labels[index, 2] > 0:
            owners[max(0, int(labels[index, 0]) - slack) : max(0, int(labels[index, 1]) + slack)] = index
    return owners


def labelled_peaks(material, seed):
    """Rows of evidence, and for each: is a click, log lead and log tail in ms, is a thump, and its weight."""
    rate, truth, damaged, noise, labels, _ = make_example(
        material, (2, seed), SECONDS, clean_share=0.28, thump_share=0.2
    )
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
        is_clear = is_click | (_owners(own_labels, len(truth), 8 * slack)[places] < 0) | (without > 0.85 * size)
        # Large peaks matter most, whichever they are. Small ones are thinned, and weighted up to match.
        treble = signal.sosfilt(signal.butter(1, 800, "high", fs=rate, output="sos"), truth[:, channel])
        at_stake = [ndimage.uniform_filter1d(x * x, 20 * slack).clip(0)[places] for x in (noise[:, channel], treble)]
        loudness = np.where(is_click, at_stake[0], at_stake[1] * np.minimum(size / 12, 1) ** 2) / (
            np.mean(truth**2) + 1e-9
        )
        weight = (np.minimum(size / 4, 25) ** 0.7 + 4 * np.minimum(loudness, 6) ** 0.5) * is_clear
        chance = np.minimum(1, weight * ROWS_PER_CHANNEL / (weight.sum() + 1e-9))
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
        yield evidence(own, companion(pair, channel), peaks[kept]).astype(np.float16), targets[kept].astype(np.float32)


def losses(outputs, targets):
    is_click, weight = targets[:, 0], targets[:, 4] / targets[:, 4].sum()
    verdict, thump = (
        nn.functional.binary_cross_entropy_with_logits(outputs[:, column], targets[:, column], weight, reduction="sum")
        for column in (0, 3)
    )
    shortfall = targets[:, 1:3] - outputs[:, 1:3]
    pinball = torch.maximum(EXTENT_QUANTILE * shortfall, (EXTENT_QUANTILE - 1) * shortfall).sum(1)
    return torch.stack([verdict, thump, (pinball * is_click * weight).sum()])


def _rows(material, count):
    found = (each for seed in range(count) for each in labelled_peaks(material, seed))
    return [torch.from_numpy(np.concatenate(part)) for part in zip(*found)]


def train(learned, held_out, checkpoint):
    (check_rows, check_targets), (rows, targets) = _rows(held_out, CHECKS), _rows(learned, EXAMPLES)
    torch.manual_seed(0)
    mean, deviation = rows[::20].float().mean(0), rows[::20].float().std(0)
    linears = [nn.Linear(*sizes) for sizes in zip((rows.shape[1], *WIDTHS), (*WIDTHS, 4))]
    model = nn.Sequential(*[module for each in linears for module in (each, nn.ReLU())][:-1])

    def loss_at(_):
        batch = torch.randint(len(rows), (BATCH,))
        with torch.autocast("cpu", torch.bfloat16):
            hidden = model[:-1]((rows[batch] - mean) / deviation)
        return losses(model[-1](hidden.float()), targets[batch]) @ torch.tensor([1, 1, 0.5])

    def check():
        first = linears[0].weight / deviation  # the scaling is folded into the first layer
        save(
            "classifier", [(first, linears[0].bias - first @ mean), *((each.weight, each.bias) for each in linears[1:])]
        )
        return losses(model((check_rows - mean) / deviation), check_targets).numpy().round(4)

    optimise(model, loss_at, STEPS, 1.5e-3, check, checkpoint)
