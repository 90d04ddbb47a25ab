"""Tags that taggers put before and after a file of any kind, outside its container: ID3, APE and Lyrics3."""

import os
import re
import struct
from collections.abc import Sequence
from typing import IO

from restore_cli.audio import id3
from restore_cli.audio.tags import Tags, merged, text, usual_name
from restore_cli.basics.errors import RestoreError, TruncatedError

MOST_METADATA_BYTES = 128 * 2**20
_APE, _APE_FOOTER_BYTES, _APE_HAS_HEADER, _APE_IS_HEADER = b"APETAGEX", 32, 2**31, 2**29
_LYRICS, _LYRICS_END = b"LYRICSBEGIN", b"LYRICS200"
_MOST_TAGS = 10_000
_MOST_ZEROS = 2**20


def read_at(file: IO[bytes], position: int, size: int) -> bytes:
    file.seek(position)
    return file.read(size)


def check_metadata_size(size: int, tags: Sequence[bytes] = ()) -> None:
    if len(tags) > _MOST_TAGS:
        raise RestoreError(f"it has over {_MOST_TAGS:,} tags in a row, which is over the limit")
    if size > MOST_METADATA_BYTES:
        raise RestoreError(f"its metadata is over the limit of {MOST_METADATA_BYTES // 2**20} MiB")


def leading(file: IO[bytes]) -> tuple[list[bytes], int]:
    """The ID3 tags that a file starts with, and where its own content begins."""
    tags, position = list[bytes](), 0
    while size := id3.tag_size(read_at(file, position, id3.HEADER_BYTES)):
        check_metadata_size(position + size, tags)
        tags.append(read_at(file, position, size))
        if len(tags[-1]) < size:
            raise TruncatedError("it is truncated inside its ID3 tag; copy it again from its source")
        position = _after_zeros(file, position + size)
    return tags, position


def following(file: IO[bytes], position: int, stop: int) -> tuple[list[bytes], int]:
    """The tags from `position` on, and where they and the padding around them end."""
    tags, start = list[bytes](), position
    while size := _size_from_start(file, position := min(_after_zeros(file, position), stop), stop):
        check_metadata_size(position + size - start, tags)
        tags.append(read_at(file, position, size))
        position += size
    return tags, position


def trailing(file: IO[bytes], start: int) -> tuple[list[bytes], int]:
    """The tags that a file ends with, as far as their footers show them, and where they begin."""
    tags, position = list[bytes](), file.seek(0, os.SEEK_END)
    end = position
    while (size := _size_from_end(file, position)) and position - size >= start:
        position -= size
        check_metadata_size(end - position, tags)
        tags.append(read_at(file, position, size))
    return tags[::-1], position


def _after_zeros(file: IO[bytes], position: int) -> int:
    start = position
    while position - start < _MOST_ZEROS and (data := read_at(file, position, 4096)):
        rest = data.lstrip(b"\0")
        position += len(data) - len(rest)
        if rest:
            break
    return position


def _size_from_start(file: IO[bytes], position: int, stop: int) -> int:
    """The size of the tag that begins at `position`, or zero if none does."""
    head = read_at(file, position, _APE_FOOTER_BYTES)
    size = id3.tag_size(head)
    if head.startswith(b"TAG"):
        size = id3.V1_BYTES
    elif head.startswith(_APE) and len(head) == _APE_FOOTER_BYTES and _ape_sizes(head)[1] & _APE_IS_HEADER:
        size = _ape_sizes(head)[0] + _APE_FOOTER_BYTES
    elif head.startswith(_LYRICS) and (end := re.search(b"LYRICS(200|END)", read_at(file, position, 10**6))):
        size = end.end()
    return size if position + size <= stop else 0


def _size_from_end(file: IO[bytes], end: int) -> int:
    """The size of the tag that ends at `end`, or zero if none does."""
    tail = read_at(file, max(0, end - id3.V1_BYTES), min(end, id3.V1_BYTES))
    if tail[-_APE_FOOTER_BYTES:].startswith(_APE) and len(tail) >= _APE_FOOTER_BYTES:
        size, flags = _ape_sizes(tail[-_APE_FOOTER_BYTES:])
        return size + _APE_FOOTER_BYTES * bool(flags & _APE_HAS_HEADER) if size >= _APE_FOOTER_BYTES else 0
    if tail.endswith(_LYRICS_END) and tail[-15:-9].isdigit():
        return int(tail[-15:-9]) + 15
    if tail[-id3.HEADER_BYTES :].startswith(b"3DI"):
        return id3.tag_size(b"ID3" + tail[3 - id3.HEADER_BYTES :])
    return id3.V1_BYTES if _is_v1(tail) else 0


def _ape_sizes(header: bytes) -> tuple[int, int]:
    """The size without the header, and the flags."""
    return struct.unpack_from("<I4xI", header, 12)


def _is_v1(tag: bytes) -> bool:
    return len(tag) == id3.V1_BYTES and tag.startswith(b"TAG")


def with_loose(own: Tags, loose: Sequence[bytes]) -> Tags:
    """`own` with the `loose` tags merged in. ID3v1 is usually a shortened copy, so it only adds missing names."""
    tags = merged([own, *(_read(tag) for tag in loose if not _is_v1(tag))])
    known = {usual_name(name): value for name, value in reversed(tags.fields)}
    for name, value in merged(id3.read_v1(tag) for tag in loose if _is_v1(tag)).fields:
        if name not in known:
            tags.fields.append((name, value))
        elif not known[name].lstrip("0").startswith(value.lstrip("0")):
            tags.others.append(f"ID3v1 {name}")
    return tags


def _read(tag: bytes) -> Tags:
    if id3.tag_size(tag):
        return id3.read_v2(tag)
    if not (tag.startswith(_APE) or tag[-_APE_FOOTER_BYTES:].startswith(_APE)):
        return Tags(others=["Lyrics3 tag"])
    tags, position = Tags(), _APE_FOOTER_BYTES * tag.startswith(_APE)
    while not tag.startswith(_APE, position) and (name_end := tag.find(b"\0", position + 8)) > 0:
        size, flags = struct.unpack_from("<II", tag, position)
        name, position = text(tag[position + 8 : name_end]).lower(), name_end + 1 + size
        if flags & 6:  # not text
            tags.others.append(f"tag {name}")
        else:
            tags.fields += [(name, text(value)) for value in tag[name_end + 1 : position].split(b"\0")]
    return tags
