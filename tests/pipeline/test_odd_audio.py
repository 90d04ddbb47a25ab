"""Audio at the edges of what a file can hold gives a sane result with every option."""

from pathlib import Path

import numpy as np
import pytest

from restore_cli import Settings, fix
from restore_cli.engines import ENGINES
from restore_cli.stages import STAGES
from tests.support import RATE, chord, cut, noise, read, run, sdr, with_clicks, write

pytestmark = pytest.mark.filterwarnings("error")
EVERYTHING = ",".join(stage.name for stage in STAGES if stage.is_optional)
ODD = {
    **{f"{frames} frames": chord()[:frames] for frames in (0, 1, 2, 5, 40, 700)},
    "silence": np.zeros((50_000, 2)),
    "offset": np.full((50_000, 1), 0.5),
    "full-scale noise": np.random.default_rng(0).uniform(-1, 1, (50_000, 1)),
    "one silent channel": with_clicks(chord(1.2, channels=3, floor=0.003))[0] * [1, 0, 1],
    "scaled as integers": with_clicks(chord(1.2, floor=0.003))[0] * 2**31,
    "nearly nothing": 1e-30 * noise((50_000, 1)),
}


@pytest.mark.parametrize("audio", ODD.values(), ids=ODD)
@pytest.mark.parametrize("effort", ["fast", "normal", "best"])
def test_finding_everything(audio, effort):
    out = fix(audio, RATE, settings=Settings(remove=EVERYTHING, effort=effort)).audio
    assert out.shape == audio.shape
    assert np.abs(out).max(initial=0) <= 1.5 * np.abs(audio).max(initial=0)
    assert not out[:, ~audio.any(axis=0)].any()


@pytest.mark.parametrize("name", ["silence", "offset", "0 frames", "1 frames", "5 frames", "nearly nothing"])
def test_where_there_is_no_sound_nothing_changes(name):
    assert np.array_equal(fix(ODD[name], RATE, settings=Settings(remove=EVERYTHING)).audio, ODD[name])


@pytest.mark.parametrize(
    ("scale", "gain_db"),
    [([1, 0, 1], 8), ([2**31], 8), ([1e-3], 8)],
    ids=["one silent channel", "as integers", "faint"],
)
def test_clicks_go_at_any_scale(scale, gain_db):
    truth = chord(1.2, channels=len(scale), floor=0.003)
    truth, worn = truth * scale, with_clicks(truth)[0] * scale
    assert sdr(truth, fix(worn, RATE).audio) > sdr(truth, worn) + gain_db


@pytest.mark.parametrize("audio", list(ODD.values())[1:], ids=list(ODD)[1:])
@pytest.mark.parametrize(
    "settings", [*(Settings(method=name) for name in ENGINES), Settings(effort="best")], ids=[*ENGINES, "best"]
)
def test_listed_damage_of_every_kind(audio, settings):
    start = len(audio) // 2
    end = start + min(max(1, len(audio) // 10), 60)
    for kind in (kind for stage in STAGES for kind in stage.kinds):
        out = fix(audio, RATE, gaps=[(start, end, None, kind.word)], settings=settings).audio
        assert np.abs(out).max() <= 4 * np.abs(audio).max() + 1e-9
        assert np.array_equal(np.delete(out, slice(start, end), 0), np.delete(audio, slice(start, end), 0)), kind.word
    if len(audio) >= 40:
        wrecked = cut(audio, [(start, end)], 100 * np.abs(audio).max() or 1)
        assert (
            np.abs(fix(wrecked, RATE, gaps=[(start, end)], settings=settings).audio).max()
            <= 4 * np.abs(audio).max() + 1e-9
        )


@pytest.mark.parametrize("rate", [1000, 8000, 384_000])
def test_extreme_rates(rate):
    truth = 0.3 * np.sin(np.arange(2 * rate) * 2 * np.pi * 133 / rate)
    broken = (truth + 0.003 * noise(len(truth))).clip(-0.25, 0.25)
    broken[rate : rate + rate // 100] = np.nan
    out, gap = fix(broken, rate, settings=Settings(remove=EVERYTHING)).audio, slice(rate, rate + rate // 100)
    assert sdr(truth, out) > 18 and sdr(truth[gap], out[gap]) > 10


def test_nan_and_infinity_are_missing_samples():
    truth = chord(channels=2)
    broken = truth.copy()
    broken[5000:5100], broken[9000, 0], broken[20_000, 1], broken[30_000] = np.nan, np.inf, -np.inf, 1e30
    before = write("a.wav", broken, subtype="FLOAT")
    assert "6 gaps" in run("fix", "a.wav", "--removed", "r.wav").stderr
    intact = np.abs(before) < 1
    assert np.array_equal(read("a.restored.wav")[intact], before[intact])
    assert sdr(truth, read("a.restored.wav")) > 60 and np.isfinite(read("r.wav")).all()


@pytest.mark.parametrize("frames", [0, 1])
def test_the_shortest_files_pass_through_every_command(frames):
    write("a.wav", chord()[:frames])
    run("fix", "a.wav", "--remove", EVERYTHING)
    assert Path("a.restored.wav").read_bytes() == Path("a.wav").read_bytes()
    assert b"gaps:\nkeep:" in run("detect", "a.wav", "--remove", EVERYTHING).stdout
    run("report", "a.restored.wav")
    run("verify", "a.restored.wav")
