"""Mixing two channels to one, by a fixed formula or by the best mix."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal

from restore_cli import Settings, fix
from tests.support import (
    RATE,
    chord,
    chunk,
    chunks_of,
    fmt,
    noise,
    pcm16,
    read,
    record,
    riff,
    run,
    sdr,
    song,
    with_clicks,
    write,
)
from tests.transforms.support import finished

MIXES = {"left": [1, 0], "right": [0, 1], "sum": [0.5, 0.5], "vertical": [0.5, -0.5]}


@pytest.mark.parametrize(
    ("mix", "name", "subtype", "tolerance"),
    [
        ("left", "a.flac", "PCM_16", 0),
        ("right", "a.aiff", "PCM_24", 0),
        ("sum", "a.w64", "PCM_16", 1.5 * 2**-15),
        ("vertical", "a.wav", "FLOAT", 2**-24),
        ("right", "a.wav", "ALAW", 0),
    ],
)
def test_each_mix_follows_its_formula(mix, name, subtype, tolerance):
    before, output = write(name, chord(channels=2), subtype=subtype), name.replace(".", ".restored.")
    assert f"made mono ({mix})" in run("fix", name, "--mono", mix, "--remove", "none").stderr
    assert soundfile.info(output).subtype == subtype and read(output).shape == (RATE, 1)
    assert np.abs(read(output)[:, 0] - before @ MIXES[mix]).max() <= tolerance
    result = fix(before, RATE, settings=Settings(mono=mix, remove="none"))
    assert np.array_equal(result.audio[:, 0], before @ MIXES[mix]) and result.rate == RATE


def test_repairs_come_first_and_are_told_in_terms_of_the_input():
    truth = chord(channels=2, floor=1e-3)
    worn = np.column_stack([with_clicks(truth)[0][:, 0], truth[:, 1]])
    metadata = chunk(b"bext", bytes(602)), chunk(b"iXML", b"<BWFXML/> ")
    Path("a.wav").write_bytes(riff(fmt(channels=2), *metadata, chunk(b"data", pcm16(worn))))
    command = "fix", "a.wav", "--mono", "sum", "--removed", "r.wav", "--json"
    planned, done = (json.loads(run(*command, *flag).stdout) for flag in (["--dry-run"], []))
    assert (
        planned["totals"]["transformed"]
        == done["totals"]["transformed"]
        == {"rate": RATE, "channels": 1, "frames": RATE}
    )
    assert done["audio"]["channels"] == 2 and done["totals"]["repairs"] == {"click": 12}

    out, removed, mean = read("a.restored.wav")[:, 0], read("r.wav"), truth.mean(axis=1)
    assert sdr(mean, out) > sdr(mean, worn.mean(axis=1)) + 10
    assert np.count_nonzero(removed[:, 0]) == done["totals"]["changed_samples"] and not removed[:, 1].any()
    assert np.abs((read("a.wav") - removed).mean(axis=1) - out).max() <= 1.5 * 2**-15
    chunks = dict(chunks_of("a.restored.wav"))
    assert chunks[b"iXML"] == b"<BWFXML/> " and b"M=mono" in chunks[b"bext"] and b"made mono (sum)" in chunks[b"bext"]

    run("verify", "a.restored.wav", "--inputs")
    assert json.loads(run(*command).stdout)["status"] == "current"
    run("report", "a.restored.wav")
    page = Path("a.restored.wav.report.html").read_text()
    assert "made mono (sum)" in page and "--mono sum" in page and "is as it was" not in page
    assert run("fix", "-", "-o", "-", "--mono", "sum", input=Path("a.wav").read_bytes()).stdout == (
        Path("a.restored.wav").read_bytes()
    )


def test_one_setting_serves_a_mixed_folder():
    twice = write("in/twice.wav", chord().repeat(2, axis=1))
    write("in/mono.wav", chord())
    write("in/six.wav", chord(channels=6))
    write("in/empty.wav", np.zeros((0, 2)))
    Path("profile.yaml").write_text("mono: sum\nremove: none\n")
    said = run("fix", "in", "-o", "out", "--profile", "profile.yaml", "-j", "1", status=1).stderr
    assert "it has 6 channels, and --mono takes two" in said and not Path("out/six.wav").exists()
    assert np.array_equal(read("out/twice.wav"), twice[:, :1]) and read("out/empty.wav").shape == (0, 1)
    assert Path("out/mono.wav").read_bytes() == Path("in/mono.wav").read_bytes()
    assert record("out/mono.wav")["totals"]["transformed"] is None


def delayed(x):
    return np.fft.irfft(np.fft.rfft(x) * np.exp(-2j * np.pi * 2.6 * np.fft.rfftfreq(len(x))))


def walls():
    """Each case's left and right, about music of unit power."""
    music, time = song()[:, 0] / song().std(), np.arange(len(song())) / RATE
    one, two = noise((2, len(music)))
    low = signal.lfilter(*signal.butter(2, 1500, fs=RATE), two)
    high = signal.lfilter(*signal.butter(2, 4000, "high", fs=RATE), one)
    dull, is_lost = signal.filtfilt(*signal.butter(1, 2000, fs=RATE), music), (time > 1.1) & (time < 1.25)
    return music, {
        "alike": (music + 0.05 * one, music + 0.05 * two, 2.8),
        "by band": (music + 0.05 * high, music + 0.2 * low, 8),
        "by turns": (music + 0.1 * one * (time % 2 < 1), music + 0.1 * two * (time % 2 >= 1), 5),
        "one clean": (music + 0.003 * one, music + 0.3 * two, -0.2),
        "unbalanced": (music + 0.03 * one, 0.6 * music + 0.03 * two, 1),
        "inverted": (music + 0.05 * one, -music + 0.05 * two, 2.8),
        "late": (music + 0.02 * one, delayed(music) + 0.03 * two, 1),
        "dull": (music + 0.02 * one, dull + 0.02 * two, -0.2),
        "dead": (music + 0.02 * one, 0.002 * two, -0.01),
        "dip": (music + 0.02 * one, music * (1 - 0.8 * is_lost) + 0.03 * two, 0.5),
        "hole": (music + 0.02 * one, (music + 0.03 * two) * ~is_lost, 0.5),
    }


@pytest.mark.parametrize("order", [[0, 1], [1, 0]], ids=["", "swapped"])
@pytest.mark.parametrize("case", walls()[1])
def test_the_best_mix_gains_on_the_better_wall(case, order):
    def quality(x):
        """The mix has the timing of either wall."""
        return max(sdr(each, x * (each @ each) / (each @ x)) for each in (music, delayed(music)))

    music, (*sides, gain_db) = walls()[0], walls()[1][case]
    best = finished(0.05 * np.column_stack(sides)[:, order], mono="best").audio[:, 0]
    assert quality(best) > max(map(quality, sides)) + gain_db


def test_the_best_mix_leaves_equal_channels_and_sums_unrelated_ones():
    assert np.array_equal(finished(song().repeat(2, axis=1), mono="best").audio, song())
    unrelated = 0.1 * noise((RATE, 2))
    result = finished(unrelated, mono="best")
    assert np.allclose(result.audio[:, 0], unrelated.mean(axis=1)) and "the same sound" in result.notes[0]


@pytest.mark.parametrize("order", [[0, 1], [1, 0]], ids=["", "swapped"])
@pytest.mark.parametrize("case", ["hidden by the bass", "ends within a band"])
def test_the_best_mix_is_no_worse_than_a_far_cleaner_wall(case, order):
    one, two, three = noise((3, 4 * RATE))
    hertz, beats = np.fft.rfftfreq(len(one), 1 / RATE), np.arange(len(one)) % (RATE // 2) < RATE // 4
    music = np.fft.irfft(np.fft.rfft(three) * (hertz < 18_000) * (1 + 100 * (hertz < 900) * (case[0] == "h")))
    music *= 1 if case == "hidden by the bass" else 0.01 + beats
    worse = 0.3 * np.fft.irfft(np.fft.rfft(two) * (hertz < 18_000))
    walls = 0.005 * np.column_stack([music + 0.001 * one, music + worse])
    best = fix(walls[:, order], RATE, settings=Settings(mono="best", remove="none")).audio[:, 0]
    assert sdr(walls[:, 0], best) > sdr(walls[:, 0], walls[:, 1]) + 25


def own_sounds():
    """Hiss, and for each case: left, what right has of left's sound, and right's own sound."""
    first = np.tile(song()[:, 0], 8)
    second = signal.resample_poly(first, 9, 7)[: len(first)]
    time, hiss = np.arange(len(first)) / RATE, 3e-4 * noise((2, len(first)))
    late, brief = time > 16, (time > 21) & (time < 22.5)
    return hiss, {
        "by turns": (first * ~late, 0, 0.25 * second * late),
        "by turns, 40 dB down": (first * ~late, 0, 0.01 * second * late),
        "by turns, with spill": (first * ~late + 0.08 * second * late, 0.3 * first * ~late, 0.25 * second * late),
        "at once": (first, 0, 0.25 * second),
        "at once, with crosstalk": (first, 0.05 * first, 0.1 * second),
        "a few words on an empty track": (first, 0, 0.25 * second * brief),
        "at one side of stereo": (first, first, 0.25 * second),
        "at one side of inverted stereo": (first, -first, 0.25 * second),
        "a few words over mono": (first, first, 0.5 * second * brief),
        "a few words in a pause of mono": (first * ~brief, first * ~brief, 0.1 * second * brief),
    }


@pytest.mark.parametrize("order", [[0, 1], [1, 0]], ids=["", "swapped"])
@pytest.mark.parametrize("case", own_sounds()[1])
def test_the_best_mix_keeps_a_sound_that_only_one_channel_has(case, order):
    hiss, cases = own_sounds()
    left, shared, own = cases[case]
    write("a.wav", np.column_stack([left + hiss[0], shared + own + 3 * hiss[1]])[:, order], subtype="FLOAT")
    run("fix", "a.wav", "--remove", "none", "--mono", "best")
    gains = np.abs(np.linalg.lstsq(np.column_stack([left, own]), read("a.restored.wav")[:, 0])[0])
    assert gains.min() > 0.45, "each should keep the half that a plain sum gives it"


def test_the_best_mix_takes_the_live_channel_even_beside_louder_noise():
    before = write("a.wav", np.column_stack([0.1 * noise(len(song())), 0.3 * song()[:, 0]]))
    assert "right, since the other channel is dead" in run("fix", "a.wav", "--remove", "none", "--mono", "best").stderr
    assert np.array_equal(read("a.restored.wav")[:, 0], before[:, 1])
