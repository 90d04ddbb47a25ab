"""Where --split finds the breaks, and what --trim keeps."""

import struct
from pathlib import Path

import numpy as np
import pytest

from restore_cli import UsageError, fix, fix_file
from tests.support import chunk, chunks_of, fmt, noise, pcm16, read, riff, run, write
from tests.tracks.support import RATE, Side, side, tune, write_side

QUICK = {"remove": "none", "jobs": 1}


def breaks_in(audio, rate=RATE):
    return [track.start for track in fix(audio, rate, split=True, **QUICK).tracks[1:]]


def breaks_by_sleeve(text, **settings):
    Path("sleeve.txt").write_text(text)
    result = fix_file("side.wav", tracks="sleeve.txt", **QUICK, **settings)
    return [track.start for track in result.record.tracks[1:]], result.record.notes


@pytest.mark.parametrize("pauses", [(1.5, 5), (2, 3.5)])
@pytest.mark.parametrize("hiss", [0, 0.002])
def test_each_break_is_found_within_its_pause(pauses, hiss):
    known = side(lengths=(30, 25, 30), pauses=pauses)
    assert known.has_breaks_at(breaks_in(known.audio + hiss * noise(known.audio.shape)))


def test_pauses_of_digital_silence_are_found_with_no_lead_in():
    audio = np.concatenate([tune(10, 0), np.zeros(2 * RATE), tune(10, 2)])
    assert Side(audio, [range(10 * RATE), range(12 * RATE, 22 * RATE)]).has_breaks_at(breaks_in(audio))


def test_blank_tape_and_a_turn_of_the_disc_are_one_break_each():
    known = side(lengths=(15, 15), pauses=(60,))
    (found,) = breaks_in(known.audio)
    assert 0 < known.tracks[1].start - found < 3 * RATE
    found = breaks_in(np.concatenate([side().audio] * 2))
    assert len(found) == 5 and 0 < len(side().audio) + side().tracks[0].start - found[2] < 3 * RATE


def test_a_quiet_passage_is_no_break():
    audio = side(lengths=(20, 8, 20), pauses=(0, 0), gains=(1, 0.05, 1)).audio
    result = fix(audio, RATE, split=True, **QUICK)
    assert result.tracks == [slice(0, len(audio))] and "left in one piece" in result.notes[0]


def test_a_sleeve_tells_a_rest_from_a_break():
    known = write_side(lengths=(12, 12, 20), pauses=(3, 2))
    ((found,), notes) = breaks_by_sleeve("A1. With a Rest 0:27\nA2. Last 0:20\n")
    assert known.tracks[1].stop <= found <= known.tracks[2].start and not notes
    ((faster,), _) = breaks_by_sleeve("With a Rest 0:14\nLast 0:10\n", speed=2)
    assert faster == found


def test_a_sleeve_places_a_break_where_one_track_runs_into_the_next():
    known = write_side(lengths=(30, 15), pauses=(2,))
    (joined, paused), (note,) = breaks_by_sleeve("One 0:10\nTwo 0:20\nThree 0:15\n")
    assert abs(joined - known.tracks[0].start - 10 * RATE) < 1.5 * RATE and known.has_breaks_at([paused])
    assert "there is no pause at 0:1" in note and "track 2" in note


def test_titles_alone_take_the_likeliest_pauses():
    assert write_side().has_breaks_at(breaks_by_sleeve("One\nTwo\nThree\n")[0])


@pytest.mark.parametrize(
    ("text", "words"),
    [("One 3:45\nTwo 4:00\n", "add up to 7:45, but the programme lasts 0:3"), ("x\n" * 12, "too few pauses")],
)
def test_the_sleeve_of_another_side_is_refused(text, words):
    write_side()
    with pytest.raises(UsageError, match=words):
        breaks_by_sleeve(text)


def test_trim_keeps_the_programme_bit_for_bit_and_loses_both_thuds():
    known = write_side()
    assert "trimmed to the input's 0:0" in run("fix", "side.wav", "--trim", "--remove", "none").stderr
    start, stop = fix_file("side.wav", trim=True, **QUICK).record.kept
    assert 1.5 * RATE < start < known.tracks[0].start - RATE // 10
    assert known.tracks[-1].stop + RATE // 10 < stop < known.tracks[-1].stop + 4 * RATE
    original, trimmed, fade = read("side.wav")[start:stop], read("side.restored.wav"), RATE // 20
    assert np.array_equal(trimmed[fade:-fade], original[fade:-fade]) and not trimmed[[0, -1]].any()
    assert np.abs(trimmed[: fade // 4]).max() < np.abs(original[:fade]).max() / 4


def test_trim_spares_a_line_up_tone_a_fade_in_and_a_decay():
    music = tune(20, 0) * 10 ** (np.interp(np.arange(20 * RATE) / RATE, [0, 4, 14, 20], [-45, 0, 0, -45]) / 20)
    tone = 0.1 * np.sin(np.arange(4 * RATE) * 2 * np.pi * 1000 / RATE)
    for wanted in (music, np.concatenate([tone, np.zeros(5 * RATE), music])):
        audio = np.pad(wanted, 10 * RATE) + 1e-3 * noise(len(wanted) + 20 * RATE)
        kept = fix(audio, RATE, trim=True, **QUICK).kept
        assert 4 * RATE < kept.start <= 10 * RATE and len(audio) - 10 * RATE <= kept.stop < len(audio) - 4 * RATE


def test_trim_spares_a_soft_noisy_opening():
    wanted = np.concatenate([2e-3 * noise(RATE * 3 // 2, seed=1), tune(12, 0)])
    audio = np.pad(wanted, 8 * RATE) + 1e-3 * noise(len(wanted) + 16 * RATE)
    assert 4 * RATE < fix(audio, RATE, trim=True, **QUICK).kept.start <= 8 * RATE


def test_trim_leaves_a_recording_whole_that_is_all_programme_or_none():
    for audio, reason in ((tune(8, 0), "reaches both ends"), (0.01 * noise(12 * RATE), "has no programme")):
        write("side.wav", audio, RATE)
        result = fix_file("side.wav", trim=True, **QUICK)
        assert result.output.read_bytes() == Path("side.wav").read_bytes() and reason in result.record.notes[0]


def test_a_keep_stretch_and_a_stated_stretch_overrule_what_is_found():
    audio = side().audio
    assert fix(audio, RATE, trim=True, keep=[(100, 200)], **QUICK).kept.start == 100
    assert fix(audio, RATE, trim=True, trim_to="5-99:00", **QUICK).kept == range(5 * RATE, len(audio))
    with pytest.raises(UsageError, match="leaves nothing of audio that ends at 0:46"):
        fix(audio, RATE, trim_to="50-60")


def test_noise_is_learned_from_the_lead_in_before_that_is_cut():
    audio = side().audio + 0.003 * noise(side().audio.shape)
    whole, trimmed = (fix(audio, RATE, remove="hiss", noise_from="1.5-3.5", trim=each, jobs=1) for each in (None, True))
    assert "hiss" in trimmed.totals.repairs
    assert np.array_equal(trimmed.audio[RATE:-RATE], whole.audio[trimmed.kept.start + RATE : trimmed.kept.stop - RATE])


def test_times_in_the_metadata_move_with_the_trimmed_audio():
    cue = chunk(b"cue ", struct.pack("<III4sIII", 1, 1, 9 * RATE, b"data", 0, 0, 9 * RATE))
    bext = chunk(b"bext", bytes(338) + struct.pack("<Q", 1000) + bytes(256))
    Path("side.wav").write_bytes(riff(fmt(rate=RATE), bext, cue, chunk(b"data", pcm16(side().audio))))
    result = fix_file("side.wav", trim=True, **QUICK)
    chunks, start = dict(chunks_of(result.output)), result.record.kept[0]
    assert struct.unpack_from("<Q", chunks[b"bext"], 338) == (1000 + start,)
    assert struct.unpack_from("<I", chunks[b"cue "], 24) == (9 * RATE - start,)
