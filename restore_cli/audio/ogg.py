"""Ogg (RFC 3533): every page's checksum and number is checked, and each link of a chain is decoded in turn.

A chain is several whole streams end to end, as a radio capture or `cat` makes. Each of them is a link.
"""

import struct
import tempfile
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

from restore_cli.audio import ffmpeg, flac, loose_tags
from restore_cli.audio.checksums import file_blocks, ogg_crc
from restore_cli.audio.ffmpeg_formats import Format, Length
from restore_cli.audio.loose_tags import check_metadata_size, read_at
from restore_cli.audio.speakers import VORBIS_ORDERS, Speakers
from restore_cli.audio.spool import COPY_AGAIN, Excerpt, Extras, Spool, corrupt, decoding, unreadable
from restore_cli.audio.tags import Tags, join_comments, read_comments, split_comments
from restore_cli.basics.errors import ChecksumError, RestoreError, TruncatedError

MAGIC = b"OggS"
_HEADER = struct.Struct("<4sxB8xII4sB")  # magic, flags, stream, page number, checksum, segments
_CONTINUED, _FIRST, _LAST = 1, 2, 4
_VORBIS_COMMENTS, _OPUS_COMMENTS = b"\3vorbis", b"OpusTags"
_VORBIS, _OPUS, _FLAC, _SPEEX = b"\1vorbis", b"OpusHead", b"\x7fFLAC", b"Speex   "
# What begins the first packet of each kind of audio, and the bytes that come before the comments in its second.
_COMMENT_OFFSETS = {_VORBIS: 7, _OPUS: 8, _FLAC: 4, _SPEEX: 0}
_FLAC_MAPPING_BYTES = 9  # after which the packets are a FLAC file's bytes (RFC 9639, 10.1)
_OPUS_INPUT_RATE, _OPUS_FAMILY = 12, 18  # offsets in OpusHead (RFC 7845, 5.1); the family says what the channels are
_OPUS_HEADER_PACKETS, _VORBIS_HEADER_PACKETS = 2, 3
# Samples at 48 kHz in one Opus frame, by the top five bits of its packet (RFC 6716, 3.1).
_OPUS_FRAME_SAMPLES = (480, 960, 1920, 2880) * 3 + (480, 960) * 2 + (120, 240, 480, 960) * 4
_FFMPEG_VENDORS = (b"Lavf", b"ffmpeg")


class _Page(NamedTuple):
    stream: int
    flags: int
    header: bytes  # with the sizes of its segments
    body: bytes

    @property
    def sizes(self) -> bytes:
        """Of its segments. One of under 255 bytes ends a packet."""
        return self.header[_HEADER.size :]

    @property
    def granule(self) -> int:
        """The count of samples up to the last packet that ends on this page, or -1 if none does."""
        return int.from_bytes(self.header[6:14], "little", signed=True)

    @property
    def codec(self) -> bytes | None:
        """The codec's signature, if this page begins an audio stream."""
        return next((each for each in _COMMENT_OFFSETS if self.flags & _FIRST and self.body.startswith(each)), None)

    def with_granule(self, granule: int) -> "_Page":
        return self._replace(header=self.header[:6] + struct.pack("<q", granule) + self.header[14:])

    def packed(self) -> bytes:
        head, rest = self.header[:5] + bytes([self.flags]) + self.header[6:22], self.header[26:] + self.body
        return head + ogg_crc(head + bytes(4) + rest) + rest


def decode(file: IO[bytes], start: int, stop: int, spool: Spool, extras: Extras, opus_rate: int) -> None:
    pages, tag_bytes = _pages(file, start, stop, extras), 0
    for first in pages:
        if not (codec := first.codec):
            continue  # video, subtitles or an index
        with tempfile.TemporaryFile() as link:
            comments = bytearray()
            own = _link_pages(first, pages, comments, extras)
            mended = {_OPUS: _with_opus_timing(own, opus_rate), _VORBIS: _with_vorbis_timing(own)}
            for page in mended.get(codec, own):
                link.write(page.body if codec == _FLAC else page.packed())
            check_metadata_size(tag_bytes := tag_bytes + len(comments))
            if codec == _FLAC:
                extras.tags.append(flac.decode(link, _FLAC_MAPPING_BYTES, link.tell(), spool, extras).tags())
                continue
            if codec == _SPEEX:
                ffmpeg.decode(link, Format("Speex", "ogg", Length.OF_STREAM), spool, extras)
            else:
                _decode_link(first.body, link, spool, extras)
            extras.tags.append(read_comments(bytes(comments[_COMMENT_OFFSETS[codec] :])))
    if not spool.streams:
        raise unreadable("Ogg, but holds no Vorbis, Opus, Speex or FLAC")


def _pages(file: IO[bytes], position: int, stop: int, extras: Extras) -> Iterator[_Page]:
    """Every page, after checking its checksum and that none of its stream is missing before it."""
    next_numbers: dict[int, int] = {}  # of the pages of each stream that has begun and not ended
    while position < stop:
        head = read_at(file, position, _HEADER.size)
        if not next_numbers and not head.startswith(MAGIC):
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
        if next_numbers.get(stream) != (None if flags & _FIRST else number):
            raise corrupt(f"Ogg pages are missing before byte {position:,}")
        next_numbers[stream] = (number + 1) % 2**32
        if flags & _LAST:
            del next_numbers[stream]
        yield _Page(stream, flags, head + sizes, body)
        position = end
    if position < stop:
        raise TruncatedError(f"it is truncated inside an Ogg page; {COPY_AGAIN}")


def _between_files(file: IO[bytes], position: int, stop: int, extras: Extras) -> int:
    """Take the tags that follow the end of a link. Returns where the next link may begin."""
    tags, after = loose_tags.following(file, position, stop)
    extras.loose_tags += tags
    if after > position:
        return after
    if any(MAGIC + b"\0" in block for block in file_blocks(file, position, stop)):
        raise corrupt(f"the Ogg page at byte {position:,} is damaged")
    extras.tags.append(Tags(others=[f"{stop - position:,} bytes after its end"]))
    return stop


def _link_pages(first: _Page, pages: Iterator[_Page], comments: bytearray, extras: Extras) -> Iterator[_Page]:
    """The pages of the stream that `first` begins. Its second packet, which holds the tags, is added to `comments`."""
    last, has_comments = first, False
    while not last.flags & _LAST and (page := next(pages, None)):
        if page.stream != first.stream:
            if page.codec:
                raise RestoreError(
                    "it is Ogg with a second audio stream that begins before the first ends; give each a file of its "
                    "own, counting N from 0: ffmpeg -i FILE -map 0:a:N -c copy N.mka"
                )
            continue
        if not has_comments:
            full = len(page.sizes) - len(page.sizes.lstrip(b"\xff"))
            comments += page.body[: sum(page.sizes[: full + 1])]
            check_metadata_size(len(comments))
            has_comments = full < len(page.sizes)
        yield last
        last = page
    if not last.flags & _LAST:
        # FFmpeg's segment muxer never marks a piece's last page. Other writers always do.
        vendor = comments[_COMMENT_OFFSETS[first.codec or _VORBIS] + 4 :]
        if not (vendor.startswith(_FFMPEG_VENDORS) and last.granule > 0 and not last.sizes.endswith(b"\xff")):
            raise TruncatedError(f"it is truncated: an Ogg stream lacks its last page; {COPY_AGAIN}")
        extras.notes.append("its end is not marked: it is one of FFmpeg's segments, or a recording that was stopped")
    yield last._replace(flags=last.flags | _LAST)


def _with_vorbis_timing(pages: Iterator[_Page]) -> Iterator[_Page]:
    """The pages with granule positions that make the decoder drop only the encoder's padding.

    Cutting or joining without decoding leaves positions that are too low. If the first is, libvorbis drops the last
    block of that page, in the middle of the music, so all positions are raised. If the last is, libsndfile stops early,
    so an empty page with a distant position is added.
    """
    packets, offset = 0, None
    for page in pages:
        packets += len(page.sizes) - page.sizes.count(255)
        if offset is None and packets > _VORBIS_HEADER_PACKETS:
            # A position after only two packets, or at the very end, trims on purpose (Vorbis I, A.2).
            offset = 2**32 * (packets > _VORBIS_HEADER_PACKETS + 2 and not page.flags & _LAST)
        yield page.with_granule(min(page.granule + offset, 2**59)) if offset and page.granule != -1 else page
    number = (int.from_bytes(page.header[18:22], "little") + 1) % 2**32
    header = page.header[:18] + struct.pack("<I4xB", number, 0)
    yield page._replace(header=header, body=b"").with_granule(2**60)


def _with_opus_timing(pages: Iterator[_Page], rate: int) -> Iterator[_Page]:
    """The pages with granule positions counted from their packets, and with a header that has them decoded at `rate`.

    Cutting or joining without decoding leaves positions that jump or start below zero, which libsndfile refuses.
    """
    first = next(pages)
    head = first.body.ljust(_OPUS_FAMILY + 1, b"\0")
    yield first._replace(body=head[:_OPUS_INPUT_RATE] + struct.pack("<I", rate) + head[_OPUS_INPUT_RATE + 4 :])
    packets, packet_start, total, old_granule = 1, b"", 0, 0
    for page in pages:
        position = samples = last_packet = 0
        for size in page.sizes:
            packet_start, position = packet_start or page.body[position : position + min(size, 2)], position + size
            if size < 255:
                last_packet = _opus_samples(packet_start) * (packets >= _OPUS_HEADER_PACKETS)
                samples, packets, packet_start = samples + last_packet, packets + 1, b""
        if page.flags & _LAST and 0 < (padding := samples - (page.granule - old_granule)) < last_packet:
            samples -= padding  # the encoder filled its last packet (RFC 7845, 4.4)
        total += samples
        old_granule = page.granule if samples else old_granule
        yield page.with_granule(total) if samples else page


def _opus_samples(packet: bytes) -> int:
    """From a packet's first two bytes, which give the length and number of its frames (RFC 6716, 3.2)."""
    if not packet:
        return 0
    return _OPUS_FRAME_SAMPLES[packet[0] >> 3] * (1, 2, 2, packet[-1] & 63)[packet[0] & 3]


def _decode_link(identity: bytes, link: IO[bytes], spool: Spool, extras: Extras) -> None:
    refusal = corrupt(f"its Ogg stream cannot be decoded from {spool.place}")
    with decoding(Excerpt(link, 0, link.tell()), refusal) as decoder:
        family = identity[_OPUS_FAMILY] if identity.startswith(_OPUS) else 1
        mask, order = VORBIS_ORDERS.get(decoder.channels, (None, None)) if family <= 1 else (0, None)
        extras.speakers = Speakers(mask)
        # The pages are all there, so a stated length that is greater comes from rounded or skipped timestamps.
        spool.add(decoder, None, order=order)


def copy_with_comments(out: IO[bytes], encoded: IO[bytes], comments: list[bytes], padding: int) -> None:
    """Copy a new Vorbis or Opus stream, with `comments` as its tags, so that it ends `padding` frames sooner.

    The encoder's random serial number is replaced by a checksum of the content, so that runs are repeatable.
    """
    size = encoded.seek(0, 2)
    digest = zlib.crc32(b"".join(comments))
    for page in _pages(encoded, 0, size, Extras()):
        digest = zlib.crc32(page.body, digest)
    for number, (flags, granule, sizes, body) in enumerate(
        _with_comments(_pages(encoded, 0, size, Extras()), comments)
    ):
        if flags & _LAST:
            granule = (int.from_bytes(granule, "little") - padding).to_bytes(8, "little")
        head = MAGIC + bytes([0, flags]) + granule + struct.pack("<II", digest >> 1, number)
        rest = bytes([len(sizes)]) + sizes + body
        out.write(head + ogg_crc(head + bytes(4) + rest) + rest)


def _with_comments(pages: Iterator[_Page], comments: list[bytes]) -> Iterator[tuple[int, bytes, bytes, bytes]]:
    """Each page's flags, granule position, segment sizes and body, with the header pages rebuilt around `comments`."""

    def parts(page: _Page) -> tuple[int, bytes, bytes, bytes]:
        return page.flags, page.header[6:14], page.sizes, page.body

    yield parts(first := next(pages))
    is_opus, sizes, headers = first.codec == _OPUS, b"", b""
    while len(sizes) - sizes.count(255) < 2 - is_opus:  # until the comments, and Vorbis's code books, have ended
        page = next(pages)
        sizes, headers = sizes + page.sizes, headers + page.body
    old_size = sum(sizes[: len(sizes) - len(sizes.lstrip(b"\xff")) + 1])
    signature = _OPUS_COMMENTS if is_opus else _VORBIS_COMMENTS
    tags = signature + join_comments([split_comments(headers[len(signature) : old_size])[0], *comments])
    for packet in [tags] if is_opus else [tags + b"\1", headers[old_size:]]:
        for start in range(0, len(packet) + 1, 255 * 255):
            body = packet[start : start + 255 * 255]
            lacing = (b"\xff" * (len(body) // 255) + bytes([len(body) % 255]))[:255]
            yield _CONTINUED * bool(start), b"\xff" * 8 if lacing[-1] == 255 else bytes(8), lacing, body
    yield from map(parts, pages)
