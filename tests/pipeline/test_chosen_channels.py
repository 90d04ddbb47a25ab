"""The setting `channels`: the chosen ones are restored as if the file had no others."""

from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from restore_cli import Gap, Settings, UsageError, find_damage, fix
from restore_cli.records.repairs import read_rows
from tests.support import RATE, chord, cut, mains, noise, read, record, run, sdr, song, with_clicks, write


def timecode(frames):
    """Biphase marks: all steps and flat tops, which pass for clicks and clipping."""
    halves = np.ones(frames // 11 + 1, int)
    halves[1::2] = noise(len(halves) // 2) > 0
    return np.repeat(np.cumsum(halves) % 2 - 0.5, 11)[:frames, None]


def test_a_timecode_track_comes_back_and_spoils_nothing():
    truth = song()[: 3 * RATE]
    worn = with_clicks(truth + mains(len(truth), 50) + 1e-3 * noise(truth.shape))[0]
    before = write("in/both.wav", np.hstack([timecode(len(worn)), worn]), subtype="PCM_24")
    write("in/alone.wav", worn, subtype="PCM_24")
    Path("in/both.gaps.yaml").write_text("settings: {channels: right}")
    run("fix", "in", "-o", "out", "--remove", "all", "--jobs", "1")
    after, alone = read("out/both.wav"), read("out/alone.wav")
    assert np.array_equal(after[:, 0], before[:, 0]) and np.array_equal(after[:, 1:], alone)
    assert sdr(truth, alone) > sdr(truth, worn) + 6 and "hum" in record("out/both.wav")["totals"]["repairs"]
    assert {row.channel for row in read_rows(Path("out/both.wav.repairs.csv.gz"))} == {1}
    listed = run("detect", "in/both.wav", "--channels", "2").stdout
    assert b"channel: 2" in listed and b"channel: 1" not in listed


def test_azimuth_moves_the_second_chosen_channel_and_the_report_follows():
    music = song() + 1e-4 * noise(song().shape)
    late = signal.resample_poly(np.roll(signal.resample_poly(music, 4, 1), 9), 1, 4)
    before = write("tape.wav", np.hstack([music, timecode(len(music)), late]))
    run("fix", "tape.wav", "--remove", "azimuth", "--channels", "1", "--channels", "3", "--jobs", "1")
    after = read("tape.restored.wav")
    assert np.array_equal(after[:, :2], before[:, :2])
    assert sdr(after[:, 0], after[:, 2]) > sdr(before[:, 0], before[:, 2]) + 15
    assert record("tape.restored.wav")["totals"]["azimuth_us"] == pytest.approx(51, abs=2)
    run("report", "tape.restored.wav", "--jobs", "1")


def test_wow_is_undone_in_the_chosen_channel_alone():
    time = np.arange(6 * 16000)[:, None] / 16000
    tone = 0.3 * np.sin(2 * np.pi * 3150 * (time + 0.003 / (2 * np.pi) * np.sin(2 * np.pi * time)))
    audio = np.hstack([timecode(len(tone)), tone])
    result = fix(audio, 16000, settings=Settings(remove="wow", channels=[2]))
    assert result.totals.wow_percent == pytest.approx(0.3, abs=0.03)
    assert np.array_equal(result.audio[:, 0], audio[:, 0])
    assert np.array_equal(result.audio[:, 1:], fix(tone, 16000, settings=Settings(remove="wow")).audio)


def test_lists_count_in_the_whole_recording():
    truth, gaps = chord(0.3, channels=3), [(3000, 3050), (9000, 9050)]
    broken, settings = cut(truth, gaps), Settings(channels="2-3", method="gibbs", effort="fast")
    broken[100, 0] = np.nan
    result = fix(broken, RATE, gaps=gaps, keep=[Gap(8000, 10000, 3)], settings=settings)
    assert np.array_equal(result.audio[:, 0], broken[:, 0], equal_nan=True) and not result.audio[9000:9050, 2].any()
    assert sdr(truth[:, 1], result.audio[:, 1]) > 50 and [span.channel for span in result.left_alone] == [3]
    assert list(result.spread[3020] > 0) == [False, True, True] and "was left" not in result.notes[0]
    assert "listed in others was left" in fix(broken, RATE, gaps=[Gap(3000, 3050, 1)], settings=settings).notes[0]
    assert {gap.channel for gap in find_damage(with_clicks(truth)[0], RATE, settings=settings)} == {2, 3}


def test_a_hole_is_no_less_a_hole_for_the_timecode_beside_it():
    write("a.wav", np.hstack([cut(chord(1.0), [(RATE * 3 // 10, RATE * 6 // 10)]), timecode(RATE)]))
    Path("labels.txt").write_text("0.3\t0.6\tsecond verse\n")
    assert (
        "1 gap, with synthesised sound" in run("fix", "a.wav", "--gaps", "labels.txt", "--channels", "1", "-n").stderr
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"channels": "1,3"}, "there is no channel 3; the audio has 2"),
        ({"channels": [0]}, "'0' is not left, right, all or a number from 1"),
        ({"channels": ""}, "'' is not left"),
        ({"channels": "left", "mono": "sum"}, "give --mono left or right"),
        ({"channels": "left", "loudness": -18}, "or give --loudness none"),
    ],
)
def test_what_makes_no_sense_is_refused(settings, words):
    with pytest.raises(UsageError, match=words):
        fix(chord(0.1, channels=2), RATE, settings=Settings(**settings))


def test_a_list_spares_its_file_what_the_command_asks_for():
    before = write("a.wav", chord(0.5, channels=2))
    Path("a.gaps.yaml").write_text("settings: {channels: all, mono: none, loudness: null}")
    said = run("fix", "a.wav", "--channels", "1", "--mono", "left", "--loudness", "-18").stderr
    assert "command: --channels all --mono none --loudness none" in said and np.array_equal(
        read("a.restored.wav"), before
    )
