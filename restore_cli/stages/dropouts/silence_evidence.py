"""What tells a digital dropout from a silence that is meant, as evidence for the judge.

A dropout cuts into sound at random, and the same sound goes on after it. The pauses of Morse, dialling tones, alarms
and gated speech take a good share of the time, keep a rhythm, or begin where the sound has ended or faded.
"""

import numpy as np

from restore_cli.analysis.judge import Evidence, Row, as_columns
from restore_cli.analysis.neighbours import total_near
from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans
from restore_cli.dsp.arrays import Floats, Ints, runs
from restore_cli.dsp.stft import frame_size
from restore_cli.stages.dropouts.sides import side_shapes

SHORTEST_PAUSE_MS = 8  # a shorter run is heard as a click
SIDE_MS, AROUND_MS = 20, 600
NEAR_SECONDS = 5
TINY = 1e-20


def silence_evidence(x: Floats, rate: int, starts: Ints, ends: Ints) -> Evidence:
    """For runs of equal samples in one channel."""
    shortest = frames_in(SHORTEST_PAUSE_MS, rate)
    if not len(starts):
        return {}
    pauses = np.column_stack(runs(x == 0))
    pauses = pauses[pauses[:, 1] - pauses[:, 0] >= shortest]
    rows = [_row(x, rate, start, end, pauses) for start, end in zip(starts.tolist(), ends.tolist())]
    return as_columns(rows) | {"milliseconds": (ends - starts) * 1000 / rate, "_rate": np.full(len(rows), float(rate))}


def in_context(spans: Spans, evidence: Evidence) -> Evidence:
    reach, lengths = NEAR_SECONDS * int(evidence["_rate"][0]), evidence["milliseconds"]
    is_pause = np.asarray(lengths >= SHORTEST_PAUSE_MS, np.float64)
    others = total_near(spans, is_pause, reach)
    return evidence | {
        "other_pauses": others,
        "other_pauses_ms": total_near(spans, lengths * is_pause, reach),
        "brief_dropouts": total_near(spans, 1 - is_pause, reach),
    }


def _row(x: Floats, rate: int, start: int, end: int, pauses: Ints) -> Row:
    size, reach = frame_size(SIDE_MS, rate), frames_in(AROUND_MS, rate)
    around = x[max(0, start - reach) : end + reach]
    sides = [x[max(0, start - size) : start], x[end : end + size]]
    before_db, after_db = (10 * np.log10(np.mean(side**2) + TINY) for side in sides)
    around_db = 10 * np.log10(np.sum(around**2) / max(1, int(np.count_nonzero(around))) + TINY)
    jumps = np.abs(x[[start - 1, end]] - x[start]) / 10 ** (np.array([before_db, after_db]) / 20)
    shapes = side_shapes(x, start, end, size)
    earlier = pauses[pauses[:, 1] < start, 1].max(initial=-reach)
    later = pauses[pauses[:, 0] > end, 0].min(initial=2**62)
    sounds = np.minimum([start - earlier, later - end], reach)
    return {
        "is_held": x[start] != 0,
        "step_db": abs(after_db - before_db),
        "before_db": before_db - around_db,
        "after_db": after_db - around_db,
        "jump_in": jumps[0],
        "jump_out": jumps[1],
        "likeness": shapes[0] @ shapes[1],
        "purity": np.sort(shapes**2, axis=1)[:, -8:].sum() / 2,  # the share in the eight strongest bins
        "silent_share": (np.count_nonzero(around == 0) - (end - start) * (x[start] == 0)) / (len(around) - end + start),
        "shorter_sound_ms": sounds.min() * 1000 / rate,
        "longer_sound_ms": sounds.max() * 1000 / rate,
        "sound_to_pause": sounds.min() / (end - start),
    }
