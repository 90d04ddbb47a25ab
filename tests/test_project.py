"""What is promised about the project itself: stored files, the manual, the wheel and the demo."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from restore_cli.cli.main import restore
from restore_cli.engines import ENGINES
from restore_cli.records.repairs import read_rows
from tests.support import RESTORE, ROOT, SAMPLES, needs, read, run, sdr

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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


@needs("ffmpeg")
@needs("flac")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_documented_commands_repair(page):
    """Blocks marked sh, cron and python are run. Those marked console need a network or a cluster, or are slow."""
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
    subprocess.run(["ffmpeg", "-v", "error", "-i", "side.wav", "talk.m4a"], check=True, stdin=subprocess.DEVNULL)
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
    assert all((page.parent / link).exists() for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()))


def _check_outputs(are_expected):
    """Every input is the clean sample with damage, so every output must lie nearer to that."""
    truth, records = read(SAMPLES / "song.clean.wav"), list(Path().rglob("*.*.json"))
    assert bool(records) == are_expected
    pairs = [(Path("song.wav"), output) for output in Path().glob("filled.wav")]
    for path in records:
        stored = json.loads(path.read_text())
        if not stored["totals"]["transformed"]:
            pairs.append((path.parent / stored["input"]["path"], path.parent / stored["output"]["path"]))
    for source, output in pairs:
        assert sdr(truth, read(output)) > sdr(truth, read(source)) + 0.2, output
    for piped in Path().glob("talk.flac"):
        assert sdr(truth, read(piped)[: len(truth)]) > 15
    for page in Path().rglob("*.report.html"):
        assert "Repaired: <strong>" in page.read_text()


def test_a_skipped_test_fails_ci():
    shutil.copy(ROOT / "tests" / "conftest.py", ".")
    Path("test_absent.py").write_text("import pytest\ndef test_it(): pytest.skip('no such program')\n")
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "test_absent.py"]
    done = subprocess.run(command, env=os.environ | {"CI": "true"}, capture_output=True, text=True)
    assert done.returncode == 1 and "CI allows no skipped test" in done.stdout


def test_every_option_is_in_the_manual():
    manual = (ROOT / "docs" / "commands.md").read_text()
    flags = {
        option.opts[0] for command in restore.commands.values() for option in command.params if option.opts[0][0] == "-"
    }
    assert {flag for flag in flags if not re.search(flag + r"\b", manual)} == set()


def test_the_wheel_works_outside_the_checkout():
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()], cwd=ROOT, check=True)
    zipfile.ZipFile(next(Path().glob("*.whl"))).extractall("site")
    environment = os.environ | {"PYTHONPATH": str(Path("site").absolute())}
    run("fix", SAMPLES / "side.wav", "-o", "side.wav", "--profile", "gentle", env=environment)
    run("report", "side.wav", env=environment)
    assert list(Path("site").rglob("*.nbi")) and Path("site/restore_cli/dsp/weights/gains.onnx").exists()
    assert Path("site/restore_cli/review/static/vendor/uplot/LICENSE").exists()


def test_the_demo_restores_a_side_and_comes_close_with_every_engine():
    command = [sys.executable, "-m", "sample_audio.demo", Path("demo").absolute()]
    printed = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    before, after = map(int, re.search(r"Music over error, dB +(\d+) +(\d+)", printed).groups())
    assert after > before + 10 and re.search(r"restore review \S+after.wav", printed)
    assert np.array_equal(read("demo/removed.wav"), read("demo/before.wav") - read("demo/after.wav"))
    scores = {name: float(score) for name, score in re.findall(r"^  (\S+) +([\d.]+) dB", printed, re.MULTILINE)}
    assert list(scores) == list(ENGINES) and min(scores.values()) > 12
