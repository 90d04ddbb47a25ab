"""The first transform, through every command."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

from restore_cli import Settings, fix
from tests.support import RATE, chord, chunk, chunks_of, fmt, pcm16, read, record, riff, run, sdr, with_clicks, write

MIXES = {"left": [1, 0], "right": [0, 1], "sum": [0.5, 0.5], "vertical": [0.5, -0.5]}


@pytest.mark.parametrize(
    ("mix", "name", "subtype", "tolerance"),
    [
        ("left", "a.flac", "PCM_16", 0),
        ("right", "a.aiff", "PCM_24", 0),
        ("sum", "a.w64", "PCM_16", 1.5 * 2**-15),
        ("vertical", "a.wav", "FLOAT", 2**-24),
        ("right", "a.wav", "ALAW", 0),
    ],
)
def test_each_mix_follows_its_formula(mix, name, subtype, tolerance):
    before, output = write(name, chord(channels=2), subtype=subtype), name.replace(".", ".restored.")
    assert f"made mono ({mix})" in run("fix", name, "--mono", mix, "--remove", "none").stderr
    assert soundfile.info(output).subtype == subtype and read(output).shape == (RATE, 1)
    assert np.abs(read(output)[:, 0] - before @ MIXES[mix]).max() <= tolerance
    result = fix(before, RATE, settings=Settings(mono=mix, remove="none"))
    assert np.array_equal(result.audio[:, 0], before @ MIXES[mix]) and result.rate == RATE


def test_repairs_come_first_and_are_told_in_terms_of_the_input():
    truth = chord(channels=2, floor=1e-3)
    worn = np.column_stack([with_clicks(truth)[0][:, 0], truth[:, 1]])
    metadata = chunk(b"bext", bytes(602)), chunk(b"iXML", b"<BWFXML/> ")
    Path("a.wav").write_bytes(riff(fmt(channels=2), *metadata, chunk(b"data", pcm16(worn))))
    command = "fix", "a.wav", "--mono", "sum", "--removed", "r.wav", "--json"
    planned, done = (json.loads(run(*command, *flag).stdout) for flag in (["--dry-run"], []))
    assert (
        planned["totals"]["transformed"]
        == done["totals"]["transformed"]
        == {"rate": RATE, "channels": 1, "frames": RATE}
    )
    assert done["audio"]["channels"] == 2 and done["totals"]["repairs"] == {"click": 12}

    out, removed, mean = read("a.restored.wav")[:, 0], read("r.wav"), truth.mean(axis=1)
    assert sdr(mean, out) > sdr(mean, worn.mean(axis=1)) + 10
    assert np.count_nonzero(removed[:, 0]) == done["totals"]["changed_samples"] and not removed[:, 1].any()
    assert np.abs((read("a.wav") - removed).mean(axis=1) - out).max() <= 1.5 * 2**-15
    chunks = dict(chunks_of("a.restored.wav"))
    assert chunks[b"iXML"] == b"<BWFXML/> " and b"M=mono" in chunks[b"bext"] and b"made mono (sum)" in chunks[b"bext"]

    run("verify", "a.restored.wav", "--inputs")
    assert json.loads(run(*command).stdout)["status"] == "current"
    run("report", "a.restored.wav")
    page = Path("a.restored.wav.report.html").read_text()
    assert "made mono (sum)" in page and "--mono sum" in page and "is as it was" not in page
    assert run("fix", "-", "-o", "-", "--mono", "sum", input=Path("a.wav").read_bytes()).stdout == (
        Path("a.restored.wav").read_bytes()
    )


def test_one_setting_serves_a_mixed_folder():
    twice = write("in/twice.wav", chord().repeat(2, axis=1))
    write("in/mono.wav", chord())
    write("in/six.wav", chord(channels=6))
    write("in/empty.wav", np.zeros((0, 2)))
    Path("profile.yaml").write_text("mono: sum\nremove: none\n")
    said = run("fix", "in", "-o", "out", "--profile", "profile.yaml", "-j", "1", status=1).stderr
    assert "it has 6 channels, and --mono takes two" in said and not Path("out/six.wav").exists()
    assert np.array_equal(read("out/twice.wav"), twice[:, :1]) and read("out/empty.wav").shape == (0, 1)
    assert Path("out/mono.wav").read_bytes() == Path("in/mono.wav").read_bytes()
    assert record("out/mono.wav")["totals"]["transformed"] is None
