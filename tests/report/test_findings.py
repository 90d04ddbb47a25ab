"""The pages say what was found, how sure it is and what was left, and never pass a faulty file as sound."""

import contextlib
import csv
import os
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from restore_cli.records.record import Judgement, read_record
from tests.batch.support import with_the_clock_stopped
from tests.support import RATE, cut, follow, listed, noise, run, song, with_clicks, write


@pytest.fixture(scope="module")
def restored(tmp_path_factory):
    """A collection after `--profile auto`, with its overview and pages."""
    archive = tmp_path_factory.mktemp("collection") / "archive"
    low = signal.sosfilt(signal.butter(2, [10, 35], "bandpass", fs=RATE, output="sos"), noise((4 * RATE, 1), 1), axis=0)
    lead_in = np.vstack([np.zeros((3 * RATE, 1)), song()]) + 3e-5 * noise((7 * RATE, 1))
    for name, audio in {
        "silent.wav": np.zeros((2 * RATE, 1)),
        "clean.wav": lead_in,
        "clipped.wav": (2 * song() / np.abs(song()).max()).clip(-1, 1)[: 2 * RATE] / 2,
        "noisy.wav": song() + 0.004 * noise(low.shape) + 0.03 * low / low.std(),
        "b/arriving.wav": song(),
    }.items():
        write(archive / name, audio)
    os.truncate(archive / "b/arriving.wav", 9000)
    folder = archive.with_name("restored")
    with contextlib.chdir(archive.parent):
        run(
            "fix",
            archive,
            "-o",
            folder,
            "--profile",
            "auto",
            "--effort",
            "fast",
            "-j",
            "1",
            env=with_the_clock_stopped(),
        )
    run("report", folder, "-j", "1")
    return folder


def rows_of(folder):
    with Path(folder, "report.csv").open(encoding="utf-8-sig") as table:
        return {row["file"]: row for row in csv.DictReader(table)}


def test_a_silent_file_and_one_still_being_copied_are_not_passed(restored, visit):
    assert {name: row["state"] for name, row in rows_of(restored).items()} == {
        "b/arriving.wav": "waiting",
        "silent.wav": "unrepaired",
        "clipped.wav": "restored",
        "noisy.wav": "restored",
        "clean.wav": "unchanged",
    }
    page = visit(restored / "report.html")
    arriving, silent, *_ = page.locator("tbody tr").all_inner_texts()
    assert "still being copied" in arriving and "silent throughout" in silent and "needs a look" in silent
    follow(page.get_by_role("link", name="silent.wav"))
    assert "Silent throughout. What to do" in page.locator("#left-alone").inner_text()
    assert "no damage" not in page.locator("main").inner_text()


def test_the_overview_has_the_surveys_names_and_keeps_its_view(restored, visit):
    page = visit(restored / "report.html")
    page.get_by_role("combobox").select_option("clipping")
    page.get_by_role("searchbox").fill("clipping &")
    assert listed(page) == []
    page.get_by_role("searchbox").fill("clipping (")
    page.get_by_role("button", name="Length").click()
    follow(page.locator("td a"))
    assert "Repaired: clipping (" in page.locator(".summary").inner_text()
    follow(page.get_by_role("link", name="All files"))
    assert listed(page) == ["clipped.wav"] and page.get_by_role("searchbox").input_value() == "clipping ("
    assert page.locator("#order").inner_text() == "By Length, descending"
    page.get_by_role("button", name="Put the worst first").click()
    assert page.locator("#order").inner_text() == "Worst first"


def test_rebuilt_music_is_not_called_taken_and_a_change_has_a_plain_size(restored, visit):
    page = visit(restored / "clipped.wav.report.html")
    reading = page.locator("#reading").inner_text()
    assert "clipped peaks puts music back" in reading and "music was taken" not in reading
    facts = page.locator(".card .facts").first.inner_text()
    assert "% of full scale" in facts and "dBFS" not in facts


def test_steady_noises_share_one_card_and_have_one_level(restored, visit):
    page = visit(restored / "noisy.wav.report.html")
    (title,) = page.locator(".card h3").all_inner_texts()
    assert title.startswith("Rumble and hiss at")
    assert page.locator("main").inner_text().count("hiss at -") == 1
    assert "music was taken" in page.locator("#reading").inner_text()
    assert page.locator(".verdicts tr", has_text="hiss").inner_text().endswith("%\tRepaired")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        chosen, rest = (
            page.locator(each).evaluate("each => Number(getComputedStyle(each).backgroundColor.match(/\\d+/))")
            for each in (".switch label:has(:checked)", ".switch")
        )
        assert abs(chosen - rest) > 150


def test_the_programme_is_shown_where_it_lies(restored, visit):
    page = visit(restored / "clean.wav.report.html")
    assert "programme from 0:02." in page.locator("#programme").inner_text()
    strip, bar = (page.locator(each).bounding_box() for each in (".strip", ".strip span"))
    assert 7 * (bar["x"] - strip["x"]) / strip["width"] == pytest.approx(2.5, abs=0.5)
    assert not page.locator("#left-alone").count() and rows_of(restored)["clean.wav"]["summary"] == "no damage found"


def test_what_a_plain_run_leaves_is_listed_but_what_a_person_keeps_is_not(visit):
    music = song()[: 2 * RATE]
    write("archive/inverted.wav", np.hstack([music, -music]))
    write("archive/clean.wav", music)
    write("archive/doubtful.wav", music)
    write("archive/muted.wav", cut(song(), [(120_000, 130_000)]))
    write("archive/kept.wav", with_clicks(music)[0])
    Path("archive/kept.gaps.yaml").write_text("keep:\n- {start: 0.0, end: 1.0}\n")
    run("fix", "archive", "-o", "restored", "--remove", "clicks,dropouts", "-j", "1")
    doubtful = read_record(path := Path("restored/doubtful.wav.json"))
    doubtful.totals.judged["hum"] = Judgement(0.7, 0.9, False)
    path.write_bytes(doubtful.encode())
    run("report", "restored", "--pages", "3", "-j", "1")
    rows = rows_of("restored")
    assert [name for name, row in rows.items() if row["state"] == "unrepaired"] == [
        "doubtful.wav",
        "inverted.wav",
        "muted.wav",
    ]
    assert rows["kept.wav"]["state"] == "restored" and "1 place left alone" in rows["muted.wav"]["summary"]
    assert rows["clean.wav"]["summary"] == "no dropouts or clicks found (nothing else was looked for)"
    assert "--remove wiring" in visit("restored/inverted.wav.report.html").locator("#left-alone").inner_text()
    findings = visit("restored/doubtful.wav.report.html").locator("#findings").inner_text()
    assert "hum\t70%\tLeft alone: a repair needs 90%" in findings and "Not looked for: clipping, rumble" in findings
