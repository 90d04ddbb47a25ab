"""Choosing the gain, from the loudness of the programme alone."""

from collections.abc import Iterable
from math import floor
from typing import NamedTuple

import numpy as np

from restore_cli.basics.times import clock
from restore_cli.dsp.arrays import Flags, Floats, runs
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.transformed import input_frame, output_frame
from restore_cli.streaming.source import Source
from restore_cli.transforms.loudness import HIGHEST_PEAK_DBTP, meter
from restore_cli.transforms.loudness.thuds import Thud, isolated

LONGEST_REST_SECONDS = 10
MOST_THUDS_NAMED = 3


class Chosen(NamedTuple):
    gain_db: float | None  # None: the audio is left at its level
    thuds: list[Thud]
    words: str


def choose_gain(source: Source, target_lufs: float, context: Context) -> Chosen:
    programme, step = context.measured.programme, meter.step_frames(source)
    is_programme = _steps_in(source, programme.stretches.tolist() or [(0, context.input.frames)])
    powers, peaks = meter.measure_steps(source, context.speaker_mask, context.workers, ~is_programme)
    lufs = _programme_lufs(powers, is_programme)
    if lufs is None:
        return Chosen(None, [], "left at its level, since it is too short or too quiet to have a loudness")
    wanted_db = round(target_lufs - lufs, 3)
    if wanted_db > 0 and not programme.is_present:
        return Chosen(None, [], f"left at its level of {lufs:.1f} LUFS, since it has no programme")

    rooms_db = HIGHEST_PEAK_DBTP - 20 * np.log10(np.maximum(peaks, 1e-30))  # the gain that each step can take
    kept = context.damage.kept(0, context.input.frames, None)
    is_free = ~is_programme & ~_steps_in(source, zip(kept["start"].tolist(), kept["end"].tolist()))
    events, is_fixed = isolated(rooms_db < rooms_db[~is_free].min(initial=wanted_db), is_free), np.ones_like(is_free)
    for event in events:
        is_fixed[event] = False
    gain_db = min(wanted_db, floor(1000 * rooms_db[is_fixed].min()) / 1000)
    thuds = [Thud(at.start * step, at.stop * step, step, gain_db - float(rooms_db[at].min())) for at in events]
    thuds = [thud for thud in thuds if thud.cut_db > 0]

    words = f"brought to {lufs + gain_db:.1f} LUFS by a gain of {gain_db:+.2f} dB"
    if gain_db < wanted_db:
        words += f", short of {target_lufs:g} since its peaks would pass {HIGHEST_PEAK_DBTP} dBTP"
    return Chosen(gain_db, thuds, words + _thuds_in_words(thuds, source, context.input.rate))


def _steps_in(source: Source, stretches: Iterable[tuple[int, int]]) -> Flags:
    """Which of the meter's steps touch these stretches of the input."""
    step = meter.step_frames(source)
    flags = np.zeros(-(-source.frames // step), bool)
    for start, stop in stretches:
        flags[output_frame(source, start) // step : -(-output_frame(source, stop) // step)] = True
    return flags


def _programme_lufs(powers: Floats, is_programme: Flags) -> float | None:
    """A rest is under the relative gate, but helps to set it. Rests are counted, so that music measures as usual."""
    lufs, is_counted = meter.gated_lufs(powers, is_programme), is_programme.copy()
    if lufs is None:
        return None
    gate = 10 ** ((lufs + meter.RELATIVE_GATE_LU - meter.OFFSET_LU) / 10)
    for start, stop in zip(*runs(~is_programme)):
        is_short = (stop - start) * meter.STEP_SECONDS <= LONGEST_REST_SECONDS
        is_counted[start:stop] = is_short and (powers[start:stop] < gate).all()
    return meter.gated_lufs(powers, is_counted)


def _thuds_in_words(thuds: list[Thud], source: Source, input_rate: int) -> str:
    """Times are the input's, as in a list."""
    if not thuds:
        return ""
    times = [clock(round(input_frame(source, thud.start_frame)), input_rate) for thud in thuds[:MOST_THUDS_NAMED]]
    where = ", ".join(times) + " and later" * (len(thuds) > len(times))
    what, limit = ("a thud", "") if len(thuds) == 1 else (f"{len(thuds)} thuds", "up to ")
    cut_db = max(thud.cut_db for thud in thuds)
    return f", with {what} outside the programme (at {where}) turned down by {limit}{cut_db:.1f} dB"
