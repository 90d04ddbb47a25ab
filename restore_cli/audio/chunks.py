"""The chunked containers (RIFF, RIFX, RF64, BW64, Wave64, AIFF) as a list of chunks, and back.

Everything but the samples is held as bytes, so that what is not understood is written back as it came.
"""

import os
import struct
from dataclasses import dataclass, replace
from typing import IO, NamedTuple

from restore_cli.basics.errors import RestoreError, TruncatedError

MOST_METADATA_BYTES = 128 * 2**20
MOST_CHUNKS = 10_000
MOST_STRAY_BYTES = 2**20  # more than this after the last chunk is audio that the header forgot
LARGEST_RIFF_SIZE = 0xFFFFFFFF

_GUID_TAIL = bytes.fromhex("f3acd3118cd100c04f8edb8a")
W64_MAGIC = b"riff" + bytes.fromhex("2e91cf11a5d628db04c10000")
W64_FORM = b"wave" + _GUID_TAIL
_FORMS = {b"WAVE": (b"RIFF", b"RIFX", b"RF64", b"BW64"), b"AIFF": (b"FORM",), b"AIFC": (b"FORM",)}


class Chunk(NamedTuple):
    name: bytes  # four characters, or a Wave64 GUID that stands for none
    data: bytes


@dataclass(frozen=True)
class Chunked:
    """A file's chunks. The one that holds the samples has only its bytes before them as its data."""

    magic: bytes
    form: bytes
    chunks: tuple[Chunk, ...]
    after_samples: bytes = b""  # in the same chunk: part of a frame
    trailer: bytes = b""  # after the last chunk

    @property
    def kind(self) -> str:
        return {b"FORM": "aiff", W64_MAGIC: "w64"}.get(self.magic, "wav")

    @property
    def order(self) -> str:
        return ">" if self.magic in (b"RIFX", b"FORM") else "<"

    @property
    def audio_name(self) -> bytes:
        return b"SSND" if self.kind == "aiff" else b"data"

    @property
    def header(self) -> struct.Struct:
        return struct.Struct("<16sQ" if self.kind == "w64" else self.order + "4sI")

    def padding(self, size: int) -> int:
        return -size % (8 if self.kind == "w64" else 2)

    def find(self, name: bytes) -> bytes | None:
        return next((chunk.data for chunk in self.chunks if chunk.name == name), None)

    def with_chunk(self, name: bytes, data: bytes) -> "Chunked":
        return replace(self, chunks=tuple(Chunk(name, data) if c.name == name else c for c in self.chunks))

    def around(self, sample_bytes: int, frames: int) -> tuple[bytes, bytes]:
        """The bytes before and after the samples. RIFF becomes RF64 where it must."""
        audio_size = len(self.find(self.audio_name) or b"") + sample_bytes + len(self.after_samples)
        sizes = [audio_size if chunk.name == self.audio_name else len(chunk.data) for chunk in self.chunks]
        total = len(self.form) + sum(self.header.size + size + self.padding(size) for size in sizes)
        container, large = self, self.magic in (b"RF64", b"BW64")
        if large:
            table = (self.find(b"ds64") or b"")[24:]
            container = self.with_chunk(b"ds64", struct.pack("<QQQ", total, audio_size, frames) + table)
        elif total >= LARGEST_RIFF_SIZE and self.magic == b"RIFF":
            chunks = (Chunk(b"ds64", bytes(28)), *(chunk for chunk in self.chunks if chunk.name != b"ds64"))
            return replace(self, magic=b"RF64", chunks=chunks).around(sample_bytes, frames)
        elif total >= LARGEST_RIFF_SIZE and self.kind != "w64":
            raise RestoreError("the output would pass 4 GiB, which its container cannot; write .wav or .w64")
        parts, head = [self._pack(self.magic, LARGEST_RIFF_SIZE if large else total), self.form], b""
        for chunk, size in zip(container.chunks, sizes):
            is_audio = chunk.name == self.audio_name
            parts += [self._pack(chunk.name, LARGEST_RIFF_SIZE if large and is_audio else size), chunk.data]
            if is_audio:
                head, parts = b"".join(parts), [self.after_samples]
            parts.append(bytes(self.padding(size)))
        return head, b"".join([*parts, self.trailer])

    def _pack(self, name: bytes, size: int) -> bytes:
        if self.kind == "w64":
            return self.header.pack((name + _GUID_TAIL)[:16], size + self.header.size)
        return self.header.pack(name, size)


class Scan(NamedTuple):
    container: Chunked
    audio_offset: int
    audio_size: int


def scan(file: IO[bytes], piped: bool) -> Scan | None:
    """Read all but the audio chunk's content. None if the file is not a chunked container."""
    file_size = file.seek(0, os.SEEK_END)
    file.seek(0)
    start = file.read(40)
    if start[:16] == W64_MAGIC and start[24:] == W64_FORM:
        empty = Chunked(W64_MAGIC, W64_FORM, ())
    elif start[:4] in _FORMS.get(start[8:12], ()):
        empty = Chunked(start[:4], start[8:12], ())
    else:
        return None
    header, counts_header = empty.header, empty.header.size if empty.kind == "w64" else 0
    declared_end = header.unpack_from(start)[1] + header.size - counts_header
    position, chunks, budget = header.size + len(empty.form), list[Chunk](), MOST_METADATA_BYTES
    audio: tuple[int, int] | None = None
    while position + header.size <= file_size:
        file.seek(position)
        name, size = header.unpack(file.read(header.size))
        name, size, body = name.removesuffix(_GUID_TAIL), size - counts_header, position + header.size
        if name == empty.audio_name and audio is None:
            size, declared_end = _audio_size(
                replace(empty, chunks=tuple(chunks)), size, declared_end, body, file_size, piped
            )
            audio = body, size
            chunks.append(Chunk(name, b""))
        elif size < 0 or not _is_name(name) or (audio and position >= declared_end and body + size > file_size):
            break
        elif name == empty.audio_name or len(chunks) == MOST_CHUNKS:
            raise RestoreError(f"it has a second audio chunk or over {MOST_CHUNKS:,} chunks; export it again")
        elif body + size <= file_size:
            if (budget := budget - size) < 0:
                raise RestoreError(f"its metadata is over the limit of {MOST_METADATA_BYTES // 2**20} MiB")
            chunks.append(Chunk(name, file.read(size)))
        if body + size > file_size:
            raise _truncated(f"its {name[:4].decode('latin-1').strip()!r} chunk", body + size - file_size)
        position = body + size
        file.seek(position)
        following = file.read(4)
        if empty.kind == "w64" or not (len(following) == 4 and _is_name(following)) or following[:1] == b" ":
            position += empty.padding(size)  # some writers leave out the padding
    if file_size + header.size < declared_end < _open_ended(empty):
        raise _truncated("the file", declared_end - file_size)
    if audio is None:
        raise RestoreError("it has no audio chunk, so its header is damaged; export or copy it again")
    if file_size - position > MOST_STRAY_BYTES or (audio[1] == 0 and file_size - position > header.size):
        raise TruncatedError(
            f"{file_size - position:,} bytes follow what its header covers, so the recording was not finished; "
            "mend the header first, for example with ffmpeg -ignore_length 1"
        )
    file.seek(position)
    return Scan(replace(empty, chunks=tuple(chunks), trailer=file.read()), *audio)


def _open_ended(container: Chunked) -> int:
    """Sizes from here up are what programs write to a pipe, not knowing the length."""
    return 2**62 if container.kind == "w64" else 0x7F000000


def _audio_size(
    so_far: Chunked, size: int, declared_end: int, body: int, file_size: int, piped: bool
) -> tuple[int, int]:
    """The audio chunk's true size, and where the file claims to end."""
    rest = file_size - body
    if so_far.magic in (b"RF64", b"BW64"):
        sizes = so_far.find(b"ds64") or b""
        if len(sizes) < 28:
            raise RestoreError("it is RF64 but has no ds64 chunk, so its header is damaged")
        riff_size, data_size = struct.unpack_from("<QQ", sizes)
        size = data_size if size == LARGEST_RIFF_SIZE else size
        return (rest, file_size) if piped and size == 0 else (size, riff_size + 8)
    # FFmpeg writes all ones. SoX writes 0x7FFFF000 (0x7F000008 in AIFF), less part of a frame.
    placeholder = size in (LARGEST_RIFF_SIZE, 0x7FFFFFFF) or size >= 2**62
    placeholder = placeholder or any(0 <= limit - size < 2048 for limit in (0x7FFFF000, 0x7F000008))
    if (placeholder and (size > rest or rest - size > MOST_STRAY_BYTES)) or (piped and size <= 8):
        return rest, file_size
    if size < 0:
        raise RestoreError("its audio chunk has an impossible size, so its header is damaged")
    if so_far.magic == b"RIFF":  # a size that wrapped around at 4 GiB
        size += max(0, rest - size) // 2**32 * 2**32
    return size, declared_end


def _is_name(name: bytes) -> bool:
    return len(name) == 16 or all(32 <= byte < 127 for byte in name)


def _truncated(what: str, missing_bytes: int) -> TruncatedError:
    return TruncatedError(f"it is truncated: {what} lacks {missing_bytes:,} bytes; copy it again from its source")
