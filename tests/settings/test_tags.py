"""Tags and bit rates as users type them, and how those of a profile, the command and a list add up."""

import shutil
from pathlib import Path

import pytest
import wavinfo

from restore_cli import Settings, UsageError, fix_file, load_profile
from restore_cli.damage.lists import parse_gap_list
from restore_cli.settings.profiles import parse_profile
from tests.batch.support import FIX, archive, statuses
from tests.support import ROOT, names, record, run


@pytest.mark.parametrize(
    "text",
    [
        'tags:\n  Title: "No. 1: #2"\n  year: 0071\n  artist: [A, B]\n  genre: ""\n  album:\n',
        "tags: {title: 'No. 1: #2', Date: 0071, IART: A; B, genre: ''}",
        "tag:\n- 'title=No. 1: #2'\n- date = 0071\n- artist: A; B\n- genre=\n",
    ],
)
def test_a_profile_and_a_list_state_tags_alike(text):
    expected = {"tags": {"title": "No. 1: #2", "date": "0071", "artist": "A; B", "genre": ""}}
    assert parse_profile(text, "p") == parse_gap_list(text, "l").settings == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("tags:\n  title: a\n  INAM: b", "line 3: tags: title is given twice"),
        ("tags: {title: Hello, World}", "'World' has no value"),
        ("tags: Side A", "not KEY=VALUE"),
        ("tags:\n  title: {a: b}", "line 2: expected a single value"),
        ("tags:\n  titré: a", "cannot name a tag"),
        ("tags:\n  cover: a.jpg", "cannot name a picture"),
        ("tags:\n  replaygain_track_gain: 1", "describes the samples"),
        ('tags:\n  title: "a\\0b"', "control character"),
        ("tags:\n  originator: " + "é" * 17, "takes 34 bytes, and bext has room for 32"),
        ("tags:\n  origination_date: 01/02/2024", "year first"),
        ("tags:\n  origination_date: 2023-02-29", "not a date"),
        ("tags:\n  origination_time: 24:00", "24-hour clock"),
        ("tags:\n  time_reference: 1:00", "samples since midnight"),
        ("tags:\n  umid: 12", "hexadecimal"),
        pytest.param("tags:\n  lyrics: " + "a" * 40_000, "limit of 32 KiB", id="long"),
        ("bitrate: 0", "kbit/s from 6"),
        ("bitrate: V2", "kbit/s from 6"),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(text, words):
    with pytest.raises(UsageError, match=words):
        parse_profile(text, "p")


@pytest.mark.parametrize("typed", [128, "128k", "128 kbps", "128K", "128 kbit/s", 128_000])
def test_a_bit_rate_may_have_its_unit(typed):
    assert Settings(bitrate=typed).bitrate == 128


@pytest.mark.parametrize(("typed", "stored"), [("19870621", "1987-06-21"), ("1987:6", "1987-06"), (1987, "1987")])
def test_a_date_is_stored_as_iso_has_it(typed, stored):
    assert Settings(tags={"Origination Date": typed}).tags == {"origination_date": stored}


def test_tags_add_up_and_only_a_change_makes_an_output_due():
    def stated():
        info = wavinfo.WavInfoReader("restored/a.wav").info
        return info.title, info.artist, info.album

    archive("a.wav", "b.wav")
    Path("p.yaml").write_text("remove: none\ntags: {title: Profile, artist: Profile, album: Profile}")
    Path("archive/a.gaps.yaml").write_text("tags:\n  title: List\n")
    nightly = *FIX, "--jobs", 1, "--profile", "p.yaml", "--tag", "title=Command", "--tag"
    assert "overrides the command: --tag title=List\n" in run(*nightly, "artist=Command").stderr
    assert stated() == ("List", "Command", "Profile")
    Path("archive/a.gaps.yaml").touch()  # so that the list is read
    assert set(statuses(*nightly, "ARTIST=Command").values()) == {"current"}
    assert set(statuses(*nightly, "artist=Other").values()) == {"done"} and stated() == ("List", "Other", "Profile")

    tags = {"title": "Command", "artist": "Other"}
    assert fix_file("archive/a.wav", "restored/a.wav", profile="p.yaml", tags=tags).status == "current"
    assert load_profile("p.yaml", tags=tags).tags == record("restored/b.wav")["settings"]["tags"]


def test_a_bad_tag_stops_the_command_before_any_work():
    archive("a.wav")
    assert "not UTF-8" in run(*FIX, "--tag", "title=\udce9", status=2).stderr and names() == ["archive/a.wav"]


def test_stored_tags_still_open():
    shutil.copytree(ROOT / "tests" / "stored" / "tags-1", ".", dirs_exist_ok=True)
    words = "fix", "tape.wav", "-o", "tape.opus", "--profile", "profile.yaml", "--gaps", "list.yaml", "--tag", "genre="
    assert statuses(*words) == {"tape.wav": "current"}
    run("verify", "tape.opus", "--inputs")
    tags = {"album": "Box 12", "originator": "US, Archive", "genre": "", "title": "Zoë", "artist": "A; B"}
    assert (
        fix_file("tape.wav", "b.opus", profile="profile.yaml", gaps="list.yaml", tags="genre=").record.settings["tags"]
        == tags
    )
