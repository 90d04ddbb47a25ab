"""Telling rumble from bass, in a few seconds of audio at `RATE`.

Rumble is broadband and never stops, is often vertical (in the side channel), and may hold a motor's steady tones, here
called lines. Bass comes and goes, and is cut laterally. A small U-Net weighs these signs. For each STFT tile it gives
the share that is rumble, and how far to trust the line that was fitted through it. A line can be subtracted even from
under a note.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft, ndimage, special

from restore_cli.analysis.measurements import ChannelGroup
from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.dsp.elementary import arcsinh
from restore_cli.dsp.networks import run_graph, stacked
from restore_cli.dsp.stft import analyse, power_of, synthesise

RATE = 500  # Hz
SIZE, OVERLAP = 256, 4  # a frame of half a second resolves the lowest notes
SHORT_SIZE = 64  # samples in a second, shorter frame, which resolves drum hits
BINS = 64  # the lowest, up to 125 Hz, which the network sees
HERTZ = np.arange(SIZE // 2 + 1) * RATE / SIZE
TAPER = np.interp(HERTZ[:BINS], (100, HERTZ[BINS]), (1, 0))  # fades the estimate out from 100 Hz, where hiss takes over
FRAME_MULTIPLE = 4  # the network halves its input twice, so the count of frames is padded to this
LINE_TRIALS = 512  # frequencies for each bin's line, 0.015 Hz apart
MAINS_HZ, MAINS_WIDTH_HZ = np.array([[50], [60]]), 0.6  # the nearest notes are 1 Hz away
QUANTILES = (0.25, 0.85)  # of each bin's level over time: its floor, and its loud level
_MID_AND_SIDE = np.array([[1, 1], [1, -1]]) / 2


def low_frames(frames: range, rate: int) -> range:
    """The frames at `RATE` that cover these frames at `rate`."""
    return range(frames.start * RATE // rate, -(-frames.stop * RATE // rate))


def mid_and_side(audio: Floats) -> Singles:
    """Mid and side, padded by reflection so that the ends make no step. A single channel has a side of zero."""
    return np.pad(_MID_AND_SIDE @ audio[[0, -1]], ((0, 0), (SIZE // 2, SIZE // 2)), "reflect").astype(np.float32)


def evidence(pair: Singles) -> tuple[np.ndarray, np.ndarray, Singles]:
    """The low STFT tiles, their fitted lines, and the network's input planes.

    `pair` is mid and side, scaled so that the full-band audio has unit power.
    """
    spectra, least = analyse(pair, SIZE, OVERLAP, 2), 1e-6
    power = power_of(spectra) + least
    # Digital silence says nothing of the floor.
    is_heard = power.mean(axis=(0, 2)) > 2 * least
    is_heard[:1] = is_heard[-2:] = False
    heard = is_heard if is_heard.any() else ~is_heard
    harmonics = np.log(power[0, :, BINS:].mean(axis=1, keepdims=True))
    spectra, power = spectra[..., :BINS], power[..., :BINS]
    (lines, line_hz), tiles = _lines(spectra, power, heard), np.log(power)
    ranked = np.sort(tiles[:, heard], axis=1)
    floor, ceiling = (ranked[:, [int(share * ranked.shape[1])]] for share in QUANTILES)
    contrasts = [tiles - floor, ceiling - floor - 2, np.log(power_of(lines) + least) - floor]
    contrasts += [np.log(power_of(spectra - lines) + least) - tiles]
    planes = [row for level in (tiles, floor) for row in level / 4 + 0.5]
    planes += [row for contrast in contrasts for row in arcsinh(contrast / 2)]
    planes += [arcsinh((_briefly_least(pair[0], len(harmonics), least) - tiles[0]) / 2)]
    planes += [arcsinh((harmonics - np.median(harmonics[heard])) / 2)]
    planes += [(spectra[0] * spectra[1].conj()).real / np.sqrt(power[0] * power[1]), np.log(HERTZ[:BINS] / 40 + 0.1)]
    planes += [3 * np.exp(-(((line_hz[0] - MAINS_HZ) / MAINS_WIDTH_HZ) ** 2)).sum(axis=0)]
    return spectra, lines, stacked(planes)


def rumble_in(audio: Floats, whole_power: Floats, groups: Sequence[ChannelGroup]) -> tuple[Floats, Floats]:
    """Each channel's rumble, supposing that there is some, and the probability that there is.

    `whole_power` is each channel's power over the full band.
    """
    rumble, chances = np.empty_like(audio), np.empty(len(audio))
    for channels, is_inverted in groups:
        signs = np.array([[1], [-1]] if is_inverted else 1)  # so that the bass is in the mid channel
        own, chances[channels] = _rumble_in_pair(signs * audio[channels], whole_power[channels].mean())
        rumble[channels] = signs * own
    return rumble, chances


def _rumble_in_pair(audio: Floats, whole_power: float) -> tuple[Floats, float]:
    scale = np.sqrt(whole_power + 1e-20)
    pair = mid_and_side((audio - audio.mean(axis=1, keepdims=True)) / scale)
    spectra, lines, planes = evidence(pair)
    frames = spectra.shape[1]
    (log_odds,) = run_graph("rumble", np.pad(planes, ((0, 0), (0, -frames % FRAME_MULTIPLE), (0, 0)), "edge"))
    shares, trust = special.expit(log_odds[:4, :frames]).reshape(2, *spectra.shape)
    tiles = TAPER * (trust * lines + shares * (spectra - trust * lines))
    tiles = np.pad(tiles, ((0, 0), (0, 0), (0, len(HERTZ) - BINS)))
    rumble = 2 * _MID_AND_SIDE @ synthesise(tiles, pair.shape[1], OVERLAP, 2)[:, SIZE // 2 : -SIZE // 2]
    return scale * rumble[: len(audio)], float(special.expit(log_odds[4].mean()))


def _lines(spectra: np.ndarray, power: Singles, heard: np.ndarray) -> tuple[np.ndarray, Floats]:
    """The sinusoid that best fits each bin throughout, and its frequency. Loud frames, being music, count least."""
    weights = heard[:, None] / ndimage.maximum_filter1d(power, 3, axis=1)
    weights = np.minimum(weights, np.median(weights[:, heard], axis=1, keepdims=True) * 2)
    weights /= weights.sum(axis=1, keepdims=True)
    fits = fft.fft((spectra * weights).swapaxes(1, 2), LINE_TRIALS)
    best = np.abs(fits).argmax(axis=2, keepdims=True)
    turns = np.exp(2j * np.pi * np.arange(LINE_TRIALS) / LINE_TRIALS).astype(spectra.dtype)
    lines = np.take_along_axis(fits, best, 2) * turns[best * np.arange(len(heard)) % LINE_TRIALS]
    frame_hz = RATE * OVERLAP / SIZE
    offsets = (best[..., 0] / LINE_TRIALS - HERTZ[:BINS] / frame_hz + 0.5) % 1 - 0.5
    return lines.swapaxes(1, 2), HERTZ[:BINS] + offsets * frame_hz


def _briefly_least(mid: Singles, frames: int, least: float) -> Singles:
    """The least level of the short frames within each long one."""
    ratio = SIZE // SHORT_SIZE
    power = ndimage.uniform_filter1d(power_of(analyse(mid, SHORT_SIZE, OVERLAP, 2)), 3, axis=0).clip(least)
    times = np.minimum(np.arange(frames) * ratio, len(power) - 1)
    levels = np.log(ndimage.minimum_filter1d(power, 2 * ratio + 1, axis=0)[times])
    return np.asarray(levels[:, (np.arange(BINS) + ratio // 2) // ratio])
