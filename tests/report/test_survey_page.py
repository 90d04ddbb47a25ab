"""The survey's page, in a real browser."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from restore_cli.report.survey import Surveyed, survey_table
from restore_cli.report.templating import render_template
from restore_cli.surveying.result import MEASURES, Remark, Survey
from tests.support import RATE, listed, run, song, with_clicks, write

WORN = Survey(
    2.5,
    ["clicks"],
    measures={each.name: -1234.5 for each in MEASURES} | {"seconds": 200},
    remarks=[Remark("clicks", 2.5, "300 clicks a minute")],
    probabilities={"clicks": 1.0, "hum": 0.4},
    doubted=["hum"],
)


def page_of(surveys):
    table = survey_table([Surveyed(Path(name), survey) for name, survey in surveys.items()])
    Path("survey.html").write_bytes(render_template("survey.html", name="archive", table=table))
    return "survey.html"


def test_a_copied_command_names_the_very_file(visit):
    names = ["two  spaces.wav", " leading.wav", "no\N{NO-BREAK SPACE}break.wav", "a\ttab.wav"]
    page = visit(page_of(dict.fromkeys(names, WORN)))
    page.evaluate("document.body.append(document.createElement('textarea'))")
    for name, command in zip(names, page.locator("td code").all(), strict=True):
        command.click()
        page.keyboard.press("Control+C")
        page.locator("textarea").fill("")
        page.keyboard.press("Control+V")
        script = 'restore() { printf %s "$2"; }; ' + page.locator("textarea").input_value()
        assert subprocess.check_output(["bash", "-c", script]) == os.fsencode(name)


@pytest.mark.parametrize("measures", [6, 11, 18, len(MEASURES)])
def test_the_table_fits_and_its_headings_stay(visit, measures):
    survey = replace(WORN, measures=dict(list(WORN.measures.items())[:measures]))
    page = visit(page_of({f"side {number}.wav": survey for number in range(30)}))
    for width in (900, 1000, 1200, 1280, 1500):
        page.set_viewport_size({"width": width, "height": 700})
        page.locator("tbody tr").nth(20).scroll_into_view_if_needed()
        assert page.evaluate("scrollY") > 700 and page.locator("thead").bounding_box()["y"] == pytest.approx(0, abs=1)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.querySelectorAll('th, td')].every(c => c.scrollWidth <= c.clientWidth + 1)")


def test_grades_measures_and_doubts_are_explained(visit):
    page = visit(page_of({"worn.wav": WORN}))
    row = page.locator("tbody tr").inner_text()
    assert "moderate" in row and "marked" not in row and "cause: clicks" in row
    assert "300 clicks a minute (over 99% likely)" in row and "hum is too doubtful to count (40% likely)" in row
    page.get_by_text("What the states and measures mean").click()
    terms = page.locator(".glossary dt").all_inner_texts()
    assert terms == ["failed", "severe", "moderate", "slight", "clean", *(each.heading for each in MEASURES[1:])]


def test_faults_come_with_advice_and_scripts_keep_their_words(visit):
    music = with_clicks(song()[: 2 * RATE], per_second=1)[0]
    write("inverted.wav", np.hstack([music, -music]))
    write("silent.wav", 0 * music)
    run("survey", ".", "-o", "s.html", "-o", "s.csv", "-j", "1")
    assert "inverted.wav,marked," in Path("s.csv").read_text()
    page = visit("s.html")
    assert listed(page) == ["silent.wav", "inverted.wav"]
    silent, inverted = page.locator("tbody tr").all_inner_texts()
    assert "transfer it again" in silent and "cause: silent" in silent
    assert "--mono vertical" in inverted and "programme from start to end" in inverted
