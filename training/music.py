"""Clean audio to learn from: recordings, random scores played on two sound fonts, and modal percussion.

usage: python -m training.music SHARE_FOLDER CORPUS_FOLDER OUT_FOLDER

Clips go to OUT_FOLDER/learn and OUT_FOLDER/check, and no recording is in both. docs/methods.md lists the
Debian packages that SHARE_FOLDER must hold. fluidsynth must be on PATH.
"""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import mido
import numpy as np
import soundfile
import soxr
from scipy import signal

RATE = 44100
SECONDS = 6
FRAMES = RATE * SECONDS
SCORES = 330
HELD_OUT_EVERY = 8
# Recordings that are used to measure the result, and ones that are made of clicks.
LEFT_OUT = ("guit_em9", "loop_safari", "loop_tabla", "vinyl", "glitch", "mehackit", "loop_3d", "loop_weirdo")
PROGRAMS = [program for program in range(119) if not 80 <= program < 104]  # acoustic instruments
DRY_DRUMS = [31, 33, 37, 39, 42, 56, 60, 61, 62, 75, 76, 77, 85]


def _play(generator, channel, program, start):
    """Timed messages for one instrument in one clip."""
    events = [(start, mido.Message("program_change", channel=channel, program=program))]
    for control, value in ((10, generator.integers(20, 108)), (91, generator.choice([0, 0, 30, 90]))):
        events.append((start, mido.Message("control_change", channel=channel, control=control, value=int(value))))
    time, note, pace = start + generator.uniform(0, 0.3), generator.integers(40, 90), generator.uniform(0.08, 0.6)
    kit = generator.choice(DRY_DRUMS if generator.random() < 0.5 else range(35, 88), generator.integers(1, 5))
    while time < start + SECONDS:
        note = int(generator.choice(kit) if channel == 9 else np.clip(note + generator.integers(-7, 8), 34, 96))
        length = pace * generator.choice([0.5, 1, 1, 2, 4])
        events.append(
            (time, mido.Message("note_on", channel=channel, note=note, velocity=int(generator.integers(40, 128))))
        )
        events.append(
            (time + length * generator.uniform(0.5, 1.5), mido.Message("note_off", channel=channel, note=note))
        )
        time += length
    return events


def scores(generator, font):
    events, spacing = [], SECONDS + 1.5
    for index in range(SCORES):
        start = index * spacing
        events += [
            (start - 0.2 * bool(index), mido.Message("control_change", channel=c, control=120)) for c in range(10)
        ]
        for channel in range(generator.choice([0, 1, 1, 1, 1, 2, 4])):
            events += _play(generator, channel, int(generator.choice(PROGRAMS)), start)
        if generator.random() < 0.2 or events[-1][1].type == "control_change":
            events += _play(generator, 9, int(generator.choice([0, 8, 32, 40, 48])), start)
    track, previous = mido.MidiTrack(), 0
    for time, message in sorted(events, key=lambda event: event[0]):
        track.append(message.copy(time=round(time * 960) - previous))
        previous = round(time * 960)
    with tempfile.TemporaryDirectory() as folder:
        mido.MidiFile(tracks=[track]).save(f"{folder}/a.mid")
        words = ["fluidsynth", "-ni", "-O", "float", "-r", str(RATE), "-F", f"{folder}/a.wav", font, f"{folder}/a.mid"]
        subprocess.run(words, check=True, capture_output=True)
        for index in range(SCORES):
            yield soundfile.read(f"{folder}/a.wav", FRAMES, round(index * spacing * RATE), fill_value=0)[0]


def _load(path, start_share=0.0):
    about = soundfile.info(path)
    start = int(start_share * max(0, about.frames - SECONDS * about.samplerate))
    audio, rate = soundfile.read(path, SECONDS * about.samplerate, start, always_2d=True)
    return soxr.resample(audio[:, [0, -1]], rate, RATE)[:FRAMES]


def _sequence(generator, sounds, spacing):
    """Sounds one after another, each faded so that its end is no click."""
    clip, position = np.zeros((2 * FRAMES + 1, 2)), int(generator.uniform(0, 0.2) * RATE)
    while position < FRAMES:
        sound = sounds[generator.integers(len(sounds))]
        fade = np.minimum(np.arange(len(sound))[::-1] / min(800, len(sound)), 1)[:, None]
        clip[position : position + len(sound)] += sound * fade * generator.uniform(0.2, 1)
        position += max(500, int(spacing(sound)))
    return clip[:FRAMES]


def _struck(generator, longest_seconds=0.4):
    """A small hard object in a room: the nearest that music comes to a click."""
    time = np.arange(RATE // 2)[:, None] / RATE
    decay = np.exp(generator.uniform(np.log(0.0012), np.log(longest_seconds)))
    sound = sum(
        generator.uniform(0.2, 1, 2)
        * np.sin(2 * np.pi * np.exp(generator.uniform(np.log(300), np.log(12000))) * time)
        * np.exp(-time / (decay * generator.uniform(0.4, 1.5)))
        for _ in range(generator.integers(2, 12))
    )
    strike = generator.standard_normal(sound.shape) * np.exp(-time / generator.uniform(0.0001, 0.003))
    room = generator.standard_normal(sound.shape) * np.exp(-time / generator.uniform(0.01, 0.2)) * (time > 0.002)
    room *= 10 ** generator.uniform(-1.3, 0) / np.sqrt((room**2).sum(axis=0))
    room = signal.lfilter([1], [1, -generator.uniform(0, 0.7)], room, axis=0)
    room[0] = 1
    return signal.fftconvolve(sound + generator.uniform(0, 3) * strike, room, axes=0)[: len(time)]


def _buzzing(generator):
    """Pulses, saws and squares with vibrato, through a few resonances: brass, reeds, voices and synthesisers."""
    time = np.arange(int(generator.uniform(0.3, 2) * RATE)) / RATE
    pitch = np.exp(generator.uniform(np.log(35), np.log(600))) * (
        1 + generator.choice([0, 0.01, 0.03]) * np.sin(33 * time)
    )
    cycles = np.cumsum(pitch * (1 + generator.choice([0, 0.1]) * generator.standard_normal(len(time)))) / RATE
    wave = generator.choice([np.diff(np.floor(cycles), prepend=0), cycles % 1 - 0.5, np.sign(cycles % 1 - 0.4)])
    for _ in range(generator.integers(4)):
        peak = signal.iirpeak(generator.uniform(300, 4000), generator.uniform(0.5, 8), RATE)
        wave = generator.uniform(0, 0.3) * wave + signal.lfilter(*peak, wave)
    swell = np.minimum(1, time / generator.uniform(0.005, 0.08)) * np.exp(-generator.uniform(0, 2) * time)
    return np.outer(wave * swell, generator.uniform(0.5, 1, 2))


def _part(paths, held_out, run=1):
    """Neighbouring files are often one voice or drum, so they are held out in runs."""
    return [path for index, path in enumerate(paths) if (index // run % HELD_OUT_EVERY == 3) == held_out]


def recordings(generator, share, corpus, held_out):
    """Clips, each with its family."""

    def found(*patterns, run=1):
        paths = sorted(path for pattern in patterns for path in share.glob(pattern))
        return _part([path for path in paths if not path.name.startswith(LEFT_OUT)], held_out, run)

    def count(whole):
        return whole // (HELD_OUT_EVERY - 1 if held_out else 1)

    pieces = found("games/wesnoth/*/data/core/music/*.ogg", "scummvm/drascula/en/*.ogg")
    electronic = found("hyperrogue/music/*.ogg", "games/singularity/music/*.ogg")
    for path in [*generator.choice(pieces, count(330)), *generator.choice(electronic, count(70))]:
        yield "music", _load(path, generator.random())
    for path in _part(sorted(corpus.glob("training/music_*.flac")), held_out):
        for share_in in np.linspace(0, 1, round(soundfile.info(path).duration / 1.5)):
            yield "music", _load(path, share_in)
    for path in found("sonic-pi/samples/loop_*.flac", "sonic-pi/samples/guit_*.flac") * 2:
        yield "drums", _load(path, generator.random())
    for pattern in ("ktuberling/sounds/*/*.ogg", "klettres/*/*/*.ogg", "games/fillets-ng/sound/*/[cn][sl]/*.ogg"):
        words = found(pattern, run=40)
        for first in generator.integers(0, len(words) - 6, count(200)):
            yield "speech", _sequence(generator, [_load(path) for path in words[first : first + 6]], len)
    hits = found("hydrogen/data/drumkits/*/*.flac", "hydrogen/data/drumkits/*/*.wav", run=12)
    samples = found(*(f"sonic-pi/samples/{kind}_*.flac" for kind in ("drum", "tabla", "perc", "bd", "sn")), run=4)
    for index in range(count(330)):
        pool, pace = (hits, samples, None)[index % 3], generator.uniform(0.06, 0.5) * RATE
        first = generator.integers(len(pool) - 3) if pool else 0
        sounds = [_load(path) for path in pool[first : first + 3]] if pool else [_struck(generator) for _ in range(2)]
        yield "drums", _sequence(generator, sounds, lambda _, pace=pace: pace * generator.choice([0.3, 1, 1, 2]))
    for _ in range(count(500)):  # castanets, claves and sticks: single strokes, flams and rolls
        sounds, pace = [_struck(generator, 0.03) for _ in range(3)], generator.uniform(0.08, 0.4) * RATE
        yield (
            "struck",
            _sequence(generator, sounds, lambda _, pace=pace: pace * generator.choice([0.05, 0.15, 0.3, 1, 1])),
        )
    for _ in range(count(70)):
        yield "buzz", _sequence(generator, [_buzzing(generator) for _ in range(4)], len)


def main(share, corpus, out):
    generator, numbers = np.random.default_rng(1), itertools.count()

    def save(held_out, family, clip):
        if len(clip) > 4 * RATE and np.abs(clip).max() > 1e-3:
            path = out / ("check" if held_out else "learn") / f"{family}_{next(numbers):04}.wav"
            path.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, 0.9 * clip / np.abs(clip).max(), RATE, "FLOAT")

    for held_out in (False, True):
        for family, clip in recordings(generator, share, corpus, held_out):
            save(held_out, family, clip)
    for font in ("FluidR3_GM.sf2", "MuseScore_General_Full.sf2"):
        for index, clip in enumerate(scores(generator, share / "sounds/sf2" / font)):
            save(index % HELD_OUT_EVERY == 0, "score", clip)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
