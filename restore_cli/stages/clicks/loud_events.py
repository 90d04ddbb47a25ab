"""Finding loud damage that outlasts a click, and describing it for the judge: bursts of noise, and slow thumps.

A burst starts and stops at once, and then the old sound goes on, whereas a drum or a clap rings in its room. A thump
throws the signal to one side for longer than any note does. The search reads only the levels of cells of 1 ms.
"""

import numpy as np

from restore_cli.analysis.events import Events
from restore_cli.analysis.judge import Evidence, Row, as_columns
from restore_cli.basics.declarations import Kind
from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import make_spans
from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.jit import kernel, part
from restore_cli.dsp.stft import frame_size, power_of, spectra_at
from restore_cli.stages.clicks import BURST, THUMP

MARGIN_MS = 380  # needed on each side: the longest burst, and the farthest level after it
# The rows of the tracks: the power of the audio, of its change over MIDDLE_MS and over TREBLE_MS; and its mean.
WHOLE, MIDDLE, TREBLE, MEAN = range(4)
MIDDLE_MS, TREBLE_MS = 0.25, 1 / 44.1
SHORTEST_BURST_CELLS, LONGEST_BURST_CELLS = 6, 112  # a shorter one is a click
SIDE_CELLS = 20
# Ratios of power. A burst stands this far over both sides in one track. It is also louder than the music, or else it
# stands out far more.
STANDING_OUT, LOUDER, STANDING_FAR_OUT = 6.0, 1.5, 60.0
EDGE_RATIO = 3.0  # a burst lasts for as long as it stays this far over the music
SWING_CELLS = 12  # a thump stays on one side for this long, which a note over 40 Hz does not
BREAK_RATIO, SWING_RATIO = 6.0, 5.0  # of a thump's first treble, and of its swing, over what came before
BREAK_CELLS = 3
BEFORE_EDGES, AFTER_EDGES = np.array([-200, -60, -20, -6, -1]), np.array([1, 5, 15, 40, 100, 250])  # in cells
SWING_EDGES = np.array([0, 2, 5, 9, 16, 26, 40, 64, 100, 160, 250])
SPECTRUM_MS = 23
TINY = 1e-14


def loud_events(samples: Floats, own: range, origin: int, rate: int) -> dict[Kind, Events]:
    """The suspected bursts, and the breaks of suspected thumps, that start in `own`. It counts from `origin`."""
    cell, lags = frames_in(1, rate), [max(1, round(each * rate / 1000)) for each in (MIDDLE_MS, TREBLE_MS)]
    sums = [_summed_tracks(x, cell, *lags) for x in samples]
    found: dict[Kind, list[Events]] = {BURST: [], THUMP: []}
    for channel, x in enumerate(samples):
        for kind, cells in ((BURST, _bursts(sums[channel])), (THUMP, _thumps(sums[channel]))):
            cells = cells[(cells[:, 0] * cell >= own.start) & (cells[:, 0] * cell < own.stop)]
            if not len(cells):
                continue
            edges = np.array([_exact_edges(x, first * cell, stop * cell, cell, lags[1]) for first, stop in cells])
            other = channel ^ 1 if channel ^ 1 < len(samples) else None
            evidence = _levels(sums[channel], None if other is None else sums[other], *cells.T)
            if kind is BURST:
                twin = None if other is None else samples[other]
                evidence |= as_columns(_texture(x, twin, start, end, rate) for start, end in edges.tolist())
            else:
                evidence |= _swing(sums[channel], cells[:, 0])
            evidence |= _likeness(x, edges[:, 0], edges[:, 1], rate)
            found[kind].append(Events(make_spans(edges[:, 0] + origin, edges[:, 1] + origin, channel, kind), evidence))
    return {kind: Events.joined(parts) for kind, parts in found.items()}


@kernel
def _summed_tracks(x: Floats, cell: int, middle_lag: int, treble_lag: int) -> Floats:
    """Running sums, so that the mean over any cells is one subtraction."""
    sums = np.zeros((4, len(x) // cell + 1))
    for index in range(1, len(x) // cell):
        whole = middle = treble = total = 0.0
        for t in range(np.uint64(index * cell), np.uint64((index + 1) * cell)):
            slow, fast = x[t] - x[t - np.uint64(middle_lag)], x[t] - x[t - np.uint64(treble_lag)]
            whole, middle, treble, total = whole + x[t] * x[t], middle + slow * slow, treble + fast * fast, total + x[t]
        for row, value in enumerate((whole, middle, treble, total)):
            sums[row, index + 1] = sums[row, index] + value / cell
    return sums


@part
def _mean(sums: Floats, row: int, first: int, stop: int) -> float:
    return float((sums[row, stop] - sums[row, first]) / (stop - first) + TINY)


@kernel
def _bursts(sums: Floats) -> Ints:
    """Rows of the first cell and the end."""
    found, count, first = np.empty((sums.shape[1] // SHORTEST_BURST_CELLS + 1, 2), np.int64), 0, SIDE_CELLS + 2
    while first < sums.shape[1] - LONGEST_BURST_CELLS - SIDE_CELLS - 2:
        stop = first
        for row in (TREBLE, MIDDLE):
            before = _mean(sums, row, first - SIDE_CELLS - 1, first - 1)
            if min(_mean(sums, row, first, first + 1), _mean(sums, row, first + 1, first + 5)) > STANDING_OUT * before:
                stop = max(stop, _burst_end(sums, row, first, before))
        if stop > first:
            found[count, 0], found[count, 1], count = first, stop, count + 1
        first = stop + 1
    return found[:count]


@part
def _burst_end(sums: Floats, row: int, first: int, before: float) -> int:
    """It is `first` if this is no burst."""
    after = np.inf
    for at in range(first + SHORTEST_BURST_CELLS, first + LONGEST_BURST_CELLS + 1):
        after = min(after, _mean(sums, row, at, at + SIDE_CELLS))
    needed, total, best, stop = EDGE_RATIO * max(before, after), 0.0, 0.0, first
    for at in range(first, first + LONGEST_BURST_CELLS):
        total += min(max(np.log(_mean(sums, row, at, at + 1) / needed), -1.0), 1.0)
        if total > best:
            best, stop = total, at + 1
        if total < best - SIDE_CELLS / 2:
            break
    if not SHORTEST_BURST_CELLS <= stop - first < LONGEST_BURST_CELLS:
        return first
    excess = _mean(sums, row, first, stop) / max(before, _mean(sums, row, stop + 1, stop + SIDE_CELLS + 1))
    music = min(_mean(sums, WHOLE, first - SIDE_CELLS - 1, first - 1), _mean(sums, WHOLE, stop, stop + SIDE_CELLS))
    return (
        stop
        if excess > (STANDING_OUT if _mean(sums, WHOLE, first, stop) > LOUDER * music else STANDING_FAR_OUT)
        else first
    )


@kernel
def _thumps(sums: Floats) -> Ints:
    """Rows of the first cell and the end of the break."""
    found, count, first = np.empty((sums.shape[1] // SIDE_CELLS + 1, 2), np.int64), 0, 6 * SWING_CELLS + 2
    while first < sums.shape[1] - 2 * SIDE_CELLS:
        if _mean(sums, TREBLE, first, first + 1) > BREAK_RATIO * _mean(sums, TREBLE, first - SIDE_CELLS - 1, first - 1):
            swing = before = 0.0
            for at in range(first, first + SWING_CELLS):
                swing = max(swing, _mean(sums, MEAN, at, at + SWING_CELLS) ** 2)
            for at in range(first - 6 * SWING_CELLS, first - SWING_CELLS, 2):
                before = max(before, _mean(sums, MEAN, at, at + SWING_CELLS) ** 2)
            is_slow = swing > 0.25 * _mean(sums, WHOLE, first + BREAK_CELLS, first + 2 * SWING_CELLS)
            if is_slow and swing > max(SWING_RATIO * before, _mean(sums, WHOLE, first - SIDE_CELLS - 1, first - 1)):
                found[count, 0], found[count, 1], count = first, first + BREAK_CELLS, count + 1
                first += SIDE_CELLS
        first += 1
    return found[:count]


def _exact_edges(x: Floats, start: int, end: int, cell: int, lag: int) -> tuple[int, int]:
    """The likeliest samples, within two cells, at which the treble's level changes. They err outwards."""

    def outwards(y: Floats) -> int:
        """`y` runs from the last cell inside to the tenth outside."""
        powers = (y[lag:] - y[:-lag]) ** 2
        inside, outside = powers[:cell].mean() + TINY, powers[3 * cell :].mean() + TINY
        gains = powers[: 3 * cell] * (1 / outside - 1 / inside) - np.log(inside / outside)
        return int(np.argmax(np.cumsum(gains))) + 1 + lag + cell // 6 - cell if inside > 2 * outside else cell

    return start - outwards(x[start - 10 * cell : start + cell][::-1]), end + outwards(x[end - cell : end + 10 * cell])


def _means(sums: Floats, edges: Ints) -> Floats:
    """Tracks by events by intervals, between each event's edges. An interval beyond the audio is NaN."""
    edges = edges.clip(1, sums.shape[1] - 1)
    lengths = np.diff(edges)
    return np.asarray(np.diff(sums[:, edges]) / np.where(lengths > 0, lengths, np.nan))


def _decibels(sums: Floats, edges: Ints) -> Floats:
    return np.asarray(10 * np.log10(np.maximum(_means(sums[:MEAN], edges), TINY)))


def _levels(sums: Floats, other: Floats | None, firsts: Ints, stops: Ints) -> Evidence:
    """In dB, and mostly against the moments before."""
    ends, just_before = np.column_stack([firsts, stops]), np.add.outer(firsts, [-SIDE_CELLS - 1, -1])
    whole, music = _decibels(sums, ends)[..., 0], _decibels(sums, just_before)[..., 0]
    before, after = _decibels(sums, firsts[:, None] + BEFORE_EDGES), _decibels(sums, stops[:, None] + AFTER_EDGES)
    thirds = _decibels(sums, firsts[:, None] + (stops - firsts)[:, None] * np.arange(4) // 3)
    head, usual = _decibels(sums, np.add.outer(firsts, [0, 2]))[..., 0], _decibels(sums, np.array([[0, sums.shape[1]]]))
    evidence = {"milliseconds": (stops - firsts) * 1.0, "full_scale_db": whole[WHOLE]}
    for row, name in enumerate(("whole", "middle", "treble")):
        evidence |= {f"before_{name}_{n}": each - music[row] for n, each in enumerate(before[row].T)}
        evidence |= {f"after_{name}_{n}": each - music[row] for n, each in enumerate(after[row].T)}
        evidence |= {
            f"excess_{name}": whole[row] - music[row],
            f"over_after_{name}": whole[row] - after[row, :, 1],
            f"over_usual_{name}": whole[row] - usual[row, 0],
            f"music_{name}": music[row] - usual[row, 0],
            f"head_{name}": head[row] - whole[row],
            f"decay_{name}": thirds[row, :, 0] - thirds[row, :, 2],
            f"bulge_{name}": thirds[row, :, 1] - whole[row],
            f"drop_{name}": thirds[row, :, 2] - after[row, :, 0],
            f"ringing_{name}": after[row, :, 0] - after[row, :, 2],
        }
    evidence |= {"tilt_low": whole[MIDDLE] - whole[WHOLE], "tilt_high": whole[TREBLE] - whole[MIDDLE]}
    evidence["dulling"] = evidence["decay_treble"] - evidence["decay_middle"]
    if other is not None:
        evidence["alone_in_channel"] = whole[MIDDLE] - _decibels(other, ends)[MIDDLE, :, 0]
    return evidence


def _swing(sums: Floats, firsts: Ints) -> Evidence:
    """The slow waveform after the break, against its largest value; and how much of the power it holds."""
    powers, *_, means = _means(sums, firsts[:, None] + SWING_EDGES)
    largest = np.take_along_axis(means, np.nanargmax(np.abs(means[:, 1:]), axis=1)[:, None] + 1, 1) + TINY
    evidence = {f"swing_{n}": each for n, each in enumerate((means / largest).T)}
    return evidence | {f"slow_share_{n}": each for n, each in enumerate((means**2 / (powers + TINY)).T)}


def _likeness(x: Floats, starts: Ints, ends: Ints, rate: int) -> Evidence:
    """Whether the same partials sound on both sides, and how much is new afterwards."""
    size = frame_size(SPECTRUM_MS, rate)
    spectra = power_of(spectra_at(x, np.append(starts - size, ends), size, 2))[:, 3 : 6000 * size // rate] + TINY
    before, after = np.split(np.sqrt(spectra), 2)
    return {
        "likeness": np.sum(before * after, axis=1) / np.sqrt(np.sum(before**2, axis=1) * np.sum(after**2, axis=1)),
        "new_sound": np.maximum(np.log(after / before), 0).mean(axis=1),
        "lost_sound": np.maximum(np.log(before / after), 0).mean(axis=1),
    }


def _texture(x: Floats, other: Floats | None, start: int, end: int, rate: int) -> Row:
    """Noise has no resonances, unlike a drum, a clap or a syllable."""
    slopes = np.diff(x[start:end])
    powers = power_of(np.fft.rfft(slopes, 2 ** len(slopes).bit_length())) + TINY
    lags, energy = np.fft.irfft(powers), slopes @ slopes + TINY
    octaves = np.log10(
        np.add.reduceat(powers, len(powers) * np.array([0, 1, 2, 4, 8, 16, 32, 48]) // 64) / powers.sum()
    )
    row = {
        "periodicity": np.abs(lags[frames_in(1, rate) : len(slopes) // 2]).max(initial=0)
        / lags[0]
        * len(slopes) ** 0.5,
        "flatness": np.log(powers).mean() - np.log(powers.mean()),
        "kurtosis": len(slopes) * np.sum((slopes * slopes) ** 2) / energy**2,
        "rate": rate,
        **{f"octave_{n}": each for n, each in enumerate(octaves)},
    }
    if other is not None:
        twin = np.diff(other[start:end])
        row["correlation"] = slopes @ twin / np.sqrt(energy * (twin @ twin + TINY))
    return row
