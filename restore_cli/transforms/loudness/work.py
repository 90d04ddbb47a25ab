"""Applying the gain that brings the programme to a loudness."""

from restore_cli.basics.errors import UsageError
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.transformed import Transformed
from restore_cli.settings.options import Settings
from restore_cli.streaming.source import Source, read_sound
from restore_cli.transforms.loudness.thuds import Thud, turn_down


class Levelled(Transformed):
    """Until it is measured its gain is one, so a report shows the audio on the input's scale."""

    def __init__(self, base: Source, lufs: float) -> None:
        super().__init__(base, f"brought to {lufs:g} LUFS")
        self._lufs, self._gain = lufs, 1.0
        self._thuds: list[Thud] = []

    def measure(self, context: Context) -> None:
        from restore_cli.transforms.loudness.gain import choose_gain

        chosen = choose_gain(self.base, self._lufs, context)
        self.words, self._thuds = chosen.words, chosen.thuds
        if chosen.gain_db is not None:
            context.ledger.totals.gain_db = chosen.gain_db
            self._gain, self.is_safe_from_clipping = 10 ** (chosen.gain_db / 20), True

    def read(self, start: int, stop: int) -> Floats:
        samples = read_sound(self.base, start, stop) * self._gain
        turn_down(samples, start, self._thuds)
        return samples


def transform(source: Source, settings: Settings) -> Source:
    if source.channels > 1 and len(settings.chosen_channels(source.channels)) < source.channels:
        remedy = "keep one with --mono left or right, or " * (source.channels == 2) + "give --loudness none"
        raise UsageError(f"--loudness would measure and change the channels that --channels leaves alone; {remedy}")
    return Levelled(source, settings.loudness)
