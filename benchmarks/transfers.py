"""Real transfers, which have no clean original. Each tool runs blind. We measure what it took and what it kept."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from scipy import ndimage, signal

from benchmarks.common import ADECLICK, RESTORE, Row, ffmpeg, fix, noisereduce, table
from restore_cli.dsp.arrays import Floats

SECONDS = 15
NOISY_WORDS = {"78", "cylinder", "disc", "lp", "cassette"}  # in a file's name
TREBLE_HZ, MUSIC_HZ = (3000, 9000), (200, 3000)
TICK_RATIO = 8  # a tick's peak over the median size of the treble around it
LOUD_SHARE = 0.02


def _grooveclean(audio: Floats, rate: int) -> Floats:
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(f"{folder}/in.wav", audio, rate, "PCM_24")
        words = [str(Path(RESTORE).with_name("grooveclean")), "clean", "in.wav", "-o", "out.wav"]
        subprocess.run(words, cwd=folder, check=True, capture_output=True)
        return np.asarray(soundfile.read(f"{folder}/out.wav", always_2d=True)[0])


def _tick_count(x: Floats, worn: Floats, rate: int) -> int:
    """Against the input's noise, so that lowering the noise around a tick does not make it count."""
    sections, cell = signal.butter(4, TREBLE_HZ, "bandpass", fs=rate, output="sos"), rate // 500
    own, before = (
        np.abs(signal.sosfilt(sections, each))[: len(x) // cell * cell].reshape(-1, cell) for each in (x, worn)
    )
    usual = ndimage.median_filter(np.median(before, axis=1), 15)
    return len(signal.find_peaks(own.max(axis=1) / (usual + 1e-6), TICK_RATIO)[0])


def _tiles(x: Floats, rate: int, band_hz: tuple[int, int]) -> Floats:
    hertz, _, powers = signal.spectrogram(x, rate, "hann", rate // 20)
    return np.asarray(powers[(hertz > band_hz[0]) & (hertz < band_hz[1])])


def _measures(worn: Floats, out: Floats, rate: int) -> str:
    """Ticks left, the fall of the treble's median, and the change in the loudest tiles of the music's band."""
    floors = [np.median(_tiles(x, rate, TREBLE_HZ)) for x in (worn, out)]
    before, after = (_tiles(x, rate, MUSIC_HZ) for x in (worn, out))
    is_loud = before > np.quantile(before, 1 - LOUD_SHARE)
    music_db = np.mean(10 * np.log10(after[is_loud] / before[is_loud]))
    return f"{_tick_count(out, worn, rate)}, {10 * np.log10(floors[1] / floors[0]):.0f}, {music_db:.1f}"


def _row(path: Path) -> Row:
    rate = soundfile.info(path).samplerate
    worn = soundfile.read(path, SECONDS * rate, always_2d=True)[0]
    outs = [
        ffmpeg("afftdn=nr=15:tn=1", ffmpeg(ADECLICK, worn, rate), rate),
        noisereduce(_grooveclean(worn, rate), rate),
        fix(worn, rate, remove="clicks,hum,hiss"),
    ]
    x = worn[:, 0]
    return [path.stem, _tick_count(x, x, rate), *(_measures(x, out[:, 0], rate) for out in outs)]


def report(folder: Path) -> None:
    table(
        "Real transfers: ticks left, change in the treble's floor (dB), change in the loudest music (dB)",
        ["Transfer", "Ticks", "adeclick, afftdn", "grooveclean, noisereduce", "restore"],
        (_row(path) for path in sorted(folder.iterdir()) if NOISY_WORDS & set(path.stem.lower().split("_"))),
    )
