"""Simulated faults of turntables and tape machines. Audio is frames by channels."""

import numpy as np
import scipy.fft
from numpy.random import Generator

from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.stft import analyse, synthesise


def log_uniform(generator: Generator, low: float, high: float) -> float:
    return float(np.exp(generator.uniform(np.log(low), np.log(high))))


def rumble(frames: int, rate: int, generator: Generator) -> Floats:
    """Stereo, of unit power: a falling spectrum with the arm's resonance, and at times thuds, swells and a motor."""
    hertz, time = np.fft.rfftfreq(frames, 1 / rate) + 0.01, np.arange(frames)[:, None] / rate
    shape = hertz ** -generator.uniform(0, 2) / np.hypot(1, (log_uniform(generator, 5, 50) / hertz) ** 3)
    shape /= np.hypot(1, (hertz / log_uniform(generator, 35, 250)) ** generator.uniform(1, 8))
    for _ in range(generator.integers(4)):
        octaves = np.log2(hertz / log_uniform(generator, 6, 35)) / generator.uniform(0.05, 0.4)
        shape *= 1 + generator.uniform(0, 4) / (1 + octaves**2)
    drive = generator.standard_normal((frames, 2))
    drive *= np.exp(generator.uniform(0, 0.5) * np.sin(generator.choice([3.5, 4.7, 8.2]) * time + drive[0, 0]))
    knots = np.arange(0, time[-1, 0] + 2, log_uniform(generator, 0.15, 2))
    drive *= np.exp(np.interp(time, knots, generator.normal(0, generator.uniform(0, 0.6), len(knots))))
    if generator.random() < 0.5:
        places = generator.integers(frames, size=round(log_uniform(generator, 1, 30) * frames / rate))
        sizes = generator.standard_t(4, (len(places), 2))
        drive[places] += sizes * generator.uniform(0.2, 1) * np.sqrt(frames / len(places))
    vertical = 10 ** generator.uniform(-0.5, 0.7) * (hertz / 20).clip(0.3) ** generator.uniform(-0.5, 0.1)
    shapes = np.column_stack([shape, shape * vertical * (generator.random() < 0.8)])
    noise = np.fft.irfft(np.fft.rfft(drive, axis=0) * shapes, frames, axis=0)
    if generator.random() < 0.3:
        motor = np.sin(2 * np.pi * generator.uniform(10, 25) * time + generator.uniform(0, 6, 2))
        noise += generator.uniform(0, 1.2) * noise.std(axis=0) * motor
    noise = noise @ [[1, 1], [1, -1]]
    return np.asarray(noise / noise.std())


def tape_hiss(frames: int, rate: int, generator: Generator) -> Floats:
    """One channel of unit power, from pink to a little brighter than white."""
    spectrum = scipy.fft.rfft(generator.standard_normal(frames, np.float32))
    hertz = np.fft.rfftfreq(frames, 1 / rate).astype(np.float32)
    noise = scipy.fft.irfft(spectrum * np.maximum(hertz, 100) ** generator.uniform(-0.6, 0.2), frames)
    return np.asarray(noise / noise.std())


def lift(
    x: Floats, rate: int, generator: Generator, spacing_seconds: float = 0.7, slope: float = 1.0, is_even: bool = False
) -> tuple[Floats, Ints]:
    """One channel with dips of 10 to 250 ms. Returns it, and the first and last frame of each.

    With a `slope` of zero they are alike at all frequencies, as a fader or a gate makes them. If `is_even`, the tape
    stays at one distance for a time, between straight sides, and loses little or none of its bass.
    """
    hop, lifted, spans = round(rate / 1000), x.copy(), []
    start = round(generator.uniform(0.15, 0.5) * rate)
    while start < len(x) - 0.45 * rate:
        length = round(log_uniform(generator, 0.01, 0.25) ** 0.5 * log_uniform(generator, 0.012, 0.25) ** 0.5 * rate)
        part = slice(start - 8 * hop, start + length + 8 * hop)
        spectra = analyse(x[part], 4 * hop, 4, 2)
        places = np.clip((np.arange(len(spectra)) - 8) * hop / length, 0, 1) ** log_uniform(generator, 0.65, 1.5)
        curve = np.minimum(1, generator.choice([1, 1, 1.5]) * np.sin(np.pi * places) ** generator.uniform(1.2, 3))
        treble = (np.fft.rfftfreq(4 * hop, 1 / rate) / 4000) ** generator.uniform(0.6, 1.15)
        loss_db = log_uniform(generator, 6, 32) * (
            generator.uniform(0, 0.55) + 0.55 * treble * slope + 1.5 * (1 - slope)
        )
        if is_even:
            curve = np.minimum(1, generator.uniform(2, 8) * np.minimum(places, 1 - places))
            loss_db = loss_db - loss_db[0] * generator.choice([1, generator.random()])
        change = spectra * (10 ** (-np.outer(curve, loss_db) / 20) - 1)
        lifted[part] += synthesise(change, part.stop - part.start, 4, 2)
        spans.append((start, start + length))
        start += length + round(generator.uniform(0.2, 1.8) * spacing_seconds * rate)
    return lifted, np.array(spans)
