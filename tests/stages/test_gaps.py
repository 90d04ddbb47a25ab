"""Gaps of every pattern, through the Python interface."""

import doctest

import numpy as np
import pytest

import restore_cli
from restore_cli import Gap, Settings, UsageError, fix
from restore_cli.engines import ENGINES
from restore_cli.engines.interface import Fill, Window
from restore_cli.engines.windows.changes import find_changes
from restore_cli.engines.windows.plan import Placement
from restore_cli.engines.windows.stitch import overlap_add
from tests.support import RATE, chord, cut, noise, sdr, song

methods = pytest.mark.parametrize("method", ENGINES)
PATTERNS = {
    "one sample": [(20000, 20001)],
    "first and last sample": [(0, 1), (RATE - 1, RATE)],
    "both ends": [(0, 300), (RATE - 300, RATE)],
    "close neighbours": [(20000, 20400), (20403, 20800), (21000, 21001)],
    "a thousand neighbours": [(start, start + 3) for start in range(5, RATE - 5, 44)],
}


def gap_sdr(truth, estimate, gaps):
    inside = cut(np.zeros(truth.shape, bool), gaps, True)
    return sdr(truth[inside], estimate[inside])


@methods
@pytest.mark.parametrize("gaps", PATTERNS.values(), ids=PATTERNS)
def test_any_pattern_is_filled_and_nothing_else_changes(method, gaps):
    truth = chord()
    result = fix(cut(truth, gaps), RATE, gaps=gaps, settings=Settings(method=method))
    assert gap_sdr(truth, result.audio, gaps) > 25
    assert np.array_equal(cut(result.audio, gaps), cut(truth, gaps))
    assert result.totals.repairs == {"missing": len(gaps)}


@pytest.mark.parametrize("rate", [8000, 48000, 96000, 192000])
def test_a_100_ms_gap_at_any_rate(rate):
    truth, gaps = chord(rate=rate), [(rate // 2, rate // 2 + rate // 10)]
    assert gap_sdr(truth, fix(cut(truth, gaps), rate, gaps=gaps).audio, gaps) > 25


@methods
@pytest.mark.parametrize("truth", [np.sin(np.arange(20000) * 0.07), np.full(20000, 0.3)], ids=["tone", "offset"])
def test_perfectly_predictable_signals(method, truth):
    gaps = [(9000, 9441)]
    assert gap_sdr(truth, fix(cut(truth, gaps), RATE, gaps=gaps, settings=Settings(method=method)).audio, gaps) > 45


@methods
def test_a_gap_in_digital_silence_becomes_silence(method):
    result = fix(cut(np.zeros(20000), [(9000, 9100)], 0.9), RATE, gaps=[(9000, 9100)], settings=Settings(method=method))
    assert np.abs(result.audio).max() < 1e-9
    assert not result.left_alone


def test_what_a_gap_holds_is_never_seen():
    truth, gaps = song(), [(30000, 30441), (31500, 31600), (60000, 60010)]
    outputs = [fix(cut(truth, gaps, value), RATE, gaps=gaps).audio for value in (0, 0.99, np.nan)]
    assert np.array_equal(outputs[0], outputs[1]) and np.array_equal(outputs[0], outputs[2])


def test_damage_that_is_left_alone_trains_no_model():
    truth, gaps = chord(4), [(2000, 100_000), (100_500, 100_900)]
    broken = cut(truth, gaps)
    broken[2000:100_000] = noise((98_000, 1))
    result = fix(broken, RATE, gaps=gaps)
    assert gap_sdr(truth, result.audio, gaps[1:]) > 35
    assert np.array_equal(result.audio[:100_000], broken[:100_000])
    assert [(span.start, span.end) for span in result.left_alone] == gaps[:1]


def test_a_gap_after_a_note_change_is_filled_from_the_new_note():
    truth = np.concatenate([chord(0.5, seed=1), 0.3 * chord(0.5, seed=4)])
    gaps = [(RATE // 2 + 350, RATE // 2 + 1230)]
    changes = find_changes(truth[:, 0].copy(), np.zeros(RATE, bool), RATE)
    assert len(changes) == 1 and abs(changes[0] - RATE // 2) < 200
    segmented = gap_sdr(truth, fix(cut(truth, gaps), RATE, gaps=gaps).audio, gaps)
    centred = gap_sdr(truth, fix(cut(truth, gaps), RATE, gaps=gaps, settings=Settings(window="160ms")).audio, gaps)
    assert segmented > max(25, centred + 10)


def test_one_channel_only():
    truth = chord(channels=3)
    broken = truth.copy()
    broken[9000:9441, 1] = 0
    out = fix(broken, RATE, gaps=[Gap(9000, 9441, channel=2)]).audio
    assert np.array_equal(out[:, [0, 2]], truth[:, [0, 2]])
    assert sdr(truth[9000:9441, 1], out[9000:9441, 1]) > 35


def stitch(engine):
    where, placements = (
        np.arange(100, 900, 7),
        [Placement(0, 100, 450, 700, 16, 1), Placement(300, 450, 900, 1000, 16, 1)],
    )
    damaged = np.isin(np.arange(1000), where)[None]

    def window(place):
        part = slice(place.start, place.stop)
        samples = np.ones(damaged[:, part].shape)
        return Window(
            samples, damaged[:, part], 0 * samples[..., None], 0, slice(0, 1), RATE, 16, 1, seed=(place.start,)
        )

    def constant(each):
        return Fill(np.full(each.damaged.sum(), engine(each)))

    return overlap_add(where, placements, window, constant, constant)


def test_overlapping_windows_blend_with_weights_that_sum_to_one():
    assert stitch(lambda window: 0.7).estimate == pytest.approx(0.7)
    blended = stitch(lambda window: float(window.seed[0] > 0)).estimate
    assert (blended[0], blended[-1]) == (0, 1)
    assert np.all(np.diff(blended) >= 0) and np.diff(blended).max() < 0.1


@pytest.mark.parametrize("value", [np.nan, np.inf, 50.0])
def test_an_implausible_fill_is_never_used(value):
    assert not stitch(lambda window: value).filled.any()
    assert stitch(lambda window: value if window.order == 16 else 0.5).estimate == pytest.approx(0.5)


@methods
def test_the_result_does_not_depend_on_jobs_and_equal_channels_stay_equal(method):
    truth, gaps = np.tile(chord(9, 16000), 2), [(start, start + 30) for start in (9000, 63990, 64030, 130_000)]
    one, many = (
        fix(cut(truth, gaps), 16000, gaps=gaps, settings=Settings(method=method), jobs=n).audio for n in (1, 3)
    )
    assert np.array_equal(one, many)
    assert np.array_equal(one[:, 0], one[:, 1])


def test_gibbs_follows_its_seed_and_gives_a_band():
    gaps = [(30000, 30040)]
    first, other = (fix(song()[:, 0], RATE, gaps=gaps, settings=Settings(method="gibbs", seed=seed)) for seed in (0, 1))
    assert not np.array_equal(first.audio, other.audio)
    assert np.array_equal(np.flatnonzero(first.spread), np.arange(*gaps[0]))
    assert first.spread[30020] > first.spread[30000]


def test_keep_overrules_a_listed_gap():
    gaps = [(9000, 9100), (20000, 20100)]
    broken = cut(chord(), gaps)
    result = fix(broken, RATE, gaps=gaps, keep=[(8000, 9050), (19000, 21000)])
    assert np.array_equal(np.flatnonzero(result.audio != broken), np.arange(9050, 9100))
    assert [span.start for span in result.left_alone] == [20000] and result.totals.unrepaired == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"audio": np.zeros(99, np.int16)}, "floating-point"),
        ({"audio": np.zeros((2, 9999))}, "frames by"),
        ({"gaps": [(0.1, 0.2)]}, "whole frames"),
        ({"gaps": [(10, 10**6)]}, "past the end"),
        ({"mask": np.ones(9999)}, "inverted"),
        ({"rate": 44.1}, "rate is 44.1"),
    ],
)
def test_wrong_arguments_are_named(arguments, message):
    with pytest.raises(UsageError, match=message):
        fix(**{"audio": np.zeros(9999), "rate": RATE} | arguments)


def test_the_docstring_example():
    assert restore_cli.fix is restore_cli.api.fix
    assert tuple(doctest.testmod(restore_cli.api)) == (0, 3)
