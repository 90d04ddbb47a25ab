"""`restore compare`, which scores the engines."""

import json

import numpy as np
import pytest

from restore_cli.engines import ENGINES
from tests.support import RATE, SAMPLES, chord, cut, names, noise, read, run, sdr, write, write_gaps

GAPS = [(9000, 9200), (30_000, 30_020)]


def rows_of(*words, status=0):
    done = run("compare", *words, "--json", status=status)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def test_compare_scores_every_engine():
    write_gaps([(60_000, 60_100)])
    lines = run("compare", SAMPLES / "song.clean.wav", "--gaps", "gaps.yaml", "--json").stdout.splitlines()
    scores = [json.loads(line) for line in lines]
    assert [score["method"] for score in scores] == list(ENGINES)
    assert all(score["sdr_db"] > 15 and abs(score["energy_index_db"]) < 1 and score["trials"] == 2 for score in scores)


def test_with_a_reference_each_gap_is_scored_as_fix_would_fill_it():
    truth = write("clean.wav", chord(channels=2, floor=0.003), subtype="DOUBLE")
    write("in.wav", cut(truth, GAPS), subtype="DOUBLE")
    write_gaps(GAPS)
    rows, _ = rows_of("in.wav", "--gaps", "gaps.yaml", "--reference", "clean.wav")
    assert names() == ["clean.wav", "gaps.yaml", "in.wav"] and len(rows) == 5 * len(ENGINES)
    run("fix", "in.wav", "--gaps", "gaps.yaml", "--method", "em", "-o", "out.wav")
    out, (*gaps, total) = read("out.wav"), (row for row in rows if row["method"] == "em")
    for row in gaps:
        true, fill = (x[row["start"] : row["end"], row["channel"] - 1] for x in (truth, out))
        assert row["sdr_db"] == pytest.approx(sdr(true, fill), abs=0.01) and row["milliseconds"] > 0
        assert row["energy_index_db"] == pytest.approx(10 * np.log10(fill @ fill / (true @ true)), abs=0.01)
    inside = cut(np.zeros(truth.shape, bool), GAPS, True)
    assert total["sdr_db"] == pytest.approx(sdr(truth[inside], out[inside]), abs=0.01)
    assert total["mean_sdr_db"] == pytest.approx(np.mean([row["sdr_db"] for row in gaps]), abs=0.01)
    assert (total["row"], total["gaps"], total["input_sdr_db"]) == ("file", 4, 0)
    table = run("compare", "in.wav", "--gaps", "gaps.yaml", "--reference", "clean.wav").stderr
    assert "Totals of 4 gaps" in table and f"{total['sdr_db']:.1f} dB" in table


def test_a_mask_of_clicks_is_scored_as_clicks():
    truth = write("clean.wav", 0.1 * noise((RATE, 1)))
    mask = cut(np.zeros(truth.shape, bool), GAPS, True)
    write("in.wav", truth + 0.02 * mask * noise(truth.shape, 1))
    np.save("mask.npy", mask)
    missing, clicks = (
        rows_of("in.wav", "--mask", "mask.npy", "--reference", "clean.wav", "--kind", kind)[0][-1]
        for kind in ("missing", "click")
    )
    assert missing["sdr_db"] < 2 and clicks["sdr_db"] > 4 and clicks["input_sdr_db"] == pytest.approx(14, abs=1)


def test_a_folder_is_scored_file_by_file_and_in_total():
    for seed, name in enumerate(("a", "disc/b", "lonely", "unlisted")):
        truth = chord(seed=seed)
        write(f"in/{name}.wav", cut(truth, GAPS))
        if name != "lonely":
            write(f"clean/{name}.flac", truth)
    write_gaps(GAPS, "in/a.gaps.yaml")
    write_gaps(GAPS, "in/lonely.gaps.yaml")
    np.save("in/disc/b.mask.npy", cut(np.zeros(RATE, bool), GAPS, True))
    rows, messages = rows_of("in", "--reference", "clean", status=1)
    totals = [(row["row"], row["input"], row["gaps"]) for row in rows if row["method"] == "ml" and "gaps" in row]
    assert totals == [("file", "in/a.wav", 2), ("file", "in/disc/b.wav", 2), ("total", None, 4)]
    assert "failed: in/lonely.wav: clean has no files named like it" in messages and "unlisted.wav: skipped" in messages


def test_a_wrong_reference_is_named():
    truth = write("in.wav", 0.1 * noise((RATE, 1)))
    write_gaps(GAPS[1:])
    write("short.wav", truth[:-1])
    write("late.wav", np.roll(truth, 5))
    words = "compare", "in.wav", "--gaps", "gaps.yaml", "--reference"
    assert "--reference short.wav has 44100 Hz, 1 ch, 44,099 frames" in run(*words, "short.wav", status=2).stderr
    assert "no such file" in run(*words, "none.wav", status=2).stderr
    assert "two files or two folders" in run(*words, ".", status=2).stderr
    assert "is late.wav its true original?" in run(*words, "late.wav").stderr
