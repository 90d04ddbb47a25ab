"""Recorded surface noise under music, and clicks in copies. Give it noise that the networks never met."""

import subprocess
import tempfile
from functools import partial
from itertools import cycle

import numpy as np
import soundfile

from benchmarks import surface
from benchmarks.clicks import worn
from benchmarks.common import (
    ADECLICK,
    RATE,
    Clip,
    Figures,
    Row,
    ffmpeg,
    fix,
    gain,
    mean_over,
    noisereduce,
    perceptual,
    table,
)
from benchmarks.surface import a_weighted, rms
from restore_cli.dsp.arrays import Floats

SNR_DB = 14  # A-weighted
# FFmpeg's options, ending in a file name.
COPIES = {
    "none": "-c:a pcm_f32le copy.wav",
    "to 192 kHz": "-ar 192000 -c:a pcm_s24le copy.wav",
    "through 32 kHz": "-af aresample=32000,aresample=48000 copy.wav",
    "low-pass at 9 kHz": "-af lowpass=9000,lowpass=9000,lowpass=9000 copy.wav",
    "Vorbis, quality 7": "-q:a 7 copy.ogg",
    "right side inverted": "-af pan=stereo|c0=c0|c1=-1*c0 copy.wav",
}


def _noisered(noise: Floats, audio: Floats) -> Floats:
    """SoX's, with the true noise as its profile. It drops the end."""
    with tempfile.TemporaryDirectory() as folder:
        for name, samples in (("noise", noise), ("in", np.pad(audio, ((0, 4096), (0, 0)), "reflect"))):
            soundfile.write(f"{folder}/{name}.wav", samples, RATE, "PCM_24")
        for words in ("noise.wav -n noiseprof print", "in.wav out.wav noisered print 0.05"):
            subprocess.run(["sox", "-V1", *words.split()], cwd=folder, check=True)
        return np.asarray(soundfile.read(f"{folder}/out.wav", len(audio), always_2d=True)[0])


def _surface(pair: tuple[Clip, Clip]) -> Figures:
    clip, (_, noise) = pair
    frames = min(len(clip.audio), len(noise))
    truth, noise = clip.audio[:frames, :1], noise[:frames, :1] - noise[:, 0].mean()
    noise = noise * rms(a_weighted(truth, RATE)) / rms(a_weighted(noise, RATE)) * 10 ** (-SNR_DB / 20)
    truth, noise = (x * min(1, 0.9 / np.abs(truth + noise).max()) for x in (truth, noise))
    declicked = ffmpeg(ADECLICK, truth + noise)
    level_db = np.clip(20 * np.log10(rms(declicked - truth)), -80, -20)
    outs = [
        ffmpeg(f"afftdn=nr=40:nf={level_db:.1f}", declicked),
        _noisered(noise, declicked),
        noisereduce(declicked, noise=noise),
        fix(truth + noise, remove="clicks,hum,hiss", reduction=40),
    ]
    scores = [
        (gain(*(a_weighted(x, RATE) for x in (truth, truth + noise, out))), perceptual(truth, out)) for out in outs
    ]
    return [perceptual(truth, truth + noise), *np.ravel(scores)]


def _copy(options: str, audio: Floats) -> tuple[Floats, int]:
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(f"{folder}/in.wav", audio, RATE, "FLOAT")
        subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-i", "in.wav", *options.split()], cwd=folder, check=True)
        copy, rate = soundfile.read(f"{folder}/{options.split()[-1]}", always_2d=True)
        return copy, rate


def _copied_ticks(options: str, clip: Clip) -> Figures:
    truth, clicks = worn(clip._replace(audio=clip.audio[:, :1] / 2), "ticks")
    (truth, rate), (damaged, _) = (_copy(options, x) for x in (truth, truth + surface.sum_of(clicks, truth.shape)))
    return [gain(truth, damaged, out) for out in (ffmpeg(ADECLICK, damaged, rate), fix(damaged, rate))]


def report(clips: list[Clip], noises: list[Clip]) -> None:
    def row(medium: str) -> Row:
        own = [noise for noise in noises if noise.words[0] == medium]
        before, *figures = mean_over(list(zip(clips[::2], cycle(own))), _surface)
        scores = (f"{db:.1f} dB, {score:.2f}" for db, score in zip(figures[::2], figures[1::2]))
        return [f"{medium} ({len(own)})", before, *scores]

    table(
        f"Recorded noise {SNR_DB} dB under the music: A-weighted gain, and perceptual score (1 to 5)",
        ["Noise", "Noisy", "adeclick, afftdn", "adeclick, SoX", "adeclick, noisereduce", "restore"],
        map(row, sorted({noise.words[0] for noise in noises})),
    )
    rows = ([name, *mean_over(clips[::2], partial(_copied_ticks, options))] for name, options in COPIES.items())
    table("Simulated ticks in a copy: gain (dB)", ["Copy", "adeclick, t=4", "restore"], rows)
