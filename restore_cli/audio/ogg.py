"""Ogg (RFC 3533): every page's checksum and number is checked, and each link of a chain is decoded in turn."""

import struct
import tempfile
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

from restore_cli.audio import flac, loose_tags
from restore_cli.audio.checksums import file_blocks, ogg_crc
from restore_cli.audio.loose_tags import check_metadata_size, read_at
from restore_cli.audio.speakers import VORBIS_ORDERS, Speakers
from restore_cli.audio.spool import COPY_AGAIN, Excerpt, Extras, Spool, corrupt, decoding, unreadable
from restore_cli.audio.tags import Tags, join_comments, read_comments, split_comments
from restore_cli.basics.errors import ChecksumError, TruncatedError

MAGIC = b"OggS"
_HEADER = struct.Struct("<4sxB8xII4sB")  # magic, flags, stream, page number, checksum, segments
_CONTINUED, _FIRST, _LAST = 1, 2, 4
_VORBIS_COMMENTS = b"\3vorbis"
_VORBIS, _OPUS, _FLAC = b"\1vorbis", b"OpusHead", b"\x7fFLAC"
_FLAC_MAPPING_BYTES = 9  # after which the packets are a FLAC file's bytes (RFC 9639, 10.1)
_OPUS_FAMILY = 18  # where OpusHead says what its channels are (RFC 7845, 5.1)


class _Page(NamedTuple):
    stream: int
    flags: int
    header: bytes  # with the sizes of its segments
    body: bytes


def decode(file: IO[bytes], start: int, stop: int, spool: Spool, extras: Extras) -> None:
    pages, tag_bytes = _pages(file, start, stop, extras), 0
    for first in pages:
        if not (first.flags & _FIRST and first.body.startswith((_VORBIS, _OPUS, _FLAC))):
            if first.flags & _FIRST and first.body.startswith(b"Speex"):
                raise unreadable("Speex, which cannot be read")
            continue  # video, subtitles or an index
        with tempfile.TemporaryFile() as link:
            comments = _copy_link(first, pages, link)
            check_metadata_size(tag_bytes := tag_bytes + len(comments))
            if first.body.startswith(_FLAC):
                header = flac.decode(link, _FLAC_MAPPING_BYTES, link.tell(), spool, extras)
                extras.tags.append(header.tags())
            else:
                _decode_link(first.body, link, spool, extras)
                extras.tags.append(read_comments(comments[8 if first.body.startswith(_OPUS) else 7 :]))
    if not spool.streams:
        raise unreadable("Ogg, but holds no Vorbis, Opus or FLAC")


def _pages(file: IO[bytes], position: int, stop: int, extras: Extras) -> Iterator[_Page]:
    due: dict[int, int] = {}  # the next page number of each stream that has begun and not ended
    while position < stop:
        head = read_at(file, position, _HEADER.size)
        if not due and not head.startswith(MAGIC):
            position = _between_files(file, position, stop, extras)
            continue
        if len(head) < _HEADER.size:
            break
        magic, flags, stream, number, crc, count = _HEADER.unpack(head)
        sizes = file.read(count)
        body, end = file.read(sum(sizes)), position + len(head) + count + sum(sizes)
        if magic == MAGIC and end > stop:
            break
        if ogg_crc(head[:22] + bytes(4) + head[26:] + sizes + body) != crc or magic != MAGIC:
            raise corrupt(f"the Ogg page at byte {position:,} does not match its checksum", ChecksumError)
        if due.get(stream) != (None if flags & _FIRST else number):
            raise corrupt(f"Ogg pages are missing before byte {position:,}")
        due[stream] = (number + 1) % 2**32
        if flags & _LAST:
            del due[stream]
        yield _Page(stream, flags, head + sizes, body)
        position = end
    if due or position < stop:
        raise TruncatedError(f"it is truncated: an Ogg stream lacks its last page; {COPY_AGAIN}")


def _between_files(file: IO[bytes], position: int, stop: int, extras: Extras) -> int:
    tags, after = loose_tags.following(file, position, stop)
    extras.loose_tags += tags
    if after > position:
        return after
    if any(MAGIC + b"\0" in block for block in file_blocks(file, position, stop)):
        raise corrupt(f"the Ogg page at byte {position:,} is damaged")
    extras.tags.append(Tags(others=[f"{stop - position:,} bytes after its end"]))
    return stop


def _copy_link(first: _Page, pages: Iterator[_Page], link: IO[bytes]) -> bytes:
    """Write one stream's pages, or FLAC's packets, with nothing between them. Returns its second packet."""
    is_flac, page, comments, is_whole = first.body.startswith(_FLAC), first, bytearray(), False
    link.write(first.body if is_flac else first.header + first.body)
    while not (page.stream == first.stream and page.flags & _LAST):
        page = next(pages)  # raises if the stream never ends
        if page.stream != first.stream:
            if page.flags & _FIRST and page.body.startswith((_VORBIS, _OPUS, _FLAC, b"Speex")):
                raise unreadable("Ogg with a second audio stream that begins before the first ends")
            continue
        link.write(page.body if is_flac else page.header + page.body)
        if not is_whole:
            sizes = page.header[_HEADER.size :]
            full = len(sizes) - len(sizes.lstrip(b"\xff"))  # a shorter segment ends the packet
            comments += page.body[: sum(sizes[: full + 1])]
            check_metadata_size(len(comments))
            is_whole = full < len(sizes)
    return bytes(comments)


def _decode_link(identity: bytes, link: IO[bytes], spool: Spool, extras: Extras) -> None:
    refusal = corrupt(f"its Ogg stream cannot be decoded from {spool.place}")
    with decoding(Excerpt(link, 0, link.tell()), refusal) as decoder:
        family = identity[_OPUS_FAMILY] if identity.startswith(_OPUS) else 1
        mask, order = VORBIS_ORDERS.get(decoder.channels, (None, None)) if family <= 1 else (0, None)
        extras.speakers = Speakers(mask)
        spool.add(decoder, decoder.stated_frames, order=order)


def copy_with_comments(out: IO[bytes], vorbis: IO[bytes], comments: list[bytes]) -> None:
    """Copy a Vorbis stream fresh from the encoder. Its random serial number gives way to one from its content."""
    size = vorbis.seek(0, 2)
    digest = zlib.crc32(b"".join(comments))
    for page in _pages(vorbis, 0, size, Extras()):
        digest = zlib.crc32(page.body, digest)
    for number, (flags, granule, sizes, body) in enumerate(_with_comments(_pages(vorbis, 0, size, Extras()), comments)):
        head = MAGIC + bytes([0, flags]) + granule + struct.pack("<II", digest >> 1, number)
        rest = bytes([len(sizes)]) + sizes + body
        out.write(head + ogg_crc(head + bytes(4) + rest) + rest)


def _with_comments(pages: Iterator[_Page], comments: list[bytes]) -> Iterator[tuple[int, bytes, bytes, bytes]]:
    """Each page's flags, granule position, segment sizes and body. Audio begins on a page of its own."""

    def parts(page: _Page) -> tuple[int, bytes, bytes, bytes]:
        return page.flags, page.header[6:14], page.header[_HEADER.size :], page.body

    yield parts(next(pages))
    sizes = headers = b""
    while len(sizes) - sizes.count(255) < 2:  # until the comments and the code books have ended
        page = next(pages)
        sizes, headers = sizes + page.header[_HEADER.size :], headers + page.body
    old_size = sum(sizes[: len(sizes) - len(sizes.lstrip(b"\xff")) + 1])
    vendor = split_comments(headers[len(_VORBIS_COMMENTS) : old_size])[0]
    for packet in (_VORBIS_COMMENTS + join_comments([vendor, *comments]) + b"\1", headers[old_size:]):
        for start in range(0, len(packet) + 1, 255 * 255):
            body = packet[start : start + 255 * 255]
            lacing = (b"\xff" * (len(body) // 255) + bytes([len(body) % 255]))[:255]
            yield _CONTINUED * bool(start), b"\xff" * 8 if lacing[-1] == 255 else bytes(8), lacing, body
    yield from map(parts, pages)
