"""An output that is only a part of its input loses the markers, loops and chapters that lie outside it."""

import struct
from pathlib import Path

import pytest

from restore_cli.audio import flac, wave
from restore_cli.audio.metadata import carry
from restore_cli.audio.recording import open_recording
from restore_cli.audio.tagging import tagged
from restore_cli.audio.tags import join_comments
from restore_cli.audio.timing import Timing, retimed
from tests.formats import W64_MARKERS, id3v2, wave64
from tests.support import chord, chunk, fmt, riff, write

RATE, FRAMES, KEPT = 1000, 5000, range(1000, 3000)
SAMPLES = chunk(b"data", bytes(2 * FRAMES))


def cut(data, is_track=False):
    """The output's container."""
    Path("in").write_bytes(data)
    timing = Timing(RATE, RATE, lambda frame: min(max(frame - KEPT.start, 0), len(KEPT)), KEPT.start, KEPT, is_track)
    with Path("in").open("rb") as file, open_recording(file) as recording:
        moved = retimed(recording, timing)[0]
        file_type = getattr(moved.container, "file_type", "flac")
        return tagged(carry(moved, file_type, moved.format, len(KEPT)), moved).container


def test_cue_points_loops_timers_and_sync_points():
    regions = [(500, 0, "before"), (500, 1000, "across"), (2000, 0, "inside"), (3000, 0, "next"), (0, 1000, "ends")]
    loops = [struct.pack("<6I", 0, 0, start, last, 0, 0) for start, last in ((0, 999), (1500, 1999))]
    points = b"".join(b"<SYNC_POINT><SYNC_POINT_LOW>%d</SYNC_POINT_LOW></SYNC_POINT>" % at for at in (10, 1200))
    parts = (
        *(chunk(*each) for each in wave.cue_chunks(regions)),
        chunk(b"plst", struct.pack("<7I", 2, 1, 0, 1, 3, 0, 1)),
        chunk(b"smpl", struct.pack("<28xI4x", 2) + b"".join(loops)),
        chunk(b"cart", bytes(684) + struct.pack("<4sI4sI", b"INT1", 10, b"SEC1", 2500) + bytes(48)),
        chunk(b"iXML", b"<SYNC_POINT_COUNT>2</SYNC_POINT_COUNT>" + points),
    )
    found = cut(riff(fmt(rate=RATE), *parts, SAMPLES))
    assert wave.regions(found) == [(0, 500, "across"), (1000, 0, "inside")] and b"before" not in found.find(b"LIST")
    assert struct.unpack("<4I", found.find(b"plst")) == (1, 3, 0, 1)
    assert struct.unpack("<28xI12xII8x", found.find(b"smpl")) == (1, 500, 999)
    assert struct.unpack("<684x4sI4sI48x", found.find(b"cart")) == (bytes(4), 2**32 - 1, b"SEC1", 1500)
    assert found.find(b"iXML") == (
        b"<SYNC_POINT_COUNT>1</SYNC_POINT_COUNT><SYNC_POINT><SYNC_POINT_LOW>200</SYNC_POINT_LOW></SYNC_POINT>"
    )


def test_markers_of_aiff_and_wave64():
    write("a.aiff", chord(5, RATE), RATE)
    marks = chunk(b"MARK", struct.pack(">HHIB3sHIBx", 2, 1, 10, 3, b"one", 2, 2500, 0), ">")
    instrument = chunk(b"INST", struct.pack(">8x6H", 1, 1, 2, 1, 2, 2), ">")
    found = cut(chunk(b"FORM", Path("a.aiff").read_bytes()[8:] + marks + instrument, ">"))
    assert struct.unpack(">HHI2x", found.find(b"MARK")) == (1, 2, 1500)
    assert struct.unpack(">8x6H", found.find(b"INST")) == (0, 0, 0, 1, 2, 2)

    markers = struct.pack("<I8xqq8x8xqq8x", 2, 4000, -1, 1100, 400)
    found = cut(wave64((b"fmt ", fmt(rate=RATE)[8:]), (W64_MARKERS, markers), (b"data", SAMPLES[8:])))
    assert wave.regions(found) == [(100, 400, "")]


@pytest.mark.parametrize("is_track", [False, True])
def test_chapters_and_what_names_the_whole(is_track):
    def chapter(key, start, stop):
        return b"CHAP", key + b"\0" + struct.pack(">II", start, stop) + b"\xff" * 8

    title, isrc = (b"TIT2", b"\0Side"), (b"TSRC", b"\0X")
    tag = id3v2(title, isrc, (b"CTOC", b"toc\0\3\2a\0b\0"), chapter(b"a", 0, 900), chapter(b"b", 1500, 2000))
    umid = bytes(346) + b"\1\0" + b"U" * 64 + bytes(190)
    found = cut(riff(fmt(rate=RATE), chunk(b"bext", umid), chunk(b"id3 ", tag), SAMPLES), is_track)
    frames = [title] if is_track else [title, isrc, (b"CTOC", b"toc\0\3\1b\0"), chapter(b"b", 500, 1000)]
    assert found.find(b"id3 ")[10:].rstrip(b"\0") == id3v2(*frames)[10:]
    assert (b"U" * 64 in found.find(b"bext")) != is_track

    write("bare.flac", chord(5, RATE), RATE)
    comments = b"TITLE=Side CHAPTER001=00:00:00 CHAPTER001NAME=a CHAPTER002=00:00:00.900 CHAPTER003=00:00:04"
    comments = join_comments([b"", *comments.split(), b"LOOPSTART=4000", b"LOOPLENGTH=10", b"LOG=x"])
    blocks = b"".join(bytes([code]) + len(data).to_bytes(3) + data for code, data in ((5, bytes(396)), (4, comments)))
    bare = Path("bare.flac").read_bytes()
    found = cut(bare[:42] + blocks + bare[42:], is_track)
    assert found.tags().fields == [("title", "Side"), *[("chapter002", "00:00:00.000"), ("log", "x")] * (not is_track)]
    assert any(block.code == flac.CUESHEET for block in found.blocks) != is_track
