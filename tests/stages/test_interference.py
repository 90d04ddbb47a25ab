"""Whines, a phone's buzz and hum that is off speed go; held notes, loops and line-up tones stay."""

import json

import numpy as np
import pytest
from scipy import signal

from benchmarks.interference import phone_buzz, whine
from restore_cli import Settings, find_damage, fix
from restore_cli.stages.hum.overview import overview_of
from restore_cli.stages.hum.phone import find_buzz
from tests.support import RATE, chord, noise, read, run, sdr, song, write

HUM = Settings(remove="hum")


def plucks(frames, rate):
    takes = [signal.resample_poly(song()[:, 0], 20, 20 + take % 7) for take in range(frames // rate // 3 + 2)]
    return signal.resample_poly(np.concatenate(takes), rate, RATE)[:frames]


def talk(frames, rate):
    """Syllables of a gliding pitch, with pauses."""
    time = np.arange(frames) / rate
    turns = 2 * np.pi * np.cumsum(125 + 30 * np.sin(5.3 * time) + 15 * np.sin(13.1 * time)) / rate
    level = np.maximum(0, np.sin(21 * time) + 0.3) * (np.sin(2.3 * time) > -0.5)
    return level * sum(np.sin(k * turns) / k for k in range(1, 22))


def chords(frames, rate):
    return np.concatenate([chord(1.5, rate, seed=seed)[:, 0] for seed in range(frames // rate + 1)])[:frames]


def programme(seconds, rate=RATE, make=plucks):
    x = make(round(seconds * rate), rate)
    return 0.05 * (x / x.std() + 2e-3 * noise(len(x)))


def drawn(seed, rates):
    """A generator, a rate, and a programme of some length."""
    generator, rate = np.random.default_rng(seed), rates[seed % len(rates)]
    return generator, rate, programme(generator.uniform(5, 12), rate, (plucks, talk, chords)[seed % 3])


def under(truth, added, decibels):
    return added * truth.std() / added[added != 0].std() * 10 ** (-decibels / 20)


def gain_db(truth, added, rate=RATE):
    return sdr(truth, fix(truth + added, rate, settings=HUM).audio) - sdr(truth, truth + added)


@pytest.mark.parametrize("seed", range(8))
def test_a_whine_goes(seed):
    generator, rate, truth = drawn(seed, [44_100, 16_000, 48_000, 96_000])
    hertz = (1000.04, 15_625 if rate > 48_000 else 0.047 * rate + 611)[seed % 2]
    added = whine(len(truth), rate, generator, hertz, wow=3e-4 * (seed == 5))
    assert gain_db(truth, under(truth, added, generator.uniform(18, 38)), rate) > 15


def test_a_whine_goes_from_a_long_pause_too():
    truth = np.r_[programme(22, 8000), 1e-4 * noise(26 * 8000)]
    added = under(truth, whine(len(truth), 8000, np.random.default_rng(0), 1000), 28)
    left = fix(truth + added, 8000, settings=HUM).audio - truth
    assert left[-15 * 8000 :].std() < 0.05 * added.std()


@pytest.mark.parametrize("seed", range(8))
def test_a_phone_s_buzz_goes_and_the_rest_is_untouched(seed):
    generator, rate, truth = drawn(seed, [44_100, 8000, 48_000, 22_050])
    start, stop = generator.uniform(1, 2), len(truth) / rate - 1
    buzz = phone_buzz(len(truth), rate, generator, start, stop)
    buzzing = truth + buzz * truth.std() / buzz.std() * 10 ** (-generator.uniform(0, 18) / 20)
    out = fix(buzzing, rate, settings=HUM).audio
    assert sdr(truth, out) > sdr(truth, buzzing) + 10
    assert np.array_equal(out[: rate // 2], buzzing[: rate // 2])


def test_two_calls_have_two_time_slots():
    truth, generator = programme(10, 16_000, talk), np.random.default_rng(1)
    buzz = sum(phone_buzz(len(truth), 16_000, generator, *times) for times in ((0.5, 4), (6, 9.5)))
    assert gain_db(truth, 0.02 * buzz / buzz.std(), 16_000) > 10


@pytest.mark.parametrize("name", ["whine at 1,000 Hz", "mobile phone's buzz"])
def test_survey_names_it_and_the_list_from_detect_removes_it(name):
    truth, generator = programme(8, 16_000), np.random.default_rng(2)
    made = (len(truth), 16_000, generator)
    added = whine(*made, 1000) if "whine" in name else phone_buzz(*made, 2, 6)
    before = write("talk.wav", truth + 0.004 * added / added.std(), 16_000)[:, 0]
    assert json.loads(run("survey", "talk.wav", "--json").stdout)["found"].count("hum")
    assert name in run("survey", "talk.wav").stdout.decode()
    run("detect", "talk.wav", "--remove", "hum", "-o", "found.yaml")
    run("fix", "talk.wav", "--gaps", "found.yaml")
    assert sdr(truth, read("talk.restored.wav")[:, 0]) > sdr(truth, before) + 12


def held(hertz, harmonics=8, seconds=7):
    turns = 2 * np.pi * hertz * np.arange(seconds * RATE) / RATE
    return sum(np.sin(k * turns + k) / k for k in range(1, harmonics + 1))


def sixteenths():
    """At 125 beats a minute they recur every 120 ms, as a phone's frames do."""
    note = held(216.67, 30)[: RATE * 12 // 100] * np.geomspace(1, 0.3, RATE * 12 // 100)
    return np.resize(note * signal.windows.tukey(len(note), 0.1), 7 * RATE)


LOOK_ALIKES = {
    "a line-up tone": lambda: 0.1 * held(1000, 5) + 1e-4 * noise(7 * RATE),
    "a faint square wave": lambda: 0.005 * (held(1000, 15) - held(2000, 7) / 2) + 1e-5 * noise(7 * RATE),
    "a high organ stop": lambda: programme(7) + 0.01 * held(1046.5),
    "a mixture": lambda: programme(7) + 0.005 * (held(880) + held(1318.5) + held(1760)),
    "a bright drone": lambda: programme(7) + 0.01 * held(330, 30),
    "a note at a phone's pitch": lambda: programme(7) + 0.02 * held(216.667, 40),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_wanted_sound_stays(name):
    assert find_damage(LOOK_ALIKES[name](), RATE, settings=HUM) == []


def test_a_loop_that_keeps_a_phone_s_time_is_no_phone():
    x = (programme(7) + 0.05 * sixteenths()).astype(np.float32)
    assert find_buzz(x, RATE, overview_of(x, RATE)) is None


def tape_hum(frames, rate, hertz, wow=0.0):
    time = np.arange(frames) / rate
    turns = 2 * np.pi * hertz * time + hertz * wow / 1.1 * np.sin(2 * np.pi * 1.1 * time)
    return sum(np.sin(k * turns + k * k) / k for k in range(1, 11))


@pytest.mark.parametrize("seed", range(6))
def test_hum_goes_from_under_speech_on_a_tape_that_is_off_speed(seed):
    generator, rate = np.random.default_rng(seed), (8000, 16_000, 44_100)[seed % 3]
    truth, hertz = programme(generator.uniform(8, 16), rate, talk), (49, 58.3, 47.6, 49, 62.4, 51.9)[seed]
    hum = tape_hum(len(truth), rate, hertz, wow=0.002 * (seed > 1))
    assert gain_db(truth, under(truth, hum, generator.uniform(12, 26)), rate) > 12


@pytest.mark.parametrize(("speed", "hertz"), [("1.0204", 49), ("45:78", 28.85), ("0.5", 120), ("45:78", 50)])
def test_with_a_speed_hum_is_sought_where_it_was_recorded_and_at_the_mains(speed, hertz):
    truth = programme(12, 16_000)
    outs = []
    for name, audio in (("true", truth), ("tape", truth + under(truth, tape_hum(len(truth), 16_000, hertz), 15))):
        write(f"{name}.wav", audio, 16_000)
        run("fix", f"{name}.wav", "--remove", "hum" if name == "tape" else "none", "--speed", speed)
        outs.append(read(f"{name}.restored.wav"))
    assert sdr(*outs) > 15 + 12
