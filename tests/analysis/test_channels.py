"""How two channels are related, on pairs whose truth is known."""

import numpy as np
import pytest
from scipy import signal

from restore_cli.analysis.channels import Relation, channel_relations
from restore_cli.streaming.source import ArraySource
from restore_cli.streaming.workers import Workers
from tests.support import RATE, chord, mains, noise, quantised, song, with_clicks

MUSIC = np.tile(song()[:, 0], 2) / song().std() * 0.05
OTHER = signal.resample_poly(np.tile(song()[:, 0], 3), 7, 9)[9000 : 9000 + len(MUSIC)] / song().std() * 0.05
HISS = 0.05 * noise((3, len(MUSIC)))  # as loud as the music
HUM = 10 * mains(len(MUSIC), 50)[:, 0]
IS_FIRST_HALF = np.arange(len(MUSIC)) < len(MUSIC) // 2


def judged(*channels, rate=RATE, threads=1):
    return channel_relations(ArraySource(np.column_stack(channels), rate), Workers(threads))


def in_a_hall(x, seed):
    tail = noise(RATE // 2, seed) * np.exp(-np.arange(RATE // 2) / 3000)
    return signal.oaconvolve(x, tail / np.linalg.norm(tail))[: len(x)]


def shellac_noise():
    """Hiss, crackle and rumble, as loud as the music."""
    crackle = with_clicks(np.zeros((len(MUSIC), 1)), per_second=60, size=0.3)[0][:, 0]
    return 0.7 * HISS[2] + crackle + 8 * signal.sosfilt(signal.butter(2, 80, fs=RATE, output="sos"), HISS[0])


MONO = {
    "with hiss": (MUSIC + 0.03 * HISS[0], MUSIC + 0.03 * HISS[1]),
    "out of balance": (MUSIC + 0.03 * HISS[0], 0.25 * MUSIC + 0.03 * HISS[1]),
    "with azimuth error": (MUSIC + 0.03 * HISS[0], np.roll(MUSIC, 13) + 0.03 * HISS[1]),
    "under noise of the other polarity": (MUSIC + shellac_noise() + 0.2 * HISS[1], MUSIC - shellac_noise()),
}
STEREO = {
    "panned": (MUSIC + 0.4 * OTHER, 0.5 * MUSIC + OTHER),
    "in a hall": (MUSIC + 0.6 * in_a_hall(MUSIC, 1), MUSIC + 0.6 * in_a_hall(MUSIC, 2)),
}
WIDE = {
    "all reverberation": (in_a_hall(MUSIC, 1), in_a_hall(MUSIC, 2)),
    "delayed": (MUSIC, np.roll(MUSIC, 700)),
    "widened": (MUSIC + OTHER, MUSIC - OTHER),
    "hard panned": (MUSIC + 0.5 * np.roll(OTHER, RATE), OTHER + 0.5 * np.roll(OTHER, RATE)),
    "one side far down": (MUSIC + 0.4 * OTHER, 0.02 * (0.5 * MUSIC + OTHER)),
    "inverted for half its length": (MUSIC + 0.03 * HISS[0], np.where(IS_FIRST_HALF, MUSIC, -MUSIC)),
    "blank groove": (shellac_noise() + 0.2 * HISS[1], -shellac_noise()),
    "two hisses": (HISS[0], 0.2 * HISS[1]),
    **{f"steady chord {seed}": tuple(chord(4, channels=2, seed=seed).T) for seed in range(6)},
}
SEPARATE = {
    "two programmes": (MUSIC, OTHER),
    "by turns": (MUSIC * IS_FIRST_HALF, 0.25 * OTHER * ~IS_FIRST_HALF),
    "a faint one, under crosstalk and hiss": (MUSIC, 0.01 * (OTHER + MUSIC + 0.3 * HISS[0])),
}
DEAD = {
    "silence": 0 * MUSIC,
    "an offset": 0 * MUSIC + 0.01,
    "dither": quantised(HISS[0] * 2**-11),
    "hiss": 0.03 * HISS[0],
    "hiss louder than the music": 2 * HISS[0],
    "hum": HUM + 0.01 * HISS[0],
    "clicks": with_clicks(0.03 * HISS[:1].T, per_second=3)[0][:, 0],
    "crosstalk": 0.03 * signal.lfilter([1.5, -1], 1, MUSIC) + 0.001 * HISS[0],
    "hiss that starts late": 0.03 * HISS[0] * ~IS_FIRST_HALF,
}


@pytest.mark.parametrize("case", MONO)
@pytest.mark.parametrize(("sign", "relation"), [(1, Relation.SAME), (-1, Relation.INVERTED)])
def test_one_signal_in_both_channels(case, sign, relation):
    (pair,) = judged(MONO[case][0], sign * MONO[case][1])
    assert (pair.relation, pair.is_mono, pair.is_copy, pair.polarity) == (relation, True, False, sign)


@pytest.mark.parametrize("case", STEREO)
def test_stereo_and_its_polarity(case):
    """Inverted stereo may fall short of the certainty that wiring needs, but its polarity is still known."""
    (sound,), (inverted,) = (judged(STEREO[case][0], sign * STEREO[case][1]) for sign in (1, -1))
    assert sound.relation is Relation.STEREO and sound.inverted_probability < 0.05
    assert inverted.inverted_probability > 0.9 and inverted.shares_sound and not inverted.is_mono


@pytest.mark.parametrize("case", WIDE)
def test_what_only_resembles_a_fault_is_neither_inverted_nor_dead(case):
    assert judged(*WIDE[case])[0].relation not in (Relation.INVERTED, Relation.DEAD)


@pytest.mark.parametrize("case", SEPARATE)
def test_separate_programmes(case):
    (pair,) = judged(*SEPARATE[case])
    assert pair.relation is Relation.SEPARATE and not pair.shares_sound


@pytest.mark.parametrize("case", DEAD)
def test_a_dead_channel(case):
    live = MUSIC + 0.01 * HISS[1] + 0.03 * HUM
    assert [judged(*pair)[0].dead_channel for pair in ((DEAD[case], live), (live, DEAD[case]))] == [0, 1]


@pytest.mark.parametrize("sound", [OTHER[: RATE // 2], 0.02 * np.sin(2 * np.pi * 1000 / RATE * np.arange(RATE))])
@pytest.mark.parametrize("second", [0, 4.1, 47.3, 118.9])
def test_a_moment_of_sound_anywhere_makes_a_channel_live(sound, second):
    rate, sound = RATE // 4, signal.decimate(sound, 4)
    left, right = np.tile(signal.decimate(MUSIC, 4), 15), 0.001 * noise(120 * rate)
    right[round(second * rate) :][: len(sound)] += sound
    assert judged(left, right, rate=rate)[0].relation is Relation.SEPARATE


def test_time_code_is_not_noise():
    bits = np.tile(np.random.default_rng(0).random(80) < 0.25, 25 * 8)
    halves = np.cumsum(np.column_stack([np.ones(len(bits)), bits])) % 2
    code = 0.1 * halves[np.arange(len(MUSIC)) * 4000 // RATE] - 0.05
    assert judged(MUSIC, code)[0].relation is not Relation.DEAD


def test_a_digital_copy_is_known_through_a_gain_and_dither():
    dither = np.random.default_rng(0).triangular(-1, 0, 1, (2, len(MUSIC))) / 2**15
    for gain, relation in (0.7, Relation.SAME), (-1, Relation.INVERTED):
        (pair,) = judged(quantised(0.1 * MUSIC + dither[0]), quantised(0.1 * gain * MUSIC + dither[1]))
        assert (pair.relation, pair.is_copy) == (relation, True)


def test_each_pair_of_many_channels_is_judged_alike_on_any_number_of_threads():
    channels = *MONO["with hiss"], DEAD["hiss"], MUSIC, MUSIC, OTHER, MUSIC, DEAD["hum"], OTHER
    pairs = judged(*channels)
    assert [(each.first, each.relation.value, each.dead_channel) for each in pairs] == [
        (0, "same", None), (2, "dead", 2), (4, "separate", None), (6, "dead", 7),
    ]  # fmt: skip
    assert judged(*channels, threads=3) == pairs and judged(MUSIC) == ()


@pytest.mark.parametrize("rate", [1000, 8000, 32_000, 48_000, 192_000])
def test_any_rate(rate):
    music, hiss = signal.resample_poly(MUSIC, rate, RATE), 0.001 * noise((2, 8 * rate))
    assert judged(music + hiss[0], hiss[1] - music, rate=rate)[0].relation is Relation.INVERTED
    assert judged(music + hiss[0], hiss[1] * (rate >= 8000), rate=rate)[0].dead_channel == 1


@pytest.mark.parametrize("frames", [0, 1, 100, 12_287, 12_288, 20_000])
def test_any_length_and_corrupt_samples(frames):
    x = MUSIC[5000 : 5000 + frames].copy()
    assert judged(0 * x, 0 * x)[0].relation is Relation.SAME
    x[50:60] = np.nan
    assert judged(x, -x)[0].relation is (Relation.INVERTED if frames else Relation.SAME)
    assert 0 <= judged(x, OTHER[:frames])[0].probability <= 1
