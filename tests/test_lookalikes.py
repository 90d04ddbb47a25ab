"""Sound that only resembles a fault of the transfer, and the faults that resemble it."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soxr
from scipy import signal

from restore_cli import Settings, find_damage, fix, survey
from restore_cli.damage.spans import make_spans
from restore_cli.stages.dropouts import DIP
from restore_cli.stages.dropouts.witnesses import is_believed
from tests.support import RATE, chord, mains, needs, noise, quantised, read, run, sdr, song, write
from tests.test_dropouts import DROPOUTS, lifted, tape
from tests.test_hum import clock, dehummed, gain_db, programme
from tests.test_wow import RATE as LOW_RATE
from tests.test_wow import WOW, times, tune, wobbling


def soloist(time, seed):
    """One note at a time, in a pitch that wanders by a few cents."""
    wander = signal.sosfilt(signal.butter(2, [0.2, 1.5], "band", fs=LOW_RATE, output="sos"), noise(len(time), seed))
    return tune(time + np.cumsum(0.001 * wander / wander.std()) / LOW_RATE, 1, seed)


def test_a_soloist_s_intonation_is_no_wow():
    for seed in range(4):
        write(f"in/{seed}.wav", soloist(times(14), seed), LOW_RATE)
    run("fix", "in", "-o", "out", "--remove", "wow", "--jobs", "1")
    assert all(np.array_equal(read(path), read(Path("out", path.name))) for path in Path("in").iterdir())


def test_a_soloist_s_wow_is_found():
    totals = fix(soloist(wobbling(times(14), (0.008, 1.3)), 0), LOW_RATE, settings=WOW).totals
    assert (totals.wow_percent, totals.wow_hz) == pytest.approx((0.8, 1.3), rel=0.1)


def test_slight_wow_shows_in_a_few_seconds_of_several_voices():
    totals = fix(tune(wobbling(times(5), (0.001, 2.4)), voices=4), LOW_RATE, settings=WOW).totals
    assert (totals.wow_percent, totals.wow_hz) == pytest.approx((0.1, 2.4), rel=0.15)


def test_pilot_pulses_show_the_wow_and_are_no_hum():
    turns = 2 * np.pi * 100 * wobbling(times(5), (0.001, 2.4))
    write("a.wav", 0.005 * sum(np.cos(k * turns) for k in range(1, 50)) + 1e-5 * noise(len(turns)), LOW_RATE)
    line = json.loads(run("survey", "a.wav", "--json").stdout)
    assert "hum" not in line["found"] and line["measures"]["wow_hz"] == pytest.approx(2.4, abs=0.05)


def test_a_note_at_twice_the_mains_swells_and_a_rectifier_s_hum_does_not():
    music = programme(10)
    hum = 10 * mains(len(music), 60, [2, 4, 6, 8, 10, 12])
    played = music + hum * (1 + 0.25 * np.sin(1.3 * clock(music)))
    assert np.array_equal(dehummed(played), played) and gain_db(music, hum) > 20


def crackle(frames):
    """Close ticks of many sizes, which cease now and then."""
    time = np.arange(frames) / RATE
    is_tick = (np.arange(frames) % 330 == 0) & (time % 0.7 > 0.04)
    return (0.1 * is_tick * (1 + 0.2 * noise(frames)))[:, None]


def test_a_lull_in_crackle_is_no_dropout_but_a_deep_dip_in_it_is():
    disc = chord(3, floor=1e-3) + crackle(3 * RATE)
    before = write("disc.wav", disc)
    run("fix", "disc.wav", "--remove", "dropouts")
    assert np.array_equal(read("disc.restored.wav"), before)
    assert len(find_damage(lifted(tape() + crackle(3 * RATE) / 3), RATE, settings=DROPOUTS)) >= 3


def test_a_sure_dip_is_believed_beside_witnesses_but_not_far_from_them():
    spans = make_spans([0, 3, 6, 9, 20, 21], 99, 0, DIP, [0.9999, 0.9999, 0.9999, 0.9, 0.9999, 0.9999])
    assert is_believed(spans, np.array([0, 1, 1, 0, 0, 1.0]), 4).tolist() == [True] * 3 + [False] * 3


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


def test_corrupt_samples_stay_in_a_channel_that_is_left_out():
    tone = 0.3 * np.sin(2 * np.pi * 3150 * wobbling(times(4), (0.003, 1)))
    audio = np.column_stack([tone, tone])
    audio[[5, 900], 0] = np.nan, np.inf
    before = write("a.wav", audio, LOW_RATE, "FLOAT")
    run("fix", "a.wav", "--remove", "wow", "--channels", "2")
    after = read("a.restored.wav")
    assert np.array_equal(after[:, 0], before[:, 0], equal_nan=True) and not np.array_equal(after[:, 1], before[:, 1])
    run("fix", "a.wav", "--remove", "wow", "--channels", "2", "--bits", "16", "-o", "b.wav")
    assert not read("b.wav")[[5, 900], 0].any()
