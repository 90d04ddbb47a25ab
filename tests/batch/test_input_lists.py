"""A gap list beside an input: which recording it belongs to, and the settings that it carries."""

import os
from pathlib import Path

from tests.batch.support import statuses
from tests.support import chord, record, run, write


def test_a_list_that_two_recordings_could_claim():
    fix = "fix", "in", "-o", "out", "--remove", "none", "--jobs", "1"
    write("in/side.wav", chord(0.5, 96000), 96000)
    write("in/side.flac", chord(0.5))
    sidecar = Path("in/side.gaps.yaml")

    def repairs():
        return [record(f"out/side.{end}")["totals"]["repairs"].get("missing", 0) for end in ("wav", "flac")]

    sidecar.write_text("- [9600, 9700]")
    assert run(*fix, status=1).stderr.count("may be meant for side.") == 2
    assert "may be meant for side.wav" in run("fix", "in/side.flac", status=2).stderr
    sidecar.write_text("- [0.1, 0.101]")
    run(*fix)
    assert repairs() == [1, 1]
    sidecar.write_text("audio: {rate: 96000, frames: 48000}\ngaps: [[9600, 9700]]")
    run(*fix)
    assert repairs() == [1, 0]


def test_a_lists_own_settings_win_and_keep_its_output_current():
    fix = "fix", "in", "-o", "out", "--remove", "none", "--jobs", "1"
    for name in "ab":
        write(f"in/{name}.wav", chord(0.1))
    Path("in/a.gaps.yaml").write_text("settings: {seed: 7}")
    run(*fix, "--seed", "1")
    assert [record(f"out/{name}.wav")["settings"]["seed"] for name in "ab"] == [7, 1]
    assert statuses(*fix, "--seed", "2") == {"a.wav": "current", "b.wav": "done"}
    imported = run(*fix, "--seed", "2", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "2 up to date" in imported and "numpy" not in imported  # so no list was read
