"""Reads the manifest, sources.toml, and fetches what it names into a work folder."""

import hashlib
import io
import subprocess
import urllib.parse
import urllib.request
import zipfile
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal

import click
import msgspec
import soundfile

from training.recordings import Category, Split

MANIFEST = Path(__file__).with_name("sources.toml")
REPOSITORIES = "https://raw.githubusercontent.com"


class Selection(msgspec.Struct, forbid_unknown_fields=True):
    """Some of a package's audio."""

    category: Category
    kind: str
    patterns: list[str]
    split: Split | None = None  # None shares the tracks among the splits
    leave_out: list[str] = []
    assembly: Literal["words", "hits", "stems", "scores"] | None = None  # None uses each file as it is
    most_recordings: int = 24  # that `words` makes, of 40 s each

    def paths(self, folder: Path) -> list[Path]:
        found = sorted({path for pattern in self.patterns for path in folder.glob(pattern)})
        if not found:
            raise click.ClickException(f"Nothing in {folder} matches {self.patterns}. Delete it to unpack it again.")
        return [path for path in found if not any(fnmatch(str(path.relative_to(folder)), x) for x in self.leave_out)]


class Package(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    version: str
    sha256: str
    licence: str
    credit: str
    audio: list[Selection]


class Excerpt(msgspec.Struct, forbid_unknown_fields=True):
    """Part of a file on GitHub. The commit's hash fixes its content."""

    name: str
    repository: str
    commit: str
    path: str
    start_seconds: float
    seconds: float
    licence: str
    credit: str
    category: Category
    kind: str
    split: Split


class Manifest(msgspec.Struct, forbid_unknown_fields=True):
    packages: list[Package] = []
    excerpts: list[Excerpt] = []


def read_manifest(path: Path = MANIFEST) -> Manifest:
    return msgspec.toml.decode(path.read_bytes(), type=Manifest)


def fetch_package(package: Package, work: Path) -> Path:
    """The folder of the package's files. Nothing is installed."""
    folder, downloads = work / "packages" / package.name, work / "debs"
    if folder.exists():
        return folder
    downloads.mkdir(parents=True, exist_ok=True)
    pattern = f"{package.name}_{package.version.replace(':', '%3a')}_*.deb"
    if not any(downloads.glob(pattern)):
        subprocess.run(["apt-get", "download", f"{package.name}={package.version}"], cwd=downloads, check=True)
    deb = next(downloads.glob(pattern))
    with deb.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != package.sha256:
            raise click.ClickException(f"{deb} does not have the manifest's checksum. Delete it to fetch it again.")
    unfinished = folder.with_name(f"{folder.name}.part")
    unfinished.mkdir(parents=True, exist_ok=True)
    subprocess.run(["dpkg", "-x", deb, unfinished], check=True)
    for path in [*unfinished.rglob("*.zip"), *unfinished.rglob("*.pk3")]:  # some games keep their audio in archives
        with zipfile.ZipFile(path) as archive:
            archive.extractall(path.with_suffix(""), [name for name in archive.namelist() if name.endswith(".ogg")])
    return unfinished.rename(folder)


def fetch_excerpt(excerpt: Excerpt, work: Path) -> Path:
    path = work / "excerpts" / f"{excerpt.name}.flac"
    if not path.exists():
        url = f"{REPOSITORIES}/{excerpt.repository}/{excerpt.commit}/{urllib.parse.quote(excerpt.path)}"
        with urllib.request.urlopen(url, timeout=60) as response:
            audio, rate = soundfile.read(io.BytesIO(response.read()))
        path.parent.mkdir(parents=True, exist_ok=True)
        audio = audio[round(excerpt.start_seconds * rate) :][: round(excerpt.seconds * rate)]
        soundfile.write(path.with_suffix(".part"), audio, rate, "PCM_24", format="FLAC")
        path.with_suffix(".part").rename(path)
    return path
