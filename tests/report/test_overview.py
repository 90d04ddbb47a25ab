"""A collection's overview: what it says of each file, and its table in a real browser."""

import csv
import shutil
import unicodedata
from pathlib import Path

from tests.support import chord, follow, listed, record, run, with_clicks, write

DECOMPOSED = unicodedata.normalize("NFD", "Dvořák.wav")


def restored(*names):
    for number, name in enumerate(names, 1):
        write(f"archive/{name}", with_clicks(chord(), per_second=4 * number)[0])
    run("fix", "archive", "-o", "restored", "-j", "1")


def states():
    run("report", "restored", "--pages", "0")
    with Path("restored/report.csv").open(encoding="utf-8-sig") as table:
        return {row["file"]: (row["state"], row["summary"]) for row in csv.DictReader(table)}


def test_it_says_what_is_so_now():
    restored("junk.wav", "deleted.wav", "moved.wav", "replaced.wav")
    shutil.copy2("archive/junk.wav", "sound.wav")
    for name in ("junk.wav", "letter.wav"):
        Path("archive", name).write_text("This is a letter, not a recording. " * 9)
    run("fix", "archive", "-o", "restored", status=1)
    for path in ("archive/letter.wav", "archive/moved.wav", "restored/deleted.wav"):
        Path(path).unlink()
    write("archive/replaced.wav", chord())
    found = states()
    assert [(name, state) for name, (state, _) in found.items()] == [
        ("junk.wav", "failed"),
        ("replaced.wav", "outdated"),
        ("moved.wav", "orphaned"),
    ]
    assert "not audio" in found["junk.wav"][1] and "earlier run" in found["junk.wav"][1]
    run("verify", "restored/junk.wav")

    shutil.copy2("sound.wav", "archive/junk.wav")
    assert "1 up to date" in run("fix", "archive", "-o", "restored").stderr
    assert "error" not in record("restored/junk.wav") and states()["junk.wav"][0] == "restored"


def test_search_and_order_are_kept_and_fit_a_phone(visit):
    restored(DECOMPOSED, "Søren.wav", "b/Café 10.wav", "b/Café 9.wav")
    Path("archive/letter.wav").write_text("This is a letter, not a recording. " * 9)
    run("fix", "archive", "-o", "restored", status=1)
    run("report", "restored", "--pages", "1")
    page = visit("restored/report.html")
    assert page.evaluate("[...document.querySelectorAll('th, td')].every(c => c.getBoundingClientRect().right < 360)")
    cafes = ["b/Café 9.wav", "b/Café 10.wav"]
    for typed, names in {
        "dvořák": [DECOMPOSED],
        "soren": ["Søren.wav"],
        "audio NOT": ["letter.wav"],
        "cafe": cafes,
    }.items():
        page.get_by_role("searchbox").fill(typed)
        assert listed(page) == names
    page.get_by_role("button", name="Clicks a minute").dblclick()
    assert listed(page) == cafes[::-1]
    follow(page.locator("td a"))
    assert page.locator("h1").inner_text() == "Café 9.wav"
    page.go_back()
    assert listed(page) == cafes[::-1] and page.get_by_role("searchbox").input_value() == "cafe"
    follow(page.locator("td a"))
    follow(page.get_by_role("link", name="All files"))
    page.get_by_role("searchbox").fill("")
    page.get_by_role("combobox").select_option("failed")
    page.reload()
    assert listed(page) == ["letter.wav"]

    def brightness():
        return page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/).map(Number)[0]")

    light = brightness()
    page.emulate_media(color_scheme="dark")
    assert brightness() < 50 < 200 < light
