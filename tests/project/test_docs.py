"""The manual's commands run and repair, and it names every option."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from restore_cli import Settings, fix
from restore_cli.cli.main import restore
from tests.formats import metered
from tests.support import RATE, RESTORE, ROOT, SAMPLES, needs, read, sdr

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TESTED_APART = ["cassettes.md"]  # walk-throughs with files of their own
# Each documented output that is transformed: the speed that it is played at, and the playback curves.
RECIPES = {
    "78s/side.mp3": (78 / 45, "riaa:columbia-78"),
    "lps/side.mp3": (1, "riaa:columbia-lp"),
    "cassettes/tape.mp3": (1.02, None),
    "reels/tape.flac": (0.5, None),
}
ACCESS_LUFS = -18  # the loudness that the access profiles ask for


@needs("ffmpeg")
@needs("flac")
@pytest.mark.parametrize("page", [page for page in PAGES if page.name not in TESTED_APART], ids=lambda page: page.name)
def test_the_documented_commands_repair(page):
    """Blocks marked sh, cron and python are run. Those marked console need a network or a cluster, or are slow."""
    assert all((page.parent / link).exists() for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()))
    if page.name == "albums.md":  # it needs a whole side, and tests/tracks/test_walkthrough.py runs it on one
        return
    shutil.copytree(SAMPLES, "sample_audio")
    Path("archive").mkdir()
    for name, source in {
        "song.wav": "song.wav",
        "gaps.yaml": "gaps.yaml",
        "side.wav": "side.wav",
        "tape.wav": "side.wav",
        "archive/side.wav": "side.wav",
    }.items():
        shutil.copy2(SAMPLES / source, name)
    subprocess.run(["ffmpeg", "-v", "error", "-i", "side.wav", "talk.flac"], check=True, stdin=subprocess.DEVNULL)
    programs, blocks = (
        str(Path(RESTORE).parent),
        re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE),
    )
    for language, text in blocks:
        if language == "sh":
            environment = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
            subprocess.run(
                ["bash", "-euo", "pipefail", "-c", text], check=True, env=environment, stdin=subprocess.DEVNULL
            )
        elif language == "cron":
            command = (
                text.split(maxsplit=5)[5].replace("/opt/restore/bin", programs).replace("/srv/audio", str(Path.cwd()))
            )
            done = subprocess.run(
                ["/bin/sh", "-c", command], check=True, env={"PATH": "/usr/bin:/bin"}, capture_output=True
            )
            assert done.stdout + done.stderr == b"" and Path("restored/side.wav").exists()
        elif language == "python":
            subprocess.run([sys.executable, "-c", text], check=True)
    _check_outputs(any("fix" in text for language, text in blocks if language in ("sh", "cron", "python")))


def _check_outputs(are_expected):
    """Every input is the clean sample with damage, so every output must lie nearer to that."""
    truth, records = read(SAMPLES / "song.clean.wav"), list(Path().rglob("*.*.json"))
    assert bool(records) == are_expected
    pairs = [(Path("song.wav"), output) for output in Path().glob("filled.wav")]
    for path in records:
        stored = json.loads(path.read_text())
        source, output = (path.parent / stored[side]["path"] for side in ("input", "output"))
        if stored["totals"]["transformed"]:
            _check_transformed(truth, read(source), output)
        else:
            pairs.append((source, output))
    for source, output in pairs:
        assert sdr(truth, read(output)) > sdr(truth, read(source)) + 0.2, output
    for piped in Path().glob("talk.restored.flac"):
        assert sdr(truth, read(piped)[: len(truth)]) > 15
    for page in Path().rglob("*.report.html"):
        assert "Repaired: <strong>" in page.read_text()


def _check_transformed(truth, worn, output):
    """The transforms alone, which tests/transforms checks against formulas, give the clean and worn references."""
    assert output.as_posix() in RECIPES, f"say in RECIPES what {output} should be"
    speed, eq = RECIPES[output.as_posix()]
    audio, rate = soundfile.read(output, always_2d=True)
    assert (rate, audio.shape[1]) == (RATE, 1), output
    assert len(audio) == pytest.approx(len(truth) / speed, abs=1), output
    loudness, peak_db = metered(output)
    assert loudness == pytest.approx(ACCESS_LUFS, abs=0.3) and peak_db < 0, output
    settings = Settings(remove="none", speed=f"{speed:.9g}", eq=eq)
    clean, unrepaired = (fix(each, RATE, settings=settings).audio for each in (truth, worn))
    levelled = audio * np.vdot(clean, clean) / np.vdot(clean, audio)
    assert sdr(clean, levelled) > sdr(clean, unrepaired) + 2, output


def test_every_option_is_in_the_manual():
    manual = (ROOT / "docs" / "commands.md").read_text()
    flags = {
        option.opts[0] for command in restore.commands.values() for option in command.params if option.opts[0][0] == "-"
    }
    assert {flag for flag in flags if not re.search(flag + r"\b", manual)} == set()
