"""Restores a noisy disc side, then fills the sample's gaps with each engine, and prints what each gained.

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

from restore_cli.basics.shell import command_line
from restore_cli.engines import ENGINES
from sample_audio.make_sample import RATE, disc_side

SAMPLES = Path(__file__).parent
RESTORE = os.path.relpath(Path(sys.executable).with_name("restore"))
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
    print(f"\nPlay {before}, {after} and {removed}, or switch between them and undo any repair:")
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
