import argparse
import shutil
from pathlib import Path

from benchmarks import breaks, clicks, gaps, recorded, scaling, speed, steady, timing, transfers, transport
from benchmarks.common import load_clips, load_noises

SECTIONS = {
    "recorded": recorded,
    "gaps": gaps,
    "clicks": clicks,
    "breaks": breaks,
    "steady": steady,
    "timing": timing,
    "transport": transport,
    "speed": speed,
    "scaling": scaling,
}

parser = argparse.ArgumentParser(description="Measure quality and speed on clean audio, and print Markdown tables.")
parser.add_argument("corpus", type=Path, help="a folder of clean recordings, or one")
parser.add_argument(
    "--noise", type=Path, help="a folder of recorded noise; each name begins with its medium, or with hum"
)
parser.add_argument(
    "--transfers", type=Path, help=f"a folder of real transfers, each named with one of {sorted(transfers.NOISY_WORDS)}"
)
parser.add_argument(
    "--recordings", type=Path, help="for gaps: a folder with a folder of whole recordings for each sort"
)
parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
arguments = parser.parse_intermixed_args()
if unknown := set(arguments.sections) - set(SECTIONS):
    parser.error(f"there is no section {unknown.pop()}")
if not shutil.which("ffmpeg") and arguments.sections != ["gaps"]:
    parser.error("FFmpeg is the peer; install it, or run only the section gaps")
clips = load_clips(arguments.corpus) if arguments.corpus.exists() else []
if not clips:
    parser.error(f"{arguments.corpus} holds no WAV, FLAC or AIFF audio of 3 s or more")
print(f"{len(clips)} clips")
if arguments.transfers:
    transfers.report(arguments.transfers)
if arguments.recordings:
    gaps.whole_recordings(arguments.recordings)
for name in arguments.sections or SECTIONS:
    SECTIONS[name].report(clips, load_noises(arguments.noise) if arguments.noise else [])
