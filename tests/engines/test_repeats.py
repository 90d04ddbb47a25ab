"""The search for repeats, against slow and obvious versions."""

import numpy as np
import pytest

from restore_cli.engines.repeats.outline import ESTIMATED, HOLE
from restore_cli.engines.repeats.search import MOST_ESTIMATED, _coherences, _distances, _usable_starts
from restore_cli.engines.surroundings import Extent
from tests.support import noise


def test_coherence_is_the_weighted_normalised_correlation():
    spectra, taper = noise((2, 3, 40)) + 1j * noise((2, 3, 40), 1), np.zeros(64, np.float32)
    taper[5:25] = np.hanning(20)
    envelopes = np.fft.ifft(spectra, 64)
    ours, energy = envelopes[:, 0], np.sum(taper * np.abs(envelopes[:, 0]) ** 2)
    for chunk, lag in [(1, 0), (1, 17), (2, 30)]:
        theirs = np.roll(envelopes[:, chunk], -lag, axis=1)
        expected = abs(np.sum(taper * theirs * ours.conj())) ** 2 / energy / np.sum(taper * np.abs(theirs) ** 2)
        assert _coherences(spectra, taper)[chunk - 1, lag] == pytest.approx(expected, rel=0.01)


def test_distance_is_the_weighted_squared_difference():
    loudness, template = (noise(shape, shape[1]).astype(np.float32) for shape in ((2, 50, 9), (2, 3, 9)))
    steps, rows, weights = np.array([0, 7, 40]), np.array([0, 2, 9]), np.array([0.2, 1, 0.5], np.float32)
    expected = [weights @ ((loudness[:, step + rows] - template) ** 2).sum(axis=(0, 2)) for step in steps]
    assert _distances(loudness, steps, template, rows, weights) == pytest.approx(expected, rel=1e-5)


def test_a_usable_passage_has_no_hole_and_faces_the_gap_with_intact_audio():
    state, extent = np.zeros((2, 2000), np.uint8), Extent(100, 50, 80, 4410)
    state[0, 500:520], state[1, 1200:1230], state[1, 1600:1603] = HOLE, ESTIMATED, ESTIMATED
    is_usable = _usable_starts(state, extent)
    for start in np.flatnonzero(is_usable):
        passage = state[:, start : start + extent.frames]
        assert HOLE not in passage and np.count_nonzero(passage[:, extent.gap]) <= MOST_ESTIMATED * extent.length
    assert is_usable[[200, 530, 1200, 1480, 1760]].all()
