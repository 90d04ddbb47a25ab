"""What the survey concludes from where a recording's spectrum ends."""

import subprocess

import numpy as np
import pytest
import soxr
from scipy import signal

from restore_cli import survey
from tests.support import RATE, needs, noise, quantised, song, write


def hissing():
    return song() + 0.01 * noise(song().shape)


@needs("ffmpeg")
@pytest.mark.parametrize("rates", [(44_100, 48_000), (32_000, 44_100)])
def test_a_quick_resampler_is_known_by_its_image(rates):
    write("a.wav", hissing(), rates[0])
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-i", "a.wav", "-ar", str(rates[1]), "b.wav"], check=True)
    seen = survey("b.wav")
    assert seen.faults == ["upsampled"] and seen.measures["bandwidth_hz"] == rates[0] / 2


def cut_at(hertz):
    spectrum = np.fft.rfft(hissing(), axis=0)
    return np.fft.irfft(spectrum * (np.fft.rfftfreq(len(song()), 1 / RATE) < hertz)[:, None], axis=0)


@pytest.mark.parametrize(
    ("audio", "faults"),
    [
        (lambda: soxr.resample(hissing(), 22_050, RATE), ["upsampled"]),
        (lambda: cut_at(17_000), ["lossy"]),
        (lambda: cut_at(11_025), ["band-limited"]),
        (lambda: signal.sosfilt(signal.butter(12, 10_500, fs=RATE, output="sos"), hissing(), axis=0), []),
    ],
    ids=["resampler", "coder", "either", "dull tape"],
)
def test_the_end_of_the_band_is_blamed_only_on_what_it_shows(audio, faults):
    assert survey(quantised(audio()), RATE).faults == faults
