"""Makes the sample: a plucked tune in the Hijaz mode over a drone, clean and with two kinds of damage.

usage: python -m sample_audio.make_sample
"""

from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from benchmarks import surface

RATE = 44100
SECONDS = 4
BEAT_SECONDS = 0.25
# Semitones above D, and beats.
TUNE = [(12, 1), (13, 1), (16, 1), (17, 1), (19, 2), (17, 1), (20, 1), (19, 1), (17, 1), (16, 1), (13, 1), (12, 4)]
BASS = [(-12, 4), (-5, 4), (-7, 4), (-12, 4)]
GAPS = [(0.380, 2), (0.860, 10), (1.270, 40), (1.880, 5), (2.620, 20), (3.400, 30)]  # seconds, and ms


def pluck(generator, semitones, seconds):
    """A stiff string: stretched partials, of which the higher die sooner."""
    time, pitch = np.arange(round(seconds * RATE)) / RATE, 146.83 * 2 ** (semitones / 12)
    note = np.zeros(len(time))
    for partial in range(1, int(7000 / pitch)):
        hertz = partial * pitch * np.sqrt(1 + 4e-5 * partial**2)
        size = np.sin(partial * np.pi * 0.17) / partial**1.3
        note += size * np.exp(-time * (1.8 + hertz / 500)) * np.sin(2 * np.pi * hertz * time + generator.uniform(0, 1))
    return note * -np.expm1(-time / 0.003) * np.minimum(1, (seconds - time) / 0.08)


def compose(generator):
    music = np.zeros(2 * SECONDS * RATE)
    for voice, loudness in ((TUNE, 1.0), (BASS, 0.7)):
        start = round(0.02 * RATE)
        for semitones, beats in voice:
            note = loudness * pluck(generator, semitones, beats * BEAT_SECONDS + 0.3)
            music[start : start + len(note)] += note
            start += round(beats * BEAT_SECONDS * RATE)
    room = 0.004 * generator.standard_normal(RATE) * np.exp(-np.arange(RATE) / (0.15 * RATE))
    room[0] = 1
    music = signal.fftconvolve(music, room)[: SECONDS * RATE] * np.minimum(1, np.arange(SECONDS * RATE)[::-1] / 9000)
    return (0.5 * music / np.abs(music).max() + 1e-4 * generator.standard_normal(len(music)))[:, None]


def disc_side():
    """The tune three times between a lead-in and a run-out: clean, and with all that a worn disc and its player add."""
    generator, groove = np.random.default_rng(45), np.zeros((RATE * 3 // 2, 1))
    clean = np.vstack([groove, *(compose(generator) for _ in range(3)), groove])
    shapes = surface.groove_shapes(generator, RATE) + surface.ringing_shapes(generator, RATE, 0.1, 2, 8)
    clicks = surface.scatter(generator, shapes, clean, RATE, 12, -6, 16)
    cycles = 50 * np.arange(len(clean))[:, None] / RATE
    hum = sum(np.sin(2 * np.pi * harmonic * cycles + harmonic**2) / harmonic for harmonic in range(1, 8))
    worn = clean + surface.sum_of(clicks, clean.shape) + 0.012 * hum
    worn += 0.008 * surface.coloured_noise(generator, clean.shape, RATE, 0.5)
    rumble = surface.band_limited(generator.standard_normal(clean.shape), RATE, 45)
    return clean, worn + 0.02 * rumble / surface.rms(rumble)


def main(folder):
    generator = np.random.default_rng(78)
    clean = compose(generator)
    broken, lines = clean.copy(), ["unit: seconds", "gaps:"]
    for start, milliseconds in GAPS:
        broken[round(start * RATE) : round((start + milliseconds / 1000) * RATE)] = 0
        lines.append(f"  - {{start: {start:.3f}, length: {milliseconds}ms}}")
    shapes = surface.groove_shapes(generator, RATE) + surface.ringing_shapes(generator, RATE, 0.1, 2, 8)
    worn = clean + surface.sum_of(surface.scatter(generator, shapes, clean, RATE, 14, -14, 10), clean.shape)
    worn += 0.002 * surface.coloured_noise(generator, clean.shape, RATE, 0.5)
    for name, audio in (("song.clean", clean), ("song", broken), ("side", worn)):
        soundfile.write(folder / f"{name}.wav", np.rint(audio * 2**15).astype(np.int16), RATE)
    (folder / "gaps.yaml").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(Path(__file__).parent)
