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


def with_dips(hiss_db: float, is_even: bool, clip: Clip) -> Figures:
    x, generator = clip.audio[:, 0], clip.generator("dips")
    truth = x + tape_hiss(len(x), RATE, generator) * rms(x) * 10 ** (hiss_db / 20)
    worn = lift(truth, RATE, generator, is_even=is_even)[0]
    worn += generator.standard_normal(len(x)) * rms(x) * 10 ** (-60 / 20)
    return gain(truth, worn, fix(worn, remove="dropouts")), sdr(truth, fix(truth, remove="dropouts"))


def report(clips: list[Clip], _noises: list[Clip]) -> None:
    header = ["Level (dB)", "restore", *(f"High-pass at {hertz} Hz" for hertz in HIGH_PASSES_HZ)]
    table("Rumble: gain in dB", header, ([db, *mean_over(clips, partial(under_rumble, db))] for db in (-10, -20)))
    header = ["Loss", "Tape hiss (dB)", "Gain (dB)", "SDR with no dropouts (dB)"]
    cases = (("All bands", -35, False), ("All bands", -50, False), ("Treble", -50, True))
    rows = ([name, db, *mean_over(clips, partial(with_dips, db, is_even))] for name, db, is_even in cases)
    table("Analogue dropouts", header, rows)
    (share,) = mean_over(clips, lambda clip: np.array_equal(clip.audio, fix(clip.audio, remove="rumble,dropouts")))
    print(f"\n{share:.0%} of the clean clips come back bit for bit.")
