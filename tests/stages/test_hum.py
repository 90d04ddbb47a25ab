"""Hum, buzz and whistles go; notes, loops and line-up tones stay."""

import numpy as np
import pytest
from scipy import signal

from restore_cli import Settings, find_damage, fix
from restore_cli.stages.hum.whistle import Bands
from tests.support import RATE, chord, mains, noise, read, record, run, sdr, song, write


def programme(seconds):
    """The sample at ever other speeds, so that it does not repeat, over a little hiss."""
    takes = [signal.resample_poly(song(), 20, 20 + take % 7, axis=0) for take in range(seconds // 3 + 1)]
    return np.concatenate(takes)[: seconds * RATE] + 2e-4 * noise((seconds * RATE, 1))


def clock(audio):
    return np.arange(len(audio))[:, None] / RATE


def dehummed(audio, rate=RATE, **options):
    return fix(audio, rate, settings=Settings(remove="hum", **options)).audio


def gain_db(truth, hum, rate=RATE):
    return sdr(truth, dehummed(truth + hum, rate)) - sdr(truth, truth + hum)


@pytest.mark.parametrize(
    ("hertz", "harmonics"), [(50, range(1, 12)), (57.3, range(1, 12)), (60, [2, 4, 6, 8]), (50, [1])]
)
def test_hum_is_followed_and_subtracted(hertz, harmonics):
    truth = np.tile(song(), (3, 1))
    humming = truth + mains(len(truth), hertz, harmonics)
    result = fix(humming, RATE, settings=Settings(remove="hum"))
    assert result.totals.hum_hz == pytest.approx(hertz, abs=0.08)
    assert sdr(truth, result.audio) > sdr(truth, humming) + (15 if hertz in (50, 60) else 7)


def test_hum_at_a_high_rate():
    truth, hum = song(4 * RATE), signal.resample_poly(mains(4 * RATE, 50), 4, 1)
    assert sdr(truth, fix(truth + hum, 4 * RATE, settings=Settings(remove="hum")).audio) > sdr(truth, truth + hum) + 12


def test_a_note_at_the_pitch_of_a_harmonic_stays():
    note = np.zeros((8 * RATE, 1))
    note[3 * RATE : 5 * RATE, 0] = (
        0.2 * np.sin(2 * np.pi * 200 * np.arange(2 * RATE) / RATE) * np.hanning(2 * RATE) ** 0.3
    )
    assert (
        sdr(
            note,
            fix(note + mains(len(note), 50) + 1e-4 * noise(note.shape), RATE, settings=Settings(remove="hum")).audio,
        )
        > 40
    )


@pytest.mark.parametrize("audio", [song(), chord(5), 10 * mains(5 * RATE, 55)], ids=["plucks", "chord", "a low A"])
def test_no_hum_no_change(audio):
    assert np.array_equal(fix(audio, RATE, settings=Settings(remove="hum")).audio, audio)


@pytest.mark.parametrize(
    "level",
    [
        lambda time: time > 4.3,
        lambda time: time < 7.7,
        lambda time: np.where(time > 6, 4, 1),
        lambda time: 4 ** (1 - time / 12),
    ],
    ids=["starts late", "stops", "steps", "fades"],
)
def test_hum_whose_level_moves(level):
    truth = programme(12)
    assert gain_db(truth, mains(len(truth), 50) * level(clock(truth))) > 18


def test_hum_off_an_edited_tape_is_followed_across_windows_and_only_where_it_is():
    truth = np.hstack([programme(36), programme(36)[::-1]])
    cuts, hum = (RATE * np.array([0, 5.2, 11.1, 17.9, 24.4, 30.3, 36])).astype(int), np.zeros_like(truth)
    for take, (start, stop, level) in enumerate(zip(cuts, cuts[1:], [1, 0.4, 1, 0.7, 0, 1])):
        hum[start:stop, :1] = level * mains(stop - start + 173 * take, 59.7)[173 * take :]
    before = write("tape.wav", truth + hum, subtype="PCM_24")
    run("fix", "tape.wav", "--remove", "hum")
    out, free = read("tape.restored.wav"), slice(cuts[4] + RATE // 2, cuts[5] - RATE // 2)
    assert sdr(truth, out) > sdr(truth, before) + 17
    assert np.array_equal(out[:, 1], before[:, 1]) and np.array_equal(out[free], before[free])
    assert record("tape.restored.wav")["totals"]["hum_hz"] == pytest.approx(59.7, abs=0.05)


@pytest.mark.parametrize("seconds", [10, 17, 32.9, 33.1])
def test_hum_in_plain_noise_at_any_length(seconds):
    truth = 0.01 * noise((round(seconds * 8000), 1))
    hum = signal.resample_poly(mains(round(seconds * RATE) + 9, 50), 80, 441)[: len(truth)]
    assert gain_db(truth, hum, 8000) > 18


def test_two_sources():
    truth = programme(10)
    assert gain_db(truth, mains(len(truth), 50) + 0.7 * mains(len(truth), 60.2)) > 18


def test_a_buzz_of_spikes_goes_up_to_the_top_of_the_band():
    truth, spike = programme(8), np.r_[0.05, -0.1, 0.05, np.zeros(438)]
    buzz = np.resize(np.r_[spike, -spike], (len(truth), 1))
    left, treble = dehummed(truth + buzz) - truth, signal.butter(6, 15_000, "high", fs=RATE, output="sos")
    assert left.std() < 0.1 * buzz.std()
    assert signal.sosfilt(treble, left, axis=0).std() < 0.1 * signal.sosfilt(treble, buzz, axis=0).std()


@pytest.mark.parametrize(("hertz", "flutter"), [(3400, 0), (15_625, 5e-4)])
def test_a_whistle_goes(hertz, flutter):
    truth = programme(8)
    speed = 1 + flutter * np.sin(2 * np.pi * 3 * clock(truth))
    assert gain_db(truth, 0.003 * np.sin(2 * np.pi * hertz * np.cumsum(speed, axis=0) / RATE)) > 15


def test_a_whistle_among_the_notes_goes_only_if_the_noise_print_holds_it():
    truth = np.r_[np.zeros((RATE, 1)), programme(3)] + 1e-4 * noise((4 * RATE, 1), 1)
    whistle = 0.004 * np.sin(2 * np.pi * 713 * clock(truth))
    write("tape.wav", truth + whistle)
    run("fix", "tape.wav", "--remove", "hum,hiss", "--noise-from", "0.1-0.9")
    assert abs(np.sum((read("tape.restored.wav") - truth) * whistle)) < 0.1 * np.sum(whistle**2)
    assert np.array_equal(dehummed(truth + whistle), truth + whistle)


def sequenced_drum():
    time = np.arange(RATE // 2)[:, None] / RATE
    thud = 0.5 * np.sin(2 * np.pi * (58 * time - 3 * np.exp(-30 * time))) * np.exp(-9 * time)
    return np.tile(thud + 0.1 * noise(time.shape) * np.exp(-14 * time), (24, 1))


def bass_line(hertz):
    note = (signal.windows.tukey(RATE // 2, 0.1) * np.geomspace(1, 0.4, RATE // 2))[:, None]
    return programme(10) + 6 * mains(10 * RATE, hertz) * np.tile(note, (20, 1))


def drone(hertz):
    time = clock(programme(10))
    return programme(10) + sum(0.02 / k * np.sin(2 * np.pi * hertz * k * time + k) for k in range(1, 16))


@pytest.mark.parametrize(
    "music",
    [
        sequenced_drum,
        lambda: bass_line(49),
        lambda: bass_line(50),
        lambda: drone(49),
        lambda: drone(110),
        lambda: drone(440),
    ],
    ids=["drum", "bass on G", "bass at the mains", "low drone", "drone", "high drone"],
)
def test_music_that_repeats_or_holds_is_no_hum(music):
    assert find_damage(music(), RATE, settings=Settings(remove="hum")) == []


def line_up_tones(seconds):
    """A channel for each."""
    turns = 2 * np.pi * np.arange(seconds * RATE)[:, None] / RATE
    return 0.25 * np.hstack([np.sin(turns * [50, 100, 1000, 10_000]), signal.square(turns * [100, 441] + 0.001)])


@pytest.mark.parametrize("options", [("--remove", "hum,clipping"), ("--profile", "tape"), ("--profile", "vinyl")])
@pytest.mark.parametrize("programme_seconds", [0, 4])
def test_line_up_tones_stay(options, programme_seconds):
    tones = line_up_tones(6)
    after = np.tile(programme(4), tones.shape[1])[: programme_seconds * RATE]
    before = write("tape.wav", np.r_[tones, after])[: len(tones)]
    run("fix", "tape.wav", *options)
    assert min(map(sdr, before.T, read("tape.restored.wav")[: len(tones)].T)) > 55


def test_hum_goes_from_under_a_tone_at_one_of_its_harmonics():
    truth = np.r_[line_up_tones(6)[:, 1:3], np.tile(programme(6), 2)] + 1e-4 * noise((12 * RATE, 2))
    out = dehummed(truth + mains(len(truth), 50))
    assert min(map(sdr, truth[: 6 * RATE].T, out[: 6 * RATE].T)) > 40


def test_a_list_from_detect_has_the_whole_of_a_long_hum():
    frames = 100 * 8000
    hum = 0.01 * np.sin(2 * np.pi * 50 * np.arange(frames) / 8000)[:, None]
    write("long.wav", hum + 0.001 * noise((frames, 4)), 8000)
    entries = run("detect", "long.wav", "--remove", "hum").stdout.decode()
    assert entries.count(f"start: 0, end: {frames},") == 4


def test_a_note_at_twice_the_mains_swells_and_a_rectifier_s_hum_does_not():
    music = programme(10)
    hum = 10 * mains(len(music), 60, [2, 4, 6, 8, 10, 12])
    played = music + hum * (1 + 0.25 * np.sin(1.3 * clock(music)))
    assert np.array_equal(dehummed(played), played) and gain_db(music, hum) > 20


def test_bands_are_numbers_at_any_length():
    for frames in range(8000, 14_000, 97):
        assert np.isfinite(Bands(noise(frames).astype(np.float32), 8000)._taper).all()
