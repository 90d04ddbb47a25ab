"""Clips, scores, peers and tables. Audio is frames by channels."""

import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import soundfile
from numpy.random import Generator
from scipy import signal

import restore_cli
from benchmarks.surface import rms
from restore_cli.basics.cores import usable_cores
from restore_cli.dsp.arrays import Flags, Floats

RATE = 44100
SECONDS = 6
PEAK = 0.35  # of each clip, which leaves headroom for the damage
UNTOUCHED_DB = 80  # the cap on SDR, which would be infinite for untouched audio
ADECLICK = "adeclick=t=4:b=4:m=s"  # at its defaults it does more harm than good
RESTORE = str(Path(sys.executable).with_name("restore"))

Item = TypeVar("Item")
Span: TypeAlias = tuple[int, int]  # a start and an exclusive end, in frames
# What is measured in one clip: one number or several, or None to skip the clip.
Figures: TypeAlias = float | np.floating | Sequence[float | np.floating] | Floats | None
Row: TypeAlias = Sequence[object]  # of a printed table


class Clip(NamedTuple):
    name: str
    audio: Floats

    @property
    def words(self) -> list[str]:
        return self.name.lower().split("_")

    def generator(self, purpose: str) -> Generator:
        """A random generator that is seeded by the clip's name and the purpose, so that runs repeat."""
        return np.random.default_rng(zlib.crc32(f"{purpose} in {self.name}".encode()))


def load_clips(path: Path, seconds: int = SECONDS, least_seconds: int = 3) -> list[Clip]:
    """The start of each recording, at one rate, in at most two channels."""
    files = (
        sorted(each for each in path.rglob("*") if each.suffix.lower() in (".wav", ".flac", ".aif", ".aiff"))
        if path.is_dir()
        else [path]
    )
    clips = []
    for file in files:
        audio, rate = soundfile.read(file, seconds * soundfile.info(file).samplerate, always_2d=True)
        if len(audio) >= least_seconds * rate and audio.any():
            audio = signal.resample_poly(audio[:, :2], RATE, rate, axis=0)
            clips.append(Clip(file.stem, audio * PEAK / np.abs(audio).max()))
    return clips


def sdr(truth: Floats, estimate: Floats) -> float:
    return min(UNTOUCHED_DB, 20 * np.log10(rms(truth) / (rms(truth - estimate) + 1e-15)))


def gain(truth: Floats, damaged: Floats, estimate: Floats) -> float:
    """How much nearer to the truth the estimate is than the damaged audio, in dB."""
    return sdr(truth, estimate) - sdr(truth, damaged)


def perceptual(truth: Floats, estimate: Floats) -> float:
    """Zimtohrli's mean opinion score, from 1 to 5, on the first channel."""
    import zimtohrli

    pair = (signal.resample_poly(audio[:, 0], 48000, RATE).astype(np.float32) for audio in (truth, estimate))
    return float(zimtohrli.mos_from_signals(*pair))


def fix(
    audio: Floats, rate: int = RATE, gaps: Sequence[Span] | None = None, mask: Flags | None = None, **options: Any
) -> Floats:
    return restore_cli.fix(audio, rate, gaps=gaps, mask=mask, settings=restore_cli.Settings(**options), jobs=1).audio


def ffmpeg(graph: str, audio: Floats, rate: int = RATE) -> Floats:
    """A filter's output, moved back by any delay that it adds."""
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(f"{folder}/in.wav", np.pad(audio, ((0, 8192), (0, 0)), "reflect"), rate, "FLOAT")
        words = ["ffmpeg", "-v", "error", "-nostdin", "-i", "in.wav", "-af", graph, "-c:a", "pcm_f32le", "out.wav"]
        subprocess.run(words, cwd=folder, check=True)
        out = soundfile.read(f"{folder}/out.wav", always_2d=True)[0]
    delay = int(np.argmax(signal.correlate(out[:, 0], audio[:, 0], "valid"))) if graph.startswith("afftdn") else 0
    return np.asarray(out[delay : delay + len(audio)])


def noisereduce(audio: Floats, rate: int = RATE, noise: Floats | None = None) -> Floats:
    """The noisereduce package, set to lower noise by 12 dB. Without a sample of the `noise` it tracks the floor."""
    from noisereduce import reduce_noise

    known = {} if noise is None else {"stationary": True, "y_noise": noise.T}
    return np.asarray(np.nan_to_num(reduce_noise(audio.T, rate, prop_decrease=0.75, **known).T))


def load_noises(path: Path, seconds: int = SECONDS) -> list[Clip]:
    """Recorded noises, each as long as a clip. A short one, such as a lead-in groove, is extended by reflection."""
    noises = load_clips(path, seconds, least_seconds=1)
    return [Clip(name, np.pad(x, ((0, max(0, seconds * RATE - len(x))), (0, 0)), "reflect")) for name, x in noises]


def mean_over(clips: Iterable[Item], measure: Callable[[Item], Figures]) -> list[float]:
    """The mean of each figure that `measure` returns for a clip. Clips for which it returns None are left out."""
    with ThreadPoolExecutor(usable_cores()) as pool:
        figures = [each for each in pool.map(measure, clips) if each is not None]
    return np.atleast_1d(np.mean(np.array(figures), axis=0)).tolist() if figures else []


def wall_seconds(command: str, folder: Path) -> float:
    began = time.perf_counter()
    subprocess.run(command, shell=True, cwd=folder, check=True, stdin=subprocess.DEVNULL)
    return time.perf_counter() - began


def table(title: str, header: Sequence[str], rows: Iterable[Row]) -> None:
    """Print Markdown as the rows arrive."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(f'{cell:.2f}' if isinstance(cell, float) else str(cell) for cell in row)} |", flush=True)
