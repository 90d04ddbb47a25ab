"""MP3 and MP2: every frame is found and checked here, so that the length is counted and never guessed.

A file may be several streams end to end, with tags between them. Each is decoded alone, and trimmed as it says.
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
from restore_cli.audio.mpeg_frames import DECODER_DELAY, HEADER_BYTES, LONGEST_FRAME_BYTES, Header, Summary
from restore_cli.audio.spool import COPY_AGAIN, Excerpt, Extras, Spool, corrupt, decoding
from restore_cli.basics.errors import ChecksumError, RestoreError, TruncatedError

_CONVINCING_FRAMES = 4  # in a row; fewer turn up by chance in other data
_SYNC = re.compile(rb"\xff(?=[\xe2-\xe7\xf2-\xf7\xfa-\xff][\x00-\xef])")


@dataclass
class _Stream:
    header: Header
    start: int
    audio_start: int  # after the summary frame
    stop: int
    summary: Summary | None
    count: int = 0
    bad_crcs: int = 0
    first_bad_crc: int = 0

    @property
    def is_complete(self) -> bool:
        """By its own word. Some encoders count the summary frame."""
        stated = self.summary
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
            run = [frame for _, (_, frame) in zip(range(_CONVINCING_FRAMES), _frames(file, position, stop))]
            if len(run) == _CONVINCING_FRAMES or (len(run) > 1 and position + sum(map(len, run)) == stop):
                return position
    return None


def decode(file: IO[bytes], start: int, stop: int, spool: Spool, extras: Extras, refusal: RestoreError) -> None:
    """Raises `refusal` if this is not MPEG audio."""
    first = _first_frame(file, start, stop, LONGEST_FRAME_BYTES)  # a recorded broadcast starts within a frame
    if first is None:
        raise refusal
    streams = list(_streams(file, first, stop, extras))
    for index, stream in enumerate(streams):
        _check(file, stream, (streams[later] for later in range(index + 1, len(streams))), spool, extras)
        total, skip = stream.count * stream.header.samples, 0
        if stream.summary and stream.summary.frames:
            skip = stream.summary.delay + DECODER_DELAY
            total -= max(0, stream.summary.padding - DECODER_DELAY) * stream.is_complete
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
    if first is None or (first.layer == 1 and not first.kbps):  # which is how near silence looks as PCM
        return
    free_bytes = 0
    if not first.kbps:
        data = read_at(file, position, LONGEST_FRAME_BYTES + HEADER_BYTES)
        alike = (at for at in range(24, len(data)) if data[at : at + 2] == data[:2] and _is_like(first, data[at:]))
        if (free_bytes := next(alike, 0) - first.padding_bytes) <= 0:
            return
    while (header := frames.read_header(read_at(file, position, HEADER_BYTES))) and header.stream == first.stream:
        size = (free_bytes or header.unpadded_bytes) + header.padding_bytes
        if position + size > stop:
            return
        yield header, read_at(file, position, size)
        position += size


def _is_like(first: Header, data: bytes) -> bool:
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
        # Between two files anything may lie. Within one, frames touch.
        if resumed > (position if tags else stream.stop) and not stream.is_complete:
            raise corrupt(f"its MPEG frames break off at {seconds:.2f} s")
        position = resumed


def _stream_at(file: IO[bytes], start: int, stop: int) -> _Stream | None:
    stream = None
    for header, frame in _frames(file, start, stop):
        summary = frames.read_summary(header, frame)
        if stream is None:
            after = start + len(frame) * bool(summary)
            stream = _Stream(header, start, after, after, summary)
            if summary:
                continue
        elif summary or (stream.is_complete and _begins_anew(file, stream, header, frame, stop)):
            break
        if header.has_crc and not frames.crc_matches(header, frame):
            stream.first_bad_crc = stream.first_bad_crc if stream.bad_crcs else stream.count
            stream.bad_crcs += 1
        stream.count, stream.stop = stream.count + 1, stream.stop + len(frame)
    return stream


def _begins_anew(file: IO[bytes], stream: _Stream, header: Header, frame: bytes, stop: int) -> bool:
    """Past the stated length lies another file, or more of one whose header is out of date."""
    return not frames.leans_on_earlier(header, frame) and _first_frame(file, stream.stop, stop, 0) is not None


def _check_end(file: IO[bytes], stream: _Stream, position: int, stop: int, seconds: float, extras: Extras) -> None:
    if position == stop:
        return
    if _is_like(stream.header, read_at(file, position, HEADER_BYTES)) and stop - position <= LONGEST_FRAME_BYTES:
        extras.notes.append("its last MPEG frame is cut short, so the recording may be incomplete")
    elif stream.is_complete or stop - position <= LONGEST_FRAME_BYTES:
        extras.notes.append(f"its last {stop - position:,} bytes are neither audio nor a tag, and are left out")
    else:
        raise corrupt(f"its MPEG frames break off at {seconds:.2f} s, {stop - position:,} bytes before its end")


def _check(file: IO[bytes], stream: _Stream, later: Iterator[_Stream], spool: Spool, extras: Extras) -> None:
    summary, header = stream.summary, stream.header
    stated = summary.frames or 0 if summary else frames.vbri_frames(read_at(file, stream.start, 54)) - 1
    stop = stream.stop
    if stream.count < stated and not stream.is_complete:
        # When FFmpeg joins files, it writes one header for them all, and copies the later ones' headers as audio.
        stop = stream.start + ((summary and summary.size) or 0)
        covered = takewhile(lambda each: each.stop <= stop, later)
        count = stream.count + sum(each.count + bool(each.summary) for each in covered)
        if count < stated:
            raise TruncatedError(f"it is truncated: it has {count:,} of its {stated:,} MPEG frames; {COPY_AGAIN}")
    if 0 < stream.bad_crcs <= stream.count // 2:  # if most are wrong, so was the encoder
        seconds = (spool.frames + stream.first_bad_crc * header.samples) / header.rate
        raise corrupt(f"the MPEG frame at {seconds:.2f} s does not match its checksum", ChecksumError)
    if not (summary and summary.crc and summary.crc_size == stop - stream.start):
        return
    # MP3Gain rewrites every frame's gain, and leaves the checksum as it was.
    is_regained = any(
        b"MP3GAIN_UNDO" in tag.replace(b"\0", b"") for tag in extras.loose_tags[:8] + extras.loose_tags[-8:]
    )
    if not is_regained and lame_crc(file_blocks(file, stream.audio_start, stop)) != summary.crc:
        raise corrupt("its audio does not match the checksum in its LAME header", ChecksumError)
