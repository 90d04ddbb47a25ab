"""Findings are searched for once, stored beside the record, and read by reports and the review."""

import json
import shutil
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from restore_cli import fix_file
from restore_cli.basics.errors import RestoreError
from restore_cli.pipeline import driver
from restore_cli.pipeline.finding import read_findings
from restore_cli.report.repaired_file import open_repaired_file
from restore_cli.stages.hum.stored import PlacedHum
from restore_cli.stages.wow import work as wow
from tests.support import RATE, ROOT, mains, names, noise, record, run, sdr, song, with_clicks, write


def wobbling_tone(rate=12_000):
    time = np.arange(4 * rate) / rate
    return 0.3 * np.sin(2 * np.pi * 3150 * (time + 0.003 * np.sin(2 * np.pi * time) / (2 * np.pi)))


def test_the_stored_hum_is_the_hum_that_was_added():
    truth = np.tile(song(), (2, 1))
    hum = mains(len(truth), 50)
    write("a.wav", truth + hum)
    run("fix", "a.wav", "--remove", "hum")
    assert record("a.restored.wav")["findings"]["path"] == "a.restored.wav.findings.zip"
    (name, finding), *others = read_findings(Path("a.restored.wav.findings.zip")).items()
    ((_, arrays),) = finding.arrays.get()
    assert (name, others) == ("hum", []) and finding.figures["hum_hz"] == pytest.approx(50, abs=0.05)
    assert sdr(hum[:, 0], PlacedHum.from_arrays(*arrays).hum.waveform(len(hum), RATE)) > 15


def test_a_run_that_leaves_nothing_to_store_takes_away_the_old_findings():
    write("a.wav", wobbling_tone(), 12_000)
    run("fix", "a.wav", "--remove", "wow")
    assert "a.restored.wav.findings.zip" in names()
    run("fix", "a.wav", "--remove", "none")
    assert "a.restored.wav.findings.zip" not in names()


def test_a_report_lines_up_with_the_output_though_the_estimator_has_changed(monkeypatch):
    write("a.wav", wobbling_tone(), 12_000, "PCM_24")
    run("fix", "a.wav", "--remove", "wow")
    monkeypatch.setattr(wow, "measure_wow", lambda *_: pytest.fail("wow was estimated again"))
    with open_repaired_file(Path("a.restored.wav.json")) as repaired:
        before, after = repaired.read(0, repaired.after.frames)
        assert sdr(after, before) > 100 and sdr(after, repaired.original.read(0, repaired.after.frames)) < 10


def test_altered_findings_fail_verify_and_are_made_again():
    write("a.wav", wobbling_tone(), 12_000)
    run("fix", "a.wav", "--remove", "wow")
    path = Path("a.restored.wav.findings.zip")
    stored = path.read_bytes()
    path.write_bytes(stored[:-9])
    run("verify", "a.restored.wav", status=1)
    assert "run restore fix again" in run("report", "a.restored.wav", status=1).stderr
    run("fix", "a.wav", "--remove", "wow")
    assert path.read_bytes() == stored


def test_auto_searches_for_each_kind_once(monkeypatch):
    truth = np.tile(song(), (2, 1))
    write("a.wav", with_clicks(truth + mains(len(truth), 50) + 0.003 * noise(truth.shape))[0])
    searches, real = Counter(), driver.load_work

    def counting(stage):
        work = real(stage)
        find = work.find and (lambda *given: searches.update([stage.name]) or work.find(*given))
        return type(work)(find, work.apply, work.disturbance)

    monkeypatch.setattr(driver, "load_work", counting)
    assert fix_file("a.wav", profile="auto").record.settings["remove"] == ["clicks", "hum", "hiss"]
    assert set(searches.values()) == {1} and {"clicks", "hum", "hiss", "wow"} <= set(searches)


def test_survey_detect_a_dry_run_and_auto_agree():
    truth = np.tile(song(), (2, 1))
    write("a.wav", with_clicks(truth + mains(len(truth), 60))[0])
    found = json.loads(run("survey", "a.wav", "--json").stdout)["found"]
    planned = json.loads(run("fix", "a.wav", "--profile", "auto", "--dry-run", "--json").stdout)
    listed = run("detect", "a.wav", "--profile", "auto").stdout.decode()
    run("fix", "a.wav", "--profile", "auto")
    done = record("a.restored.wav")
    assert found == done["settings"]["remove"] == ["clicks", "hum"] and "settles: [clicks, hum]" in listed
    assert planned["totals"]["repairs"] == done["totals"]["repairs"]
    assert listed.count("kind: click") == done["totals"]["repairs"]["click"]


def test_findings_stored_in_format_1_still_open():
    shutil.copytree(ROOT / "tests" / "stored" / "findings-1", ".", dirs_exist_ok=True)
    run("verify", "reel.restored.wav", "--inputs")
    findings = read_findings(Path("reel.restored.wav.findings.zip"))
    assert {"hum", "hiss", "wow"} <= set(findings)
    assert findings["wow"].figures["wow_hz"] == pytest.approx(1.3, abs=0.05)
    run("report", "reel.restored.wav")
    assert "Wow: the error in speed" in Path("reel.restored.wav.report.html").read_text()


@pytest.mark.parametrize(
    ("figure", "header"),
    [
        ('"fifty"', "{}"),
        ("50", "{'descr': '<f8"),
        ("50", str({"descr": "<f8", "fortran_order": False, "shape": (2**58,)})),
    ],
)
def test_damaged_findings_are_refused_by_name(figure, header):
    with zipfile.ZipFile("a.zip", "w") as archive:
        stage = f'{{"figures": {{"hum_hz": {figure}}}, "notes": [], "entries": [[0, 9, 1]]}}'
        archive.writestr("findings.json", f'{{"format": 1, "stages": {{"hum": {stage}}}}}')
        archive.writestr("hum.npy", b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode())
    with pytest.raises(RestoreError, match=r"a\.zip cannot be read"):
        read_findings(Path("a.zip"))
