"""The page for one file."""

import os
import shlex
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from restore_cli.basics.errors import printable
from restore_cli.basics.times import clock, frames_in
from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.resample import resample
from restore_cli.pipeline.transformed import input_frame, transforms_of
from restore_cli.pipeline.workers import Workers
from restore_cli.records.record import Audio
from restore_cli.records.repairs import Row
from restore_cli.records.wording import NOUNS, changed_share, damage_in_words, left_alone_in_words, per_minute
from restore_cli.report import figures
from restore_cli.report.picks import CONTINUOUS, Pick, pick_repairs
from restore_cli.report.spectrograms import spectrograms
from restore_cli.report.subject import Subject
from restore_cli.report.templating import filled
from restore_cli.settings.options import OPTIONS

LISTEN_MS = 800  # on each side of a repair
MOST_EXCERPT_BYTES = 10_000_000
HIGHEST_EXCERPT_RATE = 48_000
WIDE_INCHES, NARROW_INCHES = 11.5, 4.0


def page(subject: Subject, workers: Workers, overview_link: str | None) -> bytes:
    record, audio, totals, found = subject.record, subject.audio, subject.totals, pick_repairs(subject)
    cards, size = [], 0
    for pick in found.picks:
        if size < MOST_EXCERPT_BYTES:
            cards.append(_card(subject, pick))
            size += sum(map(len, cards[-1]["sounds"].values()))
    found.picks = found.picks[: len(cards)]
    pictures, seconds = spectrograms(subject, workers), max(audio.frames, 1) / audio.rate
    wide, narrow = (
        figures.overview(pictures, found, seconds, audio.rate, width) for width in (WIDE_INCHES, NARROW_INCHES)
    )
    taken = {Path(known.path).name for known in record.lists.values()}
    list_name = next(
        name for n in count() if (name := f"{_plain_stem(subject.input_path)}.keep{n or ''}.yaml") not in taken
    )
    is_recoded = totals.gain_db or subject.after.lossy or subject.settings.bits
    return filled(
        "page.html",
        overview_link=overview_link,
        name=subject.output_path.name,
        input_name=subject.input_path.name,
        sidecar_name=subject.input_path.stem + ".gaps.yaml",
        record=record,
        facts=_facts(subject),
        damage=damage_in_words(totals),
        is_changed_throughout=is_recoded or totals.transformed or set(totals.repairs) & set(CONTINUOUS),
        figures=_figures(subject),
        left_alone=[left_alone_in_words(span, audio) for span in record.left_alone],
        wide=wide,
        narrow=narrow,
        curves=[
            (curve.title, *(figures.curve(curve, seconds, width) for width in (WIDE_INCHES, NARROW_INCHES)))
            for each in reversed(transforms_of(subject.before))
            if (curve := each.curve())
        ],
        cards=cards,
        list_name=list_name,
        command=_command(subject, list_name),
    )


def _plain_stem(path: Path) -> str:
    """Browsers rename downloads with odd characters, and the command would then miss the file."""
    return (
        "".join(letter if letter.isalnum() or letter in "_." else "_" for letter in path.stem).strip("._")[:80]
        or "list"
    )


def _facts(subject: Subject) -> list[str]:
    audio, stored = subject.after, subject.after.format
    channels = {1: "mono", 2: "stereo"}.get(audio.channels, f"{audio.channels} channels")
    depth = subject.output_path.suffix[1:].upper() if audio.lossy else f"{stored.bits}-bit{' float' * stored.is_float}"
    return [
        clock(audio.frames, audio.rate)[:-2],
        f"{audio.rate / 1000:g} kHz",
        depth,
        channels,
        f"engine {subject.record.settings.get('method')}",
    ]


def _figures(subject: Subject) -> list[tuple[str, str]]:
    totals = subject.totals
    shown = [(f"{sum(totals.repairs.get(kind, 0) for kind in NOUNS):,}", "repairs, counting each channel")]
    if "click" in totals.repairs:
        shown.append((f"{per_minute(subject.record, 'click'):,.0f}", "clicks a minute in each channel"))
    shown.append((f"{100 * changed_share(subject.record):.3g}%", "of samples changed"))
    if totals.removed_dbfs is not None:
        shown.append((f"{totals.removed_dbfs:.0f} dBFS".replace("-", "\u2212"), "level of what was removed"))
    return shown


def _card(subject: Subject, pick: Pick) -> dict[str, Any]:
    row, rate, frames = subject.in_output(pick.row), subject.after.rate, subject.after.frames
    start, end, margin = row.start, row.end, frames_in(LISTEN_MS, rate)
    if row.kind in CONTINUOUS:
        start = (start + end) // 2
        end, margin = min(frames, start + frames_in(20, rate)), 2 * margin
    end = min(end, start + 2 * rate + 1)
    first, last = max(0, start - margin), min(frames, end + margin)
    before, after = (each[row.channel] for each in subject.read(first, last))
    around = max(frames_in(1.5, rate), (end - start) * 3 // 4)
    near = slice(max(0, start - first - around), end - first + around)
    gain = min(8.0, 0.9 / max(np.abs([before, after, before - after]).max(), 1e-9))
    listed, input_rate = pick.row, subject.audio.rate
    time = clock(round(input_frame(subject.before, start)) if row.kind in CONTINUOUS else listed.start, input_rate)
    return {
        "title": f"{NOUNS.get(row.kind, row.kind).capitalize()} at {time}",
        "reason": pick.reason,
        "details": _details(listed, subject.audio),
        "has_band": bool(row.band_db),
        "picture": figures.close_up(before[near], after[near], first + near.start, row._replace(end=end), rate),
        "sounds": {
            name: _sound(gain * x, rate)
            for name, x in (("before", before), ("after", after), ("removed", before - after))
        },
        "mark": round(100 * (start - first) / (last - first), 1),
        "keep": None
        if row.kind in CONTINUOUS
        else f"  - {{start: {listed.start}, end: {listed.end}, kind: {row.kind}}}  # {time}",
    }


def _details(row: Row, audio: Audio) -> list[str]:
    seconds = (row.end - row.start) / audio.rate
    details = [f"{1000 * seconds:.3g} ms" if seconds < 1 else f"{seconds:.1f} s"]
    if audio.channels > 1:
        details.append(f"channel {row.channel + 1}")
    details.append(f"changed by {row.change_db} dBFS".replace("-", "\u2212"))
    if row.confidence is not None:
        details.append(f"{row.confidence:.0%} sure")
    elif row.outcome == "synthesised":
        details.append("synthesised")
    return details


def _sound(x: Floats, rate: int) -> str:
    out, new_rate = BytesIO(), min(rate, HIGHEST_EXCERPT_RATE)
    soundfile.write(out, resample(x, rate, new_rate).clip(-1, 1), new_rate, "PCM_16", format="FLAC")
    return figures.data_url("audio/flac", out.getvalue())


def _command(subject: Subject, list_name: str) -> str:
    """The run again with one more list. Calibration ignores `keep`, so other repairs come out the same."""
    record, settings = subject.record, subject.settings
    words = ["restore", "fix", str(subject.input_path.absolute()), "-o", str(subject.output_path)]
    for role, known in record.lists.items():
        words += [
            "--mask" if role == "mask" else "--gaps",
            role if role == "embedded" else str(known.location(subject.record_path)),
        ]
    words += [
        "--gaps",
        list_name,
        "--remove",
        ",".join(settings.removals(bool(set(record.lists) - {"sidecar", "output-sidecar"}))) or "none",
    ]
    for name, value in vars(settings).items():
        if name not in ("remove", "format") and value != OPTIONS[name].default:
            words += ["--" + name.replace("_", "-"), str(value)]
    if record.removed:
        words += ["--removed", str(record.removed.location(subject.record_path))]
    if record.input.location(subject.record_path) != subject.input_path.parent.resolve() / subject.input_path.name:
        words.append("--force")  # the input has moved, so the record no longer vouches for it
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if printable(word) == word:
        return shlex.quote(word)
    return (
        "$'"
        + "".join(chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\x{byte:02x}" for byte in os.fsencode(word))
        + "'"
    )
