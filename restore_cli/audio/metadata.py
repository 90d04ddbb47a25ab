"""Metadata for an output: brought up to date with new samples, or carried to another container."""

import struct
from dataclasses import replace
from typing import NamedTuple

from restore_cli.audio import aiff, flac, wave
from restore_cli.audio.chunks import W64_FORM, W64_MAGIC, Chunk, Chunked
from restore_cli.audio.id3 import without_replay_gain
from restore_cli.audio.recording import Recording
from restore_cli.audio.samples import SampleFormat

_STALE_CHUNKS = (b"PEAK", b"levl", b"MD5 ", b"md5 ")
_STALE_COMMENTS = (b"REPLAYGAIN_", b"R128_")
_STRUCTURE = (b"fmt ", b"fact", b"data", b"ds64", b"COMM", b"FVER", b"SSND", b"JUNK", b"junk", b"PAD ", b"FLLR")
_ID3_NAMES = (b"id3 ", b"ID3 ")
# Offsets in a bext chunk, from EBU Tech 3285.
_BEXT_VERSION, _BEXT_LOUDNESS, _BEXT_HISTORY = 346, 412, 602
_LOUDNESS_UNSET = b"\xff\x7f" * 5
_INFO_NAMES = {
    "title": b"INAM",
    "artist": b"IART",
    "album": b"IPRD",
    "date": b"ICRD",
    "genre": b"IGNR",
    "comment": b"ICMT",
    "copyright": b"ICOP",
    "tracknumber": b"ITRK",
    "software": b"ISFT",
}
_AIFF_NAMES = {"title": b"NAME", "artist": b"AUTH", "copyright": b"(c) ", "comment": b"ANNO"}
_EMPTY = {"wav": Chunked(b"RIFF", b"WAVE", ()), "w64": Chunked(W64_MAGIC, W64_FORM, ())}


class Carried(NamedTuple):
    container: Chunked | flac.FlacHeader
    lost: list[str]  # what the new container cannot hold, by name


def kind_of(container: Chunked | flac.FlacHeader | None) -> str | None:
    return container.kind if isinstance(container, Chunked) else "flac" if container else None


def plain_wave(wanted: SampleFormat, frames: int) -> Chunked:
    return _wave_with(_EMPTY["wav"], wanted, frames, [Chunk(b"data", b"")], None)


def carry(recording: Recording, kind: str, wanted: SampleFormat) -> Carried:
    """The recording's metadata in a container of `kind`, which describes samples as `wanted`."""
    old = recording.container
    if old is not None and kind_of(old) == kind:
        if isinstance(old, Chunked) and wanted != recording.format:
            return Carried(
                replace(_wave_with(old, wanted, recording.frames, list(old.chunks), old), after_samples=b""), []
            )
        return Carried(old, [])
    chunks = [chunk for chunk in old.chunks if chunk.name not in _STRUCTURE] if isinstance(old, Chunked) else []
    if isinstance(old, Chunked) and old.order == "<" and kind in _EMPTY:  # between WAV and Wave64
        fitting = [chunk for chunk in old.chunks if len(chunk.name) == 4 and chunk.name != b"ds64"]
        lost = [f"chunk {chunk.name.hex()}" for chunk in chunks if chunk not in fitting]
        return Carried(_wave_with(_EMPTY[kind], wanted, recording.frames, fitting, old), lost)

    tags = recording.common_tags()
    id3 = next((chunk.data for chunk in chunks if chunk.name in _ID3_NAMES), recording.leading_id3())
    container: Chunked | flac.FlacHeader
    if kind == "flac":
        texts = [b"restore", *(f"{name.upper()}={value}".encode() for name, value in tags.items())]
        container, taken = flac.FlacHeader((flac.Block(flac.COMMENTS, flac.join_comments(texts)),)), set(tags)
    elif kind == "aiff":
        extras = [Chunk(_AIFF_NAMES[name], value.encode()) for name, value in tags.items() if name in _AIFF_NAMES]
        container = aiff.new_container(wanted, recording.frames, extras + [Chunk(b"ID3 ", id3)] * bool(id3))
        taken = set(_AIFF_NAMES)
    else:
        extras = [*_info_list(tags), Chunk(b"data", b""), *[Chunk(b"id3 ", id3)] * bool(id3)]
        previous = old if isinstance(old, Chunked) else None
        container, taken = _wave_with(_EMPTY[kind], wanted, recording.frames, extras, previous), set(_INFO_NAMES)
    lost = [f"tag {name}" for name in tags if name not in taken] + _uncommon(recording, chunks, set(tags))
    return Carried(container, list(dict.fromkeys(lost + ["ID3 tag"] * (bool(id3) and kind == "flac"))))


def _uncommon(recording: Recording, chunks: list[Chunk], common: set[str]) -> list[str]:
    """The names of what the common tags leave out."""
    names = []
    for chunk in chunks:
        if chunk.name == b"LIST" and chunk.data[:4] == b"INFO" and isinstance(recording.container, Chunked):
            fields = [field.name for field in wave.subchunks(chunk.data, recording.container.order)]
            names += [f"tag {name.decode('latin-1')}" for name in fields if name not in _INFO_NAMES.values()]
        elif chunk.name not in (*_ID3_NAMES, *_AIFF_NAMES.values(), *_STALE_CHUNKS):
            names.append(chunk.name[:4].decode("latin-1").strip())
    if isinstance(recording.container, flac.FlacHeader):
        for block in recording.container.blocks:
            if block.kind == flac.COMMENTS:
                keys = [text.split(b"=")[0].decode("latin-1").lower() for text in flac.split_comments(block.data)[1:]]
                names += [f"tag {key}" for key in sorted(set(keys) - common)]
                names += [f"all but one {key}" for key in sorted(common) if keys.count(key) > 1]
            elif block.kind in flac.BLOCK_NAMES:
                names.append(flac.BLOCK_NAMES[block.kind])
    elif recording.container is None and not recording.leading_id3():
        names.append("any pictures and uncommon tags")
    return names


def _info_list(tags: dict[str, str]) -> list[Chunk]:
    fields = [(_INFO_NAMES[name], value.encode() + b"\0") for name, value in tags.items() if name in _INFO_NAMES]
    body = b"".join(name + struct.pack("<I", len(text)) + text + bytes(len(text) % 2) for name, text in fields)
    return [Chunk(b"LIST", b"INFO" + body)] if body else []


def _wave_with(target: Chunked, wanted: SampleFormat, frames: int, chunks: list[Chunk], old: Chunked | None) -> Chunked:
    """`chunks` with a new description of the samples where the old one was, or first."""
    others = [chunk for chunk in chunks if chunk.name != b"fact"]
    place = next((index for index, chunk in enumerate(others) if chunk.name == b"fmt "), None)
    others[slice(0) if place is None else slice(place, place + 1)] = wave.format_chunks(wanted, frames, target, old)
    return replace(target, chunks=tuple(others))


def refreshed(container: Chunked | flac.FlacHeader, wanted: SampleFormat, history: str) -> Chunked | flac.FlacHeader:
    """Drop or unset what described the old samples, and add `history` to a broadcast wave's."""
    if isinstance(container, flac.FlacHeader):
        return flac.FlacHeader(tuple(map(_refreshed_block, container.blocks)), without_replay_gain(container.id3))
    chunks = []
    for name, data in container.chunks:
        if name == b"bext":
            data = _refreshed_bext(data, wanted, history)
        elif name in _ID3_NAMES:
            data = without_replay_gain(data)
        if name not in _STALE_CHUNKS:
            chunks.append(Chunk(name, data))
    return replace(container, chunks=tuple(chunks))


def _refreshed_block(block: flac.Block) -> flac.Block:
    if block.kind != flac.COMMENTS:
        return block
    vendor, *comments = flac.split_comments(block.data)
    kept = [comment for comment in comments if not comment.upper().startswith(_STALE_COMMENTS)]
    return block if kept == comments else block._replace(data=flac.join_comments([vendor, *kept]))


def _refreshed_bext(data: bytes, wanted: SampleFormat, history: str) -> bytes:
    fixed = bytearray(data[:_BEXT_HISTORY].ljust(_BEXT_HISTORY, b"\0"))
    if int.from_bytes(fixed[_BEXT_VERSION : _BEXT_VERSION + 2], "little") >= 2:
        fixed[_BEXT_LOUDNESS : _BEXT_LOUDNESS + len(_LOUDNESS_UNSET)] = _LOUDNESS_UNSET
    lines = data[_BEXT_HISTORY:].split(b"\0")[0]
    if lines and not lines.endswith(b"\n"):
        lines += b"\r\n"
    mode = {1: "M=mono,", 2: "M=stereo,"}.get(wanted.channels, "")  # EBU R98 names no mode for more
    lines += f"A=PCM,F={wanted.rate},W={wanted.bits},{mode}T={history.replace(',', ';')}\r\n".encode("ascii")
    # Room that the recorder reserved is used, so that the samples stay where they were.
    return (bytes(fixed) + lines + bytes(len(lines) % 2)).ljust(len(data), b"\0")
