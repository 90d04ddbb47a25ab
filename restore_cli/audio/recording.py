"""An input file: its samples at random, and its metadata. Compressed audio is decoded once, to a spool."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import IO

import numpy as np
import soundfile

from restore_cli.audio import aiff, flac, wave
from restore_cli.audio.chunks import Chunk, Chunked, Scan, scan
from restore_cli.audio.id3 import tag_size
from restore_cli.audio.samples import WIDTH_BYTES, SampleFormat
from restore_cli.basics.errors import ChangedError, RestoreError, TruncatedError
from restore_cli.dsp.arrays import Floats

_DECODE_FRAMES = 2**16
_SHORTEST_HEADER = 12
_UNKNOWN_LENGTH = 2**62


@dataclass
class Recording:
    file: IO[bytes]  # as it was given
    format: SampleFormat
    frames: int
    container: Chunked | flac.FlacHeader | None  # None: a kind that cannot be written
    lossy: bool
    _samples: IO[bytes]
    _offset: int
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def rate(self) -> int:
        return self.format.rate

    @property
    def channels(self) -> int:
        return self.format.channels

    @property
    def is_float(self) -> bool:
        return self.format.is_float

    def raw(self, start: int, stop: int) -> bytes:
        size = (stop - start) * self.format.frame_bytes
        data = self._bytes(self._samples, self._offset + start * self.format.frame_bytes, size)
        if len(data) < size:
            raise ChangedError("it became shorter while it was read")
        return data

    def read(self, start: int, stop: int) -> Floats:
        return np.ascontiguousarray(self.format.decode(self.raw(start, stop)).T)

    def file_bytes(self) -> Iterator[bytes]:
        position = 0
        while data := self._bytes(self.file, position, 2**22):
            position += len(data)
            yield data

    def common_tags(self) -> dict[str, str]:
        """Title, artist and the like, from whichever container."""
        with self._lock, suppress(soundfile.LibsndfileError, UnicodeError), _Decoder.open(self.file) as decoder:
            return dict(decoder.copy_metadata())
        return {}

    def leading_id3(self) -> bytes:
        return self._bytes(self.file, 0, tag_size(self._bytes(self.file, 0, 10)))

    def _bytes(self, file: IO[bytes], position: int, size: int) -> bytes:
        with self._lock:
            file.seek(position)
            return file.read(size)


@contextmanager
def open_recording(file: IO[bytes], piped: bool = False) -> Iterator[Recording]:
    """`file` must be seekable. If it was `piped`, its header may give no length."""
    if (size := file.seek(0, os.SEEK_END)) < _SHORTEST_HEADER:
        raise TruncatedError(f"it holds only {size} bytes, so it is empty or truncated")
    found = scan(file, piped)
    stored = found and (aiff if found.container.kind == "aiff" else wave).read_format(found.container)
    with ExitStack() as stack:
        if found and stored:
            yield _in_place(file, found, stored)
        else:
            yield _decoded(file, stack.enter_context(tempfile.TemporaryFile()), found)


def _in_place(file: IO[bytes], found: Scan, stored: SampleFormat) -> Recording:
    container, offset, size = found
    lead = 0
    if container.kind == "aiff":
        file.seek(offset)
        lead = 8 + int.from_bytes(file.read(4))
        if lead > min(size, 2**20):
            raise RestoreError("its SSND chunk is damaged; export it again")
    frames = (size - lead) // stored.frame_bytes
    if container.kind == "aiff":
        declared = aiff.declared_frames(container)
        if frames - 2**16 < declared < frames:  # the rest fills a block
            frames = declared or frames
        container = aiff.with_frames(container, frames)
    file.seek(offset)
    container = container.with_chunk(container.audio_name, file.read(lead))
    file.seek(frames * stored.frame_bytes, os.SEEK_CUR)
    container = replace(container, after_samples=file.read(size - lead - frames * stored.frame_bytes))
    return Recording(file, stored, frames, container, False, file, offset + lead)


class _Decoder(soundfile.SoundFile):  # type: ignore[misc]
    @classmethod
    def open(cls, file: IO[bytes]) -> "_Decoder":
        file.seek(0)
        return cls(_Nameless(file))

    def seekable(self) -> bool:
        """Else soundfile seeks after each read, which fails where the length is unknown."""
        return False


class _Nameless:
    """Hides a file's name, from which soundfile would guess a format."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell


def _decoded(file: IO[bytes], spool: IO[bytes], found: Scan | None) -> Recording:
    header = flac.read_header(file)
    if header and header.bits not in flac.SUBTYPES:
        raise RestoreError(f"it is {header.bits}-bit FLAC, and libsndfile decodes only 8, 16 and 24; run flac -d first")
    try:
        decoder = _Decoder.open(file)
    except soundfile.LibsndfileError:
        raise RestoreError(
            "it is not audio that can be read (WAV, RF64, W64, AIFF, FLAC, MP3 or Ogg); convert it with ffmpeg"
        ) from None
    with decoder:
        lossy = decoder.subtype not in WIDTH_BYTES
        stored = SampleFormat(decoder.samplerate, decoder.channels, "FLOAT" if lossy else decoder.subtype)
        frames = 0
        try:
            while len(block := decoder.read(_DECODE_FRAMES)):
                spool.write(stored.encode(block))
                frames += len(block)
        except soundfile.LibsndfileError as error:
            raise TruncatedError(f"it is truncated or corrupt after {frames:,} frames ({error.error_string})") from None
        if not _is_whole(file, decoder.format, frames, decoder.frames):
            raise TruncatedError(f"it is truncated after {frames:,} frames; copy it again from its source")
    container: Chunked | flac.FlacHeader | None = header
    if found and found.container.kind != "aiff":  # compressed WAV: the other chunks still apply
        others = [chunk for chunk in found.container.chunks if chunk.name not in (b"fmt ", b"fact")]
        described: list[Chunk] = wave.format_chunks(stored, frames, found.container, None)
        container = replace(found.container, chunks=(*described, *others)) if found.container.order == "<" else None
    return Recording(file, stored, frames, container, lossy, spool, 0)


def _is_whole(file: IO[bytes], kind: str, frames: int, declared: int) -> bool:
    if kind == "OGG":  # the last page is flagged, and states its own size
        file.seek(max(0, file.seek(0, os.SEEK_END) - 2**16))
        page = b"OggS\0" + file.read().rpartition(b"OggS\0")[2]
        return len(page) > 27 and bool(page[5] & 4) and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])
    if kind == "MP3":  # without a Xing or Info frame, the length is a guess
        file.seek(0)
        file.seek(tag_size(file.read(10)))
        first_frame = file.read(64)
        return frames >= declared or not (b"Xing" in first_frame or b"Info" in first_frame)
    return frames >= declared or declared >= _UNKNOWN_LENGTH
