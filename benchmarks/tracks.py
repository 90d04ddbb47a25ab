"""--split and --trim beside SoX's `silence` and FFmpeg's `silencedetect`, on sides whose breaks are known.

usage: python -m benchmarks.tracks WORK NOISE

WORK holds the material of docs/training.md, of which the `test` split is used. NOISE is a folder of recorded noise,
each named after its medium, as for `python -m benchmarks`.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from benchmarks.common import RESTORE, load_clips, table
from benchmarks.sides import LONGEST_PIECE_SECONDS, RATE, Manner, Material, Side, lowered_rate, make_side
from restore_cli.basics.times import clock
from restore_cli.streaming.blocks import overlaps
from training.recordings import recordings

MANNERS: dict[Manner, int] = {"album": 36, "short": 4, "live": 5, "spoken": 3}  # how many sides of each
MEDIA = {"vinyl", "shellac", "tape"}
THRESHOLDS_DB = (-35, -45, -55)  # of the peers; each side peaks at -3 dBFS
SHORTEST_PAUSE_SECONDS = 0.9
SLEEVE_ERROR_SECONDS = 2
HEADINGS = ("Breaks found", "False breaks", "Sides that lost programme", "Needle drops left", "Clunks left")


class Found(NamedTuple):
    kept: range
    breaks: list[range]  # a peer's is the whole silence, and counts as found if any of it is in the pause


def _sides(work: Path, noise: Path) -> Iterator[Side]:
    noises = [lowered_rate(clip.audio[:, 0]) for clip in load_clips(noise, least_seconds=1) if clip.words[0] in MEDIA]
    music, speech = recordings(work, "test", "music"), recordings(work, "test", "speech")
    material = Material(work, music, speech, lambda generator: noises[generator.integers(len(noises))])
    for seed, manner in enumerate(Counter(MANNERS).elements()):
        yield make_side(np.random.default_rng([seed, 2]), material, manner, LONGEST_PIECE_SECONDS)


def _restore(folder: Path, sides: dict[str, Side]) -> Iterator[tuple[Side, Found]]:
    """A side that is refused counts as one in which nothing was found."""
    words = [RESTORE, "fix", ".", "-o", "out", "--trim", "--split", "--remove", "none", "-nq", "--json", "--jobs", "1"]
    for line in map(json.loads, subprocess.run(words, cwd=folder, stdout=subprocess.PIPE).stdout.splitlines()):
        starts = [track["start"] for track in line["tracks"][1:]]
        kept = range(*line["kept"] or (sys.maxsize,))
        yield sides[Path(line["input"]).name], Found(kept, [range(start, start + 1) for start in starts])


def _between(sounds: list[range]) -> Found:
    kept = range(sounds[0].start, sounds[-1].stop) if sounds else range(0)
    return Found(kept, [range(one.stop, other.start + 1) for one, other in pairwise(sounds)])


def _sox(path: Path, threshold_db: int) -> Found:
    """It drops the silences and gives no times, so each piece is looked for in the input."""
    whole, sounds = soundfile.read(path, dtype="int16")[0].tobytes(), [range(0)]
    with tempfile.TemporaryDirectory() as folder:
        effect = f"silence 1 0.1 {threshold_db}d 1 {SHORTEST_PAUSE_SECONDS} {threshold_db}d : newfile : restart"
        subprocess.run(["sox", "-V1", "-D", path, f"{folder}/%4n.s16", *effect.split()], check=True)
        for data in filter(None, (piece.read_bytes() for piece in sorted(Path(folder).iterdir()))):
            start = whole.index(data[:256], 2 * sounds[-1].stop) // 2
            sounds.append(range(start, start + len(data) // 2))
    return _between(sounds[1:])


def _ffmpeg(path: Path, threshold_db: int) -> Found:
    effect = f"silencedetect=n={threshold_db}dB:d={SHORTEST_PAUSE_SECONDS}"
    words = ["ffmpeg", "-nostdin", "-i", str(path), "-af", effect, "-f", "null", "-"]
    log = subprocess.run(words, check=True, capture_output=True, text=True).stderr
    times = [round(float(time) * RATE) for time in re.findall(r"silence_(?:start|end): (\S+)", log)]
    edges = [0, *times, soundfile.info(path).frames]
    return _between([sound for sound in map(range, edges[::2], edges[1::2]) if len(sound) > RATE // 100])


def _counts(side: Side, found: Found) -> list[int]:
    """A break in the lead-in or the run-out is not held against a peer."""
    hits = sum(any(overlaps(pause, each) for each in found.breaks) for pause in side.pauses)
    inside = [each for each in found.breaks if side.programme.start < each.start and each.stop < side.programme.stop]
    false = sum(not any(overlaps(pause, each) for pause in side.pauses) for each in inside)
    false += sum(len(each) == 1 for each in found.breaks if each not in inside)
    is_cut = found.kept.start > side.programme.start or found.kept.stop < side.programme.stop
    return [hits, false, is_cut, *(at + RATE // 100 in found.kept for at in (side.needle_drop, side.clunk))]


def _write_sleeve(path: Path, side: Side, generator: np.random.Generator) -> None:
    """Lengths without the pauses, each wrong by a second or two."""
    edges = [side.programme.start, *(edge for pause in side.pauses for edge in (pause.start, pause.stop))]
    lengths = np.diff([*edges, side.programme.stop])[::2]
    lengths += np.rint(generator.uniform(-1, 1, len(lengths)) * SLEEVE_ERROR_SECONDS * RATE).astype(int)
    path.write_text("".join(f"Title {clock(length + RATE // 2, RATE)[:-4]}\n" for length in lengths))


def _results(folder: Path, sides: dict[str, Side]) -> Iterator[tuple[str, Iterable[tuple[Side, Found]]]]:
    yield "restore", _restore(folder, sides)
    for number, (name, side) in enumerate(sides.items()):
        _write_sleeve((folder / name).with_suffix(".tracks.txt"), side, np.random.default_rng(number))
    yield "restore, with the sleeve's lengths", _restore(folder, sides)
    for level in THRESHOLDS_DB:
        for peer, find in (("SoX silence", _sox), ("FFmpeg silencedetect", _ffmpeg)):
            yield f"{peer}, {level} dB", [(side, find(folder / name, level)) for name, side in sides.items()]


def report(work: Path, noise: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, sides, hours = Path(name), {}, 0.0
        for number, side in enumerate(_sides(work, noise)):
            soundfile.write(folder / f"{number}.wav", side.audio, RATE, "PCM_16")
            hours += len(side.audio) / RATE / 3600
            sides[f"{number}.wav"] = side._replace(audio=np.empty(0, np.float32))
        breaks = sum(len(side.pauses) for side in sides.values())
        rows = ([tool, *np.sum([_counts(*each) for each in found], axis=0)] for tool, found in _results(folder, sides))
        table(f"{len(sides)} sides, {hours:.1f} hours, {breaks} breaks", ["", *HEADINGS], rows)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    report(*map(Path, sys.argv[1:]))
