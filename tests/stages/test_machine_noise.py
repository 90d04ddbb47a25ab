"""The noise of fans and motors is taken from under a voice, and what sounds like it is left."""

import numpy as np
import pytest
from scipy import signal

from tests.support import RATE, noise, read, record, run, sdr, song, write

SECONDS = 12
TIME = np.arange(SECONDS * RATE) / RATE


def voice(seed=0):
    """Vowels on a gliding pitch, with pauses between the phrases."""
    generator, x, at = np.random.default_rng(seed), np.zeros(len(TIME)), RATE // 2
    while at < len(x) - RATE:
        length = int(generator.uniform(0.12, 0.35) * RATE)
        hertz = np.geomspace(*generator.uniform(100, 170, 2), length)
        vowel = signal.lfilter([1], [1, -0.95], np.diff(np.floor(np.cumsum(hertz) / RATE), prepend=0))
        for formant_hz in generator.uniform([300, 1000, 2400], [750, 2000, 3000]):
            vowel = 0.1 * vowel + signal.lfilter(*signal.iirpeak(formant_hz, formant_hz / 90, RATE), vowel)
        x[at : at + length] = vowel / vowel.std() * np.hanning(length) ** 0.5 * generator.uniform(0.4, 1)
        at += length + int(generator.choice([0.02, 0.06, 0.6], p=[0.5, 0.3, 0.2]) * RATE)
    return 0.05 * x[:, None] / x.std()


def fan():
    """Dull and bumpy, with a blade's tones that are no harmonics of the mains."""
    x = signal.lfilter([1], [1, -0.97], noise(len(TIME)))
    for hertz in (310, 740, 1350):
        x = x + 2 * signal.lfilter(*signal.iirpeak(hertz, 15, RATE), x)
    return x / x.std() + sum(0.3 * np.sin(2 * np.pi * 173 * k * TIME + k * k) for k in (1, 2, 4, 7))


def motor():
    """Nearly all tone, and throbbing twice a second. It passes for a held note, so it needs a print."""
    cycles = 83 * TIME + 0.02 * np.sin(2 * np.pi * 2 * TIME)
    tones = sum(np.sin(2 * np.pi * k * cycles + k * k) / (1 + abs(k - 4)) for k in range(1, 14))
    return (tones + 0.04 * signal.lfilter([1], [1, -0.9], noise(len(TIME)))) * (1 + 0.3 * np.sin(4 * np.pi * TIME))


def gain_db(truth, machine, *options):
    noisy = truth + machine[:, None] * truth.std() / machine.std() * 10 ** (-10 / 20)
    write("in.wav", noisy, subtype="FLOAT")
    run("fix", "in.wav", "-o", "out.wav", "--force", *options)
    return sdr(truth, read("out.wav")) - sdr(truth, noisy)


def test_a_fan_under_a_voice_is_taken_with_no_print():
    assert gain_db(voice(), fan(), "--remove", "hiss", "--reduction", 40) > 6


def test_auto_takes_a_fan_from_under_a_voice():
    assert gain_db(voice(1), fan(), "--profile", "auto") > 5
    assert "hiss" in record("out.wav")["totals"]["repairs"]


@pytest.mark.parametrize("effort", ["fast", "normal"])
def test_a_print_keeps_the_lines_of_a_motor_under_music(effort):
    truth = np.pad(np.tile(song(), (3, 1))[2 * RATE :], ((2 * RATE, 0), (0, 0)))
    options = "--remove", "hiss", "--reduction", 40, "--noise-from", "0-1.9", "--effort", effort
    assert gain_db(truth, motor(), *options) > 5


def test_a_drone_under_music_is_no_machine():
    drone = sum(np.sin(2 * np.pi * 110 * k * TIME + k * k) / k for k in range(1, 12))[:, None]
    truth = np.tile(song(), (3, 1)) + 0.5 * song().std() * drone
    write("in.wav", truth + 0.003 * noise(truth.shape), subtype="FLOAT")
    run("fix", "in.wav", "-o", "out.wav", "--remove", "hiss")
    assert np.sum(read("out.wav") * drone) / np.sum(truth * drone) == pytest.approx(1, abs=0.02)
