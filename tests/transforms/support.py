"""Test tones, and audio passed through transforms alone."""

import numpy as np

from restore_cli import Settings, fix
from tests.support import RATE


def finished(audio, rate=RATE, jobs=1, **settings):
    return fix(audio, rate, settings=Settings(**{"remove": "none"} | settings), jobs=jobs)


def tone(hertz, frames, rate=RATE):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(frames) / rate)
