"""The table of repairs: one row for each span, streamed to gzipped CSV."""

import csv
import gzip
import zlib
from collections.abc import Iterator
from enum import IntEnum
from math import isnan
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from restore_cli.basics.errors import RestoreError
from restore_cli.damage.spans import Spans
from restore_cli.dsp.arrays import Floats
from restore_cli.stages import KINDS_BY_CODE

HEADER = "start,length,channel,kind,outcome,confidence,change_db,band_db"
BAND_POINTS = 7
QUIETEST_DB = -200
Levels = NDArray[np.int16]


class Outcome(IntEnum):
    REPAIRED = 0
    TEXTURED = 1  # an estimate, with plausible sound added for what could not be predicted
    SYNTHESISED = 2  # a long gap, in which most of the sound may be texture
    KEPT = 3
    TOO_LONG = 4
    NO_FILL = 5
    UNLISTED = 6  # found, and to be changed only if a person lists it

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", " ")


UNREPAIRED = (Outcome.TOO_LONG, Outcome.NO_FILL)


class Repairs(NamedTuple):
    spans: Spans
    outcomes: NDArray[np.uint8]
    change_db: Levels  # the largest change to a sample, against full scale
    band_db: Levels  # half the width of the 95% band at even steps through the span; may have no columns

    def select(self, rows: np.ndarray) -> "Repairs":
        """By flags or by indices."""
        return Repairs(*(column[rows] for column in self))


class Row(NamedTuple):
    start: int
    end: int
    channel: int  # from 0
    kind: str
    outcome: str
    confidence: float | None
    change_db: int
    band_db: tuple[int, ...]

    @property
    def is_done(self) -> bool:
        return self.outcome in (Outcome.REPAIRED.word, Outcome.TEXTURED.word, Outcome.SYNTHESISED.word)


def levels_db(amplitudes: Floats) -> Levels:
    return np.asarray(np.rint(20 * np.log10(np.maximum(amplitudes, 10 ** (QUIETEST_DB / 20)))), np.int16)


def compressed_header() -> bytes:
    return gzip.compress(f"{HEADER}\n".encode(), mtime=0)


def compressed_rows(repairs: Repairs) -> bytes:
    """One gzip member; a file of several reads as one."""
    kinds, outcomes = {code: kind.word for code, kind in KINDS_BY_CODE.items()}, [outcome.word for outcome in Outcome]
    spans, bands = repairs.spans, repairs.band_db
    levels, picks = np.unique(spans["confidence"], return_inverse=True)
    confidences = ["" if isnan(level) else str(round(level, 2)) for level in levels.tolist()]
    columns = spans["start"], spans["end"] - spans["start"], spans["channel"] + 1, spans["kind"], repairs.outcomes
    texts = [" ".join(map(str, band)) for band in bands.tolist()] if bands.size else [""] * len(spans)
    rows = [
        f"{start},{length},{channel},{kinds[kind]},{outcomes[outcome]},{confidences[confidence]},{change},{band}\n"
        for start, length, channel, kind, outcome, confidence, change, band in zip(
            *(each.tolist() for each in (*columns, picks, repairs.change_db)), texts
        )
    ]
    return gzip.compress("".join(rows).encode(), 1, mtime=0)


def read_rows(path: Path) -> Iterator[Row]:
    try:
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            rows = csv.reader(file)
            next(rows, None)
            for start, length, channel, kind, outcome, confidence, change_db, band_db in rows:
                certainty, band = float(confidence) if confidence else None, tuple(map(int, band_db.split()))
                yield Row(
                    int(start),
                    int(start) + int(length),
                    int(channel) - 1,
                    kind,
                    outcome,
                    certainty,
                    int(change_db),
                    band,
                )
    except (OSError, EOFError, ValueError, csv.Error, zlib.error) as error:
        raise RestoreError(f"{path} cannot be read ({error}); run restore fix again with --force") from None
