"""The demo restores its sample."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from matplotlib.image import imread

from restore_cli.engines import ENGINES
from tests.support import ROOT, read


def test_the_demo_restores_a_side_and_comes_close_with_every_engine():
    command = [sys.executable, "-m", "sample_audio.demo", Path("demo").absolute()]
    printed = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    before, after = map(int, re.search(r"Music over error, dB +(\d+) +(\d+)", printed).groups())
    assert after > before + 10 and re.search(r"restore review \S+after.wav", printed)
    assert np.array_equal(read("demo/removed.wav"), read("demo/before.wav") - read("demo/after.wav"))
    before_half, after_half = np.array_split(imread("demo/before-after.webp"), 2, axis=1)
    assert after_half.mean() < 0.9 * before_half.mean()  # a spectrogram is dark where there is no noise
    scores = {name: float(score) for name, score in re.findall(r"^  (\S+) +([\d.]+) dB", printed, re.MULTILINE)}
    assert list(scores) == list(ENGINES) and min(scores.values()) > 12
