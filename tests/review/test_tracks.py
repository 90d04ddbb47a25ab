"""The tracks of a trimmed and split output, in the review."""

from pathlib import Path

import numpy as np
import pytest

from restore_cli import fix_file
from tests.review.pages import arrive, press, save
from tests.review.support import reviewing
from tests.support import read, record
from tests.tracks.support import CUE, CUE_STARTS, RATE, joined, tracks_in, write_side

KEPT = range(3 * RATE, 40 * RATE)


@pytest.fixture
def split():
    write_side()
    Path("side.cue").write_text(CUE)
    return lambda: fix_file("side.wav", "album/", split=True, trim_to="3-40", remove="none", jobs=1)


def test_tracks_are_moved_added_deleted_and_named_and_the_next_run_agrees(split):
    split()
    with reviewing("album/side") as review:
        (name,) = review.rows()
        file = review.file(name)
        state = file.ask("state")
        assert [each["start"] + KEPT.start for each in state["tracks"]] == [KEPT.start, *CUE_STARTS[1:]]
        assert (state["first_second"], state["frames_a_second"], state["frames"]) == (3, RATE, len(KEPT))
        before, after = file.sound(14)  # across the first break
        assert np.array_equal(after, joined("album/side")[: len(after)]) and np.allclose(before, after, atol=5e-5)

        assert "past its neighbour" in file.order("edit_track", what="move", index=1, frame=30 * RATE)
        assert "too near" in file.order("edit_track", what="add", frame=5)
        assert "where the audio does" in file.order("edit_track", what="delete", index=0)
        for step in (
            {"what": "move", "index": 1, "frame": 12 * RATE + 1},
            {"what": "delete", "index": 2},
            {"what": "add", "frame": 5 * RATE},
            {"what": "name", "index": 1, "title": '<b> "New": #1, {x}'},
        ):
            assert file.order("edit_track", **step) is None
        assert file.order("mark", what="gap", start=RATE * 4, stop=RATE * 4 + 40) is None
        previewed = file.sound(5)[1]
        assert file.order("mark_reviewed", is_reviewed=True) is None and file.save() is None
        assert file.order("edit_track", what="name", index=0, title="One") is None and file.save() is None
        state = file.ask("state")
        assert state["is_reviewed"] and not state["unsaved"] and not any(each["is_unsaved"] for each in state["tracks"])
    assert tracks_in("album/side") == ["01 One.wav", "02 b 'New' - #1, {x}.wav", "03 AC-DC.wav"]
    assert record("album/side.wav")["tracks"][1:] == [
        {"number": 2, "start": 8 * RATE, "end": 15 * RATE + 1, "title": '<b> "New": #1, {x}'},
        {"number": 3, "start": 15 * RATE + 1, "end": KEPT.stop, "title": "AC/DC?", "artist": "A Guest"},
    ]
    assert np.allclose(previewed, joined("album/side")[: len(previewed)], atol=1e-4)
    changed = np.flatnonzero(joined("album/side")[RATE:-RATE] != read("side.wav")[KEPT][RATE:-RATE]) + RATE
    assert len(changed) and changed.min() >= 4 * RATE and changed.max() < 4 * RATE + 40
    assert Path("album/side.wav.gaps.yaml").read_text().count("title") == 3 and split().status == "current"


def test_the_page_drags_and_names_tracks(split, browser):
    split()
    with reviewing("album/side/03 CON.wav") as review, browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(review.address)
        arrive(page, "side.wav")
        titles = page.locator("#tracks input")
        titles.nth(2).fill("")
        page.keyboard.type("bvd s")  # each is a command outside the field
        press(page, "Enter")
        flag = page.locator("[data-track='2']", has_text="bvd s").bounding_box()
        page.mouse.move(flag["x"] + 5, flag["y"] + 5)
        page.mouse.down()
        page.mouse.move(flag["x"] + 5 - page.locator("#detail .overlay").bounding_box()["width"] / 37, flag["y"] + 5)
        page.mouse.up()
        press(page, "]", "d")
        assert titles.count() == 2
        save(page)
    assert tracks_in("album/side") == ["01 Déjà Vu.wav", "02 bvd s.wav"] and not faults
    assert record("album/side.wav")["tracks"][1]["start"] == pytest.approx(28 * RATE, abs=RATE / 10)
