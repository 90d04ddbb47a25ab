"""MP3, Ogg, Opus and M4A as FFmpeg decodes them: their length, bit rate, peaks and channels."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from restore_cli import RestoreError, fix_file
from tests.batch.support import statuses
from tests.formats import ffmpeg, heard, probed
from tests.support import chord, names, needs, noise, read, run, sdr, write

pytestmark = needs("ffmpeg")

RATE = 48_000
FORMATS = ["mp3", "ogg", "opus", "m4a"]


def coded(audio, output, rate=RATE, **settings):
    write("in.wav", audio, rate, "FLOAT")
    return fix_file("in.wav", output, remove="none", jobs=1, **settings).record


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(("frames", "bitrate"), [(60 * 1024, None), (60 * 1024 + 1, 48), (64_319, 128)])
def test_a_copy_decodes_to_the_exact_length(suffix, frames, bitrate):
    music = chord(2, RATE, channels=2)[:frames]
    coded(music, f"a.{suffix}", bitrate=bitrate)
    fix_file(f"a.{suffix}", "back.wav", remove="none", jobs=1)
    for found in (heard(f"a.{suffix}"), read("back.wav")):
        assert len(found) == frames and sdr(music, found) > 10 and sdr(music[-300:], found[-300:]) > 8


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("bitrate", [96, 150])
def test_the_bit_rate_is_near_what_was_asked(suffix, bitrate):
    seconds = 4
    coded(chord(seconds, RATE, channels=2) + 0.02 * noise((seconds * RATE, 2)), f"a.{suffix}", bitrate=f"{bitrate}k")
    if suffix == "ogg":  # a quality, which states its usual rate
        assert int(probed("a.ogg")[0]["bit_rate"]) / 1000 == pytest.approx(bitrate, rel=0.03)
    else:
        assert Path(f"a.{suffix}").stat().st_size * 8 / seconds / 1000 == pytest.approx(bitrate, rel=0.15)


def test_a_bit_rate_that_is_not_used_gets_a_note():
    assert "coded at 320 kbit/s" in coded(chord(0.1), "a.mp3", bitrate=500).notes[0]
    assert probed("a.mp3")[0]["bit_rate"] == "320000"
    assert "FLAC is lossless" in coded(chord(0.1), "a.flac", bitrate=500, bits=16).notes[0]


@pytest.mark.parametrize("suffix", ["opus", "m4a"])
def test_a_copy_has_no_overs(suffix):
    square = np.clip(50 * chord(0.5, RATE, channels=2), -0.999, 0.999)
    record = coded(square, f"a.{suffix}", bitrate=64)
    assert 0.8 < np.abs(heard(f"a.{suffix}")).max() <= 1.001 and record.totals.gain_db < -0.3


@pytest.mark.parametrize("suffix", ["opus", "m4a"])
@pytest.mark.parametrize("channels", [1, 3, 6])
def test_channels_keep_their_order(suffix, channels):
    tones = 0.3 * np.sin(2 * np.pi * np.arange(RATE // 2)[:, None] * (40 + 10 * np.arange(channels)) / RATE)
    coded(tones, f"a.{suffix}")
    assert all(sdr(tone, found) > 10 for tone, found in zip(tones.T, heard(f"a.{suffix}", channels).T))


@pytest.mark.parametrize(("suffix", "rate"), [("opus", 48_000), ("m4a", 44_100)])
def test_a_folder_and_a_pipe_give_the_same_bytes(suffix, rate):
    write("in/a.wav", chord(0.5, 88_200), 88_200)
    options = "--format", suffix, "--remove", "none", "--tag", "title=-i x"
    assert statuses("fix", "in", "-o", "out", *options) == {"a.wav": "done"}
    assert statuses("fix", "in", "-o", "out", *options) == {"a.wav": "current"}
    piped = run("fix", "-", "-o", "-", *options, input=Path("in/a.wav").read_bytes()).stdout
    assert piped == Path(f"out/a.{suffix}").read_bytes()
    assert len(ffmpeg("-i", "-", "-f", "s16le", "-", input=piped)) == rate  # half a second, read without seeking
    run("verify", "out")
    run("report", f"out/a.{suffix}")


@needs("opusinfo")
def test_opus_with_tags_over_several_pages_is_valid():
    write("in.wav", chord(0.2))
    ffmpeg("-y", "-i", "in.wav", "-metadata", "lyrics=" + "la " * 40_000, "in.flac")
    fix_file("in.flac", "a.opus", remove="none", jobs=1)
    said = subprocess.run(["opusinfo", "a.opus"], check=True, capture_output=True, text=True)
    assert "WARNING" not in said.stdout + said.stderr and said.stdout.count("la ") >= 39_999


def test_m4a_without_a_working_ffmpeg_fails_by_name(monkeypatch):
    Path("bin").mkdir()
    Path("bin/ffmpeg").write_text("#!/bin/sh\necho 'Unknown encoder' >&2\nexit 1\n")
    Path("bin/ffmpeg").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")
    with pytest.raises(RestoreError, match=r"M4A encoding failed \(FFmpeg: Unknown encoder"):
        coded(chord(2), "a.m4a")
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    with pytest.raises(RestoreError, match="M4A, which needs FFmpeg"):
        coded(chord(0.1), "a.m4a")
    assert names() == ["bin/ffmpeg", "in.wav"]
