"""No decision is lost or misstated: what the page shows is what is saved. One server serves a file for each test."""

import json
import threading
from pathlib import Path

import numpy as np
import pytest

from restore_cli import fix_file
from restore_cli.basics.errors import RestoreError
from restore_cli.batch.redo import redo
from restore_cli.batch.staging import Staging
from restore_cli.review.events import REPAIR_DTYPE, RepairEvents
from restore_cli.review.reviewed import is_reviewed
from restore_cli.review.session import ReviewSession
from restore_cli.stages.clicks import CLICK
from tests.review.pages import arrive, box, click, open_file, press, save, select, settle, shown, text, texts
from tests.review.support import reviewing
from tests.support import RATE, chord, noise, read, record, song, wait_for, with_clicks, write

PLACES = range(5000, 85_000, 10_000)
MISSED = PLACES[1] + 5000


def worn(seed=0):
    """Each click is smaller than the last."""
    audio = chord(2, floor=0.001, seed=seed)
    for place, size in zip(PLACES, np.geomspace(0.5, 0.06, len(PLACES))):
        audio[place : place + 3] += size
    return audio


def made(name, audio, **settings):
    write(f"archive/{name}", audio)
    fix_file(f"archive/{name}", f"restored/{name}", jobs=1, **settings)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("decisions")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        made("other.wav", chord(0.3))
    with reviewing("restored", cwd=folder) as review:
        yield folder, review


@pytest.fixture
def review(served, monkeypatch, _in_an_empty_folder):
    monkeypatch.chdir(served[0])
    return served[1]


def kinds_on(page):
    return texts(page, ".chip[aria-pressed=true]")


def test_under_auto_one_kind_is_switched_alone_and_what_is_shown_is_saved(review, chromium):
    page = chromium
    made("auto.wav", with_clicks(song()[: 2 * RATE], per_second=40)[0], profile="auto", effort="fast")
    first = read("restored/auto.wav")
    open_file(page, review, "auto.wav")
    assert kinds_on(page) == ["clicks"] and text(page, "[for=sensitivity] strong") == "0.60"
    click(page, ".chip[name=hum]")
    assert text(page, "#decisions .added strong") == "Also remove hum"
    save(page)
    assert kinds_on(page) == ["clicks", "hum"] and text(page, "[for=sensitivity] strong") == "0.60"
    click(page, "#decisions li .plain")
    assert kinds_on(page) == ["clicks"] and texts(page, ".chip[aria-pressed=mixed]") == ["hum?"]
    click(page, ".chip[name=rumble]")
    page.locator("#sensitivity").fill("0.3")
    save(page)
    saved = record("restored/auto.wav")["settings"]
    assert (saved["remove"], saved["also"], saved["sensitivity"]) == (["clicks"], ["rumble"], 0.3)
    assert kinds_on(page) == ["clicks", "rumble"]
    click(page, "[aria-label='Take back: Sensitivity 0.3']")
    click(page, "[aria-label='Take back: Also remove rumble']")
    assert text(page, "[for=sensitivity] strong") == "chosen on saving"
    save(page)
    assert text(page, "[for=sensitivity] strong") == "0.60" and np.array_equal(read("restored/auto.wav"), first)


def test_what_was_left_alone_is_explained_and_only_the_kind_that_is_asked_for_is_named(review, chromium):
    page = chromium
    made("rain.wav", with_clicks(0.02 * noise((3 * RATE, 1)))[0], profile="vinyl", effort="fast")
    open_file(page, review, "rain.wav")
    assert "Clicks left alone: the file has no programme" in text(page, "#findings")
    assert wait_for(lambda: text(page, "#detail .blank")) == "No programme"
    assert shown(page, "blanks") == [{"start": 0, "stop": 3 * RATE}]
    click(page, "[aria-label='Try anyway: clicks']")
    save(page)
    assert list(record("restored/rain.wav")["totals"]["repairs"]) == ["click"]
    assert text(page, "#findings .repaired").endswith("% sure") and "no programme" in text(page, "#findings .left")


def test_the_programme_is_marked_once_and_not_for_a_file_that_was_left():
    write("long.wav", np.tile(chord(2, 8000), (75, 1)), 8000)  # a short one is done before it could be given up
    fix_file("long.wav", "restored/long.wav", remove="none", jobs=1)
    session = ReviewSession(Path("restored/long.wav.json"), "long.wav", None, 1)
    opened = session.opened()
    session.close()
    with pytest.raises(RestoreError, match="other files were opened"):
        session.programme(opened)
    assert session.programme(session.opened()) is session.programme(opened)


def test_it_says_what_still_applies_to_an_undone_or_kept_place(review, chromium):
    page, lead_in = chromium, np.zeros((4 * RATE, 1))
    audio = np.vstack([lead_in, with_clicks(song()[: 3 * RATE], per_second=3)[0]])
    audio += 0.003 * noise(audio.shape)
    made("hissy.wav", audio, remove="clicks,hiss", effort="fast", speed=1.01)
    open_file(page, review, "hissy.wav")
    (blank,) = wait_for(lambda: shown(page, "blanks"))
    assert blank["start"] == 0 and RATE < blank["stop"] <= len(lead_in)
    undo, keep = texts(page, "#explanation em")
    assert "hiss removal" in undo and keep == "Still applied: changes to the whole recording."
    press(page, "n", "u")
    assert "hiss removal" in text(page, "#message") and "still applied: hiss removal" in text(page, "#decisions li")
    press(page, "n", "k")
    assert text(page, "#decisions li strong") == "Kept from repairs" and "untouched" not in text(page, "#message")
    assert box(page, "#decisions")["bottom"] < 800 and "hiss is lowered" in text(page, "[for=reduction]")


def test_repair_again_frees_one_click_in_one_channel_of_a_kept_passage(review, chromium):
    page = chromium
    made("kept.wav", np.hstack([worn(), worn(1)]))
    source, first = read("archive/kept.wav"), read("restored/kept.wav")
    open_file(page, review, "kept.wav")
    select(page, 2000, 30_000)
    press(page, "k", "h", "n", "n")
    freed = shown(page, "repair")
    assert text(page, "[name=undo]").startswith("Repair again")
    press(page, "u")
    assert "rest of the passage stays" in text(page, "#message")
    save(page)
    frames, channels = np.nonzero((read("restored/kept.wav") != source)[2000:30_000])
    assert set(channels) == {0} and freed["start"] <= 2000 + frames.min() <= 2000 + frames.max() < freed["stop"]
    assert np.abs(read("restored/kept.wav") - first)[freed["start"] : freed["stop"], 0].max() < 0.01


def test_a_save_that_fails_is_seen_on_other_pages_and_the_file_is_not_reviewed(review, chromium):
    page = chromium
    made("failing.wav", worn())
    open_file(page, review, "failing.wav")
    press(page, "m", "n", "u")
    assert review.rows()["failing.wav"]["tags"] == ["to-review", "unsaved"]
    with Staging() as staging:
        staging.lock(Path("restored/failing.wav"))
        press(page, "m")
        open_file(page, review, "other.wav")
        assert "failing.wav was not saved: another run" in wait_for(lambda: text(page, "#saves .fault"))
    page.keyboard.press("f")
    arrive(page, "restored")
    assert wait_for(lambda: text(page, "#saves .fault")) and review.rows()["failing.wav"]["tags"][0] == "to-review"
    open_file(page, review, "failing.wav")
    save(page, "m")
    assert review.rows()["failing.wav"]["tags"] == ["reviewed"] and not text(page, "#saves")
    with Path("restored/failing.wav.gaps.yaml").open("a") as own:
        own.write("gaps: [[0.5, 0.501]]\n")
    assert review.rows()["failing.wav"]["tags"] == ["to-review"]


def test_m_during_a_save_counts(review, chromium):
    page = chromium
    made("busy.wav", worn())
    open_file(page, review, "busy.wav")
    press(page, "n", "u")
    page.evaluate(
        "['s', 'm'].forEach((key) => document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true})))"
    )
    wait_for(lambda: text(page, "[name=reviewed]").startswith("✓"))
    assert review.rows()["busy.wav"]["tags"] == ["reviewed"]


@pytest.mark.parametrize("is_wanted", [True, False])
def test_the_mark_is_as_it_was_last_set_however_long_the_save_takes(monkeypatch, is_wanted):
    made("slow.wav", worn())
    session, may_go_on = ReviewSession(Path("restored/slow.wav.json"), "slow.wav", None, 1), threading.Event()
    monkeypatch.setattr("restore_cli.review.saving.redo", lambda *given: may_go_on.wait() and redo(*given))
    session.mark(not is_wanted)
    session.change(lambda draft: draft.setting("leave", ("clicks",)))
    session.begin_saving(session.opened().config.output_list.digest)
    session.mark(is_wanted)
    is_reviewed_meanwhile = is_reviewed(session.output)
    may_go_on.set()
    wait_for(lambda: not session.saving)
    assert not is_reviewed_meanwhile and not session.failure and is_reviewed(session.output) == is_wanted


def test_a_kind_that_was_doubted_or_slight_says_so(review):
    made("doubted.wav", worn(), profile="auto", effort="fast")
    stored = record("restored/doubted.wav")
    stored["totals"]["judged"] |= {
        "hum": {"probability": 0.41, "needed": 0.8, "is_believed": False},
        "rumble": {"probability": 0.9, "needed": 0.8, "is_believed": True},
    }
    Path("restored/doubted.wav.json").write_text(json.dumps(stored))
    words = {kind["name"]: kind["words"] for kind in review.file("doubted.wav").ask("state")["kinds"]}
    assert words["hum"] == "left alone: 41% likely, and 80% is needed"
    assert words["rumble"] == "left alone: 90% sure, but too slight to repair"
    assert words["clipping"] == "nothing to repair"


def test_a_draft_belongs_to_the_recording_that_it_was_made_on(review, chromium):
    page = chromium
    made("replaced.wav", worn())
    file = open_file(page, review, "replaced.wav")
    select(page, MISSED, MISSED + 200)
    press(page, "g")
    made("replaced.wav", worn(seed=1))
    new = read("restored/replaced.wav")
    select(page, 100, 300)
    press(page, "g")  # on a page that still shows the old one
    assert "was replaced" in text(page, "#message") and "1 change to the earlier recording" in text(page, "#notices")
    assert not texts(page, "#decisions li") and not file.save() and np.array_equal(read("restored/replaced.wav"), new)
    made("replaced.wav", worn())
    assert file.ask("state")["unsaved"] == 1
    made("replaced.wav", worn(seed=1))
    open_file(page, review, "replaced.wav")
    click(page, "[name=discard]")
    assert not text(page, "#notices") and not Path("restored/replaced.wav.draft.json").exists()


def test_a_marked_click_says_what_it_repaired_and_follows_the_playhead(review, chromium):
    page = chromium
    made(
        "marked.wav",
        np.vstack([np.zeros((RATE, 1)), with_clicks(chord(8, floor=0.001), per_second=8)[0]]),
        remove="none",
    )
    file = open_file(page, review, "marked.wav")
    press(page, "c")
    assert "no click was found at 0:00.000" in text(page, "#message.fault") and not file.ask("state")["unsaved"]
    press(page, "Space")
    wait_for(lambda: page.evaluate("import('../../static/player.js').then((it) => it.playheadFrame())") > 2 * RATE)
    press(page, "c")
    assert "clicks repaired, from" in text(page, "#message")
    assert file.ask("decisions", near=0)["rows"][0]["stop"] > 2 * RATE
    press(page, "Space")
    start = file.ask("marks", start=0, stop=9 * RATE, columns=900)[0]["start"]
    assert "no further click" in file.order("mark", what="click", start=start, stop=start + 1, at="cursor")


def test_after_a_save_n_goes_on_with_the_next_repair_and_a_double_click_counts_once(review, chromium):
    page, audio = chromium, worn()
    audio[MISSED : MISSED + 3] += 0.02
    write("archive/stepped.wav", audio)
    Path("gaps.yaml").write_text("".join(f"- {{start: {at}, end: {at + 3}, kind: click}}\n" for at in PLACES))
    fix_file("archive/stepped.wav", "restored/stepped.wav", gaps="gaps.yaml", jobs=1)
    open_file(page, review, "stepped.wav")
    press(page, "n", "n", "u")
    select(page, MISSED, MISSED + 3)
    press(page, "c")
    save(page)
    press(page, "n")
    assert shown(page, "repair")["start"] == PLACES[2]
    press(page, "u", "n", "u")
    first = box(page, "#decisions li .plain")
    page.mouse.move(first["left"] + 9, first["top"] + 9)
    for count in (1, 2):  # by the second, the next decision lies under the pointer
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        settle(page)
    assert len(texts(page, "#decisions .added")) == 1


def test_a_place_is_labelled_by_the_channel_that_ranks_it():
    rows = [(10, 20, 0, 1.0, 0), (12, 22, 1, 0.04, 0.96), (50, 60, 0, 0.5, 0.5)]
    table = [(start, end, channel, CLICK.code, sure, 0, -20, doubt) for start, end, channel, sure, doubt in rows]
    events = RepairEvents(np.array(table, REPAIR_DTYPE), None)
    assert [events.row(each)[0].confidence for each in events.ranking("doubt")] == pytest.approx([0.04, 0.5])
