"""An inverted or dead channel, through the real command."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal

from restore_cli import Settings, fix
from tests.support import RATE, cut, mains, noise, read, record, run, sdr, song, with_clicks, write

MUSIC = np.tile(song()[:, 0], 2)
OTHER = signal.resample_poly(np.tile(MUSIC, 2), 7, 9)[: len(MUSIC)]
HISS = 3e-4 * noise((2, len(MUSIC)))
STEREO = np.column_stack([MUSIC + 0.3 * OTHER, 0.6 * (MUSIC + OTHER)]) * 0.6
VERTICAL_CUT = np.column_stack([MUSIC + HISS[0], HISS[1] - MUSIC])
DEAD_RIGHT = np.column_stack([MUSIC + HISS[0], 10 * HISS[1] + mains(len(MUSIC), 60)[:, 0]])
OUT = "a.restored.wav"


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT", "ULAW"])
def test_an_inverted_right_channel_is_turned_over_exactly(subtype):
    before = write("a.wav", STEREO * [1, -1], subtype=subtype)
    assert "right channel turned over" in run("fix", "a.wav", "--remove", "wiring").stderr
    assert np.array_equal(read(OUT), before * [1, -1]) and soundfile.info(OUT).subtype == subtype
    totals = record(OUT)["totals"]
    assert totals["repairs"] == {"wiring": 1} and totals["wiring_probability"] > 0.95


def test_the_lowest_integer_costs_neither_the_format_nor_the_level():
    before = write("a.wav", (VERTICAL_CUT * 1.1 / -VERTICAL_CUT[:, 1].min()).clip(-1, 1))
    run("fix", "a.wav", "--remove", "wiring")
    assert before[:, 1].min() == -1 and soundfile.info(OUT).subtype == "PCM_16"
    assert np.array_equal(read(OUT)[:, 0], before[:, 0]) and np.abs(read(OUT)[:, 1] + before[:, 1]).max() <= 2**-14


@pytest.mark.parametrize(("live", "words"), [(0, "left channel copied to the dead right"), (1, "to the dead left")])
def test_the_live_channel_is_copied_to_a_dead_one(live, words):
    before = write("a.wav", DEAD_RIGHT[:, [live, 1 - live]])
    assert words in run("fix", "a.wav", "--remove", "wiring").stderr
    assert np.array_equal(read(OUT), before[:, [live, live]])


SOUND = {
    "stereo": STEREO,
    "wide stereo": np.column_stack([MUSIC + OTHER, MUSIC - OTHER]) / 2,
    "two programmes": np.column_stack([MUSIC, 0.03 * OTHER]),
    "a few words on the right": DEAD_RIGHT + np.outer(0.2 * OTHER * (np.arange(len(MUSIC)) // RATE == 5), [0, 1]),
    "mono": song(),
    "5.1 with an empty LFE": np.column_stack([STEREO * [1, -1], MUSIC, 0 * MUSIC, STEREO]),
    "silence": np.zeros((RATE, 2)),
}


@pytest.mark.parametrize("case", SOUND)
def test_anything_else_is_left_byte_for_byte(case):
    write("a.wav", SOUND[case])
    run("fix", "a.wav", "--remove", "wiring")
    assert Path(OUT).read_bytes() == Path("a.wav").read_bytes()


def test_the_default_run_leaves_the_wiring():
    before = write("a.wav", VERTICAL_CUT)
    run("fix", "a.wav")
    assert sdr(before, read(OUT)) > 40


@pytest.mark.parametrize("mix", ["left", "right", "sum", "vertical", "best"])
@pytest.mark.parametrize("audio", [VERTICAL_CUT, DEAD_RIGHT], ids=["vertical cut", "dead"])
def test_no_mono_mix_loses_the_music_to_it(audio, mix):
    out = fix(audio, RATE, settings=Settings(remove="wiring", mono=mix)).audio[:, 0]
    assert out @ MUSIC / (MUSIC @ MUSIC) == pytest.approx(
        0.5 if mix == "vertical" and audio is DEAD_RIGHT else 1, abs=0.02
    )


def test_the_copy_has_the_repairs_of_the_live_channel_and_removed_has_only_those():
    worn = DEAD_RIGHT.copy()
    worn[:, :1] = cut(with_clicks(worn[:, :1], per_second=3)[0], [(50_000, 50_060)])
    before = write("a.wav", worn, subtype="FLOAT")
    Path("gaps.yaml").write_text("unit: samples\ngaps: [{start: 50000, end: 50060, channel: left}]\nkeep: [[0, 9000]]")
    run("fix", "a.wav", "--gaps", "gaps.yaml", "--remove", "clicks,wiring", "--removed", "r.wav")
    out = read(OUT)
    assert np.array_equal(out[:, 0], out[:, 1]) and sdr(MUSIC, out[:, 1]) > sdr(MUSIC, before[:, 0]) + 6
    assert np.allclose(read("r.wav")[:, 0], before[:, 0] - out[:, 0], atol=1e-7) and not read("r.wav")[:, 1].any()


def test_chosen_channels_are_the_pair():
    before = write("a.wav", np.column_stack([OTHER, DEAD_RIGHT[:, 1], 0 * OTHER, DEAD_RIGHT[:, 0]]))
    run("fix", "a.wav", "--remove", "wiring", "--channels", "2,4")
    assert np.array_equal(read(OUT), before[:, [0, 3, 2, 3]])
    run("report", OUT)
    before = write("b.wav", DEAD_RIGHT)
    run("fix", "b.wav", "--remove", "wiring", "--channels", "2")
    assert np.array_equal(read("b.restored.wav"), before)


def test_the_list_from_detect_gives_the_same_audio_and_no_list_rewires_sound_channels():
    before = write("a.wav", VERTICAL_CUT)
    run("detect", "a.wav", "--remove", "wiring", "-o", "found.yaml")
    run("fix", "a.wav", "--gaps", "found.yaml")
    assert "wiring" in Path("found.yaml").read_text() and np.array_equal(read(OUT), before * [1, -1])
    sound = write("b.wav", STEREO)
    assert "wiring is listed, but none was found" in run("fix", "b.wav", "--gaps", "found.yaml").stderr
    assert np.array_equal(read("b.restored.wav"), sound)


def test_survey_suggests_it_auto_does_it_and_the_output_verifies_and_reports():
    write("in/dead.wav", DEAD_RIGHT), write("in/inverted.wav", VERTICAL_CUT), write("in/sound.wav", STEREO)
    lines = map(json.loads, run("survey", "in", "--json", "-j", "1").stdout.splitlines())
    surveys = {Path(each["input"]).stem: each for each in lines}
    assert {name for name, each in surveys.items() if "wiring" in each["found"]} == {"dead", "inverted"}
    assert "silent-channel" in surveys["dead"]["faults"] and "inverted-channel" in surveys["inverted"]["faults"]
    assert "wiring" in str(surveys["dead"]["suggested"]) and surveys["dead"]["measures"]["wiring_probability"] > 0.9

    run("fix", "in", "-o", "out", "--profile", "auto", "-j", "1")
    for name in "dead", "inverted":
        assert sdr(np.column_stack([MUSIC, MUSIC]), read(f"out/{name}.wav")) > 25
    run("verify", "out", "--inputs")
    run("report", "out/inverted.wav")
    assert "right channel turned over" in Path("out/inverted.wav.report.html").read_text()


def test_an_inverted_channel_that_is_also_late_is_put_right_in_both_ways():
    bright = MUSIC + 3 * np.diff(MUSIC, prepend=0) + 0.1 * np.abs(MUSIC) * noise(len(MUSIC), 5)
    write("a.wav", 0.5 * np.column_stack([bright + HISS[0], HISS[1] - np.roll(bright, 3)]))
    run("fix", "a.wav", "--remove", "azimuth,wiring")
    assert sdr(*read(OUT).T) > 30
