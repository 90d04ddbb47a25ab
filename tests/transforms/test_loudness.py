"""Loudness and true peak, against FFmpeg."""

import struct
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from tests.formats import metered
from tests.support import RATE, chunk, fmt, needs, noise, pcm16, record, riff, run, song, write
from tests.transforms.support import finished, tone


@needs("ffmpeg")
@pytest.mark.parametrize(("rate", "channels"), [(44_100, 1), (96_000, 2), (48_000, 6), (16_000, 2)])
def test_loudness_agrees_with_ffmpeg(rate, channels):
    notes = np.vstack([song(rate), 0.02 * song(rate), np.zeros((rate, 1)), 0.5 * song(rate)])
    audio = (notes + 0.1 * np.abs(notes) * noise(notes.shape)) * np.linspace(1, 0.4, channels)
    result = finished(audio, rate, loudness=-23)
    write("a.wav", result.audio, rate, "FLOAT")
    assert metered("a.wav")[0] == pytest.approx(-23, abs=0.05)
    assert np.allclose(result.audio, audio * 10 ** (result.totals.gain_db / 20), rtol=1e-12, atol=0)


def test_loudness_is_held_back_by_peaks_between_the_samples():
    between = 0.1 * np.sin(np.pi / 2 * np.arange(RATE) + np.pi / 4) * signal.windows.tukey(RATE)
    result = finished(between, loudness=0)
    assert result.totals.gain_db == pytest.approx(19, abs=0.02) and "short of 0" in result.notes[0]


@pytest.mark.parametrize(
    ("mask", "channel", "weight"),
    [(0x63F, 4, 1), (0x63F, 7, 1.41), (0x3F, 5, 1.41), (0x60F, 4, 1.41), (0x70F, 4, 1), (0x107, 3, 1), (0x2D63F, 9, 1)],
    ids=["7.1 back", "7.1 side", "5.1 as back", "5.1 as side", "6.1 back centre", "4.0 back centre", "7.1.4 top"],
)
def test_only_loudspeakers_60_to_120_degrees_from_the_front_count_for_more(mask, channel, weight):
    """By BS.1770, a full-scale tone of 997 Hz in one front channel reads -3.01 LUFS."""
    audio = np.zeros((RATE, mask.bit_count()))
    audio[:, channel] = tone(997, RATE)
    extension = struct.pack("<HHI", 22, 16, mask) + bytes.fromhex("0100000000001000800000aa00389b71")
    Path("a.wav").write_bytes(riff(fmt(audio.shape[1], tag=0xFFFE, extension=extension), chunk(b"data", pcm16(audio))))
    run("fix", "a.wav", "--remove", "none", "--loudness", "-20")
    lufs = -3.01 + 10 * np.log10(0.5**2 * weight)
    assert record("a.restored.wav")["totals"]["gain_db"] == pytest.approx(-20 - lufs, abs=0.03)
