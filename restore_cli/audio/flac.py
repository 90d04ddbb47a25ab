"""FLAC's metadata blocks (RFC 9639), which libsndfile drops. It does the coding itself."""

import shutil
import struct
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np
import soundfile

from restore_cli.audio.chunks import MOST_CHUNKS, MOST_METADATA_BYTES
from restore_cli.audio.id3 import tag_size
from restore_cli.audio.samples import SampleFormat
from restore_cli.basics.errors import RestoreError, TruncatedError

STREAMINFO, PADDING, APPLICATION, SEEKTABLE, COMMENTS, CUESHEET, PICTURE = range(7)
BLOCK_NAMES = {APPLICATION: "application data", CUESHEET: "cue sheet", PICTURE: "picture"}
SUBTYPES = {8: "PCM_S8", 16: "PCM_16", 24: "PCM_24"}
MOST_CHANNELS = 8


class Block(NamedTuple):
    kind: int
    data: bytes


@dataclass(frozen=True)
class FlacHeader:
    blocks: tuple[Block, ...]
    id3: bytes = b""  # some taggers put one before the stream

    @property
    def bits(self) -> int:
        return (int.from_bytes(self.blocks[0].data[12:14]) >> 4 & 31) + 1


def read_header(file: IO[bytes]) -> FlacHeader | None:
    """Leaves `file` at the first audio frame. None if it is not FLAC."""
    file.seek(0)
    prefix_size = tag_size(file.read(10))
    file.seek(prefix_size)
    if file.read(4) != b"fLaC":
        return None
    file.seek(0)
    id3, blocks, last = file.read(prefix_size + 4)[:-4], list[Block](), False
    while not last:
        head = file.read(4)
        size = int.from_bytes(head[1:])
        data = file.read(size)
        if len(head) < 4 or len(data) < size:
            raise TruncatedError("it is truncated inside its FLAC metadata; copy it again from its source")
        if len(blocks) == MOST_CHUNKS or file.tell() > MOST_METADATA_BYTES:
            raise RestoreError(f"its metadata is over {MOST_CHUNKS:,} blocks or {MOST_METADATA_BYTES // 2**20} MiB")
        last = head[0] >= 128
        blocks.append(Block(head[0] % 128, data))
    if blocks[0].kind != STREAMINFO or len(blocks[0].data) != 34:
        raise RestoreError("it has no STREAMINFO block, so its header is damaged")
    return FlacHeader(tuple(blocks), id3)


def split_comments(data: bytes) -> list[bytes]:
    """The vendor string, then each NAME=value."""
    texts, position = list[bytes](), 0
    while position + 4 <= len(data):
        end = position + 4 + struct.unpack_from("<I", data, position)[0]
        texts.append(data[position + 4 : end])
        position = end + (4 if len(texts) == 1 else 0)  # the count follows the vendor
    return texts or [b""]


def join_comments(texts: list[bytes]) -> bytes:
    vendor, *comments = (struct.pack("<I", len(text)) + text for text in texts)
    return b"".join([vendor, struct.pack("<I", len(comments)), *comments])


def write_flac(out: IO[bytes], header: FlacHeader, wanted: SampleFormat, blocks: Iterable[bytes]) -> None:
    """Encode to a spool first, since the checksum and length come before the audio."""
    with tempfile.TemporaryFile() as spool:
        options = {"subtype": wanted.subtype, "format": "FLAC", "closefd": False}
        try:
            with soundfile.SoundFile(spool.fileno(), "w", wanted.rate, wanted.channels, **options) as encoder:
                for raw in blocks:
                    encoder.write((wanted.decode(raw) * 2**31).astype(np.int32))
        except (soundfile.LibsndfileError, AssertionError) as error:  # the latter is soundfile's short write
            raise RestoreError(f"FLAC encoding failed ({error}); check that {tempfile.gettempdir()} has room") from None
        encoded = read_header(spool)
        if encoded is None:
            raise RestoreError("FLAC cannot hold audio with no samples; write .wav")
        kept = [encoded.blocks[0], *(block for block in header.blocks if block.kind not in (STREAMINFO, SEEKTABLE))]
        out.write(header.id3 + b"fLaC")
        for count, block in enumerate(kept, 1):
            out.write(bytes([block.kind + 128 * (count == len(kept))]) + len(block.data).to_bytes(3) + block.data)
        shutil.copyfileobj(spool, out)
