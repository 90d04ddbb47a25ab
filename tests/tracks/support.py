"""A side whose tracks are known."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import signal

from tests import support
from tests.support import needle_drop, noise, read, song, write

RATE = 11_025
CUE = """\
REM GENRE Folk
REM DATE 1971
PERFORMER "The Pluckers"
TITLE "Three Tunes"
FILE "side.wav" WAVE
  TRACK 01 AUDIO
    TITLE "Déjà Vu"
    PERFORMER "The Pluckers"
    INDEX 01 00:00:00
  TRACK 02 AUDIO
    TITLE "AC/DC?"
    PERFORMER "A Guest"
    INDEX 00 00:14:00
    INDEX 01 00:15:45
  TRACK 03 AUDIO
    TITLE "CON"
    INDEX 01 00:29:00
"""
CUE_STARTS = [0, round(15.6 * RATE), 29 * RATE]
CUE_NAMES = ["01 Déjà Vu", "02 AC-DC", "03 CON"]


class Side(NamedTuple):
    audio: np.ndarray  # frames by one channel
    tracks: list[range]  # the frames of each piece of music

    def has_breaks_at(self, starts):
        """Whether each of the starts lies in the pause before its track, and there are no others."""
        pauses = [range(one.stop, other.start + 1) for one, other in zip(self.tracks, self.tracks[1:])]
        return len(starts) == len(pauses) and all(start in pause for start, pause in zip(starts, pauses))


def tune(seconds, number):
    """The sample's plucked notes at a pitch of its own, overlapped so that they never rest."""
    notes = signal.resample_poly(song()[:, 0], RATE * (10 + number) // 525, support.RATE * 10 // 525)
    frames = round(seconds * RATE)
    played = np.resize(notes, frames) + np.roll(np.resize(notes, frames), len(notes) // 3)
    return 0.08 / played.std() * played * np.minimum(1, np.arange(frames)[::-1] / (0.3 * RATE))


@cache
def side(lengths=(10, 10, 9), pauses=(2, 3.5), gains=(1, 0.3, 1)):
    """The needle drops at 0.5 s, the music starts at 4 s, and the needle lifts 6 s after it ends."""
    parts, tracks = [np.zeros(4 * RATE)], []
    for number, (seconds, pause, gain) in enumerate(zip(lengths, (*pauses, 7.5), gains)):
        start = sum(map(len, parts))
        parts += [gain * tune(seconds, number), np.zeros(round(pause * RATE))]
        tracks.append(range(start, start + len(parts[-2])))
    audio = np.concatenate(parts)
    groove = slice(RATE // 2, -3 * RATE // 2)
    audio[groove] += 4e-4 * signal.lfilter([1], [1, -0.8], noise(len(audio)))[groove]
    thud = needle_drop(1, 0, 0.6)[::4, 0]
    for at in (groove.start, len(audio) + groove.stop):
        audio[at : at + len(thud)] += thud
    return Side(audio[:, None], tracks)


def write_side(path="side.wav", **options):
    write(path, side(**options).audio, RATE)
    return side(**options)


def tracks_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def joined(folder):
    return np.concatenate([read(Path(folder, name)) for name in tracks_in(folder)])
