"""Times in the metadata, moved with audio whose rate, speed or timing has changed."""

import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from restore_cli.audio import flac, id3, wave, wave64
from restore_cli.audio.chunks import ID3_NAMES, Chunk, Chunked
from restore_cli.audio.cutting import CART_TIMERS, CHAPTER_TIME, SYNC_POINT, chapter_ms, within
from restore_cli.audio.recording import Recording
from restore_cli.audio.tags import Tags, join_comments, split_comments

_BEXT_TIME_REFERENCE = 338  # EBU Tech 3285
_CUESHEET_IS_CD, _CUESHEET_TRACKS = 136, 395  # RFC 9639, 8.7
_CD_FRAMES_A_SECOND = 75
# ADM, XMP, ACID, Pro Tools and Logic hold times in forms of their own.
_CHUNKS_WITH_UNMOVED_TIMES = (b"axml", b"_PMX", b"acid", b"regn", b"elm1", b"ResU", b"basc")
_TIMED_TAG = re.compile(r"(?i)time_reference|loop_?(start|end|length)|chapter\d+|cuesheet")


@dataclass(frozen=True)
class Timing:
    """How positions in the input map to the output."""

    rate: int
    new_rate: int
    frame: Callable[[int], int]  # the output's frame for one of the input's
    first_frame: float = 0  # the frame of the input at which the output begins
    kept: range | None = None  # the input's frames that the output has, if it lacks some
    is_track: bool = False  # the output is one of several, so what describes the whole input is false of it

    def length(self, start: int, frames: int) -> int:
        """The new length of a region. It is at least one frame, so that a region never becomes a point."""
        return max(self.frame(start + frames) - self.frame(start), min(frames, 1))

    def since_midnight(self, frames: int) -> int:
        """A time of day, counted in frames, at the new rate. A change of speed does not move it."""
        return max(0, round((frames + self.first_frame) * self.new_rate / self.rate))

    def ticks(self, count: int, ticks_a_second: int) -> int:
        """A position counted in other units than frames, such as the sectors of a CD, moved to the output."""
        return round(self.frame(round(count * self.rate / ticks_a_second)) * ticks_a_second / self.new_rate)

    def milliseconds(self, count: int) -> int:
        return self.ticks(count, 1000)


def retimed(recording: Recording, timing: Timing) -> tuple[Recording, list[str]]:
    """The same samples with the metadata that the output needs, and the names of chunks whose times are not moved."""
    if timing.kept is not None:
        recording = within(recording, timing.kept, timing.is_track)
    old, unmoved = recording.container, []
    container: Chunked | flac.FlacHeader | None = None
    if isinstance(old, Chunked):
        chunks = tuple(Chunk(each.name, _retimed_chunk(each, old, timing)) for each in old.chunks)
        container = replace(old, chunks=chunks, trailer=id3.retimed(old.trailer, timing.milliseconds))
        unmoved = [name.decode() for name, _ in old.chunks if name in _CHUNKS_WITH_UNMOVED_TIMES]
    elif old:
        blocks = tuple(_retimed_block(each, timing) for each in old.blocks)
        container = flac.FlacHeader(blocks, id3.retimed(old.id3, timing.milliseconds))
    tags = [data for name, data in old.chunks if name in ID3_NAMES] if isinstance(old, Chunked) else []
    unmoved += [name for tag in (*tags, *recording.extras.loose_tags) for name in id3.timed_frames(tag)]
    extras = replace(
        recording.extras,
        tags=[_retimed_tags(each, timing) for each in recording.extras.tags],
        stated=_retimed_tags(recording.extras.stated, timing),
        loose_tags=[id3.retimed(each, timing.milliseconds) for each in recording.extras.loose_tags],
    )
    return replace(recording, container=container, extras=extras), unmoved


class _ChunkEditor:
    """Reads and rewrites numbers in a chunk by offset. One beyond the end of a damaged chunk is ignored."""

    def __init__(self, data: bytes, order: str) -> None:
        self.data, self.order = bytearray(data), order

    def get(self, place: int, code: str = "I") -> int:
        field = struct.Struct(self.order + code)
        return int(field.unpack_from(self.data, place)[0]) if place + field.size <= len(self.data) else 0

    def put(self, place: int, value: int, code: str = "I") -> None:
        field = struct.Struct(self.order + code)
        if place + field.size <= len(self.data):
            field.pack_into(self.data, place, min(value, 256**field.size - 1))

    def move(self, place: int, moved: Callable[[int], int], code: str = "I") -> None:
        self.put(place, moved(self.get(place, code)), code)

    def entries(self, first: int, size: int, count: int) -> range:
        return range(first, min(len(self.data), first + size * count), size)


def _retimed_chunk(chunk: Chunk, container: Chunked, timing: Timing) -> bytes:
    name, fields = chunk.name, _ChunkEditor(chunk.data, container.order)
    if name in ID3_NAMES:
        return id3.retimed(chunk.data, timing.milliseconds)
    if name == b"iXML":
        return _retimed_ixml(chunk.data, timing)
    if name == b"bext":
        fields = _ChunkEditor(chunk.data, "<")
        fields.move(_BEXT_TIME_REFERENCE, timing.since_midnight, "Q")
    elif name == b"cue ":
        for place in range(4, len(chunk.data), 24):
            for offset in (4, 20):  # its two positions; recorders differ on which they fill in
                fields.move(place + offset, lambda frame: frame and timing.frame(frame))
    elif name == b"plst" or wave.is_list(chunk, b"adtl"):
        starts = dict(wave.cue_starts(container))
        for place in range(4, len(chunk.data), 12) if name == b"plst" else _ltxt_offsets(fields):
            fields.put(place + 4, timing.length(starts.get(fields.get(place), 0), fields.get(place + 4)))
    elif name == b"smpl":
        fields.put(8, round(1e9 / timing.new_rate))  # nanoseconds a frame
        for place in fields.entries(36, 24, fields.get(28)):
            start, last = fields.get(place + 8), fields.get(place + 12)  # a loop includes its last frame
            fields.put(place + 8, timing.frame(start))
            fields.put(place + 12, max(timing.frame(start), timing.frame(last + 1) - 1))
    elif name == b"cart":
        for place in fields.entries(CART_TIMERS, 8, 8):
            if fields.get(place) and fields.get(place + 4) != 2**32 - 1:
                fields.move(place + 4, timing.frame)
    elif name == b"MARK":  # AIFF's loops refer to these
        place = 2
        for _ in range(fields.get(0, "H")):
            fields.move(place + 2, timing.frame)
            place += 6 + (fields.get(place + 6, "B") + 2) // 2 * 2
    elif name == wave64.MARKERS:
        _retime_wave64_markers(fields, timing)
    return bytes(fields.data)


def _ltxt_offsets(fields: _ChunkEditor) -> Iterator[int]:
    for place, part in wave.placed_subchunks(bytes(fields.data), fields.order):
        if part.name == b"ltxt" and len(part.data) >= 8:
            yield place


def _retime_wave64_markers(fields: _ChunkEditor, timing: Timing) -> None:
    place = 4
    for _ in fields.entries(place, 32, fields.get(0)):
        start, length = fields.get(place + 8, "q"), fields.get(place + 16, "q")
        if length > 0:
            fields.put(place + 16, timing.length(start, length), "Q")
        fields.put(place + 8, timing.frame(start), "Q")
        place += 32 + fields.get(place + 24)


def _retimed_ixml(data: bytes, timing: Timing) -> bytes:
    """Edited as text, so that all else stays as it was written."""

    def number(xml: bytes, name: str) -> int | None:
        found = re.search(rb"<%b>\s*(\d{1,20})\s*<" % name.encode(), xml)
        return int(found[1]) if found else None

    def put(xml: bytes, name: str, value: int) -> bytes:
        return re.sub(rb"(<%b>\s*)\d+" % name.encode(), rb"\g<1>%d" % value, xml)

    def move(xml: bytes, low: str, high: str, moved: Callable[[int], int]) -> bytes:
        value = moved((number(xml, low) or 0) + 2**32 * (number(xml, high) or 0))
        return put(put(xml, low, value % 2**32), high, value >> 32)

    def sync_point(found: re.Match[bytes]) -> bytes:
        xml = found[0]
        if b"ABSOLUTE" in xml:
            return move(xml, "SYNC_POINT_LOW", "SYNC_POINT_HIGH", timing.since_midnight)
        length = timing.length(number(xml, "SYNC_POINT_LOW") or 0, number(xml, "SYNC_POINT_EVENT_DURATION") or 0)
        return move(put(xml, "SYNC_POINT_EVENT_DURATION", length), "SYNC_POINT_LOW", "SYNC_POINT_HIGH", timing.frame)

    data = move(data, "BWF_TIME_REFERENCE_LOW", "BWF_TIME_REFERENCE_HIGH", timing.since_midnight)
    if number(data, "TIMESTAMP_SAMPLE_RATE") in (None, timing.rate):  # a stamp at another rate stays true
        stamp = "TIMESTAMP_SAMPLES_SINCE_MIDNIGHT"
        data = move(data, f"{stamp}_LO", f"{stamp}_HI", timing.since_midnight)
        data = put(data, "TIMESTAMP_SAMPLE_RATE", timing.new_rate)
    data = put(data, "FILE_SAMPLE_RATE", timing.new_rate)
    return SYNC_POINT.sub(sync_point, data)


def _retimed_block(block: flac.MetadataBlock, timing: Timing) -> flac.MetadataBlock:
    if block.code == flac.CUESHEET:
        return block._replace(data=_retimed_cuesheet(block.data, timing))
    if block.code != flac.COMMENTS:
        return block
    vendor, *comments = split_comments(block.data)
    parts = [each.decode("latin-1").partition("=") for each in comments]
    moved = _retimed_tags(Tags([(name, value) for name, _, value in parts]), timing).fields
    texts = [(name + sign + value).encode("latin-1") for (_, sign, _), (name, value) in zip(parts, moved)]
    return block._replace(data=join_comments([vendor, *texts]))


def _retimed_cuesheet(data: bytes, timing: Timing) -> bytes:
    fields, place = _ChunkEditor(data, ">"), _CUESHEET_TRACKS + 1
    for _ in range(fields.get(_CUESHEET_TRACKS, "B")):
        start, points = fields.get(place, "Q"), fields.get(place + 35, "B")
        fields.put(place, timing.frame(start), "Q")
        for point in fields.entries(place + 36, 12, points):
            fields.put(point, timing.length(start, fields.get(point, "Q")), "Q")
        place += 36 + 12 * points
    if fields.data != data:  # moved tracks no longer begin on CD sectors, so the sheet is not a CD's
        fields.put(_CUESHEET_IS_CD, fields.get(_CUESHEET_IS_CD, "B") & 127, "B")
    return bytes(fields.data)


def _retimed_tags(tags: Tags, timing: Timing) -> Tags:
    starts = [value for name, value in tags.fields if re.fullmatch("(?i)loop_?start", name) and _is_count(value)]
    loop_start = int(starts[0]) if starts else 0
    fields = [
        (name, _retimed_value(name.lower(), value, loop_start, timing) if _TIMED_TAG.fullmatch(name) else value)
        for name, value in tags.fields
    ]
    return replace(tags, fields=fields)


def _is_count(value: str) -> bool:
    return bool(re.fullmatch("[0-9]{1,18}", value))


def _retimed_value(name: str, value: str, loop_start: int, timing: Timing) -> str:
    def chapter(found: re.Match[str]) -> str:
        minutes, rest = divmod(timing.milliseconds(chapter_ms(found)), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}"

    def index(found: re.Match[str]) -> str:
        ticks = (60 * int(found[2]) + int(found[3])) * _CD_FRAMES_A_SECOND + int(found[4])
        seconds, rest = divmod(timing.ticks(ticks, _CD_FRAMES_A_SECOND), _CD_FRAMES_A_SECOND)
        return f"{found[1]}{seconds // 60:02}:{seconds % 60:02}:{rest:02}"

    if name.startswith("chapter"):
        return CHAPTER_TIME.sub(chapter, value)
    if name == "cuesheet":
        return re.sub(r"(INDEX +\d+ +)(\d{1,5}):(\d\d):(\d\d)", index, value)
    if not _is_count(value):
        return value
    if name == "time_reference":
        return str(timing.since_midnight(int(value)))
    return str(timing.length(loop_start, int(value)) if name.endswith("length") else timing.frame(int(value)))
