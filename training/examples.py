"""Clean clips as they might come off a disc, a tape or a drive."""

from typing import NamedTuple

import numpy as np
import soundfile
from scipy import signal

from benchmarks import surface
from benchmarks.surface import log_uniform, rms

RATES = [44100] * 10 + [48000] * 2 + [88200, 88200, 96000, 96000, 96000, 192000, 22050]
SECONDS = 2.5


class Example(NamedTuple):
    rate: int
    truth: np.ndarray  # frames by channels, with its hiss
    noise: np.ndarray
    clicks: list[surface.Click]


def make_example(path, seed, clean_share, thump_share):
    generator = np.random.default_rng(seed)
    audio, own_rate = soundfile.read(path)
    rate, length = int(generator.choice(RATES)), int(SECONDS * own_rate)
    audio = audio[generator.integers(max(1, len(audio) - length)) :][:length]
    if generator.random() < 0.5:
        audio = audio[:, :1]
    is_clean, is_old = generator.random() < clean_share, generator.random() < (0.6 if rate > 48000 else 0.15)
    audio = signal.lfilter([1, -generator.uniform(-0.5, 0.8)], 1, audio, axis=0)
    if is_old:
        audio = surface.band_limited(audio, own_rate, generator.uniform(3500, 11000))
    speed = int(generator.choice([17, 19, 20, 20, 20, 21, 23]))
    audio = signal.resample_poly(audio, round(rate / own_rate * speed), 20, axis=0, window=("kaiser", 9))
    audio *= log_uniform(generator, 0.05, 0.9) / (np.abs(audio).max() + 1e-9)
    level = max(rms(audio), 1e-4)
    hiss_db = generator.uniform(-40, -20) if is_old else generator.uniform(-70, -35)
    if is_old or generator.random() < 0.6:
        hiss = surface.coloured_noise(generator, audio.shape, rate, generator.uniform(0, 1.5))
        audio += level * 10 ** (hiss_db / 20) * hiss[:, : generator.choice([1, 2, 2])]
    step = 2.0 ** -generator.choice([15, 15, 23])
    audio = np.rint(audio / step) * step
    clicks = [] if is_clean else _clicks(generator, audio + (rms(audio) < 1e-4) * 1e-4, rate, is_old)
    if clicks:  # chance alone seldom puts one at an end
        first, last = generator.choice([0, 0, 3, 30, 200], 2)
        clicks[0] = clicks[0]._replace(start=first)
        clicks[-1] = clicks[-1]._replace(start=len(audio) - len(clicks[-1].shape) - last)
    if clicks and generator.random() < thump_share:
        clicks += surface.thumps(generator, audio, rate, min(4, len(audio) * 3 // rate), 4, 26)
    return Example(rate, audio, surface.sum_of(clicks, audio.shape), clicks)


def _clicks(generator, audio, rate, is_old):
    clicks = []
    kinds = generator.choice(4, generator.choice([1, 1, 2, 3]), p=[0.58, 0.16, 0.14, 0.12])
    for kind in kinds:
        top_db = generator.uniform(-12, 20)
        per_second = log_uniform(generator, 30, 400) if is_old and kind < 2 else log_uniform(generator, 2, 50)
        if kind == 0:
            shapes = [shape for count in (8, 4, 3) for shape in surface.groove_shapes(generator, rate, count)]
        elif kind == 1:
            shapes = surface.ringing_shapes(generator, rate, 0.04, 0.6)
        elif kind == 2:
            shapes, per_second = surface.ringing_shapes(generator, rate, 0.5, 7), min(per_second, 12)
        else:
            shapes = surface.digital_shapes(generator)
        if per_second > 100 and generator.random() < 0.6:  # worn shellac: thousands of small sparks under the rest
            sparks = surface.ringing_shapes(generator, rate, 0.08, 0.5, 12, lowest_hz=5000)
            clicks += surface.scatter(
                generator, sparks, audio, rate, generator.uniform(500, 2500), top_db - 40, top_db - 14
            )
        top_db -= 6 * (per_second > 80)
        clicks += surface.scatter(
            generator, shapes, audio, rate, per_second, top_db - generator.uniform(10, 35), top_db
        )
    return clicks
