"""Speech as archives hold it, and the noise of machines in the room. Audio is float32, channels by frames."""

import numpy as np
import soxr
from numpy.random import Generator
from scipy import fft, signal

from benchmarks.surface import log_uniform, rms
from restore_cli.dsp.stft import analyse, synthesise
from training import look_alikes, mixtures
from training.clips import Array, Clips
from training.mixtures import bin_hertz, filtered, loudness, random_equaliser
from training.programme_sounds import whispered
from training.recordings import RATE

MUSIC_SHARES = mixtures.FAMILY_SHARES | {"speech": 0, "struck": 7, "applause": 4}
TONES_SHARE = 0.07  # of the music is bare, exact tones, on which the least error of gain shows
BREATHY_SHARE = 0.14  # and this much is long sung or blown notes, which the recordings lack


def programme(generator: Generator, clips: Clips, frames: int, channels: int, is_speech: bool) -> Array:
    """At unit loudness. Music may have a drone, which a machine's lines resemble."""
    if is_speech:
        return speech(generator, clips, frames, channels)
    x = mixtures.music(generator, clips, frames, channels, MUSIC_SHARES)
    if generator.random() < TONES_SHARE:
        make = (look_alikes.tune, look_alikes.held, look_alikes.held)[generator.integers(3)]
        x = np.tile(make(generator, np.arange(frames) / RATE).astype(np.float32), (channels, 1)) + np.float32(1e-6) * x
    elif generator.random() < BREATHY_SHARE:
        room = _room(generator, frames, log_uniform(generator, 0.02, 0.3), log_uniform(generator, 0.03, 1))
        solo = filtered(look_alikes.breathy(generator, np.arange(frames) / RATE), room).astype(np.float32)
        x = solo / loudness(solo) + x * np.float32(generator.choice([1e-6, 1e-6, log_uniform(generator, 0.05, 0.7)]))
    if generator.random() < 0.05:
        drone = look_alikes.drone(generator, np.arange(frames) / RATE).astype(np.float32)
        x = x + drone * np.float32(rms(x) / rms(drone) * log_uniform(generator, 0.1, 1))
    return np.asarray(x / loudness(x))


def any_noise(
    generator: Generator, clips: Clips, frames: int, channels: int, is_machine: bool, is_speech: bool
) -> Array:
    """A restless machine sounds like cymbals or shakers, so it is seldom put under music, where those must stay."""
    if not is_machine:
        return mixtures.noise(generator, clips, frames, channels)
    return machine(generator, clips, frames, channels, 0.45 if is_speech else 0.08)


def _room(generator: Generator, frames: int, decay_seconds: float, gain: float) -> Array:
    """The response at each frequency: the direct sound, and a reverberation that is duller."""
    length = min(frames, int(7 * decay_seconds * RATE))
    tail = generator.standard_normal(length, np.float32) * np.exp(np.arange(length) / (-decay_seconds * RATE))
    tail = (tail * gain / np.linalg.norm(tail)).astype(np.float32)
    return np.asarray(1 + fft.rfft(np.roll(np.pad(tail, (0, frames - length)), 100)) / (1 + bin_hertz(frames) / 8000))


def _with_top_octave(generator: Generator, spectrum: Array, frames: int) -> Array:
    """Most free speech was sampled at 16 or 22 kHz. Copies of its highest band stand in for what was above."""
    each_hertz, levels = frames / RATE, np.add.reduceat(np.abs(spectrum) ** 2, range(0, len(spectrum), frames // 441))
    edge_hz = 100 * int(np.flatnonzero(levels >= 3e-3 * np.median(levels[30:60]))[-1]) - 400
    if not 5500 < edge_hz < 15_000:
        return spectrum
    edge, width = int(edge_hz * each_hertz), int(min(edge_hz - 4000, generator.uniform(2000, 4000)) * each_hertz)
    above = np.arange(len(spectrum) - edge, dtype=np.float32) / np.float32(each_hertz)
    fall_db = np.float32(generator.uniform(0, 5)) + above * np.float32(generator.uniform(1, 4) / 1000)
    # A cut in the spectrum would ring through the pauses, so each piece fades at its ends.
    fade = signal.windows.tukey(width, 400 * each_hertz / width).astype(np.float32)
    copies = np.resize(spectrum[edge - width : edge] * fade, len(above)) * 10 ** (-fall_db / 20)
    return np.concatenate(
        [spectrum[: edge - width // 2], (spectrum[edge - width : edge] * fade)[-(width // 2) :], copies]
    )


def _voice(generator: Generator, clips: Clips, frames: int) -> Array:
    """The spectrum of one dry voice, which may stop for a while."""
    x = clips.clip(generator, frames, {"speech": 1})[:, 0]
    for _ in range(generator.poisson(0.15 * frames / RATE)):
        first = generator.integers(frames // 1024)
        quietest = 1024 * (first + int(np.abs(x).reshape(-1, 1024).max(axis=1)[first : first + 40].argmin())) + 512
        x = np.insert(x, quietest, np.zeros(min(frames // 4, int(log_uniform(generator, 0.15, 1.5) * RATE))))[:frames]
    spectrum = fft.rfft(whispered(generator, x) if generator.random() < 0.04 else x)
    spectrum = _with_top_octave(generator, spectrum, frames) if generator.random() < 0.7 else spectrum
    return np.asarray(spectrum / np.float32(np.linalg.norm(spectrum) / frames + 1e-9))


def speech(generator: Generator, clips: Clips, frames: int, channels: int) -> Array:
    """At unit loudness: near or far, at times with a second speaker or over music, and through a narrow chain."""
    hertz, decay_seconds = bin_hertz(frames), log_uniform(generator, 0.015, 0.15)
    spectrum = _voice(generator, clips, frames)
    if generator.random() < 0.45:
        spectrum = spectrum * _room(generator, frames, decay_seconds, log_uniform(generator, 0.05, 1))
    if generator.random() < 0.12:
        distant = _voice(generator, clips, frames) * _room(generator, frames, decay_seconds, 1.5)
        spectrum = spectrum + distant * np.float32(log_uniform(generator, 0.04, 0.4))
    gain = random_equaliser(generator, hertz, generator.uniform(0, 4))
    if generator.random() < 0.2:  # a telephone, or a small cassette recorder
        low, high = generator.choice([(300, 3400), (120, 6000), (70, 9000)]).astype(np.float32)
        gain *= (hertz / low) ** 3 / (1 + (hertz / low) ** 3) / (1 + (hertz / high) ** 8)
    x = fft.irfft(spectrum * gain, frames)[None].astype(np.float32)
    x = x / loudness(x) * generator.uniform(0.5, 1, (channels, 1)).astype(np.float32)
    if generator.random() < 0.07:
        bed = mixtures.music(generator, clips, frames, channels, MUSIC_SHARES)
        x += bed * np.float32(log_uniform(generator, 0.08, 0.7))
    if generator.random() < 0.04 and x.any():
        x = mixtures.coded(generator, x.T, RATE, 0.9).T.astype(np.float32)
    return np.asarray(x / loudness(x))


def _air(generator: Generator, frames: int) -> Array:
    """The gain at each frequency of moving air and shaking panels: dull, with resonances."""
    hertz = bin_hertz(16384)
    gain = mixtures.colour(generator, hertz) * random_equaliser(generator, hertz, generator.uniform(1, 6), 0.3)
    gain /= 1 + (hertz / log_uniform(generator, 300, 12_000)) ** generator.uniform(0.5, 2.5)
    for _ in range(generator.integers(12)):
        detuning = (hertz / log_uniform(generator, 50, 6000) - 1) * 2 * log_uniform(generator, 4, 80)
        gain *= 1 + log_uniform(generator, 0.4, 4) / (1 + detuning**2)
    if generator.random() < 0.6:
        gain *= np.abs(_room(generator, 16384, log_uniform(generator, 0.003, 0.05), generator.uniform(0.3, 1.5)))
    return np.asarray(np.interp(bin_hertz(frames), hertz, gain).astype(np.float32))


def _lines(generator: Generator, frames: int) -> Array:
    """A spectrum of the harmonics of a shaft, and some stray tones. The speed wavers, which widens the high ones."""
    spectrum, seconds = np.zeros(frames // 2 + 1, np.complex64), frames / RATE
    pitch_hz = generator.choice([50, 60, 100, 120, *np.exp(generator.uniform(3, 6, 6))]) * generator.uniform(0.97, 1.03)
    harmonics = pitch_hz * np.arange(1, int(log_uniform(generator, 2, 60)))
    wavering = log_uniform(generator, 1e-5, 4e-3)
    for hertz in [*harmonics[harmonics < 12_000], *np.exp(generator.uniform(4.5, 9, generator.integers(8)))]:
        width = max(1, int(hertz * wavering * seconds))
        shape = generator.standard_normal(6 * width).view(complex) * np.hanning(3 * width + 2)[1:-1] ** 4
        spectrum[int(hertz * seconds) :][: 3 * width] += shape / np.linalg.norm(shape) * generator.lognormal(0, 0.9)
    return spectrum


def _motor(generator: Generator, frames: int) -> Array:
    """A loaded motor, which is more tone than air. Its speed sags with each stroke, and its harmonics beat."""
    clock, stroke_hz = np.arange(0, frames + 64, 64) / RATE, log_uniform(generator, 0.5, 6)
    sag = np.sin(2 * np.pi * stroke_hz * clock) + look_alikes.wander(generator, clock, 1)
    cycles = np.cumsum(log_uniform(generator, 25, 160) * (1 + log_uniform(generator, 2e-4, 0.012) * sag)) * 64 / RATE
    cycles, x = np.interp(np.arange(frames), np.arange(len(clock)) * 64, cycles), np.zeros(frames, np.float32)
    for _ in range(3):
        count = int(log_uniform(generator, 5, 40))
        amplitudes = generator.standard_normal(2 * count).view(complex) * generator.lognormal(0, 0.8, count)
        beat = mixtures.turning(generator, frames, log_uniform(generator, 0.5, 2) / stroke_hz, generator.uniform(0, 5))
        x += look_alikes.harmonics(cycles, amplitudes / np.linalg.norm(amplitudes)) * beat
    return np.asarray(x)


def _simulated_machine(generator: Generator, frames: int) -> Array:
    air = _air(generator, frames)
    x = filtered(generator.standard_normal(frames, np.float32), air)
    x /= loudness(x)
    for _ in range(generator.integers(3)):
        tones = fft.irfft(_lines(generator, frames) * air ** np.float32(generator.uniform(0.6, 1)), frames)
        x += tones / loudness(tones) * np.float32(log_uniform(generator, 0.12, 1.3))
    if generator.random() < 0.45:
        motor = filtered(_motor(generator, frames), air ** np.float32(generator.uniform(0.3, 1)))
        x += motor / loudness(motor) * np.float32(log_uniform(generator, 0.8, 6))
    if generator.random() < 0.25:  # a rattle or a knock, with each turn
        period, rattle = int(RATE / log_uniform(generator, 1.5, 120)), generator.standard_normal(frames, np.float32)
        rattle *= np.resize(np.exp(np.arange(period) / (-period * log_uniform(generator, 0.03, 0.3))), frames)
        rattle = filtered(rattle * mixtures.turning(generator, frames, 1.3, 3), _air(generator, frames))
        x += rattle / loudness(rattle) * np.float32(log_uniform(generator, 0.15, 0.9))
    if generator.random() < 0.5:  # a throb
        x *= mixtures.turning(generator, frames, log_uniform(generator, 0.06, 2), generator.uniform(0.3, 3))
    return np.asarray(x)


def _recorded_machine(generator: Generator, clips: Clips, frames: int) -> Array:
    audio, speed = clips.machines[generator.integers(len(clips.machines))], log_uniform(generator, 0.65, 2.2)
    needed, one = int(frames * speed) + 9, audio[:, generator.integers(2)]
    part = np.pad(one, (0, needed), "reflect")[generator.integers(len(one)) :][:needed]
    tilt = np.hypot(bin_hertz(frames), np.float32(300)) ** np.float32(generator.uniform(-0.3, 0.7))
    gain = tilt * random_equaliser(generator, bin_hertz(frames), 4, generator.uniform(0.4, 1.5))
    x = filtered(soxr.resample(part, RATE * speed, RATE)[:frames], gain)
    return np.asarray(x / loudness(x))


def _restless(generator: Generator, x: Array) -> Array:
    """Parts that scrape and slosh, so that each part of the spectrum swells and fades by itself."""
    spectra = analyse(x, 2048, 2, 1)
    gains_db = np.zeros(spectra.shape)
    for _ in range(2):
        times = np.arange(len(spectra)) / log_uniform(generator, 2, 20)
        places = np.log(bin_hertz(2048) + 600) / log_uniform(generator, 0.04, 0.5)
        knots = generator.normal(0, generator.uniform(1.5, 5), (int(times[-1]) + 2, int(places[-1]) + 2))
        gains_db = gains_db + _between_knots(times, len(knots)) @ knots @ _between_knots(places, knots.shape[1]).T
    return synthesise(spectra * 10 ** (gains_db / 20).astype(np.float32), len(x), 2, 1)


def _between_knots(places: Array, knots: int) -> Array:
    """The matrix that interpolates linearly."""
    return np.asarray(np.maximum(1 - np.abs(places[:, None] - np.arange(knots)), 0))


def machine(generator: Generator, clips: Clips, frames: int, channels: int, restless_share: float = 0.45) -> Array:
    """At unit loudness: one or two machines, recorded or simulated, and often the hiss of the tape that took them."""
    x = np.zeros(frames, np.float32)
    for level in [1, log_uniform(generator, 0.2, 1)][: 1 + (generator.random() < 0.3)]:
        is_recorded = clips.machines and generator.random() < 0.35
        one = _recorded_machine(generator, clips, frames) if is_recorded else _simulated_machine(generator, frames)
        one = _restless(generator, one) if generator.random() < restless_share else one
        x += one / loudness(one) * np.float32(level)
    hiss = filtered(generator.standard_normal(frames, np.float32), mixtures.colour(generator, bin_hertz(frames), True))
    x += hiss / loudness(hiss) * np.float32(log_uniform(generator, 0.01, 0.6))
    x /= loudness(x)
    alike = np.float32(generator.random())
    return np.array([x, alike * x + np.sqrt(1 - alike**2) * np.roll(x, frames // 2)][:channels])


def room_tone(generator: Generator, frames: int) -> Array:
    """What a good recording has in its pauses, beside speech of unit loudness. Silence there would be a hole."""
    x = filtered(generator.standard_normal(frames, np.float32), mixtures.colour(generator, bin_hertz(frames)))
    return np.asarray(x / loudness(x) * np.float32(10 ** (generator.uniform(-52, -30) / 20)))
