"""Float samples that are too large to be sound are gaps, at whatever scale the file has."""

import numpy as np
import pytest

from restore_cli import fix
from tests.support import RATE, cut, read, record, run, sdr, song, with_clicks, write


@pytest.mark.parametrize("value", [20, -1e3, 1e9, 1e30])
@pytest.mark.parametrize("length", [1, 300])
def test_wild_samples_are_filled(value, length):
    truth = write("clean.wav", song(), subtype="FLOAT")
    write("a.wav", cut(truth, [(50_000, 50_000 + length)], value), subtype="FLOAT")
    run("fix", "a.wav")
    out = read("a.restored.wav")
    assert record("a.restored.wav")["totals"]["repairs"] == {"missing": 1}
    assert np.count_nonzero(out != truth) <= length and sdr(truth, out) > 40


@pytest.mark.parametrize(("length", "status"), [(1, 0), (RATE // 4, 1)], ids=["filled", "too long to fill"])
def test_wild_samples_do_not_set_the_loudness(length, status):
    write("clean.wav", song(), subtype="FLOAT")
    write("a.wav", cut(song(), [(50_000, 50_000 + length)], 1e9), subtype="FLOAT")
    run("fix", "clean.wav", "--loudness", "-23")
    run("fix", "a.wav", "--loudness", "-23", status=status)
    gains = [record(f"{name}.restored.wav")["totals"]["gain_db"] for name in ("clean", "a")]
    assert gains[1] == pytest.approx(gains[0], abs=0.5) and np.abs(read("a.restored.wav")).max() < 1


def test_a_run_of_random_bits_is_one_gap():
    truth, broken = song(), song()
    with np.errstate(invalid="ignore"):
        broken[50_000:50_400, 0] = np.random.default_rng(0).integers(0, 2**32, 400, np.uint32).view(np.float32)
    broken[[50_000, 50_399]] = 1e20
    result = fix(broken, RATE, remove="none")
    assert result.totals.repairs == {"missing": 1} and sdr(truth[50_000:50_400], result.audio[50_000:50_400]) > 15


@pytest.mark.parametrize("scale", [6, 2**15, 2**23, 2**31])
def test_a_loud_or_integer_scaled_file_is_not_corrupt(scale):
    """Not even its clicks, which stand far over the music, nor sound that is rare among pauses."""
    ticking = with_clicks(song() / 30, size=0.9)[0] * scale
    sparse = np.r_[np.full((20 * RATE, 1), 2.0**-15), song()] * scale
    for audio in (ticking, sparse):
        assert np.array_equal(fix(audio, RATE, remove="none").audio, audio)


def test_a_wild_sample_in_an_integer_scaled_file():
    truth = song() * 2**15
    assert sdr(truth, fix(cut(truth, [(50_000, 50_001)], 1e9), RATE, remove="none").audio) > 60
