"""Train the network that gives each click its prior, for the least error after the repair.

Most spans are those that the trained classifier finds. Gradients pass through the gap step by its adjoint.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import signal
from torch import Tensor, nn

from restore_cli.damage.spans import make_spans, paint, select
from restore_cli.dsp.arrays import runs
from restore_cli.dsp.band import occupied_band
from restore_cli.engines.ar.band import band_matrix, solve_band
from restore_cli.engines.ar.model import NO_DRAW, fit
from restore_cli.stages.clicks import CLICK, envelope
from restore_cli.stages.clicks.finder import judge_peaks
from restore_cli.stages.clicks.whitening import whiten
from training.click_examples import make_example
from training.clips import Array, Clips
from training.layers import convolution_layers, convolve, load_layers, save_layers
from training.network import Errors, LossAtStep, Network, Schedule

FILE = "envelope.npz"
EXAMPLES, CHECKS, SECONDS = 14_000, 400, 1.3
INPUTS, WIDTH = 80, 64
FIRST_STEPS, WINDOWS_PER_STEP = 300, 16
WINDOW_SECONDS, WINDOWS_PER_CLIP, MOST_SAMPLES = 0.2, 6, 900
ORDER_SECONDS = 0.008
FAINTEST = 2e-5  # clicks against the music, in power; under it, the false alarms would be all that is learned
LISTED_EVERY = 3
LEFTOVER = 0.2  # the engine fits its model to audio that still holds some of the clicks


class Window(NamedTuple):
    """The network's inputs for a stretch of one damaged channel, and the system that the engine would solve there."""

    inputs: Any  # as `envelope.envelope_inputs` gives them
    where: Array  # the frames of the clicks
    lags: Array  # the autocorrelation of the prediction filter, over the variance of its error
    pull: Array  # the right-hand side
    click: Array  # the true noise at those frames
    floor: float  # the energy under which an error no longer matters


def windows(clips: Clips, seed: int) -> list[Window]:
    rate, truth, damaged, clicks_alone, labels, is_digital = make_example(
        clips,
        (3, seed),
        SECONDS,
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
    order, length = round(ORDER_SECONDS * rate), round(WINDOW_SECONDS * rate)
    examples: list[Window] = []
    generator = np.random.default_rng(seed)
    for start in generator.permutation(np.arange(0, len(truth) - length, length)):
        clicks, most_spare = np.zeros_like(found), generator.choice([1] * 20 + [40, 120, 500])  # as people mark them
        for first, last in zip(*runs(found[start : start + length])):
            if (
                order <= first
                and last < length - order
                and last - first + clicks[start : start + first].sum() < MOST_SAMPLES
            ):
                spare = generator.integers(0, most_spare, 2)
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
                Window(
                    inputs._replace(rows=inputs.rows.astype(np.float16)),
                    where,
                    lags[order:],
                    pull,
                    noise[where, 0],
                    floor,
                )
            )
    return examples


def _estimate(pull: Array, where: Array, lags: Array, bands: Array) -> Array:
    solution = pull.copy()
    solve_band(band_matrix(where, lags, np.empty((0, 0)), bands, 1.0), solution, np.empty(0))
    return solution


class Repair(torch.autograd.Function):
    """The estimated click, as a function of the bands of its inverse covariance."""

    @staticmethod
    def forward(context: Any, bands: Tensor, where: Array, lags: Array, pull: Array) -> Tensor:
        context.system = where, lags, bands.numpy()
        context.click = _estimate(pull, *context.system)
        return torch.from_numpy(context.click)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        adjoint, click = _estimate(gradient.contiguous().numpy(), *context.system), context.click
        bands = np.zeros((len(click), 3))
        bands[:, 0] = -adjoint * click
        for lag in (1, 2):
            bands[lag:, lag] = -adjoint[lag:] * click[:-lag] - adjoint[:-lag] * click[lag:]
        return torch.from_numpy(bands), None, None, None


def predict(linears: nn.ModuleList, batch: Sequence[Window]) -> tuple[Tensor, Tensor, Tensor]:
    """Each click sample's log variance and bands, as `envelope.click_precision` computes them."""
    inputs = [example.inputs for example in batch]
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
        outputs.register_hook(partial(_clipped_gradient, [len(each.picks) for each in inputs]))
    background = torch.from_numpy(np.concatenate([each.background for each in inputs]))
    log_variance = background + (envelope.LOG_VARIANCE_GAIN * outputs[:, 0]).clamp(*envelope.LOG_VARIANCE_RANGE)
    reflection, far = envelope.POLE_LIMIT * outputs[:, 1:].tanh().T
    weight, near, far = (
        (-log_variance).exp(),
        reflection * (1 - far) * torch.from_numpy(_follows(picks, 1)),
        far * torch.from_numpy(_follows(picks, 2)),
    )

    def ahead(values: Tensor, lag: int) -> Tensor:
        return nn.functional.pad(values, (0, lag))[lag:]

    diagonal = weight + ahead(weight * near * near, 1) + ahead(weight * far * far, 2)
    bands = torch.stack([diagonal, ahead(weight * near * far, 1) - weight * near, -weight * far], 1)
    return log_variance, background, bands


def _clipped_gradient(counts: list[int], gradient: Tensor) -> Tensor:
    """Limits each window's gradient to twice the median, since a few would otherwise outweigh all the rest."""
    parts = gradient.split(counts)
    sizes = torch.stack([part.norm() for part in parts])
    return torch.cat([part * (2 * sizes.median() / (size + 1e-30)).clamp(max=1) for part, size in zip(parts, sizes)])


def _follows(picks: Array, lag: int) -> Array:
    """Which samples have the one `lag` before them in the same click."""
    return np.asarray(picks - np.append([-9] * lag, picks)[:-lag] == lag)


def error_db(linears: nn.ModuleList, batch: Sequence[Window]) -> Tensor:
    """The mean error after repair, against the error before it."""
    bands, total = predict(linears, batch)[2].split([len(example.where) for example in batch]), 0
    for part, (_, where, lags, pull, click, floor) in zip(bands, batch):
        error = Repair.apply(part.contiguous(), where, lags, pull) - torch.from_numpy(click)
        total = total + 10 * torch.log10((error @ error + floor) / (click @ click + floor))
    return total / len(batch)


def _examples(clips: Clips, seeds: range) -> list[Window]:
    return [each for seed in seeds for each in windows(clips, seed)]


def _new_model() -> nn.ModuleList:
    return convolution_layers(INPUTS, WIDTH, envelope.GROUP * envelope.BANDS)


def _objective(model: nn.ModuleList, clips: Clips, from_nothing: bool) -> LossAtStep:
    examples = clips.examples("envelope", EXAMPLES, _examples)

    def loss_at(step: int) -> Tensor:
        batch = [examples[index] for index in torch.randint(len(examples), (WINDOWS_PER_STEP,))]
        if step > FIRST_STEPS or not from_nothing:
            return error_db(model, batch)
        # The solver's gradient vanishes where the variance is far off, so first fit the clicks' own power.
        log_variance, background, _ = predict(model, batch)
        power = np.convolve(np.concatenate([example.click for example in batch]) ** 2, np.ones(3) / 3, "same")
        return (log_variance - (torch.from_numpy(power) + (background - 4).exp()).log()).abs().mean()

    return loss_at


def _validate(folder: Path, clips: Clips) -> Errors:
    model, checks = _new_model(), clips.examples("envelope", CHECKS, _examples)
    load_layers(model, folder / FILE)
    return {"error left by the repair, dB": float(np.mean([error_db(model, [each]) for each in checks]))}


NETWORK = Network(
    files=(FILE,),
    new_model=_new_model,
    load=lambda model, folder: load_layers(model, folder / FILE),
    export=lambda model, folder: save_layers(model, folder / FILE),
    objective=_objective,
    validate=_validate,
    tolerances={},
    from_nothing=Schedule(1, 60_000, 1.3e-3),
    from_shipped=Schedule(0.25, 5000, 2e-4),
)
