"""What goes into a new MP3 or Ogg: its ID3 frames as they were, and only samples that an encoder can take."""

import struct
from pathlib import Path

import numpy as np
import pytest

from tests.formats import MUSIC, ape, encoded, id3v2, notes, probed
from tests.support import RATE, chord, needs, read, run, sdr, write

pytestmark = needs("ffmpeg")

CHAPTER = b"one\0" + struct.pack(">II", 20, 200)
FRAMES = {
    b"TIT2": b"\0Kalanta",
    b"TYER": b"\x001931",
    b"TDAT": b"\x001705",
    b"TIME": b"\x001230",
    b"TSO2": b"\0Choir, The",
    b"TSOC": b"\0Anon",
    b"TOFN": b"\0side a.wav",
    b"COMM": b"\0ellShelf\0Box 4",
    b"USLT": b"\0ell\0Words",
    b"UFID": b"http://example.org\0\1\2\xff\3",
    b"TXXX": b"\0MusicBrainz Album Id\0abc",
    b"CTOC": b"toc\0\3\1one\0",
    b"CHAP": CHAPTER + b"\xff" * 8,
    b"XYZW": b"\xff\0unknown",
}
STALE = ((b"TLEN", b"\x00250"), (b"COMM", b"\0engiTunSMPB\0 0 1"), (b"TXXX", b"\0replaygain_track_gain\0-3 dB"))


def converted(tag, output, *options, tail=b""):
    Path("in.mp3").write_bytes(tag + encoded(MUSIC, ".mp3", "-id3v2_version", 0) + tail)
    run("fix", "in.mp3", "-o", output, "--remove", "none", *options)


def frames_of(path):
    """The version and frames of a tag whose frames are each under 128 bytes."""
    data, position, frames = Path(path).read_bytes(), 10, []
    while data[position : position + 4].isalnum():
        end = position + 10 + int.from_bytes(data[position + 4 : position + 8])
        frames.append((data[position : position + 4], data[position + 10 : end]))
        position = end
    return data[3], frames


@pytest.mark.parametrize(("version", "unsynchronised"), [(3, False), (3, True), (4, False)])
def test_id3_frames_reach_an_mp3_as_they_were(version, unsynchronised):
    frames = FRAMES | {b"CHAP": CHAPTER + struct.pack(">II", 400, 3000)}  # byte offsets, which a new encoding moves
    converted(id3v2(*STALE, *frames.items(), version=version, unsynchronised=unsynchronised), "a.mp3")
    assert frames_of("a.mp3") == (version, list(FRAMES.items()))
    assert "cannot carry" not in notes("a.mp3")


def test_chapters_move_with_the_speed():
    converted(id3v2(*FRAMES.items()), "a.mp3", "--speed", 2)
    assert dict(frames_of("a.mp3")[1])[b"CHAP"] == b"one\0" + struct.pack(">II", 10, 100) + b"\xff" * 8


def test_version_2_frames_get_their_later_names_and_other_tags_are_added():
    old = {b"TT2": b"TIT2", b"TS2": b"TSO2", b"TOF": b"TOFN", b"COM": b"COMM", b"UFI": b"UFID"}
    tag = id3v2(*((name, FRAMES[later]) for name, later in old.items()), (b"PIC", b"\0JPG\3\0image"), version=2)
    converted(tag, "a.mp3", tail=ape(Artist="Χορωδία".encode(), Year=b"1931-05-17", Title=b"Other"))
    expected = [(name, FRAMES[name]) for name in old.values()] + [(b"APIC", b"\0image/jpeg\0\3\0image")]
    assert frames_of("a.mp3")[1][:6] == expected
    tags = probed("a.mp3")[1]
    assert (tags["artist"], tags["date"], tags["title"]) == ("Χορωδία", "1931-05-17", "Kalanta")
    assert "Other".encode("utf-16-le") in Path("a.mp3").read_bytes()


def test_a_date_and_sort_names_survive_flac():
    converted(id3v2(*FRAMES.items()), "a.flac")
    tags = probed("a.flac")[1]
    assert (tags["date"], tags["albumartistsort"]) == ("1931-05-17T12:30", "Choir, The") and "tdat" not in tags
    run("fix", "a.flac", "-o", "a.mp3", "--remove", "none")
    frames = dict(frames_of("a.mp3")[1])
    assert (frames[b"TDRC"], frames[b"TSO2"], frames[b"TOFN"]) == (
        b"\x031931-05-17T12:30",
        b"\3Choir, The",
        b"\3side a.wav",
    )


@pytest.mark.parametrize("output", ["a.mp3", "a.ogg", "a.flac --bits 24", "a.wav --bits 16"])
def test_no_encoder_is_given_a_corrupt_sample(output):
    music = chord(2)
    broken = music.copy()
    for start, value in enumerate((np.nan, np.inf, -1e300, 1e30)):
        broken[10_000 * start + 5000 :][: RATE // 6] = value
    write("in.wav", broken, subtype="DOUBLE")
    run("fix", "in.wav", "--remove", "none", "-o", *output.split(), status=1)  # for the stretches left unrepaired
    found = read(output.split()[0])
    assert np.abs(found).max() < 2 * np.abs(music).max() and sdr(music[RATE:], found[RATE:]) > 15
