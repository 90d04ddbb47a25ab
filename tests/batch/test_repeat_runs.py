"""What a folder run redoes, leaves and passes over, night after night and across upgrades."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.batch.support import on_a_share, statuses
from tests.support import chord, names, record, run, write

AUDIO = chord(0.1)
FIX = "fix", "in", "-o", "out", "--jobs", "1"
COPY = *FIX, "--remove", "none"


def archive(*files):
    for name in files:
        write(f"in/{name}", AUDIO, format="WAV")


def edit_record(output, change):
    fields = record(output)
    change(fields)
    Path(f"{output}.json").write_text(json.dumps(fields))


def test_a_folder_run_leaves_what_was_tuned_by_name():
    archive("a.wav", "b.wav", "c.wav", "piped.wav")
    run("fix", "-", "-o", "out/piped.wav", "--remove", "none", "--seed", "9", input=Path("in/piped.wav").read_bytes())
    Path("list.yaml").write_text("[]")
    run("fix", "in/a.wav", "-o", "out/a.wav", "--sensitivity", "0.9")
    run("fix", "in/b.wav", "-o", "out/", "--gaps", "list.yaml")
    tuned = {"a.wav": "kept", "b.wav": "kept", "piped.wav": "kept"}
    assert statuses(*COPY) == tuned | {"c.wav": "done"}
    assert "in/a.wav -> out/a.wav is kept, since it was made separately" in run(*COPY).stderr
    Path("names.txt").write_text("a.wav\nb.wav\npiped.wav\n")
    assert statuses("fix", "--files-from", "../names.txt", "-o", "../out", cwd="in") == tuned
    assert record("out/a.wav")["settings"]["sensitivity"] == 0.9

    write("in/a.wav", -AUDIO)
    assert "has changed since" in run(*COPY, "-q", status=1).stderr
    assert record("out/a.wav")["settings"]["sensitivity"] == 0.9
    assert set(statuses(*COPY, "--force").values()) == {"done"}
    assert set(statuses(*COPY, "--seed", "1").values()) == {"done"}  # they are the folder's again


def test_inputs_that_have_moved_are_known_by_their_bytes():
    archive("a.wav", "b.wav")
    Path("in/a.gaps.yaml").write_text("keep: [[0.0, 0.05]]")
    run(*COPY)
    written = Path("out/a.wav").stat()
    Path("in").rename("renamed")
    again = "fix", "renamed", *COPY[2:]
    assert set(statuses(*again).values()) == {"current"}
    assert Path("out/a.wav").stat().st_ino == written.st_ino
    assert "numpy" not in run(*again, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    run("verify", "out", "--inputs")

    Path("renamed").rename("in")
    Path("in/a.gaps.yaml").write_text("keep: [[0.0, 0.06]]")
    times = Path("in/b.wav").stat()
    write("in/b.wav", -AUDIO)  # another recording, of the same size and time
    os.utime("in/b.wav", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert statuses(*COPY, status=1) == {"a.wav": "done", "b.wav": "failed"}


NEXT_VERSION = """
import restore_cli.basics.version as version
import restore_cli.settings.profiles as profiles
from restore_cli.settings.options import Settings
version.__version__ = "99.0.0"
Settings.__init__.__kwdefaults__.update(seed=5, reduction=20.0)
profiles.read_profile = lambda name: {"remove": "none", "sensitivity": 0.1}
"""


def as_release_01_wrote_it(fields):
    del fields["asked"]
    fields["settings"] = {name: fields["settings"][name] for name in ("remove", "sensitivity", "reduction", "seed")}
    fields["settings"] |= {"remove": ["clicks"], "sensitivity": 0.25, "reduction": 15.0}


@pytest.mark.parametrize("is_first_release", [False, True])
def test_an_upgrade_alone_redoes_nothing(is_first_release):
    archive("a.wav")
    nightly, upgraded = (*FIX, "--profile", "gentle"), on_a_share(NEXT_VERSION)
    run(*nightly)
    if is_first_release:
        edit_record("out/a.wav", as_release_01_wrote_it)
    archive("b.wav")
    assert statuses(*nightly, env=upgraded) == {"a.wav": "current", "b.wav": "done"}
    assert record("out/b.wav")["settings"]["seed"] == 5
    assert "1 output came from an older version; --redo-older" in run(*nightly, env=upgraded).stderr
    assert statuses(*nightly, "-n", "--seed", "5", env=upgraded) == {"a.wav": "planned", "b.wav": "current"}
    assert statuses(*FIX, "-n", env=upgraded) == {"a.wav": "planned", "b.wav": "planned"}
    assert statuses(*nightly, "--redo-older", env=upgraded) == {"a.wav": "done", "b.wav": "current"}


def test_dropping_an_option_is_a_change():
    archive("a.wav", "b.wav")
    run(*COPY, "--seed", "3")
    edit_record("out/b.wav", lambda fields: fields.pop("asked"))
    assert set(statuses(*COPY, "--seed", "3").values()) == {"current"}
    assert set(statuses(*COPY).values()) == {"done"}


def test_no_single_entry_stops_the_others():
    archive("good.wav", "piped.wav", "x/blocked.wav", "n" * 251 + ".wav")
    Path("in/loop.wav").symlink_to("loop.wav")
    Path("in/disc 2").symlink_to("not mounted")
    Path("out").mkdir()
    Path("out/x").symlink_to("x")
    os.mkfifo("out/piped.wav.json")
    found = statuses(*COPY, status=1)
    assert found.pop("good.wav") == "done" and list(found.values()) == ["failed"] * 5


def test_a_named_file_is_done_or_failed():
    named = ["... Baby.wav", ".hidden.wav", "1917.restored.wav", "radio.mp2", "take"]
    archive(*named)
    Path("in/notes.txt").write_text("These are notes, and no recording.")
    found = statuses("fix", *named, "notes.txt", "absent.doc", *COPY[2:], cwd="in", status=1)
    assert found == dict.fromkeys(named, "done") | {"notes.txt": "failed", "absent.doc": "failed"}


def test_a_shell_pattern_may_name_the_last_runs_outputs():
    archive("a.wav", "b.wav")
    run("fix", "a.wav", "b.wav", *COPY[4:], cwd="in")
    again = run("fix", *sorted(Path("in").glob("*.wav")), *COPY[4:]).stderr
    assert "2 skipped: 2 written by restore" in again and "2 files: 2 up to date" in again
    assert "4 files" not in again and "2 outputs: 2 match" in run("verify", "in").stderr


def test_a_folder_run_names_what_it_cannot_use():
    archive("ok.wav", "Take 1.2", "UPPER.WAV", "stale.wav")
    Path("in/disc.dsf").write_bytes(b"DSD " + bytes(99))
    os.utime("in/disc.dsf", (0, 0))  # or, being cut short, it would be taken for a copy in progress
    for name in ("ok.wav.gaps.yaml", "upper.gaps.yml", "misspelt.gaps.yaml"):
        Path("in", name).write_text("keep: [[0.0, 0.05]]")
    run("fix", "in/ok.wav", "-o", "in/old.wav", "--remove", "none")
    write("in/old.wav", -AUDIO)  # a recording now, whatever the record beside it says
    errors = run(*COPY, "-q", status=1).stderr.splitlines()
    assert [line.split(": ")[1] for line in errors] == ["in/disc.dsf", "in/misspelt.gaps.yaml"]
    assert {"Take 1.2.wav", "old.wav"} <= set(names("out"))
    assert record("out/ok.wav")["lists"]["sidecar"]["path"] == "../in/ok.wav.gaps.yaml"
    assert record("out/UPPER.WAV")["lists"]["sidecar"]["path"] == "../in/upper.gaps.yml"


def test_verify_names_audio_that_nothing_vouches_for():
    archive("a.wav", "b.wav", "c.wav")
    run(*COPY)
    for name in ("a.wav.json", "a.wav.repairs.csv.gz", "b.wav", "b.wav.json"):
        Path("out", name).unlink()
    Path("out/stray.mp3").write_bytes(bytes(99))
    write("out/d.wav", -AUDIO)
    shutil.copy("out/c.wav.json", "out/d.wav.json")
    assert run("verify", "out", "-q", status=1).stderr.splitlines() == [
        "restore: out/a.wav: it has no record",
        "restore: out/b.wav: it is missing, and so is its record",
        "restore: out/d.wav: the output d.wav was altered",
        "restore: out/stray.mp3: it has no record",
    ]
