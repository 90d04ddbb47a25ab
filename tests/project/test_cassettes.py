"""The walk-through in docs/cassettes.md, followed to the letter."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import wavinfo

from tests.formats import heard, metered, probed
from tests.project.manual import as_cron, follow, page
from tests.support import SAMPLES, needs, read, record, sdr

ONE_SIDE, BOX = page("cassettes.md").split("## A whole box")
SIDES = ("box-12/c001-a", "box-12/c001-b")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", BOX, re.DOTALL | re.MULTILINE)


def times():
    return {path.as_posix(): path.stat().st_mtime_ns for path in Path().glob("*/box-12/c001-?.???")}


def test_one_side_is_repaired_and_what_was_removed_is_not_its_sound():
    shutil.copy2(SAMPLES / "side.wav", "tape.wav")
    follow(ONE_SIDE)
    truth, worn = read(SAMPLES / "song.clean.wav"), read("tape.wav")
    assert sdr(truth, worn - read("tape.removed.wav")) > sdr(truth, worn) + 2


@needs("ffmpeg")
@needs("sha256sum")
def test_a_box_of_cassettes_gets_preservation_and_access_copies():
    Path("archive/box-12").mkdir(parents=True)
    for side in SIDES:
        shutil.copy2(SAMPLES / "side.wav", f"archive/{side}.wav")
    follow(BOX)
    jobs = [line.split(maxsplit=5)[5] for line in blocks("cron")[0].splitlines()]

    transfer, truth = read(SAMPLES / "side.wav"), read(SAMPLES / "song.clean.wav")
    assert all(np.array_equal(read(f"preservation/{side}.wav"), transfer) for side in SIDES)
    first, second = (wavinfo.WavInfoReader(f"preservation/{side}.wav", info_encoding="utf-8") for side in SIDES)
    assert (first.bext.originator_ref, first.bext.originator_date) == ("RSA-C001-A", "2026-11-03")
    assert first.bext.originator == second.bext.originator == first.info.archival_location
    assert first.bext.coding_history.splitlines() == [
        "A=ANALOGUE,M=mono,T=Nakamichi Dragon; type I cassette; no Dolby",
        "A=PCM,F=44100,W=16,M=mono,T=input of restore",
    ]

    copy = f"access/{SIDES[0]}.m4a"
    tags, audio = probed(copy)[1], heard(copy, 1)
    assert tags["title"] == first.info.title == "Interview with Zoë Adler, side A"
    assert (tags["album"], tags["date"]) == ("Riverside oral histories", "1987-06-21")
    assert metered(copy)[0] == pytest.approx(-18, abs=0.3) and np.abs(audio).max() <= 1
    assert sdr(truth, audio * np.vdot(truth, truth) / np.vdot(truth, audio)) > sdr(truth, transfer) + 2

    before, made = times(), record(f"preservation/{SIDES[0]}.wav")["created"]
    Path(f"archive/{SIDES[1]}.gaps.yaml").write_text("tags:\n  title: Side B\n")
    assert [as_cron(job) for job in jobs + blocks("sh")] == [(0, "")] * 4
    redone = {name for name, time in times().items() if time != before[name]}
    assert redone == {f"preservation/{SIDES[1]}.wav", f"access/{SIDES[1]}.m4a"}
    assert record(f"preservation/{SIDES[0]}.wav")["created"] == made

    with Path(f"preservation/{SIDES[0]}.wav").open("r+b") as file:
        file.seek(5000)
        file.write(b"rot")
    for status, mail in map(as_cron, (jobs[2], *blocks("sh"))):
        assert status == 1 and "c001-a.wav" in mail and "c001-b.wav" not in mail
