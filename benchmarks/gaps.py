"""Gaps: the paper's experiment, the engines, whole recordings and dropouts."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import restore_cli
from benchmarks.common import RATE, Clip, Figures, Span, fix, gain, load_clips, mean_over, perceptual, sdr, table
from benchmarks.surface import rms
from restore_cli.dsp.arrays import Floats
from restore_cli.engines import ENGINES

GAPS_PER_CLIP = 3
GAP_LENGTHS_MS = (40, 80, 200, 500, 1000, 2000)
LONGEST_RECORDING_SECONDS = 600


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
        out = fix(_cut(x, spans), gaps=spans, texture=0, **options)
        return np.mean([sdr(x[start:end], out[start:end]) for start, end in spans]) if spans else None

    choices = {method: {"method": method} for method in ENGINES} | {
        f"ml, {effort}": {"effort": effort} for effort in ("fast", "best")
    }
    rows = (
        [name, *(mean_over(clips, partial(measure, options, ms))[0] for ms in (1, 10, 40))]
        for name, options in choices.items()
    )
    table("SDR inside a gap, with --texture 0 (dB)", ["Engine", "1 ms", "10 ms", "40 ms"], rows)


def scored_gaps(clip: Clip, milliseconds: float, count: int, with_ear: bool = True, **options: Any) -> Floats:
    """A row for each gap: SDR, energy index, and the perceptual scores of the fill and of silence."""
    length = round(milliseconds * RATE / 1000)
    x, spans = _spans(clip, length, min(count, len(clip.audio) // (4 * length + RATE // 2)) + 2)
    spans = [(start, end) for start, end in spans if RATE < start < end < len(x) - RATE]
    broken = _cut(x, spans)
    out, rows = fix(broken, gaps=spans, **options), []
    for start, end in spans:
        truth, fill, near = x[start:end], out[start:end], slice(start - RATE // 3, end + RATE // 3)
        ears = [perceptual(x[near], each[near]) if with_ear else np.nan for each in (out, broken)]
        rows.append([sdr(truth, fill), 20 * np.log10(rms(fill) / rms(truth) + 1e-3), *ears])
    return np.reshape(rows, (-1, 4))


def whole_recordings(folder: Path) -> None:
    """Each folder inside `folder` holds one sort of recording, such as `solo`, `dense` or `speech`."""

    def means(clips: list[Clip], milliseconds: float, with_ear: bool, **options: Any) -> list[float]:
        scores = [scored_gaps(clip, milliseconds, GAPS_PER_CLIP, with_ear, **options) for clip in clips]
        return list(np.vstack(scores).mean(axis=0))

    for group in sorted(each for each in folder.iterdir() if each.is_dir()):
        clips = load_clips(group, LONGEST_RECORDING_SECONDS)
        rows = (
            [f"{ms} ms", *(means(clips, ms, False, texture=0)[:2] if ms < 100 else ("", "")), *means(clips, ms, True)]
            for ms in GAP_LENGTHS_MS
        )
        header = ["Gap", "SDR, texture 0", "Energy index, texture 0", "SDR", "Energy index", "Perceptual", "Silence"]
        table(f"Gaps in whole recordings: {group.name} ({len(clips)})", header, rows)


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
    for section in (paper, engines, dropouts):
        section(clips)
