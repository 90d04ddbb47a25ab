"""Clicks and thumps, beside FFmpeg's adeclick. The damage is of the kind that the networks were trained on."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from benchmarks import surface
from benchmarks.common import RATE, Clip, Figures, ffmpeg, fix, gain, mean_over, sdr, table
from benchmarks.surface import Click
from restore_cli.dsp.arrays import Floats, Ints, runs

Tool = Callable[[Floats], Floats]

# Shapes, clicks a second, and the range of their peaks against the music's RMS in dB.
KINDS: dict[str, tuple[Callable[[Generator], list[Floats]], float, float, float]] = {
    "ticks": (lambda generator: surface.groove_shapes(generator, RATE), 10, -12, 12),
    "crackle": (lambda generator: surface.groove_shapes(generator, RATE), 200, -22, 0),
    "pops": (lambda generator: surface.ringing_shapes(generator, RATE, 0.7, 5), 3, 0, 15),
    "digital errors": (surface.digital_shapes, 8, -10, 15),
}
SAME_EVENT_FRAMES = 44


def worn(clip: Clip, kind: str) -> tuple[Floats, list[Click]]:
    """The truth with its hiss, and the clicks."""
    generator, x = clip.generator(kind), clip.audio
    truth = x + surface.coloured_noise(generator, x.shape, RATE, 1) * surface.rms(x) * 10 ** (-45 / 20)
    if kind == "thumps":
        return truth, surface.thumps(generator, x, RATE, 3, 10, 20)
    shapes, per_second, low_db, high_db = KINDS[kind]
    return truth, surface.scatter(generator, shapes(generator), x, RATE, per_second, low_db, high_db)


def _changes(before: Floats, after: Floats) -> tuple[Ints, Ints]:
    """Events in any channel, as starts and ends."""
    changed = np.abs(before - after).max(axis=1) > 1e-6
    return runs(np.convolve(changed, np.ones(SAME_EVENT_FRAMES), "same") > 0)


def _scores(kind: str, tool: Tool, clip: Clip) -> Figures:
    truth, clicks = worn(clip, kind)
    noise = surface.sum_of(clicks, truth.shape)
    out = tool(truth + noise)
    (starts, ends), peaks = (
        _changes(truth + noise, out),
        np.array([click.start + np.abs(click.shape).max(axis=1).argmax() for click in clicks]),
    )
    precision = np.mean([noise[start:end].any() for start, end in zip(starts, ends)]) if len(starts) else 1
    return (
        gain(truth, truth + noise, out),
        precision,
        np.mean(starts.searchsorted(peaks, "right") > ends.searchsorted(peaks)),
    )


def _harm(tool: Tool, clip: Clip) -> Figures:
    out = tool(clip.audio)
    return (
        len(_changes(clip.audio, out)[0]) * 60 * RATE / len(out),
        sdr(clip.audio, out),
        np.abs(out - clip.audio).max() <= 1e-6,
    )


def report(clips: list[Clip], _noises: list[Clip]) -> None:
    tools: dict[str, Tool] = {
        "restore": fix,
        "adeclick": partial(ffmpeg, "adeclick"),
        "adeclick, t=4": partial(ffmpeg, "adeclick=t=4:b=4:m=s"),
    }
    rows = (
        [f"{kind}: {name}", *mean_over(clips, partial(_scores, kind, tool))]
        for kind in (*KINDS, "thumps")
        for name, tool in tools.items()
    )
    table("Clicks", ["Damage and tool", "Gain (dB)", "Precision", "Recall"], rows)
    rows = ([name, *mean_over(clips, partial(_harm, tool))] for name, tool in tools.items())
    table("Clean music", ["Tool", "False alarms a minute", "Match (dB, at most 80)", "Share untouched"], rows)
