"""Damage is removed only from under a programme, and only where the judge believes in it."""

import json

import numpy as np
import pytest
from scipy import signal

from restore_cli import fix, load_profile
from tests.support import RATE, mains, noise, read, record, run, sdr, song, with_clicks, write


def rain(seconds=6):
    """A wash of noise, with drops."""
    wash = signal.lfilter([0.02], [1, -0.8], noise((seconds * RATE, 1)), axis=0)
    return with_clicks(wash, per_second=30, size=0.2)[0]


@pytest.mark.parametrize("options", ["", "--profile auto", "--remove all", "--profile shellac", "--profile tape"])
def test_a_recording_with_no_programme_is_left_and_that_is_said(options):
    before = write("rain.wav", rain())
    assert "no programme" in run("fix", "rain.wav", *options.split()).stderr
    assert np.array_equal(read("rain.restored.wav"), before)
    assert record("rain.restored.wav")["totals"]["has_programme"] is False


def test_a_kind_that_is_named_is_removed_all_the_same():
    before = write("rain.wav", rain())
    run("fix", "rain.wav", "--profile", "vinyl")
    run("fix", "rain.wav", "--remove", "clicks,hum")  # the profile's own kinds, but no longer up to date
    assert record("rain.restored.wav")["totals"]["repairs"]["click"] > 100
    run("fix", "rain.wav", "--profile", "tape", "--remove", "hiss")
    assert read("rain.restored.wav").std() < 0.5 * before.std()


def test_python_tells_a_profile_s_kinds_from_named_ones():
    assert np.array_equal(fix(rain(), RATE, settings=load_profile("gentle")).audio, rain())
    assert fix(rain(), RATE, settings=load_profile("gentle"), remove="clicks").totals.repairs["click"] > 100


def test_a_survey_says_no_programme_and_ranks_it_under_real_damage():
    write("in/rain.wav", rain())
    write("in/worn.wav", with_clicks(song(), per_second=30)[0])
    lines = {json.loads(line)["input"]: json.loads(line) for line in run("survey", "in", "--json").stdout.splitlines()}
    blank, worn = lines["in/rain.wav"], lines["in/worn.wav"]
    assert (blank["state"], blank["found"], blank["faults"]) == ("slight", [], ["no-programme"])
    assert worn["state"] == "marked" and worn["probabilities"]["clicks"] > 0.9
    table = run("survey", "in").stdout.decode()
    assert table.index("worn.wav") < table.index("rain.wav") < table.index("no programme")


def test_a_78_with_as_much_noise_as_music_is_restored():
    truth = np.tile(song(), (2, 1))
    before = write("a.wav", (truth + rain(8) * truth.std() / rain(8).std()) / 2)
    run("fix", "a.wav", "--profile", "auto")
    assert sdr(truth / 2, read("a.restored.wav")) > sdr(truth / 2, before) + 6


def test_the_record_gives_each_decision_s_probability():
    truth = np.tile(song(), (2, 1))
    write("a.wav", truth + mains(len(truth), 50))
    run("fix", "a.wav", "--remove", "hum", "-o", "named.wav")
    run("fix", "a.wav", "--remove", "all", "-o", "all.wav")
    named, unnamed = (record(name)["totals"]["judged"]["hum"] for name in ("named.wav", "all.wav"))
    assert named["is_believed"] and unnamed["is_believed"]
    assert named["needed"] < unnamed["needed"] < unnamed["probability"] <= 1


def test_the_survey_suggests_the_speed_that_the_hum_shows_and_auto_picks_none():
    truth = np.tile(song(), (3, 1))
    write("a.wav", truth + mains(len(truth), 60 * 0.985))
    write("b.wav", truth + mains(len(truth), 60))
    *_, option, speed = json.loads(run("survey", "a.wav", "--json").stdout)["suggested"]
    assert option == "--speed" and float(speed) == pytest.approx(1 / 0.985, abs=0.001)
    assert "--speed" not in json.loads(run("survey", "b.wav", "--json").stdout)["suggested"]
    run("fix", "a.wav", "--profile", "auto")
    assert len(read("a.restored.wav")) == len(truth) and "hum" in record("a.restored.wav")["totals"]["repairs"]


def test_also_and_leave_change_one_kind_and_not_how_the_others_are_judged():
    settings = load_profile("vinyl", also="hiss", leave="hum")
    assert set(settings.removals(False)) == {*load_profile("vinyl").remove, "hiss"} - {"hum"}
    assert settings.named == ("hiss",) and load_profile("tape", remove="all", leave="wow").named == ()
    assert fix(rain(), RATE, settings=load_profile("gentle"), also="clicks").totals.repairs["click"] > 100
    assert np.array_equal(fix(rain(), RATE, remove="clicks", leave="clicks").audio, rain())


@pytest.mark.parametrize(("options", "reduction_db"), [((), 24), (("--reduction", "9"), 9)])
def test_auto_lowers_severe_hiss_further_unless_told(options, reduction_db):
    music = np.r_[np.zeros((RATE, 1)), song()]
    before = write("worn.wav", music + 0.4 * music.std() * noise(music.shape))
    run("fix", "worn.wav", "--profile", "auto", *options)
    lead_in = slice(RATE // 10, RATE // 2)
    fall_db = 20 * np.log10(before[lead_in].std() / read("worn.restored.wav")[lead_in].std())
    assert record("worn.restored.wav")["settings"]["reduction"] == reduction_db
    assert fall_db == pytest.approx(reduction_db, abs=3)
