"""Refusing to replace sound because of a label, such as "second verse", that may not have been meant as damage."""

from collections.abc import Callable, Sequence

import numpy as np

from restore_cli.basics.errors import shown
from restore_cli.basics.times import clock, frames_in
from restore_cli.damage.entries import LONG_MS, GapList, Shape
from restore_cli.dsp.arrays import Floats

PIECE_MS = 10  # levels are measured in pieces of this length
PIECES_AT_ONCE = 100
SURROUNDINGS_MS = 250  # on each side of an entry, which give the typical level
SILENT_BELOW_SURROUNDINGS_DB = 40  # a piece this far under that level is silent; a hole in a tape still has hiss
SILENT_DBFS = -80  # so is a piece under this level, which is a few steps of 16 bits

Read = Callable[[int, int], Floats]  # takes a start and a stop frame, and returns (channels, frames)


def check_doubts(gaps: GapList, shape: Shape, read: Read, chosen: Sequence[int]) -> None:
    """Raise an error for an entry with an unclear label that covers much sound, or that may mean "keep".

    Silence is a gap whatever its label, and a short stretch is filled well even if it was undamaged, so those pass.
    """
    for entry, start, end in gaps.doubtful(shape):
        channels = [index for index in chosen if not entry.channels or index + 1 in entry.channels]
        if channels and (entry.may_be_keep or _sound_ms(read, shape, start, end, channels) > LONG_MS):
            label = f"its label {shown(entry.doubt)} leaves doubt" if entry.doubt else "it has no label"
            raise gaps.fault(
                entry.line,
                f"{clock(start, shape.rate)} to {clock(end, shape.rate)} would be replaced, but "
                f"{label if entry.may_be_keep else 'it has sound in it and ' + label}; label it keep, or with its "
                "kind of damage, or give --kind missing to replace all such stretches",
            )


def _sound_ms(read: Read, shape: Shape, start: int, end: int, channels: Sequence[int]) -> int:
    """How many milliseconds of the stretch are not silent. Counting stops once they exceed `LONG_MS`."""
    piece, reach = frames_in(PIECE_MS, shape.rate), frames_in(SURROUNDINGS_MS, shape.rate)

    def levels(first: int, last: int) -> Floats:
        pieces = (last - first) // piece
        samples = read(first, first + pieces * piece)[list(channels)] if pieces else np.empty((len(channels), 0))
        return np.asarray(samples.reshape(len(channels), pieces, piece).std(axis=2).max(axis=0))

    around = np.append(levels(max(0, start - reach), start), levels(end, min(shape.frames, end + reach)))
    typical = float(np.median(around)) if len(around) else 0.0
    silent = max(10 ** (SILENT_DBFS / 20), typical * 10 ** (-SILENT_BELOW_SURROUNDINGS_DB / 20))
    sound_ms = 0
    for first in range(start, end, piece * PIECES_AT_ONCE):
        sound_ms += PIECE_MS * int(np.count_nonzero(levels(first, min(end, first + piece * PIECES_AT_ONCE)) > silent))
        if sound_ms > LONG_MS:
            break
    return sound_ms
