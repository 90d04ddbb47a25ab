"""Texture, which keeps the music's level in a gap that cannot be predicted; and long gaps."""

from itertools import combinations

import numpy as np
import pytest
from scipy import signal

from restore_cli import fix
from restore_cli.engines import ENGINES
from restore_cli.records.repairs import read_rows
from tests.support import chord, cut, noise, read, record, run, sdr, write, write_gaps

RATE = 16_000
GAPS = [(start, start + 1280) for start in range(10_000, 150_000, 20_000)]  # 80 ms
INSIDE = cut(np.zeros(160_000, bool), GAPS, True)


def roar(frames=160_000, seed=0):
    return 0.05 * signal.lfilter([1], [1, -0.8], noise(frames, seed))


def level_db(x, truth):
    return 10 * np.log10(np.mean(x**2) / np.mean(truth**2))


@pytest.mark.parametrize("effort", ["fast", "normal"], ids=["from noise", "from a passage"])
def test_texture_keeps_the_level_the_spectrum_and_the_stereo_image(effort):
    middle, side = roar(), 0.3 * roar(seed=1)
    truth = np.column_stack([middle + side, 0.5 * (middle - side)])
    result = fix(cut(truth, GAPS), RATE, gaps=GAPS, effort=effort)
    fill, true = result.audio[INSIDE], truth[INSIDE]
    ours, theirs = (signal.welch(x, nperseg=16, axis=0)[1] for x in (fill, true))
    assert np.abs(10 * np.log10(ours / theirs)).max() < 2 and abs(level_db(fill, true)) < 1.2
    assert np.corrcoef(fill.T)[0, 1] == pytest.approx(np.corrcoef(true.T)[0, 1], abs=0.05)
    assert result.totals.textured == 2 * len(GAPS)


def test_the_amount_sets_the_energy_and_none_gives_the_least_error():
    truth = roar()
    none, half, full = (fix(cut(truth, GAPS), RATE, gaps=GAPS, texture=each).audio[INSIDE] for each in (0, 0.5, 1))
    assert level_db(none, truth[INSIDE]) < -6
    assert level_db(half - none, full - none) == pytest.approx(-3, abs=0.1)
    assert sdr(truth[INSIDE], none) > sdr(truth[INSIDE], half) > sdr(truth[INSIDE], full)


def test_texture_follows_a_fade():
    truth, gap = roar(48_000) * np.geomspace(1, 0.01, 48_000), (16_000, 32_000)
    fill = fix(cut(truth, [gap]), RATE, gaps=[gap]).audio
    assert all(abs(level_db(fill[at : at + 4000], truth[at : at + 4000])) < 3 for at in range(*gap, 4000))


def test_predictable_music_and_short_gaps_get_none():
    short = [(start, start + RATE // 50) for start, _ in GAPS]
    for truth, gaps in ((chord(10, RATE, floor=1e-3), GAPS), (roar(), short)):
        default, without = (fix(cut(truth, gaps), RATE, gaps=gaps, texture=each) for each in (1, 0))
        assert np.array_equal(default.audio, without.audio) and default.totals.textured == 0


@pytest.mark.parametrize(("value", "remove"), [(0, "dropouts"), (np.nan, "none")], ids=["dropouts", "corrupt"])
def test_only_a_listed_gap_gets_texture(value, remove):
    broken = cut(roar(), GAPS, value)
    found, without = (fix(broken, RATE, remove=remove, texture=each) for each in (1, 0))
    assert sum(found.totals.repairs.values()) == len(GAPS)
    assert np.array_equal(found.audio, without.audio) and found.totals.textured == 0
    assert fix(broken, RATE, gaps=GAPS, remove=remove).totals.textured == len(GAPS)


def test_noise_is_seeded_by_position():
    broken = cut(roar(), GAPS)
    whole, fewer, other = (
        fix(broken, RATE, gaps=gaps, effort="fast", seed=seed).audio[slice(*GAPS[-1])]
        for gaps, seed in ((GAPS, 0), (GAPS[3:], 0), (GAPS, 1))
    )
    assert np.array_equal(whole, fewer) and not np.allclose(whole, other)


def test_the_record_says_which_fills_have_texture():
    gaps = [(10_000, 10_100), (30_000, 31_280), (60_000, 68_000)]
    write("in.wav", cut(roar(), gaps), RATE)
    write_gaps(gaps)
    for texture, outcomes in (("1", ["repaired", "textured", "synthesised"]), ("0", ["repaired"] * 3)):
        done = run("fix", "in.wav", "--gaps", "gaps.yaml", "-o", "out.wav", "--texture", texture)
        stored = record("out.wav")
        assert [row.outcome for row in sorted(read_rows(stored["table"]["path"]))] == outcomes
        assert stored["totals"].get("textured", 0) == outcomes.count("textured")
        assert ("added texture in 1 gap and synthesised sound in 1 gap" in done.stderr) == (texture == "1")
    assert np.abs(read("out.wav")[63_000:65_000]).max() < 0.1


def test_there_is_no_cliff_at_100_ms():
    truth = chord(0.6, RATE, floor=0.003)  # too short to hold a repeat
    under, over = (
        sdr(truth[4000:end], fix(cut(truth, [(4000, end)]), RATE, gaps=[(4000, end)]).audio[4000:end])
        for end in (5590, 5610)
    )
    assert over > 20 and abs(over - under) < 3


def test_each_engine_makes_its_own_long_fill():
    truth, gap = chord(0.9, 8000, floor=0.003), (3000, 4200)
    results = [fix(cut(truth, [gap]), 8000, gaps=[gap], method=method) for method in ENGINES]
    assert all(sdr(truth[slice(*gap)], each.audio[slice(*gap)]) > 15 for each in results)
    assert not any(np.array_equal(one.audio, other.audio) for one, other in combinations(results, 2))
    assert results[list(ENGINES).index("gibbs")].spread[slice(*gap)].all()


@pytest.mark.parametrize("gap", [(0, 8000), (24_000, 32_000), (20, 8000)], ids=["start", "end", "near the start"])
def test_a_long_gap_at_an_end_of_the_file_is_filled_from_one_side(gap):
    truth = roar(32_000)
    assert abs(level_db(fix(cut(truth, [gap]), RATE, gaps=[gap]).audio[slice(*gap)], truth)) < 3


@pytest.mark.parametrize("window", ["40ms", "80ms", "1281"])
def test_a_window_that_cannot_hold_the_gap_is_named(window):
    write("in.wav", cut(roar(), GAPS[:1]), RATE)
    write_gaps(GAPS[:1])
    message = run("fix", "in.wav", "--gaps", "gaps.yaml", "--window", window, status=1).stderr
    assert f"--window {window} " in message and "give --window 6400 or more" in message
    run("fix", "in.wav", "--gaps", "gaps.yaml", "--window", "6400")
