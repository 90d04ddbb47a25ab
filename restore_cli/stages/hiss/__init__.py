"""Hiss, which is lowered to an even floor."""

from dataclasses import dataclass

from restore_cli.basics.declarations import Figure, Kind, Measure, Stage
from restore_cli.basics.options import Section, Slider, number, option
from restore_cli.stages.noise_options import NoiseOptions

HISS_DBFS = Figure("hiss_dbfs", "at {:.0f} dBFS", "Hiss, dBFS")
HISS = Kind("hiss", trace="an even wash", figure=HISS_DBFS)


@dataclass(frozen=True, kw_only=True)
class Options:
    reduction: float = option(
        15.0,
        "DB",
        number(float, 0, 120, "db"),
        "The most that hiss is lowered, in dB.",
        slider=Slider(40, 1, "dB"),
        section=Section.COMMON,
    )


NOISE_DBFS = Measure(
    "noise_dbfs", "Noise, dBFS", meaning="The level of the steady noise. 0 is the loudest possible; lower is better."
)
SNR_DB = Measure(
    "snr_db",
    "SNR, dB",
    brief="SNR dB",
    meaning="How far the sound is above that noise. Hiss is moderate under 30, and severe under 15.",
)

STAGE = Stage(__name__, (HISS,), (Options, NoiseOptions), measures=(NOISE_DBFS, SNR_DB))
