"""What `fix` says when it is done."""

import json
import re

import pytest

from restore_cli.records.record import Judgement, Totals
from restore_cli.records.wording import concerns_in_words, damage_in_words, none_found_in_words
from tests.support import chord, cut, mains, run, song, write, write_gaps


def test_it_names_the_engine_and_says_when_an_output_was_replaced():
    write("in/song.wav", cut(chord(0.2), [(4000, 4020)]))
    write_gaps([(4000, 4020)], "in/song.gaps.yaml")
    one = "fix", "in/song.wav", "-o", "out/", "--remove", "none", "--method"
    first, again, second = (run(*one, method).stderr for method in ("ml", "ml", "em"))
    assert "out/song.wav: repaired 1 gap" in first and "engine ml" in first and "replac" not in first + again
    assert "out/song.wav (replacing the earlier output): repaired 1 gap" in second and "engine em" in second
    done = run("fix", "in", "-o", "out", "--remove", "none", "--force", "--json")
    assert "1 earlier output replaced" in done.stderr
    assert json.loads(done.stdout).items() >= {"replaced": True, "method": "ml"}.items()


def test_no_engine_is_named_where_none_was_used():
    write("song.wav", chord(0.1))
    assert "engine" not in run("fix", "song.wav", "--remove", "none", "--method", "em").stderr


def test_it_gives_the_share_that_changed_only_where_that_tells_something():
    write("song.wav", cut(chord(1, channels=2), [(4000, 4441)]))
    write_gaps([(4000, 4441)])
    said = run("fix", "song.wav", "--gaps", "gaps.yaml").stderr
    assert "song.wav -> song.restored.wav: repaired 2 gaps (counting each channel; 1% of the audio)\n" in said
    write("hum.wav", song() + mains(len(song()), 50))
    assert re.search(r": repaired hum at [\d.]+ Hz\n", run("fix", "hum.wav", "--remove", "hum").stderr)
    write("loud.flac", (3 * song()).clip(-1, 1))
    said = run("fix", "loud.flac", "--remove", "clipping").stderr
    assert "clipped peaks)\n" in said and "lowered by" in said


def test_a_dry_run_and_a_repeated_run_claim_no_new_repair():
    write("in/song.wav", cut(chord(0.2), [(4000, 4020)]))
    write("in/sound.wav", chord(0.2))
    write_gaps([(4000, 4020)], "in/song.gaps.yaml")
    dry, real, again = (run("fix", "in", "-o", "out", "-j", 1, option).stderr for option in ("-n", "-v", "-v"))
    assert "(dry run): would repair 1 gap\n" in dry and "\nwould repair gaps in 1 file\n" in dry
    assert "\nrepaired gaps in 1 file\n" in real and "no clicks found (nothing else was looked for)" in real
    assert "is up to date: an earlier run repaired 1 gap" in again and "in 1 file" not in again


def test_a_fault_that_was_left_is_named_in_a_folder_run_and_by_detect():
    write("in/blank.wav", 0 * chord(2))
    assert "in/blank.wav: silent throughout" in run("fix", "in", "-o", "out").stderr
    said = run("detect", "in/blank.wav").stderr
    assert "nothing listed" in said and "silent throughout" in said


@pytest.mark.parametrize(
    ("totals", "words"),
    [
        (Totals(repairs={"missing": 1}, synthesised=1), "1 gap, with synthesised sound"),
        (Totals(repairs={"missing": 1, "click": 9}, textured=1), "9 clicks, 1 gap, with added texture in 1 gap"),
        (Totals(repairs={"click": 1, "static": 2}), "1 click, 2 bursts of static"),
        (Totals(repairs={"wiring": 2}, wiring_probability=0.99), "wiring"),
    ],
)
def test_damage_is_put_in_plain_words(totals, words):
    assert damage_in_words(totals) == words


def test_likely_damage_that_was_left_is_not_passed_as_sound():
    totals = Totals(searched=["hum"], judged={"hum": Judgement(0.62, 0.73, is_believed=False)})
    assert none_found_in_words(totals) is None and "hum: 62% likely" in concerns_in_words(totals)[0]
