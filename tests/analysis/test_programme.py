"""Which files have a programme, and where. The sounds are not those that the networks learned from."""

import numpy as np
import pytest
from scipy import signal

from restore_cli.analysis import programme
from restore_cli.analysis.overview import Overview
from restore_cli.analysis.programme import find_programme, programme_probability
from restore_cli.streaming.source import ArraySource
from restore_cli.streaming.workers import Workers
from tests.support import RATE, chord, mains, needle_drop, noise, song, with_clicks


def overview_of(audio, rate=RATE, threads=1):
    return Overview(ArraySource(audio.reshape(len(audio), -1), rate), Workers(threads))


def found_in(audio, rate=RATE):
    found = find_programme(overview_of(audio, rate))
    assert (programme_probability(overview_of(audio, rate)) >= 0.5) == found.is_present == (found.probability >= 0.5)
    return found


def times(seconds):
    return np.arange(round(seconds * RATE))[:, None] / RATE


def sine(hertz, seconds):
    return np.sin(2 * np.pi * hertz * times(seconds))


def hiss(seconds, pole=0.0, seed=0):
    x = signal.lfilter([1], [1, -pole], noise(times(seconds).shape, seed), axis=0)
    return x / x.std()


def crackle(seconds):
    x = with_clicks(hiss(seconds, 0.5), per_second=150, size=12)[0]
    return x / x.std()


def songs(count):
    return np.tile(song(), (count, 1))


def drums(seconds):
    beat, bar = times(seconds) % 0.25, times(seconds) % 0.5
    return np.sin(2 * np.pi * 75 * bar) * np.exp(-bar / 0.08) + 0.2 * np.diff(
        hiss(seconds), axis=0, prepend=0
    ) * np.exp(-beat / 0.03)


def applause(seconds):
    claps = noise(times(seconds).shape, 3) * (np.random.default_rng(4).random(times(seconds).shape) < 0.006)
    x = signal.sosfilt(signal.butter(1, (700, 2500), "band", fs=RATE, output="sos"), claps, axis=0)
    x = signal.fftconvolve(x, hiss(0.6) * np.exp(-times(0.6) / 0.1) + 60 * (times(0.6) == 0))[: len(x)]
    return x / x.std() * np.minimum(1, (seconds - times(seconds)) / 2)


PROGRAMMES = {
    "song": song,
    "one second of one note": lambda: sine(330, 1) * np.exp(-3 * times(1)),
    "line-up tone": lambda: sine(1000, 8) + 0.01 * hiss(8),
    "chord": lambda: chord(3),
    "drums": lambda: drums(6),
    "Morse": lambda: sine(700, 5) * np.isin(times(5) // 0.08 % 10, (0, 2, 3, 4, 6)),
    "dialling": lambda: (sine(770, 3) + sine(1336, 3)) * (times(3) % 0.25 < 0.12),
    "song under as much crackle": lambda: song() / song().std() + crackle(len(song()) / RATE),
    "song under loud hum": lambda: song() / song().std() + 300 * mains(len(song()), 50),
    "song after a minute of blank": lambda: np.vstack([0.003 * hiss(60), song()]),
    "song beside a dead channel": lambda: np.hstack([song(), 0 * song()]),
    "song beside its inverse": lambda: np.hstack([song(), -song()]),
}
BLANKS = {
    "silence": lambda: np.zeros((3 * RATE, 2)),
    "white hiss": lambda: hiss(8),
    "dull hiss": lambda: hiss(8, 0.98),
    "crackle": lambda: crackle(8),
    "hum at 50 Hz": lambda: mains(8 * RATE, 50) + 1e-4 * hiss(8),
    "hum at 60 Hz": lambda: sine(60, 8) + 1e-2 * hiss(8),
    "a needle drop on a blank disc": lambda: needle_drop(8) + 0.002 * crackle(8),
    "surf": lambda: hiss(20, 0.9) * (1.2 + sine(0.13, 20)),
}


@pytest.mark.parametrize("name", PROGRAMMES)
def test_these_have_a_programme(name):
    assert found_in(PROGRAMMES[name]()).is_present


@pytest.mark.parametrize("name", BLANKS)
def test_these_have_none(name):
    assert found_in(BLANKS[name]()).stretches.shape == (0, 2)


@pytest.mark.parametrize("rate", [1000, 8000, 22050, 48000, 192000, 768000])
def test_the_rate_does_not_matter(rate):
    notes = song(rate)[: 3 * rate]
    assert found_in(notes, rate).stretches.tolist() == [[0, len(notes)]]
    assert not found_in(noise(3 * rate), rate).is_present


def test_neither_gain_nor_threads_matter():
    side = np.vstack([np.zeros((40 * RATE, 1)), song()])
    side += 0.002 * noise(side.shape)
    plain = find_programme(overview_of(side))
    assert np.array_equal(find_programme(overview_of(side, threads=3)).step_probabilities, plain.step_probabilities)
    for gain in (1e-3, 2**31):
        assert found_in(side * gain).step_probabilities == pytest.approx(plain.step_probabilities, abs=0.01)


@pytest.mark.parametrize("frames", [0, 1, 5000])
def test_what_is_too_short_to_judge_is_all_programme(frames):
    overview = Overview(ArraySource(noise((frames, 2)), RATE), Workers())
    assert find_programme(overview).stretches.tolist() == [[0, frames]] * (frames > 0)
    assert programme_probability(overview) == (frames > 0)


def test_corrupt_samples_do_not_hide_a_programme():
    notes = song()
    notes[::9000], notes[500] = np.nan, np.inf
    assert found_in(notes).is_present


@pytest.mark.parametrize("floor", [hiss, crackle])
def test_a_side_loses_its_ends_and_its_pause_but_no_music(floor):
    piece, blank = songs(2), np.zeros((5 * RATE, 1))
    side = np.vstack([needle_drop(5), piece, blank, piece, needle_drop(5)[::-1]])
    starts = np.array([5 * RATE, 10 * RATE + len(piece)])
    stretches = found_in(side + 0.002 * floor(len(side) / RATE)).stretches
    assert len(stretches) == 2
    spare_seconds = np.array([starts - stretches[:, 0], stretches[:, 1] - starts - len(piece)]) / RATE
    assert (spare_seconds >= 0).all() and (spare_seconds < 1.5).all()


def test_a_quiet_opening_a_decay_and_applause_are_kept():
    piece = songs(3)
    piece *= np.minimum(1, 10 ** ((times(len(piece) / RATE) - 6) / 5))
    side = np.vstack([np.zeros((4 * RATE, 1)), piece, piece.std() * applause(8), np.zeros((6 * RATE, 1))])
    ((start, stop),) = found_in(side + 3e-4 * hiss(len(side) / RATE)).stretches
    assert 2.5 * RATE < start <= 4 * RATE and 4.5 * RATE < len(side) - stop <= 6.2 * RATE


def test_asking_only_whether_there_is_a_programme_reads_little():
    class Start(ArraySource):
        def read(self, start, stop):
            assert stop < 20 * RATE
            return super().read(start, stop)

    source = Start(songs(5), RATE)
    source.frames = 600 * RATE
    assert programme_probability(Overview(source, Workers())) == 1


def test_a_long_file_is_marked_in_parts_that_join(monkeypatch):
    overview = overview_of(np.vstack([song(), 0.003 * hiss(6)] * 4))
    whole = find_programme(overview).step_probabilities
    monkeypatch.setattr(programme, "STEPS_AT_ONCE", 23)
    assert find_programme(overview).step_probabilities == pytest.approx(whole, abs=1e-5)
