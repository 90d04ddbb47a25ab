"""Rumble is taken from under the music, and only where it is."""

import numpy as np
import pytest
from scipy import signal

from restore_cli import Settings, find_damage, fix
from tests.support import RATE, chord, noise, read, record, run, sdr, write

RUMBLE = Settings(remove="rumble")


def band(seconds, rate=RATE, channels=1):
    """A chord over plucked bass notes from 41 Hz up, with a rest after each."""
    time = np.arange(rate) / rate
    envelope = np.exp(-3 * time) * np.interp(time, [0, 0.02, 0.6, 0.7], [0, 1, 1, 0])
    notes = [np.sin(2 * np.pi * hertz * time) * envelope for hertz in np.resize([41.2, 55, 49, 73.4, 61.7], seconds)]
    return np.tile(chord(1, rate, channels) * signal.windows.tukey(rate, 0.1)[:, None], (seconds, 1)) + (
        0.3 * np.concatenate(notes)[:, None]
    )


def rumble(seconds, rate=RATE, channels=1):
    low = signal.sosfilt(signal.butter(2, [10, 35], "bandpass", fs=500, output="sos"), noise((channels, 500 * seconds)))
    return signal.resample(0.02 * low / low.std(), seconds * rate, axis=1).T


@pytest.mark.parametrize(("rate", "channels"), [(8000, 3), (11025, 2), (192_000, 1)])
def test_rumble_goes_and_the_bass_stays(rate, channels):
    truth = band(5, rate, channels)
    worn = truth + rumble(5, rate, channels)
    filters = (signal.butter(4, hertz, "highpass", fs=rate, output="sos") for hertz in (20, 30, 40))
    best_filter = max(sdr(truth, signal.sosfiltfilt(each, worn, axis=0)) for each in filters)
    assert sdr(truth, fix(worn, rate, settings=RUMBLE).audio) > max(best_filter + 1, sdr(truth, worn) + 6)


@pytest.mark.parametrize("hertz", [50, 59.7])
def test_a_motor_s_line_goes_from_between_the_notes_and_under_them(hertz):
    truth = band(6, 8000)
    worn = truth + rumble(6, 8000) / 2 + 0.04 * np.sin(2 * np.pi * hertz * np.arange(len(truth)) / 8000)[:, None]
    assert sdr(truth, fix(worn, 8000, settings=RUMBLE).audio) > sdr(truth, worn) + 10


def test_rumble_that_swells_with_each_turn_goes():
    truth = band(6, 8000, 2)
    swell = 10 ** (0.4 * np.sin(2 * np.pi * np.arange(len(truth)) / 8000 / 1.8))[:, None]
    worn = truth + rumble(6, 8000, 2) * swell
    assert sdr(truth, fix(worn, 8000, settings=RUMBLE).audio) > sdr(truth, worn) + 10


@pytest.mark.parametrize(("rpm", "arm_hz"), [(78, 11), (160, 19)])
def test_a_dent_that_shakes_the_arm_far_above_the_music_goes(rpm, arm_hz):
    truth = band(8, 8000) / 10
    since = np.arange(len(truth))[:, None] / 8000 % (60 / rpm)
    shaking = np.sin(2 * np.pi * arm_hz * since) * np.exp(-8 * since) * np.sin(np.pi * since * rpm / 60)
    worn = truth + shaking + rumble(8, 8000)
    assert sdr(truth, worn) < -15 and sdr(truth, fix(worn, 8000, settings=RUMBLE).audio) > 0


@pytest.mark.parametrize("sound", ["tone at 20 Hz", "tone at 31.5 Hz", "pedal at 16 Hz", "bass drum"])
def test_a_low_sound_that_is_alone_or_far_above_the_rest_is_untouched(sound):
    time = np.arange(8 * 8000)[:, None] / 8000
    beat = time % 0.4
    audio = {
        "tone at 20 Hz": np.sin(2 * np.pi * 20 * time),
        "tone at 31.5 Hz": np.sin(2 * np.pi * 31.5 * time),
        "pedal at 16 Hz": sum(np.sin(2 * np.pi * 16.35 * k * time) / k**2 for k in (1, 2, 3)) + band(8, 8000) / 3,
        "bass drum": np.sin(2 * np.pi * (45 * beat + 2 - 2 * np.exp(-30 * beat))) * np.exp(-12 * beat),
    }[sound] / 2
    assert np.array_equal(fix(audio, 8000, settings=RUMBLE).audio, audio)


def test_a_clean_channel_beside_one_with_rumble_is_untouched():
    truth = band(6, 8000, 2)
    worn = truth + rumble(6, 8000, 2) * [2, 0]
    out = fix(worn, 8000, settings=RUMBLE).audio
    assert np.array_equal(out[:, 1], truth[:, 1])
    assert sdr(truth[:, 0], out[:, 0]) > sdr(truth[:, 0], worn[:, 0]) + 6


@pytest.mark.parametrize("extra", ["nothing", "offset", "pedal", "silence"])
def test_music_without_rumble_is_untouched(extra):
    audio = band(6, 8000, 2)
    pedal = 0.1 * np.sin(2 * np.pi * 43.7 * np.arange(len(audio)) / 8000)[:, None]
    audio = {"nothing": audio, "offset": audio + 0.05, "pedal": audio + pedal, "silence": 0 * audio}[extra]
    assert np.array_equal(fix(audio, 8000, settings=RUMBLE).audio, audio)


def test_only_the_part_and_the_channel_with_rumble_are_changed():
    truth = band(32, 8000, 2) * [1, 0]
    worn = truth.copy()
    worn[: 16 * 8000, :1] += rumble(16, 8000)
    (found,) = find_damage(worn, 8000, settings=RUMBLE)
    assert found.kind == "rumble" and found.start == 0 and 12 * 8000 <= found.end <= 20 * 8000
    out = fix(worn, 8000, settings=RUMBLE).audio
    assert np.array_equal(out[20 * 8000 :], worn[20 * 8000 :]) and not out[:, 1].any()
    assert sdr(truth[: 12 * 8000], out[: 12 * 8000]) > sdr(truth[: 12 * 8000], worn[: 12 * 8000]) + 6


@pytest.mark.parametrize("frames", [1, 100, 3000])
def test_a_scrap_of_audio_is_left(frames):
    audio = rumble(1)[:frames]
    assert np.array_equal(fix(audio, RATE, settings=RUMBLE).audio, audio)


def test_the_list_from_detect_gives_the_same_audio_with_any_jobs():
    worn = write("side.wav", band(9, 8000, 2) + rumble(9, 8000, 2), 8000)
    run("detect", "side.wav", "--remove", "rumble", "-o", "found.yaml")
    run("fix", "side.wav", "--gaps", "found.yaml", "--jobs", 3, "-o", "listed.wav")
    assert np.abs(read("listed.wav") - fix(worn, 8000, settings=RUMBLE, jobs=1).audio).max() <= 2.0**-14  # dither
    assert -40 < record("listed.wav")["totals"]["rumble_dbfs"] < -32
