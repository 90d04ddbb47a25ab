"""Parsing the checksum files that come with a delivery, as md5sum, shasum, OpenSSL, Windows and BagIt write them."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from restore_cli.basics.errors import RestoreError

ALGORITHMS = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}  # by hex digits

# A digest of nearly the right length is taken too, so that a damaged line fails its file and is not passed over.
_DIGEST = r"(?P<digest>[0-9a-f]{24,140})"
_TAG = r"(?:md5|sha-?[0-9-]{1,5})"
_LINES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<escaped>\\)?{_TAG} ?\((?P<name>.*)\) ?= ?{_DIGEST}",  # BSD and OpenSSL
        rf"(?P<escaped>\\)?(?:{_TAG}[\s:=,;]+)?{_DIGEST}(?:[\s,;]+\*?(?P<name>.*))?",  # GNU, BagIt, PowerShell, or bare
        r"(?P<digest>[0-9a-f]{2}(?: [0-9a-f]{2}){15,63})",  # certutil before Windows 10
        rf"(?P<name>.*[^\s,;=])[\s,;=]{{1,80}}{_DIGEST}",  # the name first
    )
]
_LONGEST_LINE = 4400  # characters: the longest path, and a digest
_ESCAPES = {"\\\\": "\\", "\\n": "\n", "\\r": "\r"}
# FFmpeg's hash muxers and shntool write these. They are digests of the decoded audio, and say nothing about the file.
_OF_DECODED_AUDIO = re.compile(rf"(?:^|,){_TAG}=[0-9a-f]+$|\[shntool\]", re.IGNORECASE)


class ListedChecksum(NamedTuple):
    digest: str  # in lower case
    name: str | None  # as the line has it; None if the line names no file
    line: int


def parse_checksums(text: str, file_name: str) -> list[ListedChecksum]:
    """Comments, titles and other lines without a digest are passed over, but a file of nothing else is an error."""
    entries: list[ListedChecksum] = []
    has_digest = False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        is_comment = re.match(r"[#;](?!\S*\.\w+[\s,;])", line)  # `#1.wav` is a name
        if len(line) > _LONGEST_LINE or is_comment:
            continue
        found = list(_in_table_row(line)) or list(_in_line(line))
        if _OF_DECODED_AUDIO.search(line):
            found, has_digest = [], True
        entries += (ListedChecksum(digest.replace(" ", "").lower(), name, number) for digest, name in found)
    if not (entries or has_digest):
        raise RestoreError(f"{file_name} holds no checksum")
    return entries


def _in_table_row(line: str) -> Iterator[tuple[str, str | None]]:
    """A spreadsheet's or hashdeep's row has a cell with a file name, one or more with digests, and perhaps others."""
    for delimiter in (each for each in "\t,;" if each in line):
        with suppress(csv.Error):
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
            names = [cell for cell in cells if re.search(r"\.[a-z]\w{1,4}$", cell, re.IGNORECASE)]
            digests = [cell for cell in cells if re.fullmatch(_DIGEST, cell, re.IGNORECASE)]
            if digests and len(names) == 1:
                yield from ((digest, names[0].removeprefix("*")) for digest in digests)
                return


def _in_line(line: str) -> Iterator[tuple[str, str | None]]:
    line = line.strip('"')
    if match := next(filter(None, (pattern.fullmatch(line) for pattern in _LINES)), None):
        parts = match.groupdict()
        name = (parts.get("name") or "-").strip('"')
        if parts.get("escaped"):
            name = re.sub(r"\\[\\nr]", lambda escape: _ESCAPES[escape[0]], name)
        is_nameless = name in ("-", "stdin") or name.endswith(("...", "\u2026"))  # PowerShell cuts a long path short
        yield match["digest"], None if is_nameless else name
