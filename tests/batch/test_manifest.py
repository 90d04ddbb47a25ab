"""`verify --manifest`, checked by sha256sum itself; and the time in a record."""

import os
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from restore_cli import fix_file
from tests.support import chord, names, needs, record, run, write

AWKWARD = ["plain", "two  spaces ", " *star", "back\\slash", "line\nbreak", "re\rturn", "é #1 (a) = b", "\udcff", "-"]


def checked(manifest):
    return subprocess.run(["sha256sum", "--strict", "-c"], input=manifest, capture_output=True)


@needs("sha256sum")
def test_sha256sum_accepts_a_manifest_whatever_the_names():
    Path("in").mkdir()
    for name in AWKWARD:
        write("a.wav", chord(0.05))
        Path("a.wav").rename(f"in/{name}.wav")
    run("fix", "in", "-o", "out", "--remove", "none", "--jobs", 1, "-q")
    Path("link").symlink_to("out")
    files = [f"link/{name}" for name in names("out") if not name.endswith(".json")]
    expected = subprocess.run(["sha256sum", *files], check=True, capture_output=True).stdout
    manifest = run("verify", "link", "--manifest").stdout
    assert sorted(manifest.split(b"\n")) == sorted(expected.split(b"\n")) and len(files) >= len(AWKWARD)

    everything = run("verify", "link", "out/plain.wav", "--manifest", "--inputs").stdout
    assert checked(everything).returncode == 0 and everything.count(b"  in/") == len(AWKWARD)

    Path("out/plain.wav").write_bytes(b"damaged")
    assert run("verify", "link", "--manifest", status=1).stdout == manifest
    assert checked(manifest).stdout.count(b"FAILED") == 1
    assert "cannot share stdout" in run("verify", "out", "--manifest", "--json", status=2).stderr


def test_a_record_keeps_the_time_at_which_it_was_made():
    write("a.wav", chord(0.05))
    start = datetime.now(UTC).replace(microsecond=0)
    run("fix", "a.wav", "-o", "b.wav", "--remove", "none", env=os.environ | {"TZ": "Asia/Tokyo"})
    made = record("b.wav")["created"]
    assert start <= datetime.fromisoformat(made) <= datetime.now(UTC)

    Path("b.wav.json").write_text(Path("b.wav.json").read_text().replace(made, "2001-02-03T04:05:06Z"))
    os.utime("a.wav", (0, 0))  # so that the record is written again
    assert fix_file("a.wav", "b.wav", remove="none").status == "current"
    assert record("b.wav")["input"]["mtime_ns"] == 0 and record("b.wav")["created"] == "2001-02-03T04:05:06Z"
