"""Train the network that gives each click its prior, for the least error after the repair.

Most spans are those that the trained classifier finds. Gradients pass through the gap step by its adjoint.
"""

from functools import partial

import numpy as np
import torch
from scipy import signal
from torch import nn

from restore_cli.damage.spans import make_spans, paint, select
from restore_cli.dsp.arrays import runs
from restore_cli.dsp.band import occupied_band
from restore_cli.engines.ar.band import band_matrix, solve_band
from restore_cli.engines.ar.model import NO_DRAW, fit
from restore_cli.stages.clicks import CLICK, envelope
from restore_cli.stages.clicks.finder import judge_peaks
from restore_cli.stages.clicks.whitening import whiten
from training.examples import make_example
from training.layers import convolution_layers, convolve, save
from training.optimiser import optimise

EXAMPLES, CHECKS, SECONDS = 14_000, 300, 1.3
WIDTH = 64
STEPS, WARM_STEPS, WINDOWS_PER_STEP = 60_000, 300, 16
WINDOW_SECONDS, WINDOWS_PER_CLIP, MOST_SAMPLES = 0.2, 6, 900
ORDER_SECONDS = 0.008
FAINTEST = 2e-5  # clicks against the music, in power; under it, the false alarms would be all that is learned
LISTED_EVERY = 3
LEFTOVER = 0.2  # the engine fits its model to audio that still holds some of the clicks


def windows(material, seed):
    """For some windows of one damaged channel: the network's inputs, and the system that the engine would solve."""
    rate, truth, damaged, clicks_alone, labels, is_digital = make_example(
        material, (3, seed), SECONDS, clean_share=0, thump_share=0
    )
    noise, damaged = damaged - truth, np.ascontiguousarray(damaged.T)
    click_power = np.mean(clicks_alone[:, 0] ** 2)
    if click_power < FAINTEST * np.mean(truth[:, 0] ** 2):
        return []
    if seed % LISTED_EVERY:
        judged = judge_peaks(damaged, np.zeros(damaged.shape, bool), rate, 0)[0]
        spans = select(judged.spans, judged.log_odds > -0.3)
    else:  # as a list or mask gives them: exact, and with clicks that the classifier would doubt
        starts, ends, heights, _ = labels[:, 0].T
        spans = select(make_spans(starts, ends, 0, CLICK), heights > heights.max() / 10)
    found = paint(spans, 1, 0, len(truth))[0]
    own = whiten(damaged[0], np.zeros_like(found), rate, occupied_band(damaged[0], rate))
    order, length, examples = round(ORDER_SECONDS * rate), round(WINDOW_SECONDS * rate), []
    generator = np.random.default_rng(seed)
    for start in generator.permutation(np.arange(0, len(truth) - length, length)):
        clicks, generosity = np.zeros_like(found), generator.choice([1] * 20 + [40, 120, 500])  # as people mark them
        for first, last in zip(*runs(found[start : start + length])):
            if (
                order <= first
                and last < length - order
                and last - first + clicks[start : start + first].sum() < MOST_SAMPLES
            ):
                spare = generator.integers(0, generosity, 2)
                clicks[start + max(order, first - spare[0]) : start + min(length - order, last + spare[1])] = True
        where, part = np.flatnonzero(clicks), slice(start, start + length)
        if len(where) and len(examples) < WINDOWS_PER_CLIP:
            model = fit(
                truth[part, 0] + noise[part, 0] * np.where(found[part], LEFTOVER, 1), order, NO_DRAW, own.band.floor
            )
            lags = np.correlate(model.taps, model.taps, "full") / (model.energy / (length - 2 * order))
            pull = signal.fftconvolve(damaged[0, part], lags, "same")[where - start]
            inputs = envelope.envelope_inputs(own, clicks)
            # Errors count against the clip's clicks as a whole, as they do in a signal-to-noise ratio.
            floor = (1e-4 if is_digital else 0.01) * click_power * length + 1e-18
            examples.append(
                (
                    inputs._replace(rows=inputs.rows.astype(np.float16)),
                    where,
                    lags[order:],
                    pull,
                    noise[where, 0],
                    floor,
                )
            )
    return examples


def _estimate(where, lags, bands, pull):
    solution = pull.copy()
    solve_band(band_matrix(where, lags, np.empty((0, 0)), bands, 1.0), solution, np.empty(0))
    return solution


class Repair(torch.autograd.Function):
    """The estimated click, as a function of the bands of its inverse covariance."""

    @staticmethod
    def forward(context, bands, where, lags, pull):
        context.system = where, lags, bands.numpy()
        context.click = _estimate(*context.system, pull)
        return torch.from_numpy(context.click)

    @staticmethod
    def backward(context, gradient):
        adjoint, click = _estimate(*context.system, gradient.contiguous().numpy()), context.click
        bands = np.zeros((len(click), 3))
        bands[:, 0] = -adjoint * click
        for lag in (1, 2):
            bands[lag:, lag] = -adjoint[lag:] * click[:-lag] - adjoint[:-lag] * click[lag:]
        return torch.from_numpy(bands), None, None, None


def predict(linears, batch):
    """Each click sample's log variance and bands, as `envelope.click_precision` computes them."""
    inputs = [example[0] for example in batch]
    firsts = np.cumsum([0, *(len(each.rows) for each in inputs)])
    lanes = np.cumsum([0, *(each.places[-1] - each.places[0] + 100 for each in inputs)])
    places = np.concatenate([each.places - each.places[0] + lane for each, lane in zip(inputs, lanes)])
    picks = np.concatenate([each.picks + first * envelope.GROUP for each, first in zip(inputs, firsts)])
    outputs = (
        convolve(linears, np.concatenate([each.rows for each in inputs]), places)
        .view(-1, envelope.BANDS)
        .index_select(0, torch.from_numpy(picks))
        .double()
    )
    if outputs.requires_grad:
        outputs.register_hook(partial(_tamed, [len(each.picks) for each in inputs]))
    background = torch.from_numpy(np.concatenate([each.background for each in inputs]))
    log_variance = background + (envelope.LOG_VARIANCE_GAIN * outputs[:, 0]).clamp(*envelope.LOG_VARIANCE_RANGE)
    reflection, far = envelope.POLE_LIMIT * outputs[:, 1:].tanh().T
    weight, near, far = (
        (-log_variance).exp(),
        reflection * (1 - far) * torch.from_numpy(_follows(picks, 1)),
        far * torch.from_numpy(_follows(picks, 2)),
    )

    def ahead(values, lag):
        return nn.functional.pad(values, (0, lag))[lag:]

    diagonal = weight + ahead(weight * near * near, 1) + ahead(weight * far * far, 2)
    bands = torch.stack([diagonal, ahead(weight * near * far, 1) - weight * near, -weight * far], 1)
    return log_variance, background, bands


def _tamed(counts, gradient):
    """One window in a few has a gradient that would drown all the others'."""
    parts = gradient.split(counts)
    sizes = torch.stack([part.norm() for part in parts])
    return torch.cat([part * (2 * sizes.median() / (size + 1e-30)).clamp(max=1) for part, size in zip(parts, sizes)])


def _follows(picks, lag):
    return picks - np.append([-9] * lag, picks)[:-lag] == lag


def error_db(linears, batch):
    """The mean error after repair, against the error before it."""
    bands, total = predict(linears, batch)[2].split([len(example[1]) for example in batch]), 0
    for part, (_, where, lags, pull, click, floor) in zip(bands, batch):
        error = Repair.apply(part.contiguous(), where, lags, pull) - torch.from_numpy(click)
        total = total + 10 * torch.log10((error @ error + floor) / (click @ click + floor))
    return total / len(batch)


def train(learned, held_out, checkpoint):
    checks, examples = (
        [each for seed in range(count) for each in windows(material, seed)]
        for material, count in ((held_out, CHECKS), (learned, EXAMPLES))
    )
    torch.manual_seed(0)
    generator = np.random.default_rng(0)
    linears = convolution_layers(examples[0][0].rows.shape[1], WIDTH, envelope.GROUP * envelope.BANDS)

    def loss_at(step):
        batch = [examples[index] for index in generator.integers(len(examples), size=WINDOWS_PER_STEP)]
        if step > WARM_STEPS:
            return error_db(linears, batch)
        # The solver's gradient vanishes where the variance is far off, so start from the clicks' own power.
        log_variance, background, _ = predict(linears, batch)
        power = np.convolve(np.concatenate([example[4] for example in batch]) ** 2, np.ones(3) / 3, "same")
        return (log_variance - (torch.from_numpy(power) + (background - 4).exp()).log()).abs().mean()

    def check():
        save("envelope", [(each.weight, each.bias) for each in linears])
        return round(np.mean([error_db(linears, [each]) for each in checks]), 2)

    optimise(linears, loss_at, STEPS, 1.3e-3, check, checkpoint)
