"""Copies of a recording that have been through other sample rates."""

from restore_cli.dsp.resample import resample
from tests.support import RATE


def through(*rates):
    def copy(audio):
        for old, new in zip((RATE, *rates), rates):
            audio = resample(audio.T, old, new).T
        return audio, rates[-1]

    return copy
