"""Tags, covers and the fields of bext that a user sets, as other programs read them."""

import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import wavinfo

from restore_cli import fix_file
from tests.formats import MUSIC, encoded, ffmpeg, heard, id3v2, probed
from tests.support import chord, chunk, chunks_of, fmt, needs, pcm16, read, riff, run, with_clicks, write

pytestmark = needs("ffmpeg")

TITLE = "Zoë’s “Ω” = 1; $(x) -y\\"  # noqa: RUF001
SAMPLES = chunk(b"data", pcm16(chord(0.1)))
# One line of EBU R98, with the values that BWF MetaEdit accepts under FADGI's rules.
HISTORY_LINE = r"A=(ANALOGUE|PCM)(,F=(44100|48000|96000))?(,W=(16|24|32))?(,M=(mono|stereo))?(,T=[^,\r\n]+)?\r\n"


def tags_of(path):
    stream, tags = probed(path)
    return tags | {name.lower(): value for name, value in stream.get("tags", {}).items()}


def copied(source, output, **tags):
    return fix_file(source, output, remove="none", tags=tags, jobs=1).record


@pytest.mark.parametrize("source", ["flac", "mp3", "wav"])
@pytest.mark.parametrize("suffix", ["wav", "w64", "aiff", "flac", "mp3", "ogg", "opus", "m4a"])
def test_stated_tags_replace_the_inputs_and_the_rest_stay(source, suffix):
    old = {"title": "Old", "comment": "Old", "artist": "Gone", "copyright": "Kept", "track": "9"}
    encoded(MUSIC, f".{source}", *(word for name, value in old.items() for word in ("-metadata", f"{name}={value}")))
    copied(f"made.{source}", f"a.{suffix}", Title=TITLE, comment="New", artist="", year=1971, track="3/12", shelf="B 4")
    tags, data = tags_of(f"a.{suffix}"), Path(f"a.{suffix}").read_bytes()
    assert [tags.get(name) for name in ("title", "comment", "artist", "copyright")] == [TITLE, "New", None, "Kept"]
    assert (tags["date"], tags["track"][0]) == ("1971", "3") and b"B 4" in data
    assert not any(text.encode(encoding) in data for text in ("Old", "Gone") for encoding in ("ascii", "utf-16-le"))
    if suffix not in ("wav", "w64"):  # FFmpeg prefers INFO, which has no field for the total, to ID3
        assert tags.get("tracktotal", tags["track"][2:]) == "12" and tags["shelf"] == "B 4"
    if source != "mp3" and suffix in ("wav", "w64", "aiff", "flac"):
        assert np.array_equal(heard(f"a.{suffix}"), read(f"made.{source}"))


@pytest.mark.parametrize("suffix", ["wav", "aiff", "flac", "mp3", "ogg", "opus", "m4a"])
def test_a_cover_replaces_the_inputs(suffix):
    old, new = (
        ffmpeg("-f", "lavfi", "-i", f"color={name}:8x8", "-frames:v", 1, "-f", "mjpeg", "-") for name in ("red", "blue")
    )
    Path("in.mp3").write_bytes(
        id3v2((b"APIC", b"\0image/jpeg\0\3\0" + old)) + encoded(MUSIC, ".mp3", "-id3v2_version", 0)
    )

    def pictures(path):
        return ffmpeg("-i", path, "-map", "0:v", "-c", "copy", "-f", "rawvideo", "-")

    fix_file("in.mp3", f"a.{suffix}", remove="none", jobs=1)
    Path("cover.jpg").write_bytes(new)
    (track,) = fix_file("in.mp3", f"b.{suffix}", remove="none", split=True, jobs=1).tracks
    assert (pictures(f"a.{suffix}"), pictures(track)) == (old, new)


def test_a_date_replaces_all_three_frames_of_an_older_id3_tag():
    frames = (b"TYER", b"\x001931"), (b"TDAT", b"\x001705"), (b"TIME", b"\x001230"), (b"XYZW", b"unknown")
    Path("in.mp3").write_bytes(id3v2(*frames) + encoded(MUSIC, ".mp3", "-id3v2_version", 0))
    copied("in.mp3", "a.mp3", date="1940")
    assert tags_of("a.mp3")["date"] == "1940" and b"XYZW\0\0\0\7\0\0unknown" in Path("a.mp3").read_bytes()


def test_a_big_endian_wave_gets_big_endian_tags():
    Path("in.wav").write_bytes(riff(fmt(order=">"), chunk(b"data", bytes(400), ">"), magic=b"RIFX", order=">"))
    copied("in.wav", "a.wav", title="Odd")
    assert dict(chunks_of("a.wav"))[b"LIST"] == b"INFOINAM\0\0\0\4Odd\0"


@needs("mediainfo")
def test_a_new_bext_chunk_follows_the_standard():
    write("in.wav", with_clicks(chord(0.5))[0])
    fields = {
        "Description": "RSA-1, local identifier",
        "Originator": "US, " + "R" * 28,
        "OriginatorReference": "RSA-1",
        "OriginationDate": "2026/1/3",
        "OriginationTime": "9.05",
        "TimeReference": 2**33,
        "UMID": "0x" + "0a" * 32,
        "CodingHistory": "A=ANALOGUE,M=mono,T=Deck",
    }
    words = [word for name, value in fields.items() for word in ("--tag", f"{name}={value}")]
    piped = run(
        "fix", "-", "-o", "-", *words, "--tag", "coding_history=A=ANALOGUE,T=Filter", input=Path("in.wav").read_bytes()
    )
    Path("a.wav").write_bytes(piped.stdout)
    assert [name for name, _ in chunks_of("a.wav")] == [b"fmt ", b"bext", b"data"]
    data = dict(chunks_of("a.wav"))[b"bext"]
    assert struct.unpack_from("<256s32s32s10s8sQH64s190s", data) == (
        b"RSA-1, local identifier".ljust(256, b"\0"),
        b"US, " + b"R" * 28,
        b"RSA-1".ljust(32, b"\0"),
        b"2026-01-03",
        b"09:05:00",
        2**33,
        1,
        b"\n" * 32 + bytes(32),
        bytes(190),
    )
    history = data[602:].rstrip(b"\0").decode("ascii")
    assert len(data) % 2 == 0 and re.fullmatch(f"({HISTORY_LINE}){{4}}", history)
    assert re.findall(r"T=(\w+)", history) == ["Deck", "Filter", "input", "restore"] and "click" in history
    about = subprocess.run(["mediainfo", "a.wav"], check=True, capture_output=True, text=True).stdout
    assert "2026-01-03 09:05:00" in about and "RSA-1, local identifier" in about


def test_a_bext_chunk_keeps_what_is_not_set_and_ixml_follows():
    old = (b"Old".ljust(256, b"\0") + b"Recorder".ljust(346, b"\0") + b"A=PCM,F=44100,W=16,M=mono").ljust(900, b"\0")
    ixml = b"<BEXT><BWF_DESCRIPTION>Old</BWF_DESCRIPTION><BWF_ORIGINATOR>Recorder</BWF_ORIGINATOR></BEXT>"
    Path("in.wav").write_bytes(riff(chunk(b"bext", old), fmt(), chunk(b"iXML", ixml), chunk(b"odd ", b"x"), SAMPLES))
    record = copied("in.wav", "a.wav", description="Zoë & <Bo>\\1", coding_history="A=ANALOGUE,M=mono")
    bext, chunks = wavinfo.WavInfoReader("a.wav", bext_encoding="utf-8").bext, chunks_of("a.wav")
    assert (bext.description, bext.originator) == ("Zoë & <Bo>\\1", "Recorder") and "only ASCII" in record.notes[0]
    assert bext.coding_history == "A=ANALOGUE,M=mono\r\nA=PCM,F=44100,W=16,M=mono\r\n"
    assert chunks[2] == (b"iXML", ixml.replace(b"Old", "Zoë &amp; &lt;Bo&gt;\\1".encode()))
    assert len(chunks[0][1]) == 900 and chunks[3:] == chunks_of("in.wav")[3:]


def test_a_stated_time_reference_moves_with_the_rate():
    Path("in.wav").write_bytes(riff(fmt(), SAMPLES))
    fix_file("in.wav", "a.wav", remove="none", rate=48_000, tags={"time_reference": 44_100}, jobs=1)
    assert wavinfo.WavInfoReader("a.wav").bext.time_reference == 48_000


def test_removing_what_is_not_there_changes_nothing():
    Path("in.wav").write_bytes(riff(fmt(), SAMPLES))
    copied("in.wav", "a.wav", description="", title="", shelf="")
    assert Path("a.wav").read_bytes() == Path("in.wav").read_bytes()
