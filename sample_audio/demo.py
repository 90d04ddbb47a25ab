"""Repairs the sample with each engine, through the command, and prints how close each came."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from restore_cli.engines import ENGINES

FOLDER = Path(__file__).parent


def main():
    clean, broken = (soundfile.read(FOLDER / name)[0] for name in ("song.clean.wav", "song.wav"))
    gaps = clean != broken
    print("Signal-to-distortion ratio inside the gaps; silence scores 0 dB.")
    with tempfile.TemporaryDirectory() as scratch:
        for method in ENGINES:
            out = Path(scratch) / f"{method}.wav"
            options = ["--gaps", FOLDER / "gaps.yaml", "--method", method, "-o", out, "-q"]
            subprocess.run([sys.executable, "-m", "restore_cli", "fix", FOLDER / "song.wav", *options], check=True)
            error = (soundfile.read(out)[0] - clean)[gaps]
            print(f"  {method:10}{10 * np.log10(np.sum(clean[gaps] ** 2) / np.sum(error**2)):5.1f} dB", flush=True)


if __name__ == "__main__":
    print("The first run of each engine compiles it, which takes some seconds.")
    main()
