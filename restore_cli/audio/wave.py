"""What the chunks of WAV and Wave64 mean: the sample format, and regions."""

import struct
from collections.abc import Iterator

from restore_cli.audio.chunks import Chunk, Chunked
from restore_cli.audio.samples import SampleFormat, pcm_subtype
from restore_cli.basics.errors import RestoreError

_PCM, _FLOAT, _ALAW, _ULAW, _EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
_TAGS = {"FLOAT": _FLOAT, "DOUBLE": _FLOAT, "ALAW": _ALAW, "ULAW": _ULAW}
_SUBFORMAT_TAIL = bytes.fromhex("800000aa00389b71")


def read_format(container: Chunked) -> SampleFormat | None:
    """None for a compressed coding, which cannot be patched in place."""
    data = container.find(b"fmt ") or b""
    if len(data) < 16:
        raise RestoreError("it has no format chunk, so its header is damaged; export it again")
    tag, channels, rate, _, frame_bytes, bits = struct.unpack_from(container.order + "HHIIHH", data)
    if tag == _EXTENSIBLE and len(data) >= 40:
        valid_bits, _, tag = struct.unpack_from(container.order + "HII", data, 18)
        bits = valid_bits or bits
    if tag not in (_PCM, _FLOAT, _ALAW, _ULAW):
        return None
    width = frame_bytes // max(channels, 1)
    others = {(_FLOAT, 4): "FLOAT", (_FLOAT, 8): "DOUBLE", (_ALAW, 1): "ALAW", (_ULAW, 1): "ULAW"}
    subtype = pcm_subtype(width, "PCM_U8") if tag == _PCM else others.get((tag, width))
    if subtype is None or width * channels != frame_bytes or not 2 <= bits <= 8 * width:
        raise RestoreError(f"its format ({channels} channels of {bits} bits in {frame_bytes} bytes) is not supported")
    endian = "BIG" if container.order == ">" else "LITTLE"
    return SampleFormat(rate, channels, subtype, endian, bits if tag == _PCM and bits < 8 * width else None)


def format_chunks(wanted: SampleFormat, frames: int, target: Chunked, previous: Chunked | None) -> list[Chunk]:
    """Chunks that describe `wanted`, with the speaker layout of `previous` if it has one."""
    old = (previous.find(b"fmt ") if previous else None) or b""
    was_extensible = (
        previous is not None and len(old) >= 40 and old[:2] == struct.pack(previous.order + "H", _EXTENSIBLE)
    )
    tag = _TAGS.get(wanted.subtype, _PCM)
    extensible = was_extensible or wanted.channels > 2 or wanted.valid_bits is not None
    layout = (wanted.channels, wanted.rate, wanted.rate * wanted.frame_bytes, wanted.frame_bytes, 8 * wanted.width)
    data = struct.pack(target.order + "HHIIHH", _EXTENSIBLE if extensible else tag, *layout)
    if extensible:
        speakers = struct.unpack_from(previous.order + "I", old, 20)[0] if previous and was_extensible else 0
        data += struct.pack(target.order + "HHIIHH", 22, wanted.bits, speakers, tag, 0, 16) + _SUBFORMAT_TAIL
    elif tag != _PCM:
        data += bytes(2)
    count = (
        struct.pack("<Q", frames) if target.kind == "w64" else struct.pack(target.order + "I", min(frames, 2**32 - 1))
    )
    return [Chunk(b"fmt ", data), *([Chunk(b"fact", count)] if tag != _PCM else [])]


def regions(container: Chunked) -> list[tuple[int, int, str]]:
    """Each cue point's frame, its length (0 for a plain marker) and its label."""
    order, lengths, labels = container.order, {}, {}
    for chunk in container.chunks:
        if chunk.name.upper() == b"LIST" and chunk.data[:4] == b"adtl":
            for name, data in subchunks(chunk.data, order):
                if name == b"ltxt" and len(data) >= 8:
                    lengths[data[:4]] = struct.unpack_from(order + "I", data, 4)[0]
                elif name == b"labl":
                    labels[data[:4]] = data[4:].split(b"\0")[0].decode(errors="replace")
    table = (container.find(b"cue ") or b"")[4:]
    points = struct.iter_unpack(order + "4sI12xI", table[: len(table) // 24 * 24])
    # Recorders differ on which of the two positions they fill in.
    return [(offset or position, lengths.get(key, 0), labels.get(key, "")) for key, position, offset in points]


def subchunks(data: bytes, order: str) -> Iterator[Chunk]:
    position = 4
    while position + 8 <= len(data):
        name, size = struct.unpack_from(order + "4sI", data, position)
        yield Chunk(name, data[position + 8 : position + 8 + size])
        position += 8 + size + size % 2
