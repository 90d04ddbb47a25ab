"""A list beside an output, a file's own settings, and redoing an output from its record."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from restore_cli.batch.plan import NearbyFiles
from restore_cli.batch.redo import own_list, recorded_job, redo
from restore_cli.batch.run_job import run_job
from restore_cli.batch.sidecars import Sidecars
from restore_cli.records.record import read_record
from tests.support import RESTORE, ROOT, chord, cut, read, record, run, with_clicks, write, write_gaps

WORN, PLACES = with_clicks(chord(0.5), per_second=8)
NIGHTLY = "fix", "in", "-o", "out", "--jobs", "1"
KEEP_FIRST = f"keep: [{{start: {PLACES[0] - 50} samples, length: 200 samples}}]\n"


def lines(*words, status=0):
    found = map(json.loads, run(*words, "--json", status=status).stdout.splitlines())
    return {line["input"].removeprefix("in/"): line for line in found}


def statuses(*words, status=0):
    return {name: line["status"] for name, line in lines(*words, status=status).items()}


def is_first_click_kept(source, output):
    changed = [(read(source)[place : place + 20] != read(output)[place : place + 20]).any() for place in PLACES]
    assert all(changed[1:])
    return not changed[0]


def test_a_list_beside_the_output_is_read_last_and_redoes_only_its_file():
    for folder in "xy":
        write(f"in/{folder}/side.wav", WORN)
    Path("in/x/side.gaps.yaml").write_text("settings: {seed: 1, effort: fast}")
    run(*NIGHTLY, "--seed", "5")
    own = Path("out/x/side.gaps.yaml")
    own.write_text(KEEP_FIRST + "settings: {seed: 2}")
    found = lines(*NIGHTLY, "--seed", "5")
    assert [(line["status"], line["own_settings"]) for _, line in sorted(found.items())] == [
        ("done", {"seed": 2, "effort": "fast"}),
        ("current", {}),
    ]
    assert is_first_click_kept("in/x/side.wav", "out/x/side.wav")
    assert "1 file with settings from a list" in run(*NIGHTLY, "--seed", "5").stderr
    named = run("fix", "in/x/side.wav", "-o", "out/x/", "--seed", "5").stderr
    assert "is up to date" in named and "overrides the command: --effort fast --seed 2" in named

    own.unlink()
    assert "an empty file in its place" in run(*NIGHTLY, "--seed", "5", status=1).stderr
    assert is_first_click_kept("in/x/side.wav", "out/x/side.wav")
    own.touch()
    assert statuses(*NIGHTLY, "--seed", "5") == {"x/side.wav": "done", "y/side.wav": "current"}
    assert not is_first_click_kept("in/x/side.wav", "out/x/side.wav")
    own.unlink()
    run(*NIGHTLY, "--seed", "5")


def test_redoing_an_output_leaves_it_to_the_nightly_run():
    write("in/side.wav", WORN)
    nightly, output = (*NIGHTLY, "--profile", "gentle", "--seed", "5"), Path("out/side.wav")
    run(*nightly)
    first = output.read_bytes()
    assert own_list(output) == Path("out/side.wav.gaps.yaml")
    own_list(output).write_text(KEEP_FIRST + "settings: {sensitivity: 0.7, seed: 2}")
    assert [redo(output).status for _ in range(2)] == ["done", "current"]
    assert is_first_click_kept("in/side.wav", output) and statuses(*nightly) == {"side.wav": "current"}

    was = own_list(output).stat()  # as after two quick saves on a disk with a coarse clock
    own_list(output).write_text(KEEP_FIRST + "settings: {sensitivity: 0.7, seed: 3}")
    os.utime(own_list(output), ns=(was.st_atime_ns, was.st_mtime_ns))
    assert redo(output).record.settings["seed"] == 3

    Path("moved").mkdir()
    for folder in ("in", "out"):
        shutil.move(folder, "moved")
    output = "moved" / output
    own_list(output).write_text("")
    assert redo(output).status == "done" and output.read_bytes() == first
    assert "1 restored" in run("fix", "moved/in", "-o", "moved/out", "--jobs", "1").stderr


def test_decisions_add_to_a_named_list_and_leave_the_inputs_shut_out():
    gap = [(PLACES[0] + 1000, PLACES[0] + 1100)]
    write("in/side.wav", cut(WORN, gap))
    write_gaps(gap)
    Path("in/side.gaps.yaml").write_text("settings: {seed: 9}")
    named, output = ("fix", "in/side.wav", "--gaps", "gaps.yaml", "-o", "out/"), Path("out/side.wav")
    assert "in/side.gaps.yaml is not read" in run(*named).stderr
    own_list(output).write_text(f"- {{start: {PLACES[1]} samples, length: 50 samples, kind: click}}")
    assert "its list has changed since" in run(*NIGHTLY, status=1).stderr
    made = redo(output).record
    assert made.totals.repairs == {"missing": 1, "click": 1} and made.settings["seed"] == 0
    assert statuses(*NIGHTLY) == {"side.wav": "kept"} and statuses(*named) == {"side.wav": "current"}


def test_an_output_of_the_first_release_is_redone():
    shutil.copytree(ROOT / "tests/stored/format-1", ".", dirs_exist_ok=True)
    output = Path("song.restored.wav")
    before = record(output)
    own_list(output).write_text("keep: [[0.0, 60.0]]")
    assert redo(output).status == "done" and np.array_equal(read(output), read("song.wav"))
    assert before["settings"].items() <= record(output)["settings"].items()


def test_a_list_saved_after_the_run_was_planned():
    write("in/side.wav", WORN)
    run(*NIGHTLY)
    output = Path("out/side.wav")
    planned = recorded_job(output, read_record(Path("out/side.wav.json")), NearbyFiles())
    own_list(output).write_text(KEEP_FIRST)
    redo(output)
    assert run_job(replace(planned, in_collection=True)).status == "current"


@pytest.mark.parametrize(
    ("source", "output", "files", "taken"),
    [
        ("in/a.wav", "out/a.mp3", ["out/a.mp3.gaps.yaml", "out/a.wav.gaps.yaml", "out/A.gaps.yml"], [2, 1, 0]),
        ("in/a.mp3", "out/a.mp3.wav", ["out/a.gaps.yaml", "out/a.mp3.gaps.yaml"], [0, 1]),
        ("in/a.wav", "out/a.mp3", ["out/a.wav.gaps.yaml", "out/a.wav"], []),
        ("in/a.wav", "out/a.wav", ["out/A.gaps.yaml", "in/A.wav"], []),
        ("in/a.wav", "out/b.wav", ["out/a.gaps.yaml", "out/b.gaps.yaml"], [1]),
        ("in/a.wav", "in/a.restored.wav", ["in/a.gaps.yaml", "in/a.restored.gaps.yaml"], [1]),
        ("in/a.wav", "in/a.flac", ["in/a.gaps.yaml", "in/a.wav.gaps.yaml", "in/a.flac.gaps.yaml"], [2]),
    ],
)
def test_what_the_list_beside_an_output_is_called(source, output, files, taken):
    for path in map(Path, (source, *files)):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    found = Sidecars().of_output(Path(output), Path(source))
    assert [(file.path, file.rivals) for file in found] == [(Path(files[index]), ()) for index in taken]


def test_a_list_that_two_outputs_could_claim():
    write("in/a.wav", chord(0.2))
    write("in/a.flac", chord(0.3))
    Path("out").mkdir()
    shared = Path("out/a.gaps.yaml")
    shared.write_text("- [0.1, 0.101]")
    assert "as in a.flac.gaps.yaml" in run(*NIGHTLY, status=1).stderr
    shared.write_text("audio: {rate: 44100, frames: 8820}\ngaps: [[0.1, 0.101]]")
    run(*NIGHTLY)
    assert [record(f"out/a.{end}")["totals"]["repairs"] for end in ("wav", "flac")] == [{"missing": 1}, {}]
    assert own_list(Path("out/a.flac")) == Path("out/a.flac.gaps.yaml")


def test_one_of_two_lists_is_missed_and_a_list_cannot_rename_its_output():
    write("in/a.wav", chord(0.2))
    Path("in/a.gaps.yaml").write_text("- [0.1, 0.101]")
    Path("in/a.wav.gaps.yaml").write_text("settings: {format: flac}")
    assert "in/a.wav.gaps.yaml: a list cannot set format flac" in run(*NIGHTLY, status=1).stderr
    Path("in/a.wav.gaps.yaml").write_text("settings: {format: wav, bits: 24}")
    run(*NIGHTLY)
    Path("in/a.gaps.yaml").unlink()
    assert "../in/a.gaps.yaml, which this run lacks" in run(*NIGHTLY, status=1).stderr


def test_a_second_pass_does_not_apply_an_outputs_list_again():
    write("a.wav", chord(0.2))
    Path("a.restored.gaps.yaml").write_text("settings: {speed: 2}")
    run("fix", "a.wav", "--remove", "none")
    run("fix", "a.restored.wav", "--remove", "none", "-o", "b.wav")
    assert len(read("b.wav")) == len(read("a.restored.wav")) == 4410


def test_verify_says_when_a_list_has_left_an_output_out_of_date():
    names = "changed", "gone", "new", "renamed", "emptied"
    for name in names:
        write(f"in/{name}.wav", chord(0.1))
        Path(f"in/{name}.gaps.yaml").write_text("" if name == "emptied" else "settings: {seed: 1}")
    run(*NIGHTLY, "--remove", "none")
    Path("in/changed.gaps.yaml").write_text("settings: {seed: 2}")
    Path("out/new.gaps.yaml").write_text("settings: {seed: 2}")
    Path("in/renamed.gaps.yaml").rename("in/renamed.wav.gaps.yaml")
    for name in ("gone", "emptied"):
        Path(f"in/{name}.gaps.yaml").unlink()
    run("verify", "out")
    found = map(json.loads, run("verify", "out", "--inputs", "--json", status=1).stdout.splitlines())
    assert {line["output"]: line["problems"] for line in found if line["problems"]} == {
        "out/changed.wav": ["it is out of date: the list ../in/changed.gaps.yaml was altered"],
        "out/gone.wav": ["it is out of date: the list ../in/gone.gaps.yaml is missing"],
        "out/new.wav": ["it is out of date: the list new.gaps.yaml is new"],
    }
    Path("in/gone.gaps.yaml").touch()
    run(*NIGHTLY, "--remove", "none")
    run("verify", "out", "--inputs")


def test_an_empty_list_that_was_named_may_not_be_dropped():
    write("a.wav", WORN)
    Path("none.yaml").touch()
    run("fix", "a.wav", "--gaps", "none.yaml")
    assert "none.yaml, which this run lacks" in run("fix", "a.wav", status=1).stderr


def test_a_misnamed_list_among_the_outputs_is_named():
    for name in ("in/x/side.wav", "in/x/later.wav"):
        write(name, WORN)
    Path("out/x").mkdir(parents=True)
    for name in ("side.gaps.yaml", "later.gaps.yaml", "sied.gaps.yaml", "side.gap.yaml", "../side.gaps.yaml"):
        Path("out/x", name).write_text(KEEP_FIRST)
    said = run(*NIGHTLY, "--exclude", "later.wav", "-v", status=1).stderr
    unmatched = [line.split(": ")[1] for line in said.splitlines() if "matches no recording" in line]
    assert unmatched == ["out/side.gaps.yaml", "out/x/sied.gaps.yaml"] and "out/x/side.gap.yaml: skipped" in said
    assert is_first_click_kept("in/x/side.wav", "out/x/side.wav")


def test_detect_takes_the_settings_of_a_list_beside_its_input():
    write("side.wav", np.hstack([WORN, WORN]))
    Path("side.gaps.yaml").write_text("settings: {channels: right}")
    done = run("detect", "side.wav")
    assert "command: --channels 2" in done.stderr and b"channel: 2" in done.stdout and b"channel: 1" not in done.stdout
    assert "overrides" not in run("detect", "side.wav", "-o", "side.gaps.yaml", "--force").stderr


def test_a_read_only_archive_asks_for_another_place():
    write("in/side.wav", WORN)
    Path("in").chmod(0o555)
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    done = subprocess.run([*as_a_user, RESTORE, "fix", "in/side.wav"], capture_output=True, text=True)
    assert done.returncode == 1 and "side.restored.wav cannot be written" in done.stderr and "with -o" in done.stderr
