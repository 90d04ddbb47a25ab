"""Clicks and hiss are found in copies of a recording as they are in the original."""

import io

import numpy as np
import pytest
import soundfile
from scipy import signal

from restore_cli import Settings, find_damage, fix
from tests.copies import through
from tests.support import RATE, noise, read, run, sdr, song, with_clicks, write


def low_passed(audio):
    return signal.sosfilt(signal.butter(8, 9000, fs=RATE, output="sos"), audio, axis=0), RATE


def as_mp3(audio):
    file = io.BytesIO()
    soundfile.write(file, audio, RATE, format="MP3", compression_level=0, bitrate_mode="CONSTANT")
    return soundfile.read(io.BytesIO(file.getvalue()), always_2d=True)


COPIES = {
    "192 kHz": through(192000),
    "through 22 kHz": through(22050, 48000),
    "low-pass": low_passed,
    "MP3": as_mp3,
    "silent side": lambda audio: (audio * [1, 0], RATE),
    "inverted side": lambda audio: (audio * [1, -1], RATE),
}


@pytest.mark.parametrize("copy", COPIES)
def test_clicks(copy):
    plain = song()[: 3 * RATE] + 5e-4 * noise((3 * RATE, 1))
    (truth, rate), (worn, _) = map(COPIES[copy], (plain, with_clicks(plain)[0]))
    worn = write("side.wav", worn, rate, subtype="PCM_24")
    run("fix", "side.wav")
    assert sdr(truth, read("side.restored.wav")) > sdr(truth, worn) + 7
    assert not find_damage(truth, rate)


@pytest.mark.parametrize("copy", COPIES)
def test_hiss(copy):
    plain = np.concatenate([np.zeros((RATE, 1)), song()[: 2 * RATE]])
    (truth, rate), (noisy, _) = map(COPIES[copy], (plain, plain + 0.01 * noise(plain.shape)))
    out, pause = fix(noisy, rate, settings=Settings(remove="hiss")).audio, slice(rate // 5, 4 * rate // 5)
    assert 20 * np.log10(noisy[pause].std() / out[pause].std()) == pytest.approx(15, abs=1.5)
    assert sdr(truth[rate:], out[rate:]) > sdr(truth[rate:], noisy[rate:]) + 4


@pytest.mark.parametrize("seed", range(3))
def test_crackle_that_fills_96_khz_is_removed_nearly_as_well_from_a_faster_copy(seed):
    generator, truth = np.random.default_rng(seed), song(96_000)[:150_000]
    truth = truth + 10 ** generator.uniform(-3.3, -2.7) * noise(truth.shape, seed)
    worn = with_clicks(truth, 96_000, per_second=60, size=generator.uniform(0.02, 0.1), seed=seed)[0]
    gains = []
    for rate in (96_000, int(generator.choice([176_400, 192_000, 384_000]))):
        true, copy = (signal.resample_poly(each, rate, 96_000, axis=0) for each in (truth, worn))
        gains.append(sdr(true, fix(copy, rate).audio) - sdr(true, copy))
    assert gains[0] > 6 and gains[1] > gains[0] - 3
