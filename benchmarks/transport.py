"""Rumble and analogue dropouts."""

from functools import partial

import numpy as np
from scipy import signal

from benchmarks.common import RATE, Clip, Figures, fix, gain, mean_over, sdr, table
from benchmarks.machines import lift, rumble, tape_hiss
from benchmarks.surface import rms

HIGH_PASSES_HZ = (20, 35, 60)


def under_rumble(level_db: float, clip: Clip) -> Figures:
    x = clip.audio
    worn = x + rumble(len(x), RATE, clip.generator("rumble"))[:, : x.shape[1]] * rms(x) * 10 ** (level_db / 20)
    filters = (signal.butter(4, hertz, "highpass", fs=RATE, output="sos") for hertz in HIGH_PASSES_HZ)
    outs = [fix(worn, remove="rumble"), *(signal.sosfiltfilt(each, worn, axis=0) for each in filters)]
    return [gain(x, worn, out) for out in outs]


def with_dips(hiss_db: float, clip: Clip) -> Figures:
    x, generator = clip.audio[:, 0], clip.generator("dips")
    truth = x + tape_hiss(len(x), RATE, generator) * rms(x) * 10 ** (hiss_db / 20)
    worn = lift(truth, RATE, generator)[0] + generator.standard_normal(len(x)) * rms(x) * 10 ** (-60 / 20)
    return gain(truth, worn, fix(worn, remove="dropouts")), sdr(truth, fix(truth, remove="dropouts"))


def report(clips: list[Clip], _noises: list[Clip]) -> None:
    header = ["Level (dB)", "restore", *(f"High-pass at {hertz} Hz" for hertz in HIGH_PASSES_HZ)]
    table("Rumble: gain in dB", header, ([db, *mean_over(clips, partial(under_rumble, db))] for db in (-10, -20)))
    header = ["Tape hiss (dB)", "Gain (dB)", "SDR with no dropouts (dB)"]
    table("Analogue dropouts", header, ([db, *mean_over(clips, partial(with_dips, db))] for db in (-35, -50)))
    (share,) = mean_over(clips, lambda clip: np.array_equal(clip.audio, fix(clip.audio, remove="rumble,dropouts")))
    print(f"\n{share:.0%} of the clean clips come back bit for bit.")
