"""Hiss is lowered without a noise print, and the music is not moved."""

import numpy as np
import pytest
from scipy import signal

from benchmarks.surface import coloured_noise
from restore_cli import Settings, UsageError, fix
from tests.support import RATE, chord, noise, read, record, run, sdr, song, with_clicks, write


def dehiss(audio, rate=RATE, jobs=None, **options):
    return fix(audio, rate, settings=Settings(**{"remove": "hiss", "reduction": 40} | options), jobs=jobs).audio


def hiss(shape, slope=0.0, level=0.01, rate=RATE):
    return level * coloured_noise(np.random.default_rng(0), shape, rate, slope)


def level_db(audio):
    return 10 * np.log10(np.mean(audio**2))


@pytest.mark.parametrize("effort", ["fast", "normal", "best"])
@pytest.mark.parametrize(("slope", "least_gain_db"), [(0, 7.5), (1, 2.5)], ids=["white", "pink"])
def test_music_with_no_pause(effort, slope, least_gain_db):
    noisy = song() + hiss(song().shape, slope)
    assert sdr(song(), dehiss(noisy, effort=effort)) > sdr(song(), noisy) + least_gain_db


def test_hiss_that_drifts_by_12_db_across_blocks():
    truth = np.tile(song(), (5, 1))
    noisy = truth + hiss(truth.shape) * np.geomspace(0.5, 2, len(truth))[:, None]
    out = dehiss(noisy)
    for part in np.split(np.arange(len(truth)), 5):
        assert sdr(truth[part], out[part]) > sdr(truth[part], noisy[part]) + 6
    assert np.array_equal(out, dehiss(noisy, jobs=1))


def test_leading_silence_stays_and_a_fade_does_not_mislead():
    shape = np.interp(np.arange(10 * RATE), np.array([2 - 1e-9, 2, 8, 10]) * RATE, [0, 1, 1, 0])[:, None]
    truth = np.tile(song(), (3, 1))[: len(shape)] * shape
    noisy = truth + hiss(shape.shape) * shape
    out = dehiss(noisy)
    assert not out[: 2 * RATE].any()
    assert sdr(truth, out) > sdr(truth, noisy) + 7


def test_sustained_notes_keep_their_level_and_phase():
    truth = chord(6, floor=0)
    out = dehiss(truth + hiss(truth.shape, 1))
    assert np.sum(out * truth) / np.sum(truth**2) == pytest.approx(1, abs=0.01)
    assert sdr(truth, out) > 20


def test_an_attack_is_not_smeared():
    truth = np.zeros((3 * RATE, 1))
    truth[RATE : 2 * RATE, 0] = 0.4 * noise(RATE) * np.exp(-np.arange(RATE) / 400)
    out = dehiss(truth + hiss(truth.shape, level=0.003))
    assert level_db(out[RATE - 1300 : RATE - 130]) < 20 * np.log10(0.003) - 6
    assert level_db(out[RATE : RATE + 200]) == pytest.approx(level_db(truth[RATE : RATE + 200]), abs=0.2)


@pytest.mark.parametrize("reduction", [6, 15])
def test_the_floor_is_even_and_as_low_as_asked(reduction):
    noisy = hiss((4 * RATE, 1), 0.5)
    out = dehiss(noisy, reduction=reduction)
    assert level_db(noisy) - level_db(out) == pytest.approx(reduction, abs=0.7)

    def peakedness(x):  # warbling tones are rare, strong cells
        power = signal.spectrogram(x[:, 0], nperseg=1024)[2][5:]
        return np.mean((power / power.mean(axis=1, keepdims=True)) ** 2)

    assert peakedness(out) < 1.15 * peakedness(noisy)


def test_a_compilation_whose_hiss_steps_and_ends_in_near_silence():
    truth = np.tile(song(), (3, 1))
    parts = [hiss(song().shape, slope, level) for slope, level in ((0, 0.003), (0.5, 0.02), (0, 0.008))]
    noisy = truth + np.concatenate(parts)
    out = dehiss(np.concatenate([noisy, hiss((12 * RATE, 1), level=1e-5)]))
    for part in np.split(np.arange(len(truth)), 3):
        assert sdr(truth[part], out[part]) > sdr(truth[part], noisy[part]) + 6


def groove(frames):
    """Hiss that swishes once a turn, with crackle too dense to be clicks."""
    generator = np.random.default_rng(1)
    swish = 10 ** (np.sin(2 * np.pi * 1.3 * np.arange(frames) / RATE) * 4 / 20)
    crackle = generator.standard_t(3, frames) * (generator.random(frames) < 0.05)
    return signal.lfilter([1], [1, -0.5], 0.004 * swish * (generator.standard_normal(frames) + 3 * crackle))[:, None]


def test_a_groove_loses_its_swish_and_crackle():
    noisy = song() + groove(4 * RATE)
    assert sdr(song(), dehiss(noisy)) > sdr(song(), noisy) + 5

    def swing_db(x):
        return np.ptp(np.quantile(10 * np.log10(np.mean(x.reshape(-1, RATE // 20) ** 2, axis=1)), [0.05, 0.95]))

    assert swing_db(dehiss(groove(4 * RATE), reduction=15)) < 0.7 * swing_db(groove(4 * RATE))


def test_the_sampler_removes_hiss_too():
    noisy = song() + hiss(song().shape)
    sampled, reseeded = (dehiss(noisy, method="gabor-smc", seed=seed) for seed in (0, 1))
    assert sdr(song(), sampled) > sdr(song(), noisy) + 7.5 and not np.array_equal(sampled, reseeded)


def test_the_loud_low_end_of_surface_noise_is_lowered_and_a_drone_is_not():
    low = signal.sosfilt(signal.butter(2, [5, 35], "bandpass", fs=RATE, output="sos"), noise(song().shape, 3), axis=0)
    noisy = song() + hiss(song().shape) + low * song().std() / low.std()
    assert sdr(song(), dehiss(noisy)) > sdr(song(), noisy) + 8
    droning = song() + 2 * song().std() * np.sin(2 * np.pi * 32.7 * np.arange(len(low)) / RATE)[:, None]
    assert sdr(droning, dehiss(droning + hiss(low.shape))) > sdr(droning, droning + hiss(low.shape))


def test_a_line_up_tone_is_not_noise():
    tone = 0.25 * np.sin(2 * np.pi * 1000 * np.arange(6 * RATE) / RATE)[:, None]
    noisy = tone + hiss(tone.shape, level=0.002)
    assert sdr(tone, dehiss(noisy)) > sdr(tone, noisy) + 10
    assert np.array_equal(dehiss(tone), tone)


@pytest.mark.parametrize("phase", [0, 0.8, np.pi / 2])
def test_a_recording_that_is_cut_inside_a_note_gets_no_click_at_its_ends(phase):
    tone = 0.25 * np.sin(2 * np.pi * 1000 * np.arange(3 * RATE) / RATE + phase)[:, None]
    assert np.abs(dehiss(tone + hiss(tone.shape, level=0.002)) - tone).max() < 0.004


def test_a_clean_channel_is_spared_its_neighbours_gains():
    truth = np.hstack([song(), song()[::-1]])
    out = dehiss(truth + hiss(truth.shape) * [1, 0])
    assert sdr(truth[:, 1], out[:, 1]) > 50


def test_the_stereo_image_stays():
    truth = song() * [1, 0.3]
    out = dehiss(truth + hiss(truth.shape))
    left, right = (out * truth).sum(axis=0) / (truth**2).sum(axis=0)
    assert right / left == pytest.approx(1, abs=0.005)


def test_no_audible_hiss_no_change():
    assert np.array_equal(dehiss(song()), song())


def test_a_noise_print_and_keep():
    truth = np.concatenate([np.zeros((RATE, 1)), song()])
    noisy = truth + signal.lfilter([1], [1, -1.4, 0.8], hiss(truth.shape, level=0.004), axis=0)
    settings = Settings(remove="hiss", reduction=40, noise_from="0-0.9")
    out = fix(noisy, RATE, keep=[(2 * RATE, 3 * RATE)], settings=settings).audio
    assert np.array_equal(out[2 * RATE : 3 * RATE], noisy[2 * RATE : 3 * RATE])
    assert sdr(truth[3 * RATE :], out[3 * RATE :]) > sdr(truth[3 * RATE :], noisy[3 * RATE :]) + 5
    for stretch, message in (("4-9", "past the end"), ("1-1.01", "too short"), ("0-0.9", "digital silence")):
        with pytest.raises(UsageError, match=message):
            dehiss(truth, noise_from=stretch)


@pytest.mark.parametrize(("subtype", "bits", "error_steps"), [("PCM_16", 16, 0.5), ("PCM_24", 24, 12**-0.5)])
def test_clicks_then_hiss_are_quantised_once_with_dither_at_16_bits(subtype, bits, error_steps):
    truth = np.tile(song(), 2)
    before = write("tape.wav", with_clicks(truth + hiss(song().shape, level=0.004))[0], subtype=subtype)
    run("fix", "tape.wav", "--remove", "clicks,hiss")
    out, exact = read("tape.restored.wav"), fix(before, RATE, settings=Settings(remove="clicks,hiss")).audio
    assert np.std(out - exact) * 2 ** (bits - 1) == pytest.approx(error_steps, rel=0.03)
    assert np.array_equal(out[:, 0], out[:, 1]) and sdr(truth, out) > sdr(truth, before) + 8
    assert record("tape.restored.wav")["totals"]["hiss_dbfs"] == pytest.approx(-48, abs=2)
