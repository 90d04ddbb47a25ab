import numpy as np
import pytest

from restore_cli.analysis.overview import BAND_EDGES_HZ, FIRST_BLOCKS, NOTHING_DB, Overview
from restore_cli.streaming.source import ArraySource
from restore_cli.streaming.workers import Workers


def overview_of(audio, rate, threads=1):
    return Overview(ArraySource(audio.reshape(len(audio), -1), rate), Workers(threads))


def joined(overview, name):
    return np.concatenate([getattr(block, name) for block in overview.blocks()])


@pytest.mark.parametrize("rate", [1000, 8000, 11025, 44100, 48000, 96000, 768000])
def test_a_tone_has_its_level_band_and_frequency_at_any_rate(rate):
    tone = 0.1 * np.sin(2 * np.pi * 400 * np.arange(rate) / rate)
    overview = overview_of(np.column_stack([tone + 0.3, -tone]), rate)
    levels = joined(overview, "levels_db")
    band = np.searchsorted(BAND_EDGES_HZ, 400) - 1
    assert overview.slice_frames / rate == pytest.approx(0.046, rel=0.12)
    assert levels[:, band] == pytest.approx(-23.01, abs=0.1)
    assert levels[:, 0].max() < -80  # the offset is no rumble
    assert (levels[:, BAND_EDGES_HZ[:-1] >= rate / 2] == NOTHING_DB).all()
    assert joined(overview, "fine_db").argmax(axis=1) * overview.fine_hz == pytest.approx(400, abs=1.6)


def test_white_noise_fills_each_band_by_its_width():
    noise = np.random.default_rng(0).standard_normal((20 * 48000, 2))
    powers = (10 ** (joined(overview_of(noise, 48000), "levels_db") / 10)).mean(axis=0)
    assert powers[1:] == pytest.approx(np.diff(BAND_EDGES_HZ)[1:] / 24000, rel=0.12)


def test_silence_is_silent_in_every_channel_and_corrupt_samples_count_as_zero():
    audio = np.zeros((16384, 256))
    audio[3000, 200], audio[5000, 7], audio[9000, 0] = 1e-6, np.nan, np.inf
    overview = overview_of(audio, 44100)
    assert joined(overview, "is_silent").tolist() == [True, False, *[True] * 6]
    assert np.isfinite(joined(overview, "levels_db")).all()


@pytest.mark.parametrize("frames", [0, 1, 100])
def test_less_than_a_step_has_no_blocks(frames):
    assert not list(Overview(ArraySource(np.ones((frames, 2)), 44100), Workers()).blocks())


def test_threads_change_nothing():
    noise = np.random.default_rng(0).standard_normal(90 * 8000)
    one, four = (overview_of(noise, 8000, threads) for threads in (1, 4))
    for name in ("levels_db", "swings_db", "fine_db"):
        assert np.array_equal(joined(one, name), joined(four, name))


def test_audio_is_read_once_and_only_when_needed():
    class Counted(ArraySource):
        frames_read = 0

        def read(self, start, stop):
            self.frames_read += stop - start
            return super().read(start, stop)

    source = Counted(np.ones((90 * 8000, 1)), 8000)
    overview = Overview(source, Workers())
    first = next(overview.blocks())
    assert overview.block_count > FIRST_BLOCKS
    assert source.frames_read == len(first.levels_db) * overview.slice_frames
    assert len(list(overview.blocks())) == len(list(overview.blocks())) == overview.block_count
    assert source.frames_read == overview.steps * overview.step_frames
    assert [block.start_frame for block in overview.blocks(10, 20)] == [0]
