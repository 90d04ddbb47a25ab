"""AU, CAF, NIST SPHERE and whatever else libsndfile opens, checked against the length that they state."""

import os
import re
import struct
from contextlib import suppress
from typing import IO

import soundfile

from restore_cli.audio import ffmpeg, speakers
from restore_cli.audio.chunks import MOST_CHUNKS
from restore_cli.audio.ffmpeg_formats import Format, Length
from restore_cli.audio.loose_tags import check_metadata_size, read_at
from restore_cli.audio.spool import COPY_AGAIN, Decoder, Excerpt, Extras, Spool, UnknownCodecError, decoding, unreadable
from restore_cli.audio.tags import Tags, text
from restore_cli.basics.errors import RestoreError, TruncatedError

_CAF = Format("compressed CAF", "caf", Length.OF_STREAM)
_AU = Format("compressed AU", "au", Length.OF_STREAM)
_SPHERE = Format("compressed NIST SPHERE", "nistsphere", Length.EXACT)
_FORMATS = {b"caff": _CAF, b".snd": _AU, b"dns.": _AU, b"NIST": _SPHERE}  # for codecs that libsndfile lacks
_CAF_STRUCTURE = (b"desc", b"data", b"kuki", b"pakt", b"free", b"peak")


def holds(file: IO[bytes], start: int) -> bool:
    """Whether the file is in one of these containers."""
    if read_at(file, start, 8).startswith((b".snd", b"dns.", b"caff", b"NIST_1A")):
        return True  # even if libsndfile cannot open it, so that `decode` can say why or try FFmpeg
    with suppress(soundfile.LibsndfileError), Decoder(Excerpt(file, start, file.seek(0, os.SEEK_END))):
        return True
    return False


def decode(file: IO[bytes], start: int, spool: Spool, extras: Extras, piped: bool) -> None:
    stop, head, stated, layout = file.seek(0, os.SEEK_END), read_at(file, start, 1024), None, None
    if head[:4] in (b".snd", b"dns."):
        offset, size = struct.unpack_from(">II" if head[:4] == b".snd" else "<II", head.ljust(12), 4)
        if size != 0xFFFFFFFF and not piped:  # all ones means that the length is unknown
            _check_length(start + offset + size, stop)
    elif head[:4] == b"caff":
        layout = _scan_caf(file, start, stop, extras)
    elif head.startswith(b"NIST_1A") and (count := re.search(rb"\nsample_count -i ([0-9]{1,18})", head)):
        stated = int(count[1])
    try:
        with decoding(Excerpt(file, start, stop), UnknownCodecError()) as decoder:
            spool.add(decoder, stated or decoder.stated_frames)
    except UnknownCodecError:
        if head[:4] not in _FORMATS:
            raise unreadable("coded in a way that cannot be read") from None
        ffmpeg.decode_excerpt(Excerpt(file, start, stop), _FORMATS[head[:4]], spool, extras)
    if layout:
        extras.speakers = speakers.from_apple(layout, spool.format.channels)
        extras.tags.append(Tags(others=["channel layout"] * (extras.speakers.mask is None)))
    if head[:4] != b"caff":
        extras.tags.append(Tags(others=["any text in its header"]))


def _check_length(stated_end: int, stop: int) -> None:
    if stated_end > stop:
        raise TruncatedError(f"it is truncated: it lacks {stated_end - stop:,} bytes; {COPY_AGAIN}")
    if stop - stated_end > 8:
        raise TruncatedError(
            f"{stop - stated_end:,} bytes follow what its header covers, so the recording was not finished; "
            "mend the header first"
        )


def _scan_caf(file: IO[bytes], start: int, stop: int, extras: Extras) -> bytes | None:
    """Checks the sizes of its chunks and takes its tags. Returns its channel layout."""
    position, tags, layout = start + 8, Tags(), None
    extras.tags.append(tags)
    for _ in range(MOST_CHUNKS):
        name, size = struct.unpack(">4sq", read_at(file, position, 12).ljust(12, b"\0"))
        if name == b"data" and size == -1:  # to the end of the file
            return layout
        if size < 0 or not re.fullmatch(b"[ -~]{4}", name):
            _check_length(position, stop)
            return layout
        position += 12 + size
        _check_length(max(position, stop), stop)
        if name == b"info":
            check_metadata_size(size)
            strings = [text(each) for each in file.read(size)[4:].split(b"\0")]
            tags.fields += [(key.lower(), value) for key, value in zip(strings[::2], strings[1::2])]
        elif name == b"chan":
            layout = file.read(8)
        elif name not in _CAF_STRUCTURE:
            tags.others.append(name.decode().strip())
    raise RestoreError(f"it has over {MOST_CHUNKS:,} chunks; export it again")
