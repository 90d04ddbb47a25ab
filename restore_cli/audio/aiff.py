"""What the chunks of AIFF and AIFF-C mean."""

import struct
from typing import IO

from restore_cli.audio.chunks import Chunk, Chunked, Scan
from restore_cli.audio.loose_tags import read_at
from restore_cli.audio.samples import SampleFormat, pcm_subtype
from restore_cli.basics.errors import RestoreError, TruncatedError

_COMMON = struct.Struct(">HIHHQ")  # channels, frames, bits, and the rate as an 80-bit float
_EXPONENT_OF_ONE = 16383
_CODINGS = {b"fl32": "FLOAT", b"fl64": "DOUBLE", b"ulaw": "ULAW", b"alaw": "ALAW", b"raw ": "PCM_U8"}
_INTEGER_CODINGS = {b"none": "BIG", b"twos": "BIG", b"in24": "BIG", b"in32": "BIG", b"sowt": "LITTLE"}
_MOST_FILLER_BYTES = 2**16
_AIFC_VERSION = 0xA2805140


def read_format(container: Chunked) -> SampleFormat | None:
    """None for a compressed coding, which cannot be patched in place."""
    data = container.find(b"COMM") or b""
    if len(data) < _COMMON.size:
        raise RestoreError("it has no COMM chunk, so its header is damaged; export it again")
    channels, _, bits, exponent, mantissa = _COMMON.unpack_from(data)
    rate = round(mantissa * 2.0 ** (min(exponent - _EXPONENT_OF_ONE, 63) - 63))
    coding = data[18:22].lower() if container.form == b"AIFC" else b"none"
    if coding in _CODINGS:
        return SampleFormat(rate, channels, _CODINGS[coding], "BIG")
    if coding not in _INTEGER_CODINGS:
        return None
    subtype = pcm_subtype((bits + 7) // 8, "PCM_S8")
    if subtype is None or bits < 2:
        raise RestoreError(f"its samples have {bits} bits; 2 to 32 are supported")
    return SampleFormat(rate, channels, subtype, _INTEGER_CODINGS[coding], bits if bits % 8 else None)


def locate_samples(file: IO[bytes], found: Scan, frame_bytes: int) -> tuple[int, int]:
    """The offset of the samples in SSND, and the number of frames. SSND's size and COMM's count may disagree."""
    offset, block_bytes = struct.unpack(">II", read_at(file, found.audio_offset, 8).ljust(8, b"\0"))
    lead = 8 + offset
    if lead > min(found.audio_size, 2**20):
        raise RestoreError("its SSND chunk is damaged; export it again")
    frames, declared = (
        (found.audio_size - lead) // frame_bytes,
        _COMMON.unpack_from(found.container.find(b"COMM") or b"")[1],
    )
    if found.is_open_ended or not declared:
        return lead, frames
    if declared > frames:
        raise TruncatedError(f"it is truncated: it has {frames:,} of its {declared:,} frames; copy it again")
    # Bytes beyond COMM's count are padding if they are zeros or fill out a block. Otherwise they are audio.
    spare = (frames - declared) * frame_bytes
    is_filler = spare < _MOST_FILLER_BYTES and (
        spare < block_bytes or not any(read_at(file, found.audio_offset + lead + declared * frame_bytes, spare))
    )
    return lead, declared if is_filler else frames


def with_frames(container: Chunked, frames: int) -> Chunked:
    data = container.find(b"COMM") or b""
    return container.with_chunk(b"COMM", data[:2] + struct.pack(">I", frames % 2**32) + data[6:])


def new_container(wanted: SampleFormat, frames: int, extras: list[Chunk]) -> Chunked:
    """An AIFF for `wanted`. Readers take a sample's width from its bits, so 24 bits in four bytes are stated as 32."""
    power, bits = wanted.rate.bit_length() - 1, wanted.bits if wanted.bits > 8 * wanted.width - 8 else 8 * wanted.width
    common = _COMMON.pack(wanted.channels, frames % 2**32, bits, _EXPONENT_OF_ONE + power, wanted.rate << 63 - power)
    coding = next((name for name, subtype in _CODINGS.items() if subtype == wanted.subtype), None)
    if wanted.endian == "LITTLE" and not coding:
        coding = b"sowt"
    head = [Chunk(b"COMM", common)]
    if coding:
        head = [Chunk(b"FVER", struct.pack(">I", _AIFC_VERSION)), Chunk(b"COMM", common + coding + bytes(2))]
    return Chunked(b"FORM", b"AIFC" if coding else b"AIFF", (*head, *extras, Chunk(b"SSND", bytes(8))))
