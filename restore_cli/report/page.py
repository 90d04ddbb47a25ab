"""The page for one file."""

from io import BytesIO
from typing import Any

import numpy as np
import soundfile

from restore_cli.basics.times import clock, frames_in
from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.resample import resample
from restore_cli.pipeline.transformed import input_frame, transforms_of
from restore_cli.records.wording import NOUNS, changed_share, damage_in_words, left_alone_in_words, per_minute
from restore_cli.report import figures
from restore_cli.report.decisions import kept_by_lists
from restore_cli.report.picks import CONTINUOUS, Pick, pick_repairs
from restore_cli.report.spectrograms import spectrograms
from restore_cli.report.subject import Subject
from restore_cli.report.templating import filled
from restore_cli.report.words import extent_facts, file_facts, repair_facts
from restore_cli.settings.options import as_options
from restore_cli.streaming.workers import Workers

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
    pictures = spectrograms(subject.pair.only(subject.chosen_channels), range(subject.after.frames), workers)
    seconds = max(audio.frames, 1) / audio.rate
    wide, narrow = (
        figures.overview(pictures, found, seconds, audio.rate, width) for width in (WIDE_INCHES, NARROW_INCHES)
    )
    is_recoded = totals.gain_db or subject.after.lossy or subject.settings.bits
    return filled(
        "page.html",
        overview_link=overview_link,
        name=subject.output_path.name,
        input_name=subject.input_path.name,
        record=record,
        facts=file_facts(subject),
        options=as_options(subject.settings.changes_from_defaults()),
        damage=damage_in_words(totals),
        is_changed_throughout=is_recoded or totals.transformed or set(totals.repairs) & set(CONTINUOUS),
        figures=_figures(subject),
        left_alone=[left_alone_in_words(span, audio) for span in record.left_alone],
        undone=_undone(subject),
        wide=wide,
        narrow=narrow,
        curves=[
            (curve.title, *(figures.curve(curve, seconds, width) for width in (WIDE_INCHES, NARROW_INCHES)))
            for each in reversed(transforms_of(subject.before))
            if (curve := each.curve())
        ],
        cards=cards,
    )


def _figures(subject: Subject) -> list[tuple[str, str]]:
    totals = subject.totals
    count = sum(totals.repairs.get(kind, 0) for kind in NOUNS)
    shown = [(f"{count:,}", f"repair{'s' * (count > 1)}, counting each channel")] * bool(count)
    if "click" in totals.repairs:
        shown.append((f"{per_minute(subject.record, 'click'):,.0f}", "clicks a minute in each channel"))
    shown.append((f"{100 * changed_share(subject.record):.3g}%", "of samples changed"))
    if totals.removed_dbfs is not None:
        shown.append((f"{totals.removed_dbfs:.0f} dBFS".replace("-", "\u2212"), "level of what was removed"))
    return shown


def _undone(subject: Subject) -> list[str]:
    audio, lines = subject.audio, []
    for each in sorted(set(kept_by_lists(subject)), key=lambda each: (each.start, each.channels)):
        facts = extent_facts(each.end - each.start, each.channels, audio)
        lines.append(f"{each.words} at {clock(each.start, audio.rate)} ({', '.join(facts)})")
    return lines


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
        "details": repair_facts(listed, [listed.channel + 1], subject.audio),
        "has_band": bool(row.band_db),
        "picture": figures.close_up(before[near], after[near], first + near.start, row._replace(end=end), rate),
        "sounds": {
            name: _sound(gain * x, rate)
            for name, x in (("before", before), ("after", after), ("removed", before - after))
        },
        "mark": round(100 * (start - first) / (last - first), 1),
    }


def _sound(x: Floats, rate: int) -> str:
    out, new_rate = BytesIO(), min(rate, HIGHEST_EXCERPT_RATE)
    soundfile.write(out, resample(x, rate, new_rate).clip(-1, 1), new_rate, "PCM_16", format="FLAC")
    return figures.data_url("audio/flac", out.getvalue())
