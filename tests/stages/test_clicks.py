"""Clicks go, music stays, and a list of them gives the same audio as finding them."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from restore_cli import Gap, Settings, find_damage, fix
from restore_cli.dsp.band import Band
from restore_cli.engines import ENGINES
from restore_cli.stages.clicks.prediction import BACKWARD, FORWARD, SHARP
from restore_cli.stages.clicks.whitening import whiten
from tests.support import RATE, chord, noise, read, record, run, sdr, song, with_clicks, write


def gain_db(truth, worn, repaired):
    return sdr(truth, repaired) - sdr(truth, worn)


def covered(places, gaps, slack=0):
    return np.mean([any(gap.start - slack <= place < gap.end + slack for gap in gaps) for place in places])


def test_whitening_is_least_squares_prediction_both_ways():
    x = signal.lfilter([1], [1, -1.6, 0.8], np.random.default_rng(0).uniform(-1, 1, 1500))  # one frame, no outliers
    lagged = np.array([x[t - 24 : t][::-1] for t in range(24, len(x))])
    taps = np.append(1, -np.linalg.lstsq(lagged, x[24:])[0])
    forward, signals = np.convolve(x, taps, "valid"), whiten(x, np.zeros(len(x), bool), RATE, Band(RATE / 2, 0)).signals
    assert signals[FORWARD, 24:1500] == pytest.approx(forward, abs=1e-4)
    assert signals[BACKWARD, :1476] == pytest.approx(np.correlate(x, taps, "valid"), abs=1e-4)
    assert signals[SHARP, 24:1476] == pytest.approx(
        np.correlate(forward, taps, "valid") / np.linalg.norm(taps), abs=1e-4
    )


@pytest.mark.parametrize("rate", [22050, 44100, 96000, 192000])
def test_clicks_under_hiss_at_any_rate(rate):
    truth = song(rate)
    truth = truth + 5e-4 * noise(truth.shape)
    worn, places = with_clicks(truth, rate)
    found = find_damage(worn, rate)
    assert covered(places, found, 2) > 0.9 and len(found) < 1.1 * len(places)
    assert gain_db(truth, worn, fix(worn, rate).audio) > 12


@pytest.mark.parametrize("method", ENGINES)
def test_every_engine_repairs_clicks(method):
    truth = song()[:RATE]
    worn, _ = with_clicks(truth)
    assert gain_db(truth, worn, fix(worn, RATE, settings=Settings(method=method)).audio) > 12


def test_dense_crackle():
    truth = song() + 1e-3 * noise((4 * RATE, 1))
    worn, _ = with_clicks(truth, per_second=300, size=0.08)
    assert gain_db(truth, worn, fix(worn, RATE).audio) > 8


def test_a_smooth_tail_is_subtracted_where_a_gap_would_lose_the_music():
    truth = song() + 0.02 * signal.lfilter([0.3], [1, -0.7], noise((4 * RATE, 1)), axis=0)
    worn, time, spans = truth.copy(), np.arange(130), [(start, start + 130) for start in range(5000, 170_000, 5000)]
    for start, end in spans:
        worn[start:end, 0] += 0.12 * np.exp(-time / 20) * np.cos(time / 14)
    as_click, as_gap = (
        gain_db(truth, worn, fix(worn, RATE, gaps=spans, settings=Settings(kind=kind)).audio)
        for kind in ("click", "missing")
    )
    assert as_click > max(6, as_gap + 0.5)


def test_wrong_samples_at_the_ends_and_at_block_borders():
    truth = chord(13)
    worn, places = (
        truth.copy(),
        [1, 176_399, 176_400, 352_800, 2**19 - 1, 2**19, len(truth) - 2, *range(9000, len(truth), 9000)],
    )
    worn[places] += 0.3
    assert np.abs(fix(worn, RATE).audio - truth).max() < 0.05


def struck(decay_seconds, pitches, seed):
    """Hits in a small room, five a second."""
    generator, time = np.random.default_rng(seed), np.arange(RATE // 3) / RATE
    hit = (
        sum(np.sin(2 * np.pi * pitch * time) for pitch in pitches)
        * np.exp(-time / decay_seconds)
        * np.cos(1.5 * np.pi * time) ** 2
    )
    room = 0.02 * generator.standard_normal(len(time)) * np.exp(-time / 0.05)
    room[0] = 1
    hit = signal.fftconvolve(hit + generator.standard_normal(len(time)) * np.exp(-time / 0.001), room)
    beats = np.zeros(4 * RATE)
    beats[np.arange(1, 19) * RATE // 5] = generator.uniform(0.03, 0.1, 18)
    return signal.fftconvolve(beats, hit)[: len(beats)] + 1e-4 * generator.standard_normal(len(beats))


def brass():
    pulses = np.diff(np.floor(np.cumsum(140 + 2 * np.sin(np.arange(3 * RATE) / 1300)) / RATE), prepend=0)
    return signal.lfilter([0.2], [1, -1.5, 0.7], pulses) + 1e-4 * noise(len(pulses))


def bass_drum():
    time = np.arange(RATE // 2) / RATE
    hit = np.sin(2 * np.pi * np.cumsum(50 + 90 * np.exp(-time / 0.03)) / RATE) * np.exp(-time / 0.08)
    return np.tile(0.5 * hit + 0.05 * noise(len(time)) * np.exp(-time / 0.004), 8) + 0.3 * song()[:, 0]


@pytest.mark.parametrize(
    "music",
    [song(), struck(0.006, (1900, 2700, 5100), 1), struck(0.3, (2093, 5770), 2), brass(), bass_drum()],
    ids=["plucks", "castanets", "glockenspiel", "brass", "bass drum"],
)
def test_clean_music_comes_back_bit_for_bit(music):
    assert np.array_equal(fix(music, RATE).audio, music)


def test_faint_ticks_do_not_make_attacks_suspect():
    truth = struck(0.006, (1900, 2700, 5100), 1)[:, None] + 0.3 * song()
    worn, _ = with_clicks(truth, per_second=10, size=0.01)
    assert gain_db(truth, worn, fix(worn, RATE).audio) > 0


def test_clipped_corners_are_not_clicks_but_clipped_clicks_are():
    truth = song() + 5e-4 * noise((4 * RATE, 1))
    ceiling = np.quantile(np.abs(truth), 0.97)
    assert not find_damage(truth.clip(-ceiling, ceiling), RATE)
    worn = truth.copy()
    for start in range(5000, len(worn) - 100, 8000):
        worn[start : start + 14, 0] += 3 * np.hanning(14)
    assert gain_db(truth, worn.clip(-1, 1), fix(worn.clip(-1, 1), RATE).audio) > 20


def test_sensitivity_finds_more_or_fewer():
    worn, _ = with_clicks(song() + 2e-3 * noise((4 * RATE, 1)), per_second=20, size=0.02)
    few, some, many = (len(find_damage(worn, RATE, settings=Settings(sensitivity=value))) for value in (0, 0.5, 1))
    assert few < some < many


def test_stereo():
    truth = np.tile(song(), 2)
    worn, _ = with_clicks(truth)
    both = fix(worn, RATE).audio
    assert np.array_equal(both[:, 0], both[:, 1])
    worn[:, 1] = truth[:, 1]
    one = fix(worn, RATE).audio
    assert np.array_equal(one[:, 1], truth[:, 1]) and gain_db(truth, worn, one) > 12


def test_a_thump_loses_its_break_and_its_tail():
    truth, time = song(), np.arange(RATE // 5) / RATE
    worn = truth.copy()
    for start in (30_000, 64_000, 98_000):
        worn[start : start + len(time), 0] += (
            0.4 * np.exp(-time / 0.035) * np.sin(2 * np.pi * np.cumsum(22 + 50 * np.exp(-time / 0.02)) / RATE)
        )
        worn[start : start + 60] += 0.3 * noise((60, 1), start)
    result = fix(worn, RATE)
    assert result.totals.repairs["thump"] == 3 and gain_db(truth, worn, result.audio) > 15


def test_only_the_wrong_samples_of_a_digital_error_are_changed():
    truth, generator = song()[:, :1], np.random.default_rng(1)
    worn = truth.copy()
    for length, start in enumerate(range(9000, 120_000, 11_000), 1):
        worn[start : start + length, 0] += generator.uniform(0.3, 0.6, length) * generator.choice([-1, 1], length)
    spans = [Gap(start - 15, start + 30, kind="click") for start in range(9000, 120_000, 11_000)]
    assert np.array_equal(fix(worn, RATE, gaps=spans).audio != worn, truth != worn)


def drum_hits(seed):
    """Out of digital silence, as a sequencer plays them."""
    time, audio = np.arange(RATE // 2)[:, None] / RATE, np.zeros((3 * RATE, 1))
    for index, start in enumerate((20_000, 60_000, 100_000)):
        body = np.sin(2 * np.pi * (60 + 400 * index + 20 * seed) * time) * np.exp(-time / 0.06)
        rattle = noise(time.shape, seed + index) * (np.exp(-time / 0.0005) + 0.003 * np.exp(-time / 0.1))
        audio[start : start + len(time)] = np.round(0.3 * (body + rattle) * 2**15) / 2**15
    return audio


@pytest.mark.parametrize("seed", range(3))
def test_a_drum_out_of_silence_is_no_crack(seed):
    assert np.array_equal(fix(drum_hits(seed), RATE).audio, drum_hits(seed))


@pytest.mark.parametrize("seed", range(3))
def test_a_thump_listed_in_silence_makes_no_new_peak(seed):
    thumps = [Gap(start - 20, start + 9000, kind="thump") for start in (20_000, 60_000, 100_000)]
    assert np.abs(fix(drum_hits(seed), RATE, gaps=thumps).audio).max() <= 1.5 * np.abs(drum_hits(seed)).max()


def test_crackle_of_any_length_can_be_listed():
    truth = chord()
    worn, _ = with_clicks(truth, per_second=200, size=0.05)
    result = fix(worn, RATE, gaps=[Gap(0, RATE, kind="click")])
    assert not result.left_alone and gain_db(truth, worn, result.audio) > 8


def test_the_list_can_be_fed_back_and_edited():
    worn, places = with_clicks(np.hstack([song(), song()[::-1]]), per_second=4)
    before = write("side.wav", worn)
    assert re.search(r"repaired \d+ clicks", run("fix", "side.wav", "-o", "auto.wav").stderr)
    run("detect", "side.wav", "-o", "list.yaml")
    assert "may hold your edits" in run("detect", "side.wav", "-o", "list.yaml", status=1).stderr
    text = Path("list.yaml").read_text()
    assert text.count("kind: click, confidence: ") == record("auto.wav")["totals"]["repairs"]["click"]
    run("fix", "side.wav", "--gaps", "list.yaml", "-o", "listed.wav")
    assert Path("listed.wav").read_bytes() == Path("auto.wav").read_bytes()

    Path("list.yaml").write_text(text + f"  - [{places[5]}, {places[5] + 1}]\n")  # under keep
    run("fix", "side.wav", "--gaps", "list.yaml", "-o", "listed.wav")
    near = slice(places[5] - 100, places[5] + 200)
    assert np.array_equal(read("listed.wav")[near], before[near]) and not np.array_equal(
        read("auto.wav")[near], before[near]
    )
    far = np.abs(np.arange(len(before)) - places[5]) > RATE // 3
    assert np.array_equal(read("listed.wav")[far], read("auto.wav")[far])

    labels = run("detect", "side.wav", "--format", "audacity").stdout.decode().splitlines()
    assert len(labels) >= len(places) and all(re.fullmatch(r"\d\.\d{6}\t\d\.\d{6}\tclick", line) for line in labels)


def test_a_point_marker_finds_its_click():
    worn, places = with_clicks(song(), per_second=1)
    before = write("side.wav", worn)
    Path("marks.txt").write_text(f"{places[1] / RATE + 0.004:.6f}\t{places[1] / RATE + 0.004:.6f}\ttick\n")
    run("fix", "side.wav", "--gaps", "marks.txt")
    after, near = read("side.restored.wav"), slice(places[1] - 200, places[1] + 400)
    assert gain_db(song()[near], before[near], after[near]) > 12
    assert np.array_equal(np.delete(after, near, 0), np.delete(before, near, 0))
