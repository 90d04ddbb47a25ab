"""Bursts and slow thumps are found and repaired about as well as when listed; drums, claps and synthesisers stay."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from benchmarks import sudden
from restore_cli import Gap, find_damage, fix
from restore_cli.analysis.events import among_others
from restore_cli.damage.spans import make_spans
from restore_cli.stages.clicks import BURST
from restore_cli.stages.clicks.bursts import NOISE_ORDER, _noise_precision
from restore_cli.stages.clicks.thumps import lengthened, tails_after
from restore_cli.streaming.source import ArraySource
from tests.support import RATE, chord, noise, read, run, sdr, song, write


def gain_db(truth, damaged, repaired):
    return sdr(truth, repaired) - sdr(truth, damaged)


def music(seed, rate):
    audio = song(rate)[: 3 * rate] if seed % 2 else chord(3, rate, 1 + seed // 2 % 2, seed, 1e-3)
    return 0.05 * audio / audio.std()


def kinds(audio, rate=RATE):
    return [gap.kind for gap in find_damage(audio, rate)]


@pytest.mark.parametrize("seed", range(9))
def test_bursts_of_any_length_level_and_manner(seed):
    generator = np.random.default_rng(seed)
    rate, seconds = int(generator.choice([22_050, 44_100, 48_000, 96_000])), (0.012, 0.04, 0.1)[seed // 3]
    truth = music(seed, rate)
    starts = sudden.uneven_places(generator, len(truth), rate, 0.9)
    lengths, manner = np.full(len(starts), int(seconds * rate)), sudden.BURST_MANNERS[seed % 3]
    damaged = sudden.with_bursts(generator, truth, rate, starts, lengths, manner, generator.uniform(10, 18))
    listed = fix(damaged, rate, gaps=[(start, start + lengths[0]) for start in starts.tolist()]).audio
    found = gain_db(truth, damaged, fix(damaged, rate).audio)
    assert found > max(8, min(25, gain_db(truth, damaged, listed) - 6))


@pytest.mark.parametrize(("is_music_under", "kind"), [(True, "static"), (False, "burst")])
def test_a_burst_is_subtracted_only_if_the_music_goes_on_under_it(is_music_under, kind):
    truth = music(0, RATE)
    damaged = truth.copy()
    for start in (30_000, 71_000, 100_000):
        part = damaged[start : start + 2600]
        part[:] = part * is_music_under + 0.12 * noise(part.shape, start)
    assert [each for each in kinds(damaged) if each != "click"] == [kind] * 3
    assert gain_db(truth, damaged, fix(damaged, RATE).audio) > 18


def test_a_stroke_just_before_a_burst_is_kept():
    truth = music(0, RATE)
    damaged = truth.copy()
    for start in (30_000, 71_000, 100_000):
        truth[start - 1000 : start + 500] += 0.03 * noise((1500, 1), start)
        damaged[start - 1000 : start] = truth[start - 1000 : start]
        damaged[start : start + 900] = 0.4 * noise((900, 1), start + 1)
    out = fix(damaged, RATE).audio
    assert gain_db(truth, damaged, out) > 14 and np.array_equal(out[70_200:70_900], damaged[70_200:70_900])


def test_a_bang_that_is_listed_as_a_click_is_repaired_as_well_as_a_gap():
    truth = music(1, RATE)
    damaged = truth.copy()
    damaged[50_000:50_441] += 0.3 * noise((441, 1))
    as_click, as_gap = (
        fix(damaged, RATE, gaps=[Gap(50_000, 50_441, kind=kind)]).audio for kind in ("click", "missing")
    )
    assert gain_db(truth, damaged, as_click) > gain_db(truth, damaged, as_gap) - 3


def test_the_precision_of_static_whitens_it():
    x = np.pad(signal.lfilter([1], [1, -0.8], noise(2000)) * np.geomspace(1, 0.1, 2000), 2000)
    bands, static = _noise_precision(x, RATE), x[2000:4000]
    energy = sum(
        (2 - (lag == 0)) * bands[lag:, lag] @ (static[lag:] * static[: 2000 - lag]) for lag in range(NOISE_ORDER + 1)
    )
    assert energy / 2000 == pytest.approx(1, abs=0.1)


def test_what_comes_round_with_the_disc_is_told_from_chance():
    turning = np.arange(6) * 60 / 78.26
    starts = np.sort(np.append(turning, [0.31, 2.02])) * RATE
    turns = among_others(make_spans(starts, starts + 400, 0, BURST), np.zeros(8), RATE)["turns"]
    assert turns.tolist() == [4, 0, 5, 5, 0, 5, 5, 4]


def test_a_bass_note_after_a_short_thump_does_not_lengthen_it():
    time = np.arange(2 * RATE)[:, None] / RATE
    audio = 0.2 * np.exp(-time / 0.008) + 0.2 * np.sin(2 * np.pi * 41 * time) * (time > 0.08)
    source = ArraySource(np.pad(audio, ((RATE, 0), (0, 0))), RATE)
    tails = tails_after(make_spans([RATE], RATE + 50, 0, BURST), source)
    assert lengthened(tails, source)["end"] == tails["end"]


@pytest.mark.parametrize("seed", range(6))
def test_slow_thumps_lose_their_whole_tails(seed):
    generator = np.random.default_rng(seed)
    rate, decay_seconds = int(generator.choice([22_050, 44_100, 96_000])), (0.03, 0.06, 0.15)[seed % 3]
    truth = music(seed, rate)
    starts = np.array([int(0.4 * rate), int(1.7 * rate)])
    damaged = sudden.with_slow_thumps(generator, truth, rate, starts, decay_seconds, generator.uniform(16, 22))
    assert gain_db(truth, damaged, fix(damaged, rate).audio) > 15


def stroke(name, seed):
    time = np.arange(RATE // 4) / RATE
    hiss = noise(len(time), seed)
    if name == "kick":
        return np.sin(2 * np.pi * np.cumsum(48 + 110 * np.exp(-time / 0.02)) / RATE) * np.exp(-time / 0.05)
    if name == "snare":
        return (hiss / 3 + np.sin(2 * np.pi * 190 * time) / 2) * np.exp(-time / 0.035)
    if name == "clap":
        band = signal.sosfilt(signal.butter(2, [800, 3000], "band", fs=RATE, output="sos"), hiss)
        return band * np.exp(-np.where(time < 0.02, time % 0.01 / 0.003, (time - 0.02) / 0.03))
    return signal.square(2 * np.pi * 440 * time) * (time < 0.05) / 2


@pytest.mark.parametrize("name", ["kick", "snare", "clap", "beep"])
def test_percussion_in_time_with_a_78_is_no_damage(name):
    audio = music(2, RATE)
    for index, start in enumerate(range(9000, 120_000, round(RATE * 30 / 78))):
        audio[start : start + RATE // 4] += 0.4 * stroke(name, index)[:, None]
    assert not {"burst", "static", "thump"} & set(kinds(audio))


def test_the_command_shows_bursts_and_their_list_gives_the_same_audio():
    truth, generator = music(1, RATE), np.random.default_rng(0)
    write(
        "dat.wav", sudden.with_bursts(generator, truth, RATE, np.array([40_000, 91_000]), np.full(2, 1323), "data", 14)
    )
    assert json.loads(run("survey", "dat.wav", "--json").stdout)["found"][0] == "clicks"
    run("detect", "dat.wav", "-o", "list.yaml")
    assert Path("list.yaml").read_text().count("kind: burst") == 2
    assert "2 bursts" in run("fix", "dat.wav", "-o", "found.wav").stderr
    run("fix", "dat.wav", "--gaps", "list.yaml", "-o", "listed.wav")
    assert np.array_equal(read("found.wav"), read("listed.wav"))
    assert gain_db(truth, read("dat.wav"), read("found.wav")) > 14
