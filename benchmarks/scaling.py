"""CPU time and peak memory of whole processes, by kind of work, rate, channels and length."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.common import RATE, RESTORE, Clip, Row, table
from benchmarks.faults import FAULTS, scattered_mask, with_faults
from restore_cli.engines import ENGINES

JOBS = 16  # memory is at its worst with many threads, however few the cores
SHAPES = ((24, 8000, 1), (24, RATE, 2), (5, 192_000, 6))  # seconds, rate and channels
LENGTHS_SECONDS = (1, 48, 192)
MASKED_SECONDS = 1  # the samplers are slow

FIX = f"{RESTORE} fix in.wav -q --force -j {JOBS}"
ONLY = f"{FIX} --remove none"
BY_SHAPE = {
    **{f"`--remove {name}`": f"{FIX} --remove {name}" for name in (*FAULTS, "all")},
    "`report` of that": f"{RESTORE} report in.restored.wav -q --force -j {JOBS}",
    "`verify`": f"{RESTORE} verify in.restored.wav -q -j {JOBS}",
    "`survey`": f"{RESTORE} survey in.wav -q -j {JOBS}",
    "`detect`": f"{RESTORE} detect in.wav -q -j {JOBS}",
    **{f"`--method {name}`, {MASKED_SECONDS} s masked": f"{FIX} --mask mask.npy --method {name}" for name in ENGINES},
    **{f"`{each}`": f"{ONLY} {each}" for each in ("--mono best", "--eq riaa", "--speed 45:78", "--loudness -18")},
    **{f"To {name}": f"{ONLY} -o out.{name}" for name in ("flac", "mp3", "ogg")},
}
IN_STEREO_AT_MOST = ("`--mono best`", "To mp3")
CHAIN = "--remove clicks,hum,rumble,hiss"
BY_LENGTH = {
    "Clicks, file": FIX,
    "Clicks, pipe": f"cat in.wav | {RESTORE} fix - -q -j {JOBS}",
    f"`{CHAIN}`": f"{FIX} {CHAIN}",
    "`survey`": BY_SHAPE["`survey`"],
}
# A child's peak memory starts at its parent's, so the command is launched from this small process.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1], shell=True, check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss / 1024:.0f} MB")
"""


def _cost(command: str, folder: Path) -> str:
    return subprocess.check_output([sys.executable, "-c", METER, command], cwd=folder, text=True).strip()


def _prepared(parent: str, clips: list[Clip], seconds: int, rate: int, channels: int) -> Path:
    folder, audio = Path(tempfile.mkdtemp(dir=parent)), with_faults(clips, FAULTS, seconds, rate, channels)
    soundfile.write(folder / "in.wav", audio, rate, "PCM_24")
    mask = scattered_mask(MASKED_SECONDS * rate)
    np.save(folder / "mask.npy", np.pad(mask, (0, len(audio) - len(mask))))
    return folder


def _by_shape(folders: list[Path]) -> Iterator[Row]:
    for name, command in BY_SHAPE.items():
        fits = (channels <= 2 or name not in IN_STEREO_AT_MOST for _, _, channels in SHAPES)
        yield [name, *(_cost(command, folder) if fit else "" for folder, fit in zip(folders, fits))]


def report(clips: list[Clip], _noises: list[Clip]) -> None:
    with tempfile.TemporaryDirectory() as parent:
        folders = [_prepared(parent, clips, *shape) for shape in SHAPES]
        for name, command in BY_SHAPE.items():
            if name.startswith(("`--remove all", "`--method", "`survey")):
                _cost(command, folders[1])  # compiles
        header = ["Job", *(f"{seconds} s, {rate / 1000:g} kHz, {channels} ch" for seconds, rate, channels in SHAPES)]
        table(f"CPU time and peak memory with `--jobs {JOBS}`, on audio with every fault", header, _by_shape(folders))
        folders = [_prepared(parent, clips, seconds, RATE, 2) for seconds in LENGTHS_SECONDS]
        rows = ([name, *(_cost(command, folder) for folder in folders)] for name, command in BY_LENGTH.items())
        table("The same by length, in CD audio", ["Job", *(f"{seconds} s" for seconds in LENGTHS_SECONDS)], rows)
