"""Playback curves as one long FIR filter, sampled from the analogue response with its phase."""

import numpy as np
import scipy
from numpy.typing import NDArray

from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.as_picked_up import Preamplifier
from restore_cli.pipeline.transformed import Transformed
from restore_cli.settings.options import Settings
from restore_cli.streaming.blocks import held_for
from restore_cli.streaming.source import Source, read_faded
from restore_cli.transforms.eq import FLAT, Curve, curves_of
from restore_cli.transforms.resample import speed_of

REFERENCE_HZ = 1000
REACH_SECONDS = 0.2  # ten times the longest time constant
# A curve with no shelf would rise without end, so it is turned down here, in level alone. That costs 0.07 dB at 50 Hz.
SUBSONIC_HZ = 15
# A sampled filter's response is real at the Nyquist frequency. Above this share of it, the phase eases there.
TRUE_PHASE_SHARE = 0.9


class Equalised(Transformed):
    def __init__(self, base: Source, words: str, used: Curve, wanted: Curve, speed: float) -> None:
        """`base` runs `speed` times as fast as it did through the curve that was `used`."""
        super().__init__(base, words)
        self._reach = round(REACH_SECONDS * base.rate)
        self.held_bytes = held_for(base, 2 * self._reach, 24 * base.channels)
        hertz = np.fft.rfftfreq(2 * self._reach, 1 / base.rate).clip(min=1e-6)
        response = _response(wanted, hertz) / _response(used, hertz / speed)
        if _rises_without_end(wanted) and not _rises_without_end(used):
            response /= 1 + (SUBSONIC_HZ / hertz) ** 4
        easing = np.sin(np.pi / 2 * np.interp(hertz / hertz[-1], (TRUE_PHASE_SHARE, 1), (0, 1))) ** 2
        response *= np.exp(-1j * np.angle(response[-1]) * easing)
        self._taps = np.roll(np.fft.irfft(response), self._reach)

    def read(self, start: int, stop: int) -> Floats:
        samples = read_faded(self.base, start - self._reach, stop + self._reach)
        size, lead = scipy.fft.next_fast_len(samples.shape[1], real=True), 2 * self._reach
        spectra = scipy.fft.rfft(samples, size) * scipy.fft.rfft(self._taps, size)
        return np.asarray(scipy.fft.irfft(spectra, size)[:, lead : lead + stop - start])


def _rises_without_end(curve: Curve) -> bool:
    return bool(curve.turnover_us and not curve.shelf_us)


def _response(curve: Curve, hertz: Floats) -> NDArray[np.complex128]:
    """(1 + s t2) / ((1 + s t1)(1 + s t3)), at 0 dB at the reference. With no shelf, t1 is infinite."""
    s = 2j * np.pi * 1e-6 * np.append(hertz, REFERENCE_HZ)
    bass = s if _rises_without_end(curve) else 1 + s * curve.shelf_us
    response = (1 + s * curve.turnover_us) / (bass * (1 + s * curve.rolloff_us))
    return np.asarray(response[:-1] / abs(response[-1]))


def preamplifier(settings: Settings) -> Preamplifier | None:
    used = curves_of(settings.eq)[0]
    if used == FLAT:
        return None
    return Preamplifier(lambda x: Equalised(x, "", used, FLAT, 1), lambda x: Equalised(x, "", FLAT, used, 1))


def transform(source: Source, settings: Settings) -> Source:
    (used, wanted), speed = curves_of(settings.eq), speed_of(settings.speed)
    if used == wanted and (speed == 1 or used == FLAT):
        return source
    return Equalised(source, f"equalised ({settings.eq})", used, wanted, float(speed))
