"""Simulated interference that is not the mains. Each function gives one channel, at no particular level."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from benchmarks.surface import log_uniform
from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.resample import resample

GSM_FRAME_SECONDS = 0.06 / 13
PULSE_POINTS = 1024  # in a frame, before resampling


def whine(frames: int, rate: int, generator: Generator, hertz: float, wow: float = 0.0) -> Floats:
    """Three to twelve harmonics, or as many as the rate holds. `wow` is the share by which a tape moves them."""
    time, wow_hz = np.arange(frames) / rate, generator.uniform(0.5, 4)
    turns = 2 * np.pi * hertz * time + hertz * wow / wow_hz * np.sin(2 * np.pi * wow_hz * time)
    count, slope = min(int(0.49 * rate / hertz), int(generator.integers(3, 13))), generator.uniform(0, 1.2)
    lines = (
        generator.uniform(0.4, 1) / k**slope * np.sin(k * turns + generator.uniform(0, 7)) for k in range(1, count + 1)
    )
    return np.asarray(sum(lines, np.zeros(frames)))


def phone_buzz(frames: int, rate: int, generator: Generator, start_seconds: float, stop_seconds: float) -> Floats:
    """A GSM call, through a random coupling. Its level wanders, and in half of all calls the phone rests at times."""
    frame_seconds = GSM_FRAME_SECONDS * (1 + generator.uniform(-1e-4, 1e-4))
    numbers = np.arange(int(frames / rate / frame_seconds) + 2)
    seconds, slots = numbers * frame_seconds, (numbers + generator.integers(104)) % 104
    knots = np.arange(0, seconds[-1] + 1, 1.0)
    levels = np.exp(np.interp(seconds, knots, generator.normal(0, generator.uniform(0, 0.4), len(knots))))
    is_sent = (seconds > start_seconds) & (seconds < stop_seconds) & (slots % 26 != 25)
    if generator.random() < 0.5:  # while its user listens, it sends only its control frames and a description of noise
        is_talking = (seconds - start_seconds) % generator.uniform(2.5, 4) < 1.8
        is_sent &= is_talking | (slots % 26 == 12) | ((slots >= 52) & (slots < 60))
    pulse = np.roll(np.arange(PULSE_POINTS) < PULSE_POINTS // 8, generator.integers(PULSE_POINTS * 7 // 8))
    pulses = np.outer(levels * is_sent, pulse).astype(np.float32).ravel()
    corners = log_uniform(generator, 40, 800), min(0.45 * rate, log_uniform(generator, 3000, 18_000))
    coupling = signal.butter(1, corners, "bandpass", fs=rate, output="sos")
    return np.asarray(signal.sosfilt(coupling, resample(pulses, PULSE_POINTS / frame_seconds, rate)[:frames]))
