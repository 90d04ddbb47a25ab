"""Files that earlier releases stored still open."""

import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

from restore_cli.records.repairs import read_rows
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


# The folders were made by releases 0.1 and 0.2 themselves, from synthetic audio, with these values of --remove.
REMOVED_BY_RELEASE = {"0.1": "clicks,hum,hiss", "0.2": "clicks,hum,hiss,wow,azimuth"}
REPAIRS_IN_WORDS = {
    "noisy.flac": ("clicks", "hum at", "hiss at -49"),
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


@pytest.mark.parametrize(("release", "count"), [("0.1", 2), ("0.2", 4)])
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
