"""Folders that earlier releases made are up to date, and verify."""

import json
import shutil
from pathlib import Path

import pytest

from restore_cli.records.record import parse_record
from tests.batch.support import statuses
from tests.support import ROOT, run

# The command that made each stored folder. `tuned.wav` was made by name, with gaps.yaml.
NIGHTLY = "fix", "in", "-o", "out", "--jobs", "1", "--profile", "shellac", "--sensitivity", "0.7"


@pytest.mark.parametrize("release", ["0.1", "0.2", "0.3"])
def test_a_folder_from_an_earlier_release(release):
    shutil.copytree(ROOT / "tests" / "stored" / f"folder-{release}", ".", dirs_exist_ok=True, copy_function=shutil.copy)
    run("verify", "out", "--inputs")
    assert statuses(*NIGHTLY[:-2], "-n") == {"a.wav": "planned", "b.flac": "planned", "tuned.wav": "kept"}
    for _ in range(2):  # the first run stores the new times, and so writes the records in today's shape
        assert statuses(*NIGHTLY) == {"a.wav": "current", "b.flac": "current", "tuned.wav": "kept"}
    assert statuses("fix", "in/tuned.wav", "--gaps", "gaps.yaml", "-o", "out/") == {"tuned.wav": "current"}
    run("verify", "out", "--inputs")


def test_the_lists_of_the_first_release_are_numbered_by_role():
    fields = json.loads(Path(ROOT, "tests/stored/format-1/song.restored.wav.json").read_text())
    fields["lists"] = dict.fromkeys(("mask", "gaps", "gaps 3"), fields["lists"]["gaps"])
    record = parse_record(json.dumps(fields | {"replaces": fields}).encode(), "old.json")
    assert list(record.lists) == list(record.replaces.lists) == ["mask", "gaps", "gaps 2"]
    assert record.asked.settings == {"method": "gibbs", "reduction": 12.0, "iterations": 10, "burn_in": 2}
