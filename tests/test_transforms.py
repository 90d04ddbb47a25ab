"""Each transform against its formula, or against FFmpeg or SoX."""

import re
import subprocess

import numpy as np
import pytest
from scipy import signal

from restore_cli import Settings, UsageError, find_damage, fix
from restore_cli.pipeline.transformed import transformed
from restore_cli.streaming.source import ArraySource
from restore_cli.transforms.eq import CURVES
from tests.support import RATE, chord, cut, needs, noise, read, sdr, song, with_clicks, write


def finished(audio, rate=RATE, jobs=1, **settings):
    return fix(audio, rate, settings=Settings(**{"remove": "none"} | settings), jobs=jobs)


def tone(hertz, frames, rate=RATE):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(frames) / rate)


def analogue(t1, t2, t3, hertz):
    def at(s):
        return (1 + s * t2) / ((1 + s * t1 if t1 or not t2 else s) * (1 + s * t3))

    return at(2j * np.pi * hertz / 1e6) / abs(at(2j * np.pi / 1e3))


def response(eq, hertz, rate=RATE):
    impulse = signal.unit_impulse(rate, rate // 2)
    return np.fft.rfft(np.roll(finished(impulse, rate, eq=eq).audio, -rate // 2))[hertz]


@pytest.mark.parametrize("rate", [44_100, 96_000])
@pytest.mark.parametrize("name", CURVES)
def test_a_curve_has_the_analogue_level_and_phase(name, rate):
    hertz = np.arange(50, 19_000)
    error = response(name, hertz, rate) / analogue(*CURVES[name], hertz)
    assert np.abs(20 * np.log10(np.abs(error))).max() < 0.08 and np.abs(np.angle(error, deg=True)).max() < 0.05


def test_curves_have_their_published_levels():
    def decibels(eq, *hertz):
        return 20 * np.log10(np.abs(response(eq, list(hertz))))

    assert decibels("riaa", 20, 50, 1000, 10_000, 20_000) == pytest.approx([19.27, 16.95, 0, -13.73, -19.62], abs=0.02)
    assert decibels("Columbia LP", 10_000) == decibels("1590/318/100", 10_000) == pytest.approx(-15.5, abs=0.1)
    assert decibels("columbia-78", 50) == decibels("-/530/100", 50) == pytest.approx(16.7, abs=0.2)
    assert decibels("columbia-78", 1) < -20


@needs("sox")
def test_riaa_agrees_with_sox():
    before = write("a.wav", 0.01 * noise((RATE, 1)), subtype="FLOAT")
    subprocess.run(["sox", "a.wav", "b.wav", "riaa"], check=True)
    ours, theirs = (
        signal.welch(each[:, 0], RATE)[1][1:80] for each in (finished(before, eq="riaa").audio, read("b.wav"))
    )
    assert np.abs(10 * np.log10(ours / theirs)).max() < 0.5  # SoX's is one biquad, and the rougher


def test_the_preamplifier_is_undone_at_the_played_speed_and_the_curve_applied_at_the_true_one():
    speed = 78 / 45
    for hertz in (60, 700, 6000):
        out = finished(tone(hertz, 2 * RATE), eq="riaa:columbia-78", speed="45:78").audio
        gain = analogue(0, 530, 100, hertz * speed) / analogue(3180, 318, 75, hertz)
        wanted = (0.5 * gain * np.exp(2j * np.pi * hertz * speed * np.arange(len(out)) / RATE)).imag
        assert sdr(wanted[10_000:-10_000], out[10_000:-10_000]) > 60


def test_clicks_are_removed_with_the_preamplifier_undone():
    flat = finished(0.3 * song(), eq="riaa:flat").audio + 1e-4 * noise(song().shape)
    clean, worn = (finished(each, eq="riaa").audio for each in (flat, with_clicks(flat, size=0.6)[0]))
    truth, holed = finished(clean, eq="riaa:columbia-lp").audio, cut(worn, [(50_000, 50_030)])
    settings = Settings(eq="riaa:columbia-lp", remove="clicks")
    ours = fix(holed, RATE, gaps=[(50_000, 50_030)], settings=settings).audio
    smeared = fix(holed, RATE, gaps=[(50_000, 50_030)], settings=Settings(remove="clicks")).audio
    assert sdr(truth, ours) > sdr(truth, finished(smeared, eq="riaa:columbia-lp").audio) + 6

    listed = fix(worn, RATE, gaps=find_damage(worn, RATE, settings=settings), settings=Settings(eq=settings.eq))
    assert np.array_equal(listed.audio, fix(worn, RATE, settings=settings).audio)


@pytest.mark.parametrize(
    ("rate", "speed", "ratio", "new_rate"),
    [
        (96_000, "45:78", 78 / 45, 44_100),
        (48_000, "1,0213", 1.0213, 44_100),
        (44_100, "33 1/3:45", 1.35, None),
        (44_100, "7.5ips:3 3/4", 0.5, None),
        (44_100, "0.9876543", 0.9876543, 48_000),
        (22_050, None, 1, 96_000),
    ],
)
def test_resampling_has_the_exact_length_no_delay_and_no_seams(rate, speed, ratio, new_rate):
    frames = 600_001
    result = fix(tone(5000, frames, rate), rate, settings=Settings(remove="none", speed=speed, rate=new_rate))
    assert result.rate == (new_rate or rate) and len(result.audio) == round(frames / ratio * result.rate / rate)
    error = result.audio - tone(5000 * ratio, len(result.audio), result.rate)
    assert np.abs(error[2000:-2000]).max() < 0.5 * 10 ** (-80 / 20)


def test_noise_is_resampled_alike_wherever_the_pieces_begin():
    source = transformed(ArraySource(0.1 * noise((60_000, 1)), RATE), Settings(speed="1.0213579"))
    assert sdr(source.read(0, 50_000)[:, 12_345:], source.read(12_345, 50_000)) > 85


def test_what_would_alias_is_removed():
    assert np.abs(finished(tone(15_000, RATE), speed="45:78").audio[2000:-2000]).max() < 1e-6


def test_hum_is_found_at_the_speed_of_the_transfer():
    music = chord(4, floor=1e-3)[:, 0]
    result = finished(music + 0.04 * tone(50, len(music)), remove="hum", speed="45:78")
    assert result.totals.hum_hz == pytest.approx(50, abs=0.1)
    assert sdr(finished(music, speed="45:78").audio, result.audio) > 30


def metered(path):
    """FFmpeg's integrated loudness and true peak."""
    words = ["ffmpeg", "-nostdin", "-i", path, "-af", "ebur128=peak=true:metadata=1,ametadata=print", "-f", "null", "-"]
    said = subprocess.run(words, check=True, capture_output=True, text=True).stderr
    return float(re.findall(r"r128\.I=(\S+)", said)[-1]), 20 * np.log10(float(re.findall(r"true_peak=(\S+)", said)[-1]))


@needs("ffmpeg")
@pytest.mark.parametrize(("rate", "channels"), [(44_100, 1), (96_000, 2), (48_000, 6), (16_000, 2)])
def test_loudness_agrees_with_ffmpeg(rate, channels):
    notes = np.vstack([song(rate), 0.02 * song(rate), np.zeros((rate, 1)), 0.5 * song(rate)])
    audio = (notes + 0.1 * np.abs(notes) * noise(notes.shape)) * np.linspace(1, 0.4, channels)
    result = finished(audio, rate, loudness=-23)
    write("a.wav", result.audio, rate, "FLOAT")
    assert metered("a.wav")[0] == pytest.approx(-23, abs=0.05)
    assert np.allclose(result.audio, audio * 10 ** (result.totals.gain_db / 20), rtol=1e-12, atol=0)


def test_loudness_is_held_back_by_peaks_between_the_samples():
    between = 0.1 * np.sin(np.pi / 2 * np.arange(RATE) + np.pi / 4) * signal.windows.tukey(RATE)
    result = finished(between, loudness=0)
    assert result.totals.gain_db == pytest.approx(19, abs=0.02) and "short of 0" in result.notes[0]


@pytest.mark.parametrize("frames", [0, 1, 2, 100, 20_000])
@pytest.mark.parametrize("level", [0, 0.1])
def test_short_or_silent_audio_goes_through_every_transform(frames, level):
    audio = level * (noise((frames, 1)) + 0.1 * noise((frames, 2), 1))
    result = finished(audio, mono="best", eq="riaa:decca-78", speed=2, loudness=-30, bits=16)
    assert result.audio.shape == ((frames + 1) // 2, 1) and np.isfinite(result.audio).all()
    assert "too short or too quiet" in " ".join(result.notes)


def test_dither_keeps_a_tone_under_the_last_bit_and_leaves_silence_alone():
    faint = np.append(0.6 * 2**-15 * tone(1000, RATE), np.zeros(1000))
    out = finished(faint, bits=16).audio
    error = (out - faint)[:RATE] * 2**15
    assert np.array_equal(out, np.rint(out * 2**15) / 2**15) and not out[RATE:].any()
    assert out @ faint / (faint @ faint) == pytest.approx(1, abs=0.05) and error.var() == pytest.approx(0.25, abs=0.01)


def delayed(x):
    return np.fft.irfft(np.fft.rfft(x) * np.exp(-2j * np.pi * 2.6 * np.fft.rfftfreq(len(x))))


def walls():
    """Each case's left and right, about music of unit power."""
    music, time = song()[:, 0] / song().std(), np.arange(len(song())) / RATE
    one, two = noise((2, len(music)))
    low = signal.lfilter(*signal.butter(2, 1500, fs=RATE), two)
    high = signal.lfilter(*signal.butter(2, 4000, "high", fs=RATE), one)
    dull, is_lost = signal.filtfilt(*signal.butter(1, 2000, fs=RATE), music), (time > 1.1) & (time < 1.25)
    return music, {
        "alike": (music + 0.05 * one, music + 0.05 * two, 2.8),
        "by band": (music + 0.05 * high, music + 0.2 * low, 8),
        "by turns": (music + 0.1 * one * (time % 2 < 1), music + 0.1 * two * (time % 2 >= 1), 5),
        "one clean": (music + 0.003 * one, music + 0.3 * two, -0.2),
        "unbalanced": (music + 0.03 * one, 0.6 * music + 0.03 * two, 1),
        "inverted": (music + 0.05 * one, -music + 0.05 * two, 2.8),
        "late": (music + 0.02 * one, delayed(music) + 0.03 * two, 1),
        "dull": (music + 0.02 * one, dull + 0.02 * two, -0.2),
        "dead": (music + 0.02 * one, 0.002 * two, -0.01),
        "dip": (music + 0.02 * one, music * (1 - 0.8 * is_lost) + 0.03 * two, 0.5),
        "hole": (music + 0.02 * one, (music + 0.03 * two) * ~is_lost, 0.5),
    }


@pytest.mark.parametrize("order", [[0, 1], [1, 0]], ids=["", "swapped"])
@pytest.mark.parametrize("case", walls()[1])
def test_the_best_mix_gains_on_the_better_wall(case, order):
    def quality(x):
        """The mix has the timing of either wall."""
        return max(sdr(each, x * (each @ each) / (each @ x)) for each in (music, delayed(music)))

    music, (*sides, gain_db) = walls()[0], walls()[1][case]
    best = finished(0.05 * np.column_stack(sides)[:, order], mono="best").audio[:, 0]
    assert quality(best) > max(map(quality, sides)) + gain_db


def test_the_best_mix_leaves_equal_channels_and_sums_unrelated_ones():
    assert np.array_equal(finished(song().repeat(2, axis=1), mono="best").audio, song())
    unrelated = 0.1 * noise((RATE, 2))
    result = finished(unrelated, mono="best")
    assert np.allclose(result.audio[:, 0], unrelated.mean(axis=1)) and "the same sound" in result.notes[0]


def test_the_audio_does_not_depend_on_the_cores():
    audio = np.tile(song(), (4, 2)) + 0.01 * noise((4 * len(song()), 2))
    settings = {"mono": "best", "eq": "riaa", "speed": 0.9, "loudness": -20, "bits": 16}
    assert np.array_equal(finished(audio, **settings).audio, finished(audio, jobs=3, **settings).audio)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("eq", "colombia-78", "riaa, columbia-lp, .*did you mean columbia-78"),
        ("eq", "75/318/3180", "three falling time constants"),
        ("eq", "riaa:flat:riaa", "USED:WANTED"),
        ("speed", "45:0", "PLAYED:TRUE"),
        ("speed", "78", "from 1/16 to 16"),
        ("speed", "nan", "is not a speed"),
        ("rate", "44.1", "whole number from 1000"),
        ("loudness", "18", "from -70 to 0"),
        ("bits", "20", "16, 24, float"),
    ],
)
def test_a_wrong_value_says_what_is_right(name, value, words):
    with pytest.raises(UsageError, match=words):
        Settings(**{name: value})


def test_values_are_read_as_people_type_them():
    settings = Settings(rate="44.1 kHz", loudness="\u221218 LUFS", bits=24, remove="ALL")
    assert (settings.rate, settings.loudness, settings.bits) == (44_100, -18, "24")
    assert {"clicks", "dropouts", "clipping", "hum", "hiss"} <= set(settings.remove)
