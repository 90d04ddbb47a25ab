"""The review's server: who may use it, what it plays, and what a save leaves on the disk."""

import os
import shutil
import socket
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

from restore_cli import fix_file
from restore_cli.basics.errors import RestoreError
from restore_cli.batch.staging import Staging
from restore_cli.damage.track_list import ListedTrack
from restore_cli.report.decisions import Decision
from restore_cli.review.draft import Draft
from restore_cli.review.open_output import OpenOutput
from restore_cli.review.reviewed import is_reviewed
from restore_cli.review.saving import save
from restore_cli.review.session import ReviewSession
from restore_cli.review.stored_drafts import read_drafts
from tests.review.support import fetch, reviewing
from tests.support import RATE, ROOT, chord, names, noise, read, run, sdr, song, wait_for, with_clicks, write

NIGHTLY = ("fix", "archive", "-o", "restored", "--jobs", "1")
OWN_SETTINGS = {
    "disc.wav": "{mono: sum, speed: 1.25, rate: 32000, eq: 'riaa:columbia-lp', loudness: -42, bits: float}",
    "hissy.wav": "{remove: [clicks, hiss], effort: fast, noise_from: 0-0.5}",
    "timecode.wav": "{channels: 1}",
}


def worn(seconds=1.0, rate=RATE, **options):
    return with_clicks(chord(seconds, rate, **options), rate, per_second=5)[0]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One run and one server for all, since each test has a file of its own."""
    folder = tmp_path_factory.mktemp("review")
    files = dict.fromkeys(("locked.wav", "edited.wav", "failing.wav", "marked.wav"), (worn(), RATE))
    files["disc.wav"] = worn(2, channels=2), RATE
    late = np.vstack([np.zeros((RATE // 2, 1)), song()[: RATE * 3 // 2]])
    files["hissy.wav"] = with_clicks(late + 0.003 * noise(late.shape), per_second=5)[0], RATE
    files["long.wav"], files["many.wav"] = (worn(18, 8000, channels=2), 8000), (worn(0.5, 192_000, channels=3), 192_000)
    files["timecode.wav"] = np.hstack([worn(), 0.5 * np.sign(noise((RATE, 1)))]), RATE
    files["stopped.wav"] = worn(9, 8000), 8000
    for name, (audio, rate) in files.items():
        write(folder / "archive" / name, audio, rate)
    for name, settings in OWN_SETTINGS.items():
        (folder / "archive" / f"{name}.gaps.yaml").write_text(f"settings: {settings}\n")
    run(*NIGHTLY, cwd=folder)
    with reviewing("restored", cwd=folder) as review:
        yield folder, review


@pytest.fixture
def review(served, monkeypatch, _in_an_empty_folder):
    monkeypatch.chdir(served[0])
    return served[1]


def undo_first(file, **place):
    row = file.ask("repairs", order="size", **place)["rows"][0]
    assert not file.order("add", **row["undo"])
    return row


def test_only_its_own_page_with_the_token_is_answered(review):
    file, place = review.file("marked.wav").address, urlsplit(review.address)
    assert place.hostname == "127.0.0.1" and "default-src 'none'" in fetch(file).headers["Content-Security-Policy"]
    assert fetch(file + "state", Origin=f"http://{place.netloc}").status == 200
    assert fetch(file + "state", Host=f"localhost:{place.port}").status == 200
    assert (
        fetch(file.replace(place.path, "/")).status
        == fetch(file.replace(place.path, "/x" + place.path[2:] + "x")).status
        == 403
    )
    assert fetch(file + "state", Host=f"other.invalid:{place.port}").status == 403
    for origin in ("http://other.invalid", "null", "http://127.0.0.1:1"):
        assert fetch(file + "mark_reviewed", b'{"is_reviewed": true}', Origin=origin).status == 403
    for path in ("files/marked.wav/state", "files/..%2Farchive%2Fmarked.wav/state", "static/..%2Fguard.py"):
        assert fetch(review.address + path).status == 404
    for question in ("sound?number=-1", "sound?number=0&channel=1", "waveform?start=0&stop=99999&columns=9"):
        assert fetch(file + question).status == 400


def test_a_transformed_output_is_heard_at_its_input_level_and_listed_in_its_input_time(review):
    file = review.file("disc.wav")
    before, after = file.sound(1.5)
    assert sdr(before, after) > 15 and after.std() > 2 * read("restored/disc.wav").std()
    row = undo_first(file)
    assert row["start"] == pytest.approx(row["undo"]["start"] * 32_000 / RATE / 1.25, abs=1)
    assert not file.order("mark", what="keep", start=32_000, stop=38_400)
    assert file.ask("decisions", near=0)["rows"][0]["time"] == "0:01.250"
    previewed, near = file.sound(1.5)[1], slice(row["start"], row["stop"])
    assert sdr(before[near], previewed[near]) > 40 > sdr(before[near], after[near])
    assert not file.save() and sdr(file.sound(1.5)[1], previewed) > 60


def test_an_undo_under_hiss_removal_is_previewed_as_it_is_saved(review):
    file = review.file("hissy.wav")
    after = file.sound(2)[1]
    undo_first(file)
    previewed = file.sound(2)[1]
    assert not file.save() and sdr((saved := file.sound(2)[1]) - after, previewed - after) > 20
    assert not file.order("try_setting", name="reduction", value=4)
    before, previewed = file.sound(2)
    assert not file.save() and sdr(before - file.sound(2)[1], before - previewed) > 20 > sdr(
        before - saved, before - previewed
    )


def test_previews_join_across_cells_and_a_mark_takes_one_channel(review):
    file, source = review.file("long.wav"), read("archive/long.wav")
    assert not file.order("mark", what="undo", start=56_000, stop=72_000, channel=1)
    assert "take that back first" in file.order("mark", what="click", start=64_000, stop=64_010)
    assert "cannot be filled" in file.order("mark", what="gap", start=0, stop=17_000)
    assert not file.order("mark", what="click", start=130_000, stop=130_010)
    assert not file.order("try_setting", name="sensitivity", value=0.6)
    previewed = file.sound(18)[1]
    assert not file.save()
    saved, kept = read("restored/long.wav"), slice(56_000, 72_000)
    assert np.array_equal(saved[kept, 1], source[kept, 1]) and not np.array_equal(saved[kept, 0], source[kept, 0])
    assert sdr(source - saved, source - previewed) > 30
    assert not file.order("try_setting", name="sensitivity") and not file.save()
    assert "sensitivity" not in Path("restored/long.wav.gaps.yaml").read_text()


def test_many_channels_at_a_high_rate_are_mixed_and_resampled_for_playing(review):
    file = review.file("many.wav")
    assert file.ask("state")["sound"]["rate"] == 48_000
    assert sdr(read("restored/many.wav").mean(axis=1)[::4], file.sound(0.5)[1, :, 0]) > 30
    lows, highs = file.ask("waveform", start=0, stop=96_000, columns=10, channel=2)["lanes"][0][0]
    columns = read("archive/many.wav")[:, 2].reshape(10, -1)
    assert np.allclose([lows, highs], [columns.min(axis=1), columns.max(axis=1)], atol=1e-7)


def test_a_save_that_meets_another_run_changes_nothing_and_can_be_repeated(review):
    file, first = review.file("locked.wav"), read("restored/locked.wav")
    undo_first(file)
    with Staging() as staging:
        staging.lock(Path("restored/locked.wav"))
        assert "another run is writing" in file.save()
    assert not Path("restored/locked.wav.gaps.yaml").exists() and np.array_equal(read("restored/locked.wav"), first)
    assert not file.save() and not np.array_equal(read("restored/locked.wav"), first)


def test_a_failed_redo_puts_the_list_back(review):
    file, own = review.file("failing.wav"), Path("restored/failing.wav.gaps.yaml")
    own.write_text(written := "settings: {window: 4}  # too short\n")
    assert file.ask("state")["list"]["has_changed"]
    undo_first(file)
    assert "window" in file.save() and own.read_text() == written and file.ask("state")["unsaved"] == 1
    run("verify", "restored/failing.wav")


def test_a_save_that_is_stopped_puts_the_list_back(review):
    def stop(*_):
        assert Path("restored/stopped.wav.gaps.yaml").exists()
        raise RestoreError("stopped")

    before, opened = names(), OpenOutput(Path("restored/stopped.wav.json"), None, 1)
    with pytest.raises(RestoreError, match="redone: stopped"):
        save(opened.repaired, opened.config.output_list, Draft().setting("sensitivity", 0.6), 1, stop)
    assert names() == before and not opened.is_stale()


def test_an_edit_by_hand_meanwhile_is_noticed_and_kept(review):
    file, own = review.file("edited.wav"), Path("restored/edited.wav.gaps.yaml")
    undo_first(file)
    seen = file.ask("state")["list"]["digest"]
    own.write_text(written := "keep:\n    -   [0.5, 0.75]   # applause\n")
    assert "changed meanwhile" in file.order("save", digest=seen) and own.read_text() == written
    assert not file.save() and own.read_text().startswith(written) and file.ask("decisions", near=0)["count"] == 2


def test_the_reviewed_mark_lapses_only_by_other_hands(review):
    file = review.file("marked.wav")
    assert not file.order("mark_reviewed", is_reviewed=True)
    undo_first(file)
    assert not file.save() and review.rows()["marked.wav"]["tags"] == ["reviewed"]
    run("fix", "archive/marked.wav", "-o", "restored/marked.wav", "--remove", "none")
    assert review.rows()["marked.wav"]["tags"] == ["to-review"] and not file.ask("repairs", order="time")["count"]


def test_a_stored_mark_still_holds():
    shutil.copytree(ROOT / "tests" / "stored" / "format-1", ".", dirs_exist_ok=True)
    shutil.copytree(ROOT / "tests" / "stored" / "reviewed-1", ".", dirs_exist_ok=True)
    assert is_reviewed(Path("song.restored.wav"))


def test_a_stored_draft_opens_whole_and_is_nothing_to_a_folder_run_or_to_verify():
    shutil.copytree(ROOT / "tests" / "stored" / "draft-1", ".", dirs_exist_ok=True)
    own, other = read_drafts(Path("song.restored.wav")).values()
    assert own == Draft(
        (
            Decision(100, 120, (1,), "click", True),
            Decision(300, 340, (), "missing", False),
            Decision(500, 900, (), "click", False, True),
        ),
        (Decision(1000, 1200, (), None, True),),
        (("reduction", 9.0), ("also", ("hum",)), ("sensitivity", None)),
        (ListedTrack(0, None, "Dvořák"), ListedTrack(1000, None, "Two", "A Guest", 5)),
    )
    assert other == Draft((Decision(7, 9, (), None, True),))
    write("song.wav", worn())
    fix_file("song.wav", jobs=1)
    run("verify", ".")
    assert "draft" not in run("fix", ".", "-o", "again", "--dry-run", "--remove", "none").stderr


@pytest.mark.parametrize(
    "content", ["", '{"format": 2, "drafts": []}', '{"format": 1, "drafts": {"a": {"settings": {"seed": 1}}}}']
)
def test_a_draft_that_cannot_be_read_is_named_and_not_overwritten(review, content):
    file, stored = review.file("many.wav"), Path("restored/many.wav.draft.json")
    stored.write_text(content)
    assert "many.wav.draft.json cannot be read" in file.order("mark", what="keep", start=0, stop=99)
    assert stored.read_text() == content and "unsaved" in review.rows()["many.wav"]["tags"]
    stored.unlink()


def test_two_reviews_of_a_file_share_its_draft_and_one_that_cannot_be_stored_says_so(review):
    file, other = review.file("many.wav"), ReviewSession(Path("restored/many.wav.json"), "many.wav", None, 1)
    other.opened()
    assert not file.order("mark", what="keep", start=0, stop=99)
    other.change(lambda draft: draft.setting("reduction", 3.0))
    assert file.ask("state")["unsaved"] == 2
    with Staging() as staging:
        staging.lock(Path("restored/many.wav.draft.json"))
        assert not file.order("try_setting", name="reduction") and file.ask("state")["storage_fault"]
    assert not file.order("withdraw", **file.ask("decisions", near=0)["rows"][0]["decision"])
    assert not Path("restored/many.wav.draft.json").exists()


def test_it_opens_a_browser_once_plays_an_mp3_and_stops_cleanly():
    source = write("a.wav", worn())
    run("fix", "a.wav", "-o", "a.mp3")
    Path("browser").write_text('#!/bin/sh\necho "$1" > opened\n')
    Path("browser").chmod(0o700)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in run("review", "a.mp3", "--port", taken.getsockname()[1], status=1).stderr
    with reviewing("a.mp3", opens_browser=True, env=os.environ | {"BROWSER": "./browser"}) as review:
        opened = wait_for(lambda: Path("opened").exists() and Path("opened").read_text()).strip()
        assert fetch(opened).url.startswith(review.address) and fetch(opened).status == 403
        before, after = review.file().sound(1)
        assert np.array_equal(before, source) and sdr(before, after) > 15
        undo_first(review.file())
        assert "a.mp3: its unsaved decisions are kept for the next review" in review.stop()
    assert names() == ["a.mp3", "a.mp3.draft.json", "a.mp3.json", "a.mp3.repairs.csv.gz", "a.wav", "browser", "opened"]


def test_a_channel_that_was_left_alone_is_not_heard(served):
    folder, review = served
    before, after = review.file("timecode.wav").sound(1)
    assert np.array_equal(before, read(folder / "archive/timecode.wav")[:, :1])
    assert np.array_equal(after, read(folder / "restored/timecode.wav")[:, :1])
