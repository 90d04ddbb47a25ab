"""Loud, brief damage: bursts, slow thumps, lost samples and stale buffers. Audio is frames by channels."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from benchmarks.surface import log_uniform, rms
from restore_cli.dsp.arrays import Floats, Ints

BURST_MANNERS = ("bang", "data", "static")


def uneven_places(generator: Generator, frames: int, rate: int, spacing_seconds: float) -> Ints:
    """At least one, and none near the ends or another."""
    count = max(1, int(frames / rate / spacing_seconds))
    return ((np.arange(count) + generator.uniform(0.25, 0.7, count)) * frames / count).astype(np.int64)


def each_turn(generator: Generator, frames: int, rate: int) -> Ints:
    turn = rate * 60 / generator.choice([78.26, 78.26, 45, 100 / 3]) * generator.uniform(0.98, 1.02)
    places = np.arange(generator.uniform(0.2, 0.5) * rate, frames - 0.2 * rate, turn)
    return (places + generator.normal(0, generator.choice([0, 0.0007]) * rate, len(places))).astype(np.int64)


def with_bursts(
    generator: Generator, audio: Floats, rate: int, starts: Ints, lengths: Ints, manner: str, over_db: float
) -> Floats:
    """A bang dies away over the music, static sputters over it, and bad data takes its place."""
    damaged, channels = audio.copy(), audio.shape[1]
    corner_hz = min(log_uniform(generator, 1200, 30_000), 0.49 * rate)
    colour = signal.butter(int(generator.choice([1, 2, 2, 4])), corner_hz, fs=rate, output="sos")
    is_white = generator.random() < (0.7 if manner == "data" else 0.25)
    last_gain, sputter = log_uniform(generator, 0.03, 1) if manner == "bang" else 1, generator.choice([0, 0, 0.5, 1])
    apart, pan = generator.choice([0, 0.5, 1, 1]), generator.permutation([1, generator.choice([1, 1, 1, 0.5, 0])])
    for start, length in zip(starts.tolist(), lengths.tolist()):
        noise = generator.uniform(-1, 1, (length, 3)) if manner == "data" else generator.standard_normal((length, 3))
        noise = (apart * noise[:, :2] + (1 - apart) * noise[:, 2:])[:, :channels]
        if manner == "static":
            swell = np.interp(np.arange(length), np.arange(200) * rate / 700, generator.standard_normal(200))
            noise *= np.exp(sputter * swell)[:, None]
        noise = noise if is_white else signal.sosfilt(colour, noise, axis=0)
        noise *= np.geomspace(1, last_gain, length)[:, None]
        noise *= rms(audio) / rms(noise) * 10 ** ((over_db + generator.normal(0, 1.5)) / 20)
        for channel, gain in enumerate(pan if channels > 1 else [1]):
            part = damaged[start : start + length, channel]
            part[:] = part * (manner != "data" or not gain) + gain * noise[: len(part), channel]
    return damaged.clip(-max(1, np.abs(audio).max()), max(1, np.abs(audio).max()))


def with_slow_thumps(
    generator: Generator, audio: Floats, rate: int, starts: Ints, decay_seconds: float, over_db: float
) -> Floats:
    """The signal leaps, and creeps back, overshoots or swings. There may be a crack at the leap."""
    damaged, time = audio.copy(), np.arange(int(8 * decay_seconds * rate)) / rate
    hertz, rise_seconds = generator.choice([0, log_uniform(generator, 2, 35)]), log_uniform(generator, 2e-6, 2e-4)
    crack = int(generator.choice([0, log_uniform(generator, 0.0003, 0.004)]) * rate)
    phase = generator.choice([0, generator.uniform(-1.57, 0.5)]) * bool(crack and hertz)
    pan = np.array([1, generator.choice([1, 1, -1, 0.6])])[: audio.shape[1]]
    for start in starts.tolist():
        tail = np.exp(-time / decay_seconds) * np.cos(2 * np.pi * hertz * time + phase)
        tail *= 1 - np.exp(-(time + 1 / rate) / rise_seconds)
        tail[:crack] += generator.standard_normal(crack) * np.geomspace(0.6, 0.1, crack)
        size = generator.choice([-1, 1]) * min(0.9, rms(audio) * 10 ** ((over_db + generator.normal(0, 1.5)) / 20))
        damaged[start : start + len(time)] += size * np.outer(tail, pan)[: len(audio) - start]
    return damaged.clip(-max(1, np.abs(audio).max()), max(1, np.abs(audio).max()))


def with_lost_samples(audio: Floats, starts: Ints, lost: int) -> tuple[Floats, Ints]:
    """The shorter audio, and the first frame after each jump in it."""
    return np.delete(audio, (starts[:, None] + np.arange(lost)).ravel(), axis=0), starts - lost * np.arange(len(starts))


def with_stale_buffers(audio: Floats, starts: Ints, length: int, age: int) -> Floats:
    """Each buffer still holds what it held `age` frames before. A longer stretch than that stutters."""
    damaged = audio.copy()
    for start in starts.tolist():
        damaged[start : start + length] = audio[start - age + np.arange(length) % age]
    return damaged
