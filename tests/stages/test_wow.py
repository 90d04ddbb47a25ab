"""Wow and flutter: undone where the machine made them, and left where the music did."""

import json
import re
import struct
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from restore_cli import Settings, find_damage, fix
from restore_cli.dsp.interpolation import sample_at
from tests.support import chunk, chunks_of, fmt, noise, pcm16, read, record, riff, run, sdr, with_clicks, write

RATE = 12_000
WOW = Settings(remove="wow")


def times(seconds):
    return np.arange(round(seconds * RATE)) / RATE


def wobbling(time, *modulations):
    """What the clock of a machine with these depths and rates shows."""
    return time + sum(
        depth * np.sin(2 * np.pi * hertz * time + 1) / (2 * np.pi * hertz) for depth, hertz in modulations
    )


def tune(clock, voices=2, seed=0, pitch_clock=None):
    """Plucked notes of uneven lengths, as they sound at the times in `clock`."""
    generator, audio = np.random.default_rng(seed), 1e-4 * noise(len(clock), seed)
    for _ in range(voices):
        starts = np.cumsum([-0.1, *generator.uniform(0.4, 1.1, 400)])
        note = np.searchsorted(starts, clock) - 1
        since, hertz = clock - starts[note], 220 * 2 ** (generator.integers(-5, 15, 401) / 12)[note]
        phase = 2 * np.pi * hertz * (clock if pitch_clock is None else pitch_clock)
        level = np.exp(-2 * since) * np.minimum(1, 50 * np.minimum(since, starts[note + 1] - clock))
        audio += 0.08 * level * sum(np.sin(number * phase) / number for number in range(1, 5))
    return audio


def pitch_gain(truth, before, after):
    truth, before, after = (np.abs(signal.stft(x.ravel(), nperseg=2048)[2]) for x in (truth, before, after))
    return sdr(truth, after) - sdr(truth, before)


def wander(tone):
    return np.diff(np.unwrap(np.angle(signal.hilbert(tone)))[RATE // 2 : -RATE // 2 : 60]).std()


def test_audio_is_read_between_its_samples():
    frames, positions = np.arange(400), np.linspace(40, 350, 777)
    for cycles in (0.01, 0.2, 0.44):
        tone = np.sin(2 * np.pi * cycles * frames)[None]
        assert sdr(np.sin(2 * np.pi * cycles * positions), sample_at(tone, positions)[0]) > 90
        assert np.array_equal(sample_at(tone, np.arange(40.0, 350))[0], tone[0, 40:350])


@pytest.mark.parametrize(
    "modulations",
    [[(0.006, 0.555), (0.001, 1.11)], [(0.002, 1.3)], [(0.02, 1.3)], [(0.004, 2.3), (0.0015, 6.4)]],
    ids=["off centre", "slight", "warped", "tape"],
)
def test_wow_is_measured_in_the_music_and_undone(modulations):
    time = times(14)
    played = tune(wobbling(time, *modulations))
    result = fix(played, RATE, settings=WOW)
    assert pitch_gain(tune(time), played, result.audio) > 15
    assert result.totals.wow_hz == pytest.approx(modulations[0][1], rel=0.02)
    assert result.totals.wow_percent == pytest.approx(
        100 * np.linalg.norm([depth for depth, _ in modulations]), rel=0.1
    )


def test_clicks_and_the_transfer_s_own_hum_do_not_hide_it():
    time = times(14)
    hum = sum(0.01 / number * np.sin(2 * np.pi * 50 * number * time) for number in range(1, 9))
    worn, _ = with_clicks((tune(wobbling(time, (0.005, 0.75))) + hum)[:, None], RATE)
    totals = fix(worn * [1, -1], RATE, settings=WOW).totals
    assert (totals.wow_percent, totals.wow_hz) == pytest.approx((0.5, 0.75), rel=0.1)


def test_recorded_hum_is_a_pilot_where_nothing_else_has_a_pitch():
    time = times(14)
    clock = wobbling(time, (0.005, 5.2))
    hum = sum(0.02 / number * np.sin(2 * np.pi * 60 * number * clock) for number in range(1, 9))
    totals = fix(
        hum + 0.02 * noise(len(time)) * (np.sin(time**1.5) > 0.3) + 1e-4 * noise(len(time), 1), RATE, settings=WOW
    ).totals
    assert (totals.wow_percent, totals.wow_hz) == pytest.approx((0.5, 5.2), rel=0.1)


def test_a_test_tone_is_steadied_whatever_the_curve():
    time = times(5)
    drift = signal.sosfilt(signal.butter(2, [0.5, 30], "bandpass", fs=RATE, output="sos"), noise(len(time)))
    tone = 0.3 * np.sin(2 * np.pi * 3150 * (time + np.cumsum(0.002 * drift / drift.std()) / RATE))
    assert wander(fix(tone + 1e-3 * noise(len(time), 1), RATE, settings=WOW).audio) < wander(tone) / 10


STEADY = {
    "notes": tune,
    "vibrato in every voice": lambda time: tune(time, pitch_clock=wobbling(time, (0.004, 5.5))),
    "tremolo": lambda time: tune(time) * (1 + 0.5 * np.sin(2 * np.pi * 1.3 * time)),
    "an oscillator on some voices": lambda time: tune(time, 2, 1, wobbling(time, (0.005, 0.8))) + tune(time, 1),
    "a rotating speaker": lambda time: tune(wobbling(time, (0.003, 0.8))) * (1 + 0.5 * np.sin(1.6 * np.pi * time)),
    "one swaying note": lambda time: sum(0.1 * np.sin(2000 * n * wobbling(time, (0.005, 1))) for n in range(1, 6)),
    "a whistle": lambda time: 0.2 * np.sin(2 * np.pi * 1320 * wobbling(time, (0.01, 5.8))),
    "a steady tone": lambda time: 0.2 * np.sin(2 * np.pi * 3150 * time) + 0.01 * noise(len(time)),
    "two tones beating": lambda time: 0.2 * np.sin(2 * np.pi * 440 * time) + 0.05 * np.sin(2 * np.pi * 442 * time),
    "a drum loop": lambda time: 0.3 * np.exp(-6 * (time % 0.5)) * np.sin(900 * np.log1p(time % 0.5 / 9) * 9),
    "noise": lambda time: 0.1 * noise(len(time)),
    "silence": np.zeros_like,
    "a moment": lambda time: tune(time[:99]),
}


@pytest.mark.parametrize("name", STEADY)
def test_steady_recordings_come_back_bit_for_bit(name):
    audio = STEADY[name](times(14))
    result = fix(audio, RATE, settings=WOW)
    assert np.array_equal(result.audio, audio) and not result.totals.repairs


def test_blocks_join_up_whatever_the_jobs_and_a_found_list_gives_the_same_audio():
    time = times(40)
    played = tune(wobbling(time, (0.005, 0.56)))
    found = fix(played, RATE, settings=WOW, jobs=1).audio
    listed = fix(played, RATE, gaps=find_damage(played, RATE, settings=WOW), keep=[(0, len(time))], jobs=3).audio
    assert np.array_equal(found, listed)
    border = slice(17 * RATE, 23 * RATE)
    assert pitch_gain(*(x[border] for x in (tune(time), played, found))) > 20


def test_the_command_records_it_moves_cue_points_and_draws_the_curve():
    time = times(14)
    clock, cue = wobbling(time, (0.008, 0.555)), round(7.37 * RATE)
    point = struct.pack("<III4sIII", 1, 1, cue, b"data", 0, 0, cue)
    Path("a.wav").write_bytes(riff(fmt(rate=RATE), chunk(b"data", pcm16(tune(clock))), chunk(b"cue ", point)))
    assert re.search(r"wow of 0\.[78]\d% at 0\.5\d Hz", run("fix", "a.wav", "--remove", "wow", "--dry-run").stderr)
    run("fix", "a.wav", "-o", "b.wav", "--remove", "wow")
    assert record("b.wav")["totals"]["wow_percent"] == pytest.approx(0.8, rel=0.05)
    assert len(read("b.wav")) == len(time)
    moved = struct.unpack("<I", dict(chunks_of("b.wav"))[b"cue "][-4:])[0]
    assert abs(moved - cue) > 20 and abs(moved - clock[cue] * RATE) < 2
    run("report", "b.wav")
    assert "Wow: the error in speed" in next(Path().glob("*.html")).read_text()


def soloist(time, seed):
    """One note at a time, in a pitch that wanders by a few cents."""
    wander = signal.sosfilt(signal.butter(2, [0.2, 1.5], "band", fs=RATE, output="sos"), noise(len(time), seed))
    return tune(time + np.cumsum(0.001 * wander / wander.std()) / RATE, 1, seed)


def test_a_soloist_s_intonation_is_no_wow():
    for seed in range(4):
        write(f"in/{seed}.wav", soloist(times(14), seed), RATE)
    run("fix", "in", "-o", "out", "--remove", "wow", "--jobs", "1")
    assert all(np.array_equal(read(path), read(Path("out", path.name))) for path in Path("in").iterdir())


def test_a_soloist_s_wow_is_found():
    totals = fix(soloist(wobbling(times(14), (0.008, 1.3)), 0), RATE, settings=WOW).totals
    assert (totals.wow_percent, totals.wow_hz) == pytest.approx((0.8, 1.3), rel=0.1)


def test_slight_wow_shows_in_a_few_seconds_of_several_voices():
    totals = fix(tune(wobbling(times(5), (0.001, 2.4)), voices=4), RATE, settings=WOW).totals
    assert (totals.wow_percent, totals.wow_hz) == pytest.approx((0.1, 2.4), rel=0.15)


def test_pilot_pulses_show_the_wow_and_are_no_hum():
    turns = 2 * np.pi * 100 * wobbling(times(5), (0.001, 2.4))
    write("a.wav", 0.005 * sum(np.cos(k * turns) for k in range(1, 50)) + 1e-5 * noise(len(turns)), RATE)
    totals = json.loads(run("fix", "a.wav", "--remove", "hum,wow", "--json").stdout)["totals"]
    assert "hum" not in totals["repairs"] and totals["wow_hz"] == pytest.approx(2.4, abs=0.05)


def test_corrupt_samples_stay_in_a_channel_that_is_left_out():
    tone = 0.3 * np.sin(2 * np.pi * 3150 * wobbling(times(4), (0.003, 1)))
    audio = np.column_stack([tone, tone])
    audio[[5, 900], 0] = np.nan, np.inf
    before = write("a.wav", audio, RATE, "FLOAT")
    run("fix", "a.wav", "--remove", "wow", "--channels", "2")
    after = read("a.restored.wav")
    assert np.array_equal(after[:, 0], before[:, 0], equal_nan=True) and not np.array_equal(after[:, 1], before[:, 1])
    run("fix", "a.wav", "--remove", "wow", "--channels", "2", "--bits", "16", "-o", "b.wav")
    assert not read("b.wav")[[5, 900], 0].any()
