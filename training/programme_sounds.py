"""Synthetic sounds for `training/programme.py`. Each is one channel of float32 at RATE, at no particular level."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from scipy import fft

from benchmarks.surface import log_uniform
from restore_cli.dsp.arrays import Singles
from restore_cli.dsp.stft import analyse, synthesise
from training.recordings import RATE

Array: TypeAlias = Any  # one-dimensional
TURN_SECONDS = (0.375, 0.77, 0.77, 1.33, 1.8, 1.8)  # a cylinder, 78, 45 and 33
DIAL_HZ = ((697, 770, 852, 941), (1209, 1336, 1477, 1633))


def between(generator: Generator, low: float, high: float) -> float:
    """A plain float, since one of numpy's would turn an array of singles into doubles."""
    return float(log_uniform(generator, low, high))


def at_level(x: Array, level_db: float = 0) -> Singles:
    return np.asarray(x * np.float32(10 ** (level_db / 20) / (np.sqrt(np.mean(x * x)) + 1e-12)), np.float32)


def _times(frames: int) -> Array:
    return np.arange(frames, dtype=np.float32) / RATE


def _sine(cycles: np.ndarray) -> Array:
    return np.sin((2 * np.pi * (cycles - np.floor(cycles))).astype(np.float32))


def stretched(points: np.ndarray, frames: int) -> Array:
    """Straight lines through points that are spread evenly over the frames."""
    points, width = points.astype(np.float32), -(-frames // (len(points) - 1))
    ramp = np.arange(width, dtype=np.float32) / width
    return (points[:-1, None] + np.diff(points)[:, None] * ramp).ravel()[:frames]


def wander(generator: Generator, frames: int, per_second: float, depth_db: float) -> Array:
    """A gain that moves at random."""
    return stretched(10 ** (generator.normal(0, depth_db, int(frames / RATE * per_second) + 2) / 20), frames)


def turning(generator: Generator, frames: int, period_seconds: float, depth_db: float) -> Array:
    """A gain that repeats."""
    pattern = generator.normal(0, depth_db, int(between(generator, 2, 20)))
    turns = np.linspace(0, frames / RATE / period_seconds, frames // 128 + 2) + generator.random()
    return stretched(10 ** (np.interp(turns, np.arange(len(pattern)) / len(pattern), pattern, period=1) / 20), frames)


_GRID_HZ = np.geomspace(5, RATE / 2, 400)


def band(low_hz: float, high_hz: float, order: float = 2) -> Array:
    """Like all gains here, it is given at each of _GRID_HZ."""
    return 1 / (1 + (low_hz / _GRID_HZ) ** order) / (1 + (_GRID_HZ / high_hz) ** order)


def lumps(generator: Generator, deviation_db: float) -> Array:
    knots = np.arange(generator.random(), 16, generator.uniform(0.4, 2))
    return 10 ** (np.interp(np.log2(_GRID_HZ), knots, generator.normal(0, deviation_db, len(knots))) / 20)


def colour(generator: Generator, least_slope: float = -0.7, most_slope: float = 2.2) -> Array:
    """A slope of 1 is pink."""
    gain = np.hypot(_GRID_HZ, between(generator, 10, 400)) ** (-generator.uniform(least_slope, most_slope) / 2)
    limits = band(between(generator, 5, 300), between(generator, 2500, 40000), generator.uniform(1, 5))
    return gain * limits * lumps(generator, generator.uniform(0, 6))


def filtered(x: Array, gain: np.ndarray) -> Array:
    size = fft.next_fast_len(x.shape[-1], real=True)
    gains = stretched(np.interp(np.linspace(0, RATE / 2, 4097), _GRID_HZ, gain / gain.max()), size // 2 + 1)
    return fft.irfft(fft.rfft(x, size) * gains, size)[..., : x.shape[-1]]


def _white(generator: Generator, frames: int) -> Array:
    return generator.standard_normal(frames, np.float32)


def _impulses(generator: Generator, frames: int, per_second: float, density: Array | None = None) -> Array:
    places = generator.integers(frames, size=generator.poisson(per_second * frames / RATE))
    if density is not None:
        places = places[generator.random(len(places)) < density[places] / density.max()]
    x = np.zeros(frames, np.float32)
    x[places] = generator.choice([-1, 1], len(places)) * generator.lognormal(
        0, generator.uniform(0.4, 1.5), len(places)
    )
    return x


def _scattered(frames: int, starts: np.ndarray, make: Callable[[], np.ndarray]) -> Array:
    x = np.zeros(frames, np.float32)
    for start in starts.astype(int):
        sound = make()[: max(0, frames - start)]
        x[start : start + len(sound)] += sound
    return x


def _ring(generator: Generator, hertz: float, seconds: float, glide: float = 0, roughness: float = 0) -> Array:
    time = _times(int(7 * seconds * RATE) + 2)
    wave = np.sin(2 * np.pi * hertz * time * (1 + glide * time / time[-1]))
    return (wave + np.float32(roughness) * _white(generator, len(time))) * np.exp(-time / seconds)


def _varied(generator: Generator, sound: Array) -> Array:
    return sound * generator.uniform(0.6, 1)


def _mixed(generator: Generator, first: Array, *others: tuple[Array, float, float]) -> Array:
    """Each of the others comes with its least and its greatest level against the first."""
    return sum((at_level(x, generator.uniform(low, high)) for x, low, high in others), at_level(first))


def hiss(generator: Generator, frames: int) -> Array:
    plain = np.maximum(_GRID_HZ, 10) ** generator.choice([0, 0, -0.5, -0.5, -1])
    return filtered(_white(generator, frames), plain if generator.random() < 0.35 else colour(generator))


def _rumble(generator: Generator, frames: int) -> Array:
    return filtered(_white(generator, frames), band(8, between(generator, 20, 250), generator.uniform(1.5, 4)))


def hum(generator: Generator, frames: int) -> Array:
    hertz = generator.choice([50, 60]) * (
        1 + generator.choice([0, 0, 0.001, 0.001, 0.005, 0.02]) * generator.standard_normal()
    )
    numbers = np.arange(1, int(between(generator, 1, 120)) + 2)
    sizes = numbers ** -generator.uniform(0.2, 2) * generator.lognormal(0, generator.uniform(0, 1.2), len(numbers))
    sizes[generator.integers(2) :: 2] *= generator.choice([1, 1, 0.3, 0.02])
    if generator.random() < 0.5:  # as a buzz, or through a transformer's case
        sizes *= np.interp(hertz * numbers, _GRID_HZ, band(between(generator, 30, 800), 8000) * lumps(generator, 6))
    cycle = fft.irfft(np.r_[0, sizes * np.exp(2j * np.pi * generator.random(len(sizes)))], 2**16).astype(np.float32)
    if len(numbers) == 2 and generator.random() < 0.5:
        cycle = _sine(np.arange(2**16) / 2**16)
    x = cycle[(np.arange(frames) * (hertz / RATE * 2**16)).astype(int) & (2**16 - 1)]
    return x * wander(generator, frames, between(generator, 0.3, 10), generator.choice([0, 0, 0.3, 1.5]))


def tape(generator: Generator, frames: int) -> Array:
    x = hiss(generator, frames) * wander(generator, frames, between(generator, 0.3, 20), generator.uniform(0, 1))
    return _mixed(generator, x, (hum(generator, frames), -35, 10)) if generator.random() < 0.5 else x


def groove(generator: Generator, frames: int) -> Array:
    """Hiss and crackle that swell with each turn, over rumble. At times it ticks or thumps, as a run-out does."""
    turn = generator.choice(TURN_SECONDS)
    crackle = _impulses(generator, frames, between(generator, 2, 5000))
    x = _mixed(generator, _white(generator, frames), (crackle, -10, 20))
    x = filtered(x * turning(generator, frames, turn, generator.uniform(0, 4)), colour(generator, -0.3, 1.5))
    if generator.random() < 0.7:
        swaying = turning(generator, frames, turn, generator.uniform(0, 5))
        x = _mixed(generator, x, (_rumble(generator, frames) * swaying, -15, 15))
    for _ in range(generator.choice([0, 0, 1, 2])):
        knock = _ring(generator, between(generator, 20, 2000), between(generator, 0.0003, 0.004), roughness=0.5)
        knock = thud(generator)[: RATE // 4] if generator.random() < 0.3 else knock
        starts = np.arange(generator.random() * turn * RATE, frames, turn * RATE)
        x = _mixed(generator, x, (_scattered(frames, starts, partial(_varied, generator, knock)), -15, 6))
    return x


def _drops(generator: Generator, frames: int, per_second: float) -> Array:
    """Each rings briefly, and rises in pitch as a bubble does."""
    centre_hz, seconds = between(generator, 400, 6000), between(generator, 0.0005, 0.014)
    glide, spread = generator.uniform(0, 0.4), generator.uniform(0.1, 0.7)

    def drop() -> Array:
        hertz = centre_hz * generator.lognormal(0, spread)
        return _ring(generator, hertz, seconds * generator.lognormal(0, 0.4), glide) * generator.lognormal(0, 0.9)

    return _scattered(frames, generator.integers(frames, size=int(per_second * frames / RATE)), drop)


def rain(generator: Generator, frames: int) -> Array:
    patter = _mixed(
        generator, _white(generator, frames), (_impulses(generator, frames, between(generator, 30, 5e3)), -5, 15)
    )
    x = filtered(patter, colour(generator, -0.5, 1.5)) * wander(generator, frames, 0.7, generator.uniform(0, 2))
    x = _mixed(generator, x, (_drops(generator, frames, between(generator, 2, 50)), -20, 6))
    if generator.random() < 0.3:  # thunder or traffic
        x = _mixed(generator, x, (_rumble(generator, frames) * wander(generator, frames, 1.5, 8), -10, 15))
    return x


def fire(generator: Generator, frames: int) -> Array:
    flurries = wander(generator, frames, between(generator, 2, 20), generator.uniform(3, 12))
    sparks = filtered(_impulses(generator, frames, between(generator, 50, 3000), flurries), colour(generator, -1, 0.7))
    seconds = between(generator, 0.001, 0.025)

    def snap() -> Array:
        ring = _ring(
            generator, between(generator, 400, 6000), seconds * generator.uniform(0.2, 1), 0, generator.uniform(0.3, 3)
        )
        return ring * generator.lognormal(0, 1.2)

    snaps = _scattered(frames, generator.integers(frames, size=int(between(generator, 1, 20) * frames / RATE)), snap)
    roar = filtered(_white(generator, frames), colour(generator, 1, 3.5))
    roar *= wander(generator, frames, between(generator, 1, 15), generator.uniform(0, 4))
    return _mixed(generator, roar, (sparks, -25, 10), (filtered(snaps, colour(generator, -0.5, 1)), -20, 15))


def surf(generator: Generator, frames: int) -> Array:
    """Each wave breaks low, and then hisses up the beach."""
    swell = wander(generator, frames + RATE, between(generator, 0.25, 3), generator.uniform(3, 11))
    lag, foam = generator.integers(RATE), _impulses(generator, frames, between(generator, 200, 8000))
    wash = filtered(_mixed(generator, _white(generator, frames), (foam, -15, 5)), colour(generator, -0.5, 1.2))
    wash *= swell[:frames] * wander(generator, frames, between(generator, 3, 20), generator.uniform(0, 3))
    roar = filtered(_white(generator, frames), colour(generator, 1, 3)) * np.sqrt(swell[lag : lag + frames])
    bubbles = _drops(generator, frames, between(generator, 20, 150)) * swell[:frames]
    return _mixed(generator, wash, (roar, -15, 10), (bubbles, -25, 0))


def wind(generator: Generator, frames: int) -> Array:
    """Gusts, whose broad resonances rise with their strength, and buffeting of the microphone."""
    spectra = analyse(_white(generator, frames), 1024, 2, 1)
    gusts = wander(generator, frames + 1024, between(generator, 0.3, 2), generator.uniform(1, 7))[::512][
        : len(spectra), None
    ]
    hertz = fft.rfftfreq(1024, 1 / RATE).astype(np.float32) + 1
    gain = np.interp(hertz, _GRID_HZ, colour(generator, 0.8, 3)).astype(np.float32) * gusts
    for _ in range(generator.integers(3)):
        detuning = hertz / (between(generator, 200, 1500) * gusts**0.3) - 1
        gain *= 1 + generator.uniform(1, 5) / (1 + (detuning * between(generator, 3, 15)) ** 2)
    buffets = _rumble(generator, frames) * wander(generator, frames, between(generator, 2, 10), generator.uniform(2, 8))
    return _mixed(generator, synthesise(spectra * gain, frames, 2, 1), (buffets, -30, 10))


def machine(generator: Generator, frames: int) -> Array:
    """Rushing air and rattle, over which a shaft's harmonics and a whine or two barely stand."""
    x = filtered(_white(generator, frames), colour(generator, 0.3, 2.5))
    if generator.random() < 0.5:
        x *= turning(generator, frames, between(generator, 0.03, 1), generator.uniform(0, 3))
    shaft_hz, unsteadiness = between(generator, 12, 120), generator.choice([0, 0.01, 0.04])
    seconds = np.cumsum(wander(generator, frames, 1, unsteadiness), dtype=float) / RATE
    numbers = np.unique(np.rint(np.exp(generator.uniform(0, 4, generator.integers(1, 9)))))
    lines = sum(_sine(shaft_hz * number * seconds) * float(generator.lognormal() / number**0.8) for number in numbers)
    return _mixed(generator, x, (lines, -25, -3), (hum(generator, frames), -30, 5))


def thud(generator: Generator) -> Array:
    """A needle that lands or lifts, or the key of a tape machine. It peaks at 1."""
    seconds, x = between(generator, 0.008, 0.1), np.zeros(int(1.2 * RATE), np.float32)
    for bounce in range(generator.choice([1, 1, 2, 3])):
        boom = _ring(generator, between(generator, 15, 250), seconds, generator.uniform(-0.3, 0))
        scrape = _white(generator, len(boom)) * np.exp(-_times(len(boom)) / (seconds * generator.choice([0.1, 0.4, 1])))
        scrape = filtered(scrape, colour(generator)) if generator.random() < 0.7 else scrape
        start = int(bounce * generator.uniform(0.03, 0.2) * RATE)
        x[start : start + len(boom)] += _mixed(generator, boom, (scrape, -25, 8)) * generator.uniform(0.3, 1)
    return x / np.abs(x).max()


def _note(generator: Generator, frames: int, hertz: float, harmonics: int) -> Array:
    cycles, slope = np.arange(frames) * (hertz / RATE), generator.uniform(0.5, 2)
    numbers = range(1, max(2, min(harmonics + 1, int(RATE / 2 / hertz))))
    return sum(_sine(number * cycles + generator.random()) * float(number**-slope) for number in numbers)


def _pitch(generator: Generator, low_hz: float, high_hz: float) -> float:
    """Not one at which the mains hums most, since nothing tells the two apart."""
    hertz = between(generator, low_hz, high_hz)
    is_mains = np.abs(hertz / np.array([50, 60, 100, 120, 150, 180]) - 1).min() < 0.02
    return hertz * 1.05 if is_mains else hertz


def tones(generator: Generator, frames: int) -> Array:
    """A line-up tone, a held or struck note, a chord or a sweep."""
    kind = generator.choice(4, p=[0.3, 0.2, 0.4, 0.1])
    if kind == 0:
        usual = generator.choice([200, 220, 250, 300, 315, 400, 440, 500, 997, 1000, 1000, 2000, 3000, 3150, 10000])
        return _note(generator, frames, usual if generator.random() < 0.5 else _pitch(generator, 30, 18000), 1)
    if kind == 3:
        path = np.geomspace(between(generator, 20, 2000), between(generator, 200, 20000), 200)
        return _sine(np.cumsum(stretched(path, frames), dtype=float) / RATE)
    root_hz, harmonics = _pitch(generator, 65, 1500), generator.choice([1, 3, 6])
    semitones = [0] if kind == 1 else [0, *generator.uniform(2, 30, generator.integers(1, 4))]
    x = sum(
        _note(generator, frames, root_hz * 2 ** (each / 12), harmonics) * generator.uniform(0.3, 1)
        for each in semitones
    )
    return x * np.exp(-_times(frames) / between(generator, 0.2, 5)) if generator.random() < 0.3 else x


def signals(generator: Generator, frames: int) -> Array:
    """Morse, dialling, or an alarm."""
    kind, unit, hertz = generator.integers(3), between(generator, 0.04, 0.25) * RATE, between(generator, 350, 3000)
    x, start, harmonics = np.zeros(frames, np.float32), 0, generator.choice([1, 1, 4])
    while start < frames:
        length = min(int(unit * (generator.choice([1, 3]) if kind == 0 else 2)), frames - start)
        pitches = [generator.choice(row) for row in DIAL_HZ] if kind == 1 else [hertz]
        x[start : start + length] = sum(_note(generator, length, each, harmonics) for each in pitches)
        start += length + int(unit * (generator.choice([1, 1, 1, 3, 7]) if kind < 2 else 2))
    return x


def whispered(generator: Generator, speech: Array) -> Array:
    """Noise with the speech's formants and none of its pitch."""
    sizes = np.abs(analyse(speech, 256, 2, 1))
    sizes = (sizes + np.roll(sizes, 1, 0) + np.roll(sizes, -1, 0)) ** 0.8
    breath = synthesise(analyse(_white(generator, len(speech)), 256, 2, 1) * sizes, len(speech), 2, 1)
    return filtered(breath, band(between(generator, 400, 1200), 12000))


def overdriven(generator: Generator, music: Array) -> Array:
    """A wall of sound, under a wash of cymbals."""
    x = filtered(np.tanh(at_level(music, generator.uniform(3, 25))), band(60, between(generator, 3000, 10000)))
    return _mixed(generator, x, (filtered(_white(generator, len(x)), band(3000, 12000)), -25, -8))
