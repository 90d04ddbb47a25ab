"""`restore verify` on a folder of outputs."""

import os
from pathlib import Path

from tests.batch.support import FIX, TRUTH, archive
from tests.support import run


def test_verify_names_what_no_longer_matches():
    archive("a.wav", "b.wav", "c.wav", "d.wav")
    run(*FIX)
    before = Path("restored/a.wav").stat()
    with Path("restored/a.wav").open("r+b") as file:  # bit rot keeps size and time
        file.seek(500)
        file.write(b"rot")
    os.utime("restored/a.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    Path("restored/b.wav").unlink()
    Path("restored/c.wav.json").write_text('{"format": 2}')
    summary, a, b, c = run("verify", "restored", status=1).stderr.splitlines()
    assert summary == "4 outputs: 1 match their records"
    assert "was altered" in a and "is missing" in b and "newer restore" in c
    archive("d.wav", audio=TRUTH)
    run("verify", "restored/d.wav")
    assert "input ../archive/d.wav was altered" in run("verify", "restored/d.wav", "--inputs", status=1).stderr
