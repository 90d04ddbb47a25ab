"""Sides of discs and tapes whose breaks are known, for the benchmark of tracks and for `training/pauses.py`.

A side is one channel at a low rate, since the search for breaks uses nothing above 5.6 kHz.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import soxr
from numpy.random import Generator

from benchmarks.surface import log_uniform, rms
from restore_cli.dsp.arrays import Singles
from training import programme_sounds, synthesis
from training.recordings import RATE as FULL_RATE
from training.recordings import Recording

RATE = 11_025
LONGEST_PIECE_SECONDS = 200  # a longer one is faded out
EDGE_DB = -50  # a piece begins and ends where it passes this level, against its loudest 20 ms
NOISE_LOOP_SECONDS = 30
Manner = Literal["album", "short", "live", "spoken"]


class Side(NamedTuple):
    audio: Singles
    programme: range  # from the first frame of wanted sound to the last
    pauses: list[range]  # between its tracks
    needle_drop: int  # the frame of the thud before the programme
    clunk: int  # and of the one after it


@dataclass(frozen=True)
class Material:
    work: Path  # decoded pieces are kept here
    music: Sequence[Recording]
    speech: Sequence[Recording]
    noise: Callable[[Generator], Singles]  # gives a few seconds of a medium's noise, at RATE

    def piece(self, recording: Recording) -> Singles:
        """At an RMS level of one, without the silence at its ends."""
        path = self.work / "cache" / "sides" / f"{zlib.crc32(recording.name.encode()):08x}.npy"
        if not path.exists():
            audio = soxr.resample(recording.read(0, LONGEST_PIECE_SECONDS).mean(axis=1), recording.rate, RATE)
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, (audio / rms(audio)).astype(np.float16))
        return _stripped(np.load(path).astype(np.float32))


def lowered_rate(audio: np.ndarray) -> Singles:
    return np.asarray(soxr.resample(audio, FULL_RATE, RATE), np.float32)


def make_side(generator: Generator, material: Material, manner: Manner, longest_seconds: float) -> Side:
    """A `live` side has applause in place of pauses, and a `short` one has tracks of 6 to 30 s."""
    pool = material.speech if manner == "spoken" else material.music
    chosen = generator.choice(len(pool), min(len(pool), int(generator.integers(3, 7))), replace=False)
    parts, pauses, position = [], [], 0
    if generator.random() < 0.1:  # a line-up tone
        tone = np.sin(np.arange(_frames(generator, 4, 10)) * 2 * np.pi * generator.choice([315, 440, 1000]) / RATE)
        parts.append(tone.astype(np.float32) * _gain(generator, -10, 0))
    for index in chosen:
        seconds = generator.uniform(6, 30) if manner == "short" else generator.uniform(0.4, 1) * longest_seconds
        parts.append(_track(generator, material, pool[index], seconds, manner))
    if manner == "live":
        parts = [_joined_by_applause(generator, parts)]
    elif generator.random() < 0.2:
        parts[-1] = _joined_by_applause(generator, parts[-1:])
    laid = parts[:1]
    for part in parts[1:]:
        position += len(laid[-1])
        pauses.append(range(position, position + _frames(generator, 2.5 if manner == "spoken" else 1, 5)))
        position += len(pauses[-1])
        laid += [np.zeros(len(pauses[-1]), np.float32), part]
    return _transferred(generator, material, np.concatenate(laid), pauses)


def _frames(generator: Generator, least_seconds: float, most_seconds: float) -> int:
    return round(generator.uniform(least_seconds, most_seconds) * RATE)


def _gain(generator: Generator, least_db: float, most_db: float) -> float:
    return float(10 ** (generator.uniform(least_db, most_db) / 20))


def _stripped(audio: Singles) -> Singles:
    size = RATE // 50
    powers = np.square(audio[: len(audio) // size * size]).reshape(-1, size).mean(axis=1)
    heard = np.flatnonzero(powers > powers.max() * 10 ** (EDGE_DB / 10))
    return audio[heard[0] * size : (heard[-1] + 1) * size]


def _track(generator: Generator, material: Material, recording: Recording, seconds: float, manner: Manner) -> Singles:
    """A piece that is too long loses its end to a fade, or its middle."""
    audio, frames = material.piece(recording), round(seconds * RATE)
    is_whole = recording.seconds <= LONGEST_PIECE_SECONDS
    if manner == "spoken":
        return audio * _gain(generator, -2, 2)
    if len(audio) > frames and is_whole and generator.random() < 0.6:
        audio = _crossfaded(audio[: frames // 2].copy(), audio[-frames // 2 :], RATE // 2)
    elif len(audio) > frames or not is_whole:
        audio = audio[:frames]
        fade = min(len(audio) // 3, round(log_uniform(generator, 0.3, 10) * RATE))
        audio[-fade:] *= np.linspace(1, 0, fade) ** 2
    if generator.random() < 0.1:
        fade = min(len(audio) // 3, _frames(generator, 1, 6))
        audio[:fade] *= np.linspace(0, 1, fade) ** 2
    if generator.random() < 0.3 and len(audio) > 40 * RATE:  # a quiet passage
        length = _frames(generator, 4, 20)
        start, depth_db = generator.integers(5 * RATE, len(audio) - length - 5 * RATE), generator.uniform(15, 25)
        ramps = np.minimum(np.minimum(np.arange(length), np.arange(length)[::-1]) / RATE, 1)
        audio[start : start + length] *= 10 ** (-depth_db * ramps / 20)
    is_quiet_movement = generator.random() < 0.2
    return _stripped(audio) * (_gain(generator, -18, -10) if is_quiet_movement else _gain(generator, -4, 2))


def _crossfaded(first: Singles, second: Singles, frames: int) -> Singles:
    """At equal power. `first` is overwritten."""
    angles = np.linspace(0, np.pi / 2, frames)
    first[-frames:] = first[-frames:] * np.cos(angles) + second[:frames] * np.sin(angles)
    return np.concatenate([first, second[frames:]])


def _joined_by_applause(generator: Generator, tracks: list[Singles]) -> Singles:
    """Applause follows each track, and the next begins as it dies down."""
    applause = lowered_rate(synthesis.applause(generator, generator.uniform(6, 10))[:, 0])
    applause = _stripped(applause * np.float32(_gain(generator, -12, 0) / rms(applause)))
    joined = np.zeros(0, np.float32)
    for track in tracks:
        for sound, overlap in ((track, 2 * RATE), (applause, RATE)):
            overlap = min(overlap, len(joined), len(sound))
            joined[len(joined) - overlap :] += sound[:overlap]
            joined = np.concatenate([joined, sound[overlap:]])
    return joined


def _noise_of(generator: Generator, sample: Singles, frames: int) -> Singles:
    """Random parts of the sample, at an RMS level of one that drifts by a dB or two."""
    loop, size = sample, min(len(sample), RATE)
    while len(loop) < NOISE_LOOP_SECONDS * RATE:
        start = generator.integers(len(sample) - size + 1)
        loop = _crossfaded(loop.copy(), sample[start : start + size] * generator.choice([-1, 1]), size // 8)
    drift = 10 ** (generator.normal(0, 1.2, frames // (60 * RATE) + 2) / 20)
    return np.asarray(np.resize(loop / rms(loop), frames) * programme_sounds.stretched(drift, frames), np.float32)


def _transferred(generator: Generator, material: Material, programme: Singles, pauses: list[range]) -> Side:
    """The needle is up, drops, and runs through the lead-in; at the end come the run-out, a clunk and silence."""
    drop = _frames(generator, 0.3, 3)
    start = drop + _frames(generator, 2, 8)
    stop = start + len(programme)
    clunk = stop + _frames(generator, 4, 25)
    frames = clunk + _frames(generator, 1.3, 4)
    audio = _noise_of(generator, material.noise(generator), frames) * _gain(generator, -50, -28)
    if generator.random() < 0.5:  # a loud run-out, which thumps with each turn
        loud_from = stop + _frames(generator, 1.5, 3.5)
        audio[loud_from:] *= _gain(generator, 3, 12)
        thump = lowered_rate(programme_sounds.thud(generator))[: RATE // 4] * _gain(generator, -15, 5)
        for at in range(loud_from, clunk - len(thump), round(generator.choice([0.77, 1.33, 1.8]) * RATE)):
            audio[at : at + len(thump)] += thump
    for needle_up in (audio[:drop], audio[clunk:]):
        needle_up[:] = generator.standard_normal(len(needle_up)) * _gain(generator, -75, -60)
    for at in (drop, clunk):
        thud = lowered_rate(programme_sounds.thud(generator)) * _gain(generator, 0, 18)
        audio[at : at + len(thud)] += thud
    audio[start:stop] += programme
    audio *= 0.7 / np.abs(audio).max()
    moved = [range(start + pause.start, start + pause.stop) for pause in pauses]
    return Side(audio, range(start, stop), moved, drop, clunk)
