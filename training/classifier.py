"""Train the network that judges each peak: is it a click, how far does it reach, and does a thump follow?

usage: OPENBLAS_NUM_THREADS=1 python -m training.classifier MUSIC_FOLDER
"""

import sys

import numpy as np
import torch
from scipy import ndimage
from torch import nn

from benchmarks.surface import extent
from restore_cli.stages.clicks.candidates import evidence, find_peaks
from restore_cli.stages.clicks.whitening import LOW_SHARP, SHARP, SMOOTH, whiten
from training.examples import make_example
from training.fitting import gather, optimise, save

REPEATS = 7
ROWS_PER_CHANNEL = 130
STEPS, BATCH = 30_000, 512
EXTENT_QUANTILE = 0.7  # a span that is too long costs less than one that is too short


def _deviations(whitened, peaks):
    near = np.clip(peaks[:, None] + np.arange(-2, 3), 0, whitened.signals.shape[1] - 1)
    scores = [
        np.abs(whitened.signals[row][near]).max(axis=1) * np.exp(-whitened.background[row, peaks // whitened.tick] / 2)
        for row in (SHARP, SMOOTH, LOW_SHARP)
    ]
    return np.max(scores, axis=0)


def labelled_peaks(path, seed):
    """Rows of evidence, and for each: is a click, log lead and log tail in ms, is a thump, and its weight."""
    rate, truth, noise, clicks = make_example(path, seed, clean_share=0.3, thump_share=0.25)
    nothing, slack = np.zeros(len(truth), bool), round(rate * 0.0002)
    damaged = [whiten(np.ascontiguousarray(x), nothing, rate) for x in (truth + noise).T]
    rows, targets = [], []
    for channel, own in enumerate(damaged):
        starts, ends, nearby = np.zeros(len(truth), int), np.zeros(len(truth), int), nothing.copy()
        has_tail = nothing.copy()
        for start, shape, tail in sorted(clicks, key=lambda click: np.abs(click.shape[:, channel]).max()):
            if shape[:, channel].any():
                first, last = np.add(extent(shape[:, channel]), start)
                covered = slice(max(0, first - slack), last + slack)
                starts[covered], ends[covered], has_tail[covered] = first, last, tail is not None
                nearby[max(0, start - 3 * slack) : start + len(shape) + 3 * slack] = True
        peaks = find_peaks(own)
        peaks = peaks[peaks < len(truth)]
        size = _deviations(own, peaks)
        without = _deviations(whiten(np.ascontiguousarray(truth[:, channel]), nothing, rate), peaks) if clicks else size
        is_click = (ends[peaks] > 0) & (size > 1.5 * without)
        is_clear = is_click | ~nearby[peaks] | (without > 0.85 * size)
        # Large peaks matter most, whichever they are. Small ones are thinned, and weighted up to match.
        loudness = ndimage.uniform_filter1d(noise[:, channel] ** 2, 20 * slack).clip(0)[peaks] / (
            np.mean(truth**2) + 1e-9
        )
        weight = (np.minimum(size / 4, 25) ** 0.7 + 3 * np.minimum(loudness, 2) ** 0.5) * is_clear
        chance = np.minimum(1, weight * ROWS_PER_CHANNEL / (weight.sum() + 1e-9))
        kept = np.random.default_rng(seed).random(len(peaks)) < chance
        peaks, reach = peaks[kept], np.stack([peaks - starts[peaks], ends[peaks] - 1 - peaks], axis=1)[kept]
        rows.append(evidence(own, damaged[channel - 1], peaks).astype(np.float16))
        log_reach = np.log(np.maximum(reach, 0) * 1000 / rate + 0.05)
        targets.append(
            np.column_stack(
                [is_click[kept], log_reach, has_tail[peaks] & is_click[kept], np.sqrt(weight[kept] / chance[kept])]
            ).astype(np.float32)
        )
    return np.concatenate(rows), np.concatenate(targets)


def losses(outputs, targets):
    is_click, weight = targets[:, 0], targets[:, 4] / targets[:, 4].sum()
    verdict, thump = (
        nn.functional.binary_cross_entropy_with_logits(outputs[:, column], targets[:, column], weight, reduction="sum")
        for column in (0, 3)
    )
    shortfall = targets[:, 1:3] - outputs[:, 1:3]
    pinball = torch.maximum(EXTENT_QUANTILE * shortfall, (EXTENT_QUANTILE - 1) * shortfall).sum(1)
    return verdict, thump, (pinball * is_click * weight).sum()


def train(sets):
    (rows, targets), (check_rows, check_targets) = (
        [torch.from_numpy(np.concatenate(part)) for part in zip(*each)] for each in sets
    )
    torch.manual_seed(0)
    mean, deviation = rows[::20].float().mean(0), rows[::20].float().std(0)
    linears = [nn.Linear(*sizes) for sizes in ((rows.shape[1], 192), (192, 96), (96, 64), (64, 4))]
    model = nn.Sequential(*[module for each in linears for module in (each, nn.ReLU())][:-1])

    def loss_at(_):
        batch = torch.randint(len(rows), (BATCH,))
        verdict, thump, reach = losses(model((rows[batch] - mean) / deviation), targets[batch])
        return verdict + thump + 0.4 * reach

    optimise(model, loss_at, STEPS, 3e-3, lambda: losses(model((check_rows - mean) / deviation), check_targets))
    with torch.no_grad():  # fold the scaling into the first layer
        linears[0].weight /= deviation
        linears[0].bias -= linears[0].weight @ mean
    save("classifier", linears)


if __name__ == "__main__":
    train(gather(labelled_peaks, sys.argv[1], REPEATS))
