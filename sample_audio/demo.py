"""Restores a noisy disc side and draws it before and after. Then it fills the sample's gaps with each engine.

usage: python -m sample_audio.demo FOLDER
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from matplotlib.figure import Figure
from scipy import signal

from restore_cli.basics.shell import command_line
from restore_cli.engines import ENGINES
from sample_audio.make_sample import RATE, disc_side

SAMPLES = Path(__file__).parent
RESTORE = os.path.relpath(Path(sys.executable).with_name("restore"))
PICTURE_SECONDS = 5  # the lead-in and the first bars
MEASURES = {
    "clicks_per_minute": "Clicks a minute",
    "noise_dbfs": "Surface noise, dBFS",
    "hum_dbfs": "Hum, dBFS",
    "rumble_dbfs": "Rumble, dBFS",
}


def restore(*words):
    return subprocess.run([RESTORE, *map(str, words)], check=True, stdout=subprocess.PIPE).stdout


def sdr(truth, audio):
    return 10 * np.log10(np.sum(truth**2) / np.sum((audio - truth) ** 2))


def draw(before, after, path):
    """The waveform and the spectrogram of each, on the same scales."""
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    columns = figure.subplots(2, 2, sharex=True, sharey="row", height_ratios=(1, 3)).T
    titles = "Before: clicks, surface noise, hum and rumble", "After"
    transform = signal.ShortTimeFFT(signal.windows.hann(2048), 256, RATE, mfft=4096, scale_to="magnitude")
    hertz = np.geomspace(30, 16000, 300)
    for (above, below), file, title in zip(columns, (before, after), titles):
        audio = soundfile.read(file)[0][: PICTURE_SECONDS * RATE]
        above.plot(np.arange(len(audio)) / RATE, audio, color="#1f5673", linewidth=0.5)
        above.set(title=title, xlim=(0, PICTURE_SECONDS), yticks=[])
        levels_db = 10 * np.log10(transform.spectrogram(audio)[transform.f.searchsorted(hertz)] + 1e-20)
        below.pcolormesh(transform.t(len(audio)), hertz, levels_db, vmin=-95, vmax=-25, cmap="magma")
        below.set(yscale="log", xlabel="Seconds")
        below.set_yticks([100, 1000, 10000], ["100 Hz", "1 kHz", "10 kHz"])
    figure.savefig(path, dpi=110, pil_kwargs={"quality": 70})


def restore_a_side(folder):
    before, after, removed = (folder / f"{name}.wav" for name in ("before", "after", "removed"))
    clean, worn = disc_side()
    folder.mkdir(exist_ok=True)
    soundfile.write(before, worn, RATE, "PCM_16")
    words = ["fix", before, "--remove", "clicks,hum,rumble,hiss", "-o", after, "--removed", removed, "--force"]
    print(f"A synthesised disc side of {len(worn) / RATE:.0f} s:\n$ {command_line(['restore', *map(str, words)])}")
    restore(*words)
    surveys = [json.loads(restore("survey", path, "--json", "-q"))["measures"] for path in (before, after)]
    rows = {words: [each[name] for each in surveys] for name, words in MEASURES.items()}
    rows["Music over error, dB"] = [sdr(clean[:, 0], soundfile.read(path)[0]) for path in (before, after)]
    print(f"\n{'Before':>32}{'After':>8}")
    for words, values in rows.items():
        print(f"  {words:22}" + "".join(f"{'none' if value is None else round(value):>8}" for value in values))
    draw(before, after, picture := folder / "before-after.webp")
    print(f"\n{picture} shows the difference.")
    print(f"Play {before}, {after} and {removed}, or switch between them and undo any repair:")
    print(f"$ {command_line([RESTORE, 'review', str(after)])}")


def fill_gaps():
    clean, broken = (soundfile.read(SAMPLES / name)[0] for name in ("song.clean.wav", "song.wav"))
    gaps = clean != broken
    print("\nMeanwhile, each engine fills the gaps in sample_audio/song.wav. Music over error there; silence scores 0:")
    with tempfile.TemporaryDirectory() as scratch:
        for method in ENGINES:
            out = Path(scratch) / f"{method}.wav"
            restore("fix", SAMPLES / "song.wav", "--gaps", SAMPLES / "gaps.yaml", "--method", method, "-o", out, "-q")
            print(f"  {method:10}{sdr(clean[gaps], soundfile.read(out)[0][gaps]):5.1f} dB")


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    restore_a_side(Path(sys.argv[1]))
    fill_gaps()
