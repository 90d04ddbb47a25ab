"""Cue sheets, labels, sleeves and lists, as people save them."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from restore_cli import UsageError
from restore_cli.damage.entries import Shape
from restore_cli.damage.lists import parse_gap_list, read_gap_list
from restore_cli.damage.track_list import ListedTrack, yaml_track_lines
from restore_cli.tracks.names import file_name
from restore_cli.tracks.sheets import read_labels_beside, read_sheet
from tests.tracks.support import CUE

RATE = 44100
SHAPE = Shape(RATE, 2, 1200 * RATE)


def sheet_of(text, name="tracks.txt", encoding="utf-8", recording="side.wav"):
    Path(name).write_bytes(text.encode(encoding))
    return read_sheet(Path(name), Path(recording))


def seconds(sheet):
    def of(frames):
        return frames and frames / RATE

    return [(of(track.start), of(track.length), track.title) for track in sheet.placed(SHAPE)]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_cue_sheet_is_read_in_any_encoding_and_line_ending(encoding, ending):
    sheet = sheet_of(CUE.replace("\n", ending), encoding=encoding)
    assert sheet.tags == {"genre": "Folk", "date": "1971", "artist": "The Pluckers", "album": "Three Tunes"}
    assert sheet.placed(SHAPE) == [
        ListedTrack(0, None, "Déjà Vu", "", 1),
        ListedTrack(15 * RATE + 45 * 588, None, "AC/DC?", "A Guest", 2),
        ListedTrack(29 * RATE, None, "CON", "", 3),
    ]


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("cp1251", "Группа крови"),
        ("shift_jis", "上を向いて歩こう"),
        ("gbk", "月亮代表我的心"),
        ("cp1252", "Don\u2019t Ça"),
    ],
)
def test_other_scripts_are_read_in_their_code_pages(encoding, title):
    assert seconds(sheet_of(CUE.replace("Déjà Vu", title), encoding=encoding))[0][2] == title
    assert seconds(sheet_of(f"1.0\t1.0\t{title}\n", encoding=encoding))[0][2] == title


def test_a_cue_sheet_may_be_typed_loosely():
    text = 'My LP\nfile side.flac wave\n\ttrack 1 audio\n\ttitle The "A" Side\n\tindex 1 0:06\nREM x\n\n'
    text += 'TRACK 2 AUDIO\nTITLE "12" Mix"\nINDEX 01 12:00:00\nTRACK 3 MODE1/2352\nINDEX 01 13:00:00\n\x1a'
    assert seconds(sheet_of(text)) == [(6, None, 'The "A" Side'), (720, None, '12" Mix')]


def test_a_cue_sheet_of_both_sides_gives_each_its_own_tracks():
    text = CUE + 'FILE "C:\\rips\\Side B.wav" WAVE\nTRACK 04 AUDIO\nTITLE "Four"\nINDEX 01 00:02:00\n'
    sheet = sheet_of(text, recording="side b.flac")
    assert sheet.placed(SHAPE) == [ListedTrack(2 * RATE, None, "Four", "", 4)] and sheet.tags["tracktotal"] == "4"
    assert len(sheet_of(text).entries) == 3
    with pytest.raises(UsageError, match=r"covers 2 files.*does not name other\.wav"):
        sheet_of(text, recording="other.wav")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("6.000000\t6.000000\tOne\n200,5\t300,5\t\n\\\t100.0\t2000.0\n", [(6, None, "One"), (200.5, 100, "")]),
        ("200.0\t200.0\tTwo\n6.0\t6.0\tOne\n", [(6, None, "One"), (200, None, "Two")]),
        ("6.000000 9.000000 With spaces\n", [(6, 3, "With spaces")]),
        ("Side A\nA1. One (3:45)\nA2 \u2013 9 to 5 .... 4'02\"\n", [(None, 225, "One"), (None, 242, "9 to 5")]),
        ("My LP\n\n1\tOne\t3:45\n2\tTwo\t0:30\nTotal time: 4:15\n", [(None, 225, "One"), (None, 30, "Two")]),
        (
            "99 Luftballons 3:50\n3:15 to Yuma 4:00\nLast 1:00\n",
            [(None, 230, "99 Luftballons"), (None, 240, "3:15 to Yuma"), (None, 60, "Last")],
        ),
        ("0:00 One\n3:45 - Two\n", [(0, None, "One"), (225, None, "Two")]),
        ("3:05 One\n3:20 Two\n", [(None, 185, "One"), (None, 200, "Two")]),
        ("One 3.45\nTwo (0.30)\n", [(None, 225, "One"), (None, 30, "Two")]),
        ("One\nTwo\n", [(None, None, "One"), (None, None, "Two")]),
        (
            "tracks:\n  - {start: 6, title: One}\n  - {length: 3:45}\n  - Three\n",
            [(6, None, "One"), (None, 225, ""), (None, None, "Three")],
        ),
    ],
)
def test_labels_and_sleeves_are_told_apart(text, wanted):
    assert seconds(sheet_of(text)) == wanted


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CUE.replace("00:29:00", "00:29:80"), r"line 17: INDEX '01 00:29:80' cannot be read"),
        (CUE.replace("00:29:00", "90:00:00"), r"line 15: the track starts at 1:30:00.000, and the audio ends at 20:00"),
        (CUE.replace("00:29:00", "00:15:45"), r"line 15: it starts at 0:15.600, no later than the track before"),
        (CUE.replace("INDEX 01 00:29:00", ""), r"line 15: this track has no start"),
        (CUE.replace("TRACK 03 AUDIO", ""), r"line 17: this INDEX belongs to no track"),
        (CUE.replace('TITLE "CON', 'TILTE "CON'), r"line 16: 'TILTE' is no command"),
        ("1.0\t1.0\tOne\n2.0 Two\n", r"line 2: '2.0 Two' is no label"),
        ("n/a\t1.000000\tOne\n2.0\t2.0\tTwo\n", r"line 1: .* is no label"),
        ("1.0;1.0;One\n", r"line 1: .* is no label"),
        ("9.0\t1.0\tOne\n", r"line 1: its end comes before its start"),
        ("\n\n", "lists no tracks"),
        ("x\n" * 300, "has over 200 tracks"),
        ("unit: samples\ntracks:\n  - {start: 215}\n", r"line 3: 215 could be seconds or samples"),
        ("tracks:\n  - {start: 2, titel: x}\n", r"line 2: unknown key 'titel'"),
        ("audio: {rate: 8000}\ntracks:\n  - {start: 2}\n", "was made for other audio"),
    ],
)
def test_a_wrong_sheet_is_refused_with_its_line(text, words):
    with pytest.raises(UsageError, match=words):
        sheet_of(text).placed(SHAPE)


@pytest.mark.parametrize("text", ["Bought in 1971.\nOne 3:45\n", "1.0\t1.001\tclick\n2.0\t2.001\tclick\n", "\0\1"])
def test_a_text_file_beside_the_input_counts_only_if_it_labels_tracks(text):
    Path("side.txt").write_text(text)
    assert read_labels_beside(Path("side.txt")) is None


def test_titles_in_a_list_stay_as_typed():
    titles = ["Don\u2019t Stop", "\u201cHeroes\u201d (live)", "Say \u201cYes\u201d", "Déjà Vu"]
    text = "tracks:\n" + "".join(f"  - title: {title}\n" for title in titles) + "  - {title: \u201cOne, Two\u201d}\n"
    Path("list.yaml").write_bytes(text.encode("cp1252"))
    assert [entry.title for entry in read_gap_list(Path("list.yaml")).tracks.entries] == [*titles, "One, Two"]


TITLES = st.text(st.characters(codec="utf-8", exclude_characters="\0")).map(str.strip)


@given(st.integers(0, SHAPE.frames - 1), TITLES, TITLES, st.none() | st.integers(0, 99))
def test_a_track_that_is_written_reads_back_the_same(start, title, artist, number):
    track = ListedTrack(start, None, title, artist, number)
    assert parse_gap_list("".join(yaml_track_lines([track], RATE)), "list").tracks.placed(SHAPE) == [track]


@pytest.mark.parametrize(
    ("title", "name"),
    [("../x", "07 x"), ("AC/DC?", "07 AC-DC"), ("CON", "07 CON"), ("", "07"), ('Act 1: "Go"...', "07 Act 1 - 'Go'")],
)
def test_a_title_gives_a_plain_name(title, name):
    assert file_name(7, 12, title, ".flac") == name + ".flac"


@given(st.text(max_size=400))
def test_any_title_gives_a_name_that_any_system_takes(title):
    name = file_name(3, 120, title, ".flac")
    assert name.startswith("003") and len(name.encode()) <= 160 and name[-6] not in ". "
    assert not set(name) & set('<>:"/\\|?*' + "".join(map(chr, range(32))))
