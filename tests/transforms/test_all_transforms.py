"""What holds for every transform: short audio, dither, any number of cores, and the values of their options."""

import numpy as np
import pytest

from restore_cli import Settings, UsageError
from tests.support import RATE, noise, song
from tests.transforms.support import finished, tone


@pytest.mark.parametrize("frames", [0, 1, 2, 100, 20_000])
@pytest.mark.parametrize("level", [0, 0.1])
def test_short_or_silent_audio_goes_through_every_transform(frames, level):
    audio = level * (noise((frames, 1)) + 0.1 * noise((frames, 2), 1))
    result = finished(audio, mono="best", eq="riaa:decca-78", speed=2, loudness=-30, bits=16)
    assert result.audio.shape == ((frames + 1) // 2, 1) and np.isfinite(result.audio).all()
    assert "too short or too quiet" in " ".join(result.notes)


def test_dither_keeps_a_tone_under_the_last_bit_and_leaves_silence_alone():
    faint = np.append(0.6 * 2**-15 * tone(1000, RATE), np.zeros(1000))
    out = finished(faint, bits=16).audio
    error = (out - faint)[:RATE] * 2**15
    assert np.array_equal(out, np.rint(out * 2**15) / 2**15) and not out[RATE:].any()
    assert out @ faint / (faint @ faint) == pytest.approx(1, abs=0.05) and error.var() == pytest.approx(0.25, abs=0.01)


def test_the_audio_does_not_depend_on_the_cores():
    audio = np.tile(song(), (4, 2)) + 0.01 * noise((4 * len(song()), 2))
    settings = {"mono": "best", "eq": "riaa", "speed": 0.9, "loudness": -20, "bits": 16}
    assert np.array_equal(finished(audio, **settings).audio, finished(audio, jobs=3, **settings).audio)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("eq", "colombia-78", "riaa, columbia-lp, .*did you mean columbia-78"),
        ("eq", "75/318/3180", "three falling time constants"),
        ("eq", "riaa:flat:riaa", "USED:WANTED"),
        ("speed", "45:0", "PLAYED:TRUE"),
        ("speed", "78", "from 1/16 to 16"),
        ("speed", "nan", "is not a speed"),
        ("rate", "44.1", "whole number from 1000"),
        ("loudness", "18", "from -70 to 0"),
        ("bits", "20", "16, 24, float"),
    ],
)
def test_a_wrong_value_says_what_is_right(name, value, words):
    with pytest.raises(UsageError, match=words):
        Settings(**{name: value})


def test_values_are_read_as_people_type_them():
    settings = Settings(rate="44.1 kHz", loudness="\u221218 LUFS", bits=24, remove="ALL")
    assert (settings.rate, settings.loudness, settings.bits) == (44_100, -18, "24")
    assert {"clicks", "dropouts", "clipping", "hum", "hiss"} <= set(settings.remove)
