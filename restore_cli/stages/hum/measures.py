"""How loud the hum is."""

from collections import defaultdict

import numpy as np

from restore_cli.dsp.stft import power_of
from restore_cli.pipeline.assessment import Assessment, Scale, decibels
from restore_cli.pipeline.finding import Finding
from restore_cli.stages.hum import FREQUENCY, HUM, HUM_HZ, LEVEL
from restore_cli.stages.hum.stored import PlacedHum
from restore_cli.stages.hum.waveform import Hum
from restore_cli.stages.hum.whistle import LOWEST_PRINTED_HZ
from restore_cli.streaming.source import Source

DB_UNDER_SOUND = Scale(60, 35, 20)


def assess(finding: Finding, source: Source, sound_power: float) -> Assessment:
    if HUM not in finding.damage:
        return Assessment()
    powers = defaultdict[tuple[range, int], float](float)  # of all the sources in each window and channel
    for _, arrays in finding.arrays.get():
        placed = PlacedHum.from_arrays(*arrays)
        powers[placed.window, placed.channel] += _power(placed.hum)
    power, hertz = float(np.median(list(powers.values()))), finding.figures[HUM_HZ.name]
    name = f"a whistle at {hertz:,.0f} Hz" if hertz > LOWEST_PRINTED_HZ else f"hum at {hertz:.2f} Hz"
    return Assessment(
        {FREQUENCY: hertz, LEVEL: decibels(power)},
        DB_UNDER_SOUND.severity(decibels(sound_power) - decibels(power)),
        f"{name} and {decibels(power):.0f} dBFS",
    )


def _power(hum: Hum) -> float:
    """Its mean power over the time in which it sounds."""
    gains = np.concatenate([np.empty(0), *(part.gains[part.gains > 0] for part in hum.parts)])
    return float(power_of(hum.amplitudes).sum() / 2 * np.mean(gains**2)) if len(gains) else 0.0
