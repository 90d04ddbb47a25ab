"""Music, and the noise of grooves and tapes, for the hiss networks. Audio is float32, channels by frames."""

import io

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from scipy import fft

from benchmarks.surface import a_weights, log_uniform, rms
from restore_cli.dsp.stft import analyse, synthesise
from training.clips import Array, Clips, Shares
from training.recordings import RATE

FAMILY_SHARES = {"orchestral": 14, "electronic": 10, "rock": 9, "lossless": 8, "medley": 24, "chords": 8, "speech": 12}
FAMILY_SHARES |= {"drums": 10, "synthesiser": 2, "applause": 3}
ENSEMBLE_SHARES = {"orchestral": 4, "lossless": 1, "medley": 3, "chords": 2}


def bin_hertz(frames: int) -> Array:
    return np.fft.rfftfreq(frames, 1 / RATE).astype(np.float32)


def random_equaliser(generator: Generator, hertz: Array, deviation_db: float, spacing_octaves: float = 1.3) -> Array:
    """Its gain at each frequency."""
    knots = 10 * 2 ** np.arange(generator.uniform(-1, 0), 15, spacing_octaves)
    return np.interp(hertz, knots, 10 ** (generator.normal(0, deviation_db, len(knots)) / 20)).astype(np.float32)


def colour(generator: Generator, hertz: Array, is_plain: bool = False) -> Array:
    slope = generator.choice([0, 1, generator.random()]) if is_plain else generator.uniform(-0.4, 1.6)
    gain = np.hypot(hertz, np.float32(log_uniform(generator, 30, 400))) ** np.float32(-slope / 2)
    if not is_plain:
        gain *= random_equaliser(generator, hertz, generator.uniform(0, 6), generator.uniform(0.5, 2))
        gain /= 1 + (hertz / np.float32(log_uniform(generator, 3000, 30000))) ** np.float32(generator.uniform(1, 4))
    return gain


def filtered(x: Array, gain: Array) -> Array:
    return np.asarray(fft.irfft(fft.rfft(x) * gain, x.shape[-1]))


def loudness(x: Array) -> np.float32:
    return np.float32(np.linalg.norm(fft.rfft(x) * a_weights(x.shape[-1], RATE)) / x.shape[-1] + 1e-12)


def turning(generator: Generator, frames: int, turn_seconds: float, depth_db: float) -> Array:
    """A gain that repeats roughly with each turn of a disc."""
    turns = np.linspace(0, frames / RATE / turn_seconds, frames // 128)
    pattern = generator.standard_normal(int(log_uniform(generator, 3, 40)))
    levels = np.interp(turns, np.arange(len(pattern)) / len(pattern), pattern / (pattern.std() + 0.2), period=1)
    flicker = generator.standard_normal(int(frames / RATE * log_uniform(generator, 4, 150)) + 2)
    levels += generator.uniform(0, 0.8) * np.interp(turns, np.linspace(0, turns[-1], len(flicker)), flicker)
    return np.asarray(
        np.interp(np.arange(frames), np.arange(len(turns)) * 128, 10 ** (depth_db * levels / 20)).astype(np.float32)
    )


def _scuffs(generator: Generator, frames: int) -> Array:
    """Worn patches, where the groove's own noise swells for up to a fifth of a second."""
    gain = np.ones(frames, np.float32)
    for start in generator.integers(frames, size=generator.poisson(log_uniform(generator, 0.4, 4) * frames / RATE)):
        swell = np.hanning(int(log_uniform(generator, 0.01, 0.25) * RATE))[: frames - start]
        gain[start : start + len(swell)] += log_uniform(generator, 1, 7) * swell
    return gain


def _groove(generator: Generator, frames: int) -> Array:
    """Steady hiss, a swish and two kinds of crackle, each with a colour of its own."""
    hertz, turn = bin_hertz(frames), generator.choice([0.375, 0.77, 0.77, 0.77, 1.33, 1.8])
    shared, noise = colour(generator, hertz), np.zeros(frames, np.float32)
    for part in range(4):
        if part and generator.random() < 0.3:
            continue
        x = generator.standard_normal(frames, np.float32)
        if part > 1:
            count = max(2, int(log_uniform(generator, 10, 12000) * frames / RATE))
            sizes = generator.standard_t(generator.uniform(2, 6), count)
            limit = generator.choice([3, 6, 12, 40])  # the declicker has usually taken the largest
            x = np.zeros(frames, np.float32)
            x[generator.integers(frames, size=count)] = sizes / (1 + np.abs(sizes) / limit)
        if part:
            x *= turning(generator, frames, turn, generator.uniform(0, 5))
        own = (
            shared * random_equaliser(generator, hertz, 5, 2) if generator.random() < 0.6 else colour(generator, hertz)
        )
        x = filtered(x, own)
        noise = noise + x / loudness(x) * np.float32(10 ** (generator.uniform(-12, 3) / 20))
    return noise


def _recorded(generator: Generator, clips: Clips, frames: int) -> Array:
    noises = clips.noises
    noise, speed = noises[generator.integers(len(noises))], log_uniform(generator, 0.6, 2.6)
    angle = generator.uniform(0, np.pi)
    part = noise.take(generator.integers(len(noise)) + np.arange(int(frames * speed) + 9), 0, mode="wrap")
    x = soxr.resample(part @ np.array([np.cos(angle), np.sin(angle)], np.float32), RATE * speed, RATE)[:frames]
    hertz = bin_hertz(frames)
    tilt = np.hypot(hertz, np.float32(200)) ** np.float32(generator.uniform(-0.3, 0.7))
    x = filtered(x, tilt * random_equaliser(generator, hertz, 4))
    if generator.random() < 0.7:  # as a declicker leaves it
        treble = filtered(x, np.minimum(hertz / 1500, 1) ** 2)
        limit = np.float32(np.quantile(np.abs(treble[::5]), 0.9) * log_uniform(generator, 2, 10))
        x += limit * np.tanh(treble / limit) - treble
    return x


def noise(generator: Generator, clips: Clips, frames: int, channels: int) -> Array:
    """At unit loudness, and steady but for what a groove does."""
    kind, hertz = generator.choice(4, p=[0.22, 0.16, 0.34, 0.28]), bin_hertz(frames)
    if kind < 2:
        x = filtered(generator.standard_normal(frames, np.float32), colour(generator, hertz, kind == 0))
    else:
        x = _groove(generator, frames) if kind == 2 else _recorded(generator, clips, frames)
    if kind > 1 and generator.random() < 0.4:
        x *= _scuffs(generator, frames)
    x /= loudness(x)
    if kind and generator.random() < 0.6:
        corner, steepness = np.array([log_uniform(generator, 15, 200), generator.uniform(1.5, 3)], np.float32)
        rumble = filtered(generator.standard_normal(frames, np.float32), 1 / (1 + (hertz / corner) ** steepness))
        x += rumble / np.float32(rms(rumble)) * np.float32(log_uniform(generator, 0.2, 6))
    alike = np.float32(generator.choice([0, 0, 1, generator.uniform(-1, 1)]))
    return np.array([x, alike * x + np.sqrt(1 - alike**2) * np.roll(x, frames // 2)][:channels])


def music(generator: Generator, clips: Clips, frames: int, channels: int, shares: Shares = FAMILY_SHARES) -> Array:
    """At unit loudness, through a random equaliser, and at times in a hall or with other instruments."""
    x, hertz = clips.clip(generator, frames, shares).T[:channels], bin_hertz(frames)
    is_ensemble = generator.random() < 0.2  # several parts in a hall, which leave no band empty
    for _ in range(generator.integers(1, 4) if is_ensemble else generator.random() < 0.1):
        other = clips.clip(generator, frames, ENSEMBLE_SHARES).T[:channels]
        x = x + other * np.float32(rms(x) / (rms(other) + 1e-9) * log_uniform(generator, 0.2, 1))
    gain = random_equaliser(generator, hertz, generator.uniform(0, 5))
    if generator.random() < 0.35:  # an old horn or microphone
        low, high, steepness = np.array(
            [log_uniform(generator, 50, 250), log_uniform(generator, 3000, 9000), generator.uniform(2, 8)], np.float32
        )
        gain *= (hertz / low) ** 2 / (1 + (hertz / low) ** 2) / (1 + (hertz / high) ** steepness)
    if is_ensemble or generator.random() < 0.25:
        decay = np.exp(
            np.arange(frames, dtype=np.float32)
            / np.float32(-log_uniform(generator, 4000 if is_ensemble else 800, 14000))
        )
        room = generator.standard_normal((channels, frames), np.float32) * (decay + np.float32(1e-9))
        gain = gain * (
            1
            + fft.rfft(room / np.linalg.norm(room))
            / (1 + hertz / 6000)
            * np.float32(generator.uniform(0.1, 1) * (1 + 2 * is_ensemble))
        )
    x = filtered(x, gain)
    if generator.random() < 0.02:  # a line-up tone
        x = x * np.float32(generator.random() < 0.3) + np.sin(
            log_uniform(generator, 0.01, 1.5) * np.arange(frames)
        ).astype(np.float32) * loudness(x)
    return x / loudness(x)


def modulation_noise(generator: Generator, x: Array) -> Array:
    """Uneven oxide makes the level flicker, which puts skirts on every partial."""
    hertz = bin_hertz(x.shape[1])
    flicker = filtered(
        generator.standard_normal(x.shape[1:], np.float32),
        hertz / (hertz + 30) / (hertz + np.float32(log_uniform(generator, 100, 2000))),
    )
    return np.asarray(x * flicker * np.float32(10 ** (generator.uniform(-50, -30) / 20) / rms(flicker)))


def is_dull(music: Array) -> bool:
    """Nothing above 5 kHz, as from an acoustic horn."""
    power = np.abs(fft.rfft(music[0])) ** 2
    return bool(power[bin_hertz(music.shape[1]) > 5000].sum() < 3e-4 * power.sum())


def mistracking(generator: Generator, music: Array, noise: Array) -> Array:
    """A worn groove's noise rises with the signal."""
    envelope = np.sqrt(
        np.abs(filtered(music[0] ** 2, 1 / (1 + (bin_hertz(music.shape[1]) / log_uniform(generator, 10, 300)) ** 2)))
    )
    treble = filtered(noise, bin_hertz(music.shape[1]) / (bin_hertz(music.shape[1]) + 2000))
    return np.asarray(
        (
            treble * (envelope / (rms(envelope) + 1e-9)) ** generator.uniform(1, 2) * log_uniform(generator, 0.4, 2.5)
        ).astype(np.float32)
    )


def copy_filter(generator: Generator, frames: int) -> Array | None:
    """What a resampler or a codec does to the band of music and noise alike: a gain for each bin, or None."""
    if generator.random() < 0.6:
        return None
    edge, steepness = (
        generator.choice([generator.uniform(3600, 12000), generator.uniform(12000, 21000)]),
        generator.choice([8, 16, 100, 400]),
    )
    return np.asarray(
        (1 / (1 + np.exp(np.minimum(steepness * np.log(bin_hertz(frames) / edge + 1e-9), 30)))).astype(np.float32)
    )


def through(gain: Array | None, x: Array) -> Array:
    return x if gain is None else filtered(x, gain)


def coded(generator: Generator, audio: Array, rate: int, hardest: float = 0.7) -> Array:
    """Frames by channels, through MP3 or Vorbis."""
    file, scale = io.BytesIO(), 0.7 / np.abs(audio).max()
    container = generator.choice(["MP3", "MP3", "OGG"])
    mode = {"bitrate_mode": generator.choice(["CONSTANT", "VARIABLE"])} if container == "MP3" else {}
    soundfile.write(
        file, audio * scale, rate, format=container, compression_level=generator.uniform(0, hardest), **mode
    )
    file.seek(0)
    decoded = soundfile.read(file, always_2d=True)[0] / scale
    is_aligned = decoded.shape == audio.shape and rms(decoded - audio) < 0.8 * rms(audio)
    return decoded if is_aligned else audio


def with_holes(generator: Generator, x: Array) -> Array:
    """A codec that is short of bits drops patches of the treble."""
    spectra, width = analyse(x, 1024, 2, 1), generator.choice([8, 24, 80])
    edge = generator.integers(80, 420)
    kept = generator.random((spectra.shape[1], 513 // width + 1)) < generator.uniform(0.2, 1)
    spectra[..., edge:] *= kept.repeat(width, axis=1)[:, edge:513]
    return synthesise(spectra, x.shape[1], 2, 1)
