"""Building the material, from a small package and a folder that stand in for the real sources."""

import hashlib
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.support import ROOT, needs, noise, write

MANIFEST = """
[[packages]]
name = "game"
version = "1:2.0"
sha256 = "{sha256}"
licence = "CC0"
credit = "Nobody"
audio = [
    {{category = "music", kind = "rock", patterns = ["music/*.flac"], leave_out = ["*/reserved.flac"]}},
    {{category = "speech", kind = "words", patterns = ["words/*.flac"], split = "learn", assembly = "words"}},
]

[[excerpts]]
name = "crackle"
repository = "someone/noises"
commit = "abc"
path = "old disc.wav"
start_seconds = 1
seconds = 2
licence = "CC0"
credit = "Someone"
category = "noise"
kind = "disc"
split = "check"
"""


@pytest.fixture
def deb(training, monkeypatch):
    """The package is already downloaded, and the repository is a folder."""
    for folder in ("game/DEBIAN", "game/music", "game/words", "work/debs", "someone/noises/abc"):
        Path(folder).mkdir(parents=True)
    Path("game/DEBIAN").chmod(0o755)
    Path("game/DEBIAN/control").write_text("Package: game\nVersion: 1:2.0\nArchitecture: all\n")
    for number, name in enumerate([*"abcdef", "reserved"]):
        write(f"game/music/{name}.flac", 0.1 * noise(160_001 + number, number), 8000)
    shutil.copy("game/music/a.flac", "game/music/copy of a.flac")
    write("game/words/yes.flac", 0.1 * noise(4000), 8000)
    write("someone/noises/abc/old disc.wav", 0.1 * noise(32000), 8000)
    path = Path("work/debs/game_1%3a2.0_all.deb")
    subprocess.run(["dpkg-deb", "-Znone", "--build", "game", path], check=True, capture_output=True)
    Path("sources.toml").write_text(MANIFEST.format(sha256=hashlib.sha256(path.read_bytes()).hexdigest()))
    monkeypatch.setattr("training.sources.REPOSITORIES", Path.cwd().as_uri())
    monkeypatch.setattr("training.synthesis.SYNTHESISERS", {})
    return path


@needs("dpkg-deb")
def test_each_track_is_in_one_split_and_reserved_tracks_and_copies_are_in_none(training, deb):
    from training.recordings import recordings

    training("material", "work", "--manifest", "sources.toml")
    work = Path("work").absolute()
    names = {
        split: [each.name[5:] for each in recordings(work, split, "music")] for split in ("learn", "check", "test")
    }
    assert all(names.values())
    assert sorted(name for each in names.values() for name in each) == list("abcdef")
    (speech,), (crackle,) = recordings(work, "learn", "speech"), recordings(work, "check", "noise", "disc")
    assert speech.seconds >= 0.5
    original = soundfile.read("someone/noises/abc/old disc.wav", always_2d=True)[0]
    np.testing.assert_array_equal(crackle.read(0.5, 10), original[12000:24000])
    assert crackle.read(0, 1, rate=16000).shape == (16000, 1)


@needs("dpkg-deb")
def test_a_package_with_another_checksum_is_not_unpacked(training, deb):
    deb.write_bytes(deb.read_bytes() + b"\n")
    assert "checksum" in training("material", "work", "--manifest", "sources.toml", status=1)
    assert not Path("work/packages").exists()


def test_the_docs_credit_every_source(training):
    from training.sources import read_manifest

    manifest, page = read_manifest(), (ROOT / "docs/training.md").read_text()
    names = [each.name for each in manifest.packages] + [each.repository for each in manifest.excerpts]
    assert [name for name in names if name not in page] == []
