"""The report's pages, in a real browser."""

import csv
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

from tests.support import RATE, chord, cut, follow, listed, run, song, with_clicks, write, write_gaps

HOSTILE = "=cmd|<img src=x onerror=alert(1)>'$(touch hacked)"


def test_listen_by_keyboard_and_after_back(visit):
    write(f"{HOSTILE}.wav", with_clicks(song(), per_second=5)[0])
    output = f"{HOSTILE}.restored.wav"
    run("fix", f"{HOSTILE}.wav", "--sensitivity", "0.6")
    run("report", output, "-o", "page.html")
    page = visit("page.html")
    assert page.locator("h1").inner_text() == output

    def sounding():
        return page.evaluate(
            "[...document.querySelectorAll('audio')].filter(a => !a.paused).map(a => [a.dataset.sound, a.currentTime])"
        )

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.locator("audio").first.evaluate(
        "audio => new Promise(done => { audio.ontimeupdate = () => audio.currentTime > 0.2 && done() })"
    )
    # The sound is held still from here on, or on a slow machine it could loop round between two steps.
    page.evaluate("document.querySelectorAll('audio').forEach((audio) => { audio.playbackRate = 0; })")
    page.locator("audio").first.evaluate("audio => { audio.currentTime = 0.3; }")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert [name for name, _ in sounding()] == ["after"]
    page.locator(".play").first.press("Enter")
    times = "[...document.querySelector('.card').querySelectorAll('audio')].map(a => a.currentTime)"
    page.locator(".switch input").nth(1).press("ArrowRight")
    left_at, paused_at, switched_at = page.evaluate(times)
    assert not sounding() and left_at > 0.2 and switched_at == pytest.approx(paused_at, abs=1e-3)

    page.locator(".switch input").nth(2).press("ArrowLeft")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector(".switch input[value=after]:checked")
    page.locator(".play").first.click()
    assert [name for name, _ in sounding()] == ["after"]


def test_a_page_says_only_what_is_so(visit):
    gaps = [(9000, 9100), (RATE, RATE + 9000)]
    write("a.wav", cut(np.hstack([chord(2), 1e-5 * chord(2)]), gaps), subtype="FLOAT")
    write_gaps(gaps)
    Path("a.restored.wav.gaps.yaml").write_text("keep:\n- {start: 0.5, end: 0.502, kind: click, channel: 2}\n")
    run("fix", "a.wav", "--gaps", "gaps.yaml")
    run("report", "a.restored.wav")
    page = visit("a.restored.wav.report.html")
    assert "4 gaps, with synthesised sound in 2 gaps" in page.locator(".summary").inner_text()
    assert page.locator("#undone li").inner_text() == "Click repair undone at 0:00.500 (2.02 ms, channel 2)"
    assert page.locator(".card").count() == 2 and "channel 2" not in page.locator(".cards").inner_text()

    write("b.wav", chord(2, floor=0.003))
    run("fix", "b.wav", "--remove", "hiss", "--effort", "fast")
    run("report", "b.restored.wav")
    text = visit("b.restored.wav.report.html").locator("main").inner_text()
    assert "Repaired: hiss" in text and "counting each channel" not in text and "Undone" not in text


def test_what_is_left_comes_first_and_gibbs_shows_its_band(visit):
    gaps = [(9000, 9100), (RATE, RATE * 7 // 2)]
    write("a.wav", cut(chord(4), gaps))
    write_gaps(gaps)
    run("fix", "a.wav", "--gaps", "gaps.yaml", "--method", "gibbs", status=1)
    run("report", "a.restored.wav")
    page = visit("a.restored.wav.report.html")
    assert page.locator("h2").first.inner_text() == "Left unrepaired"
    assert "credible band" in page.locator(".card img").get_attribute("alt")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    for scheme, paper in (("light", 1), ("dark", 0.13)):
        page.emulate_media(color_scheme=scheme)
        for image in page.locator("img").all():
            assert np.median(imread(BytesIO(image.screenshot()))[:3, :, :3]) == pytest.approx(paper, abs=0.03)


def test_the_overview_sorts_filters_and_links(visit):
    for name, rate in (("light.wav", 2), (f"{HOSTILE}.wav", 20), ("medium #2.wav", 8)):
        write(f"archive/{name}", with_clicks(chord(), per_second=rate)[0])
    Path("archive/letter.wav").write_text("This is a letter, not a recording. " * 9)
    run("fix", "archive", "-o", "restored", status=1)
    run("report", "restored", "--pages", "2")
    with Path("restored/report.csv").open(encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    assert [row["file"] for row in rows] == ["letter.wav", f"'{HOSTILE}.wav", "medium #2.wav", "light.wav"]
    assert [row["clicks_per_minute"] for row in rows] == ["", "1200.0", "480.0", "120.0"]

    page = visit("restored/report.html")

    assert listed(page) == ["letter.wav", f"{HOSTILE}.wav", "medium #2.wav", "light.wav"]
    for _ in range(2):
        page.get_by_role("button", name="Clicks a minute").press("Enter")
    assert listed(page) == ["light.wav", "medium #2.wav", f"{HOSTILE}.wav", "letter.wav"]
    page.get_by_role("searchbox").fill("MEDIUM")
    follow(page.locator("td a"))
    assert page.locator("h1").inner_text() == "medium #2.wav"


def test_a_moved_or_altered_input_is_named_and_other_files_are_spared():
    write("a.wav", with_clicks(chord())[0])
    run("fix", "a.wav")
    Path("a.wav").rename("b.wav")
    assert "was moved or deleted" in run("report", "a.restored.wav", status=1).stderr
    write("a.wav", chord())
    assert "was altered" in run("report", "a.restored.wav", status=1).stderr
    Path("mine.html").write_text("my own page")
    assert "--force" in run("report", "a.restored.wav", "--input", "b.wav", "-o", "mine.html", status=1).stderr
    run("report", "a.restored.wav", "--input", "b.wav")
