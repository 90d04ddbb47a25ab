"""Builds the material in a work folder: fetches the sources, makes recordings of those that are not, and lists all."""

import subprocess
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np
import soundfile
import soxr

from training import scores, synthesis
from training.recordings import INDEX, RATE, Category, Recording, Split
from training.sources import Manifest, Package, Selection, fetch_excerpt, fetch_package
from training.synthesis import Sound

# Tracks take these splits in turn. What is synthesised is no test of anything, so it is never in `test`.
RECORDED_TURNS: tuple[Split, ...] = ("learn", "test", "learn", "learn", "check", "learn")
SYNTHESISED_TURNS: tuple[Split, ...] = ("learn", "learn", "check", "learn", "learn", "learn")
SHORTEST_SECONDS = {"music": 20, "ambience": 3, "percussion": 1.5, "noise": 3}
SPEECH_SECONDS = 40
HITS_A_PATTERN, PATTERN_SECONDS = 3, 6
G722_RATE = 16000

Made = tuple[str, Sound, int]  # kind, audio and rate


def _generator(name: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(name.encode()))


def _decode(path: Path) -> tuple[Sound, int]:
    if path.suffix == ".g722":
        command = ["ffmpeg", "-v", "error", "-f", "g722", "-i", str(path), "-f", "f32le", "-"]
        return np.frombuffer(subprocess.run(command, check=True, capture_output=True).stdout, "<f4")[:, None], G722_RATE
    audio, rate = soundfile.read(path, always_2d=True)
    return audio, rate


def _speech(generator: np.random.Generator, paths: Sequence[Path], kind: str, count: int) -> Iterator[Made]:
    """Neighbouring files, which are mostly of one voice, joined with pauses of digital silence."""
    if paths[0].suffix == ".g722":  # each costs a run of ffmpeg, so take only whole sentences
        paths = [path for path in paths if path.stat().st_size > 20000]
    for group in np.array_split(np.arange(len(paths)), min(len(paths), count)):
        parts: list[Sound] = []
        rate = 0
        for index in group:
            audio, own_rate = _decode(paths[index])
            rate = rate or min(own_rate, 48000)
            audio = soxr.resample(audio.mean(axis=1, keepdims=True), own_rate, rate)
            parts.append(synthesis.faded(synthesis.faded(audio[::-1], rate // 200)[::-1], rate // 100))
            parts.append(np.zeros((int(generator.uniform(0, 0.4) * rate), 1)))
            if sum(map(len, parts)) > SPEECH_SECONDS * rate:
                break
        yield kind, np.concatenate(parts), rate


def _drumming(generator: np.random.Generator, paths: Sequence[Path], kind: str) -> Iterator[Made]:
    for first in range(0, len(paths), HITS_A_PATTERN):
        decoded = map(_decode, paths[first : first + HITS_A_PATTERN])
        hits = [soxr.resample(audio[: 3 * rate, [0, -1]], rate, RATE) for audio, rate in decoded]
        yield kind, synthesis.drum_pattern(generator, hits, PATTERN_SECONDS), RATE


def _songs(folders: Sequence[Path], kind: str) -> Iterator[Made]:
    """Each folder holds a song's parts as separate files, to be mixed."""
    for folder in folders:
        stems, rates = zip(*map(_decode, sorted(folder.glob("*.ogg"))))
        frames = min(map(len, stems))
        yield kind, np.sum([stem[:frames, [0, -1]] for stem in stems], axis=0), rates[0]


def _assembled(selection: Selection, paths: list[Path], generator: np.random.Generator) -> Iterator[Made]:
    if selection.assembly == "words":
        yield from _speech(generator, paths, selection.kind, selection.most_recordings)
    elif selection.assembly == "hits":
        yield from _drumming(generator, paths, selection.kind)
    elif selection.assembly == "stems":
        yield from _songs([path.parent for path in paths], selection.kind)
    else:
        yield from ((kind, audio, RATE) for kind, audio in scores.pieces(generator, paths[0]))


def _describe(work: Path, path: Path, source: str, split: Split, category: Category, kind: str) -> Recording:
    about = soundfile.info(path)
    relative = str(path.relative_to(work))
    return Recording(relative, source, split, category, kind, about.samplerate, about.channels, about.frames)


def save(
    work: Path, name: str, made: Iterable[Made], source: str, turns: Sequence[Split], category: Category
) -> Iterator[Recording]:
    """Writes `made` to a folder of this name, unless an earlier run finished it."""
    folder = work / "made" / name
    if not folder.exists():
        unfinished = folder.with_name(f"{name}.part")
        unfinished.mkdir(parents=True, exist_ok=True)
        for number, (kind, audio, rate) in enumerate(made):
            if (peak := np.abs(audio).max()) > 1e-3:
                soundfile.write(unfinished / f"{number:03}_{kind}.flac", 0.9 * audio / peak, rate, "PCM_24")
        unfinished.rename(folder)
    for number, path in enumerate(sorted(folder.iterdir())):
        yield _describe(work, path, source, turns[number % len(turns)], category, path.stem.partition("_")[2])


def _from_package(package: Package, work: Path) -> Iterator[Recording]:
    folder = fetch_package(package, work)
    for number, selection in enumerate(package.audio):
        paths, name, category = selection.paths(folder), f"{package.name}-{number}", selection.category
        shared = SYNTHESISED_TURNS if selection.assembly == "scores" else RECORDED_TURNS
        turns = (selection.split,) if selection.split else shared
        if selection.assembly:
            yield from save(work, name, _assembled(selection, paths, _generator(name)), package.name, turns, category)
            continue
        tracks = [_describe(work, path, package.name, "learn", category, selection.kind) for path in paths]
        long_enough = [track for track in tracks if track.seconds >= SHORTEST_SECONDS[category]]
        for turn, track in enumerate(long_enough):
            yield msgspec.structs.replace(track, split=turns[turn % len(turns)])


def _without_duplicates(work: Path, listed: Iterable[Recording]) -> list[Recording]:
    """Games share audio, and some code it afresh, so a copy is known by its length to the frame.

    Different tracks may be cut to the same round length. Those count as copies only if the files' sizes agree too.
    """
    first: dict[object, Recording] = {}
    for each in listed:
        size = (work / each.path).stat().st_size if each.frames % (each.rate // 10) == 0 else None
        first.setdefault((each.frames, each.rate, size) if each.path.startswith("packages") else each.path, each)
    return list(first.values())


def synthesised(work: Path, most: int | None = None) -> Iterator[Recording]:
    for kind, (category, synthesise, count, seconds) in synthesis.SYNTHESISERS.items():
        generator = _generator(kind)
        made = ((kind, synthesise(generator, seconds), RATE) for _ in range(most or count))
        yield from save(work, kind, made, "synthesised", SYNTHESISED_TURNS, category)


def write_index(work: Path, listed: Iterable[Recording]) -> None:
    unfinished = work / f"{INDEX}.part"
    unfinished.write_bytes(msgspec.json.format(msgspec.json.encode(list(listed))))
    unfinished.replace(work / INDEX)


def build(manifest: Manifest, work: Path) -> list[Recording]:
    """Whatever an earlier run fetched or made is kept, so a run that was stopped can be repeated."""
    listed = [each for package in manifest.packages for each in _from_package(package, work)]
    for excerpt in manifest.excerpts:
        path = fetch_excerpt(excerpt, work)
        listed.append(_describe(work, path, excerpt.repository, excerpt.split, excerpt.category, excerpt.kind))
    listed = _without_duplicates(work, [*listed, *synthesised(work)])
    write_index(work, listed)
    return listed
