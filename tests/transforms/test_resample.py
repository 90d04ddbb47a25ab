"""Changes of rate and speed."""

import numpy as np
import pytest

from restore_cli import Settings, fix
from restore_cli.pipeline.transformed import transformed
from restore_cli.streaming.source import ArraySource
from tests.support import RATE, chord, noise, sdr
from tests.transforms.support import finished, tone


@pytest.mark.parametrize(
    ("rate", "speed", "ratio", "new_rate"),
    [
        (96_000, "45:78", 78 / 45, 44_100),
        (48_000, "1,0213", 1.0213, 44_100),
        (44_100, "33 1/3:45", 1.35, None),
        (44_100, "7.5ips:3 3/4", 0.5, None),
        (44_100, "0.9876543", 0.9876543, 48_000),
        (22_050, None, 1, 96_000),
    ],
)
def test_resampling_has_the_exact_length_no_delay_and_no_seams(rate, speed, ratio, new_rate):
    frames = 600_001
    result = fix(tone(5000, frames, rate), rate, settings=Settings(remove="none", speed=speed, rate=new_rate))
    assert result.rate == (new_rate or rate) and len(result.audio) == round(frames / ratio * result.rate / rate)
    error = result.audio - tone(5000 * ratio, len(result.audio), result.rate)
    assert np.abs(error[2000:-2000]).max() < 0.5 * 10 ** (-80 / 20)


def test_noise_is_resampled_alike_wherever_the_pieces_begin():
    source = transformed(ArraySource(0.1 * noise((60_000, 1)), RATE), Settings(speed="1.0213579"))
    assert sdr(source.read(0, 50_000)[:, 12_345:], source.read(12_345, 50_000)) > 85


def test_what_would_alias_is_removed():
    assert np.abs(finished(tone(15_000, RATE), speed="45:78").audio[2000:-2000]).max() < 1e-6


def test_hum_is_found_at_the_speed_of_the_transfer():
    music = chord(4, floor=1e-3)[:, 0]
    result = finished(music + 0.04 * tone(50, len(music)), remove="hum", speed="45:78")
    assert result.totals.hum_hz == pytest.approx(50, abs=0.1)
    assert sdr(finished(music, speed="45:78").audio, result.audio) > 30
