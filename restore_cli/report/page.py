"""The page for one file."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from restore_cli.basics.shell import command_line
from restore_cli.basics.times import clock, frames_in
from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.resample import resample
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.driver import prepared
from restore_cli.pipeline.transformed import input_frame, transforms_of
from restore_cli.records.wording import (
    NOUNS,
    SURVEY_NOTE,
    changed_share,
    damage_in_words,
    is_share_telling,
    left_alone_in_words,
    per_minute,
)
from restore_cli.report import figures
from restore_cli.report.decisions import kept_by_lists
from restore_cli.report.picks import CONTINUOUS, Pick, pick_repairs
from restore_cli.report.repaired_file import RepairedFile
from restore_cli.report.spectrograms import spectrograms
from restore_cli.report.templating import render_template
from restore_cli.report.verdicts import concerns, other_kinds, spans_left, verdicts
from restore_cli.report.words import extent_facts, file_facts, programme_in_words, repair_facts
from restore_cli.settings.options import as_options
from restore_cli.stages import KINDS
from restore_cli.streaming.source import ChannelSubset
from restore_cli.streaming.workers import Workers

LISTEN_MS = 800  # on each side of a repair
MOST_EXCERPT_BYTES = 10_000_000  # of embedded audio, after which the page gets no more players
HIGHEST_EXCERPT_RATE = 48_000
WIDE_INCHES, NARROW_INCHES = 11.5, 4.0


def page(repaired: RepairedFile, workers: Workers, overview_link: str | None) -> bytes:
    record, audio, totals, found = repaired.record, repaired.audio, repaired.totals, pick_repairs(repaired)
    cards, size = [], 0
    for pick in found.picks:
        if size < MOST_EXCERPT_BYTES:
            cards.append(_card(repaired, pick))
            size += sum(map(len, cards[-1]["sounds"].values()))
    found.picks = found.picks[: len(cards)]
    pictures = spectrograms(repaired.pair.only(repaired.chosen_channels), range(repaired.after.frames), workers)
    seconds = max(audio.frames, 1) / audio.rate
    wide, narrow = (
        figures.overview(pictures, found, seconds, audio.rate, width, repaired.kept)
        for width in (WIDE_INCHES, NARROW_INCHES)
    )
    kinds = {word: kind for word, kind in KINDS.items() if word in totals.repairs}
    is_recoded = totals.gain_db or repaired.after.lossy or repaired.settings.bits
    return render_template(
        "page.html",
        overview_link=overview_link,
        name=repaired.output_path.name,
        input_name=repaired.input_path.name,
        record=record,
        facts=file_facts(repaired),
        options=command_line(as_options(repaired.settings.changes_from_defaults())),
        damage=damage_in_words(totals),
        is_changed_throughout=is_recoded or totals.transformed or set(totals.repairs) & set(CONTINUOUS),
        figures=_figures(repaired),
        tracks=[
            f"{Path(known.path).name}: {clock(track.start, audio.rate)} to {clock(track.end, audio.rate)}"
            for track, known in zip(record.tracks, record.parts)
        ],
        left_alone=[left_alone_in_words(span, audio) for span in spans_left(record)],
        concerns=list(concerns(totals).values()),
        verdicts=verdicts(totals, repaired.settings),
        other_kinds=other_kinds(totals),
        kept_count=len(record.left_alone) - len(spans_left(record)),
        # The survey's note gives levels from before any repair, which the summary and the verdicts supersede.
        notes=[note for note in record.notes if not note.startswith(SURVEY_NOTE)],
        programme=_programme(repaired, workers),
        traces=[f"{kind.trace} for {_named(word)}" for word, kind in kinds.items() if kind.trace],
        rebuilt=[f"{kind.noun}s" for kind in kinds.values() if kind.noun and not kind.trace],
        undone=_undone(repaired),
        wide=wide,
        narrow=narrow,
        curves=[
            (curve.title, *(figures.curve(curve, seconds, width) for width in (WIDE_INCHES, NARROW_INCHES)))
            for each in reversed(transforms_of(repaired.before))
            if (curve := each.curve())
        ],
        cards=cards,
    )


def _named(word: str) -> str:
    return f"a {NOUNS[word]}" if word in NOUNS else word


def _programme(repaired: RepairedFile, workers: Workers) -> dict[str, Any]:
    """Where it lies in the input: in words, and as the left edge and width of each stretch, in percent."""
    original = repaired.original
    chosen = ChannelSubset(original, repaired.settings.chosen_channels(original.channels))
    stretches = prepared(Context.of(chosen, repaired.settings, workers)).measured.programme.stretches
    return {
        "words": programme_in_words((stretches / original.rate).tolist(), original.frames / original.rate),
        "bars": (100 * np.diff(stretches, prepend=0) / max(1, original.frames)).round(2).tolist(),
    }


def _figures(repaired: RepairedFile) -> list[tuple[str, str]]:
    totals = repaired.totals
    count = sum(totals.repairs.get(kind, 0) for kind in NOUNS)
    shown = [(f"{count:,}", f"repair{'s' * (count > 1)}, counting each channel")] * bool(count)
    if "click" in totals.repairs:
        shown.append((f"{per_minute(repaired.record, 'click'):,.0f}", "clicks a minute in each channel"))
    if is_share_telling(totals):
        shown.append((f"{100 * changed_share(repaired.record):.3g}%", "of samples changed"))
    if totals.removed_dbfs is not None:
        shown.append(
            (f"{totals.removed_dbfs:.0f} dBFS".replace("-", "\u2212"), "mean difference between before and after")
        )
    return shown


def _undone(repaired: RepairedFile) -> list[str]:
    audio, lines = repaired.audio, []
    for each in sorted(set(kept_by_lists(repaired)), key=lambda each: (each.start, each.channels)):
        facts = extent_facts(each.end - each.start, each.channels, audio)
        lines.append(f"{each.words} at {clock(each.start, audio.rate)} ({', '.join(facts)})")
    return lines


def _card(repaired: RepairedFile, pick: Pick) -> dict[str, Any]:
    """The template's values for one repair: its description, a close-up, and three excerpts to play."""
    row, rate, frames = repaired.in_output(pick.row), repaired.after.rate, repaired.after.frames
    start, end, margin = row.start, row.end, frames_in(LISTEN_MS, rate)
    if row.kind in CONTINUOUS:
        start = (start + end) // 2
        end, margin = min(frames, start + frames_in(20, rate)), 2 * margin
    end = min(end, start + 2 * rate + 1)
    first, last = max(0, start - margin), min(frames, end + margin)
    before, after = (each[row.channel] for each in repaired.read(first, last))
    around = max(frames_in(1.5, rate), (end - start) * 3 // 4)
    near = slice(max(0, start - first - around), end - first + around)
    gain = min(8.0, 0.9 / max(np.abs([before, after, before - after]).max(), 1e-9))
    listed, input_rate = pick.row, repaired.audio.rate
    time = clock(round(input_frame(repaired.before, start)) if row.kind in CONTINUOUS else listed.start, input_rate)
    return {
        "title": f"{' and '.join(NOUNS.get(kind, kind) for kind in pick.kinds).capitalize()} at {time}",
        "reason": pick.reason,
        "details": repair_facts(listed, [listed.channel + 1], repaired.audio)
        + ["heard together"] * (len(pick.kinds) > 1),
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
