"""Clicks and hiss are found in copies of a recording as they are in the original."""

import io

import numpy as np
import pytest
import soundfile
from scipy import signal

from restore_cli import Settings, find_damage, fix
from restore_cli.dsp.band import occupied_band
from restore_cli.dsp.resample import resample
from tests.support import RATE, noise, read, run, sdr, song, with_clicks, write


def through(*rates):
    def copy(audio):
        for old, new in zip((RATE, *rates), rates):
            audio = resample(audio.T, old, new).T
        return audio, rates[-1]

    return copy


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


@pytest.mark.parametrize(("rates", "edge_hz"), [((8000, 44100), 4000), ((192000,), 22050), ((32000, 48000), 16000)])
def test_the_edge_of_the_band_and_the_floor_under_it(rates, edge_hz):
    audio, rate = through(*rates)(0.01 * noise((2 * RATE, 1)))
    band = occupied_band(audio[:, 0].copy(), rate)
    assert band.edge_hz == pytest.approx(edge_hz, rel=0.06) and 2 * edge_hz * band.stride(rate) <= rate
    assert -16 < 10 * np.log10(band.floor / (0.01**2 * rate / RATE)) < -6


@pytest.mark.parametrize("audio", [noise(RATE), song()[:, 0] + 1e-4 * noise(4 * RATE), np.zeros(RATE), noise(100)])
def test_a_full_band_has_no_edge(audio):
    assert occupied_band(audio, RATE) == (RATE / 2, 0)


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
