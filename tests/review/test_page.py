"""The review in real browsers, from listening to the next night's run."""

from pathlib import Path

import numpy as np
import pytest

from restore_cli import fix_file
from tests.review.pages import arrive, box, drag, hear, hear_a_switch, open_file, press, save, shown, text, touch
from tests.review.support import reviewing
from tests.support import chord, cut, listed, read, run, sdr, wait_for, with_clicks, write

NAME = "<img src=x onerror=alert(1)> Dvořák.wav"
OUTPUT, HOLE = f"restored/{NAME}", (66_000, 66_200)
NIGHTLY = ("fix", "archive", "-o", "restored", "--jobs", "1")


@pytest.mark.parametrize("program", ["chromium", "firefox"])
def test_listen_undo_mark_save_and_the_next_night_finds_it_current(program, request):
    clean = chord(2, floor=0.002)
    worn = with_clicks(clean, per_second=4)[0]
    worn[39_000:39_003] += 0.5  # the largest, with room to be heard on each side
    source = write(f"archive/{NAME}", cut(worn, [HOLE]))[:, 0]
    write("archive/other.wav", chord(0.3))
    Path(f"archive/{NAME}.gaps.yaml").write_text("keep: [{start: 1.48, end: 1.52, kind: click}]\n")
    run(*NIGHTLY)
    first, stored = read(OUTPUT)[:, 0], Path(f"archive/{NAME}").read_bytes()
    page = request.getfixturevalue(program)
    with reviewing("restored") as review:
        page.goto(review.address)
        assert listed(page) == [NAME, "other.wav"]
        press(page, "ArrowDown")
        page.keyboard.press("Enter")
        arrive(page, NAME)

        press(page, "n", "Space")
        largest = shown(page, "repair")
        undone = slice(largest["start"], largest["stop"])
        assert undone.start <= np.abs(source - first).argmax() < undone.stop
        hear(page, first, undone.start)
        press(page, "1")
        hear(page, source, undone.start)
        press(page, "3")
        hear(page, source - first, undone.start)

        press(page, "u", "2")
        hear(page, review.file(NAME).sound(2)[1, :, 0], undone.start)
        press(page, "Space", "0")
        drag(page, HOLE[0] - 200, HOLE[1] + 200)
        press(page, "g")
        previewed = review.file(NAME).sound(2)[1, :, 0]
        assert np.array_equal(read(OUTPUT)[:, 0], first) and not list(Path("restored").glob("*.yaml"))

        press(page, "1")
        page.reload()
        arrive(page, NAME)
        page.keyboard.press("f")
        arrive(page, "restored")
        assert "unsaved" in text(page, "tbody tr")
        page.go_back()
        arrive(page, NAME)
        assert text(page, "[name=save]").startswith("Save 2 changes")
        assert text(page, ".sounds [aria-pressed=true]").startswith("Before")
        press(page, "Space")
        hear(page, source, HOLE[0])
        press(page, "Space")
        save(page, "m")

        second = read(OUTPUT)[:, 0]
        assert np.array_equal(second[undone], source[undone]) and np.abs(second - previewed).max() < 2**-14
        assert sdr(clean[slice(*HOLE), 0], second[slice(*HOLE)]) > 15
        assert "2 up to date" in run(*NIGHTLY).stderr

        # A second round: the first undo is taken back, another is made, and the gap stays.
        page.evaluate("document.querySelector('[aria-label^=\"Take back: Click\"]').focus()")
        press(page, "Enter", "Escape", "o", "o", "Home", "n")
        earliest = shown(page, "repair")
        press(page, "u")
        save(page)
        third, now_undone = read(OUTPUT)[:, 0], slice(earliest["start"], earliest["stop"])
        assert np.array_equal(third[undone], first[undone]) and not np.array_equal(third[undone], source[undone])
        assert np.array_equal(third[now_undone], source[now_undone])
        assert not np.array_equal(third[now_undone], second[now_undone])
        assert sdr(second[slice(*HOLE)], third[slice(*HOLE)]) > 30  # a fill draws on audio far from the gap

        page.keyboard.press("j")
        arrive(page, "other.wav")
        page.keyboard.press("f")
        arrive(page, "restored")
        assert text(page, ".done") == "1 of 2 reviewed" and "unsaved" not in text(page, "tbody")
    assert "2 up to date" in run(*NIGHTLY).stderr and Path(f"archive/{NAME}").read_bytes() == stored


@pytest.mark.parametrize("program", ["chromium", "firefox"])
def test_on_a_phone_fingers_play_switch_select_and_zoom_and_nothing_is_cut_off(program, request):
    source = write("a.wav", with_clicks(chord(2, floor=0.002), per_second=4)[0])[:, 0]
    fix_file("a.wav", jobs=1)
    page = request.getfixturevalue(program)
    page.set_viewport_size({"width": 360, "height": 640})

    def tap(selector):
        page.evaluate(f"document.querySelector('{selector}').scrollIntoView({{block: 'nearest'}})")
        area = box(page, selector)
        touch(page, [(round(area["left"] + area["width"] / 2), round(area["top"] + area["height"] / 2))])

    with reviewing("a.restored.wav") as review:
        open_file(page, review)
        tap("[name=next]")
        start = wait_for(lambda: shown(page, "repair"))["start"]
        assert page.evaluate("scrollY") > 0 and box(page, "[name=play]")["top"] >= 0
        tap("[name=play]")
        hear(page, read("a.restored.wav")[:, 0], start)
        tap("[name=before]")
        hear(page, source, start)
        tap("[name=play]")

        page.evaluate("scrollTo(0, 0)")
        area = box(page, "#detail .overlay")
        right, y = round(area["right"]), round(area["top"] + 120)
        touch(page, [(right - x, y) for x in (70, 40, 20, 2)])
        assert wait_for(lambda: shown(page, "selection"))["stop"] > 0.98 * len(source)
        tap("[name=undo]")
        assert wait_for(lambda: text(page, ".label")) == "Click repair undone"
        assert area["left"] <= box(page, ".label")["left"] < box(page, ".label")["right"] <= area["right"]
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        page.evaluate("scrollTo(0, 0)")
        touch(page, [(x, y) for x in (170, 140, 110)], [(x, y) for x in (230, 260, 290)])
        view = shown(page, "view")
        assert view["stop"] - view["start"] == pytest.approx(len(source) / 3, rel=0.1)


def test_a_trial_by_keyboard_on_a_phone_switches_without_a_seam_and_zooms_to_samples(chromium):
    source = write("tape.wav", chord(3, floor=0.004))[:, 0]
    run("fix", "tape.wav", "--effort", "fast")
    page = chromium
    page.set_viewport_size({"width": 360, "height": 800})
    with reviewing("tape.restored.wav") as review:
        page.goto(review.address)
        arrive(page, "tape.restored.wav")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        press(page, "t", "Tab", "ArrowLeft")
        wait_for(lambda: press(page, "Tab") or text(page, ":focus") == "hiss")
        press(page, "Enter", "Escape", "Space")
        trial = review.file().sound(3)[1, :, 0]
        hear_a_switch(page, source, trial)
        press(page, "Space", *"+" * 10)
        view, lanes = shown(page, "view"), shown(page, "waveform.answer.lanes")
        assert view["stop"] - view["start"] == 24
        assert lanes[0][0][0] == pytest.approx(source[view["start"] : view["stop"]], abs=1e-7)
        save(page)
    assert "reduction: 14" in Path("tape.restored.wav.gaps.yaml").read_text()
    assert sdr(source - read("tape.restored.wav")[:, 0], source - trial) > 30
