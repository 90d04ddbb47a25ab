"""Clipping is found wherever it is, in copies too; signals that are flat by nature stay."""

import subprocess

import numpy as np
import pytest
import soundfile
from scipy import ndimage, signal

from restore_cli import Settings, find_damage, fix
from restore_cli.analysis.ceilings.finder import clipped_corners
from tests.support import RATE, needs, noise, quantised, read, record, run, sdr, song, write

CLIPPING = Settings(remove="clipping")
LEVEL = 0.2


def gain_db(truth, clipped, rate=RATE):
    return sdr(truth, fix(clipped, rate, settings=CLIPPING).audio) - sdr(truth, clipped)


def test_clipping_is_found_for_each_polarity_and_channel_after_a_change_of_gain():
    truth = np.hstack([song(), song()[::-1]])
    dither = np.subtract(*np.random.default_rng(0).random((2, *truth.shape))) / 2**15
    clipped = np.clip(truth, [-0.3, -1], [0.2, 0.25])
    before = quantised(0.4 * clipped + dither)
    out = fix(before, RATE, settings=Settings(remove="clipping")).audio
    assert sdr(0.4 * truth, out) > sdr(0.4 * truth, before) + 12
    assert (np.abs(out) >= np.abs(before)).all()
    assert np.abs(np.abs(truth[out != before])).min() > 0.199 and np.array_equal(
        out[truth[:, 1] < 0, 1], before[truth[:, 1] < 0, 1]
    )


@pytest.mark.parametrize(
    "audio",
    [
        song(),
        np.rint(song() * 128) / 128,
        0.999 * np.sin(np.arange(RATE) * 2 * np.pi / 882),
        np.tanh(5 * song()),
        0.3 * np.sign(np.sin(np.arange(RATE) / 20 + 0.01)),
    ],
    ids=["music", "8 bits", "full-scale tone", "saturated", "square wave"],
)
def test_unclipped_audio_is_untouched(audio):
    assert find_damage(quantised(audio), RATE, settings=Settings(remove="clipping")) == []


@pytest.mark.parametrize("name", ["loud.wav", "loud.flac"])
def test_rebuilt_peaks_are_never_clipped_again(name):
    truth = 3.5 * song()
    before, output = write(name, truth.clip(-1, 1)), name.replace(".", ".restored.")
    said = run("fix", name, "--remove", "clipping").stderr
    gain_db = record(output)["totals"]["gain_db"]
    out = read(output) / 10 ** (gain_db / 20)
    assert sdr(truth, out) > sdr(truth, before) + 12
    if name == "loud.wav":
        assert "written as float" in said and soundfile.info(output).subtype == "FLOAT"
        assert np.array_equal(out[np.abs(truth) < 0.999], before[np.abs(truth) < 0.999])
    else:
        assert f"lowered by {-gain_db:.2f} dB" in said and 0.9999 < np.abs(read(output)).max() <= 1


def test_takes_that_were_clipped_at_different_levels():
    gains = [1, 0.8, 0.3, 0.9]
    takes = [quantised(gain * song()[: 2 * RATE].clip(-LEVEL, LEVEL)) for gain in gains]
    outs = np.split(fix(np.concatenate([*takes, song()]), RATE, settings=CLIPPING).audio, np.arange(1, 5) * 2 * RATE)
    for gain, take, out in zip(gains, takes, outs):
        assert sdr(gain * song()[: 2 * RATE], out) > sdr(gain * song()[: 2 * RATE], take) + 10
    assert np.array_equal(outs[-1][RATE // 4 :], song()[RATE // 4 :])


@pytest.mark.parametrize("rate", [8000, 48_000, 192_000])
def test_clipping_that_was_resampled(rate):
    truth = song()[: 2 * RATE]
    copies = (signal.resample_poly(audio, rate, RATE, axis=0) for audio in (truth, truth.clip(-LEVEL, LEVEL)))
    assert gain_db(*copies, rate) > 7


@needs("ffmpeg")
@pytest.mark.parametrize("chain", ["-b:a 128k copy.mp3", "-af lowpass=6000 copy.wav", "-af highpass=20:p=1 copy.wav"])
def test_clipping_that_was_coded_or_filtered(chain):
    def copied(audio, name):
        write("master.wav", audio)
        for words in (f"master.wav {chain}", f"{chain.split()[-1]} {name}"):
            subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", "-i", *words.split()], check=True)
        return read(name)

    truth, before = copied(song(), "truth.wav"), copied(song().clip(-LEVEL, LEVEL), "clipped.wav")
    run("fix", "clipped.wav", "--remove", "clipping")
    assert sdr(truth, read("clipped.restored.wav")) > sdr(truth, before) + 6


def test_silent_duplicated_and_inverted_channels_are_each_repaired_alike():
    clipped = signal.resample_poly(song()[: 2 * RATE].clip(-LEVEL, 0.15), 160, 147, axis=0)
    alone = fix(clipped, 48_000, settings=CLIPPING).audio
    assert not np.array_equal(alone, clipped)
    assert np.allclose(fix(clipped * [1, 0, 1, -1], 48_000, settings=CLIPPING).audio, alone * [1, 0, 1, -1], atol=1e-5)


def test_a_list_of_smeared_peaks_gives_the_same_audio():
    clipped = signal.resample_poly(song()[: 2 * RATE].clip(-LEVEL, LEVEL), 160, 147, axis=0)
    listed = fix(clipped, 48_000, gaps=find_damage(clipped, 48_000, settings=CLIPPING))
    assert np.array_equal(listed.audio, fix(clipped, 48_000, settings=CLIPPING).audio)


def timecode(rise_frames):
    """Biphase mark at 2,000 bits a second."""
    flips = np.c_[np.ones(4000), noise(4000) > 0].ravel()
    levels = 0.5 - np.cumsum(flips)[np.arange(2 * RATE) * 4000 // RATE] % 2
    return np.convolve(levels, np.ones(rise_frames) / rise_frames, "same")


def limited():
    loud = 4 * song()[:, 0] / np.abs(song()).max()
    gain = ndimage.minimum_filter1d(1 / np.maximum(np.abs(loud), 1), 201)
    return 0.9 * loud * ndimage.uniform_filter1d(gain, 100)


def chip_tune():
    return 0.1 * sum(signal.square(2 * np.pi * hertz * np.arange(2 * RATE) / RATE) for hertz in (220, 277, 330))


@pytest.mark.parametrize("rate", [RATE, 16_000, 96_000])
@pytest.mark.parametrize(
    "make",
    [
        lambda: timecode(1),
        lambda: timecode(3),
        lambda: 0.25 * signal.square(np.arange(2 * RATE) * 2 * np.pi / 100 + 0.01),
        lambda: np.r_[0.5 * signal.square(np.arange(RATE) / 70, 0.2), song()[:, 0]],
        chip_tune,
        limited,
    ],
    ids=["timecode", "timecode with slow edges", "square wave", "pulses before music", "chip tune", "limited music"],
)
def test_signals_that_are_flat_by_nature_are_not_clipped(make, rate):
    assert find_damage(quantised(signal.resample_poly(make(), rate, RATE)), rate, settings=CLIPPING) == []


def test_corners_cover_the_clipped_samples_and_little_else():
    x = song()[:, 0]
    corners, clipped = clipped_corners(x.clip(-LEVEL, LEVEL), RATE), np.abs(x) > LEVEL
    assert corners[ndimage.binary_dilation(clipped, iterations=2)].all()
    assert not corners[~ndimage.binary_dilation(clipped, iterations=30)].any()
    assert not clipped_corners(x, RATE).any()
