"""Choosing the gain, and applying it."""

from math import floor, log10

from restore_cli.basics.errors import UsageError
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.transformed import Transformed
from restore_cli.settings.options import Settings
from restore_cli.streaming.source import Source, read_sound
from restore_cli.transforms.loudness import HIGHEST_PEAK_DBTP


class Levelled(Transformed):
    """Until it is measured its gain is one, so a report shows the audio on the input's scale."""

    def __init__(self, base: Source, lufs: float) -> None:
        super().__init__(base, f"brought to {lufs:g} LUFS")
        self._lufs, self._gain = lufs, 1.0

    def measure(self, context: Context) -> None:
        from restore_cli.transforms.loudness.meter import measure

        lufs, peak = measure(self.base, context.speaker_mask, context.workers)
        if lufs is None:
            self.words = "left at its level, since it is too short or too quiet to have a loudness"
            return
        wanted_db, room_db = round(self._lufs - lufs, 3), floor(1000 * (HIGHEST_PEAK_DBTP - 20 * log10(peak))) / 1000
        gain_db = context.ledger.totals.gain_db = min(wanted_db, room_db)
        self._gain, self.is_safe_from_clipping = 10 ** (gain_db / 20), True
        self.words = f"brought to {lufs + gain_db:.1f} LUFS by a gain of {gain_db:+.2f} dB"
        if room_db < wanted_db:
            self.words += f", short of {self._lufs:g} since its peaks would pass {HIGHEST_PEAK_DBTP} dBTP"

    def read(self, start: int, stop: int) -> Floats:
        return read_sound(self.base, start, stop) * self._gain


def transform(source: Source, settings: Settings) -> Source:
    if source.channels > 1 and len(settings.chosen_channels(source.channels)) < source.channels:
        remedy = "keep one with --mono left or right, or " * (source.channels == 2) + "give --loudness none"
        raise UsageError(f"--loudness would measure and change the channels that --channels leaves alone; {remedy}")
    return Levelled(source, settings.loudness)
