"""Finding the passages whose surroundings are most like a gap's.

A passage is named by its shift: the frames from the gap to the place that corresponds to it. There are two searches.
One compares waveforms, band by band, since bass, chords and drums repeat at different times. It finds what can
predict the gap. The other compares spectrograms, and finds what sounds alike even if it was played anew.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from scipy import fft

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Ints, Singles, runs
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.stft import power_of
from restore_cli.engines.repeats.outline import ESTIMATED, HOLE, HOP, Outline, decimation
from restore_cli.engines.surroundings import Extent, whitening_gains

BAND_EDGES_HZ = (20, 150, 400, 900, 1900)
MATCHES_PER_BAND = 4
OVERSAMPLING = 1.5  # of each band's correlation, so that no peak falls between two samples
WHITENING_MS, WHITENING = 116, 0.7  # the frame and the strength of `whitening_gains`
SEPARATION_MS = 11  # matches in one band that are nearer than this to each other count as one
SAME_MS = 3.4  # and so do those of different bands
MOST_ESTIMATED = 0.1  # the share of a passage's counterpart to the gap that may itself be a repair
CLEAR_MS = 200  # on each side of that counterpart, a passage may have no hole. Farther off, holes count as silence
SIMILAR_PASSAGES = 3
TEMPLATE_SPECTRA = 32  # the most spectra of the surroundings that are compared
SPECTRA_AT_ONCE = 2**12  # two minutes of the outline

# Given a range of hops, returns that part of the recording's outline, in the gap's channels.
ReadOutline: TypeAlias = Callable[[range], Outline]


def matching_waveforms(read: ReadOutline, hops: range, start: int, extent: Extent) -> list[int]:
    """Shifts to the best matches in each band, the best first, for the gap at frame `start`. `hops` must include it."""
    factor, outline = decimation(extent.rate), read(hops)
    own = (start - extent.lead) // factor - hops.start * HOP
    span, is_usable = extent.frames // factor, _usable_starts(outline.state, extent)
    if not is_usable.any() or not span:
        return []
    # Overlap-save: chunks overlap by the template's length, and by a margin for the filters' ringing.
    size = 2 ** int(np.ceil(np.log2(6 * span + 1024)))
    margin = size // 64
    stride = size - span - 2 * margin
    padded = np.pad(outline.waveform, ((0, 0), (margin, size)))
    padded /= max(padded.max(), -padded.min(), 1e-20)  # fourth powers must fit single precision
    starts = np.append(own, np.arange(0, len(is_usable), stride))  # the first chunk begins with the template
    spectra = fft.rfft(np.lib.stride_tricks.sliding_window_view(padded, size, axis=1)[:, starts])
    low_rate, weights = extent.rate / factor, extent.nearness(np.arange(span) * factor)
    spectra *= whitening_gains(
        outline.waveform[:, own : own + span] * weights**0.5, low_rate, WHITENING_MS, WHITENING, size
    )

    ranked = []
    for low, high in pairwise(round(min(hz / low_rate, 0.5) * size) for hz in BAND_EDGES_HZ):
        if high > low:
            count = fft.next_fast_len(round(OVERSAMPLING * (high - low)))
            step, first = size / count, round(margin * count / size)
            taper = extent.nearness((np.arange(count) - first) * step * factor)
            scores = _coherences(spectra[..., low:high], taper)[:, : int(stride / step) + 2]
            places = starts[1:, None] + np.arange(scores.shape[1]) * step
            peaks = _best_peaks(scores, places, is_usable, SEPARATION_MS * low_rate / 1000, MATCHES_PER_BAND)
            ranked += [(rank, round((place - own) * factor)) for rank, place in enumerate(peaks)]
    shifts: list[int] = []
    for _, shift in sorted(ranked):
        if all(abs(shift - other) > SAME_MS * extent.rate / 1000 for other in shifts):
            shifts.append(shift)
    return shifts


def _coherences(spectra: np.ndarray, taper: Singles) -> Singles:
    """The squared, normalised correlation of the first chunk's tapered start with every other chunk, at each lag.

    `spectra` is channels by chunks by the bins of one band. Their inverse FFT is the band's complex envelope, so the
    result ignores a difference in phase, which the regression will correct.
    """
    count = len(taper)
    envelopes = fft.ifft(spectra, count)
    template = fft.fft(envelopes[:, :1] * taper)[..., : spectra.shape[-1]].conj()
    products = power_of(fft.ifft((spectra[:, 1:] * template).sum(axis=0), count))
    energies = fft.irfft(fft.rfft(power_of(envelopes).sum(axis=0)) * fft.rfft(taper).conj(), count)
    own = energies[0, 0] + 1e-30
    # The floor keeps near-silence, where rounding errors rule, from matching anything.
    return np.asarray(products / own / (np.abs(energies[1:]) + 1e-3 * own), np.float32)


@kernel
def _best_peaks(scores: Singles, places: np.ndarray, is_usable: Flags, separation: float, count: int) -> list[float]:
    """The usable places of the highest local maxima, each refined by a parabola. Rows are chunks."""
    heights, found, total = np.empty(scores.size // 2 + 1), np.empty(scores.size // 2 + 1), 0
    for row in range(len(scores)):
        for i in range(1, scores.shape[1] - 1):
            before, peak, after = scores[row, i - 1], scores[row, i], scores[row, i + 1]
            if peak > before and peak >= after:
                offset = 0.5 * (before - after) / (before - 2 * peak + after)
                place = places[row, i] + offset * (places[row, i + 1] - places[row, i])
                if place < len(is_usable) and is_usable[int(place)]:
                    heights[total], found[total] = peak - 0.25 * (before - after) * offset, place
                    total += 1
    best: list[float] = []
    while total and len(best) < count and heights[:total].max() > 0:
        best.append(found[heights[:total].argmax()])
        for i in range(total):
            if abs(found[i] - best[-1]) < separation:
                heights[i] = 0
    return best


def _usable_starts(state: np.ndarray, extent: Extent) -> Flags:
    """For each low-rate sample: whether a passage that starts there faces the gap with intact audio."""
    factor, worst = decimation(extent.rate), state.max(axis=0)
    lead, length, span = extent.lead // factor, extent.length // factor + 2, extent.frames // factor + 3
    is_usable = np.ones(max(0, len(worst) - span), bool)
    is_usable[:1] = False
    first, last = (max(0, side - frames_in(CLEAR_MS, extent.rate)) // factor for side in (extent.lead, extent.trail))
    for start, end in zip(*runs(worst == HOLE)):
        is_usable[max(0, start - span + last) : max(0, end + 1 - first)] = False
    _forbid_estimates(is_usable, worst[lead:] == ESTIMATED, length, int(MOST_ESTIMATED * length))
    return is_usable


@kernel
def _forbid_estimates(is_usable: Flags, is_estimated: Flags, length: int, most: int) -> None:
    count = 0
    for i in range(min(len(is_estimated), len(is_usable) + length - 1)):
        count += is_estimated[i]
        if i >= length - 1:
            is_usable[i - length + 1] &= count <= most
            count -= is_estimated[i - length + 1]


def similar_passages(read: ReadOutline, hops: range, start: int, extent: Extent) -> list[int]:
    """Shifts to the passages with the most similar spectrogram around the gap, the best first.

    The outline is read in parts, so `hops` may be a whole recording.
    """
    factor = decimation(extent.rate)
    hop, origin = HOP * factor, start - extent.lead
    own_hops = range(origin // hop, (origin + extent.frames) // hop + 1)
    own, centres = read(own_hops), np.array(own_hops) * hop - origin
    weights = np.minimum(extent.nearness(centres - hop // 2), extent.nearness(centres + hop // 2))
    rows = np.flatnonzero(weights)
    rows = rows[:: max(1, -(-len(rows) // TEMPLATE_SPECTRA))]
    if not len(rows):
        return []
    template, ranked = np.ascontiguousarray(own.loudness[:, rows]), []
    offset = origin // factor - own_hops.start * HOP  # of the lead in its first hop
    for first in range(hops.start, hops.stop, SPECTRA_AT_ONCE):
        part = read(range(first, min(first + SPECTRA_AT_ONCE + len(own_hops) + 1, hops.stop)))
        is_usable = _usable_starts(part.state, extent)
        steps = np.flatnonzero(is_usable[offset::HOP][: min(SPECTRA_AT_ONCE, part.loudness.shape[1] - rows[-1])])
        distances = _distances(part.loudness, steps, template, rows, weights[rows])
        for index in np.argsort(distances, kind="stable")[: 3 * SIMILAR_PASSAGES]:
            ranked.append((float(distances[index]), first + int(steps[index])))
    chosen: list[int] = []
    for _, step in sorted(ranked):
        if len(chosen) < SIMILAR_PASSAGES and all(abs(step - other) > 1 for other in chosen):
            chosen.append(step)
    template_waveform = own.waveform[:, offset : offset + extent.frames // factor]
    shifts = []
    for step in chosen:
        around = range(max(hops.start, step - 1), min(hops.stop, step + len(own_hops) + 1))
        place = (step - around.start) * HOP + offset
        shifts.append((step - own_hops.start) * hop + _alignment(read(around), place, template_waveform, extent))
    return shifts


@kernel
def _distances(loudness: Singles, steps: Ints, template: Singles, rows: Ints, weights: Singles) -> Singles:
    distances = np.zeros(len(steps), np.float32)
    for channel in range(len(loudness)):
        for i in range(len(steps)):
            for k in range(len(rows)):
                theirs, ours, total = loudness[channel, steps[i] + rows[k]], template[channel, k], np.float32(0)
                for band in range(len(ours)):
                    total += (theirs[band] - ours[band]) * (theirs[band] - ours[band])
                distances[i] += weights[k] * total
    return distances


def _alignment(outline: Outline, place: int, template: Singles, extent: Extent) -> int:
    """The frames by which to move the passage at low-rate sample `place`, so that its waveform fits best."""
    factor = decimation(extent.rate)
    size = fft.next_fast_len(outline.waveform.shape[1], real=True)
    tapered = template * extent.nearness(np.arange(template.shape[1]) * factor)
    cross = (fft.rfft(outline.waveform, size) * fft.rfft(tapered, size).conj()).sum(axis=0)
    moves = np.arange(-HOP * factor, HOP * factor + 1)
    products = fft.irfft(cross, size * factor)  # interpolated to the full rate
    is_usable = np.append(_usable_starts(outline.state, extent), False)
    moves = moves[is_usable[(place + moves // factor).clip(-1, len(is_usable) - 1)]]
    return int(moves[products[place * factor + moves].argmax()]) if len(moves) else 0
