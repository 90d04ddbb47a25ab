"""Reading audio from a source."""

import numpy as np

from restore_cli.streaming.source import ArraySource, read_singles, read_sound


def test_singles_are_read_as_sound_is():
    audio = np.random.default_rng(0).standard_normal((300_000, 4))
    audio[200_000, 1] = np.nan
    source = ArraySource(audio, 44_100)
    expected = read_sound(source, -50, 300_070)[1:3].astype(np.float32)
    assert np.array_equal(read_singles(source, -50, 300_070, slice(1, 3)), expected)
