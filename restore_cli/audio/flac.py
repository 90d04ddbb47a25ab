"""FLAC (RFC 9639): the metadata, length and MD5, which libsndfile drops or ignores. libsndfile does the coding."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np
import soundfile

from restore_cli.audio import speakers
from restore_cli.audio.checksums import file_blocks, md5
from restore_cli.audio.chunks import MOST_CHUNKS
from restore_cli.audio.ffmpeg_formats import Format, Length
from restore_cli.audio.loose_tags import check_metadata_size, following, read_at
from restore_cli.audio.samples import SampleFormat
from restore_cli.audio.spool import COPY_AGAIN, Decoder, Excerpt, Extras, Spool, corrupt, decoding, unreadable
from restore_cli.audio.tags import Tags, merged, read_comments
from restore_cli.basics.errors import ChecksumError, RestoreError, TruncatedError

MAGIC = b"fLaC"
STREAMINFO, PADDING, APPLICATION, SEEKTABLE, COMMENTS, CUESHEET, PICTURE = range(7)
BLOCK_NAMES = {APPLICATION: "application data", CUESHEET: "cue sheet"}
SUBTYPES = {8: "PCM_S8", 16: "PCM_16", 24: "PCM_24"}
MOST_CHANNELS = 8
LARGEST_BLOCK_BYTES = 2**24 - 1
HIGHEST_RATE = 655_350
_STREAMINFO_BYTES = 34
_SIGNATURES = tuple(MAGIC + bytes([last, 0, 0, _STREAMINFO_BYTES]) for last in (0, 128))


class MetadataBlock(NamedTuple):
    code: int
    data: bytes


@dataclass(frozen=True)
class FlacHeader:
    blocks: tuple[MetadataBlock, ...]
    id3: bytes = b""  # some taggers put one before the stream

    @property
    def bits(self) -> int:
        return (int.from_bytes(self.blocks[0].data[12:14]) >> 4 & 31) + 1

    @property
    def frames(self) -> int | None:
        return int.from_bytes(self.blocks[0].data[13:18]) % 2**36 or None

    def tags(self) -> Tags:
        pictures = [block.data for block in self.blocks if block.code == PICTURE]
        codes = [
            block.code for block in self.blocks if block.code not in (STREAMINFO, PADDING, SEEKTABLE, COMMENTS, PICTURE)
        ]
        comments = [read_comments(block.data) for block in self.blocks if block.code == COMMENTS]
        return merged([*comments, Tags([], pictures, [BLOCK_NAMES.get(code, f"block {code}") for code in codes])])


def can_hold_rate(rate: int) -> bool:
    """libsndfile writes only the streamable subset, where each frame states the rate in 16 bits of Hz or tens of Hz."""
    return rate < 2**16 or (rate <= HIGHEST_RATE and rate % 10 == 0)


def read_header(file: IO[bytes], start: int) -> FlacHeader:
    """Leaves `file` at the first audio frame."""
    file.seek(start + len(MAGIC))
    blocks, last = list[MetadataBlock](), False
    while not last:
        head = file.read(4)
        size = int.from_bytes(head[1:])
        data = file.read(size)
        if len(head) < 4 or len(data) < size:
            raise TruncatedError(f"it is truncated inside its FLAC metadata; {COPY_AGAIN}")
        if len(blocks) == MOST_CHUNKS:
            raise RestoreError(f"its metadata is over {MOST_CHUNKS:,} blocks")
        check_metadata_size(file.tell())
        last = head[0] >= 128
        blocks.append(MetadataBlock(head[0] % 128, data))
    if blocks[0].code != STREAMINFO or len(blocks[0].data) != _STREAMINFO_BYTES:
        raise RestoreError("it has no STREAMINFO block, so its header is damaged")
    return FlacHeader(tuple(blocks))


def decode(file: IO[bytes], start: int, stop: int, spool: Spool, extras: Extras) -> FlacHeader:
    header = read_header(file, start)
    info, audio_start, first_frame = header.blocks[0].data, file.tell(), spool.frames
    frames, digest = header.frames, info[18:]
    if frames and _begins_midway(read_at(file, audio_start, 5)):
        frames, digest = None, b""
        extras.notes.append("it was cut from a longer FLAC file, whose length and checksum it still states")
    # The decoder gets a header with no length or MD5, so that it does not stop at a length that is too short.
    bare = Excerpt(file, audio_start, stop, _SIGNATURES[1] + info[:13] + bytes([info[13] & 0xF0]) + bytes(20))
    if header.bits in SUBTYPES:
        with decoding(bare, corrupt("its FLAC header cannot be decoded")) as decoder:
            spool.add(decoder, frames)
            if frames and _has_trailer(decoder):
                _take_trailer(file, audio_start, stop, extras)
    else:
        from restore_cli.audio import ffmpeg

        ffmpeg.decode_excerpt(bare, Format(f"{header.bits}-bit FLAC", "flac", Length.EXACT), spool, extras)
        if frames and (count := spool.frames - first_frame) != frames:
            short = TruncatedError(f"it is truncated: it has {count:,} of its {frames:,} frames; {COPY_AGAIN}")
            raise short if count < frames else corrupt("it holds more audio than its header states")
    if any(digest) and _samples_md5(spool, first_frame, header.bits) != digest:  # zeros: not computed
        raise corrupt("its audio does not match the MD5 checksum in its header", ChecksumError)
    extras.speakers = speakers.from_flac(header.tags().fields, spool.format.channels)
    return header


def _begins_midway(frame_header: bytes) -> bool:
    """Whether the first frame's number is not zero, as in a piece that `ffmpeg -ss -c copy` cut from a longer file."""
    return frame_header[:2] in (b"\xff\xf8", b"\xff\xf9") and any(frame_header[4:5])


def _samples_md5(spool: Spool, first_frame: int, bits: int) -> bytes:
    """FLAC's MD5 is of right-justified samples in whole bytes. The spool's 12 or 20 bits are left-justified."""
    stored = spool.format
    start, stop = first_frame * stored.frame_bytes, spool.frames * stored.frame_bytes
    if bits == 8 * stored.width:
        return md5(spool.file, start, stop)
    digest = hashlib.md5(usedforsecurity=False)
    for block in file_blocks(spool.file, start, stop, 2**14 * stored.frame_bytes):
        integers = (stored.decode(block) * 2.0 ** (bits - 1)).astype("<i4")
        digest.update(integers.view(np.uint8).reshape(-1, 4)[:, : -(-bits // 8)].tobytes())
    return digest.digest()


def _has_trailer(decoder: Decoder) -> bool:
    """Whether something that is not a frame follows the stated length."""
    try:
        if len(decoder.read(1)):
            raise corrupt("it holds more audio than its header states")
    except soundfile.LibsndfileError:
        return True
    return False


def _take_trailer(file: IO[bytes], start: int, stop: int, extras: Extras) -> None:
    """Keep an ID3 tag that follows the audio. The decoder does not say where the audio ended, so this searches."""
    position, before = start, b""
    for block in file_blocks(file, start, stop):
        data = before + block
        if any(signature in data for signature in _SIGNATURES):
            raise unreadable("several FLAC files joined, of which only the first could be read")
        found = -1
        while (found := data.find(b"ID3", found + 1)) >= 0:
            tags, end = following(file, position - len(before) + found, stop)
            if tags and end == stop:
                extras.loose_tags += tags
                return
        position, before = position + len(block), block[-7:]
    if any(read_at(file, stop - 8, 8)):
        extras.notes.append("bytes after its last FLAC frame are neither audio nor a tag, and are left out")


def write_flac(out: IO[bytes], header: FlacHeader, wanted: SampleFormat, blocks: Iterable[bytes]) -> None:
    """Encode to a spool first, since the checksum and length come before the audio."""
    with tempfile.TemporaryFile() as spool:
        options = {"subtype": wanted.subtype, "format": "FLAC", "closefd": False}
        try:
            with soundfile.SoundFile(spool.fileno(), "w", wanted.rate, wanted.channels, **options) as encoder:
                for raw in blocks:
                    encoder.write((wanted.decode(raw) * 2**31).astype(np.int32))
        except (soundfile.LibsndfileError, AssertionError) as error:  # soundfile asserts that all was written
            raise RestoreError(f"FLAC encoding failed ({error}); check that {tempfile.gettempdir()} has room") from None
        if read_at(spool, 0, len(MAGIC)) != MAGIC:
            raise RestoreError("FLAC cannot hold audio with no samples; write .wav")
        info = read_header(spool, 0).blocks[0]
        kept = [info, *(block for block in header.blocks if block.code not in (STREAMINFO, SEEKTABLE))]
        out.write(header.id3 + MAGIC)
        for count, block in enumerate(kept, 1):
            out.write(bytes([block.code + 128 * (count == len(kept))]) + len(block.data).to_bytes(3) + block.data)
        shutil.copyfileobj(spool, out)
