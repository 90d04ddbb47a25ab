"""Finishing an M4A that FFmpeg has encoded (ISO/IEC 14496-12): its tags, its exact length, and its index first.

FFmpeg cannot write free-form tags together with a picture, so the tags are written here, as iTunes lays them out.
"""

import re
import struct
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import IO, NamedTuple

import numpy as np

from restore_cli.audio.checksums import file_blocks
from restore_cli.audio.loose_tags import read_at
from restore_cli.audio.tags import FRONT_COVER, TOTALS, Tags, picture_parts, single_valued
from restore_cli.basics.errors import RestoreError

PACKET_FRAMES = 1024  # of AAC. FFmpeg's encoder also delays the audio by one packet
PICTURE_TYPES = {b"image/jpeg": 13, b"image/jpg": 13, b"image/png": 14, b"image/bmp": 27}
_BINARY, _UTF8, _INTEGER = 0, 1, 21  # the other types of a tag's data
_TEXT_ITEMS = {
    "title": b"\xa9nam",
    "artist": b"\xa9ART",
    "albumartist": b"aART",
    "album": b"\xa9alb",
    "date": b"\xa9day",
    "genre": b"\xa9gen",
    "composer": b"\xa9wrt",
    "comment": b"\xa9cmt",
    "description": b"desc",
    "grouping": b"\xa9grp",
    "lyrics": b"\xa9lyr",
    "copyright": b"cprt",
    "software": b"\xa9too",
    "titlesort": b"sonm",
    "artistsort": b"soar",
    "albumsort": b"soal",
    "albumartistsort": b"soaa",
    "composersort": b"soco",
}
_PAIR_ITEMS = {"tracknumber": (b"trkn", ">2xHH2x"), "discnumber": (b"disk", ">2xHH")}
_INTEGER_ITEMS = {"compilation": (b"cpil", 1), "bpm": (b"tmpo", 2)}  # each with its size in bytes
_PARENTS = (b"moov", b"trak", b"mdia", b"minf", b"stbl")
_DURATION_OFFSETS = {b"mvhd": (16, 24), b"tkhd": (20, 28)}  # in versions 0 and 1 of the box


class _Box(NamedTuple):
    name: bytes
    start: int
    content: int
    stop: int


def lead_frames(frames: int) -> int:
    """The silence to encode before the audio, so that the audio ends exactly with a packet.

    Decoders that drop the start of an M4A as its edit list says often still play the padding at its end.
    """
    return -frames % PACKET_FRAMES


def copy_with_tags(out: IO[bytes], encoded: IO[bytes], frames: int, tags: Tags) -> None:
    """Copy an M4A of `frames` after its `lead_frames`, whose times all count in frames. `out` need not seek."""
    boxes = {box.name: box for box in _boxes(encoded)}
    kind, index = (read_at(encoded, box.start, box.stop - box.start) for box in (boxes[b"ftyp"], boxes[b"moov"]))
    skipped, audio = PACKET_FRAMES + lead_frames(frames), boxes[b"mdat"]
    user_data = _user_data(tags, skipped, frames)

    def movie(shift: int) -> bytes:
        return _rewritten(index, lambda name, data: _edited(name, data, skipped, frames, shift, user_data))

    # The index goes first, so that a player can begin before it has the whole file. That moves the audio.
    out.write(kind + movie(len(kind) + len(movie(0)) - audio.start))
    out.writelines(file_blocks(encoded, audio.start, audio.stop))


def _boxes(file: IO[bytes]) -> Iterator[_Box]:
    position, end = 0, file.seek(0, 2)
    while position < end:
        size, name, large_size = struct.unpack(">I4sQ", read_at(file, position, 16).ljust(16, b"\0"))
        header, size = (16, large_size) if size == 1 else (8, size or end - position)
        yield _Box(name, position, position + header, position + size)
        position += size


def _box(name: bytes, *parts: bytes) -> bytes:
    return b"".join([struct.pack(">I4s", 8 + sum(map(len, parts)), name), *parts])


def _rewritten(data: bytes, edit: Callable[[bytes, bytes], bytes]) -> bytes:
    """The boxes in `data`, each replaced by what `edit` makes of its name and content, from the inside out."""
    contents = ((box.name, data[box.content : box.stop]) for box in _boxes(BytesIO(data)))
    return b"".join(edit(name, _rewritten(each, edit) if name in _PARENTS else each) for name, each in contents)


def _edited(name: bytes, data: bytes, skipped: int, frames: int, shift: int, user_data: bytes) -> bytes:
    if name == b"udta":
        return b""
    if name == b"moov":
        data += user_data
    elif name in _DURATION_OFFSETS:
        place, size = _DURATION_OFFSETS[name][data[0]], 4 + 4 * data[0]
        data = data[:place] + frames.to_bytes(size) + data[place + size :]
    elif name == b"edts":
        version = int(frames >= 2**31)
        edit = struct.pack(">B3xI" + ("QqI" if version else "IiI"), version, 1, frames, skipped, 1 << 16)
        data = _box(b"elst", edit)
    elif name in (b"stco", b"co64"):  # where in the file each run of packets begins
        stored = np.frombuffer(data, ">u4" if name == b"stco" else ">u8", offset=8)
        offsets = stored.astype(np.int64) + shift
        if name == b"stco" and offsets.max() >= 2**32:
            raise RestoreError("the M4A would pass 4 GiB; lower --bitrate")
        data = data[:8] + offsets.astype(stored.dtype).tobytes()
    return _box(name, data)


def _user_data(tags: Tags, skipped: int, frames: int) -> bytes:
    values = single_valued(each for each in tags.fields if each[0] != "description")
    if descriptions := [value for name, value in tags.fields if name == "description"]:
        values["description"] = "; ".join(descriptions)
    items = []
    for number, total in TOTALS.items():
        first, _, last = values.get(number, "").partition("/")
        pair = first, values.get(total, last or "0")
        if all(re.fullmatch("[0-9]{1,4}", each) for each in pair):  # a position such as A1 stays text
            item, layout = _PAIR_ITEMS[number]
            items.append(_box(item, _data(_BINARY, struct.pack(layout, *map(int, pair)))))
            values = {name: value for name, value in values.items() if name not in (number, total)}
    for name, value in values.items():
        item, size = _INTEGER_ITEMS.get(name, (b"", 0))
        if size and re.fullmatch("[0-9]{1,3}", value) and int(value) < 256**size:
            items.append(_box(item, _data(_INTEGER, int(value).to_bytes(size))))
        elif name in _TEXT_ITEMS:
            items.append(_box(_TEXT_ITEMS[name], _data(_UTF8, value.encode())))
        else:
            items.append(_free_form(name.upper(), value))
    # Apple's players take the exact length from this tag: the frames to skip, the padding, and the frames to play.
    items.append(_free_form("iTunSMPB", f" 00000000 {skipped:08X} 00000000 {frames:016X}" + " 00000000" * 8))
    pictures = sorted(map(picture_parts, tags.pictures), key=lambda parts: parts[0] != FRONT_COVER)
    items += [_box(b"covr", *(_data(PICTURE_TYPES[each[1]], each[3]) for each in pictures))] * bool(pictures)
    handler = _box(b"hdlr", bytes(8), b"mdirappl", bytes(9))
    return _box(b"udta", _box(b"meta", bytes(4), handler, _box(b"ilst", *items)))


def _data(kind: int, content: bytes) -> bytes:
    return _box(b"data", struct.pack(">I4x", kind), content)


def _free_form(name: str, value: str) -> bytes:
    owner, named = _box(b"mean", bytes(4), b"com.apple.iTunes"), _box(b"name", bytes(4), name.encode())
    return _box(b"----", owner, named, _data(_UTF8, value.encode()))
