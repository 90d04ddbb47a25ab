"""How loud the hum is."""

import pickle
from collections import defaultdict

import numpy as np

from restore_cli.dsp.stft import power_of
from restore_cli.pipeline.assessment import Assessment, Evidence, Scale, decibels
from restore_cli.stages.hum import FREQUENCY, HUM, HUM_HZ, LEVEL
from restore_cli.stages.hum.waveform import Hum
from restore_cli.stages.hum.whistle import LOWEST_PRINTED_HZ
from restore_cli.stages.hum.work import Heard
from restore_cli.streaming.spill import SpillStore

DB_UNDER_SOUND = Scale(60, 35, 20)


def assess(evidence: Evidence[SpillStore]) -> Assessment:
    if HUM not in evidence.context.damage:
        return Assessment()
    powers = defaultdict[tuple[range, int], float](float)  # of all the sources in each window and channel
    for _, (pickled,) in evidence.finding.get():
        heard: Heard = pickle.loads(pickled.tobytes())
        powers[heard.window, heard.channel] += _power(heard.hum)
    power, hertz = float(np.median(list(powers.values()))), getattr(evidence.context.ledger.totals, HUM_HZ.name)
    source = f"a whistle at {hertz:,.0f} Hz" if hertz > LOWEST_PRINTED_HZ else f"hum at {hertz:.2f} Hz"
    return Assessment(
        {FREQUENCY: hertz, LEVEL: decibels(power)},
        DB_UNDER_SOUND.severity(evidence.db_under_sound(power)),
        f"{source} and {decibels(power):.0f} dBFS",
    )


def _power(hum: Hum) -> float:
    """While it sounds."""
    gains = np.concatenate([np.empty(0), *(part.gains[part.gains > 0] for part in hum.parts)])
    return float(power_of(hum.amplitudes).sum() / 2 * np.mean(gains**2)) if len(gains) else 0.0
