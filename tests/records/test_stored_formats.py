"""Files that earlier releases stored still open."""

import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

from restore_cli.damage.entries import Shape
from restore_cli.damage.track_list import ListedTrack
from restore_cli.pipeline.finding import read_findings
from restore_cli.records.record import read_record
from restore_cli.records.repairs import read_rows
from restore_cli.report.decisions import Decision
from restore_cli.report.repaired_file import open_repaired_file
from restore_cli.review.output_list import OutputList
from tests.batch.support import statuses
from tests.review.support import reviewing
from tests.support import ROOT, names, read, record, run, sdr


def test_files_stored_in_format_1_still_open():
    shutil.copytree(ROOT / "tests" / "stored" / "format-1", ".", dirs_exist_ok=True)
    run("verify", "song.restored.wav", "--inputs")
    assert "up to date" in run("fix", "song.wav", "--gaps", "gaps.yaml", "--profile", "profile.yaml").stderr
    rows = list(read_rows(Path("song.restored.wav.repairs.csv.gz")))
    assert [(row.start, row.end, row.kind, len(row.band_db)) for row in rows] == [
        (800, 816, "missing", 7),
        (1200, 1208, "click", 7),
    ]
    run("report", "song.restored.wav")


def test_a_checked_delivery_with_its_manifest_and_wiring_still_opens():
    shutil.copytree(ROOT / "tests" / "stored" / "delivery-1", ".", dirs_exist_ok=True)
    stored = read_record(Path("out/tape.flac.json"))
    assert statuses("fix", "in", "-o", "out", "--remove", "wiring,rumble") == {"tape.flac": "current"}
    assert run("verify", "out", "--manifest", "--inputs").stdout == Path("manifest.sha256").read_bytes()
    assert len(record("out/tape.flac")["checksums"]) == 2  # the manifest was read too, as a checksum of the input
    assert stored.checksums == [f"md5:{Path('in/tape.md5').read_text()[:32]}"]
    assert (stored.empty_lists, stored.totals.searched) == (["output-sidecar"], ["rumble", "wiring"])
    assert read_findings(Path("out/tape.flac.findings.zip"))["wiring"].figures == {"wiring_probability": 1.0}
    with open_repaired_file(Path("out/tape.flac.json")) as repaired:  # the stored finding turns the channel over
        assert np.array_equal(repaired.read(0, 8000)[0].T, read("in/tape.flac")[:8000] * [1, -1])


def test_lists_that_detect_and_the_review_wrote_still_say_the_same():
    def opened(name, shape):
        return OutputList(path := ROOT / "tests" / "stored" / "decisions-1" / name, path.read_bytes(), shape)

    detected = opened("detected.gaps.yaml", Shape(44_100, 1, 44_100))
    assert list(detected.settles) == ["clicks"]
    assert detected.decisions == [Decision(*span, (1,), "click", False) for span in ((12025, 12112), (28410, 28473))]
    reviewed = opened("reviewed.gaps.yaml", Shape(8000, 2, 24_000))
    assert reviewed.settings == {"also": ("hum",), "leave": ("hiss",), "reduction": 9}
    assert reviewed.decisions == [
        Decision(300, 340, (), "missing", False),
        Decision(100, 120, (1,), "click", True),
        Decision(500, 900, (), None, True),
    ]
    assert reviewed.tracks == (ListedTrack(0, None, "Dvořák"), ListedTrack(4001, None, 'Two: "B"', "A Guest", 5))


# The folders were made by the releases themselves, from synthetic audio, with these values of --remove.
REMOVED_BY_RELEASE = {
    "0.1": "clicks,hum,hiss",
    "0.2": "clicks,hum,hiss,wow,azimuth",
    "0.3": "clicks,hum,hiss,wow,azimuth",
}
REPAIRS_IN_WORDS = {
    "noisy.flac": ("clicks", "hum at", "hiss at"),
    "reel/gap.wav": ("1 gap",),
    "wow.flac": ("wow of 0.50% at 1.30 Hz",),
    "azimuth.flac": ("azimuth of +117.9",),
}


def stored_folder(release):
    """Copy the release's `archive` and `restored` here, and return the outputs' names."""
    shutil.copytree(ROOT / "tests" / "stored" / f"folder-{release}", ".", dirs_exist_ok=True)
    for name in names():
        os.utime(name, (time.time() - 3600,) * 2)  # as after a copy to another disk, no time matches its record
    return [name for name in names("restored") if name in REPAIRS_IN_WORDS]


@pytest.mark.parametrize(("release", "count"), [("0.1", 2), ("0.2", 4), ("0.3", 4)])
def test_a_folder_of_an_earlier_release_is_current_and_verifies(release, count):
    outputs = stored_folder(release)
    audio = [Path("restored", name).read_bytes() for name in outputs]
    nightly = "fix", "archive", "-o", "restored", "--remove", REMOVED_BY_RELEASE[release], "--jobs", "1"
    assert list(statuses(*nightly).values()) == ["current"] * count
    assert f"{count} outputs: {count} match" in run("verify", "restored", "--inputs").stderr
    assert [Path("restored", name).read_bytes() for name in outputs] == audio


@pytest.mark.parametrize("release", REMOVED_BY_RELEASE)
def test_a_folder_of_an_earlier_release_is_reported(release):
    outputs = stored_folder(release)
    run("report", "restored", "--jobs", "1")
    for name in outputs:
        page = Path(f"restored/{name}.report.html").read_text()
        assert all(words in page for words in REPAIRS_IN_WORDS[name]), name
        if hiss_dbfs := record(f"restored/{name}")["totals"].get("hiss_dbfs"):
            assert f"hiss at {hiss_dbfs:.0f}" in page
        assert (", through time" in page) == (name in ("wow.flac", "azimuth.flac")), name  # the curve that was undone


@pytest.mark.parametrize("release", REMOVED_BY_RELEASE)
def test_a_folder_of_an_earlier_release_is_reviewed(release):
    outputs = stored_folder(release)
    with reviewing("restored") as review:
        assert sorted(review.rows()) == outputs
        for name in outputs:
            source, output = read(f"archive/{name}"), read(f"restored/{name}")
            before, after = review.file(name).sound(min(2, len(output) / record(f"restored/{name}")["audio"]["rate"]))
            assert np.array_equal(after, output[: len(after)]), name
            if name in ("wow.flac", "azimuth.flac"):  # "before" must be moved in time just as the output was
                assert sdr(after, before) > 45 and sdr(after, source[: len(after)]) < 25, name
            else:
                assert np.array_equal(before, source[: len(before)]), name

        noisy = review.file("noisy.flac")
        before, after = noisy.sound(3)
        assert not noisy.order("mark", what="keep", start=24_000, stop=28_000)
        previewed, kept, rest = noisy.sound(3)[1], slice(24_500, 27_500), slice(20_000)
        assert sdr(before[kept], previewed[kept]) > 60 > sdr(before[kept], after[kept])
        assert sdr(after[rest], previewed[rest]) > sdr(after[rest], before[rest]) + 15  # hum and hiss are still removed
