"""Wall time of whole processes with every core, through each interface, beside FFmpeg. Run it on an idle machine."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

import restore_cli
from benchmarks import surface
from benchmarks.clicks import worn
from benchmarks.common import RATE, RESTORE, Clip, Row, fix, table, wall_seconds
from benchmarks.faults import scattered_mask, stereo, with_faults
from benchmarks.steady import with_noise
from restore_cli.dsp.arrays import Floats

SECONDS = 120
SHORT_FILES, SHORT_SECONDS = 1000, 1
FILES_FOR_FFMPEG = 100  # its time is scaled up from these, since each further file costs the same


def _long(parts: list[Floats]) -> Floats:
    return stereo(parts, SECONDS * RATE)


def _warm_seconds(command: str, folder: Path) -> float:
    """The first run may compile."""
    return min(wall_seconds(command, folder) for _ in range(2))


def _rows(clips: list[Clip], folder: Path, inputs: dict[str, Floats]) -> Iterator[Row]:
    def timed(source: str, options: str, graph: str) -> Row:
        soundfile.write(folder / "in.wav", inputs[source], RATE)
        ours = _warm_seconds(f"{RESTORE} fix in.wav -q --force {options}", folder)
        theirs = wall_seconds(f"ffmpeg -v error -y -i in.wav -af {graph} out.wav", folder) if graph else 0
        return [
            f"{source}, file `{options}`".removesuffix(" ``"),
            ours,
            SECONDS / ours,
            f"{theirs / ours:.1f} x {graph}" if graph else "",
        ]

    yield timed("mask", "--mask mask.npy", "adeclick")
    yield timed("ticks", "", "adeclick")
    piped = wall_seconds(f"cat in.wav | {RESTORE} fix - -q | cat > /dev/null", folder)
    yield ["ticks, pipe", piped, SECONDS / piped, ""]
    fix(inputs["ticks"][:RATE])
    began = time.perf_counter()
    restore_cli.fix(inputs["ticks"], RATE)
    yield ["ticks, Python", (in_process := time.perf_counter() - began), SECONDS / in_process, ""]
    yield timed("ticks", "--effort fast", "adeclick")
    yield timed("hiss", "--remove hiss", "")
    yield timed("hiss", "--remove hiss --effort fast", "afftdn")
    yield timed("clipped", "--remove clipping", "adeclip")
    yield timed("worn", "--remove clicks,hum,hiss", "adeclick,afftdn")
    yield timed("worn", "--remove clicks,hum,hiss --effort fast", "adeclick,afftdn")
    yield timed("worn", "--profile auto", "adeclick,afftdn")
    alone, shared = (wall_seconds(f"{RESTORE} fix in.wav -q --force --profile auto -j {n}", folder) for n in (1, 2))
    yield [f"the same with `--jobs 1`, of which {2 * shared / alone - 1:.0%} is serial", alone, SECONDS / alone, ""]
    surveyed = _warm_seconds(f"{RESTORE} survey in.wav -q > /dev/null", folder)
    yield ["worn, `survey`", surveyed, SECONDS / surveyed, ""]

    x, spans = clips[0].audio[:, :1], [(RATE, RATE + 441)]
    for effort in ("normal", "best"):
        fix(x, gaps=spans, effort=effort)
        began = time.perf_counter()
        fix(x, gaps=spans, effort=effort)
        yield [
            f"one 10 ms gap, Python, {effort} effort",
            f"{time.perf_counter() - began:.3f}",
            "",
            "",
        ]


def _collection(audio: Floats, folder: Path) -> Iterator[Row]:
    (folder / "archive").mkdir()
    for number in range(SHORT_FILES):
        start = number * (len(audio) - SHORT_SECONDS * RATE) // SHORT_FILES
        soundfile.write(folder / "archive" / f"{number:04}.wav", audio[start : start + SHORT_SECONDS * RATE, 0], RATE)
    first, again = (wall_seconds(f"{RESTORE} fix archive -o restored -q", folder) for _ in range(2))
    shutil.rmtree(folder / "restored")
    loop = f"ls archive/* | head -{FILES_FOR_FFMPEG} | xargs -I F ffmpeg -v error -y -i F -af adeclick out.wav"
    theirs = wall_seconds(loop, folder) * SHORT_FILES / FILES_FOR_FFMPEG
    yield [
        f"{SHORT_FILES} mono files of {SHORT_SECONDS} s, folder",
        first,
        SHORT_FILES * SHORT_SECONDS / first,
        f"{theirs / first:.1f} x a loop over adeclick",
    ]
    yield ["the same again, with nothing to do", again, "", ""]


def report(clips: list[Clip], _noises: list[Clip]) -> None:
    music, mask = _long([clip.audio for clip in clips]), scattered_mask(SECONDS * RATE)
    inputs: dict[str, Floats] = {
        "mask": music * ~mask[:, None],
        "ticks": _long(
            [truth + surface.sum_of(clicks, truth.shape) for truth, clicks in (worn(clip, "ticks") for clip in clips)]
        ),
        "hiss": _long([with_noise(clip, 0, -25) for clip in clips]),
        "clipped": with_faults(clips, ["clipping"], SECONDS).astype(np.float64),
        "worn": with_faults(clips, ["clicks", "hum", "hiss"], SECONDS).astype(np.float64),
    }
    with tempfile.TemporaryDirectory() as name:
        np.save(Path(name) / "mask.npy", mask)
        rows = (
            row for part in (_rows(clips, Path(name), inputs), _collection(inputs["ticks"], Path(name))) for row in part
        )
        table(f"Speed on {SECONDS} s of CD audio", ["Job", "Seconds", "Times real time", "Against FFmpeg"], rows)
