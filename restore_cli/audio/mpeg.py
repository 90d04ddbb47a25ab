"""MP3 and MP2: every frame is found and checked here, so that the length is counted and never guessed.

A file may be several streams end to end, with tags between them. Each is decoded alone, and trimmed of the delay
and padding that its Xing header states.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import IO

from restore_cli.audio import loose_tags
from restore_cli.audio import mpeg_frames as frames
from restore_cli.audio.checksums import file_blocks, lame_crc
from restore_cli.audio.loose_tags import check_metadata_size, read_at
from restore_cli.audio.mpeg_frames import DECODER_DELAY, HEADER_BYTES, LONGEST_FRAME_BYTES, Header, XingHeader
from restore_cli.audio.spool import COPY_AGAIN, Excerpt, Extras, Spool, corrupt, decoding
from restore_cli.basics.errors import ChecksumError, RestoreError, TruncatedError

_FRAMES_TO_SYNC = 4  # in a row; fewer turn up by chance in other data
_SYNC = re.compile(rb"\xff(?=[\xe2-\xe7\xf2-\xf7\xfa-\xff][\x00-\xef])")


@dataclass
class _Stream:
    """A run of frames from one encoding. Its positions are in bytes, and its counts in MPEG frames."""

    header: Header
    start: int
    audio_start: int  # after the Xing frame
    stop: int
    xing: XingHeader | None
    count: int = 0
    bad_crcs: int = 0
    first_bad_crc: int = 0

    @property
    def is_complete(self) -> bool:
        """Whether it has as many frames as its Xing header states. Some encoders count that header's frame too."""
        stated = self.xing
        if not (stated and stated.frames):
            return False
        return self.count == stated.frames or (
            self.count + 1 == stated.frames and self.stop - self.start == stated.size
        )


def _first_frame(file: IO[bytes], start: int, stop: int, within: int) -> int | None:
    """Where a run of frames begins, no more than `within` bytes on."""
    end = min(stop, start + within + 1)
    for block_start in range(start, end, 2**16):
        for match in _SYNC.finditer(read_at(file, block_start, min(2**16, end - block_start) + 2)):
            position = block_start + match.start()
            run = [frame for _, (_, frame) in zip(range(_FRAMES_TO_SYNC), _frames(file, position, stop))]
            if len(run) == _FRAMES_TO_SYNC or (len(run) > 1 and position + sum(map(len, run)) == stop):
                return position
    return None


def decode(file: IO[bytes], start: int, stop: int, spool: Spool, extras: Extras, refusal: RestoreError) -> None:
    """Raises `refusal` if this is not MPEG audio."""
    first = _first_frame(file, start, stop, LONGEST_FRAME_BYTES)  # a captured broadcast may start inside a frame
    if first is None:
        raise refusal
    streams = list(_streams(file, first, stop, extras))
    for index, stream in enumerate(streams):
        _check(file, stream, (streams[later] for later in range(index + 1, len(streams))), spool, extras)
        total, skip = stream.count * stream.header.samples, 0
        if stream.xing and stream.xing.frames:
            skip = stream.xing.delay + DECODER_DELAY
            total -= max(0, stream.xing.padding - DECODER_DELAY) * stream.is_complete
        if total <= skip or (stream.count < 2 and not stream.is_complete):
            extras.notes.append(f"a fragment of MPEG audio at {spool.place} is too short to decode")
            continue
        # libsndfile stops where the first frame's bit rate would put the end, so the stream must seem long enough.
        zeros = (stream.count + 1) * LONGEST_FRAME_BYTES
        # It also needs two frames to recognise a stream, so a lone frame is given twice.
        lone_frame = read_at(file, stream.audio_start, stream.stop - stream.audio_start) if stream.count == 1 else b""
        excerpt = Excerpt(file, stream.audio_start, stream.stop, lone_frame, zeros)
        with decoding(excerpt, corrupt(f"its MPEG audio cannot be decoded from {spool.place}")) as decoder:
            spool.add(decoder, total - skip, skip)
    if not spool.streams:
        raise TruncatedError(f"it is truncated before its audio; {COPY_AGAIN}")


def _frames(file: IO[bytes], position: int, stop: int) -> Iterator[tuple[Header, bytes]]:
    """Whole frames of one kind, for as long as each follows the last."""
    first = frames.read_header(read_at(file, position, HEADER_BYTES))
    if first is None or (first.layer == 1 and not first.kbps):  # nearly silent PCM looks like such headers
        return
    free_bytes = 0
    if not first.kbps:
        data = read_at(file, position, LONGEST_FRAME_BYTES + HEADER_BYTES)
        alike = (at for at in range(24, len(data)) if data[at : at + 2] == data[:2] and _starts_like(first, data[at:]))
        if (free_bytes := next(alike, 0) - first.padding_bytes) <= 0:
            return
    while (header := frames.read_header(read_at(file, position, HEADER_BYTES))) and header.stream == first.stream:
        size = (free_bytes or header.unpadded_bytes) + header.padding_bytes
        if position + size > stop:
            return
        yield header, read_at(file, position, size)
        position += size


def _starts_like(first: Header, data: bytes) -> bool:
    """Whether `data` begins with a frame header of the same stream as `first`."""
    header = frames.read_header(data[:HEADER_BYTES])
    return header is not None and header.stream == first.stream


def _streams(file: IO[bytes], position: int, stop: int, extras: Extras) -> Iterator[_Stream]:
    seconds, tag_bytes = 0.0, 0
    while stream := _stream_at(file, position, stop):
        yield stream
        seconds += stream.count * stream.header.samples / stream.header.rate
        tags, position = loose_tags.following(file, stream.stop, stop)
        extras.loose_tags += tags
        check_metadata_size(tag_bytes := tag_bytes + sum(map(len, tags)))
        resumed = _first_frame(file, position, stop, stop)
        if resumed is None:
            _check_end(file, stream, position, stop, seconds, extras)
            return
        # Other bytes may lie between two joined files, but inside one file they mean that frames were lost.
        if resumed > (position if tags else stream.stop) and not stream.is_complete:
            raise corrupt(f"its MPEG frames break off at {seconds:.2f} s")
        position = resumed


def _stream_at(file: IO[bytes], start: int, stop: int) -> _Stream | None:
    """The stream that begins at `start`. It ends where its frames do, or where another stream begins."""
    stream = None
    for header, frame in _frames(file, start, stop):
        xing = frames.read_xing_header(header, frame)
        if stream is None:
            after = start + len(frame) * bool(xing)
            stream = _Stream(header, start, after, after, xing)
            if xing:
                continue
        elif xing or (stream.is_complete and _starts_another_file(file, stream, header, frame, stop)):
            break
        if header.has_crc and not frames.crc_matches(header, frame):
            stream.first_bad_crc = stream.first_bad_crc if stream.bad_crcs else stream.count
            stream.bad_crcs += 1
        stream.count, stream.stop = stream.count + 1, stream.stop + len(frame)
    return stream


def _starts_another_file(file: IO[bytes], stream: _Stream, header: Header, frame: bytes, stop: int) -> bool:
    """Whether a frame beyond the stated length starts another file. If not, the stated length is out of date."""
    return not frames.uses_bit_reservoir(header, frame) and _first_frame(file, stream.stop, stop, 0) is not None


def _check_end(file: IO[bytes], stream: _Stream, position: int, stop: int, seconds: float, extras: Extras) -> None:
    """Note a few bytes that follow the last stream, and refuse more than a frame of them if it is incomplete."""
    if position == stop:
        return
    if _starts_like(stream.header, read_at(file, position, HEADER_BYTES)) and stop - position <= LONGEST_FRAME_BYTES:
        extras.notes.append("its last MPEG frame is cut short, so the recording may be incomplete")
    elif stream.is_complete or stop - position <= LONGEST_FRAME_BYTES:
        extras.notes.append(f"its last {stop - position:,} bytes are neither audio nor a tag, and are left out")
    else:
        raise corrupt(f"its MPEG frames break off at {seconds:.2f} s, {stop - position:,} bytes before its end")


def _check(file: IO[bytes], stream: _Stream, later: Iterator[_Stream], spool: Spool, extras: Extras) -> None:
    """Check a stream's length and checksums. `later` are the streams that follow it in the file."""
    xing, header = stream.xing, stream.header
    stated = xing.frames or 0 if xing else frames.vbri_frames(read_at(file, stream.start, 54)) - 1
    stop = stream.stop
    if stream.count < stated and not stream.is_complete:
        # When FFmpeg joins files, it writes one header for them all, and copies the later ones' headers as audio.
        stop = stream.start + ((xing and xing.size) or 0)
        covered = takewhile(lambda each: each.stop <= stop, later)
        count = stream.count + sum(each.count + bool(each.xing) for each in covered)
        if count < stated:
            raise TruncatedError(f"it is truncated: it has {count:,} of its {stated:,} MPEG frames; {COPY_AGAIN}")
    if 0 < stream.bad_crcs <= stream.count // 2:  # if most are wrong, the encoder miscomputed them
        seconds = (spool.frames + stream.first_bad_crc * header.samples) / header.rate
        raise corrupt(f"the MPEG frame at {seconds:.2f} s does not match its checksum", ChecksumError)
    if not (xing and xing.crc and xing.crc_size == stop - stream.start):
        return
    # MP3Gain rewrites every frame's gain, and leaves the checksum as it was.
    was_changed_by_mp3gain = any(
        b"MP3GAIN_UNDO" in tag.replace(b"\0", b"") for tag in extras.loose_tags[:8] + extras.loose_tags[-8:]
    )
    if not was_changed_by_mp3gain and lame_crc(file_blocks(file, stream.audio_start, stop)) != xing.crc:
        raise corrupt("its audio does not match the checksum in its LAME header", ChecksumError)
