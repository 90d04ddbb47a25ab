"""Wow and azimuth."""

from collections.abc import Sequence

import numpy as np
from scipy import interpolate, signal

from benchmarks.common import RATE, Clip, Row, fix, gain, table
from restore_cli.dsp.arrays import Floats

CLIPS_PER_PIECE = 4  # wow is judged over tens of seconds
DELAY_FRAMES = 2.6
# For each modulation of the speed: its depth, its rate in hertz, and the wander of its phase in radians.
MACHINES: dict[str, list[tuple[float, float, float]]] = {
    "LP, off centre": [(0.003, 0.555, 0)],
    "78, warped": [(0.008, 1.3, 0), (0.002, 2.6, 0)],
    "Tape": [(0.003, 1.9, 0.6), (0.0015, 7.1, 0.6)],
}


def read_at(audio: Floats, positions: Floats) -> Floats:
    fine = signal.resample_poly(audio, 4, 1)
    return np.asarray(interpolate.CubicSpline(np.arange(len(fine)) / 4, fine)(positions.clip(0, len(audio) - 1)))


def played(audio: Floats, modulations: Sequence[tuple[float, float, float]]) -> Floats:
    time = np.arange(len(audio)) / RATE
    lead = sum(
        depth / (2 * np.pi * hertz) * np.sin(2 * np.pi * hertz * time + wander * np.sin(time / 4 + hertz))
        for depth, hertz, wander in modulations
    )
    return read_at(audio, (time + lead) * RATE)


def wow_row(name: str, pieces: list[Floats]) -> Row:
    gains = []
    for piece in pieces:
        wobbling = played(piece, MACHINES[name])
        versions = piece, wobbling, fix(wobbling, remove="wow")
        gains.append(gain(*(np.abs(signal.stft(each, nperseg=4096)[2]) for each in versions)))
    return [name, f"{np.count_nonzero(gains)} of {len(pieces)}", float(np.mean(gains)), float(min(gains))]


def azimuth_row(clips: list[Clip]) -> Row:
    gains = []
    for clip in clips:
        left = clip.audio[:, 0]
        skewed = np.column_stack([left, read_at(left, np.arange(len(left), dtype=np.float64) - DELAY_FRAMES)])
        gains.append(gain(left, skewed[:, 1], fix(skewed, remove="azimuth")[:, 1]))
    changed = f"{np.count_nonzero(gains)} of {len(clips)}"
    return [f"Right channel {DELAY_FRAMES} samples late", changed, float(np.mean(gains)), float(min(gains))]


def report(clips: list[Clip], noises: list[Clip]) -> None:
    pieces = [
        np.concatenate([clip.audio[:, 0] for clip in clips[first : first + CLIPS_PER_PIECE]])
        for first in range(0, len(clips), CLIPS_PER_PIECE)
    ]
    sound = [*pieces, *(clip.audio for clip in clips)]
    touched = sum(not np.array_equal(fix(audio, remove="wow,azimuth"), audio) for audio in sound)
    table(
        "Wow and azimuth",
        ["Fault", "Changed", "Mean gain, dB", "Least gain, dB"],
        [
            *(wow_row(name, pieces) for name in MACHINES),
            azimuth_row(clips),
            ["None", f"{touched} of {len(sound)}", "", ""],
        ],
    )
