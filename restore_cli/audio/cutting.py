"""Metadata for an output that is only a part of its input: what points outside that part is left out.

Positions are still the input's here. `timing.retimed` moves them afterwards.
"""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, replace

from restore_cli.audio import flac, id3, wave, wave64
from restore_cli.audio.chunks import ID3_NAMES, Chunk, Chunked
from restore_cli.audio.conversion import all_fields
from restore_cli.audio.recording import Recording
from restore_cli.audio.tagging import with_tags
from restore_cli.audio.tags import Field

CART_TIMERS = 684  # AES46: the offset of eight of them
CHAPTER_TIME = re.compile(r"^(\d{1,4}):(\d\d):(\d\d(?:\.\d+)?)$")
SYNC_POINT = re.compile(rb"(?s)<SYNC_POINT>(?:(?!<SYNC_POINT>).)*?</SYNC_POINT>")  # in iXML
_CUE_BYTES, _PLAY_LIST_BYTES, _LOOP_BYTES = 24, 12, 24  # of one entry
_LOOP_COUNT, _FIRST_LOOP = 28, 36  # offsets in smpl
_AIFF_LOOPS = (8, 14)  # offsets in INST, each of a mode and two markers' IDs
# Tags that identify or describe the recording as a whole, and would be false of one track.
_TAG_OF_WHOLE = re.compile(
    r"cuesheet|cue_track.*|log|logfile|isrc|lyrics(:.*)?|titlesort|subtitle|umid|acoustid[ _].*|chapter\d+.*|"
    r"musicbrainz[ _]?(release[ _]?)?(track|work)[ _]?id"
)
_FRAMES_OF_WHOLE = ("CHAP", "CTOC", "UFID", "UFI", "MCDI", "MCI")


@dataclass(frozen=True)
class _Part:
    kept: range
    rate: int
    is_last: bool  # then a marker at the very end belongs to it

    def has(self, start: int, length: int = 0) -> bool:
        """Whether it has this point, or any of this region."""
        return (start < self.kept.stop or self.is_last) and start + max(length, 1) > self.kept.start

    def has_ms(self, start: int, stop: int) -> bool:
        return self.has(start * self.rate // 1000, (stop - start) * self.rate // 1000)


def within(recording: Recording, kept: range, is_track: bool) -> Recording:
    """The same samples, without the markers, loops and chapters that lie wholly outside the frames `kept`."""
    part, container = _Part(kept, recording.rate, kept.stop >= recording.frames), recording.container

    def cut_id3(tag: bytes) -> bytes:
        return id3.without_frames(tag, _FRAMES_OF_WHOLE) if is_track else id3.with_chapters(tag, part.has_ms)

    fields = all_fields(recording)
    gone = _tags_outside(fields, part) + [name for name, _ in fields if is_track and _TAG_OF_WHOLE.fullmatch(name)]
    if isinstance(container, Chunked):
        gone += ["umid"] * (is_track and container.find(b"bext") is not None)
        cut = (Chunk(name, cut_id3(data) if name in ID3_NAMES else data) for name, data in _cut_chunks(container, part))
        container = replace(container, chunks=tuple(cut), trailer=cut_id3(container.trailer))
    elif container:
        blocks = (each for each in container.blocks if not (is_track and each.code == flac.CUESHEET))
        container = flac.FlacHeader(tuple(blocks), cut_id3(container.id3))
    extras = replace(recording.extras, loose_tags=[cut_id3(each) for each in recording.extras.loose_tags])
    cut_recording = replace(recording, container=container, extras=extras)
    return with_tags(cut_recording, dict.fromkeys(gone, "") | dict(extras.stated.fields))


def chapter_ms(found: re.Match[str]) -> int:
    return round(1000 * (3600 * int(found[1]) + 60 * int(found[2]) + float(found[3])))


def _tags_outside(fields: list[Field], part: _Part) -> list[str]:
    """The names of the tags of chapters, each of which lasts until the next, and of a loop."""
    times = ((name, CHAPTER_TIME.match(value)) for name, value in fields if re.fullmatch(r"chapter\d+", name))
    starts = sorted((chapter_ms(found), name) for name, found in times if found)
    stops = [start for start, _ in starts[1:]] + [2**62]
    outside = {name for (start, name), stop in zip(starts, stops) if not part.has_ms(start, stop)}
    gone = [name for name, _ in fields if (found := re.match(r"chapter\d+", name)) and found[0] in outside]
    loop = {name: int(value) for name, value in fields if re.fullmatch(r"loop_?\w+ \d{1,18}", f"{name} {value}")}
    start, end, length = (loop.get(f"loop{key}", loop.get(f"loop_{key}")) for key in ("start", "end", "length"))
    is_loop_outside = start is not None and not part.has(start, length or (end or 2**62) - start)
    return gone + list(loop) * is_loop_outside


def _cut_chunks(container: Chunked, part: _Part) -> list[Chunk]:
    order, chunks = container.order, []
    cues = zip(wave.cue_starts(container), wave.regions(container))
    gone = {struct.pack(order + "I", key) for (key, _), (start, length, _) in cues if not part.has(start, length)}
    marks = _aiff_markers(container.find(b"MARK") or b"")
    marks_gone = {mark[:2] for mark in marks if not part.has(int.from_bytes(mark[2:6]))}
    for chunk in container.chunks:
        name, data = chunk
        if name in (b"cue ", b"plst"):
            size = _CUE_BYTES if name == b"cue " else _PLAY_LIST_BYTES
            data = _with_entries(data, order, 0, 4, size, lambda entry: entry[:4] not in gone)
        elif wave.is_list(chunk, b"adtl") and gone:
            data = wave.list_chunk(
                b"adtl", (p for p in wave.subchunks(data, order) if p.data[:4] not in gone), order
            ).data
        elif name == b"smpl":
            data = _with_entries(data, order, _LOOP_COUNT, _FIRST_LOOP, _LOOP_BYTES, _loop_test(part, order))
        elif name == b"cart":
            data = _cut_cart(data, part)
        elif name == b"MARK":
            staying = [mark for mark in marks if mark[:2] not in marks_gone]
            data = len(staying).to_bytes(2) + b"".join(staying)
        elif name == b"INST":
            for at in _AIFF_LOOPS:
                if {data[at + 2 : at + 4], data[at + 4 : at + 6]} & marks_gone:
                    data = data[:at] + bytes(6) + data[at + 6 :]
        elif name == wave64.MARKERS:
            data = wave64.with_markers(data, part.has)
        elif name == b"iXML":
            data = _cut_ixml(data, part)
        if len(data) > 4 or data == chunk.data:  # a table that is left with only its count or type goes
            chunks.append(Chunk(name, data))
    return chunks


def _with_entries(
    data: bytes, order: str, count_at: int, first: int, size: int, stays: Callable[[bytes], bool]
) -> bytes:
    """A table of entries of one `size`, with only those that stay, and with their new count."""
    if len(data) < first:
        return data
    count = min(struct.unpack_from(order + "I", data, count_at)[0], (len(data) - first) // size)
    end = first + count * size
    entries = [entry for at in range(first, end, size) if stays(entry := data[at : at + size])]
    counted = data[:count_at] + struct.pack(order + "I", len(entries)) + data[count_at + 4 : first]
    return counted + b"".join(entries) + data[end:]


def _loop_test(part: _Part, order: str) -> Callable[[bytes], bool]:
    def stays(entry: bytes) -> bool:
        start, last = struct.unpack_from(order + "II", entry, 8)
        return part.has(start, last + 1 - start)

    return stays


def _cut_cart(data: bytes, part: _Part) -> bytes:
    for at in range(CART_TIMERS, min(CART_TIMERS + 64, len(data) - 7), 8):
        if any(data[at : at + 4]) and not part.has(int.from_bytes(data[at + 4 : at + 8], "little")):
            data = data[:at] + bytes(4) + b"\xff" * 4 + data[at + 8 :]  # an unused timer
    return data


def _aiff_markers(data: bytes) -> list[bytes]:
    """Each is an ID, a position, and a name that begins with its length and is padded to an even size."""
    marks, at = list[bytes](), 2
    while len(marks) < int.from_bytes(data[:2]) and at + 6 < len(data):
        size = 6 + (data[at + 6] + 2) // 2 * 2
        marks.append(data[at : at + size].ljust(size, b"\0"))
        at += size
    return marks


def _cut_ixml(xml: bytes, part: _Part) -> bytes:
    def sync_point(found: re.Match[bytes]) -> bytes:
        numbers = dict(re.findall(rb"<SYNC_POINT_(\w+)>\s*(\d{1,20})\s*<", found[0]))
        low, high, length = (int(numbers.get(name, 0)) for name in (b"LOW", b"HIGH", b"EVENT_DURATION"))
        return found[0] if b"ABSOLUTE" in found[0] or part.has(low + 2**32 * high, length) else b""

    cut = SYNC_POINT.sub(sync_point, xml)
    return re.sub(rb"(<SYNC_POINT_COUNT>\s*)\d+", rb"\g<1>%d" % cut.count(b"<SYNC_POINT>"), cut)
