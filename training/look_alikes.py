"""Synthetic sound that is meant, but resembles damage. Each function gives one channel, at the times in `clock`."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from benchmarks.surface import log_uniform
from training.clips import Array

DIALLING_HZ = ((697, 770, 852, 941), (1209, 1336, 1477))


def harmonics(cycles: Array, amplitudes: Array) -> Array:
    """A periodic wave with these complex harmonics, read from a table."""
    table = np.fft.irfft(np.append(0, amplitudes), 8192).astype(np.float32) * 4096
    return np.asarray(np.interp(cycles % 1 * 8192, np.arange(8193), np.append(table, table[0])), np.float32)


def timbre(generator: Generator, count: int) -> Array:
    sizes = generator.uniform(0.2, 1, count) / np.arange(1, count + 1) ** generator.uniform(0.5, 2)
    return np.asarray(sizes * np.exp(2j * np.pi * generator.random(count)))


def wander(generator: Generator, clock: Array, seconds: float) -> Array:
    """Smooth noise of about unit size, which changes over so many seconds."""
    knots = np.arange(0, clock[-1] + 2 * seconds, seconds / 8)
    smooth = signal.sosfiltfilt(signal.butter(2, 0.125, output="sos"), generator.standard_normal(len(knots) + 20))
    return np.asarray(np.interp(clock, knots, 3 * smooth[: len(knots)]))


def _note_hz(generator: Generator, lowest: int, highest: int, size: int | None = None) -> Array:
    """From MIDI's numbers, and within a few cents of concert pitch."""
    return np.asarray(
        440 * 2 ** ((generator.integers(lowest, highest + 1, size) - 69 + generator.normal(0, 0.03)) / 12)
    )


def voice(generator: Generator, clock: Array) -> Array:
    """One note after another, plucked or held, and perhaps with a vibrato or a wandering pitch of its own."""
    pace, decay = log_uniform(generator, 0.2, 1.2), generator.choice([0, 2, 5])
    starts = np.cumsum([-0.1, *pace * generator.uniform(0.5, 1.5, int(2 * clock[-1] / pace) + 3)])
    note = starts.searchsorted(clock) - 1
    since, until = clock - starts[note], starts[note + 1] - clock
    hertz, depth = log_uniform(generator, 0.4, 7), log_uniform(generator, 0.001, 0.012)
    bend = generator.choice(3, p=[0.65, 0.2, 0.15])
    bent = (
        clock
        + (0, depth * np.sin(2 * np.pi * hertz * clock) / (2 * np.pi * hertz), 0.0002 * wander(generator, clock, 0.5))[
            bend
        ]
    )
    wave = harmonics(_note_hz(generator, 45, 76, len(starts))[note] * bent, timbre(generator, 5))
    return np.asarray(wave * np.exp(-decay * since) * np.minimum(1, 50 * np.minimum(since, until)))


def tune(generator: Generator, clock: Array) -> Array:
    return np.asarray(np.sum([voice(generator, clock) for _ in range(generator.integers(1, 4))], axis=0))


def held(generator: Generator, clock: Array) -> Array:
    """A chord, a line-up tone, a square wave or a train of pulses."""
    hertz = generator.choice([100, 120, 440, 1000, 3150, log_uniform(generator, 70, 1500)])
    count = max(1, min(60, int(0.45 / clock[1] / hertz)))
    shapes = np.ones(1), np.ones(count), _square(count)
    if generator.random() < 0.5:
        return harmonics(hertz * clock, shapes[generator.integers(3)])
    pitches = _note_hz(generator, 48, 70, 3) * generator.uniform(0.97, 1.03)
    return np.asarray(np.sum([harmonics(pitch * clock, timbre(generator, 5)) for pitch in pitches], axis=0))


def _square(count: int) -> Array:
    numbers = np.arange(1, count + 1)
    return np.asarray(-1j * (numbers % 2) / numbers)


def keyed(generator: Generator, clock: Array) -> Array:
    """Morse, dialling tones or an alarm, with digital silence between the tones."""
    manner, unit = generator.integers(3), log_uniform(generator, 0.03, 0.2)
    count = int(clock[-1] / unit) + 4
    lengths = np.column_stack([generator.choice([1, 3], count), generator.choice([1, 1, 1, 3, 7], count)])
    if manner:
        lengths = np.tile([1, generator.uniform(0.4, 1.5)], (count, 1))
    edges = np.cumsum(
        [0, *unit * lengths.ravel() * generator.normal(1, generator.choice([0, 0, 0.1]), 2 * count).clip(0.5)]
    )
    part = edges.searchsorted(clock, "right") - 1
    since = clock - edges[part] if generator.random() < 0.5 else clock  # an oscillator that restarts, or runs on
    pitches = (
        [generator.choice(row, 2 * count) for row in DIALLING_HZ]
        if manner == 1
        else [np.full(2 * count, log_uniform(generator, 400, 2500))]
    )
    wave = np.sum([harmonics(each[part] * since, _square(1 + 2 * (manner == 2))) for each in pitches], axis=0)
    ramp_seconds = generator.choice([1e-6, 1e-6, 0.001, 0.004])
    return np.asarray(
        wave * (part % 2 == 0) * np.minimum(1, np.minimum(clock - edges[part], edges[part + 1] - clock) / ramp_seconds)
    )


def drone(generator: Generator, clock: Array) -> Array:
    """A low note that is held, or played over and over. A synthesiser's may be perfectly steady."""
    is_repeated = generator.random() < 0.5
    hertz = _note_hz(generator, 30, 47) if generator.random() < 0.85 or not is_repeated else generator.uniform(45, 65)
    level = np.exp(generator.choice([0, 0.1, 0.3]) * wander(generator, clock, generator.uniform(1, 5)))
    cycles = hertz * (clock + generator.choice([0, 0, 0.0005]) * wander(generator, clock, 3))
    if is_repeated:
        beat = 60 / generator.integers(60, 181) / generator.choice([0.5, 1, 2])
        since = clock % beat
        level *= np.exp(-generator.uniform(0.5, 3) * since / beat) * np.minimum(1, 50 * np.minimum(since, beat - since))
        cycles = hertz * since if generator.random() < 0.5 else cycles
    return np.asarray(level * harmonics(cycles, timbre(generator, int(generator.integers(1, 20)))))


def looped(generator: Generator, audio: Array, rate: int) -> Array:
    """One beat of the audio, which is frames by channels, repeated as by a sequencer."""
    beats_a_minute = generator.choice([100, 120, 125, 150, int(generator.integers(70, 190))])
    beat = round(rate * 60 / beats_a_minute / generator.choice([1, 2, 4]))
    start = int(np.argmax(np.abs(audio[: len(audio) - beat, 0])) * generator.choice([1, generator.random()]))
    sample = audio[max(0, start - rate // 200) :][:beat] * signal.windows.tukey(beat, 0.03)[:, None]
    return np.asarray(np.resize(sample, audio.shape), np.float32)


def gated(generator: Generator, audio: Array, rate: int) -> Array:
    """Through a noise gate, or chopped in time with a beat. Either may fall to digital silence."""
    cell = rate // 500
    power = np.add.reduceat((audio**2).sum(axis=1), np.arange(0, len(audio), cell))
    if generator.random() < 0.6:
        smooth = np.convolve(power, np.ones(generator.integers(3, 25)), "same")
        is_open = smooth > smooth.mean() * 10 ** generator.uniform(-2.5, -0.7)
    else:
        is_open = np.arange(len(power)) / generator.uniform(40, 200) % 1 < generator.uniform(0.4, 0.8)
    gain = np.maximum(is_open, generator.choice([0, 0, 0, 0.03, 0.2]))
    ramp = np.interp(np.arange(len(audio)) / cell, np.arange(len(gain)), gain)
    return np.asarray(
        audio * (ramp if generator.random() < 0.5 else gain.repeat(cell)[: len(audio)])[:, None], np.float32
    )


def birdsong(generator: Generator, clock: Array) -> Array:
    """A few birds, each with a phrase of gliding chirps that it repeats."""
    x, rate = np.zeros(len(clock)), round(1 / clock[1])
    for _ in range(generator.integers(1, 6)):
        length, pitch_hz = int(log_uniform(generator, 0.03, 0.35) * rate), log_uniform(generator, 1200, 7000)
        glide = np.interp(np.arange(length), np.linspace(0, length, 5), generator.normal(0, 0.15, 5))
        chirp = np.sin(2 * np.pi * np.cumsum(np.minimum(pitch_hz * np.exp(glide), 0.45 * rate)) / rate)
        chirp = np.pad(chirp * np.hanning(length), (0, int(length * generator.uniform(0.1, 1.5))))
        phrase = np.tile(chirp, generator.integers(1, 12)) * log_uniform(generator, 0.1, 1)
        for start in generator.integers(len(x), size=1 + generator.poisson(clock[-1] / 4)):
            x[start : start + len(phrase)] += phrase[: len(x) - start]
    return x


def breathy(generator: Generator, clock: Array) -> Array:
    """A singer or a wind player, in long phrases. Breath and a wavering pitch fill the treble between the harmonics.

    That resembles hiss, but it changes with each note and its loudness, and stops when the player does.
    """
    rate, pace = round(1 / clock[1]), log_uniform(generator, 0.5, 3)
    starts = np.cumsum([-0.1, *pace * generator.uniform(0.3, 1.7, int(4 * clock[-1] / pace) + 3)])
    note, count = starts.searchsorted(clock) - 1, len(starts)
    glide = signal.butter(1, log_uniform(generator, 3, 30), fs=rate, output="sos")

    def by_note(values: Array) -> Array:
        return np.asarray(signal.sosfilt(glide, values[note] - values[0]) + values[0])

    vibrato = generator.choice([0, log_uniform(generator, 0.003, 0.03)]) * np.sin(generator.uniform(28, 44) * clock)
    jitter = log_uniform(generator, 3e-4, 4e-3) * (wander(generator, clock, 0.02) + 2 * wander(generator, clock, 0.7))
    pitch_hz = _note_hz(generator, 45, 78) * 2 ** (by_note(generator.integers(-4, 5, count)) / 12)
    cycles = np.cumsum(pitch_hz * (1 + vibrato + jitter)) / rate
    wave = harmonics(cycles, timbre(generator, max(1, int(0.47 * rate / pitch_hz.max()))))
    breath = generator.standard_normal(len(clock)) * (1 + generator.random() * np.cos(2 * np.pi * cycles))
    if generator.random() < 0.6:  # a pipe or a string rings at each harmonic of the note
        behind = (np.interp(cycles - periods, cycles, np.arange(len(clock))) for periods in range(1, 5))
        ringing = generator.uniform(0.3, 0.9)
        breath = breath + sum(ringing ** (n + 1) * breath[np.rint(each).astype(int)] for n, each in enumerate(behind))
    breath = signal.lfilter([1], [1, -generator.uniform(0.4, 0.95)], breath)
    breath *= np.exp(by_note(generator.normal(0, 0.4, count))) * log_uniform(generator, 0.008, 0.12) / breath.std()
    x = wave / wave.std() + breath
    for _ in range(generator.integers(2, 7)):  # formants
        peak = signal.iirpeak(log_uniform(generator, 350, min(14_000, 0.45 * rate)), generator.uniform(2, 12), rate)
        x += log_uniform(generator, 0.5, 6) * signal.lfilter(*peak, x)
    is_played = (generator.random(count) > 0.12) | (np.arange(count) < 2)
    level = by_note(generator.lognormal(0, 0.4, count) * is_played + 1e-5) * np.exp(
        0.25 * wander(generator, clock, 1.5)
    )
    return np.asarray(x * level, np.float32)
