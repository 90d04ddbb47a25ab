"""--split through the command and Python: the audio, the tags, the record, and later runs."""

import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

from restore_cli import RestoreError, UsageError, fix, fix_file
from restore_cli.batch import staging
from tests.batch.support import statuses
from tests.formats import ffmpeg, heard, probed
from tests.support import ROOT, chunk, chunks_of, fmt, names, needs, pcm16, read, record, riff, run, with_clicks, write
from tests.tracks.support import CUE, CUE_NAMES, CUE_STARTS, RATE, joined, side, tracks_in, write_side

QUICK = {"remove": "none", "jobs": 1}
LABELS = "0.0\t0.0\tOne\n20.0\t20.0\tTwo\n"


def starts(result):
    return [track.start for track in result.record.tracks]


@pytest.mark.parametrize(
    "settings",
    [{}, {"trim": True}, {"trim": True, "loudness": -20, "rate": 8000, "speed": "1.02", "bits": 16, "format": "flac"}],
    ids=["patched", "trimmed", "dithered"],
)
def test_the_tracks_join_up_to_the_unsplit_output(settings):
    write("side.wav", with_clicks(side().audio, RATE, per_second=1)[0], RATE)
    whole = fix_file("side.wav", "whole/", jobs=1, **settings)
    album = fix_file("side.wav", "album", split=True, jobs=1, **settings)
    assert album.record.totals.repairs["click"] > 20 and side().has_breaks_at(starts(album)[1:])
    assert album.output == Path("album/side") and album.tracks == sorted(album.output.iterdir())
    assert np.array_equal(joined(album.output), read(whole.output))
    assert album.record.totals == whole.record.totals


def test_arrays_are_split_as_files_are():
    write_side()
    result = fix(read("side.wav"), RATE, trim=True, split=True, bits=16, **QUICK)
    written = fix_file("side.wav", trim=True, split=True, **QUICK)
    assert (result.kept.start, result.kept.stop) == written.record.kept and len(result.tracks) == 3
    assert all(np.array_equal(result.audio[track], read(path)) for track, path in zip(result.tracks, written.tracks))


@needs("ffmpeg")
@pytest.mark.parametrize("suffix", ["flac", "wav", "mp3", "ogg", "opus", "m4a"])
def test_tracks_have_their_tags_a_cover_and_their_exact_length(suffix):
    write_side()
    Path("Side.CUE").write_bytes(CUE.replace("\n", "\r\n").encode("cp1252"))
    ffmpeg("-f", "lavfi", "-i", "color=red:16x16", "-frames:v", 1, "Folder.jpg")
    album = fix_file("side.wav", "album/", split=True, format=suffix, tags={"date": "1972"}, **QUICK)
    assert tracks_in("album/side") == [f"{name}.{suffix}" for name in CUE_NAMES]
    for path, number, title, length in zip(
        album.tracks, "123", ("Déjà Vu", "AC/DC?", "CON"), np.diff([*CUE_STARTS, len(side().audio)])
    ):
        stream, tags = probed(path)
        tags |= {name.lower(): value for name, value in stream.get("tags", {}).items()}  # as in Ogg
        assert (tags["title"], tags["album"], tags["date"], tags["track"][0]) == (title, "Three Tunes", "1972", number)
        assert tags["artist"] == ("A Guest" if number == "2" else "The Pluckers")
        assert ffmpeg("-i", path, "-map", "0:v", "-c", "copy", "-f", "mjpeg", "-") == Path("Folder.jpg").read_bytes()
        if suffix != "m4a":  # FFmpeg before 6.1 ignores the end of its edit list; tests/audio reads that
            assert len(heard(path, 1)) == pytest.approx(length * int(stream["sample_rate"]) / RATE, abs=4)


def test_one_gain_keeps_lossy_tracks_from_going_over():
    loud = np.clip(side().audio * np.where(np.arange(len(side().audio)) > 29 * RATE, 12, 1)[:, None], -0.99, 0.99)
    write("side.wav", loud, RATE)
    Path("side.cue").write_text(CUE)
    album = fix_file("side.wav", split=True, format="ogg", **QUICK)
    gain, audio = 10 ** (album.record.totals.gain_db / 20), joined(album.output)
    assert gain < 0.97 and np.abs(audio).max() <= 1 and audio.shape == loud.shape
    for track in (slice(each.start, each.stop) for each in side().tracks):
        assert audio[track].std() / loud[track].std() == pytest.approx(gain, rel=0.02)


def test_a_list_wins_over_a_named_sheet_and_that_over_one_beside_the_input():
    write_side()
    Path("side.txt").write_text("0.0\t0.0\tBeside\n")
    assert tracks_in(fix_file("side.wav", split=True, **QUICK).output) == ["01 Beside.wav"]
    Path("side.cue").write_text(CUE)
    assert starts(fix_file("side.wav", split=True, **QUICK)) == CUE_STARTS
    Path("labels").write_text(LABELS)
    assert tracks_in(fix_file("side.wav", tracks="labels", **QUICK).output) == ["01 One.wav", "02 Two.wav"]
    Path("side.gaps.yaml").write_text('tracks:\n  - {start: "0:06.0", title: First, number: 6}\n  - {start: 9}\n')
    result = fix_file("side.wav", tracks="labels", **QUICK)
    assert tracks_in(result.output) == ["06 First.wav", "07.wav"] and starts(result) == [0, 9 * RATE]
    assert "win over those in labels" in result.record.notes[0]


def test_labels_that_are_given_as_damage_are_not_taken_for_tracks():
    known = write_side()
    Path("side.txt").write_text("6.000\t6.001\t\n")
    assert known.has_breaks_at(starts(fix_file("side.wav", gaps="side.txt", split=True, **QUICK))[1:])


def test_labels_at_the_breaks_alone_leave_the_first_track_whole():
    write_side(lengths=(14, 10, 9))
    Path("side.txt").write_text("19.0\t19.0\t\n32.0\t32.0\t\n")
    assert tracks_in(fix_file("side.wav", split=True, **QUICK).output) == ["01.wav", "02.wav", "03.wav"]


def test_each_track_has_its_own_markers_and_time_of_day():
    audio, bext = side().audio, bytes(338) + struct.pack("<Q", 1000) + bytes(256)
    points = b"".join(struct.pack("<II4sIII", n, at, b"data", 0, 0, at) for n, at in ((1, 5 * RATE), (2, 25 * RATE)))
    extra = chunk(b"bext", bext), chunk(b"cue ", struct.pack("<I", 2) + points)
    Path("side.wav").write_bytes(riff(fmt(rate=RATE), *extra, chunk(b"data", pcm16(audio))))
    Path("side.txt").write_text(LABELS)
    for path, start in zip(fix_file("side.wav", split=True, **QUICK).tracks, (0, 20 * RATE), strict=True):
        chunks = dict(chunks_of(path))
        assert struct.unpack_from("<Q", chunks[b"bext"], 338) == (1000 + start,) and b"split" in chunks[b"bext"]
        assert struct.unpack("<I20xI", chunks[b"cue "]) == (1, 5 * RATE)


def test_a_nightly_run_keeps_the_tracks_in_step_and_touches_nothing_else():
    write_side("archive/lp/side.wav")
    sheet = Path("archive/lp/side.cue")
    sheet.write_text(CUE)
    nightly = "fix", "archive", "-o", "out", "--split", "--remove", "none", "--jobs", 1
    assert [*statuses(*nightly).values(), *statuses(*nightly).values()] == ["done", "current"]
    assert "1 output: 1 match" in run("verify", "out", "--inputs").stderr
    Path("out/lp/side/notes.txt").write_text("mine")
    Path("out/lp/side/03 CON.wav").write_bytes(b"tagged by hand")
    assert "03 CON.wav was altered" in run("verify", "out/lp/side", status=1).stderr
    sheet.write_text(CUE.replace("Déjà Vu", "One")[: CUE.index("  TRACK 03") - 4])
    line = json.loads(run(*nightly, "--json").stdout)
    assert (line["output"], line["tracks"][0]["output"]) == ("out/lp/side", "out/lp/side/01 One.wav")
    assert tracks_in("out/lp/side") == ["01 One.wav", "02 AC-DC.wav", "03 CON.wav", "notes.txt"]
    assert Path("out/lp/side/03 CON.wav").read_bytes() == b"tagged by hand"


def test_a_new_cover_or_a_lost_track_makes_it_due_and_an_unsplit_output_ignores_both():
    write_side()

    def status(**settings):
        return fix_file("side.wav", **QUICK, **settings).status

    assert status() == "done"
    Path("side.cue").write_text(CUE)
    Path("side.restored.wav.gaps.yaml").write_text("")
    assert [status(), status(), status(split=True), status(split=True)] == ["done", "current", "done", "current"]
    assert not Path("side.restored.wav").exists()
    Path("cover.png").write_bytes(b"\x89PNG\r\n")
    assert [status(split=True), status(split=True)] == ["done", "current"]
    Path("side.restored/03 CON.wav").unlink()
    assert [status(split=True), status()] == ["done", "done"] and not Path("side.restored").exists()


def test_a_folder_run_leaves_tracks_that_were_made_by_name_and_takes_none_for_an_input():
    write_side("archive/side.wav")
    Path("labels.txt").write_text(LABELS)
    fix_file("archive/side.wav", "archive/out/", tracks="labels.txt", **QUICK)
    nightly = "-o", "archive/out", "--split", "--remove", "none", "--jobs", 1
    assert list(statuses("fix", "archive", *nightly).values()) == ["kept"]
    found = "\n".join(map(str, Path("archive").rglob("*.wav"))).encode()
    assert run("fix", "--files-from", "-", "-n", "--json", "--remove", "none", input=found).stdout.count(b"\n") == 1


def test_no_track_appears_unless_all_can(monkeypatch):
    write_side()
    Path("side.cue").write_text(CUE)
    write("album/side/03 CON.wav", np.zeros(9))
    before = names()
    with pytest.raises(RestoreError, match=r"03 CON\.wav exists, and has no record"):
        fix_file("side.wav", "album/", split=True, **QUICK)
    seal = staging.Staged.seal

    def seal_until_full(file, name):
        if "02" in name:
            raise OSError(28, "No space left on device")
        return seal(file, name)

    monkeypatch.setattr(staging.Staged, "seal", seal_until_full)
    with pytest.raises(RestoreError, match="No space"):
        fix_file("side.wav", "album/", split=True, force=True, **QUICK)
    assert names() == before and len(read("album/side/03 CON.wav")) == 9


def test_what_cannot_be_split_is_refused():
    write_side()
    assert "a pipe cannot take" in run("fix", "side.wav", "-o", "-", "--split", status=2).stderr
    assert "cannot serve several" in run("fix", "side.wav", "b.wav", "--tracks", "x", status=2).stderr
    with pytest.raises(UsageError, match=r"missing\.cue is not a file"):
        fix_file("side.wav", tracks="missing.cue")
    Path("side.restored").write_text("mine")
    with pytest.raises(RestoreError, match="in the way of the folder of tracks"):
        fix_file("side.wav", split=True)


@pytest.mark.parametrize("frames", [0, 5, RATE, 3 * RATE])
def test_short_or_silent_audio_is_one_untrimmed_track(frames):
    write("side.wav", np.zeros(frames), RATE)
    result = fix_file("side.wav", trim=True, split=True, **QUICK)
    assert [len(read(path)) for path in result.tracks] == [frames]


def test_detect_lists_the_tracks_to_edit_and_feed_back():
    write_side()
    found = fix_file("side.wav", "found/", split=True, **QUICK)
    assert "3 tracks" in run("detect", "side.wav", "--split", "-o", "side.gaps.yaml", "--jobs", 1).stderr
    listed = Path("side.gaps.yaml")
    listed.write_text(listed.read_text().replace('title: ""', 'title: "One"', 1))
    named = fix_file("side.wav", "named/", split=True, **QUICK)
    assert starts(named) == starts(found) and tracks_in(named.output) == ["01 One.wav", "02.wav", "03.wav"]
    Path("labels.txt").write_bytes(run("detect", "side.wav", "--split", "--format", "audacity").stdout)
    listed.unlink()
    assert fix_file("side.wav", "labelled/", tracks="labels.txt", **QUICK).record.tracks == named.record.tracks


def test_an_album_that_was_stored_still_opens():
    shutil.copytree(ROOT / "tests" / "stored" / "tracks-1", ".", dirs_exist_ok=True)
    run("verify", "album", "--inputs")
    said = run("fix", "side.wav", "-o", "album", "--split", "--trim-to", "0.1-0.9", "--remove", "none").stderr
    assert "album/side/ (2 tracks) is up to date" in said and record("album/side.wav")["kept"] == [800, 7200]
    run("report", "album/side/02 Two.wav")
    assert "02 Two.wav: 0:00.500 to 0:00.900" in Path("album/side.wav.report.html").read_text()
