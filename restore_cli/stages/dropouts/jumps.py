"""Finding the jumps that are left where samples were lost, and describing them for the judge.

The sound is predictable right up to a jump from both sides, so the errors of a forward and a backward predictor begin
at neighbouring samples. Those of a click begin at its two ends, and after a note's attack the sound is another.
"""

import numpy as np

from restore_cli.analysis.judge import Evidence, Row, as_columns
from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.engines.ar.model import NO_DRAW, fit

ORDER, FRAME_MS = 16, 186
FLOOR_SHARE = 1e-8  # of the power, as white noise, so that the model makes nothing of an empty top octave
NEAR_CELLS, OWN_CELLS = 20, 2  # of 1 ms, on each side
STANDING_OUT = 2.2  # a jump's error over the largest near it. Each edge of a square wave has another as large
SIDE_MS, LEAST_SIDE_FRAMES = 15, 320
LARGEST_STEP_DB = 12  # from one side to the other; more is a sound that starts or stops
JOIN_MS = 1  # is filled on each side
TINY = 1e-20


def find_jumps(x: Floats, own: range, rate: int) -> tuple[Ints, Evidence]:
    """The first sample after each suspected jump in `own`, and the evidence."""
    side, peak = max(frames_in(SIDE_MS, rate), LEAST_SIDE_FRAMES), max(x.max(), -x.min())
    cell, places, rows = max(frames_in(1, rate), ORDER), [], []
    if len(x) < 4 * side + 2 * NEAR_CELLS * cell or not peak:
        return np.empty(0, np.int64), {}
    errors = np.abs(_prediction_errors(x, frames_in(FRAME_MS, rate) + side))
    largest = np.maximum.reduceat(errors, np.arange(0, len(x), cell))
    around = np.lib.stride_tricks.sliding_window_view(largest, 2 * NEAR_CELLS + 1)
    clear = np.flatnonzero(around[:, NEAR_CELLS] > STANDING_OUT * np.maximum(around[:, 0], around[:, -1]))
    others = np.delete(around[clear], np.s_[NEAR_CELLS - OWN_CELLS : NEAR_CELLS + OWN_CELLS + 1], axis=1).max(axis=1)
    heights = largest[clear + NEAR_CELLS]
    is_alone = (heights > STANDING_OUT * others) & (around[clear].argmax(axis=1) == NEAR_CELLS)
    for index, height in zip((clear[is_alone] + NEAR_CELLS).tolist(), (heights / (others + TINY))[is_alone]):
        at = index * cell + int(errors[index * cell :][:cell].argmax())
        if at not in own or not side + cell <= at <= len(x) - side - cell:
            continue
        # A peak that wrapped round leaps further than the loudest sample, and is unwrapped exactly instead.
        if np.abs(np.diff(x[at - cell : at + cell])).max() > max(peak, 1.9 * np.abs(x[at - cell : at + cell]).max()):
            continue
        if described := _described(x[at - side - cell : at + side + cell], side, cell):
            places.append(at - cell + described[0])
            rows.append(described[1] | {"standing_out": height, "rate": rate})
    return np.array(places, np.int64), as_columns(rows)


def _taps(x: Floats) -> Floats:
    return fit(x, ORDER, NO_DRAW, FLOOR_SHARE * float(x @ x) / len(x)).taps


def _prediction_errors(x: Floats, frame: int) -> Floats:
    errors = np.zeros(len(x))
    for start in range(ORDER, len(x) - 4 * ORDER, frame):
        part = x[start - ORDER : start + frame]
        errors[start : start + frame] = np.convolve(part, _taps(part), "valid")
    return errors


def _described(x: Floats, side: int, cell: int) -> tuple[int, Row] | None:
    """`x` has the suspect's two cells between two sides. The jump's place counts from the first of those cells."""
    step_db = 10 * np.log10((x[-side:].var() + TINY) / (x[:side].var() + TINY))
    if abs(step_db) > LARGEST_STEP_DB or not x[:side].var():
        return None
    row, middle = {"step_db": abs(step_db), "rise_db": step_db}, slice(side, side + 2 * cell)
    sizes, deviations = [], []
    for name, y in (("forward", x), ("backward", x[::-1].copy())):
        errors = np.append(np.zeros(ORDER), np.abs(np.convolve(y, _taps(y[:side]), "valid")))
        deviations.append(np.sqrt(np.mean(errors[ORDER:side] ** 2)) + TINY)
        errors /= deviations[-1]
        sizes.append(errors[middle])
        row[f"height_{name}"] = errors[middle].max()
        row[f"near_side_{name}"] = errors[ORDER:side].max()
        row[f"far_side_{name}"] = np.sqrt(np.mean(errors[-side:] ** 2))
        row[f"ringing_{name}"] = np.sqrt(np.mean(errors[-side:][: 2 * cell] ** 2))
        row[f"spread_{name}"] = errors[middle].sum() ** 2 / (errors[middle] @ errors[middle] + TINY)
    # The samples that neither predictor reaches. A jump has none, and a click has its length.
    for name, least, share in (("4", 4, 0), ("8", 8, 0), ("tenth", 4, 0.1), ("third", 3, 0.3), ("peak", 0, 0.999)):
        forward, backward = (int(np.argmax(each > max(least, share * each.max()))) for each in sizes)
        row[f"width_{name}"] = 2 * cell - forward - backward
        if name == "tenth":
            place = (forward + 2 * cell - backward) // 2
    # A click leaves the waveform where it was, so its errors sum to little.
    lead, trail = x[side + place - 4 : side + place - 1].mean(), x[side + place + 1 : side + place + 4].mean()
    row["leap"] = abs(trail - lead) / (np.ptp(x[side + place - 4 : side + place + 4]) + TINY)
    row["noise_step_db"] = 20 * np.log10(deviations[1] / deviations[0])
    row["predictability_db"] = 20 * np.log10(x[:side].std() / deviations[0])
    row["peak_over_sides"] = np.abs(x[middle]).max() / (max(np.abs(x[:side]).max(), np.abs(x[-side:]).max()) + TINY)
    return place, row
