"""Simulated clicks and hiss, for the benchmarks and for training. Audio is frames by channels."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import signal

from restore_cli.dsp.arrays import Floats, Singles


class Click(NamedTuple):
    start: int
    shape: Floats  # frames by channels
    tail: Floats | None = None  # a thump's low ringing, from the same start


def log_uniform(generator: Generator, low: ArrayLike, high: ArrayLike, size: int | None = None) -> Any:
    return np.exp(generator.uniform(np.log(low), np.log(high), size))


def rms(audio: Floats | Singles) -> float:
    return float(np.sqrt(np.mean(audio**2)))


@cache
def a_weights(frames: int, rate: int) -> Singles:
    """The gain of IEC 61672's A-weighting at each bin of a transform."""
    square = np.fft.rfftfreq(frames, 1 / rate) ** 2
    corners = (square + 20.6**2) * np.sqrt((square + 107.7**2) * (square + 737.9**2)) * (square + 12194**2)
    return np.asarray((12194**2 * square**2 / corners).astype(np.float32))


def a_weighted(audio: Floats, rate: int) -> Floats:
    return np.fft.irfft(np.fft.rfft(audio, axis=0) * a_weights(len(audio), rate)[:, None], len(audio), axis=0)


def coloured_noise(generator: Generator, shape: tuple[int, ...], rate: int, slope: float) -> Floats:
    """Unit power, falling by 3 * slope dB an octave."""
    spectrum = np.fft.rfft(generator.standard_normal(shape), axis=0)
    spectrum *= np.hypot(np.fft.rfftfreq(shape[0], 1 / rate), 80)[:, None] ** (-slope / 2)
    noise = np.fft.irfft(spectrum, shape[0], axis=0)
    return noise / rms(noise)


def _between_channels(generator: Generator, make: Callable[[], Floats], manner: str) -> Floats:
    first = make()
    if manner == "mono":
        return np.stack([first, first], axis=1)
    mixed = first * generator.uniform(-1, 1) + make() * generator.uniform(0, 0.6)
    pair = [first, np.zeros_like(first) if manner == "one" else make() if manner == "apart" else mixed]
    return np.stack(pair[:: generator.choice([-1, 1])], axis=1)


def groove_shapes(generator: Generator, rate: int, count: int = 24) -> list[Floats]:
    """Knocks on a stylus, through one random pickup and equaliser."""
    length, lead = round(rate * 0.006), round(rate * 0.0005)
    s = 2j * np.pi * np.fft.rfftfreq(2 * length, 1 / rate)
    corners = log_uniform(generator, (60, 300, 1000, 1200), (3000, 20000, 16000, 50000))
    corners[0] = min(corners[0], corners[3] / 3)
    quality, ring, steep = generator.uniform(0.6, 6), generator.choice([0, 0.3, 1, 3]), generator.random() < 0.5
    manner, longest_ms = generator.choice(["mono", "mixed", "mixed", "one"]), log_uniform(generator, 0.05, 3)
    shapes, edge, sharpness = [], log_uniform(generator, 1, 6), generator.choice([2, 4, 16])
    for _ in range(count):
        high, low, peak, top = 2 * np.pi * corners * log_uniform(generator, 0.7, 1.4, 4)
        response = (s * s / (s * s + 1.3 * high * s + high**2) if steep else s / (s + high)) * low / (s + low)
        response *= 1 + ring * s * peak / quality / (s * s + s * peak / quality + peak**2)
        response *= top**2 / (s * s + 1.4 * top * s + top**2)
        response /= (
            1 + (np.abs(s) / min(top * edge, 0.9 * np.pi * rate)) ** sharpness
        )  # it rings before as well as after
        duration = log_uniform(generator, 0.03, max(longest_ms, 0.04)) / 1000

        def knock(response: np.ndarray = response, duration: float = duration) -> Floats:
            times = np.append(0, generator.uniform(0, duration, generator.choice([0, 1, 1, 2, 4, 12])))
            sizes = generator.standard_normal(len(times)) * np.exp(-generator.uniform(0, 2) * times / duration)
            if len(times) > 1 and generator.random() < 0.5:
                sizes -= sizes.mean()  # a speck lifts the stylus and lets it fall
            pulses = np.exp(-np.outer(s, times + (lead + generator.random()) / rate)) @ sizes
            rumbling = generator.standard_normal(2 * length) * np.exp(-np.arange(2 * length) / (0.002 * rate))
            pulses += (
                np.fft.rfft(np.roll(rumbling, lead)) * np.abs(pulses).mean() * generator.choice([0, 0, 0.01, 0.03])
            )
            return np.fft.irfft(response * pulses)[:length]

        fade = np.interp(
            np.arange(length), [0, lead * 0.8, length * 0.35, length * generator.uniform(0.5, 1)], [0, 1, 1, 0]
        )
        shapes.append(_between_channels(generator, knock, manner) * fade[:, None])
    return shapes


def ringing_shapes(
    generator: Generator, rate: int, shortest_ms: float, longest_ms: float, count: int = 24, lowest_hz: float = 300
) -> list[Floats]:
    """Pops and sparks: a rough, dying resonance."""
    shapes, manner = [], generator.choice(["mono", "mixed", "apart", "apart", "one"])
    for _ in range(count):
        time = np.arange(max(2, round(log_uniform(generator, shortest_ms, longest_ms) * rate / 1000))) / rate
        pitch, roughness = (
            log_uniform(generator, lowest_hz, min(17000, 0.45 * rate)),
            generator.choice([0, 0.1, 0.3, 0.6, 2]),
        )
        decay = np.exp(-generator.uniform(1.5, 6) * time / time[-1])

        def pop(
            time: Floats = time, pitch: float = pitch, roughness: float = roughness, decay: Floats = decay
        ) -> Floats:
            ring = np.sin(2 * np.pi * (pitch * time + generator.random()))
            return (ring + roughness * generator.standard_normal(len(time))) * decay

        shapes.append(_between_channels(generator, pop, manner))
    return shapes


def digital_shapes(generator: Generator, count: int = 24) -> list[Floats]:
    """A few wrong samples."""
    manner, longest = generator.choice(["mono", "apart", "one"]), generator.choice([1, 4, 10, 24])
    lengths = generator.integers(1, longest + 1, count)
    return [_between_channels(generator, partial(_wrong_samples, generator, n), manner) for n in lengths]


def _wrong_samples(generator: Generator, count: int) -> Floats:
    return generator.uniform(-1, 1, count)


def scatter(
    generator: Generator,
    shapes: list[Floats],
    audio: Floats,
    rate: int,
    per_second: float,
    low_db: float,
    high_db: float,
) -> list[Click]:
    """Clicks at random, peaking between two levels against the audio's RMS."""
    clicks, level = [], rms(audio)
    for _ in range(max(1, round(per_second * len(audio) / rate))):
        shape = shapes[generator.integers(len(shapes))]
        size = level * 10 ** (generator.uniform(low_db, high_db) / 20) * generator.choice([-1, 1]) / np.abs(shape).max()
        clicks.append(Click(int(generator.integers(len(audio) - len(shape))), size * shape[:, : audio.shape[1]]))
    return clicks


def thumps(generator: Generator, audio: Floats, rate: int, count: int, low_db: float, high_db: float) -> list[Click]:
    """Cracks: a violent break, then the arm swings and settles, falling in pitch."""
    cracks, time = [], np.arange(round(0.25 * rate)) / rate
    for start in np.sort(generator.choice(len(audio) // len(time), count, replace=False)) * len(time):
        size, sides = rms(audio) * 10 ** (generator.uniform(low_db, high_db) / 20), generator.choice([-1, 0.6, 1])
        length = round(log_uniform(generator, 0.0003, 0.005) * rate)
        shape = signal.lfilter([1], [1, -generator.uniform(0, 0.9)], generator.standard_normal(length))
        shape *= np.exp(-generator.uniform(0, 3) * np.arange(length) / length)
        if generator.random() < 0.4:
            ring = np.cos(2 * np.pi * (log_uniform(generator, 500, 5000) * time[:length] + generator.random()))
            shape = ring * np.exp(-generator.uniform(3, 7) * np.arange(length) / length)
        low = log_uniform(generator, 12, 120)
        hertz = low + min(low, 50) * generator.uniform(0, 4) * np.exp(-time / generator.uniform(0.008, 0.05))
        swing = np.sin(2 * np.pi * (np.cumsum(hertz) / rate + generator.choice([0, 0.5, generator.random()])))
        swing *= np.exp(-time / log_uniform(generator, 0.005, 0.06)) * np.minimum(1, (time[-1] - time) / 0.05)
        swing *= np.minimum(1, np.arange(len(time)) / length) * generator.uniform(0.2, 1)
        pan = size * np.array([1, sides])[: audio.shape[1]]
        cracks.append(Click(int(start), np.outer(shape / np.abs(shape).max(), pan), np.outer(swing, pan)))
    return cracks


def sum_of(clicks: list[Click], shape: tuple[int, ...]) -> Floats:
    noise = np.zeros(shape)
    for start, *parts in clicks:
        for part in (each for each in parts if each is not None):
            noise[start : start + len(part)] += part
    return noise


def extent(shape: Floats) -> tuple[int, int]:
    """The half-open span that holds nearly all of one channel of a click."""
    energy = np.cumsum(shape**2)
    return int(np.searchsorted(energy, 0.001 * energy[-1])), int(np.searchsorted(energy, 0.995 * energy[-1])) + 1


def band_limited(audio: Floats, rate: int, cutoff_hz: float) -> Floats:
    return np.asarray(signal.sosfilt(signal.butter(6, cutoff_hz, fs=rate, output="sos"), audio, axis=0))
