"""An input file: random access to its samples, and its metadata. Compressed audio is decoded once, to a spool."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import IO

import numpy as np

from restore_cli.audio import aiff, ffmpeg_formats, flac, loose_tags, mislabelled, speakers, wave
from restore_cli.audio.checksums import md5
from restore_cli.audio.chunks import MD5_NAMES, Chunk, Chunked, Scan, scan
from restore_cli.audio.ffmpeg_formats import Format, Length
from restore_cli.audio.loose_tags import read_at
from restore_cli.audio.samples import SampleFormat
from restore_cli.audio.spool import COPY_AGAIN, Excerpt, Extras, Spool, UnknownCodecError, corrupt, decoding, unreadable
from restore_cli.basics.errors import ChangedError, ChecksumError, TruncatedError
from restore_cli.dsp.arrays import Floats

OPUS_RATE = 48_000  # RFC 7845, 5.1: the rate in the header is only that of the encoder's input
_SHORTEST_HEADER = 12
_SCAN_FRAMES = 2**15
_PIECE_SAMPLES = 2**17
_LONGEST_BLOCK_FRAMES = 2**14  # of ADPCM or GSM, whose last block is padded beyond the stated length
_CHUNKS_OF_OLD_CODEC = (b"fmt ", b"fact", b"mext", b"COMM", b"FVER", b"SSND", b"wave", *MD5_NAMES)


@dataclass
class Recording:
    file: IO[bytes]  # the input itself, undecoded
    format: SampleFormat
    frames: int
    container: Chunked | flac.FlacHeader | None  # None: a file type that cannot be written
    lossy: bool
    extras: Extras
    _samples: IO[bytes]  # `file` if it holds plain samples, or else the spool
    _offset: int  # in bytes, of the first sample in `_samples`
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

    @cached_property
    def uses_spare_bits(self) -> bool:
        """Whether a sample has more bits than the header calls valid, so that a narrower format would lose them."""
        starts = range(0, self.frames if self.format.valid_bits else 0, _SCAN_FRAMES)
        blocks = (self.format.decode(self.raw(start, min(start + _SCAN_FRAMES, self.frames))) for start in starts)
        return any(np.modf(block / self.format.step)[0].any() for block in blocks)

    def raw(self, start: int, stop: int) -> bytes:
        """The stored bytes of the frames from `start` up to `stop`."""
        size = (stop - start) * self.format.frame_bytes
        data = self._bytes(self._samples, self._offset + start * self.format.frame_bytes, size)
        if len(data) < size:
            raise ChangedError("it became shorter while it was read")
        return data

    def read(self, start: int, stop: int) -> Floats:
        """Channels by frames. They are decoded in small pieces, so that the result is the only large array."""
        samples, step = np.empty((self.channels, max(0, stop - start))), _PIECE_SAMPLES // self.channels
        for at in range(start, stop, step):
            samples[:, at - start :][:, :step] = self.format.decode(self.raw(at, min(at + step, stop))).T
        return samples

    def file_bytes(self) -> Iterator[bytes]:
        position = 0
        while data := self._bytes(self.file, position, 2**22):
            position += len(data)
            yield data

    def reading_from(self, file: IO[bytes]) -> "Recording":
        """The same recording, by way of another stream of the input's bytes."""
        return replace(self, file=file, _samples=file if self._samples is self.file else self._samples)

    def _bytes(self, file: IO[bytes], position: int, size: int) -> bytes:
        with self._lock:
            return read_at(file, position, size)


@contextmanager
def open_recording(file: IO[bytes], piped: bool = False, opus_rate: int = OPUS_RATE) -> Iterator[Recording]:
    """`file` must be seekable. If it was `piped`, its header may give no length.

    Give `opus_rate` to read the input of a stored record at that record's rate. It affects only Ogg Opus.
    """
    if (size := file.seek(0, os.SEEK_END)) < _SHORTEST_HEADER:
        raise TruncatedError(f"it holds only {size} bytes, so it is empty or truncated")
    leading, start = loose_tags.leading(file)
    extras, found = Extras(loose_tags=list(leading)), scan(file, start, piped)
    with ExitStack() as stack:

        def spool(endian: str = "LITTLE") -> Spool:
            return Spool(stack.enter_context(tempfile.TemporaryFile()), endian)

        if found is None:
            yield _from_stream(file, start, spool(), extras, piped, opus_rate)
            return
        found = found._replace(container=found.container.with_id3(leading))
        extras.loose_tags.clear()
        _check_md5(file, found)
        stored = (aiff if found.container.file_type == "aiff" else wave).read_format(found.container)
        if stored is None:
            decoded = spool("BIG" if found.container.order == ">" else "LITTLE")
            _decode_chunk(file, found, decoded, extras)
            recording = _from_decoded_chunk(file, found.container, decoded, extras)
        elif coding := mislabelled.true_coding(file, found, stored):
            decoded = spool()
            mislabelled.decode(file, found, stored, coding, decoded, extras)
            recording = _from_decoded_chunk(file, found.container, decoded, extras)
        else:
            recording = _in_place(file, found, stored, extras)
        yield recording


def _check_md5(file: IO[bytes], found: Scan) -> None:
    """Check the audio against its MD5 chunk, in either byte order: BWF MetaEdit reverses it, and WaveLab does not."""
    stated = next((data for name, data in found.container.chunks if name in MD5_NAMES), b"")
    is_set = len(stated) == 16 and any(stated) and found.container.file_type != "aiff"
    if is_set and md5(file, found.audio_offset, found.audio_offset + found.audio_size) not in (stated, stated[::-1]):
        raise corrupt("its audio does not match the checksum in its MD5 chunk", ChecksumError)


def _speakers(container: Chunked, channels: int) -> speakers.Speakers:
    if container.file_type == "aiff":
        return speakers.from_apple(container.find(b"CHAN") or b"", channels)
    return wave.read_speakers(container)


def _in_place(file: IO[bytes], found: Scan, stored: SampleFormat, extras: Extras) -> Recording:
    """A recording whose samples are plain, and so are read straight from the file."""
    container, offset, size, _ = found
    lead, frames = 0, size // stored.frame_bytes
    if container.file_type == "aiff":
        lead, frames = aiff.locate_samples(file, found, stored.frame_bytes)
        container = aiff.with_frames(container, frames)
    container = container.with_chunk(container.audio_name, read_at(file, offset, lead))
    used = lead + frames * stored.frame_bytes
    container = replace(container, after_samples=read_at(file, offset + used, size - used))
    extras.speakers = _speakers(container, stored.channels)
    return Recording(file, stored, frames, container, False, extras, file, offset + lead)


def _decode_chunk(file: IO[bytes], found: Scan, spool: Spool, extras: Extras) -> None:
    """Decode the compressed audio chunk of a WAV, Wave64 or AIFF file into `spool`."""
    container, stop = found.container, found.audio_offset + found.audio_size
    is_wave = container.file_type != "aiff"
    stated = wave.stated_frames(container) if is_wave and not found.is_open_ended else None
    if is_wave and wave.format_tag(container) in wave.MPEG_TAGS:
        from restore_cli.audio import mpeg

        mpeg.decode(file, found.audio_offset, stop, spool, extras, corrupt("its audio chunk holds no MPEG frames"))
        if stated and stated > spool.frames + _LONGEST_BLOCK_FRAMES:  # some counts include the encoder's delay
            raise TruncatedError(f"it is truncated: it has {spool.frames:,} of its {stated:,} frames; {COPY_AGAIN}")
        return
    # libsndfile gets only the chunks that describe the audio, since it decodes some others as if they were audio.
    essential = [chunk for chunk in container.chunks if chunk.name in (b"fmt ", b"fact", b"FVER", b"COMM", b"ds64")]
    bare = Chunked(container.magic, container.form, (*essential, Chunk(container.audio_name, b"")))
    head = bare.around(found.audio_size, stated or 0)[0]
    excerpt = Excerpt(file, found.audio_offset, stop, head)
    try:
        with decoding(excerpt, UnknownCodecError()) as decoder:
            if stated and decoder.frames - stated > _LONGEST_BLOCK_FRAMES:
                stated = None  # the stated length is out of date, so decode all that is there
            spool.add(decoder, stated or decoder.stated_frames)
    except UnknownCodecError:
        from restore_cli.audio import ffmpeg

        kind = Format(f"compressed {container.file_type.upper()}", container.file_type, Length.OF_STREAM)
        ffmpeg.decode_excerpt(excerpt, kind, spool, extras)


def _from_decoded_chunk(file: IO[bytes], old: Chunked, spool: Spool, extras: Extras) -> Recording:
    """A recording of the decoded samples. Its container describes those, and keeps the input's other chunks."""
    extras.speakers = _speakers(old, spool.format.channels)
    others = [chunk for chunk in old.chunks if chunk.name not in _CHUNKS_OF_OLD_CODEC]
    if old.file_type == "aiff":
        container = replace(aiff.new_container(spool.format, spool.frames, others), trailer=old.trailer)
    else:
        place = sum(chunk.name == b"ds64" for chunk in others[:1])
        others[place:place] = wave.format_chunks(spool.format, spool.frames, old, extras.speakers)
        container = replace(old, chunks=tuple(others))
    return Recording(file, spool.format, spool.frames, container, spool.lossy, extras, spool.file, 0)


def _from_stream(file: IO[bytes], start: int, spool: Spool, extras: Extras, piped: bool, opus_rate: int) -> Recording:
    """Anything but WAV, Wave64 and AIFF."""
    from restore_cli.audio import ffmpeg, mpeg, ogg, other_containers

    head, header, id3 = read_at(file, start, ffmpeg_formats.HEAD_BYTES), None, b"".join(extras.loose_tags)
    trailing, stop = loose_tags.trailing(file, start)
    if head.startswith(flac.MAGIC):
        extras.loose_tags += trailing
        header = replace(flac.decode(file, start, stop, spool, extras), id3=id3)
    elif head.startswith(ogg.MAGIC):
        extras.loose_tags += trailing
        ogg.decode(file, start, stop, spool, extras, opus_rate)
    elif kind := ffmpeg_formats.recognised(head):
        if start or (trailing and kind.length is not Length.EXACT):  # FFmpeg could take these tags for damaged audio
            extras.loose_tags += trailing
            extras.tags.append(ffmpeg.decode_excerpt(Excerpt(file, start, stop), kind, spool, extras))
        else:
            extras.tags.append(ffmpeg.decode(file, kind, spool, extras))
    elif not head.startswith(b"\xff") and other_containers.holds(file, start):
        other_containers.decode(file, start, spool, extras, piped)
    else:
        extras.loose_tags += trailing
        try:
            mpeg.decode(file, start, stop, spool, extras, UnknownCodecError())
        except UnknownCodecError:
            if not (kind := ffmpeg_formats.recognised_capture(head)):
                raise unreadable("not audio in any format that can be read") from None
            extras.tags.append(ffmpeg.decode(file, kind, spool, extras))
    return Recording(file, spool.format, spool.frames, header, spool.lossy, extras, spool.file, 0)
