"""Train the networks that say what an analogue dropout took away. They are built as those of `dips.py` are."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from scipy import signal
from torch import Tensor, nn

from benchmarks.machines import lift, log_uniform
from restore_cli.stages.dropouts import dip_loss, dips
from training.clips import Array, Clips
from training.dips import FAMILY_SHARES, SECONDS, band_model, export_both, hiss_like, is_dropout, load_both
from training.layers import joined
from training.network import Errors, LossAtStep, Network, Schedule, mean_of
from training.recordings import RATE

FILES = ("dip_loss_bands.npz", "dip_loss.npz")
MEASURES = 65  # of each band, in `dip_loss.pictures`
EXAMPLES, CHECKS, BATCH = 1600, 160, 192
LOUDNESS_POWER = 0.75  # of a band's power, as its weight: a little more treble than plain error would hear
# A repair that leaves more than this share of the plain error is penalised, so that hardly any leaves more than all.
SAFE_SHARE, HARM_WEIGHT = 0.9, 12
SHAPES = torch.from_numpy(dip_loss.loss_shapes(dips.BAND_HZ)).float()


def _partner(generator: Generator, audio: Array, heard: Array, hiss: float, rate: int) -> Array | None:
    """The other channel: absent, with the same dropouts, or else in stereo or mono, and with its own or with none."""
    manner = generator.choice(["none", "alike", "stereo", "mono"], p=[0.45, 0.1, 0.27, 0.18])
    if manner == "none":
        return None
    if manner == "alike":
        return heard + hiss_like(heard, generator) * np.float32(hiss * log_uniform(generator, 0.01, 1))
    other = audio[:, int(manner == "stereo")]
    other = other + hiss_like(other, generator) * np.float32(hiss)
    return lift(other, rate, generator)[0] if generator.random() < 0.3 else other


def examples(clips: Clips, seed: int) -> tuple[Array, Array] | None:
    """Pictures of the dropouts in one clip, as found and as listed; and the loss and the true level of each cell."""
    generator = np.random.default_rng(seed)
    audio = clips.clip(generator, SECONDS * RATE, FAMILY_SHARES | {"chords": 30, "struck": 3})
    if not audio[:, 0].any():
        return None
    dulling = np.array([1, -generator.choice([0, 0, 0.8])], np.float32)
    audio = signal.lfilter(dulling[:1], dulling, audio, axis=0)
    rate, hiss = int(generator.choice([36_000, 44_000, 44_000, 56_000])), 10 ** (generator.uniform(-66, -22) / 20)
    truth = audio[:, 0] + hiss_like(audio[:, 0], generator) * np.float32(hiss)
    heard, frames = lift(truth, rate, generator, log_uniform(generator, 0.15, 0.5), is_even=generator.random() < 0.55)
    later = max(hiss, 3e-4) * log_uniform(generator, 0.01, 0.5) * (generator.random() < 0.7)
    heard = heard + hiss_like(truth, generator) * np.float32(later)
    is_held = generator.choice([4000, 8000, 11_000, 20_000, 20_000, 20_000, 20_000]) > dips.BAND_HZ
    true_powers, powers, partner_powers = (
        None if x is None else dips.band_powers(dips.spectra_of(x, rate)) * is_held
        for x in (truth, heard, _partner(generator, audio, heard, hiss, rate))
    )
    assert true_powers is not None and powers is not None
    levels, spans = dips.levels_of(powers), frames / dips.hop_frames(rate)
    starts, ends = dips.candidates(levels)
    found = is_dropout(starts, ends, spans)
    listed = spans + np.diff(spans) * generator.uniform(-0.15, 0.6, spans.shape) * [-1, 1]
    starts, ends = np.append(starts[found], listed[:, 0]), np.append(ends[found], listed[:, 1])
    true_db, heard_db = (
        dips.cells_db(each, starts, ends)[..., dips.INSIDE] for each in (dips.levels_of(true_powers), levels)
    )
    lost_db = true_db - heard_db + 10 * np.log10(true_powers.sum() / powers.sum())
    targets = np.stack([lost_db, true_db - true_db.max(axis=(1, 2), keepdims=True)], axis=1)
    partner = None if partner_powers is None else dips.levels_of(partner_powers)
    return dip_loss.pictures(levels, partner, starts, ends).astype(np.float16), targets.astype(np.float16)


def error_shares(outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The share of each dropout's error that the repair leaves: weighted for loudness, and plain."""
    amounts, nepers = 3 * nn.functional.softplus(outputs).view(-1, dips.INNER_CELLS, len(SHAPES)), np.log(10) / 20
    lost, levels = targets.float().unbind(1)
    excess = ((amounts @ SHAPES).transpose(1, 2) - lost) * nepers
    after, before = (
        (torch.expm1(excess.clamp(max=1)) + (excess - 1).relu() * np.e) ** 2,
        torch.expm1(-lost * nepers) ** 2,
    )
    loud, plain = (
        (weights * after).sum((1, 2)) / ((weights * before).sum((1, 2)) + 1e-6)
        for weights in (torch.exp(levels * (2 * nepers * power)) for power in (LOUDNESS_POWER, 1))
    )
    return loud, plain


def _cost(loud: Tensor, plain: Tensor) -> Tensor:
    return (torch.log(0.03 + loud) + HARM_WEIGHT * torch.log(plain.clamp(min=SAFE_SHARE) / SAFE_SHARE)).mean()


def _examples(clips: Clips, seeds: range) -> list[tuple[Array, Array]]:
    return [each for seed in seeds if (each := examples(clips, seed))]


def _objective(model: nn.Module, clips: Clips, _: bool) -> LossAtStep:
    rows, targets = joined(clips.examples("dip_loss", EXAMPLES, _examples))

    def loss_at(_: int) -> Tensor:
        batch = torch.randint(len(rows), (BATCH,))
        return _cost(*error_shares(model(rows[batch].float()), targets[batch]))

    return loss_at


def _validate(folder: Path, clips: Clips) -> Errors:
    model, (rows, targets) = NETWORK.new_model(), joined(clips.examples("dip_loss", CHECKS, _examples))
    NETWORK.load(model, folder)
    loud, plain = error_shares(model(rows.float()), targets)
    return {
        "error left by the repair, dB": mean_of(10 * torch.log10(0.03 + loud)),
        "share made worse by 0.5 dB": mean_of(plain > 10**0.05),
    }


NETWORK = Network(
    files=FILES,
    new_model=partial(band_model, MEASURES, dips.INNER_CELLS * len(SHAPES), -3),
    load=partial(load_both, FILES),
    export=partial(export_both, FILES),
    objective=_objective,
    validate=_validate,
    tolerances={"share made worse by 0.5 dB": 0},
    from_nothing=Schedule(1, 5000, 3e-3),
    from_shipped=Schedule(1, 2000, 5e-4),
)
