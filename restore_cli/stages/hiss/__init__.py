"""Hiss, which is lowered to an even floor."""

from dataclasses import dataclass

from restore_cli.basics.declarations import Figure, Kind, Measure, Stage
from restore_cli.basics.options import Slider, number, option
from restore_cli.stages.noise_options import NoiseOptions

HISS_DBFS = Figure("hiss_dbfs", "at {:.0f} dBFS", "Hiss, dBFS")
HISS = Kind("hiss", figure=HISS_DBFS)


@dataclass(frozen=True, kw_only=True)
class Options:
    reduction: float = option(
        15.0, "DB", number(float, 0, 120, "db"), "The most that hiss is lowered.", slider=Slider(40, 1, "dB")
    )


NOISE_DBFS, SNR_DB = Measure("noise_dbfs", "Noise, dBFS"), Measure("snr_db", "SNR, dB", brief="SNR dB")

STAGE = Stage(__name__, (HISS,), (Options, NoiseOptions), measures=(NOISE_DBFS, SNR_DB))
