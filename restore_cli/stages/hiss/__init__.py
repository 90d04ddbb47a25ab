"""Hiss, which is lowered to an even floor."""

from dataclasses import dataclass

from restore_cli.basics.declarations import Figure, Kind, Measure, Stage
from restore_cli.basics.options import checked_text, number, option, parse_stretch

HISS_DBFS = Figure("hiss_dbfs", "at {:.0f} dBFS", "Hiss, dBFS")
HISS = Kind("hiss", figure=HISS_DBFS)


@dataclass(frozen=True, kw_only=True)
class Options:
    reduction: float = option(15.0, "DB", number(float, 0, 120, "db"), "The most that hiss is lowered.")
    noise_from: str | None = option(
        None, "START-END", checked_text(parse_stretch), "A stretch that holds only hiss, in seconds."
    )


NOISE_DBFS, SNR_DB = Measure("noise_dbfs", "Noise, dBFS"), Measure("snr_db", "SNR, dB", brief="SNR dB")

STAGE = Stage(__name__, (HISS,), Options, measures=(NOISE_DBFS, SNR_DB), needs_repairs=True)
