"""Tags in a form that belongs to no container, named as Vorbis comments are; and Vorbis comments and pictures."""

import base64
import struct
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from restore_cli.basics.tag_values import INFO_NAMES

Field = tuple[str, str]  # a name in lower case, and a value

INFO_IDS = {name: key for key, name in INFO_NAMES.items()}
STALE_PREFIXES = ("replaygain_", "r128_", "mp3gain_")  # loudness tags, false once any sample changes
# Of names that describe an encoder's output: iTunes's gapless and loudness data, and the length in milliseconds.
_ENCODING_PREFIXES = ("itunsmpb", "comment:itunsmpb", "itunnorm", "comment:itunnorm", "tlen", "tsiz")
_SYNONYMS = {"description": "comment", "encoder": "software", "year": "date", "track": "tracknumber"}
# Other names under which taggers store the same thing, so that setting one replaces them all.
_SPELLINGS = {
    "album artist": "albumartist",
    "totaltracks": "tracktotal",
    "totaldiscs": "disctotal",
    "disc": "discnumber",
}
TOTALS = {"tracknumber": "tracktotal", "discnumber": "disctotal"}
FRONT_COVER = 3  # a picture's role, in ID3 and FLAC


@dataclass
class Tags:
    fields: list[Field] = field(default_factory=list)
    pictures: list[bytes] = field(default_factory=list)  # each as FLAC stores one
    others: list[str] = field(default_factory=list)  # names of other metadata, for the note on what was not carried
    id3: bytes = b""  # an ID3v2 tag that some of these came from, for an output that can copy its frames

    @property
    def is_empty(self) -> bool:
        return not (self.fields or self.pictures)

    @cached_property
    def _names(self) -> set[str]:
        return {name for name, _ in self.fields}

    def replaces_field(self, name: str) -> bool:
        """Whether setting these tags takes away an old one called `name`. A description is not taken for a comment."""
        usual = name if name == "description" else _SPELLINGS.get(name) or usual_name(name)
        return name in self._names or usual in self._names

    def replaces_picture(self, block: bytes) -> bool:
        """A picture replaces any other in the same role, which its first four bytes give."""
        return any(own[:4] == block[:4] for own in self.pictures)


def merged(sources: Iterable[Tags]) -> Tags:
    every = list(sources)
    return Tags(
        list(dict.fromkeys(each for tags in every for each in tags.fields if each[1])),
        list(dict.fromkeys(each for tags in every for each in tags.pictures)),
        list(dict.fromkeys(each for tags in every for each in tags.others)),
    )


def is_stale_in_new_encoding(tag: Field) -> bool:
    return tag[0].startswith((*STALE_PREFIXES, *_ENCODING_PREFIXES))


def usual_name(name: str) -> str:
    return _SYNONYMS.get(name, name)


def single_valued(fields: Iterable[Field]) -> dict[str, str]:
    """One value for each name, with several joined by semicolons, for containers that cannot repeat a name."""
    values: dict[str, dict[str, None]] = {}
    for name, value in fields:
        values.setdefault(usual_name(name), {})[value] = None
    return {name: "; ".join(each) for name, each in values.items()}


def text(data: bytes) -> str:
    """Text up to its first NUL, where no encoding is stated: UTF-8 if it can be, else Windows-1252."""
    data = data.split(b"\0")[0]
    with suppress(UnicodeDecodeError):
        return data.decode()
    with suppress(UnicodeDecodeError):
        return data.decode("cp1252")
    return data.decode("latin-1")  # five bytes have no meaning in Windows-1252


def info_name(key: bytes) -> str:
    return INFO_NAMES.get(b"ITRK" if key == b"IPRT" else key) or key.decode("latin-1").strip().lower()


def split_comments(data: bytes) -> list[bytes]:
    """The vendor string, then each NAME=value."""
    texts, position, count = list[bytes](), 0, 0
    while position + 4 <= len(data) and len(texts) <= count:
        end = position + 4 + struct.unpack_from("<I", data, position)[0]
        texts.append(data[position + 4 : end])
        position = end
        if len(texts) == 1:  # the count follows the vendor
            count, position = int.from_bytes(data[end : end + 4], "little"), end + 4
    return texts or [b""]


def join_comments(texts: list[bytes]) -> bytes:
    vendor, *comments = (struct.pack("<I", len(each)) + each for each in texts)
    return b"".join([vendor, struct.pack("<I", len(comments)), *comments])


def read_comments(data: bytes) -> Tags:
    tags = Tags()
    for comment in split_comments(data)[1:]:
        name, _, value = comment.partition(b"=")
        if name.lower() != b"metadata_block_picture":
            tags.fields.append((text(name).lower(), text(value)))
            continue
        try:
            tags.pictures.append(base64.b64decode(value))
        except ValueError:
            tags.others.append("a damaged picture")
    return tags


def picture_parts(block: bytes) -> tuple[int, bytes, bytes, bytes]:
    """The role, media type, description and image of a FLAC picture block."""
    parts, position = [], 4
    for skipped in (0, 0, 16):
        start = position + skipped + 4
        position = start + int.from_bytes(block[start - 4 : start])
        parts.append(block[start:position])
    return int.from_bytes(block[:4]), parts[0], parts[1], parts[2]


def picture(role: int, media_type: str, description: str, image: bytes) -> bytes:
    """A FLAC picture block (RFC 9639, 8.8). Its size and depth may be zero, for unknown."""
    typed, about, content = (
        struct.pack(">I", len(part)) + part for part in (media_type.encode(), description.encode(), image)
    )
    return struct.pack(">I", role) + typed + about + bytes(16) + content
