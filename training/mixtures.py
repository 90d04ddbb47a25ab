"""Music, and the noise of grooves and tapes, for the hiss networks. Audio is float32, channels by frames."""

import io
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from scipy import fft

from benchmarks.surface import a_weights, log_uniform, rms
from restore_cli.dsp.stft import analyse, synthesise

RATE = 44100
FAMILY_SHARES = {"music": 0.3, "score": 0.43, "speech": 0.12, "drums": 0.13, "buzz": 0.02}
ENSEMBLE_SHARES = {"music": 0.5, "score": 0.5}
HELD_OUT_NOISE = ("training/vinyl_crackle.flac", "training/static_tv.flac")
LEARNED_NOISE = ("noise/vinyl_*.flac", "noise/film_static.flac")


class Material(NamedTuple):
    clips: Path
    corpus: Path
    held_out: bool

    @cache  # noqa: B019  (there are two, for the life of the process)
    def family(self, name):
        return sorted((self.clips / ("check" if self.held_out else "learn")).glob(f"{name}_*.wav"))

    @cache  # noqa: B019
    def noises(self):
        """Each frames by two channels, at RATE."""
        patterns = HELD_OUT_NOISE if self.held_out else LEARNED_NOISE
        paths = sorted(path for pattern in patterns for path in self.corpus.glob(pattern))
        return [soxr.resample(*soundfile.read(path, dtype="float32"), RATE) for path in paths]

    def clip(self, generator, frames, shares=FAMILY_SHARES):
        """Frames by two channels, at another pitch. Too short a clip goes on backwards."""
        paths = self.family(generator.choice(list(shares), p=list(shares.values())))
        speed = generator.choice([1, log_uniform(generator, 0.75, 1.4)])
        with soundfile.SoundFile(paths[generator.integers(len(paths))]) as file:
            wanted = int(frames * speed) + 2
            file.seek(generator.integers(max(1, file.frames - wanted)))
            audio = file.read(wanted, "float32")
        audio = audio if speed == 1 else soxr.resample(audio, RATE * speed, RATE)
        return np.pad(audio, ((0, max(0, frames - len(audio))), (0, 0)), "reflect")[:frames]


def _hertz(frames):
    return np.fft.rfftfreq(frames, 1 / RATE).astype(np.float32)


def lumps(generator, hertz, deviation_db, spacing_octaves=1.3):
    """The gain of a random equaliser."""
    knots = 10 * 2 ** np.arange(generator.uniform(-1, 0), 15, spacing_octaves)
    return np.interp(hertz, knots, 10 ** (generator.normal(0, deviation_db, len(knots)) / 20)).astype(np.float32)


def _colour(generator, hertz, is_plain=False):
    slope = generator.choice([0, 1, generator.random()]) if is_plain else generator.uniform(-0.4, 1.6)
    gain = np.hypot(hertz, np.float32(log_uniform(generator, 30, 400))) ** np.float32(-slope / 2)
    if not is_plain:
        gain *= lumps(generator, hertz, generator.uniform(0, 6), generator.uniform(0.5, 2))
        gain /= 1 + (hertz / np.float32(log_uniform(generator, 3000, 30000))) ** np.float32(generator.uniform(1, 4))
    return gain


def _filtered(x, gain):
    return fft.irfft(fft.rfft(x) * gain, x.shape[-1])


def _loudness(x):
    return np.float32(np.linalg.norm(fft.rfft(x) * a_weights(x.shape[-1], RATE)) / x.shape[-1] + 1e-12)


def _turning(generator, frames, turn_seconds, depth_db):
    """A gain that repeats roughly with each turn of a disc."""
    turns = np.linspace(0, frames / RATE / turn_seconds, frames // 128)
    pattern = generator.standard_normal(int(log_uniform(generator, 3, 40)))
    levels = np.interp(turns, np.arange(len(pattern)) / len(pattern), pattern / (pattern.std() + 0.2), period=1)
    flicker = generator.standard_normal(int(frames / RATE * log_uniform(generator, 4, 150)) + 2)
    levels += generator.uniform(0, 0.8) * np.interp(turns, np.linspace(0, turns[-1], len(flicker)), flicker)
    return np.interp(np.arange(frames), np.arange(len(turns)) * 128, 10 ** (depth_db * levels / 20)).astype(np.float32)


def _scuffs(generator, frames):
    """Worn patches, where the groove's own noise swells for up to a fifth of a second."""
    gain = np.ones(frames, np.float32)
    for start in generator.integers(frames, size=generator.poisson(log_uniform(generator, 0.4, 4) * frames / RATE)):
        swell = np.hanning(int(log_uniform(generator, 0.01, 0.25) * RATE))[: frames - start]
        gain[start : start + len(swell)] += log_uniform(generator, 1, 7) * swell
    return gain


def _groove(generator, frames):
    """Steady hiss, a swish and two kinds of crackle, each with a colour of its own."""
    hertz, turn = _hertz(frames), generator.choice([0.375, 0.77, 0.77, 0.77, 1.33, 1.8])
    shared, noise = _colour(generator, hertz), 0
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
            x *= _turning(generator, frames, turn, generator.uniform(0, 5))
        own = shared * lumps(generator, hertz, 5, 2) if generator.random() < 0.6 else _colour(generator, hertz)
        x = _filtered(x, own)
        noise = noise + x / _loudness(x) * np.float32(10 ** (generator.uniform(-12, 3) / 20))
    return noise


def _recorded(generator, material, frames):
    noises = material.noises()
    noise, speed = noises[generator.integers(len(noises))], log_uniform(generator, 0.6, 2.6)
    angle = generator.uniform(0, np.pi)
    part = noise.take(generator.integers(len(noise)) + np.arange(int(frames * speed) + 9), 0, mode="wrap")
    x = soxr.resample(part @ np.float32([np.cos(angle), np.sin(angle)]), RATE * speed, RATE)[:frames]
    hertz = _hertz(frames)
    tilt = np.hypot(hertz, np.float32(200)) ** np.float32(generator.uniform(-0.3, 0.7))
    x = _filtered(x, tilt * lumps(generator, hertz, 4))
    if generator.random() < 0.7:  # as a declicker leaves it
        treble = _filtered(x, np.minimum(hertz / 1500, 1) ** 2)
        limit = np.float32(np.quantile(np.abs(treble[::5]), 0.9) * log_uniform(generator, 2, 10))
        x += limit * np.tanh(treble / limit) - treble
    return x


def noise(generator, material, frames, channels):
    """At unit loudness, and steady but for what a groove does."""
    kind, hertz = generator.choice(4, p=[0.22, 0.16, 0.34, 0.28]), _hertz(frames)
    if kind < 2:
        x = _filtered(generator.standard_normal(frames, np.float32), _colour(generator, hertz, kind == 0))
    else:
        x = _groove(generator, frames) if kind == 2 else _recorded(generator, material, frames)
    if kind > 1 and generator.random() < 0.4:
        x *= _scuffs(generator, frames)
    x /= _loudness(x)
    if kind and generator.random() < 0.6:
        corner, steepness = np.float32([log_uniform(generator, 15, 200), generator.uniform(1.5, 3)])
        rumble = _filtered(generator.standard_normal(frames, np.float32), 1 / (1 + (hertz / corner) ** steepness))
        x += rumble / np.float32(rms(rumble)) * np.float32(log_uniform(generator, 0.2, 6))
    alike = np.float32(generator.choice([0, 0, 1, generator.uniform(-1, 1)]))
    return np.array([x, alike * x + np.sqrt(1 - alike**2) * np.roll(x, frames // 2)][:channels])


def music(generator, material, frames, channels):
    """At unit loudness."""
    x, hertz = material.clip(generator, frames).T[:channels], _hertz(frames)
    is_ensemble = generator.random() < 0.2  # in a hall, it never leaves a band free
    for _ in range(generator.integers(1, 4) if is_ensemble else generator.random() < 0.1):
        other = material.clip(generator, frames, ENSEMBLE_SHARES).T[:channels]
        x = x + other * np.float32(rms(x) / (rms(other) + 1e-9) * log_uniform(generator, 0.2, 1))
    gain = lumps(generator, hertz, generator.uniform(0, 5))
    if generator.random() < 0.35:  # an old horn or microphone
        low, high, steepness = np.float32(
            [log_uniform(generator, 50, 250), log_uniform(generator, 3000, 9000), generator.uniform(2, 8)]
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
    x = _filtered(x, gain)
    if generator.random() < 0.02:  # a line-up tone
        x = x * np.float32(generator.random() < 0.3) + np.sin(
            log_uniform(generator, 0.01, 1.5) * np.arange(frames)
        ).astype(np.float32) * _loudness(x)
    return x / _loudness(x)


def modulation_noise(generator, x):
    """Uneven oxide makes the level flicker, which puts skirts on every partial."""
    hertz = _hertz(x.shape[1])
    flicker = _filtered(
        generator.standard_normal(x.shape[1], np.float32),
        hertz / (hertz + 30) / (hertz + np.float32(log_uniform(generator, 100, 2000))),
    )
    return x * flicker * np.float32(10 ** (generator.uniform(-50, -30) / 20) / rms(flicker))


def is_dull(music):
    """Nothing above 5 kHz, as from an acoustic horn."""
    power = np.abs(fft.rfft(music[0])) ** 2
    return power[_hertz(music.shape[1]) > 5000].sum() < 3e-4 * power.sum()


def mistracking(generator, music, noise):
    """A worn groove's noise rises with the signal."""
    envelope = np.sqrt(
        np.abs(_filtered(music[0] ** 2, 1 / (1 + (_hertz(music.shape[1]) / log_uniform(generator, 10, 300)) ** 2)))
    )
    treble = _filtered(noise, _hertz(music.shape[1]) / (_hertz(music.shape[1]) + 2000))
    return (
        treble * (envelope / (rms(envelope) + 1e-9)) ** generator.uniform(1, 2) * log_uniform(generator, 0.4, 2.5)
    ).astype(np.float32)


def copy_filter(generator, frames):
    """What a resampler or a codec does to the band of music and noise alike: a gain for each bin, or None."""
    if generator.random() < 0.6:
        return None
    edge, steepness = (
        generator.choice([generator.uniform(3600, 12000), generator.uniform(12000, 21000)]),
        generator.choice([8, 16, 100, 400]),
    )
    return (1 / (1 + np.exp(np.minimum(steepness * np.log(_hertz(frames) / edge + 1e-9), 30)))).astype(np.float32)


def through(gain, x):
    return x if gain is None else _filtered(x, gain)


def coded(generator, audio, rate, hardest=0.7):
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


def with_holes(generator, x):
    """A codec that is short of bits drops patches of the treble."""
    spectra, width = analyse(x, 1024, 2, 1), generator.choice([8, 24, 80])
    edge = generator.integers(80, 420)
    kept = generator.random((spectra.shape[1], 513 // width + 1)) < generator.uniform(0.2, 1)
    spectra[..., edge:] *= kept.repeat(width, axis=1)[:, edge:513]
    return synthesise(spectra, x.shape[1], 2, 1)
