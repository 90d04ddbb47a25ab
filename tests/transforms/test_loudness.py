"""Loudness and true peak, against FFmpeg, and of the programme alone."""

import struct
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from restore_cli.streaming.source import ArraySource
from restore_cli.streaming.workers import Workers
from restore_cli.transforms.loudness.meter import measure
from restore_cli.transforms.loudness.thuds import isolated
from tests.formats import metered
from tests.support import (
    RATE,
    chunk,
    fmt,
    mains,
    needle_drop,
    needs,
    noise,
    pcm16,
    read,
    record,
    riff,
    run,
    song,
    write,
)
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


def side(*parts):
    """Quiet music and what lies around it, over a little hiss."""
    audio = np.vstack(parts)
    return audio + 1e-4 * noise(audio.shape)


def music():
    return np.tile(song(), (2, 1)) * 0.1 / np.abs(song()).max()


def levelled(audio, *words):
    """Through the command: the gain, the output, and what was said."""
    write("a.wav", audio, subtype="FLOAT")
    said = run("fix", "a.wav", "--remove", "none", "--loudness", "-23", "-o", "b.wav", "--force", *words).stderr
    return record("b.wav")["totals"].get("gain_db", 0), read("b.wav"), said


@pytest.mark.parametrize("blank", [0.002 * noise((5 * RATE, 2)), mains(5 * RATE, 50), side(needle_drop(5, peak=0.05))])
def test_a_file_with_no_programme_is_never_raised(blank):
    gain_db, output, said = levelled(blank)
    assert gain_db == 0 and np.array_equal(output, read("a.wav")) and "no programme" in said


def test_loud_noise_is_still_lowered():
    result = finished(0.2 * noise(5 * RATE), loudness=-30)
    assert result.totals.gain_db < -10 and "brought to -30.0 LUFS" in result.notes[0]


@pytest.mark.parametrize("words", [(), ("--speed", "0.5", "--rate", "32000")])
def test_thuds_at_both_ends_are_turned_down_and_do_not_set_the_level(words):
    alone_db, _, said = levelled(side(0 * needle_drop(4), music(), 0 * needle_drop(4)), *words)
    assert alone_db > 6 and "thud" not in said
    gain_db, output, said = levelled(side(needle_drop(4), music(), needle_drop(4, 2.5)), *words)
    assert gain_db == pytest.approx(alone_db, abs=0.2)
    assert np.abs(output).max() == pytest.approx(10 ** (-1 / 20), abs=0.05) and np.abs(output).max() < 0.892
    assert "2 thuds outside the programme (at 0:01.000, 0:14.500)" in said and "short of" not in said


def test_only_the_thud_is_turned_down_and_smoothly():
    audio = side(needle_drop(4), music())
    result = finished(audio, loudness=-23)
    cut_db = result.totals.gain_db - 20 * np.log10(result.audio / audio)
    assert np.abs(cut_db[: RATE * 8 // 10]).max() < 1e-9 and np.abs(cut_db[RATE * 15 // 10 :]).max() < 1e-9
    assert f"turned down by {cut_db.max():.1f} dB" in result.notes[0] and np.abs(np.diff(cut_db, axis=0)).max() < 0.01
    assert np.array_equal(finished(audio, jobs=3, loudness=-23).audio, result.audio)


def test_a_thud_in_the_music_or_in_a_keep_stretch_holds_the_gain_back():
    gain_db, _, said = levelled(side(music() + needle_drop(len(music()) / RATE, 3)))
    assert gain_db < 1 and "short of" in said and "thud" not in said
    Path("a.gaps.yaml").write_text("keep:\n  - [0.5, 2.0]\n")
    gain_db, _, said = levelled(side(needle_drop(4), music()))
    assert gain_db < 1 and "short of" in said and "thud" not in said


def test_long_blank_tape_does_not_count():
    hiss = 0.003 * noise((len(music()) + 120 * RATE, 1))
    played = music() + hiss[: len(music())]
    whole = finished(np.vstack([played, hiss[len(played) :]]), loudness=-23)
    assert whole.totals.gain_db == pytest.approx(finished(played, loudness=-23).totals.gain_db, abs=0.3)


def test_music_with_rests_measures_as_the_standard_says():
    audio = side(music(), np.zeros((4 * RATE, 1)), 0.25 * music(), np.zeros((3 * RATE, 1)))
    audio += 5e-4 * noise(audio.shape, 1)
    lufs = measure(ArraySource(audio, RATE), None, Workers()).lufs
    assert finished(audio, loudness=-30).totals.gain_db == round(-30 - lufs, 3)


def test_what_stays_loud_or_touches_the_programme_is_no_thud():
    is_loud, is_free = np.zeros(100, bool), np.arange(100) < 90
    is_loud[[0, 10, 12, 89]] = is_loud[30:60] = True
    assert isolated(is_loud, is_free) == [slice(0, 1), slice(10, 13)]
