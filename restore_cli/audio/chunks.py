"""The chunked containers (RIFF, RIFX, RF64, BW64, Wave64, AIFF) as a list of chunks, and back.

Everything but the samples is held as bytes, so that what is not understood is written back as it came.
"""

import os
import re
import struct
from dataclasses import dataclass, replace
from typing import IO, NamedTuple

from restore_cli.audio import loose_tags
from restore_cli.audio.loose_tags import check_metadata_size, read_at
from restore_cli.basics.errors import RestoreError, TruncatedError

MOST_CHUNKS = 10_000
LARGEST_RIFF_SIZE = 0xFFFFFFFF
ID3_NAMES = (b"id3 ", b"ID3 ")
MD5_NAMES = (b"MD5 ", b"md5 ")

_MOST_STRAY_BYTES = 2**20
_MOST_STRAY_AUDIO_BYTES = 64  # up to this many bytes after the audio are a miscounted size, not lost audio
# The sizes that FFmpeg, LAME, arecord and GStreamer write to a pipe, where they do not know the length.
# SoX's, for WAV and AIFF, are rounded down to whole frames.
_PLACEHOLDERS = (LARGEST_RIFF_SIZE, 0x7FFFFFFF, 0x80000000, 0x7FFF0000)
_SOX_PLACEHOLDERS = (0x7FFFF000, 0x7F000008)

_GUID_TAIL = bytes.fromhex("f3acd3118cd100c04f8edb8a")
W64_MAGIC = b"riff" + bytes.fromhex("2e91cf11a5d628db04c10000")
W64_FORM = b"wave" + _GUID_TAIL
_FORMS = {b"WAVE": (b"RIFF", b"RIFX", b"RF64", b"BW64"), b"AIFF": (b"FORM",), b"AIFC": (b"FORM",)}


class Chunk(NamedTuple):
    name: bytes  # four characters, or a Wave64 GUID that stands for none
    data: bytes


@dataclass(frozen=True)
class Chunked:
    """A file's chunks, without the samples. The audio chunk's data is only what precedes them, as in AIFF's SSND."""

    magic: bytes
    form: bytes
    chunks: tuple[Chunk, ...]
    after_samples: bytes = b""  # what is left of the audio chunk after its last whole frame
    trailer: bytes = b""  # after the last chunk

    @property
    def file_type(self) -> str:
        return {b"FORM": "aiff", W64_MAGIC: "w64"}.get(self.magic, "wav")

    @property
    def order(self) -> str:
        return ">" if self.magic in (b"RIFX", b"FORM") else "<"

    @property
    def audio_name(self) -> bytes:
        return b"SSND" if self.file_type == "aiff" else b"data"

    @property
    def header(self) -> struct.Struct:
        return struct.Struct("<16sQ" if self.file_type == "w64" else self.order + "4sI")

    def padding(self, size: int) -> int:
        return -size % (8 if self.file_type == "w64" else 2)

    def find(self, name: bytes) -> bytes | None:
        return next((chunk.data for chunk in self.chunks if chunk.name == name), None)

    def with_chunk(self, name: bytes, data: bytes) -> "Chunked":
        return replace(self, chunks=tuple(Chunk(name, data) if c.name == name else c for c in self.chunks))

    def with_id3(self, tags: list[bytes]) -> "Chunked":
        """Add ID3 tags that stood before the file's header as chunks, which every reader knows how to skip."""
        added = [Chunk(ID3_NAMES[self.file_type == "aiff"], tag) for tag in tags]
        return replace(self, chunks=(*self.chunks, *added))

    def around(self, sample_bytes: int, frames: int) -> tuple[bytes, bytes]:
        """The bytes before and after the samples. RIFF becomes RF64 at 4 GiB."""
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
        elif total >= LARGEST_RIFF_SIZE and self.file_type != "w64":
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
        if self.file_type == "w64":
            return self.header.pack((name + _GUID_TAIL)[:16], size + self.header.size)
        return self.header.pack(name, size)


class Scan(NamedTuple):
    """A chunked file's metadata, and the place of its audio chunk's content, in bytes."""

    container: Chunked
    audio_offset: int
    audio_size: int
    is_open_ended: bool  # its header gave no length


def _empty_container(head: bytes) -> Chunked | None:
    if head[:16] == W64_MAGIC and head[24:40] == W64_FORM:
        return Chunked(W64_MAGIC, W64_FORM, ())
    return Chunked(head[:4], head[8:12], ()) if head[:4] in _FORMS.get(head[8:12], ()) else None


def scan(file: IO[bytes], start: int, piped: bool) -> Scan | None:
    """Read all but the audio chunk's content. None if no chunked container begins at `start`."""
    file_size, head = file.seek(0, os.SEEK_END), read_at(file, start, 40)
    if (empty := _empty_container(head)) is None:
        return None
    header, counts_header = empty.header, empty.header.size if empty.file_type == "w64" else 0
    declared_size = header.unpack_from(head)[1] + header.size - counts_header
    position, chunks, metadata_bytes = start + header.size + len(empty.form), list[Chunk](), 0
    audio: tuple[int, int, bool] | None = None
    tags_start, ends_with_audio = loose_tags.trailing(file, position)[1], False
    while position + header.size <= file_size:
        name, size = header.unpack(read_at(file, position, header.size))
        name, size, body = name.removesuffix(_GUID_TAIL), size - counts_header, position + header.size
        is_outside = audio is not None and position >= start + declared_size
        if name == empty.audio_name and audio is None:
            so_far = replace(empty, chunks=tuple(chunks))
            stated, declared_size = _audio_size(so_far, size, declared_size, file_size - body, piped)
            size = file_size - body if stated is None else stated
            audio = body, size, stated is None
            chunks.append(Chunk(name, b""))
        elif audio and _empty_container(read_at(file, position, 40)):
            raise RestoreError("it is several files joined, each with its own header; join them with sox or ffmpeg")
        elif size < 0 or not _is_name(name) or (is_outside and (body + size > file_size or position == tags_start)):
            break
        elif name == empty.audio_name or len(chunks) == MOST_CHUNKS:
            raise RestoreError(f"it has a second audio chunk or over {MOST_CHUNKS:,} chunks; export it again")
        elif body + size <= file_size:
            check_metadata_size(metadata_bytes := metadata_bytes + size)
            chunks.append(Chunk(name, read_at(file, body, size)))
        if body + size > file_size:
            raise _truncated(f"its {name[:4].decode('latin-1').strip()!r} chunk", body + size - file_size)
        # Past the size in the file's header, audio may look like a chunk by chance, so `ends_with_audio` is kept.
        position, ends_with_audio = body + size, ends_with_audio if is_outside else name == empty.audio_name
        if empty.padding(size) and (empty.file_type == "w64" or not _lacks_padding(file, header, position, file_size)):
            position += empty.padding(size)
    if file_size + header.size < start + declared_size < _least_placeholder_size(empty) and not (audio and audio[2]):
        raise _truncated("the file", start + declared_size - file_size)
    if audio is None:
        raise RestoreError("it has no audio chunk, so its header is damaged; export or copy it again")
    position = min(position, file_size)
    _check_trailer(file, position, max(position, tags_start), ends_with_audio, audio[1])
    return Scan(replace(empty, chunks=tuple(chunks), trailer=read_at(file, position, file_size - position)), *audio)


def _lacks_padding(file: IO[bytes], header: struct.Struct, position: int, file_size: int) -> bool:
    """Whether the pad byte after a chunk of odd size is missing.

    Some writers leave it out, and some write a letter there. So this looks at whether the next chunk's header is more
    plausible at `position` or one byte later.
    """

    def plausibility(at: int) -> int:
        name, size = header.unpack(read_at(file, at, header.size).ljust(header.size, b"\0"))
        if not _is_name(name) or name.startswith(b" "):
            return 0
        end = at + header.size + size
        after = read_at(file, end, 5)
        return 1 + (end <= file_size and (len(after) <= 1 or _is_name(after[:4]) or _is_name(after[1:])))

    is_tag = read_at(file, position, 3) in (b"ID3", b"TAG") and plausibility(position + 1) < 2
    return is_tag or plausibility(position) >= max(1, plausibility(position + 1))


def _check_trailer(file: IO[bytes], start: int, stop: int, follows_audio: bool, audio_size: int) -> None:
    """After the last chunk may come tags, padding and a little text. Anything else is audio, and an error."""
    tags, stray_start = loose_tags.following(file, start, stop)
    stray = read_at(file, stray_start, min(stop - stray_start, _MOST_STRAY_BYTES + 1))
    if audio_size == 0 and not tags:
        is_audio = stop - start > 8  # even zeros, since the header was never filled in
    else:
        is_audio = (
            follows_audio and len(stray) > _MOST_STRAY_AUDIO_BYTES and not re.fullmatch(rb"[\t\n\r -~]*\0*", stray)
        )
    if is_audio or len(stray) > _MOST_STRAY_BYTES:
        raise TruncatedError(
            f"{stop - start:,} bytes follow what its header covers, so the recording was not finished; "
            "mend the header first, for example with ffmpeg -ignore_length 1"
        )


def _least_placeholder_size(container: Chunked) -> int:
    """Sizes from here up are what programs write to a pipe, not knowing the length."""
    return 2**62 if container.file_type == "w64" else 0x7F000000


def _audio_size(so_far: Chunked, size: int, declared_size: int, rest: int, piped: bool) -> tuple[int | None, int]:
    """The audio chunk's true size, or None if it runs to the end, and the size that the file claims."""
    if so_far.magic in (b"RF64", b"BW64"):
        sizes = so_far.find(b"ds64") or b""
        if len(sizes) < 28:
            raise RestoreError("it is RF64 but has no ds64 chunk, so its header is damaged")
        riff_size, data_size = struct.unpack_from("<QQ", sizes)
        size = data_size if size == LARGEST_RIFF_SIZE else size
        return None if piped and size == 0 else size, riff_size + 8
    placeholder = size in _PLACEHOLDERS or size >= 2**62 or any(0 <= top - size < 2048 for top in _SOX_PLACEHOLDERS)
    # Other programs' placeholders lie near 2 or 4 GiB. In a file such a size may be true, since recorders split there.
    placeholder = placeholder or (piped and any(abs(limit - size) < 2**16 for limit in (2**31, 2**32)))
    if (placeholder and (size > rest or rest - size > _MOST_STRAY_BYTES)) or (piped and size <= 8):
        return None, declared_size
    if size < 0:
        raise RestoreError("its audio chunk has an impossible size, so its header is damaged")
    if so_far.magic == b"RIFF":  # a size that wrapped around at 4 GiB
        size += max(0, rest - size) // 2**32 * 2**32
    return size, declared_size


def _is_name(name: bytes) -> bool:
    return len(name) == 16 or all(32 <= byte < 127 for byte in name)


def _truncated(what: str, missing_bytes: int) -> TruncatedError:
    return TruncatedError(f"it is truncated: {what} lacks {missing_bytes:,} bytes; copy it again from its source")
