"""The table of stages, the driver, and what holds for every kind of damage."""

import base64
import csv
import io
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from restore_cli import Gap, Settings, find_damage, fix
from restore_cli.pipeline.layer import Layer
from restore_cli.records.repairs import read_rows
from tests.support import RATE, ROOT, chord, cut, noise, read, record, run, sdr, song, with_clicks, write, write_gaps


@pytest.fixture(scope="module")
def with_toys(tmp_path_factory):
    """An environment whose `restore` has one more stage and one more transform, each by one entry in its table."""
    site = tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "restore_cli", site / "restore_cli")
    for table, toy, entry in (("stages", "offset", "STAGE"), ("transforms", "halve", "TRANSFORM")):
        folder = site / "restore_cli" / table
        shutil.copytree(ROOT / "tests" / "toys" / toy, folder / toy)
        text = (folder / "__init__.py").read_text().replace("\n)\n", f"\n    {toy}.{entry},\n)\n", 1)
        (folder / "__init__.py").write_text(f"from restore_cli.{table} import {toy}\n{text}")
    return os.environ | {"PYTHONPATH": str(site)}


def test_a_new_stage_shows_in_the_command_the_record_and_the_reports(with_toys):
    truth = chord()
    write("in/a.wav", truth + 0.25)
    helped = run("fix", "--help", env=with_toys).stdout.decode()
    assert "--least-offset" in helped and re.search(r"any\s+of[\w\s,]+,\s+offset\b", helped)
    said = run("fix", "in", "-o", "out", "-v", "--remove", "offset", "--least-offset", "0.2", env=with_toys).stderr
    assert "offset of 0.25" in said and sdr(truth, read("out/a.wav")) > 40
    stored = record("out/a.wav")
    assert stored["settings"]["least_offset"] == 0.2
    assert (stored["totals"]["repairs"], stored["totals"]["offset_level"]) == ({"offset": 1}, 0.25)

    run("report", "out", env=with_toys)
    page = Path("out/a.wav.report.html").read_text()
    assert "<strong>offset of 0.25</strong>" in page and "Offset at 0:00.5" in page
    with Path("out/report.csv").open(encoding="utf-8-sig") as table:
        assert next(csv.DictReader(table))["offset_level"] == "0.25"

    run("detect", "in/a.wav", "--remove", "offset", "-o", "found.yaml", env=with_toys)
    run("fix", "in/a.wav", "--gaps", "found.yaml", "-o", "listed.wav", env=with_toys)
    assert np.array_equal(read("listed.wav"), read("out/a.wav"))


def test_a_new_transform_may_change_the_rate_and_length(with_toys):
    write("a.wav", cut(chord(2, channels=2), [(60_000, 60_400)]))
    write_gaps([(60_000, 60_400)])
    run("fix", "a.wav", "--gaps", "gaps.yaml", "-o", "plain.wav")
    both = "--halve-from", "20000", "--mono", "left"
    said = run("fix", "a.wav", "--gaps", "gaps.yaml", "-o", "half.wav", *both, env=with_toys).stderr
    assert "halved" in said and soundfile.info("half.wav").samplerate == RATE // 2
    assert np.abs(read("half.wav") - read("plain.wav")[20_000::2, :1]).max() <= 2**-15
    assert record("half.wav")["totals"]["transformed"] == {"rate": RATE // 2, "channels": 1, "frames": 34_100}

    run("report", "half.wav", env=with_toys)
    page = Path("half.wav.report.html").read_text()
    assert "Gap at 0:01.360" in page
    excerpt = re.search('data-sound="removed" src="data:audio/flac;base64,([^"]+)', page)[1]
    removed, rate = soundfile.read(io.BytesIO(base64.b64decode(excerpt)))
    assert np.flatnonzero(removed)[[0, -1]] - 0.8 * rate == pytest.approx([0, 199], abs=2)


def test_a_keep_entry_with_a_kind_holds_back_only_that_kind():
    hissing = song() + 0.004 * noise(song().shape)
    worn, places = with_clicks(hissing, per_second=5, size=0.5)
    before, start = write("a.wav", worn), places[7]
    Path("keep.yaml").write_text(f"unit: samples\nkeep:\n- {{start: {start - 3000}, length: 6000, kind: click}}\n")
    run("fix", "a.wav", "--remove", "clicks,hiss", "--gaps", "keep.yaml")
    out, click, beside = read("a.restored.wav"), slice(start, start + 40), slice(start + 500, start + 2500)
    assert np.abs(out - song())[click].max() > 0.5 * np.abs(worn - hissing)[click].max()
    assert sdr(song()[beside], out[beside]) > sdr(song()[beside], before[beside]) + 2
    repaired = [row.start for row in read_rows(Path("a.restored.wav.repairs.csv.gz")) if row.kind == "click"]
    assert [min(abs(place - np.array(repaired))) < 50 for place in places[6:9]] == [True, False, True]

    kept = Gap(start - 3000, start + 3000, None, "hiss")
    out = fix(before, RATE, keep=[kept], settings=Settings(remove="clicks,hiss")).audio
    assert np.array_equal(out[beside], before[beside])
    assert sdr(hissing[click], out[click]) > sdr(hissing[click], before[click]) + 10


@pytest.mark.parametrize("length", [400, 8000], ids=["estimated", "synthesised"])
@pytest.mark.parametrize(("kind", "is_held"), [(None, True), ("missing", True), ("click", False)])
def test_a_gap_is_filled_up_to_a_keep_stretch_of_its_kind(length, kind, is_held):
    middle, end = 20_000 + length // 2, 20_000 + length
    out = fix(cut(chord(), [(20_000, end)]), RATE, gaps=[(20_000, end)], keep=[Gap(middle, 40_000, None, kind)]).audio
    assert out[20_000:middle].all() and out[middle:end].any() != is_held


def test_a_dry_run_counts_as_the_real_run_does():
    write("a.wav", chord(9, channels=2, floor=0.003).clip(-0.2, 0.2))
    Path("list.yaml").write_text(
        """gaps:
- [0.5, 0.51]
- [1.0, 1.01]
- [1.5, 1.7]
- [2.0, 2.2]
- {start: 2.2, end: 2.21, kind: dropout}
- {start: 3.0, end: 3.25, kind: click, channel: 1}
- {start: 3.5, end: 3.7, kind: thump}
- {start: 4.0, end: 4.1, kind: clipped}
- {start: 4.0, end: 5.0, kind: hum}
- [6.0, 8.5]
keep:
- [0.9, 1.8]
- {start: 3.9, end: 4.2, kind: clipped, channel: 2}
"""
    )
    planned, done = (
        json.loads(run("fix", "a.wav", "--gaps", "list.yaml", "--effort", "fast", "--json", *flag, status=1).stdout)
        for flag in (["--dry-run"], [])
    )
    assert done["totals"]["repairs"] == {"missing": 4, "click": 5, "thump": 2, "clipped": 1}
    assert (done["totals"]["synthesised"], done["totals"]["unrepaired"], len(done["left_alone"])) == (2, 2, 7)
    assert planned["totals"] == done["totals"] | {"changed_samples": 0, "removed_dbfs": None}
    assert sorted(map(str, planned["left_alone"])) == sorted(map(str, done["left_alone"]))
    assert planned["notes"] == done["notes"]


def test_finding_repairs_only_what_a_later_stage_looks_at(monkeypatch):
    repaired, real = [], Layer.replace
    monkeypatch.setattr(Layer, "replace", lambda layer, change: repaired.append(change) or real(layer, change))
    worn = with_clicks(chord(floor=0.003))[0]
    assert find_damage(worn, RATE, settings=Settings(remove="dropouts,clicks")) and not repaired
    assert find_damage(worn, RATE, settings=Settings(remove="clicks,hiss")) and repaired


def test_a_found_silence_is_left_until_a_person_lists_it():
    silence = slice(2 * RATE, 2 * RATE + 17_640)
    before = write("a.wav", cut(np.insert(song(), [silence.start] * 17_640, 0, axis=0), [(30_000, 30_300)]))
    said = run("fix", "a.wav", "--profile", "tape").stderr
    assert "the silence at 0:02.000" in said and "1 dropout" in said
    assert not read("a.restored.wav")[silence].any()
    assert [span["start"] for span in record("a.restored.wav")["left_alone"]] == [silence.start]
    assert ("found-silence", "unlisted") in [row[3:5] for row in read_rows(Path("a.restored.wav.repairs.csv.gz"))]

    found = find_damage(before, RATE, settings=Settings(remove="dropouts"))
    assert not fix(before, RATE, gaps=found).audio[silence].any()
    for kind in ("missing", "dropout"):
        result = fix(before, RATE, gaps=[found[-1]._replace(kind=kind)], settings=Settings(remove="dropouts"))
        assert result.totals.synthesised == 1 and result.audio[silence].std() > 0.01 and not result.left_alone


def test_a_long_run_of_corrupt_samples_is_synthesised_only_if_listed():
    broken = cut(chord(), [(10_000, 20_000)], np.nan)
    left = fix(broken, RATE)
    assert np.array_equal(left.audio, broken, equal_nan=True) and left.totals.unrepaired == 1
    listed = fix(broken, RATE, gaps=[(10_000, 19_900)])
    assert np.isfinite(listed.audio).all() and listed.totals.repairs == {"missing": 1}
