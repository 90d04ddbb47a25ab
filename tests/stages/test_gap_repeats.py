"""Filling gaps from the recording's repeats. The loops are made of noise, which no engine can predict alone."""

import numpy as np
import pytest
from scipy import signal

from restore_cli import Gap, fix
from restore_cli.engines import ENGINES
from tests.support import cut, noise, sdr

RATE = 16_000
GAP = (40_000, 40_640)  # 40 ms
INSIDE = slice(*GAP)


def band(frames, low_hz, high_hz, seed=0):
    return 0.3 * signal.sosfilt(
        signal.butter(4, (low_hz, high_hz), "bandpass", fs=RATE, output="sos"), noise(frames, seed)
    )


def looped(period=17_003, frames=80_000, low_hz=60, high_hz=5000, seed=0):
    return np.resize(band(period, low_hz, high_hz, seed), frames) + 1e-3 * noise(frames, seed + 50)


@pytest.mark.parametrize("method", ENGINES)
def test_every_engine_restores_what_the_recording_repeats(method):
    truth = looped()
    result = fix(cut(truth, [GAP]), RATE, gaps=[GAP], method=method)
    assert sdr(truth[INSIDE], result.audio[INSIDE]) > 25
    assert result.totals.textured == 0 and np.array_equal(cut(result.audio, [GAP]), cut(truth, [GAP]))


@pytest.mark.parametrize("milliseconds", [1, 10, 99, 101, 260, 2000])
def test_repeats_serve_every_length(milliseconds):
    truth, gap = looped(70_001, 200_000), (100_000, 100_000 + milliseconds * RATE // 1000)
    assert sdr(truth[slice(*gap)], fix(cut(truth, [gap]), RATE, gaps=[gap]).audio[slice(*gap)]) > 25


def test_repeats_serve_masks_and_found_dropouts():
    truth = looped()
    broken = cut(truth, [GAP])
    for result in (fix(broken, RATE, mask=broken == 0), fix(broken, RATE, remove="dropouts")):
        assert sdr(truth[INSIDE], result.audio[INSIDE]) > 25


@pytest.mark.parametrize("scale", [1e-7, 2.0**31])
def test_the_level_of_the_recording_does_not_matter(scale):
    truth = looped()
    assert sdr(truth[INSIDE], fix(scale * cut(truth, [GAP]), RATE, gaps=[GAP]).audio[INSIDE] / scale) > 25


def test_bands_may_repeat_at_different_times():
    truth = 4 * looped(19_001, low_hz=40, high_hz=140) + looped(14_503, low_hz=950, high_hz=1800, seed=1)
    assert sdr(truth[INSIDE], fix(cut(truth, [GAP]), RATE, gaps=[GAP]).audio[INSIDE]) > 20


def test_a_repeat_may_be_inverted_quieter_filtered_and_between_samples():
    truth = band(30_000, 60, 3000)
    other = -0.5 * signal.lfilter([0.5, 0.5], [1, -0.3], truth)
    audio, gap = np.append(other, truth), (45_000, 45_640)
    assert sdr(audio[slice(*gap)], fix(cut(audio, [gap]), RATE, gaps=[gap]).audio[slice(*gap)]) > 20


def test_a_long_gap_finds_its_passage_minutes_away():
    passage, rate = band(30_000, 60, 3000), 8000
    truth = np.concatenate([passage, band(200 * rate, 60, 3000, seed=1), passage])
    gap = len(truth) - 18_000, len(truth) - 14_000
    assert sdr(truth[slice(*gap)], fix(cut(truth, [gap]), rate, gaps=[gap]).audio[slice(*gap)]) > 20


@pytest.mark.parametrize(
    ("others", "keep"),
    [([(22_900, 23_700)], []), ([(21_000, 26_000)], []), ([(22_900, 23_700)], [(22_000, 24_000)])],
    ids=["short", "long", "kept"],
)
def test_a_damaged_repeat_is_no_evidence(others, keep):
    truth = looped(frames=68_000)
    zeros, garbage = (
        fix(cut(cut(truth, [GAP]), others, value), RATE, gaps=[GAP, *others], keep=keep).audio[INSIDE]
        for value in (0, 0.9)
    )
    assert np.array_equal(zeros, garbage) and sdr(truth[INSIDE], zeros) > 25


def test_a_click_in_the_only_repeat_is_not_copied():
    truth, click = looped(30_001, 50_000), Gap(10_300, 10_310, kind="click")
    broken = cut(truth, [GAP])
    broken[click.start : click.end] += 3 * 0.6 ** np.arange(10)
    assert np.abs(fix(broken, RATE, gaps=[GAP, click]).audio - truth)[INSIDE].max() < 0.3


def test_audio_that_never_repeats_loses_nothing():
    truth = sum(band(200_000, hertz, 1.03 * hertz, hertz) for hertz in (220, 330, 700)) + 1e-3 * noise(200_000)
    gaps = [(start, start + 320) for start in range(10_000, 190_000, 12_000)]
    inside = cut(np.zeros(len(truth), bool), gaps, True)
    normal, without = (
        sdr(truth[inside], fix(cut(truth, gaps), RATE, gaps=gaps, texture=0, effort=effort).audio[inside])
        for effort in ("normal", "fast")
    )
    assert normal > without - 0.3


def test_the_result_does_not_depend_on_jobs():
    truth = np.column_stack([looped(frames=300_000), looped(9001, 300_000, seed=1)]) + 0.05 * noise((300_000, 2), 9)
    gaps = [GAP, (41_000, 41_900), (130_000, 134_000), Gap(262_000, 262_800, 2)]
    one, many = (fix(truth, RATE, gaps=gaps, jobs=jobs).audio for jobs in (1, 3))
    assert np.array_equal(one, many)
