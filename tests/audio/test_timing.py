"""Times in a file's metadata move with the audio when its rate or speed changes."""

import struct
from pathlib import Path

import wavinfo
from scipy import signal

from restore_cli.audio import flac
from restore_cli.audio.recording import open_recording
from restore_cli.audio.tags import join_comments
from restore_cli.audio.timing import Timing, retimed
from tests.formats import W64_MARKERS
from tests.support import RATE, chord, chunk, chunks_of, fmt, pcm16, read, riff, run, write


def test_cue_points_loops_and_time_stamps_move_with_the_audio():
    bext = bytearray(602) + b"A=ANALOGUE,M=stereo\r\n"
    struct.pack_into("<Q", bext, 338, 96_000 * 50_000)
    ixml = (
        b"<BWFXML><SPEED><FILE_SAMPLE_RATE>96000</FILE_SAMPLE_RATE><AUDIO_BIT_DEPTH>16</AUDIO_BIT_DEPTH></SPEED><BEXT>"
        b"<BWF_TIME_REFERENCE_LOW>505032704</BWF_TIME_REFERENCE_LOW><BWF_TIME_REFERENCE_HIGH>1</BWF_TIME_REFERENCE_HIGH>"
        b"</BEXT><SYNC_POINT><SYNC_POINT_LOW>8000</SYNC_POINT_LOW></SYNC_POINT></BWFXML>"
    )
    parts = (
        chunk(b"bext", bytes(bext)),
        chunk(b"iXML", ixml),
        chunk(b"acid", bytes(24)),
        chunk(b"data", pcm16(0.5 * signal.unit_impulse(96_000, 40_000))),
        chunk(b"cue ", struct.pack("<III4s8xI", 1, 7, 40_000, b"data", 40_000)),
        chunk(b"LIST", b"adtl" + chunk(b"ltxt", struct.pack("<II4s8x", 7, 8000, b"rgn "))),
        chunk(b"smpl", struct.pack("<15I", 0, 0, 10_416, 60, 0, 0, 0, 1, 0, 7, 0, 4000, 95_999, 0, 0)),
    )
    Path("a.wav").write_bytes(riff(fmt(rate=96_000), *parts))
    said = run("fix", "a.wav", "-o", "b.wav", "--remove", "none", "--speed", 2, "--rate", 48_000, "--bits", 24).stderr
    info, chunks = wavinfo.WavInfoReader("b.wav"), dict(chunks_of("b.wav"))
    assert info.cues.cues[0].sample_offset == read("b.wav").argmax() == 10_000 and info.cues.ranges[0].length == 2000
    assert struct.unpack("<8xI32xII8x", chunks[b"smpl"]) == (20_833, 1000, 23_999)
    assert info.bext.time_reference == 48_000 * 50_000 and "still the input's: acid" in said
    assert info.bext.coding_history.splitlines()[1].startswith("A=PCM,F=48000,W=24,M=mono,T=restore")
    assert b"speed times 2; resampled to 48000 Hz" in chunks[b"bext"]
    for part in (b"RATE>48000<", b"DEPTH>24<", b"LOW>2400000000<", b"HIGH>0<", b"POINT_LOW>2000<"):
        assert part in chunks[b"iXML"]


def at_double_speed(path):
    with Path(path).open("rb") as file, open_recording(file) as recording:
        return retimed(recording, Timing(RATE, RATE, lambda frame: frame // 2))[0]


def test_times_move_in_aiff_wave64_and_flac():
    write("a.aiff", chord(0.1))
    marks = struct.pack(">HHIB3sHIBx", 2, 1, 1000, 3, b"one", 2, 3000, 0)
    Path("a.aiff").write_bytes(chunk(b"FORM", Path("a.aiff").read_bytes()[8:] + chunk(b"MARK", marks, ">"), ">"))
    assert struct.unpack(">4xI6xI2x", at_double_speed("a.aiff").container.find(b"MARK")) == (500, 1500)

    write("a.w64", chord(0.2))
    with Path("a.w64").open("ab") as file:
        file.write(W64_MARKERS + struct.pack("<QI8xqqI4x4x", 24 + 36, 1, 1000, 400, 0))
    assert struct.unpack("<12xqq8x", at_double_speed("a.w64").container.find(W64_MARKERS)) == (500, 200)

    write("bare.flac", chord(0.1))
    track = struct.pack(">QB12x14xB", 1176, 1, 1) + struct.pack(">QB3x", 588, 1)
    comments = [
        b"",
        b"LOOPSTART=100",
        b"LoopLength=50",
        b"CHAPTER001=00:01:00.500",
        b"CUESHEET=INDEX 01 02:00:50",
        b"odd",
    ]
    blocks = (
        flac.MetadataBlock(flac.CUESHEET, bytes(136) + b"\x80" + bytes(258) + b"\1" + track),
        flac.MetadataBlock(flac.COMMENTS, join_comments(comments)),
    )
    chapter = b"c\0" + struct.pack(">4I", 1000, 3000, 5, 6)
    tag = b"ID3\4\0\0\0\0\0\x1cCHAP\0\0\0\x12\0\0" + chapter
    bare = Path("bare.flac").read_bytes()
    packed = b"".join(bytes([code]) + len(data).to_bytes(3) + data for code, data in blocks)
    Path("a.flac").write_bytes(tag + bare[:42] + packed + bare[42:])
    header = at_double_speed("a.flac").container
    assert struct.unpack(">136xB259xQ28xQ4x", header.blocks[1].data) == (0, 588, 294)
    moved = [b"", b"LOOPSTART=50", b"LoopLength=25", b"CHAPTER001=00:00:30.250", b"CUESHEET=INDEX 01 01:00:25", b"odd"]
    assert header.blocks[2].data == join_comments(moved) and struct.unpack(">22xII8x", header.id3) == (500, 1500)
