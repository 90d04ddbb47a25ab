"""Decisions that were saved beside one output follow their recording, or the run fails and names the list."""

import shutil
from pathlib import Path

import pytest

from restore_cli.batch.redo import own_list
from tests.batch.support import statuses
from tests.support import chord, cut, record, run, write

FIX = "fix", "in", "-o", "out", "--remove", "none", "--jobs", "1"
WORN = cut(chord(0.2), [(2000, 2020), (6000, 6020)])
FIRST, SECOND = "unit: samples\ngaps: [[2000, 2020]]\n", "unit: samples\ngaps: [[6000, 6020]]\n"


def gaps_filled(output):
    return record(output)["totals"]["repairs"].get("missing", 0)


def reviewed(output, *words, text=FIRST):
    run(*words)
    own_list(Path(output)).write_text(text)


@pytest.mark.parametrize(
    ("source", "words", "first", "second"),
    [
        ("in/a.wav", (*FIX, "--format", "mp3"), "out/a.mp3", "out/a.ogg"),
        ("in/a.mp3", FIX, "out/a.mp3.wav", "out/a.ogg"),
        ("a.wav", ("fix", "a.wav", "--remove", "none"), "a.restored.wav", "a.restored.ogg"),
    ],
)
def test_they_follow_to_another_format(source, words, first, second):
    write(source, WORN, subtype=None)
    reviewed(first, *words, text=FIRST + "settings: {kind: missing}")
    ogg = *words, "--format", "ogg"
    run(*ogg)
    assert gaps_filled(second) == 1 and set(statuses(*ogg).values()) == {"current"}
    run("verify", second, "--inputs")

    assert own_list(Path(second)) == Path(f"{second}.gaps.yaml")  # so reviewing one copy never changes another
    own_list(Path(second)).write_text(SECOND)
    run(*ogg)
    assert gaps_filled(second) == 2
    own_list(Path(second)).write_text("")
    run(*ogg, "--force")
    assert gaps_filled(second) == 0 and set(statuses(*ogg).values()) == {"current"}


def test_they_follow_a_renamed_and_moved_input_and_no_other():
    write("in/a.wav", WORN)
    reviewed("out/a.wav", *FIX)
    Path("in/disc").mkdir()
    Path("in/a.wav").rename("in/disc/b.wav")
    write("in/same size.wav", -WORN)
    run(*FIX)
    assert (gaps_filled("out/disc/b.wav"), gaps_filled("out/same size.wav")) == (1, 0)
    assert own_list(Path("out/disc/b.wav")).samefile("out/a.wav.gaps.yaml")

    for suffix in ("", ".json", ".repairs.csv.gz"):  # tidying up
        Path(f"out/a.wav{suffix}").unlink()
    assert set(statuses(*FIX).values()) == {"current"}
    assert statuses("fix", "in/disc/b.wav", "-o", "out/disc/", "--remove", "none") == {"b.wav": "current"}
    Path("out/a.wav.gaps.yaml").rename("away.yaml")
    assert "a.wav.gaps.yaml, which this run lacks" in run(*FIX, status=1).stderr
    Path("away.yaml").rename("out/disc/b.wav.gaps.yaml")
    assert set(statuses(*FIX).values()) == {"current"}


def test_they_follow_a_single_file_that_was_renamed_but_not_a_copy_or_another_attempt():
    write("a.wav", WORN)
    one = "fix", "--remove", "none"
    reviewed("a.restored.wav", *one, "a.wav")
    shutil.copy("a.wav", "copy.wav")
    run(*one, "copy.wav")
    run(*one, "a.wav", "-o", "attempt.wav")
    Path("a.wav").rename("b.wav")
    run(*one, "b.wav", "--format", "flac")
    run(*one, "b.wav", "-o", "attempt.wav")
    assert [gaps_filled(name) for name in ("copy.restored.wav", "attempt.wav", "b.restored.flac")] == [0, 0, 1]


def test_another_recording_of_the_same_title_keeps_its_list():
    write("in/a.wav", WORN)
    write("in/a.flac", -WORN)
    reviewed("out/a.flac", *FIX)
    assert statuses(*FIX) == {"a.wav": "current", "a.flac": "done"}


def test_where_it_is_not_plain_the_run_fails_and_names_the_list():
    for name in ("differ", "louder", "unrecorded"):
        write(f"in/{name}.wav", WORN)
    run(*FIX)
    run(*FIX, "--format", "flac", "--include", "differ*")
    Path("out/differ.wav.gaps.yaml").write_text(FIRST)
    Path("out/differ.flac.gaps.yaml").write_text(SECOND)
    Path("out/louder.wav.gaps.yaml").write_text(FIRST + "settings: {loudness: -14}")
    Path("out/unrecorded.mp3.gaps.yaml").write_text(FIRST)
    aiff = *FIX, "--format", "aiff"
    *_, differ, louder, unrecorded = run(*aiff, status=1).stderr.splitlines()
    assert "out/differ.flac.gaps.yaml and out/differ.wav.gaps.yaml" in differ
    assert "louder.wav.gaps.yaml" in louder and "sets loudness" in louder and "out/louder.aiff.gaps.yaml" in louder
    assert "unrecorded.mp3.gaps.yaml may be about this recording" in unrecorded and not list(Path("out").glob("*.aiff"))

    Path("out/differ.aiff.gaps.yaml").write_text(FIRST)
    Path("out/louder.aiff.gaps.yaml").touch()
    Path("out/unrecorded.mp3.gaps.yaml").rename("out/unrecorded.aiff.gaps.yaml")
    run(*aiff)
    assert [gaps_filled(f"out/{name}.aiff") for name in ("differ", "louder", "unrecorded")] == [1, 0, 1]
