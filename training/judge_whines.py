"""Examples for the judge's model of whines, which are too rare among its other examples to be learned there.

Each is one window of one channel: a programme with a whine, with a held sound that is meant, or as it is.
"""

import numpy as np
from numpy.random import Generator

from benchmarks.interference import whine
from benchmarks.surface import log_uniform, rms
from restore_cli.analysis.judge import Row
from restore_cli.stages.hum.overview import overview_of
from restore_cli.stages.hum.whine import CLOCKS_HZ, find_series, follow_series
from restore_cli.stages.hum.whine_evidence import whine_evidence
from training import look_alikes, mixtures
from training.clips import Array, Clips
from training.recordings import RATE

EXAMPLES = 800
SHARES = mixtures.FAMILY_SHARES | {"speech": 20, "synthesiser": 5}
STREAM = 5  # of random numbers, apart from those of the other examples
ADDITIONS = {"whine": 0.32, "drone": 0.4, "tone": 0.1, "loop": 0.08, "nothing": 0.1}


def _whine(generator: Generator, frames: int) -> tuple[Array, float]:
    hertz = generator.choice([*CLOCKS_HZ[:2], log_uniform(generator, 900, 7000)], p=[0.35, 0.05, 0.6])
    wow = generator.choice([0, log_uniform(generator, 1e-4, 1.5e-3)], p=[0.75, 0.25])
    swell = np.exp(generator.choice([0, 0, 0, 0.05]) * look_alikes.wander(generator, np.arange(frames) / RATE, 8))
    return whine(frames, RATE, generator, hertz * (1 + generator.normal(0, 1e-4)), wow) * swell, hertz


def _drone(generator: Generator, clock: Array) -> Array:
    """A held note or chord, as of an organ stop or a synthesiser. It may be perfectly steady, or have a chorus."""
    lowest = generator.choice([generator.integers(48, 82), generator.integers(82, 101)], p=[0.3, 0.7])
    steps = ([0], [0], [0], [0, 7], [0, 12, 19], [0, 4, 7])[generator.integers(6)]
    cents, total = generator.normal(0, generator.choice([0.5, 0.5, 4])), np.zeros(len(clock))
    vibrato = generator.choice([0, 0, 0, 0.002]) * np.sin(2 * np.pi * 5.5 * clock) / (2 * np.pi * 5.5)
    for step in steps:
        hertz = 440 * 2 ** ((lowest + step - 69 + cents / 100) / 12)
        amplitudes = look_alikes.timbre(generator, min(int(0.45 * RATE / hertz), int(generator.integers(3, 40))))
        total += look_alikes.harmonics(hertz * (clock + vibrato), amplitudes)
    if generator.random() < 0.15:
        total += 0.4 * np.interp(clock * (1 - generator.uniform(2e-4, 2e-3)), clock, total)
    swell = generator.choice([0, 0.1, 0.25]) * look_alikes.wander(generator, clock, generator.uniform(1, 6))
    return np.asarray(total * np.exp(swell))


def _tone(generator: Generator, clock: Array) -> Array:
    """A line-up tone with distortion, or a square wave, or an alarm that never stops."""
    hertz = generator.choice([1000, 1000, 997, 3150, log_uniform(generator, 900, 4000)])
    amplitudes = look_alikes.timbre(generator, int(min(15, 0.45 * RATE / hertz)))
    amplitudes[1:] *= generator.choice([1, 0.1, 0.01])
    return look_alikes.harmonics(hertz * clock, amplitudes)


def _example(clips: Clips, seed: int) -> tuple[Row, float] | None:
    generator = np.random.default_rng([seed, STREAM])
    frames = int(generator.choice([4, 6, 11, 24], p=[0.1, 0.35, 0.35, 0.2]) * RATE)
    x: Array = clips.clip(generator, frames, SHARES)[:, 0]
    clock, hertz = np.arange(frames) / RATE, np.nan
    x = x / (rms(x) + 1e-9)
    addition = generator.choice(list(ADDITIONS), p=list(ADDITIONS.values()))
    if addition == "whine":
        added, hertz = _whine(generator, frames)
        x = x + added / rms(added) * 10 ** (-generator.uniform(10, 50) / 20)
    elif addition in ("drone", "tone"):
        added = (_drone if addition == "drone" else _tone)(generator, clock)
        over_db = generator.uniform(-28, 10) if addition == "drone" else generator.uniform(0, 50)
        x = x + added / rms(added) * 10 ** (over_db / 20)
    elif addition == "loop":
        x = look_alikes.looped(generator, x[:, None], RATE)[:, 0]
    hiss = generator.standard_normal(frames, np.float32) * 10 ** (-generator.uniform(25, 80) / 20)
    x = np.asarray(0.1 * (x / (rms(x) + 1e-9) + hiss), np.float32)
    overview = overview_of(x, RATE)
    series = find_series(overview)
    row = series and whine_evidence(follow_series(x, RATE, series), overview)
    if not row:
        return None
    return row, 0.0 if addition != "whine" else 1.0 if abs(row["_hertz"] / hertz - 1) < 0.005 else np.nan


def _examples(clips: Clips, seeds: range) -> list[tuple[Row, float]]:
    return [each for seed in seeds if (each := _example(clips, seed))]


def labelled_rows(clips: Clips) -> list[tuple[Row, float]]:
    """A label is 1 for a whine, 0 for wanted sound, and NaN for another series beside a whine."""
    return clips.examples("whine", EXAMPLES, _examples)
