"""Decoding with libsndfile, once, into a temporary file of plain samples.

libsndfile stops at the first stream's end, guesses lengths and silently skips damage. So each container's own
module finds and checks the streams, and passes them to libsndfile one at a time, without tags or other streams.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO

import soundfile

from restore_cli.audio.samples import WIDTH_BYTES, SampleFormat
from restore_cli.audio.speakers import Speakers
from restore_cli.audio.tags import Tags
from restore_cli.basics.errors import CorruptError, RestoreError, TruncatedError

COPY_AGAIN = "copy it again from its source"
_BLOCK_FRAMES = 2**16
_UNKNOWN_LENGTH = 2**62
_LOSSLESS_CODINGS = {"ALAC_16": "PCM_16", "ALAC_20": "PCM_24", "ALAC_24": "PCM_24", "ALAC_32": "PCM_32"}


def corrupt(cause: str, error: type[CorruptError] = CorruptError) -> RestoreError:
    return error(f"it is corrupt: {cause}; {COPY_AGAIN}, or decode what is left with ffmpeg")


def unreadable(what: str) -> RestoreError:
    return RestoreError(f"it is {what}; convert it to WAV first")


class UnknownCodecError(RestoreError):
    """libsndfile cannot decode the audio. The caller tries FFmpeg."""


@dataclass
class Extras:
    """Metadata that decoding finds, apart from the chunks or FLAC blocks that `Recording.container` keeps."""

    speakers: Speakers = field(default_factory=Speakers)
    tags: list[Tags] = field(default_factory=list)
    loose_tags: list[bytes] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the user, on how it was read
    stated: Tags = field(default_factory=Tags)  # not found in the file, but set for its outputs by `tagging.with_tags`


class Excerpt:
    """A byte range of a file, which reads as a file of its own. It has no name, so soundfile goes by its content.

    The bytes of `head` come before the range, and as many zero bytes as `zeros` come after it.
    """

    def __init__(self, file: IO[bytes], start: int, stop: int, head: bytes = b"", zeros: int = 0) -> None:
        self._file, self._shift, self._head, self._position = file, start - len(head), head, 0
        self._filled = len(head) + stop - start
        self._size = self._filled + zeros

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        start, stop = self._position, max(self._position, min(self._position + size, self._size))
        data, self._position = self._head[start:stop], stop
        if (count := min(stop, self._filled) - start - len(data)) > 0:
            self._file.seek(self._shift + start + len(data))
            data += self._file.read(count)
        return data.ljust(stop - start, b"\0")


class Decoder(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """False, or soundfile would seek after each read, which fails in a stream of unknown length."""
        return False

    @property
    def stated_frames(self) -> int | None:
        return self.frames if self.frames < _UNKNOWN_LENGTH else None


@contextmanager
def decoding(stream: Excerpt, refusal: RestoreError) -> Iterator[Decoder]:
    """Open `stream` with libsndfile, and raise `refusal` if it cannot."""
    try:
        decoder = Decoder(stream)
    except soundfile.LibsndfileError:
        raise refusal from None
    with decoder:
        yield decoder


class Spool:
    """A temporary file of decoded samples. Streams of one format are appended in turn, as for a chained Ogg."""

    format: SampleFormat  # set when the first stream begins

    def __init__(self, file: IO[bytes], endian: str = "LITTLE") -> None:
        self.file, self.frames, self.lossy, self.streams, self.endian = file, 0, False, 0, endian

    @property
    def place(self) -> str:
        """How far decoding has come, in words for a message."""
        return f"{self.frames / self.format.rate:.2f} s" if self.streams else "its start"

    def begin(self, stored: SampleFormat) -> None:
        if self.streams and stored != self.format:
            before, after = (f"{each.channels} channels at {each.rate} Hz" for each in (self.format, stored))
            change = f"{before} to {after}" if before != after else "one coding to another"
            raise RestoreError(
                f"it is several recordings joined, and at {self.place} it changes from {change}; cut it there first"
            )
        self.format, self.streams = stored, self.streams + 1

    def write(self, raw: bytes) -> None:
        self.file.write(raw)
        self.frames += len(raw) // self.format.frame_bytes

    def add(self, decoder: Decoder, frames: int | None, skip: int = 0, order: Sequence[int] | None = None) -> None:
        """Decode exactly `frames` after the first `skip`, or all that there is if `frames` is None.

        `order` gives the decoder's channel for each channel of the spool.
        """
        subtype = _LOSSLESS_CODINGS.get(decoder.subtype) or str(decoder.subtype)
        self.lossy = subtype not in WIDTH_BYTES
        self.begin(SampleFormat(decoder.samplerate, decoder.channels, "FLOAT" if self.lossy else subtype, self.endian))
        end = self.frames + (_UNKNOWN_LENGTH if frames is None else frames)
        try:
            decoder.read(skip)
            while len(block := decoder.read(min(_BLOCK_FRAMES, end - self.frames))):
                self.write(self.format.encode(block if order is None else block[:, order]))
        except soundfile.LibsndfileError as error:
            cause = error.error_string.removeprefix("Error : ").rstrip(".")
            raise TruncatedError(f"it is truncated or corrupt after {self.place} ({cause}); {COPY_AGAIN}") from None
        if frames is not None and self.frames < end:
            raise TruncatedError(f"it is truncated: it has {self.frames:,} of its {end:,} frames; {COPY_AGAIN}")
