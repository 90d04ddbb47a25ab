"""Analogue dropouts, and clean audio that only looks as if it had dropouts."""

from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from benchmarks.machines import lift
from restore_cli import Settings, find_damage, fix
from tests.support import RATE, chord, cut, noise, read, record, run, sdr, song, write

DROPOUTS = Settings(remove="dropouts")
DIPS = [(0.5, 0.56), (1.2, 1.3), (1.9, 1.94), (2.5, 2.58)]  # seconds


def tape(seconds=3, rate=RATE):
    return chord(seconds, rate, floor=2e-3)


def lifted(audio, rate=RATE, dips=DIPS):
    """Each dip loses 7 dB at its deepest, and 3 dB more for every kilohertz."""
    transform = signal.ShortTimeFFT(signal.get_window("hann", 4 * (rate // 1000)), rate // 1000, rate)
    times = transform.t(len(audio))
    depth = sum(np.sin(np.pi * np.clip((times - start) / (end - start), 0, 1)) ** 2 for start, end in dips)
    gains = 10 ** (-np.outer(7 + 0.003 * transform.f, depth) / 20)
    return transform.istft(transform.stft(audio.T) * gains, k1=len(audio)).T + 1e-4 * noise(audio.shape, 1)


@pytest.mark.parametrize("rate", [8000, 44100, 192_000])
def test_dips_are_found_and_raised(rate):
    truth = tape(rate=rate)
    worn = lifted(truth, rate)
    found = find_damage(worn, rate, settings=DROPOUTS)
    assert [gap.kind for gap in found] == ["dip"] * len(DIPS)
    assert all(gap.start < rate * np.mean(dip) < gap.end for gap, dip in zip(found, DIPS))
    out = fix(worn, rate, settings=DROPOUTS).audio
    assert sdr(truth, out) > sdr(truth, worn) + 5
    spans = [(gap.start, gap.end) for gap in found]
    assert np.array_equal(cut(out, spans), cut(worn, spans))


def worn_music(seed):
    """Its rate, the truth, and the truth with dips. Half lose only their treble. The hiss is faint."""
    generator, rate = np.random.default_rng(seed), (44_100, 16_000, 48_000)[seed % 3]
    frames = round(generator.uniform(3, 6) * rate)
    music = chord(6, rate, seed=seed, floor=0) if seed % 4 == 3 else np.tile(song(rate), (2, 1))[seed * 999 :]
    music = music[:frames, 0] * generator.uniform(0.1, 1)
    truth = music + music.std() * 10 ** (-generator.uniform(40, 60) / 20) * noise(frames, seed)
    return rate, music, truth, *lift(truth, rate, generator, is_even=seed % 2 == 0)


@pytest.mark.parametrize("seed", range(8))
def test_a_worn_tape_gains_and_hardly_a_dip_loses(seed):
    rate, _, truth, worn, spans = worn_music(seed)
    worn, truth = write("reel.wav", worn, rate, "FLOAT"), truth[:, None]
    Path("dips.yaml").write_text("".join(f"- {{start: {a} samples, end: {b} samples, kind: dip}}\n" for a, b in spans))
    run("fix", "reel.wav", "--gaps", "dips.yaml")
    out = read("reel.restored.wav")
    assert sum(sdr(truth[a:b], out[a:b]) < sdr(truth[a:b], worn[a:b]) - 0.5 for a, b in spans) <= 1
    assert sdr(truth, out) > sdr(truth, worn) + 0.5


@pytest.mark.parametrize("seed", range(6))
def test_dips_are_found_in_faint_hiss_beside_an_intact_channel(seed):
    rate, music, truth, worn, _ = worn_music(seed)
    intact = music + (truth - music)[::-1]
    out = fix(np.c_[worn, intact], rate, settings=DROPOUTS).audio
    assert sdr(truth, out[:, 0]) > sdr(truth, worn) + 3 and np.array_equal(out[:, 1], intact)


def test_the_list_from_detect_gives_the_same_audio_with_any_jobs():
    truth = tape(6, 16_000)
    worn = write("reel.wav", np.hstack([lifted(truth, 16_000, [*DIPS, (4.06, 4.14)]), truth]), 16_000)
    run("detect", "reel.wav", "--remove", "dropouts", "-o", "found.yaml")
    run("fix", "reel.wav", "--gaps", "found.yaml", "--jobs", 3, "-o", "listed.wav")
    assert np.abs(read("listed.wav") - fix(worn, 16_000, settings=DROPOUTS, jobs=1).audio).max() <= 2.0**-15
    assert record("listed.wav")["totals"]["repairs"] == {"dip": 5}
    assert np.array_equal(read("listed.wav")[:, 1], worn[:, 1])


def test_a_listed_dip_is_raised_unless_it_is_too_long():
    truth = tape(5, 16_000)
    worn = write("reel.wav", lifted(truth, 16_000, [(0.8, 1.2)]), 16_000)
    Path("dips.yaml").write_text("- {start: 0.75, end: 1.25, kind: dip}\n- {start: 2.1, end: 4.5, kind: dip}\n")
    assert "over 2 s" in run("fix", "reel.wav", "--gaps", "dips.yaml", "-o", "out.wav", status=1).stderr
    assert sdr(truth, read("out.wav")) > sdr(truth, worn) + 3
    assert np.array_equal(read("out.wav")[20_000:], worn[20_000:])


def bowed(time):
    """A melody whose level sinks by 14 dB for 70 ms at each change of bow."""
    hertz = 220 * 2 ** (np.array([0, 2, 2, 5, 4, 7])[(time / 0.6).astype(int) % 6] / 12)
    level = 1 - 0.8 * np.exp(-((((time + 0.3) % 0.6 - 0.3) / 0.035) ** 4))
    turns = 2 * np.pi * np.cumsum(hertz, axis=0) / RATE
    return level * (sum(0.1 / k * np.sin(k * turns) for k in range(1, 30)) + 1e-3 * noise(time.shape))


@pytest.mark.parametrize("playing", ["staccato", "gate", "tremolo", "song", "legato"])
def test_dips_that_are_played_are_left(playing):
    time = np.arange(3 * RATE)[:, None] / RATE
    notes = np.interp(time % 0.3, [0, 0.005, 0.22, 0.25], [0, 1, 1, 0])
    audio = {
        "staccato": lambda: chord(3, floor=0) * notes + 5e-4 * noise(time.shape),
        "gate": lambda: tape() * (0.03 + notes),
        "tremolo": lambda: tape() * (1.1 + np.sin(2 * np.pi * 6 * time)),
        "song": song,
        "legato": lambda: bowed(time),
    }[playing]()
    assert find_damage(audio, RATE, settings=DROPOUTS) == []


@pytest.mark.parametrize("subtype", ["ULAW", "ALAW", "MS_ADPCM", "IMA_ADPCM"])
def test_coarse_steps_are_no_dropouts_but_a_hole_among_them_is(subtype):
    audio = write("coded.wav", chord(2), RATE, subtype)[: 2 * RATE]
    assert find_damage(audio, RATE, settings=DROPOUTS) == []
    loud = write("loud.wav", 2 * chord(2), RATE, subtype)[: 2 * RATE]  # a hole must be well beyond the steps
    found = find_damage(cut(loud, [(30_000, 30_200)]), RATE, settings=DROPOUTS)
    assert [gap[:2] for gap in found] == [(30_000, 30_200)]


def crackle(frames):
    """Close ticks of many sizes, which cease now and then."""
    time = np.arange(frames) / RATE
    is_tick = (np.arange(frames) % 330 == 0) & (time % 0.7 > 0.04)
    return (0.1 * is_tick * (1 + 0.2 * noise(frames)))[:, None]


def test_a_lull_in_crackle_is_no_dropout_but_a_deep_dip_in_it_is():
    disc = chord(3, floor=1e-3) + crackle(3 * RATE)
    before = write("disc.wav", disc)
    run("fix", "disc.wav", "--remove", "dropouts")
    assert np.array_equal(read("disc.restored.wav"), before)
    assert len(find_damage(lifted(tape() + crackle(3 * RATE) / 3), RATE, settings=DROPOUTS)) >= 3
