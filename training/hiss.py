"""Train the network that says how much of each band's floor is hiss.

usage: OPENBLAS_NUM_THREADS=1 python -m training.hiss MUSIC_FOLDER

The loss is the error that spectral subtraction would leave with the estimated noise, so a band counts
by what a mistake there would cost.
"""

import sys

import numpy as np
import soundfile
import torch
from scipy import ndimage, signal

from benchmarks.surface import band_limited, log_uniform, rms
from restore_cli.dsp.stft import analyse, frame_size, power_of
from restore_cli.stages.hiss import floor as hiss
from training.fitting import convolution_layers, convolve, gather, optimise, save

REPEATS = 8
WIDTH = 32
STEPS, BATCH = 6000, 64
RATES = [44100] * 8 + [48000, 48000, 96000, 22050]
LEVELS = np.arange(-8, 16)  # of the music's log power against the floor, for its histogram
INAUDIBLE = 10**-6.5  # of the music's power


def _random_spectrum(generator, hertz):
    """White, pink, or the lumpy slope and rumble of a real medium."""
    kind, octaves = generator.integers(5), np.log2(np.maximum(hertz, 10) / 10)
    slope = (0, 1)[kind] if kind < 2 else generator.uniform(-0.3, 2)
    spectrum = np.hypot(hertz, log_uniform(generator, 20, 400)) ** -slope
    if kind > 2:
        spectrum *= np.exp(np.interp(octaves, np.arange(0, 14, 1.5), generator.normal(0, 0.8, 10)))
        spectrum /= 1 + (hertz / log_uniform(generator, 4000, 30000)) ** generator.uniform(2, 8)
        spectrum *= 1 + log_uniform(generator, 0.1, 300) / (1 + (hertz / log_uniform(generator, 20, 200)) ** 4)
    return spectrum


def example(path, seed):
    generator = np.random.default_rng(seed)
    paths = [path, *generator.choice(sorted(path.parent.iterdir()), generator.choice([0, 0, 0, 1, 3]))]
    parts = [soundfile.read(each)[0][:, 0] for each in paths]
    if len(parts) == 2:  # an ensemble, which never pauses
        parts = [sum(np.resize(part, len(parts[0])) / rms(part) for part in parts)]
    music = np.concatenate([part / rms(part) * generator.uniform(0.3, 1) for part in parts])
    if generator.random() < 0.4:
        room = generator.standard_normal(44100) * np.exp(-np.arange(44100) / generator.uniform(2000, 12000))
        room = signal.lfilter([1], [1, -0.7], room)
        music = music + signal.fftconvolve(music, room / np.linalg.norm(room))[: len(music)] * generator.uniform(0.1, 1)
    if generator.random() < 0.15:
        music = band_limited(music, 44100, generator.uniform(3500, 11000))
    rate = int(generator.choice(RATES))
    music = signal.resample_poly(music, round(rate / 44100 * generator.choice([17, 20, 20, 23])), 20)
    music *= 0.05 / rms(music)
    hertz = np.fft.rfftfreq(len(music), 1 / rate)
    spectrum = _random_spectrum(generator, hertz)
    snr_db = generator.uniform(60, 85) if generator.random() < 0.25 else generator.uniform(5, 45)
    spectrum *= 0.05**2 * 10 ** (-snr_db / 10) / spectrum.mean()
    noise = np.fft.irfft(np.fft.rfft(generator.standard_normal(len(music))) * np.sqrt(spectrum), len(music))
    cells = hiss.measure_cells(np.pad(music + noise, hiss.step_frames(rate), "reflect"), rate)
    rows, floor, _ = hiss.floor_evidence(cells, rate)

    size, edges = frame_size(70, rate), hiss.band_edges_hz(rate)
    power = ndimage.uniform_filter1d(power_of(analyse(music, size, 2, 2)), 3, axis=0).clip(1e-30)
    bands = np.minimum(np.searchsorted(edges, np.fft.rfftfreq(size, 1 / rate), "right") - 1, len(floor) - 1)
    slots = (
        bands * len(LEVELS) + np.rint(np.log(power) - floor[bands]).clip(LEVELS[0], LEVELS[-1]).astype(int) - LEVELS[0]
    )
    shares = np.bincount(slots.ravel(), minlength=len(floor) * len(LEVELS)).reshape(len(floor), -1) / power.size
    truth = np.log(np.interp(hiss.band_centres_hz(rate), hertz, spectrum))
    weights = shares * np.exp(floor)[:, None] / 0.05**2
    return rows, (truth - floor).astype(np.float32), weights.astype(np.float32)


def error_db(linears, batch):
    rows, truth, weights = (np.concatenate(part) for part in zip(*batch))
    owner = np.repeat(np.arange(len(batch)), [len(each[0]) for each in batch])
    offset = convolve(linears, rows, np.arange(len(rows)) + 100 * owner)
    music, noise = torch.from_numpy(np.exp(LEVELS, dtype=np.float32)), torch.from_numpy(truth).exp()[:, None]
    gain = (1 - offset.clamp(max=hiss.HIGHEST_OFFSET).exp() / (music + noise)).clamp(min=0)
    errors = (torch.from_numpy(weights) * ((1 - gain) ** 2 * music + gain**2 * noise)).sum(1)
    left = torch.zeros(len(batch)).index_add(0, torch.from_numpy(owner), errors)
    # The second term keeps faint bands right too: the ear hears hiss that adds little error.
    return 10 * (left + INAUDIBLE).log10().mean() + 0.3 * (offset[:, 0] - torch.from_numpy(truth)).abs().mean()


def train(sets):
    examples, checks = sets
    torch.manual_seed(0)
    generator, linears = np.random.default_rng(0), convolution_layers(examples[0][0].shape[1], WIDTH, 1)

    def loss_at(_):
        return error_db(linears, [examples[index] for index in generator.integers(len(examples), size=BATCH)])

    optimise(linears, loss_at, STEPS, 4e-3, lambda: error_db(linears, checks))
    save("hiss", linears)


if __name__ == "__main__":
    train(gather(example, sys.argv[1], REPEATS))
