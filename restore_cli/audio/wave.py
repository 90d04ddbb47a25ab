"""What the chunks of WAV and Wave64 mean: the sample format, speakers, tags and regions."""

import struct
from collections.abc import Iterable, Iterator

from restore_cli.audio import wave64
from restore_cli.audio.chunks import Chunk, Chunked
from restore_cli.audio.samples import SampleFormat, pcm_subtype
from restore_cli.audio.speakers import Speakers
from restore_cli.audio.tags import Tags, info_name, text
from restore_cli.basics.errors import RestoreError

_PCM, _FLOAT, _ALAW, _ULAW, _EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
MPEG_TAGS = (0x50, 0x55)
_TAGS = {"FLOAT": _FLOAT, "DOUBLE": _FLOAT, "ALAW": _ALAW, "ULAW": _ULAW}
# The sub-format's GUID, after the tag that is its first field.
_PLAIN_GUID = (0, 0x10, bytes.fromhex("800000aa00389b71"))
_AMBISONIC_GUID = (0x0721, 0x11D3, bytes.fromhex("8644c8c1ca000000"))
_EXTENSION = "HIIHH8s"  # valid bits, speaker mask, GUID

Region = tuple[int, int, str]  # its frame, its length (0 for a plain marker) and its label


def _format_chunk(container: Chunked) -> bytes:
    data = container.find(b"fmt ") or b""
    if len(data) < 16:
        raise RestoreError("it has no format chunk, so its header is damaged; export it again")
    return data


def is_extensible(container: Chunked) -> bool:
    data = _format_chunk(container)
    return len(data) >= 40 and data[:2] == struct.pack(container.order + "H", _EXTENSIBLE)


def format_tag(container: Chunked) -> int:
    place = (container.order + "I", 24) if is_extensible(container) else (container.order + "H", 0)
    return int(struct.unpack_from(place[0], _format_chunk(container), place[1])[0])


def read_format(container: Chunked) -> SampleFormat | None:
    """None for a compressed coding, which cannot be patched in place."""
    data, tag = _format_chunk(container), format_tag(container)
    channels, rate, _, frame_bytes, bits = struct.unpack_from(container.order + "HIIHH", data, 2)
    if is_extensible(container):
        bits = struct.unpack_from(container.order + "H", data, 18)[0] or bits
    if tag not in (_PCM, _FLOAT, _ALAW, _ULAW):
        return None
    width = frame_bytes // max(channels, 1)
    others = {(_FLOAT, 4): "FLOAT", (_FLOAT, 8): "DOUBLE", (_ALAW, 1): "ALAW", (_ULAW, 1): "ULAW"}
    subtype = pcm_subtype(width, "PCM_U8") if tag == _PCM else others.get((tag, width))
    if subtype is None or width * channels != frame_bytes or not 2 <= bits <= 8 * width:
        raise RestoreError(f"its format ({channels} channels of {bits} bits in {frame_bytes} bytes) is not supported")
    endian = "BIG" if container.order == ">" else "LITTLE"
    return SampleFormat(rate, channels, subtype, endian, bits if tag == _PCM and bits < 8 * width else None)


def read_speakers(container: Chunked) -> Speakers:
    if not is_extensible(container):
        return Speakers()
    _, mask, _, *guid = struct.unpack_from(container.order + _EXTENSION, _format_chunk(container), 18)
    return Speakers(mask, tuple(guid) == _AMBISONIC_GUID)


def stated_frames(container: Chunked) -> int | None:
    """The length in the fact chunk. Compressed audio pads its last block, so nothing else gives the exact length."""
    count = int.from_bytes((container.find(b"fact") or b"")[:4], "big" if container.order == ">" else "little")
    return count if 0 < count < 2**32 - 1 else None


def format_chunks(wanted: SampleFormat, frames: int, target: Chunked, speakers: Speakers) -> list[Chunk]:
    tag = _TAGS.get(wanted.subtype, _PCM)
    extensible = (
        speakers.says_more_than_count(wanted.channels) or speakers.ambisonic or wanted.channels > 2 or wanted.valid_bits
    )
    layout = (wanted.channels, wanted.rate, wanted.rate * wanted.frame_bytes, wanted.frame_bytes, 8 * wanted.width)
    data = struct.pack(target.order + "HHIIHH", _EXTENSIBLE if extensible else tag, *layout)
    if extensible:
        guid = _AMBISONIC_GUID if speakers.ambisonic else _PLAIN_GUID
        data += struct.pack(target.order + "H" + _EXTENSION, 22, wanted.bits, speakers.mask or 0, tag, *guid)
    elif tag != _PCM:
        data += bytes(2)
    count = (
        struct.pack("<Q", frames)
        if target.file_type == "w64"
        else struct.pack(target.order + "I", min(frames, 2**32 - 1))
    )
    return [Chunk(b"fmt ", data), *([Chunk(b"fact", count)] if tag != _PCM else [])]


def is_list(chunk: Chunk, list_type: bytes) -> bool:
    return chunk.name.upper() == b"LIST" and chunk.data[:4] == list_type


def subchunks(data: bytes, order: str) -> Iterator[Chunk]:
    return (chunk for _, chunk in placed_subchunks(data, order))


def placed_subchunks(data: bytes, order: str) -> Iterator[tuple[int, Chunk]]:
    """The parts of a LIST chunk, each with the offset of its data."""
    position = 4
    while position + 8 <= len(data):
        name, size = struct.unpack_from(order + "4sI", data, position)
        yield position + 8, Chunk(name, data[position + 8 : position + 8 + size])
        position += 8 + size
        if size % 2 and not data[position : position + 4].isalpha():  # some writers leave out the padding
            position += 1


def list_chunk(list_type: bytes, parts: Iterable[Chunk], order: str = "<") -> Chunk:
    packed = (name + struct.pack(order + "I", len(data)) + data + bytes(len(data) % 2) for name, data in parts)
    return Chunk(b"LIST", list_type + b"".join(packed))


def read_info(chunks: Iterable[Chunk], order: str) -> Tags:
    fields = (each for chunk in chunks if is_list(chunk, b"INFO") for each in subchunks(chunk.data, order))
    return Tags([(info_name(key), text(value)) for key, value in fields if text(value)])


def cue_starts(container: Chunked) -> list[tuple[int, int]]:
    """Each cue point's ID and frame. Recorders differ on which of its two positions they fill in."""
    table = (container.find(b"cue ") or b"")[4:]
    points = struct.iter_unpack(container.order + "II12xI", table[: len(table) // 24 * 24])
    return [(key, offset or position) for key, position, offset in points]


def regions(container: Chunked) -> list[Region]:
    """The cue points, then Wave64's own markers."""
    order, lengths, labels = container.order, {}, {}
    for chunk in container.chunks:
        if is_list(chunk, b"adtl"):
            for name, data in subchunks(chunk.data, order):
                if name == b"ltxt" and len(data) >= 8:
                    key, length = struct.unpack_from(order + "II", data)
                    lengths[key] = length
                elif name == b"labl" and len(data) >= 4:
                    labels[struct.unpack_from(order + "I", data)[0]] = text(data[4:])
    cues = [(start, lengths.get(key, 0), labels.get(key, "")) for key, start in cue_starts(container)]
    return cues + list(wave64.markers(container.find(wave64.MARKERS) or b""))


def cue_chunks(found: list[Region]) -> list[Chunk]:
    points, about = [struct.pack("<I", len(found))], []
    for key, (start, length, label) in enumerate(found, 1):
        points.append(struct.pack("<II4s8xI", key, start, b"data", start))
        about += [Chunk(b"ltxt", struct.pack("<II4s8x", key, length, b"rgn "))] * bool(length)
        about.append(Chunk(b"labl", struct.pack("<I", key) + label.encode() + b"\0"))
    return [Chunk(b"cue ", b"".join(points)), list_chunk(b"adtl", about)]
