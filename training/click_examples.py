"""Clean clips as they might come off a disc, a tape or a drive, and then be copied. Audio is frames by channels."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator
from scipy import fft, ndimage, signal

from benchmarks import surface
from benchmarks.surface import log_uniform, rms
from restore_cli.dsp.jit import kernel
from training.clips import Array, Clips
from training.mixtures import coded, random_equaliser
from training.recordings import RATE

RATE_SHARES = {44100: 0.56, 48000: 0.13, 88200: 0.08, 96000: 0.09, 192000: 0.01, 32000: 0.02, 22050: 0.05, 16000: 0.02}
RATE_SHARES |= {11025: 0.01, 8000: 0.03}
FAMILY_SHARES = {"orchestral": 9, "electronic": 10, "rock": 5, "lossless": 6, "medley": 19, "chords": 4, "speech": 19}
FAMILY_SHARES |= {"drums": 12, "struck": 8, "synthesiser": 5, "ambience": 2, "applause": 1}
# Undamaged examples lean to the sounds that are most often taken for clicks.
CLEAN_SHARES = FAMILY_SHARES | {
    "electronic": 24,
    "rock": 8,
    "medley": 12,
    "synthesiser": 8,
    "ambience": 6,
    "applause": 2,
}
GROOVE, SPARKS, POPS, DIGITAL, RECORDED_CLICKS, RECORDED_GROOVE = range(6)
KIND_SHARES = [0.19, 0.11, 0.19, 0.21, 0.21, 0.09]
UNCOPIED_SHARE = 0.2  # at least this share is neither resampled nor filtered
CODED_RATES = (22050, 32000, 44100, 48000)
RINGING_FRAMES = 40  # room on each side of a click for a filter's ringing


class Example(NamedTuple):
    rate: int
    truth: Array  # with its hiss
    damaged: Array
    noise: Array  # the clicks alone, before any codec
    labels: Array  # clicks by channels by (start, end, peak, has a thump)
    is_digital: bool


class Chain(NamedTuple):
    """The linear part of copying: an equaliser or low-pass, then a change of rate."""

    source_rate: int
    rate: int
    sections: Array | None

    def __call__(self, x: Array) -> Array:
        x = x if self.sections is None else signal.sosfilt(self.sections, x, axis=0)
        return (
            x if self.rate == self.source_rate else soxr.resample(np.ascontiguousarray(x), self.source_rate, self.rate)
        )


def _chain(generator: Generator) -> Chain:
    if generator.random() < UNCOPIED_SHARE:
        return Chain(RATE, RATE, None)
    rate = source_rate = int(generator.choice(list(RATE_SHARES), p=list(RATE_SHARES.values())))
    if generator.random() < 0.3:
        source_rate = int(
            generator.choice([8000, 16000, 22050, 24000, 32000, 32000, 44100, 44100, 44100, 48000, 96000])
        )
    sections = None
    if generator.random() < 0.15:
        corner = log_uniform(generator, min(4000, 0.3 * source_rate), min(20000, 0.45 * source_rate))
        sections = signal.butter(int(generator.choice([1, 2, 4, 8, 12])), corner, fs=source_rate, output="sos")
    return Chain(source_rate, rate, sections)


def _with_unrelated_channel(generator: Generator, clips: Clips, audio: Array) -> Array:
    """One channel is replaced by another programme or by noise alone, as on a tape with two mono tracks."""
    other: Array
    if generator.random() < 0.5:
        other, level_db = clips.clip(generator, len(audio), FAMILY_SHARES)[:, 0], generator.uniform(-15, 6)
    else:
        other = surface.coloured_noise(generator, (len(audio), 1), RATE, generator.uniform(0, 1.5))[:, 0]
        level_db = generator.uniform(-45, -12)
    other = other * (rms(audio) / (rms(other) + 1e-9) * 10 ** (level_db / 20))
    return np.column_stack([audio[:, 0], other][:: generator.choice([-1, 1])]).astype(np.float32)


def _music(generator: Generator, clips: Clips, seconds: float, rate: int, is_old: bool, is_clean: bool) -> Array:
    frames = fft.next_fast_len(int(seconds * RATE), real=True)
    audio: Array = clips.clip(generator, frames, CLEAN_SHARES if is_clean else FAMILY_SHARES)
    if generator.random() < 0.25:  # percussion or a voice over an accompaniment
        other = clips.clip(generator, frames, FAMILY_SHARES)
        audio = audio + other * np.float32(rms(audio) / (rms(other) + 1e-9) * log_uniform(generator, 0.1, 2))
    audio = audio[:, : generator.choice([1, 2], p=[0.5, 0.5])]
    if audio.shape[1] == 2 and generator.random() < 0.25:
        audio = _with_unrelated_channel(generator, clips, audio)
    hertz = np.fft.rfftfreq(frames, 1 / RATE)
    gain = random_equaliser(generator, hertz, 3) * np.hypot(1, hertz / 2000) ** generator.uniform(-0.5, 0.7)
    if is_old:
        gain /= 1 + (hertz / generator.uniform(3500, 11000)) ** generator.uniform(3, 9)
    audio = fft.irfft(fft.rfft(audio, axis=0) * gain.astype(np.float32)[:, None], axis=0)[200:-200]
    audio = (audio if rate == RATE else soxr.resample(np.ascontiguousarray(audio), RATE, rate)[50:-50]).astype(float)
    audio *= log_uniform(generator, 0.05, 0.9) / (np.abs(audio).max() + 1e-9)
    if generator.random() < 0.05:  # the corners of clipped peaks are no clicks
        ceiling = np.quantile(np.abs(audio), generator.uniform(0.85, 0.999))
        audio = audio.clip(-ceiling, ceiling)
    return np.asarray(audio)


def make_example(
    clips: Clips, seed: tuple[int, int], seconds: float, is_clean: bool = False, thump_share: float = 0
) -> Example:
    generator = np.random.default_rng(seed)
    chain = _chain(generator)
    rate = chain.source_rate
    is_old = generator.random() < (0.1 if is_clean else 0.6 if rate > 48000 else 0.25)
    audio = _music(generator, clips, seconds, rate, is_old, is_clean)
    level = max(rms(audio), 1e-4)
    if is_old or generator.random() < (0.4 if is_clean else 0.6):
        shape = fft.next_fast_len(len(audio), real=True), audio.shape[1]
        hiss = surface.coloured_noise(generator, shape, rate, generator.uniform(-0.3, 1.5))[: len(audio)]
        hiss_db = generator.uniform(-40, -10) if is_old else generator.uniform(-70, -33)
        audio += level * 10 ** (hiss_db / 20) * hiss[:, : generator.choice([1, 2, 2])]
    truth = chain(audio)
    noise, labels, kinds = np.zeros(truth.shape), [np.empty((0, truth.shape[1], 4))], []
    if not is_clean:
        kinds = list(generator.choice(len(KIND_SHARES), generator.choice([1, 1, 1, 1, 1, 2, 3]), p=KIND_SHARES))
    for kind in kinds:
        if kind == RECORDED_GROOVE:
            labels.append(_add_groove(generator, clips, chain, level, truth, noise))
            continue
        for shapes, per_second, low_db, high_db in click_populations(generator, clips, kind, rate, is_old):
            count = max(1, round(per_second * seconds))
            shares = generator.random(count) ** generator.choice([1, 2.5])  # wear leaves more small clicks than large
            sizes = level * 10 ** ((low_db + (high_db - low_db) * shares) / 20) * generator.choice([-1, 1], count)
            labels.append(_scatter(generator, _bank(shapes, chain)[..., : truth.shape[1]], sizes, noise))
    if len(kinds) and generator.random() < thump_share:
        for crack in surface.thumps(generator, truth + 1e-5, chain.rate, int(seconds * 1.5), 4, 26):
            noise += surface.sum_of([crack], noise.shape)
            label = [[*np.add(surface.extent(x), crack.start), np.abs(x).max(), 1] for x in crack.shape.T]
            labels.append(np.array([label]))
    if truth.shape[1] == 2 and generator.random() < 0.12:  # a mono source on both sides, in or out of phase
        side = generator.choice([1, -1])
        truth[:, 1], noise[:, 1], labels = (
            side * truth[:, 0],
            side * noise[:, 0],
            [np.array(x)[:, [0, 0]] for x in labels],
        )
    damaged = truth + noise
    if chain.rate in CODED_RATES and generator.random() < 0.18 and damaged.any():
        damaged = coded(generator, damaged, chain.rate)
    step = 2.0 ** -generator.choice([15, 15, 23, 40])
    rounded = np.rint(damaged / step) * step
    return Example(
        chain.rate, truth + rounded - damaged, rounded, noise, np.concatenate(labels), set(kinds) == {DIGITAL}
    )


def click_populations(
    generator: Generator, clips: Clips, kind: int, rate: int, is_old: bool
) -> Iterator[tuple[list[Array], float, float, float]]:
    """Shapes, how many a second, and the range of their peaks in decibels against the music."""
    top_db = generator.triangular(-25, 10, 20)
    per_second = (
        log_uniform(generator, 30, 500)
        if is_old and kind in (GROOVE, SPARKS, RECORDED_CLICKS)
        else log_uniform(generator, 2, 50)
    )
    if kind == GROOVE:
        shapes = [shape for count in (8, 4, 3) for shape in surface.groove_shapes(generator, rate, count)]
    elif kind == SPARKS:
        shapes = surface.ringing_shapes(generator, rate, 0.04, 0.9)
    elif kind == POPS:
        shapes, per_second = surface.ringing_shapes(generator, rate, 0.5, 6), min(per_second, 12)
    elif kind == DIGITAL:
        shapes = surface.digital_shapes(generator)
    else:
        shapes = [shape for _ in range(3) for shape in _recorded_shapes(generator, clips, rate)]
    if per_second > 100 and generator.random() < 0.5:  # worn shellac: thousands of small sparks under the rest
        sparks = surface.ringing_shapes(generator, rate, 0.05, 0.5, 12, lowest_hz=min(3000, rate // 4))
        yield sparks, generator.uniform(500, 2500), top_db - 40, top_db - 14
    top_db += 8 * (kind == POPS and top_db < 0) - 6 * (per_second > 80)
    yield shapes, per_second, top_db - generator.uniform(8, 32), top_db


@cache
def _loudest_clicks(clips: Clips) -> list[Array]:
    """For each recorded groove that has them: 20 ms around each of its clearest clicks."""
    banks = []
    for noise in clips.noises:
        size = np.abs(signal.sosfilt(signal.butter(2, 400, "high", fs=RATE, output="sos"), noise, axis=0)).max(axis=1)
        peaks = signal.find_peaks(size[441:-441], height=11 * np.median(size), distance=300)[0]
        if len(peaks) > 8:
            banks.append(np.array([noise[peak : peak + 882] for peak in peaks[np.argsort(-size[peaks + 441])[:150]]]))
    return banks


def _recorded_shapes(generator: Generator, clips: Clips, rate: int, count: int = 8) -> list[Array]:
    banks = _loudest_clicks(clips)
    bank = banks[generator.integers(len(banks))]
    chosen = np.hstack(bank[(len(bank) * generator.random(count) ** 2).astype(int)]).astype(float)
    chosen = signal.sosfilt(
        signal.butter(2, log_uniform(generator, 80, 600), "high", fs=RATE, output="sos"), chosen - chosen[0], axis=0
    )
    chosen = signal.lfilter([1, -generator.choice([0, generator.uniform(-1, 0.9)])], 1, chosen, axis=0)
    chosen = soxr.resample(np.ascontiguousarray(chosen), RATE * log_uniform(generator, 0.7, 2), rate)
    lead, tail = (max(3, round(len(chosen) * ms / 20)) for ms in generator.uniform((0.5, 1.5), (1.5, 5)))
    window = signal.windows.tukey(lead + tail, generator.uniform(0.3, 0.6))[:, None]
    return np.hsplit(chosen[len(chosen) // 2 - lead :][: lead + tail] * window, count)


def _bank(shapes: list[Array], chain: Chain) -> Array:
    """Shapes by frames by channels, peaking at one before they are copied."""
    longest, room = max(map(len, shapes)), RINGING_FRAMES * max(1, chain.source_rate // chain.rate)
    padded = np.hstack(
        [np.pad(x / (np.abs(x).max() + 1e-30), ((room, room + longest - len(x)), (0, 0))) for x in shapes]
    )
    return chain(padded).reshape(-1, len(shapes), 2).swapaxes(0, 1)


def _scatter(generator: Generator, bank: Array, sizes: Array, noise: Array) -> Array:
    extents = np.array([[surface.extent(x) for x in shape.T] for shape in bank])
    picks, starts = generator.integers(len(bank), size=len(sizes)), generator.integers(len(noise), size=len(sizes))
    if generator.random() < 0.3:  # dirt comes in patches
        starts[1::2] = np.minimum(starts[:-1:2] + generator.exponential(bank.shape[1], len(sizes) // 2), len(noise) - 1)
    if generator.random() < 0.3:  # chance alone seldom puts one at an end
        starts[0] = generator.choice([0, 3, 30, len(noise) - np.ptp(extents[picks[0], 0])])
    starts -= extents[picks, 0, 0]
    _add(np.ascontiguousarray(bank), picks, starts, sizes, noise)
    peaks = np.abs(bank).max(axis=1)[picks] * np.abs(sizes)[:, None]
    return np.dstack([extents[picks] + starts[:, None, None], peaks, 0 * peaks])


@kernel
def _add(bank: Array, picks: Array, starts: Array, sizes: Array, noise: Array) -> None:
    for pick, start, size in zip(picks, starts, sizes):
        for t in range(max(0, -start), min(bank.shape[1], len(noise) - start)):
            for channel in range(noise.shape[1]):
                noise[start + t, channel] += size * bank[pick, t, channel]


def _add_groove(generator: Generator, clips: Clips, chain: Chain, level: float, truth: Array, noise: Array) -> Array:
    """Adds a recorded groove: its clicks to `noise`, and its hiss to `truth`. With no music, a threshold parts them."""
    recording, speed = clips.noises[generator.integers(len(clips.noises))], log_uniform(generator, 0.7, 2.4)
    frames = generator.integers(len(recording)) + np.arange(int(len(truth) / chain.rate * RATE * speed) + 99)
    groove = soxr.resample(recording.take(frames, 0, mode="wrap")[:, : truth.shape[1]], RATE * speed, chain.source_rate)
    groove = chain(signal.lfilter([1, -generator.uniform(0, 0.95)], 1, groove, axis=0))[: len(truth)]
    treble = signal.sosfiltfilt(signal.butter(2, 900, "high", fs=chain.rate, output="sos"), groove, axis=0)
    scale = level * 10 ** (generator.uniform(-38, -8) / 20) / rms(treble)
    width, labels = max(3, chain.rate // 5000), []
    for channel, x in enumerate(scale * treble.T):
        power = ndimage.uniform_filter1d(x * x, width)
        usual = ndimage.median_filter(power[:: 4 * width], 51, mode="reflect").repeat(4 * width)[: len(x)]
        regions, _ = ndimage.label(ndimage.maximum_filter1d(power > 3.5 * usual, width))
        clicks = np.isin(regions, regions[power > 6 * usual]) & (regions > 0)
        cut = x * ndimage.uniform_filter1d(clicks * 1.0, width // 2 + 1)
        noise[:, channel] += cut
        # What remains has sparks too small to cut, which must not be learned as music. Only its spectrum is kept.
        rest = fft.rfft(scale * groove[:, channel] - cut, fft.next_fast_len(len(x), real=True))
        truth[:, channel] += fft.irfft(rest * np.exp(2j * np.pi * generator.random(len(rest))))[: len(x)]
        for (span,) in ndimage.find_objects(ndimage.label(clicks)[0]):
            labels.append(
                np.outer(np.arange(truth.shape[1]) == channel, [span.start, span.stop, np.abs(cut[span]).max(), 0])
            )
    return np.reshape(labels, (-1, truth.shape[1], 4))
