"""Playback curves as one long FIR filter, sampled from the analogue response with its phase."""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from restore_cli.basics.speed import speed_of
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.pickup import Preamplifier
from restore_cli.pipeline.transformed import Transformed
from restore_cli.settings.options import Settings
from restore_cli.streaming.blocks import held_for
from restore_cli.streaming.source import Source, read_faded
from restore_cli.transforms.eq import CURVES, FLAT, PlaybackCurve, curves_of

REFERENCE_HZ = 1000  # every curve is at 0 dB here
# The filter's length on each side of its centre. The first is ten times the longest time constant, and the second
# holds the ringing of the steepest bass limit.
REACH_SECONDS, LIMITED_REACH_SECONDS = 0.2, 0.5
# A sampled filter's response must be real at the Nyquist frequency. Up to this share of that frequency the phase is
# the analogue curve's, and above it the phase is eased towards zero.
TRUE_PHASE_SHARE = 0.9


class BassLimit(NamedTuple):
    """What ends the rise of a curve with no shelf. It changes the level alone, and leaves the phase."""

    cut_hz: float  # the corner of a high-pass filter with Butterworth's magnitude
    cut_order: int
    plateau_hz: float = 0  # below this, the curve is level until the cut

    def gains(self, hertz: Floats) -> Floats:
        plateau = (1 + (self.plateau_hz / hertz) ** PLATEAU_SHARPNESS) ** (-1 / PLATEAU_SHARPNESS)
        return np.asarray(plateau / np.hypot(1, (self.cut_hz / hertz) ** self.cut_order))


# Fitted to the tables of 78curves, which docs/finishing.md cites. Any other curve gets Columbia's limit.
# The 500 Hz curve stays at +20 dB down to 20 Hz, where the table ends; the cut below that keeps out warps and DC.
PLATEAU_SHARPNESS = 12
USUAL_BASS_LIMIT = BassLimit(33.5, 9)
BASS_LIMITS = {
    CURVES["blumlein-300"]: BassLimit(32.9, 9),
    CURVES["european-78"]: BassLimit(32.4, 9),
    CURVES["decca-78"]: BassLimit(26.2, 16),
    CURVES["flat-500"]: BassLimit(13, 4, plateau_hz=45),
}


class Equalised(Transformed):
    def __init__(self, base: Source, words: str, used: PlaybackCurve, wanted: PlaybackCurve, speed: float) -> None:
        """`speed` is the change of speed that `base` has had since it passed through the curve that was `used`."""
        super().__init__(base, words)
        # If the curve that was used has no shelf either, the transfer already has a limit, and the two rises cancel.
        needs_limit = _rises_without_end(wanted) and not _rises_without_end(used)
        self._reach = round((LIMITED_REACH_SECONDS if needs_limit else REACH_SECONDS) * base.rate)
        self.held_bytes = held_for(base, 2 * self._reach, 24 * base.channels)
        hertz = np.fft.rfftfreq(2 * self._reach, 1 / base.rate).clip(min=1e-6)
        response = _response(wanted, hertz) / _response(used, hertz / speed)
        if needs_limit:
            response *= BASS_LIMITS.get(wanted, USUAL_BASS_LIMIT).gains(hertz)
        easing = np.sin(np.pi / 2 * np.interp(hertz / hertz[-1], (TRUE_PHASE_SHARE, 1), (0, 1))) ** 2
        response *= np.exp(-1j * np.angle(response[-1]) * easing)
        self._taps = np.roll(np.fft.irfft(response), self._reach)

    def read(self, start: int, stop: int) -> Floats:
        samples = read_faded(self.base, start - self._reach, stop + self._reach)
        size, lead = scipy.fft.next_fast_len(samples.shape[1], real=True), 2 * self._reach
        spectra = scipy.fft.rfft(samples, size) * scipy.fft.rfft(self._taps, size)
        return np.asarray(scipy.fft.irfft(spectra, size)[:, lead : lead + stop - start])


def _rises_without_end(curve: PlaybackCurve) -> bool:
    return bool(curve.turnover_us and not curve.shelf_us)


def _response(curve: PlaybackCurve, hertz: Floats) -> NDArray[np.complex128]:
    """(1 + s t2) / ((1 + s t1)(1 + s t3)), at 0 dB at the reference. With no shelf, t1 is infinite."""
    s = 2j * np.pi * 1e-6 * np.append(hertz, REFERENCE_HZ)
    bass = s if _rises_without_end(curve) else 1 + s * curve.shelf_us
    response = (1 + s * curve.turnover_us) / (bass * (1 + s * curve.rolloff_us))
    return np.asarray(response[:-1] / abs(response[-1]))


def preamplifier(settings: Settings) -> Preamplifier | None:
    """How to undo and redo the curve that the transfer was made with, for stages that work on the flat signal."""
    used = curves_of(settings.eq)[0]
    if used == FLAT:
        return None
    return Preamplifier(lambda x: Equalised(x, "", used, FLAT, 1), lambda x: Equalised(x, "", FLAT, used, 1))


def transform(source: Source, settings: Settings) -> Source:
    (used, wanted), speed = curves_of(settings.eq), speed_of(settings.speed)
    if used == wanted and (speed == 1 or used == FLAT):
        return source
    return Equalised(source, f"equalised ({settings.eq})", used, wanted, float(speed))
