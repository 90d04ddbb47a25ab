"""Wanted sounds that resemble damage and of which there are few free recordings. Audio is frames by two channels."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import signal

from training.recordings import RATE, Category

Sound = NDArray[np.floating]


def _log_uniform(generator: Generator, low: float, high: float) -> float:
    return float(np.exp(generator.uniform(np.log(low), np.log(high))))


def sequence(generator: Generator, sounds: Sequence[Sound], seconds: float, spacing: Callable[[Sound], float]) -> Sound:
    """Random picks of `sounds`, each starting `spacing(previous)` frames after the last."""
    frames = int(seconds * RATE)
    track, position = np.zeros((frames + max(map(len, sounds)), 2)), int(generator.uniform(0, 0.2) * RATE)
    while position < frames:
        sound = sounds[int(generator.integers(len(sounds)))]
        track[position : position + len(sound)] += faded(sound) * generator.uniform(0.2, 1)
        position += max(500, int(spacing(sound)))
    return faded(track[:frames])


def faded(sound: Sound, frames: int = 800) -> Sound:
    """With its end faded out, since a cut would be a click."""
    gain: Sound = np.minimum(np.arange(len(sound))[::-1] / min(frames, len(sound)), 1)
    return sound * gain[:, None]


def drum_pattern(generator: Generator, sounds: Sequence[Sound], seconds: float) -> Sound:
    pace = generator.uniform(0.06, 0.5) * RATE
    return sequence(generator, sounds, seconds, lambda _: pace * generator.choice([0.3, 1, 1, 2]))


def in_room(generator: Generator, sound: Sound, decay_seconds: float, reverberation_gain: float) -> Sound:
    time = np.arange(int(7 * decay_seconds * RATE) + 200)[:, None] / RATE
    response = generator.standard_normal((len(time), 2)) * np.exp(-time / decay_seconds) * (time > 0.002)
    response *= reverberation_gain / np.sqrt((response**2).sum(axis=0))
    response = signal.lfilter([1], [1, -generator.uniform(0, 0.7)], response, axis=0)
    response[0] = 1
    return np.asarray(signal.oaconvolve(sound, response, axes=0)[: len(sound)])


def _stroke(generator: Generator, longest_decay_seconds: float) -> Sound:
    """A small hard object, struck once in a room. It is the nearest that music comes to a click."""
    time = np.arange(RATE // 2)[:, None] / RATE
    decay = _log_uniform(generator, 0.0012, longest_decay_seconds)
    sound = generator.standard_normal((len(time), 2)) * np.exp(-time / generator.uniform(0.0001, 0.003))
    sound *= generator.uniform(0, 3)
    for _ in range(generator.integers(2, 12)):
        mode = np.sin(2 * np.pi * _log_uniform(generator, 300, 12000) * time)
        sound += generator.uniform(0.2, 1, 2) * mode * np.exp(-time / (decay * generator.uniform(0.4, 1.5)))
    return in_room(generator, sound, generator.uniform(0.01, 0.2), _log_uniform(generator, 0.05, 1))


def struck(generator: Generator, seconds: float) -> Sound:
    """Castanets, claves, sticks and bells: single strokes, flams and rolls."""
    longest_decay, pace = generator.choice([0.03, 0.03, 0.4]), generator.uniform(0.08, 0.4) * RATE
    strokes = [_stroke(generator, longest_decay) for _ in range(3)]
    return sequence(generator, strokes, seconds, lambda _: pace * generator.choice([0.05, 0.15, 0.3, 1, 1]))


def _buzzing_note(generator: Generator, shortest_attack_seconds: float) -> Sound:
    time = np.arange(int(_log_uniform(generator, 0.12, 2) * RATE)) / RATE
    hertz = _log_uniform(generator, 35, 600) * (1 + generator.choice([0, 0.01, 0.03]) * np.sin(33 * time))
    cycles = np.cumsum(hertz * (1 + generator.choice([0, 0.1]) * generator.standard_normal(len(time)))) / RATE
    wave = generator.choice([np.diff(np.floor(cycles), prepend=0), cycles % 1 - 0.5, np.sign(cycles % 1 - 0.4)])
    for _ in range(generator.integers(4)):
        peak = signal.iirpeak(generator.uniform(300, 4000), generator.uniform(0.5, 8), RATE)
        wave = generator.uniform(0, 0.3) * wave + signal.lfilter(*peak, wave)
    attack = np.minimum(1, time / _log_uniform(generator, shortest_attack_seconds, 0.08))
    return np.outer(wave * attack * np.exp(-generator.uniform(0, 2) * time), generator.uniform(0.5, 1, 2))


def synthesiser(generator: Generator, seconds: float) -> Sound:
    """Pulse, saw and square waves through a few resonances, with hard or soft attacks, and rests of silence."""
    shortest_attack = generator.choice([0.0001, 0.005])
    notes = [_buzzing_note(generator, shortest_attack) for _ in range(5)]
    return sequence(generator, notes, seconds, lambda note: len(note) * generator.choice([0.5, 1, 1, 1.5]))


def applause(generator: Generator, seconds: float) -> Sound:
    """From a few people to a full hall. Each claps at a pace of their own, and hands ring at a pitch of their own."""
    frames, time = int(seconds * RATE), np.arange(RATE // 25) / RATE
    crowd = np.zeros((frames + len(time), 2))
    for _ in range(int(_log_uniform(generator, 3, 200))):
        hands = signal.iirpeak(_log_uniform(generator, 700, 2800), generator.uniform(1, 4), RATE)
        bursts = generator.standard_normal((6, len(time))) * np.exp(-time / generator.uniform(0.001, 0.005))
        claps = signal.lfilter(*hands, bursts) + generator.uniform(0.03, 0.25) * bursts
        seat = generator.uniform(0.2, 1, 2) * _log_uniform(generator, 0.15, 1)
        period, at = generator.uniform(0.18, 0.4), generator.exponential(0.04 * seconds)
        stop = seconds * generator.triangular(0.6, 0.95, 1)
        while at < stop:
            clap = claps[generator.integers(len(claps))] * generator.uniform(0.5, 1)
            crowd[int(at * RATE) :][: len(time)] += np.outer(clap, seat)
            at += period * generator.uniform(0.88, 1.12)
    return faded(in_room(generator, crowd[:frames], generator.uniform(0.06, 0.35), _log_uniform(generator, 0.4, 3)))


# By kind: the category, the synthesiser, how many recordings to make, and the seconds of each.
SYNTHESISERS: dict[str, tuple[Category, Callable[[Generator, float], Sound], int, float]] = {
    "struck": ("percussion", struck, 300, 6),
    "synthesiser": ("music", synthesiser, 96, 8),
    "applause": ("ambience", applause, 36, 15),
}
