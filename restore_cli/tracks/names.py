"""The name of a track's file. Any title gives one that is safe on Windows, macOS and Linux."""

import re
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

from restore_cli.records.record import Track, part_role

MOST_TITLE_BYTES = 150  # most file systems take 255, and Windows 260 characters for the whole path
_SEPARATORS = re.compile(r"[/\\|]")
# With the controls go the marks that reverse the direction of text, by which a name can pose as another.
_FORBIDDEN = re.compile("[<>?*\x00-\x1f\x7f-\x9f\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def track_roles(tracks: Sequence[Track], record: Path) -> list[str]:
    """Where numbers repeat, as on a sheet of two discs, the files are numbered by their place."""
    numbers, suffix = [track.number for track in tracks], Path(record.stem).suffix
    if len(set(numbers)) < len(numbers):
        numbers = list(range(1, len(tracks) + 1))
    return [part_role(file_name(number, max(numbers), track.title, suffix)) for number, track in zip(numbers, tracks)]


def file_name(number: int, highest_number: int, title: str, suffix: str) -> str:
    """The number comes first, so that names are distinct and none is hidden, an option, or a device such as CON."""
    text = _SEPARATORS.sub("-", normalize("NFC", title)).replace(": ", " - ").replace(":", "-").replace('"', "'")
    text = re.sub(r"\.{2,}", "", " ".join(_FORBIDDEN.sub("", " ".join(text.split())).split()))
    text = text.encode()[:MOST_TITLE_BYTES].decode(errors="ignore").strip(" .-")
    return f"{number:0{max(2, len(str(highest_number)))}} {text}".rstrip() + suffix
