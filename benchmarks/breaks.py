"""Loud, brief damage: what the search gains unaided, beside what a list of the true places gains."""

from collections.abc import Callable
from functools import partial

import numpy as np
import soxr
from scipy import signal

from benchmarks import sudden, surface
from benchmarks.common import RATE, Clip, Figures, fix, gain, mean_over, table
from restore_cli.dsp.arrays import Floats, Ints

SPACING_SECONDS = 1.5
OVER_DB, THUMP_OVER_DB, OVERLOAD = 12, 20, 1.3
FAST_RATE, FASTER_RATE = 96_000, 192_000


def _places(clip: Clip, purpose: str) -> Ints:
    return sudden.uneven_places(clip.generator(purpose), len(clip.audio), RATE, SPACING_SECONDS)


def _gains(clip: Clip, damaged: Floats, starts: Ints, length: int, remove: str | None) -> Figures:
    listed = fix(damaged, gaps=[(start, start + length) for start in starts.tolist()])
    found = fix(damaged, remove=remove) if remove else fix(damaged)
    return gain(clip.audio, damaged, found), gain(clip.audio, damaged, listed)


def _bursts(manner: str, milliseconds: int, clip: Clip) -> Figures:
    generator, length = clip.generator(manner), milliseconds * RATE // 1000
    starts = sudden.each_turn(generator, len(clip.audio), RATE) if manner == "bang" else _places(clip, manner)
    damaged = sudden.with_bursts(generator, clip.audio, RATE, starts, np.full(len(starts), length), manner, OVER_DB)
    return _gains(clip, damaged, starts, length, None)


def _thumps(decay_seconds: float, clip: Clip) -> Figures:
    generator, starts = clip.generator("slow thumps"), _places(clip, "slow thumps")
    damaged = sudden.with_slow_thumps(generator, clip.audio, RATE, starts, decay_seconds, THUMP_OVER_DB)
    return gain(clip.audio, damaged, fix(damaged)), np.nan


def _stale(length: int, clip: Clip) -> Figures:
    starts = _places(clip, "stale")
    return _gains(clip, sudden.with_stale_buffers(clip.audio, starts, length, length), starts, length, "dropouts")


def _lost(lost: int, clip: Clip) -> Figures:
    """No fill can put the time back, so this is the fall in the treble at the joins."""
    damaged, joins = sudden.with_lost_samples(clip.audio, _places(clip, "lost"), lost)
    treble, near = signal.butter(4, 5000, "high", fs=RATE, output="sos"), joins[:, None] + np.arange(-22, 22)
    outputs = damaged, fix(damaged, remove="dropouts"), fix(damaged, gaps=[(at - 44, at + 44) for at in joins.tolist()])
    before, *after = (surface.rms(signal.sosfiltfilt(treble, each, axis=0)[near]) for each in outputs)
    return [20 * np.log10(before / each) for each in after]


def _wrapped(clip: Clip) -> Figures:
    truth = clip.audio * OVERLOAD / np.abs(clip.audio).max()
    damaged = (truth + 1) % 2 - 1
    return gain(truth, damaged, fix(damaged, remove="clipping")), np.nan


def _crackle(rate: int, clip: Clip) -> Figures:
    generator, truth = clip.generator("fast crackle"), soxr.resample(clip.audio, RATE, FAST_RATE)
    truth = truth + 0.02 * surface.rms(truth) * generator.standard_normal(truth.shape)
    clicks = surface.scatter(generator, surface.groove_shapes(generator, FAST_RATE), truth, FAST_RATE, 60, -10, 12)
    truth, worn = (soxr.resample(x, FAST_RATE, rate) for x in (truth, truth + surface.sum_of(clicks, truth.shape)))
    return gain(truth, worn, fix(worn, rate)), np.nan


CASES: dict[str, Callable[[Clip], Figures]] = {
    "a bang of 15 ms at each turn": partial(_bursts, "bang", 15),
    "bad data for 30 ms": partial(_bursts, "data", 30),
    "static for 90 ms": partial(_bursts, "static", 90),
    "thumps that decay in 50 ms": partial(_thumps, 0.05),
    "thumps that decay in 150 ms": partial(_thumps, 0.15),
    "stale buffers of 512 samples": partial(_stale, 512),
    "128 samples lost (treble at the joins)": partial(_lost, 128),
    "peaks wrapped by 2.3 dB": _wrapped,
    "crackle at 96 kHz": partial(_crackle, FAST_RATE),
    "the same in a 192 kHz copy": partial(_crackle, FASTER_RATE),
}


def report(clips: list[Clip], _noises: list[Clip]) -> None:
    means = ((name, mean_over(clips, measure)) for name, measure in CASES.items())
    rows = ([name, found, "" if np.isnan(listed) else listed] for name, (found, listed) in means)
    table("Bursts and breaks", ["Damage", "Gain unaided (dB)", "Listed as gaps (dB)"], rows)
