"""The speed of a test tone, read from its phase. Nothing is assumed of the curve's shape."""

import numpy as np
from scipy import fft, ndimage

from restore_cli.dsp.arrays import Floats
from restore_cli.stages.wow.partials import HIGHEST_HZ, RATE

LOWEST_TONE_HZ = 200  # power below this, such as hum and rumble, is ignored
WIDTH = 0.03  # of the tone's band on each side, as a share of its frequency
LEAST_SHARE = 0.85  # of all the power, that must lie in that band
SHORTEST_SECONDS = 2
EDGE_SECONDS = 0.025  # ignored where the tone starts, stops or drops out, since its phase means nothing there
MOST_SWELL = 0.3  # standard deviation of the level over its mean; a played note, which rises and dies, has more
SLOWEST_HZ = 0.08  # slower drift is left, since it would differ from one block to the next
SMOOTHING_HZ = 1.0  # width over which the spectra of speed and of noise are averaged


def tone_speed(samples: Floats, rate: int) -> tuple[float, Floats] | None:
    """If one channel at `RATE` is a lone tone: its frequency, and its error in speed at `rate` points a second."""
    seconds = fft.next_fast_len(len(samples) // RATE + 2)
    spectrum = fft.rfft((samples / (np.abs(samples).max() + 1e-30)).astype(np.float32), seconds * RATE)
    power = np.abs(spectrum[: HIGHEST_HZ * seconds]).astype(np.float64) ** 2
    power[: LOWEST_TONE_HZ * seconds] = 0
    near = np.arange(*np.rint(power.argmax() * np.array([1 - WIDTH, 1 + WIDTH])).astype(int).clip(max=len(power)))
    if power[near].sum() <= LEAST_SHARE * power.sum():
        return None
    middle = round(np.average(near, weights=power[near]))
    offsets = np.rint(fft.fftfreq(seconds * rate) * seconds * rate).astype(int)
    taper = np.clip(2 - 2 * np.abs(offsets) / min(offsets.max(), 0.4 * middle), 0, 1)
    tone = fft.ifft(spectrum[middle + offsets] * np.sin(np.pi / 2 * taper) ** 2)[: len(samples) * rate // RATE + 1]
    level = np.abs(tone)
    is_heard = ndimage.binary_erosion(level > 0.4 * np.quantile(level, 0.9), iterations=round(EDGE_SECONDS * rate))
    if is_heard.sum() < SHORTEST_SECONDS * rate or level[is_heard].std() > MOST_SWELL * level[is_heard].mean():
        return None
    change = np.zeros(len(tone), complex)
    places = np.flatnonzero(is_heard)
    change[places] = np.log(tone[places] / tone[places - 1]) * rate / (2 * np.pi * middle / seconds)
    change[places] -= change[places].mean()
    return middle / seconds, _without_noise(change.imag, change.real, rate)


def _without_noise(speed: Floats, swell: Floats, rate: int) -> Floats:
    """Wiener-filter the speed, taking the changes in level (`swell`) as the measure of its noise.

    Noise, or a second tone that beats with the first, moves the level as much as the phase. Wow moves only the phase.
    """
    both = fft.dct([speed, swell])
    hertz = np.arange(len(speed)) * rate / (2 * len(speed))
    moved, noise = ndimage.uniform_filter1d(both**2, round(SMOOTHING_HZ / hertz[1]))
    gains = np.clip(1 - 2 * noise / (np.abs(moved) + 1e-30), 0, 1) * np.clip(2 * hertz / SLOWEST_HZ - 1, 0, 1)
    return np.asarray(fft.idct(both[0] * gains))
