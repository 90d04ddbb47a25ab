"""Files that earlier releases stored still open."""

import shutil
from pathlib import Path

from restore_cli.records.repairs import read_rows
from tests.support import ROOT, run


def test_files_stored_in_format_1_still_open():
    shutil.copytree(ROOT / "tests" / "stored" / "format-1", ".", dirs_exist_ok=True)
    run("verify", "song.restored.wav", "--inputs")
    assert "up to date" in run("fix", "song.wav", "--gaps", "gaps.yaml", "--profile", "profile.yaml").stderr
    rows = list(read_rows(Path("song.restored.wav.repairs.csv.gz")))
    assert [(row.start, row.end, row.kind, len(row.band_db)) for row in rows] == [
        (800, 816, "missing", 7),
        (1200, 1208, "click", 7),
    ]
    run("report", "song.restored.wav")
