"""Parsing the checksum files that come with a delivery, as md5sum, shasum, OpenSSL, Windows and BagIt write them."""

import re
from typing import NamedTuple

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
        rf"(?P<name>.*[^\s,;=])[\s,;=]{{1,80}}{_DIGEST}",  # the name first, as in a spreadsheet
    )
]
_LONGEST_LINE = 4400  # characters: the longest path, and a digest
_ESCAPES = {"\\\\": "\\", "\\n": "\n", "\\r": "\r"}


class Entry(NamedTuple):
    digest: str  # in lower case
    name: str | None  # as the line has it; None if the line names no file
    line: int


def parse_checksums(text: str) -> list[Entry]:
    """Comments, titles and other lines without a digest are passed over."""
    entries = []
    for number, whole_line in enumerate(text.split("\n"), 1):
        line = re.sub(r'(?:^|(?<=[\s,;]))"|"(?=$|[\s,;])', "", whole_line.strip())  # quotes around a cell
        if len(line) > _LONGEST_LINE or re.match(r"[#;](?!\S*\.\w+[\s,;])", line):
            continue
        if match := next(filter(None, (pattern.fullmatch(line.rstrip(",;")) for pattern in _LINES)), None):
            parts = match.groupdict()
            name = parts.get("name") or "-"
            if parts.get("escaped"):
                name = re.sub(r"\\[\\nr]", lambda escape: _ESCAPES[escape[0]], name)
            digest = match["digest"].replace(" ", "").lower()
            entries.append(Entry(digest, None if name in ("-", "stdin") else name, number))
    return entries
