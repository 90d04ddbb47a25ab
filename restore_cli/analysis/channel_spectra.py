"""Spectra of three-second excerpts, from which channels are compared. An excerpt is named by its first STFT frame."""

import numpy as np

from restore_cli.dsp.stft import frame_size, spectra_at
from restore_cli.streaming.source import Source, block_frames, read_singles
from restore_cli.streaming.workers import MB

FRAME_MS, TOP_HZ = 46, 9000
EXCERPT_FRAMES = 64
OVERLAP_FRAMES = 12  # so that a short sound on the border of two excerpts lies inside one of them
HELD_BYTES = 22 * MB  # while one excerpt is read and measured


def bin_spacing_hz(rate: int) -> float:
    return rate / frame_size(FRAME_MS, rate)


def frame_count(source: Source) -> int:
    return source.frames // frame_size(FRAME_MS, source.rate)


def spread_excerpts(source: Source, most: int) -> list[int]:
    """Evenly placed from the beginning to the end. A short recording needs fewer to cover it."""
    return _evenly(source, min(most, -(-frame_count(source) // EXCERPT_FRAMES)))


def all_excerpts(source: Source) -> list[int]:
    """They overlap, and cover the whole recording."""
    return _evenly(source, 1 + max(0, -((EXCERPT_FRAMES - frame_count(source)) // (EXCERPT_FRAMES - OVERLAP_FRAMES))))


def _evenly(source: Source, count: int) -> list[int]:
    return [round(each) for each in np.linspace(0, max(0, frame_count(source) - EXCERPT_FRAMES), count).tolist()]


def read_excerpt(source: Source, first: int) -> np.ndarray:
    """Channels by frames by bins. It is read in parts, since it may have many channels at a high rate."""
    size = frame_size(FRAME_MS, source.rate)
    stop, step = size * min(first + EXCERPT_FRAMES, frame_count(source)), size * max(1, block_frames(source) // size)
    parts = (read_singles(source, start, min(start + step, stop)) for start in range(first * size, stop, step))
    return np.concatenate([spectra_of(part, source.rate) for part in parts], axis=1)


def spectra_of(samples: np.ndarray, rate: int) -> np.ndarray:
    """Frames by bins on the last two axes. Frames do not overlap, so that noise in one says nothing of the next."""
    size = frame_size(FRAME_MS, rate)
    spectra = spectra_at(samples, size * np.arange(samples.shape[-1] // size), size, 2)
    spectra[..., :2] = 0  # these bins hold any DC offset
    return spectra[..., : round(TOP_HZ * size / rate)].copy()
