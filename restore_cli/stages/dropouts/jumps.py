"""Finding the jumps that are left where samples were lost, and describing them for the judge.

The sound is predictable right up to a jump from both sides, so the errors of a forward and a backward predictor begin
at neighbouring samples. Those of a click begin at its two ends, and after a note's attack the sound is another.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from restore_cli.analysis.judge import Evidence
from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.vectors import correlate, dot
from restore_cli.engines.ar.model import fit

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
    side, cell = max(frames_in(SIDE_MS, rate), LEAST_SIDE_FRAMES), max(frames_in(1, rate), ORDER)
    reach, peak = side + cell, max(x.max(), -x.min())
    if len(x) < 4 * side + 2 * NEAR_CELLS * cell or not peak:
        return np.empty(0, np.int64), {}
    places, standing_out = _lone_peaks(_errors_by_frame(x, frames_in(FRAME_MS, rate) + side), cell)
    is_own = (places >= max(own.start, reach)) & (places < min(own.stop, len(x) - reach + 1))
    places, standing_out = places[is_own], standing_out[is_own]
    around = sliding_window_view(x, 2 * reach)[places - reach]
    before, middle, after = np.split(around, [side, -side], axis=1)
    # A peak that wrapped round leaps further than the loudest sample, and is unwrapped exactly instead.
    is_wrap = np.abs(np.diff(middle)).max(axis=1) > np.maximum(peak, 1.9 * np.abs(middle).max(axis=1))
    powers = before.var(axis=1)
    rise_db = 10 * np.log10((after.var(axis=1) + TINY) / (powers + TINY))
    if not (is_suspect := ~is_wrap & (np.abs(rise_db) <= LARGEST_STEP_DB) & (powers > 0)).any():
        return np.empty(0, np.int64), {}
    offsets, evidence = _described(around[is_suspect], side)
    steps = {"step_db": np.abs(rise_db[is_suspect]), "rise_db": rise_db[is_suspect]}
    further = {"standing_out": standing_out[is_suspect], "rate": np.full(len(offsets), float(rate))}
    return places[is_suspect] - cell + offsets, steps | evidence | further


def _described(x: Floats, side: int) -> tuple[Ints, Evidence]:
    """Each row has a suspect's two cells between two sides. A jump's place counts from the first of those cells."""
    middle, width = np.s_[:, side:-side], x.shape[1] - 2 * side
    evidence, sizes, deviations = Evidence(), [], []
    for name, y in (("forward", x), ("backward", x[:, ::-1].copy())):
        errors = _errors_by_row(y, side)
        deviations.append(_rms(errors[:, ORDER:side]) + TINY)
        errors /= deviations[-1][:, None]
        sizes.append(errors[middle])
        evidence[f"height_{name}"] = errors[middle].max(axis=1)
        evidence[f"near_side_{name}"] = errors[:, ORDER:side].max(axis=1)
        evidence[f"far_side_{name}"] = _rms(errors[:, -side:])
        evidence[f"ringing_{name}"] = _rms(errors[:, -side:][:, :width])
        evidence[f"spread_{name}"] = errors[middle].sum(axis=1) ** 2 / ((errors[middle] ** 2).sum(axis=1) + TINY)
    # The samples that neither predictor reaches. A jump has none, and a click has its length.
    for name, least, share in (("4", 4, 0), ("8", 8, 0), ("tenth", 4, 0.1), ("third", 3, 0.3), ("peak", 0, 0.999)):
        forward, backward = ((own > np.maximum(least, share * own.max(axis=1))[:, None]).argmax(1) for own in sizes)
        evidence[f"width_{name}"] = (width - forward - backward).astype(float)
        if name == "tenth":
            places = (forward + width - backward) // 2
    # A click leaves the waveform where it was, so its errors sum to little.
    near = np.take_along_axis(x, side + places[:, None] + np.arange(-4, 4), axis=1)
    evidence["leap"] = np.abs(near[:, -3:].mean(axis=1) - near[:, :3].mean(axis=1)) / (np.ptp(near, axis=1) + TINY)
    evidence["noise_step_db"] = 20 * np.log10(deviations[1] / deviations[0])
    evidence["predictability_db"] = 20 * np.log10(x[:, :side].std(axis=1) / deviations[0])
    before, own, after = (each.max(axis=1) for each in np.split(np.abs(x), [side, -side], axis=1))
    return places, evidence | {"peak_over_sides": own / (np.maximum(before, after) + TINY)}


def _rms(rows: Floats) -> Floats:
    return np.asarray(np.sqrt(np.mean(rows**2, axis=1)))


@kernel
def _predict(x: Floats, fitted: Floats, errors: Floats) -> None:
    """Write the size of the error at each sample from ORDER on, by a model of the samples `fitted`."""
    taps = fit(fitted, ORDER, np.empty(0), FLOOR_SHARE * dot(fitted, fitted) / len(fitted)).taps
    correlate(x, taps[::-1].copy(), errors)
    for t in range(len(errors)):
        errors[t] = abs(errors[t])


@kernel
def _errors_by_frame(x: Floats, frame: int) -> Floats:
    errors = np.zeros(len(x))
    for start in range(ORDER, len(x) - 4 * ORDER, frame):
        part = x[start - ORDER : start + frame]
        _predict(part, part, errors[start : start + frame])
    return errors


@kernel
def _errors_by_row(rows: Floats, side: int) -> Floats:
    errors = np.zeros(rows.shape)
    for index in range(len(rows)):
        _predict(rows[index], rows[index, :side], errors[index, ORDER:])
    return errors


def _lone_peaks(errors: Floats, cell: int) -> tuple[Ints, Floats]:
    """The samples whose error stands out from all the others near, and by what ratio."""
    cells = errors[: len(errors) // cell * cell].reshape(-1, cell)
    around = sliding_window_view(np.maximum.reduceat(errors, np.arange(0, len(errors), cell)), 2 * NEAR_CELLS + 1)
    clear = np.flatnonzero(around[:, NEAR_CELLS] > STANDING_OUT * np.maximum(around[:, 0], around[:, -1]))
    around = around[clear]
    others = np.delete(around, np.s_[NEAR_CELLS - OWN_CELLS : NEAR_CELLS + OWN_CELLS + 1], axis=1).max(axis=1)
    is_alone = (around[:, NEAR_CELLS] > STANDING_OUT * others) & (around.argmax(axis=1) == NEAR_CELLS)
    indices = clear[is_alone] + NEAR_CELLS
    return indices * cell + cells[indices].argmax(axis=1), (around[:, NEAR_CELLS] / (others + TINY))[is_alone]
