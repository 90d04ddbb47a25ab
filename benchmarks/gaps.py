"""Gaps: the paper's experiment, the engines, long gaps and dropouts."""

from functools import partial
from typing import Any

import numpy as np

import restore_cli
from benchmarks.common import RATE, Clip, Figures, Span, fix, gain, mean_over, perceptual, sdr, table
from benchmarks.surface import rms
from restore_cli.dsp.arrays import Floats
from restore_cli.engines import ENGINES
from restore_cli.engines.ar.model import NO_DRAW, extrapolate, fit

GAPS_PER_CLIP = 3


def _spans(clip: Clip, length: int, count: int = GAPS_PER_CLIP) -> tuple[Floats, list[Span]]:
    """The clip's first channel, and places for gaps in it that are well apart and not in pauses."""
    x, generator = clip.audio[:, :1], clip.generator(f"gaps of {length}")
    slots = np.linspace(RATE // 2, len(x) - RATE // 2 - length - RATE // 5, count).astype(int)
    starts = (slots + generator.integers(0, RATE // 5, count)).tolist()
    return x, [(start, start + length) for start in starts if rms(x[start : start + length]) > 0.1 * rms(x)]


def _cut(x: Floats, spans: list[Span]) -> Floats:
    broken = x.copy()
    for start, end in spans:
        broken[start:end] = 0
    return broken


def paper(clips: list[Clip]) -> None:
    def measure(options: dict[str, Any], clip: Clip) -> Figures:
        x, spans = _spans(clip, 1000)
        pairs = [
            (x[start:end][400:600], fix(x[start:end], gaps=[(400, 600)], order=40, window="1000", **options)[400:600])
            for start, end in spans
        ]
        return (
            np.mean([(20 * np.log10(rms(fill) / rms(truth)), sdr(truth, fill)) for truth, fill in pairs], axis=0)
            if pairs
            else None
        )

    chosen = {"ml": {"iterations": 10}, "em": {"iterations": 10}, "gibbs": {"iterations": 600, "burn_in": 550}}
    rows = (
        [method, *mean_over(clips, partial(measure, options | {"method": method}))]
        for method, options in chosen.items()
    )
    table("The paper's experiment: 200 of 1000 samples, order 40", ["Engine", "Energy index (dB)", "SDR (dB)"], rows)


def engines(clips: list[Clip]) -> None:
    def measure(options: dict[str, Any], milliseconds: float, clip: Clip) -> Figures:
        x, spans = _spans(clip, round(milliseconds * RATE / 1000))
        out = fix(_cut(x, spans), gaps=spans, **options)
        return np.mean([sdr(x[start:end], out[start:end]) for start, end in spans]) if spans else None

    choices = {method: {"method": method} for method in ENGINES} | {
        f"ml, {effort}": {"effort": effort} for effort in ("fast", "best")
    }
    rows = (
        [name, *(mean_over(clips, partial(measure, options, ms))[0] for ms in (1, 10, 40))]
        for name, options in choices.items()
    )
    table("SDR inside a gap (dB)", ["Engine", "1 ms", "10 ms", "40 ms"], rows)


def _ar_alone(x: Floats, start: int, end: int) -> Floats:
    """Prediction from both sides, cross-faded."""
    sides = [np.ascontiguousarray(side[-12_000:, 0]) for side in (x[:start], x[end:][::-1])]
    forward, backward = (
        extrapolate(side, fit(side, 2048, NO_DRAW, 0.0).taps, np.zeros(end - start))[len(side) :] for side in sides
    )
    out = x.copy()
    out[start:end, 0] = forward + np.sin(np.linspace(0, np.pi / 2, end - start)) ** 2 * (backward[::-1] - forward)
    return out


def long_gaps(clips: list[Clip]) -> None:
    def measure(seconds: float, clip: Clip) -> Figures:
        x, start = clip.audio[:, :1], (len(clip.audio) - round(seconds * RATE)) // 2
        span = start, start + round(seconds * RATE)
        fills, near = (
            (_cut(x, [span]), _ar_alone(x, *span), fix(x, gaps=[span])),
            slice(start - RATE // 3, span[1] + RATE // 3),
        )
        return [perceptual(x[near], fill[near]) for fill in fills]

    rows = ([f"{seconds} s", *mean_over(clips, partial(measure, seconds))] for seconds in (0.2, 0.5, 1, 2))
    table("Long gaps: perceptual score around the gap (1 to 5)", ["Gap", "Silence", "AR alone", "restore"], rows)


def dropouts(clips: list[Clip]) -> None:
    def measure(length: int, clip: Clip) -> Figures:
        x, spans = _spans(clip, length, 8)
        x = np.rint(x * 2**15) / 2**15
        broken = _cut(x, spans[::2])
        for start, end in spans[1::2]:
            broken[start:end] = broken[start - 1]
        found = restore_cli.find_damage(broken, RATE, settings=restore_cli.Settings(remove=("dropouts",)), jobs=1)
        hits = sum(any(gap.start < end and start < gap.end for start, end in spans) for gap in found)
        return (
            (hits / len(spans), len(found) - hits, gain(x, broken, fix(broken, remove="dropouts"))) if spans else None
        )

    rows = ([f"{length} samples", *mean_over(clips, partial(measure, length))] for length in (8, 64, 588))
    table("Dropouts, zeros and held samples", ["Length", "Recall", "False alarms a clip", "Gain (dB)"], rows)


def report(clips: list[Clip], _noises: list[Clip]) -> None:
    for section in (paper, engines, long_gaps, dropouts):
        section(clips)
