"""How loud the steady noise is, whether or not it is worth lowering."""

import numpy as np

from restore_cli.pipeline.assessment import SEVERE, Assessment, Grades, decibels
from restore_cli.pipeline.finding import Finding
from restore_cli.stages.hiss import HISS, NOISE_DBFS, SNR_DB
from restore_cli.stages.hiss.bands import mean_power
from restore_cli.stages.hiss.floor import without_rumble
from restore_cli.streaming.source import Source

RATIO_DB = Grades(45, 30, 15)  # of the mean level; a good tape or LP reaches the first
WORN_REDUCTION_DB = 24.0  # for severe hiss, which the usual reduction would leave marked
LOWEST_RATIO = 0.1  # where there is nothing but noise, what is left over is only the error of its estimate


def assess(finding: Finding, source: Source, sound_power: float) -> Assessment:
    rate = source.rate
    steps = [mean_power(without_rumble(floor, rate), rate).mean(axis=0) for _, (floor, _, _) in finding.arrays.get()]
    noise = float(np.median(np.concatenate(steps)))
    ratio_db = decibels(max(sound_power / noise - 1, LOWEST_RATIO))
    severity = RATIO_DB.severity(ratio_db) if HISS in finding.damage else 0
    return Assessment(
        {NOISE_DBFS: decibels(noise), SNR_DB: ratio_db},
        severity,
        f"hiss at {round(decibels(noise), 1):.0f} dBFS",  # by way of tenths, as in a record, so that the two agree
        settings={"reduction": WORN_REDUCTION_DB} if severity >= SEVERE else {},
    )
