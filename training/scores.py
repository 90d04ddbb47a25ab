"""Random scores, played on a sound font by fluidsynth. Debian has little recorded acoustic music."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mido
import soundfile
from numpy.random import Generator

from training.recordings import RATE
from training.synthesis import Sound, faded, in_room

PIECE_SECONDS, TAIL_SECONDS = 24, 2
PIECES = 96  # for each font
TICKS_A_SECOND = 960  # at MIDI's default tempo and resolution
DRUM_CHANNEL, PAN, REVERB, ALL_SOUND_OFF = 9, 10, 91, 120
DRUM_KITS = [0, 8, 32, 40, 48]
DRY_DRUMS = [31, 33, 37, 39, 42, 56, 60, 61, 62, 75, 76, 77, 85]
ACOUSTIC_PROGRAMS = [program for program in range(119) if not 80 <= program < 104]
# General MIDI programs, by kind. A medley changes its instruments every few seconds.
PROGRAMS = {"piano": [0, 1, 2, 6], "strings": [40, 41, 42, 43, 45, 48, 49], "organ": [19, 19, 20], "choir": [52, 53]}
KINDS = [*PROGRAMS, *["medley"] * 7]
MEDLEY_SECONDS = 4

Event = tuple[float, Any]  # seconds, and a MIDI message


def _instrument(generator: Generator, channel: int, program: int, start: float) -> Iterator[Event]:
    yield start, mido.Message("program_change", channel=channel, program=program)
    for control, value in ((PAN, generator.integers(20, 108)), (REVERB, generator.choice([0, 0, 30, 90]))):
        yield start, mido.Message("control_change", channel=channel, control=control, value=int(value))


def _note(generator: Generator, channel: int, note: int, start: float, seconds: float) -> Iterator[Event]:
    yield start, mido.Message("note_on", channel=channel, note=note, velocity=int(generator.integers(40, 128)))
    yield start + seconds, mido.Message("note_off", channel=channel, note=note)


def _melody(generator: Generator, channel: int, start: float, end: float) -> Iterator[Event]:
    time, note, pace = start + generator.uniform(0, 0.3), int(generator.integers(40, 90)), generator.uniform(0.08, 0.6)
    drums = generator.choice(DRY_DRUMS if generator.random() < 0.5 else range(35, 88), generator.integers(1, 5))
    while time < end:
        step = int(generator.integers(-7, 8))
        note = int(generator.choice(drums)) if channel == DRUM_CHANNEL else min(max(note + step, 34), 96)
        length = pace * generator.choice([0.5, 1, 1, 2, 4])
        yield from _note(generator, channel, note, time, min(length * generator.uniform(0.5, 1.5), end - time))
        time += length


def _medley(generator: Generator, start: float) -> Iterator[Event]:
    for time in range(int(start), int(start) + PIECE_SECONDS, MEDLEY_SECONDS):
        parts = dict(enumerate(generator.choice(ACOUSTIC_PROGRAMS, generator.choice([0, 1, 1, 1, 1, 2, 4]))))
        if not parts or generator.random() < 0.2:
            parts[DRUM_CHANNEL] = generator.choice(DRUM_KITS)
        for channel, program in parts.items():
            yield from _instrument(generator, channel, int(program), time)
            yield from _melody(generator, channel, time, time + MEDLEY_SECONDS)


def _chords(generator: Generator, program: int, start: float) -> Iterator[Event]:
    """Held or staccato chords over a bass, with rests in which everything stops."""
    yield from _instrument(generator, 0, program, start)
    time, root, pace = start + 0.3, int(generator.integers(45, 70)), generator.uniform(0.12, 0.7)
    held_share = generator.choice([0.35, 0.6, 0.9, 1])
    while time < start + PIECE_SECONDS - 1:
        root, length = min(max(root + int(generator.integers(-5, 6)), 45), 76), pace * generator.choice([1, 1, 1, 2, 4])
        intervals = [-24, -12, 0, int(generator.choice([3, 4])), 7, 12, 19]
        for interval in generator.choice(intervals, generator.integers(1, 5), replace=False):
            held = min(held_share * length, start + PIECE_SECONDS - time)
            yield from _note(generator, 0, root + int(interval), time + generator.uniform(0, 0.015), held - 0.016)
        time += length + pace * generator.choice([0, 1, 3], p=[0.85, 0.1, 0.05])


def _midi_file(events: list[Event]) -> Any:
    track, previous = mido.MidiTrack(), 0
    for time, message in sorted(events, key=lambda event: event[0]):
        track.append(message.copy(time=round(time * TICKS_A_SECOND) - previous))
        previous = round(time * TICKS_A_SECOND)
    return mido.MidiFile(tracks=[track])


def pieces(generator: Generator, font: Path) -> Iterator[tuple[str, Sound]]:
    """Each with its kind. All are rendered in one run, since a font takes longer to load than a piece to play."""
    kinds, spacing = [KINDS[index % len(KINDS)] for index in range(PIECES)], PIECE_SECONDS + TAIL_SECONDS + 1
    events: list[Event] = []
    for index, kind in enumerate(kinds):
        start = index * spacing
        if kind == "medley":
            events += _medley(generator, start)
        else:
            events += _chords(generator, int(generator.choice(PROGRAMS[kind])), start)
        for channel in range(DRUM_CHANNEL + 1):
            events.append(
                (start + spacing - 0.5, mido.Message("control_change", channel=channel, control=ALL_SOUND_OFF))
            )
    with tempfile.TemporaryDirectory() as folder:
        score, played = f"{folder}/score.mid", f"{folder}/played.wav"
        _midi_file(events).save(score)
        command = ["fluidsynth", "-ni", "-O", "float", "-r", str(RATE), "-F", played, str(font), score]
        subprocess.run(command, check=True, capture_output=True)
        for index, kind in enumerate(kinds):
            sound = soundfile.read(played, (spacing - 1) * RATE, index * spacing * RATE, fill_value=0)[0]
            if kind != "medley" and generator.random() < 0.7:
                sound = in_room(generator, sound, generator.uniform(0.05, 0.4), generator.uniform(0.1, 1))
            yield kind, faded(sound, RATE // 2)
