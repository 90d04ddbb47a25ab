"""Masks: one value for each frame, non-zero where it is damaged. They are read and written in blocks."""

import io
import re
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from tokenize import TokenError

import numpy as np
import soundfile

from restore_cli.audio.recording import open_recording
from restore_cli.basics.errors import RestoreError, UsageError, shown
from restore_cli.basics.textfiles import open_text
from restore_cli.damage.entries import Shape
from restore_cli.damage.spans import NO_SPANS, Spans, join, paint, select
from restore_cli.dsp.arrays import Flags

_BLOCK_FRAMES = 2**18
_LONGEST_LINE = 2**13  # characters; a longer line is split there, and then fails as a bad row
_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".dat")
_AUDIO_CODINGS = {".wav": ("WAV", "PCM_U8"), ".flac": ("FLAC", "PCM_S8")}
MASK_SUFFIXES = (".npy", *_TEXT_SUFFIXES, *_AUDIO_CODINGS)  # those that can be written
NPY_ERRORS = (ValueError, TypeError, OverflowError, SyntaxError, TokenError)  # what numpy raises for a bad header
_TRUTH_WORDS = {"true": "1", "false": "0"}


def read_mask(path: Path, shape: Shape) -> Iterator[Flags]:
    """Blocks of channels by frames, which together cover the audio."""
    try:
        with path.open("rb") as file:
            magic = file.read(6)
        if magic == b"\x93NUMPY" or path.suffix.lower() in (".npy", ".npz"):
            blocks = _npy_blocks(path, shape)
        else:
            blocks = _text_blocks(path, shape) if path.suffix.lower() in _TEXT_SUFFIXES else _audio_blocks(path)
        yield from checked_mask(blocks, shape, str(path))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None


def has_length(npy: Path, frames: int) -> bool:
    """Whether a .npy mask is as long as that, judged by its header."""
    try:
        return max(np.lib.format.open_memmap(npy, "r").shape, default=0) == frames
    except (OSError, *NPY_ERRORS):
        return False


def array_blocks(mask: np.ndarray, shape: Shape, name: str) -> Iterator[np.ndarray]:
    table = _frames_first(mask, shape, name)
    return (table[start : start + _BLOCK_FRAMES] for start in range(0, len(table), _BLOCK_FRAMES))


def checked_mask(blocks: Iterable[np.ndarray], shape: Shape, name: str) -> Iterator[Flags]:
    """Turn blocks of frames by columns into flags of channels by frames. A single column serves all channels."""
    frames, marked = 0, 0
    for block in blocks:
        if block.shape[1] not in (1, shape.channels):
            raise UsageError(
                f"{name} has {block.shape[1]} columns; give one, or one for each of {shape.channels} channels"
            )
        frames += len(block)
        if frames <= shape.frames:
            flags = np.broadcast_to(np.ascontiguousarray(block.T != 0), (shape.channels, len(block)))
            marked += int(np.count_nonzero(flags))
            yield flags
    if frames != shape.frames:
        raise _wrong_length(name, frames, shape)
    if 2 * marked > frames * shape.channels:
        share = marked / (frames * shape.channels)
        raise UsageError(f"{name} marks {share:.0%} of the audio, so it is probably inverted; non-zero means damaged")


def _wrong_length(name: str, frames: int, shape: Shape) -> UsageError:
    return UsageError(
        f"{name} has a length of {frames}, but the audio has {shape.frames} frames; give one value a frame"
    )


def _frames_first(mask: np.ndarray, shape: Shape, name: str) -> np.ndarray:
    """The mask as frames by columns, whichever way round it was saved."""
    if mask.dtype.kind not in "biuf" or mask.ndim not in (1, 2):
        raise UsageError(f"{name} is a {mask.ndim}-dimensional array of {mask.dtype}; give a column of numbers")
    table = mask[:, None] if mask.ndim == 1 else mask
    if len(table) != shape.frames and table.shape[1] > len(table):
        table = table.T
    if len(table) != shape.frames:
        raise _wrong_length(name, len(table), shape)
    return table


def _npy_blocks(path: Path, shape: Shape) -> Iterator[np.ndarray]:
    for start in range(0, max(shape.frames, 1), _BLOCK_FRAMES):
        try:  # mapped anew for each block, so that pages already read are given back
            mask = np.lib.format.open_memmap(path, "r")
        except NPY_ERRORS as error:
            raise UsageError(f"{path} is not a plain, whole array ({error}); save numbers with numpy.save") from None
        yield _frames_first(np.asarray(mask), shape, str(path))[start : start + _BLOCK_FRAMES]


def _audio_blocks(path: Path) -> Iterator[np.ndarray]:
    try:
        with path.open("rb") as file, open_recording(file) as recording:
            if recording.lossy:
                raise RestoreError("lossy audio blurs a mask")
            for start in range(0, recording.frames, _BLOCK_FRAMES):
                yield recording.read(start, min(start + _BLOCK_FRAMES, recording.frames)).T
    except RestoreError as error:
        raise UsageError(f"{path}: {error}. A mask is .npy, .txt, .csv or lossless audio") from None


def _text_blocks(path: Path, shape: Shape) -> Iterator[np.ndarray]:
    with open_text(path) as file:
        first_line, columns = 1, 0
        while lines := list(islice(iter(partial(file.readline, _LONGEST_LINE), ""), _BLOCK_FRAMES // 8)):
            # A mask has few distinct lines, so each is parsed once.
            rows: dict[str, list[float] | None] = {}
            skipped = 0 if columns else next((n for n, line in enumerate(lines[:30]) if _numbers(line, shape)), 0)
            for line in dict.fromkeys(lines[skipped:]):
                values = rows[line] = _numbers(line, shape)
                columns = columns or len(values or ())
                if values is None or len(values) not in (0, columns):
                    number = first_line + lines.index(line, skipped)
                    raise UsageError(
                        f"{path}, line {number}: {shown(line.strip())} is not {columns or 'a row of'} numbers"
                    )
            if block := [row for line in lines[skipped:] if (row := rows[line])]:
                yield np.array(block)
            first_line += len(lines)


def _numbers(line: str, shape: Shape) -> list[float] | None:
    """The numbers in a line: none for a blank line or a comment, and None if it has other words."""
    line = line.partition("#")[0].strip().lower()
    # A comma is a decimal comma in a mono mask, in quotes, or where something else separates the columns.
    if shape.channels == 1 or re.search(r'[;\t]|\d \d|"\d+,\d+"|^\d,00+$', line):
        line = re.sub(r"(?<=\d),(?=\d)", ".", line)
    try:
        return [float(_TRUTH_WORDS.get(word, word)) for word in re.findall(r'[^\s,;"]+', line)]
    except ValueError:
        return None


def mask_bytes(tables: Iterable[Spans], shape: Shape, suffix: str) -> Iterator[bytes]:
    """The file of a mask with a column for each channel, from tables of spans that come in order of time."""
    blocks = _painted(tables, shape)
    if suffix == ".npy":
        header, size = io.BytesIO(), (shape.frames,) if shape.channels == 1 else (shape.frames, shape.channels)
        np.lib.format.write_array_header_1_0(header, {"descr": "|b1", "fortran_order": False, "shape": size})
        yield header.getvalue()
        yield from (block.tobytes() for block in blocks)
    elif suffix in _TEXT_SUFFIXES:
        for block in blocks:
            text = np.full((len(block), 2 * shape.channels), ord("," if suffix == ".csv" else "\t"), np.uint8)
            text[:, ::2], text[:, -1] = block + ord("0"), ord("\n")
            yield text.tobytes()
    else:
        yield from _as_audio(blocks, shape, suffix)


def _painted(tables: Iterable[Spans], shape: Shape) -> Iterator[Flags]:
    """Consecutive blocks of frames by channels."""
    remaining, spans = iter(tables), NO_SPANS
    for start in range(0, shape.frames, _BLOCK_FRAMES):
        stop = min(start + _BLOCK_FRAMES, shape.frames)
        while spans["start"].max(initial=0) < stop and (table := next(remaining, None)) is not None:
            spans = join(spans, table)
        yield paint(spans, shape.channels, start, stop).T
        spans = select(spans, spans["end"] > stop)


def _as_audio(blocks: Iterable[Flags], shape: Shape, suffix: str) -> Iterator[bytes]:
    container, subtype = _AUDIO_CODINGS[suffix]
    if container == "WAV" and shape.frames * shape.channels > 2**32 - 2**10:
        container = "RF64"
    with tempfile.TemporaryFile() as spool:  # libsndfile goes back to finish the header
        try:
            with soundfile.SoundFile(spool, "w", shape.rate, shape.channels, subtype, format=container) as file:
                for block in blocks:
                    file.write(block.astype(np.int16) << 14)  # half of full scale, which shows well in an editor
        except soundfile.LibsndfileError as error:
            raise UsageError(f"this mask cannot be written as {container} ({error.error_string}); use .npy") from None
        spool.seek(0)
        yield from iter(partial(spool.read, 2**20), b"")
