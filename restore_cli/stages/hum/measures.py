"""How loud the hum is."""

from collections import defaultdict

import numpy as np

from restore_cli.dsp.stft import power_of
from restore_cli.pipeline.assessment import Assessment, Grades, decibels
from restore_cli.pipeline.finding import Finding
from restore_cli.stages.hum import FREQUENCY, HUM, HUM_HZ, LEVEL
from restore_cli.stages.hum.phone import FRAME_HZ
from restore_cli.stages.hum.search import MAINS_HZ
from restore_cli.stages.hum.stored import PlacedHum
from restore_cli.stages.hum.waveform import Hum
from restore_cli.stages.hum.whistle import LOWEST_PRINTED_HZ
from restore_cli.streaming.source import Source

DB_UNDER_SOUND = Grades(60, 35, 20)
# The mains itself strays by less than the first. Beyond the second, the hum could have come from either mains.
SPEED_ERRORS = (0.006, 0.08)


def assess(finding: Finding, source: Source, sound_power: float) -> Assessment:
    if HUM not in finding.damage:
        return Assessment()
    powers = defaultdict[tuple[range, int], float](float)  # of all the sources in each window and channel
    has_harmonics = False
    for _, arrays in finding.arrays.get():
        placed = PlacedHum.from_arrays(*arrays)
        powers[placed.window, placed.channel] += _power(placed.hum)
        has_harmonics |= placed.hum.hertz > LOWEST_PRINTED_HZ and len(placed.hum.amplitudes) > 1
    power, hertz = float(np.median(list(powers.values()))), finding.figures[HUM_HZ.name]
    words, advice = f"{_name(hertz, has_harmonics)} and {decibels(power):.0f} dBFS", {}
    speed = min((mains / hertz for mains in MAINS_HZ), key=lambda ratio: abs(ratio - 1))
    if SPEED_ERRORS[0] < abs(speed - 1) < SPEED_ERRORS[1]:
        words += f", as if played {abs(1 / speed - 1):.1%} {'slow' if speed > 1 else 'fast'}"
        advice = {"speed": f"{speed:.4f}"}
    severity = DB_UNDER_SOUND.severity(decibels(sound_power) - decibels(power))
    return Assessment({FREQUENCY: hertz, LEVEL: decibels(power)}, severity, words, advice=advice)


def _name(hertz: float, has_harmonics: bool) -> str:
    if hertz <= LOWEST_PRINTED_HZ:
        return f"hum at {hertz:.2f} Hz"
    if not has_harmonics:
        return f"a whistle at {hertz:,.0f} Hz"
    is_phone = round(hertz) == round(FRAME_HZ)
    return f"a mobile phone's buzz at {hertz:.0f} Hz" if is_phone else f"a whine at {hertz:,.0f} Hz"


def _power(hum: Hum) -> float:
    """Its mean power over the time in which it sounds."""
    gains = np.concatenate([np.empty(0), *(part.gains[part.gains > 0] for part in hum.parts)])
    return float(power_of(hum.amplitudes).sum() / 2 * np.mean(gains**2)) if len(gains) else 0.0
