"""The manual's commands run and repair, and it names every option."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from restore_cli import Settings, fix
from restore_cli.cli.main import restore
from tests.formats import metered
from tests.project.manual import follow
from tests.support import RATE, ROOT, SAMPLES, needs, read, sdr

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need recordings of their own. test_tasks.py and test_cassettes.py follow them.
TESTED_APART = ["gaps.md", "lp.md", "albums.md", "78.md", "cassettes.md", "collection.md"]
# Each documented output that is transformed: the speed that it is played at, and the playback curves.
RECIPES = {"reels/tape.flac": (0.5, None)}
ACCESS_LUFS = -18  # the loudness that the access profiles ask for


@needs("ffmpeg")
@needs("flac")
@pytest.mark.parametrize("page", [page for page in PAGES if page.name not in TESTED_APART], ids=lambda page: page.name)
def test_the_documented_commands_repair(page):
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
    text = page.read_text()
    follow(text)
    _check_outputs(
        any("fix" in block for block in re.findall(r"^```(?:sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    )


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


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], f"{name}#{anchor}"
