"""Best effort, long gaps, dropouts, and every kind of damage together."""

from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from restore_cli import Gap, Settings, find_damage, fix
from tests.support import RATE, chord, cut, mains, noise, quantised, read, record, run, sdr, song, with_clicks, write

GAPS = [(start, start + 882) for start in range(16_000, 160_000, 22_050)]


def mean_gap_sdr(truth, out):
    return np.mean([sdr(truth[start:end, 0], out[start:end, 0]) for start, end in GAPS])


def test_more_effort_fills_close_quiet_partials_better():
    truth = sum(chord(4, seed=seed, floor=0.003) for seed in range(4))
    fast, normal, best = (
        mean_gap_sdr(truth, fix(cut(truth, GAPS), RATE, gaps=GAPS, settings=Settings(effort=effort)).audio)
        for effort in ("fast", "normal", "best")
    )
    assert fast + 0.3 < normal < best - 0.3


def test_an_intact_channel_helps_only_if_it_carries_the_same_programme():
    truth = song() + 0.03 * signal.lfilter([0.3], [1, -0.7], noise(song().shape), axis=0)
    alone = mean_gap_sdr(truth, fix(cut(truth, GAPS), RATE, gaps=GAPS).audio)
    related = signal.lfilter([0, 0, 0.6, 0.2], [1], truth, axis=0) + 1e-3 * noise(truth.shape, 1)
    helped, unrelated = (
        mean_gap_sdr(truth, fix(np.hstack([cut(truth, GAPS), other]), RATE, gaps=[Gap(*gap, 1) for gap in GAPS]).audio)
        for other in (related, truth[::-1])
    )
    assert helped > alone + 8 and unrelated > alone - 0.3


@pytest.mark.parametrize("seconds", [0.15, 0.6, 2.0])
@pytest.mark.parametrize("room_seconds", [0.3, 4], ids=["continued", "borrowed"])
def test_a_long_gap_keeps_its_level_and_joins_smoothly(seconds, room_seconds):
    truth = chord(seconds + 2 * room_seconds, channels=2, floor=1e-3)
    start, end = round(room_seconds * RATE), round((room_seconds + seconds) * RATE)
    result = fix(cut(truth, [(start, end)]), RATE, gaps=[(start, end)])
    levels = [
        part.std() / truth.std() for part in np.array_split(result.audio[start:end], max(1, round(seconds / 0.1)))
    ]
    assert 0.75 < min(levels) <= max(levels) < 1.3
    assert np.abs(np.diff(result.audio, 2, axis=0)).max() < 2 * np.abs(np.diff(truth, 2, axis=0)).max()
    assert result.totals.synthesised == 2 and np.array_equal(
        cut(result.audio, [(start, end)]), cut(truth, [(start, end)])
    )


def test_a_repeated_passage_is_borrowed():
    truth, gap = np.concatenate([song(), 0.7 * song()]), (5 * RATE, 6 * RATE)
    assert sdr(truth[slice(*gap)], fix(cut(truth, [gap]), RATE, gaps=[gap]).audio[slice(*gap)]) > 20


def test_dropouts_are_found_exactly():
    truth = quantised(song())
    broken = cut(truth, [(20_000, 20_012), (50_000, 50_588), (120_000, 130_000)])
    broken[80_000:80_300] = broken[79_999]
    found = find_damage(broken, RATE, settings=Settings(remove="dropouts"))
    assert [gap[:2] for gap in found] == [(20_000, 20_012), (50_000, 50_588), (80_000, 80_300), (120_000, 130_000)]
    assert [gap.kind for gap in found] == 3 * ["dropout"] + ["found-silence"]
    out = fix(broken, RATE, settings=Settings(remove="dropouts")).audio
    assert sdr(truth[:100_000], out[:100_000]) > sdr(truth[:100_000], broken[:100_000]) + 15


@pytest.mark.parametrize(
    "audio",
    [
        np.concatenate([song()[:RATE], np.zeros((2 * RATE, 1)), song()[RATE:]]),
        song() * np.interp(np.arange(4 * RATE), [60_000, 60_300, 64_000, 64_300], [1, 0, 0, 1])[:, None],
        song() * np.geomspace(1, 1e-5, 4 * RATE)[:, None],
        np.clip(song(), -0.1, 0.1),
        0.3 * np.sign(np.sin(np.arange(RATE) / 20 + 0.01)),
        0.5 * np.sin(np.arange(RATE) / 300),
    ],
    ids=["track gap", "pause", "fade", "clipping", "square wave", "slow tone"],
)
def test_other_flat_stretches_are_no_dropouts(audio):
    assert find_damage(quantised(audio), RATE, settings=Settings(remove="dropouts")) == []


def test_everything_at_once_and_its_list_gives_the_same_audio():
    truth = np.tile(song(), (2, 1))
    worn = with_clicks(truth + mains(len(truth), 50) + 0.002 * noise(truth.shape), per_second=6, size=0.1)[0].clip(
        -0.28, 0.28
    )
    before = write("tape.wav", cut(worn, [(50_000, 50_300)]))
    everything = "--remove", "hiss,hum,clicks,clipping,dropouts"
    run("fix", "tape.wav", *everything, "-o", "auto.wav")
    assert set(record("auto.wav")["totals"]["repairs"]) == {"hiss", "hum", "click", "clipped", "dropout"}
    assert sdr(truth, read("auto.wav")) > sdr(truth, before) + 12
    run("detect", "tape.wav", *everything, "-o", "list.yaml")
    run("fix", "tape.wav", "--gaps", "list.yaml", "-o", "listed.wav")
    assert Path("listed.wav").read_bytes() == Path("auto.wav").read_bytes()
