"""Hiss, hum and clipping."""

from functools import partial

import numpy as np

from benchmarks.common import RATE, Clip, Figures, Row, ffmpeg, fix, gain, mean_over, perceptual, table
from benchmarks.interference import phone_buzz, whine
from benchmarks.surface import coloured_noise, rms
from restore_cli.dsp.arrays import Floats

HISS_DB = -25  # against the music
REDUCTIONS = (6, 12, 18, 40)
COPIES = {
    "Through 22 kHz": f"aresample=22050,aresample={RATE}",
    "Low-pass at 8 kHz": "lowpass=8000",
    "High-pass at 20 Hz": "highpass=20",
}


def with_noise(clip: Clip, noise: int | Floats, level_db: float) -> Floats:
    """`noise` is a spectral slope, or a recording."""
    x = clip.audio
    if isinstance(noise, int):
        noise = coloured_noise(clip.generator("hiss"), x.shape, RATE, noise)
    noise = np.resize(noise[:, [0, -1]][:, : x.shape[1]], x.shape)
    return x + noise * rms(x) / rms(noise) * 10 ** (level_db / 20)


def hiss(clips: list[Clip], noises: list[Clip]) -> None:
    def measure(noise: int | Floats, clip: Clip) -> Figures:
        noisy = with_noise(clip, noise, HISS_DB)
        floor = np.clip(20 * np.log10(rms(noisy - clip.audio)) + 2, -80, -20)
        outs = [
            ffmpeg(f"afftdn=nf={floor:.1f}", noisy),
            *(fix(noisy, remove="hiss", reduction=db) for db in REDUCTIONS),
        ]
        return [
            perceptual(clip.audio, noisy),
            *(figure for out in outs for figure in (gain(clip.audio, noisy, out), perceptual(clip.audio, out))),
        ]

    def row(name: str, noise: int | Floats) -> Row:
        before, *figures = mean_over(clips[::2], partial(measure, noise))
        return [name, before, *(f"{db:.1f} dB, {score:.2f}" for db, score in zip(figures[::2], figures[1::2]))]

    sources = {"white": 0, "pink": 1} | {noise.name: noise.audio for noise in noises if "tape" in noise.words}
    header = ["Hiss", "Noisy", "afftdn, told the level", *(f"--reduction {db}" for db in REDUCTIONS)]
    table(
        f"Hiss {-HISS_DB} dB under the music: gain, and perceptual score (1 to 5)",
        header,
        (row(*each) for each in sources.items()),
    )


def mains(cycles: Floats) -> Floats:
    return np.asarray(sum(np.sin(2 * np.pi * k * cycles + k * k) / k for k in range(1, 16)))[:, None]


def hum(clips: list[Clip], noises: list[Clip]) -> None:
    def measure(noise: Floats, clip: Clip) -> Figures:
        humming = with_noise(clip, noise, -20)
        return gain(clip.audio, humming, fix(humming, remove="hum"))

    time = np.arange(8 * RATE) / RATE
    take = np.searchsorted([1.7, 4.1], time)
    wow = np.cumsum(60.2 + 0.06 * np.sin(2 * np.pi * 1.3 * time)) / RATE
    sources = {
        "49.2 Hz, drifting": mains(np.cumsum(49.2 + 0.04 * np.sin(time)) / RATE),
        "50 Hz, starting late": mains(50 * time) * (take > 0)[:, None],
        "60 Hz off an edited tape, with wow": mains(wow + 0.37 * take) * np.array([0.4, 1, 0.6])[take, None],
        "Spikes at 100 Hz": np.resize(np.r_[1, -2, 1, np.zeros(438)], (len(time), 1)),
        "A whistle at 7 kHz": np.sin(2 * np.pi * 7013 * time)[:, None],
        "49 Hz off a slow tape, with wow": mains(49 * time + 0.014 * np.sin(2 * np.pi * 1.1 * time)),
        "A USB whine": whine(len(time), RATE, np.random.default_rng(0), 1000.04)[:, None],
        "A whistle at 3.4 kHz with harmonics": whine(len(time), RATE, np.random.default_rng(1), 3413)[:, None],
        "A mobile phone's buzz": phone_buzz(len(time), RATE, np.random.default_rng(0), 1, 5)[:, None],
    }
    sources |= {noise.name: noise.audio for noise in noises if "hum" in noise.words}
    table(
        "Hum 20 dB under the music",
        ["Hum", "Gain (dB)"],
        ([name, *mean_over(clips[::2], partial(measure, noise))] for name, noise in sources.items()),
    )


def copied_clipping(clips: list[Clip]) -> None:
    def measure(graph: str, clip: Clip) -> Figures:
        x = clip.audio[: 3 * RATE, :1]
        level = np.quantile(np.abs(x), 0.95)
        truth, copy = ffmpeg(graph, x), ffmpeg(graph, x.clip(-level, level))
        return [gain(truth, copy, out) for out in (ffmpeg("adeclip", copy), fix(copy, remove="clipping"))]

    rows = ([name, *mean_over(clips[::2], partial(measure, graph))] for name, graph in COPIES.items())
    table("Copies of clipping in 5% of the samples: gain (dB)", ["Copy", "adeclip", "restore"], rows)


def clipping(clips: list[Clip]) -> None:
    def measure(share: float, clip: Clip) -> Figures:
        x = clip.audio[: 3 * RATE, :1]
        level = np.quantile(np.abs(x), 1 - share)
        clipped = x.clip(-level, level)
        outs = [
            ffmpeg("adeclip", clipped),
            *(fix(clipped, remove="clipping", effort=effort) for effort in ("fast", "normal")),
        ]
        return [gain(x, clipped, out) for out in outs]

    rows = ([f"{share:.0%}", *mean_over(clips[::2], partial(measure, share))] for share in (0.01, 0.05))
    table("Clipping: gain (dB)", ["Samples clipped", "adeclip", "fast", "normal"], rows)


def report(clips: list[Clip], noises: list[Clip]) -> None:
    hiss(clips, noises)
    hum(clips, noises)
    clipping(clips)
    copied_clipping(clips)
