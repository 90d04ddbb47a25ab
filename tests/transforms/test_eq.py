"""Playback curves against their formulas, their published levels and SoX."""

import subprocess

import numpy as np
import pytest
from scipy import signal

from restore_cli import Settings, find_damage, fix
from restore_cli.transforms.eq import CURVES
from tests.support import RATE, cut, needs, noise, read, run, sdr, song, with_clicks, write
from tests.transforms.support import finished, tone


def analogue(t1, t2, t3, hertz):
    def at(s):
        return (1 + s * t2) / ((1 + s * t1 if t1 or not t2 else s) * (1 + s * t3))

    return at(2j * np.pi * hertz / 1e6) / abs(at(2j * np.pi / 1e3))


def response(eq, hertz, rate=RATE):
    impulse = signal.unit_impulse(2 * rate, rate)
    return np.fft.rfft(np.roll(finished(impulse, rate, eq=eq).audio, -rate))[::2][hertz]


@pytest.mark.parametrize("rate", [44_100, 96_000])
@pytest.mark.parametrize("name", CURVES)
def test_a_curve_has_the_analogue_level_and_phase(name, rate):
    hertz = np.arange(70 if name == "flat-500" else 50, 19_000)
    error = response(name, hertz, rate) / analogue(*CURVES[name], hertz)
    assert np.abs(20 * np.log10(np.abs(error))).max() < 0.08 and np.abs(np.angle(error, deg=True)).max() < 0.05


def test_curves_have_their_published_levels():
    def decibels(eq, *hertz):
        return 20 * np.log10(np.abs(response(eq, list(hertz))))

    assert decibels("riaa", 20, 50, 1000, 10_000, 20_000) == pytest.approx([19.27, 16.95, 0, -13.73, -19.62], abs=0.02)
    assert decibels("Columbia LP", 10_000) == decibels("1590/318/100", 10_000) == pytest.approx(-15.5, abs=0.1)
    assert decibels("columbia-78", 50) == decibels("-/530/100", 50) == pytest.approx(16.7, abs=0.2)
    assert decibels("columbia-78", 1) < -20


# Decibels at these frequencies, rounded from the tables of 78curves.
BASS_HZ = [20, 22.5, 25.3, 28.4, 32, 36, 40.5, 45.5, 49.2]
PUBLISHED_BASS = {
    "columbia-78": [-15, -9.5, 0.5, 9.5, 15.4, 17.5, 18.0, 17.5, 16.8],
    "european-78": [-15, -9.5, 0.2, 8.3, 13.3, 15.0, 15.3, 14.7, 14.0],
    "blumlein-300": [-15, -9.5, 0.2, 8.3, 13.6, 15.9, 16.6, 16.1, 15.4],
    "decca-78": [-13, -0.6, 13.7, 18.5, 19.2, 18.2, 17.2, 16.2, 15.5],
    "flat-500": [20, 20, 20, 20, 20, 20, 19.9, 19.5, 19.1],
}


@pytest.mark.parametrize("name", PUBLISHED_BASS)
def test_a_curve_with_no_shelf_follows_its_source_below_50_hz(name):
    before = write("a.wav", 0.01 * signal.unit_impulse(80_000, 40_000), 8000, "FLOAT")
    run("fix", "a.wav", "--remove", "none", "--eq", name)
    gains = np.abs(np.fft.rfft(read("a.restored.wav")[:, 0]) / np.fft.rfft(before[:, 0]))
    levels = 20 * np.log10(gains[np.rint(10 * np.array(BASS_HZ)).astype(int)])
    assert levels[:4] == pytest.approx(PUBLISHED_BASS[name][:4], abs=2)  # on the steep slope, this is under 1 Hz
    assert levels[4:] == pytest.approx(PUBLISHED_BASS[name][4:], abs=1.5)
    assert gains[:50].max() < 0.3  # under 5 Hz, where a warp lies


@needs("sox")
def test_riaa_agrees_with_sox():
    before = write("a.wav", 0.01 * noise((RATE, 1)), subtype="FLOAT")
    subprocess.run(["sox", "a.wav", "b.wav", "riaa"], check=True)
    ours, theirs = (
        signal.welch(each[:, 0], RATE)[1][1:80] for each in (finished(before, eq="riaa").audio, read("b.wav"))
    )
    assert np.abs(10 * np.log10(ours / theirs)).max() < 0.5  # SoX's is one biquad, and the rougher


def test_the_preamplifier_is_undone_at_the_played_speed_and_the_curve_applied_at_the_true_one():
    speed = 78 / 45
    for hertz in (60, 700, 6000):
        out = finished(tone(hertz, 2 * RATE), eq="riaa:columbia-78", speed="45:78").audio
        gain = analogue(0, 530, 100, hertz * speed) / analogue(3180, 318, 75, hertz)
        wanted = (0.5 * gain * np.exp(2j * np.pi * hertz * speed * np.arange(len(out)) / RATE)).imag
        assert sdr(wanted[10_000:-10_000], out[10_000:-10_000]) > 60


def test_clicks_are_removed_with_the_preamplifier_undone():
    flat = finished(0.3 * song(), eq="riaa:flat").audio + 1e-4 * noise(song().shape)
    clean, worn = (finished(each, eq="riaa").audio for each in (flat, with_clicks(flat, size=0.6)[0]))
    truth, holed = finished(clean, eq="riaa:columbia-lp").audio, cut(worn, [(50_000, 50_030)])
    settings = Settings(eq="riaa:columbia-lp", remove="clicks")
    ours = fix(holed, RATE, gaps=[(50_000, 50_030)], settings=settings).audio
    smeared = fix(holed, RATE, gaps=[(50_000, 50_030)], settings=Settings(remove="clicks")).audio
    assert sdr(truth, ours) > sdr(truth, finished(smeared, eq="riaa:columbia-lp").audio) + 6

    listed = fix(worn, RATE, gaps=find_damage(worn, RATE, settings=settings), settings=Settings(eq=settings.eq))
    assert np.array_equal(listed.audio, fix(worn, RATE, settings=settings).audio)
