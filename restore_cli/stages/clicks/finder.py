"""Classifying every peak: how likely it is to be a click, and how far it extends."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from restore_cli.analysis.judge import probability
from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans, join, make_spans
from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles
from restore_cli.dsp.band import Band, occupied_band
from restore_cli.dsp.networks import perceptron
from restore_cli.dsp.resample import resample
from restore_cli.stages.clicks import CLICK
from restore_cli.stages.clicks.candidates import PEAK_DEVIATIONS, are_echoes, are_periodic, evidence, find_peaks
from restore_cli.stages.clicks.prediction import FORWARD, SILENCE
from restore_cli.stages.clicks.whitening import LOW_FORWARD, RAW, Whitened, whiten

LONGEST_LEAD_MS, LONGEST_TAIL_MS = 3, 8  # of a click's span, before and after its peak
# Faster audio is searched at a half or a quarter of its rate. Its top octaves hold little but the converter's noise,
# which whitening would raise until it hid the clicks.
HIGHEST_RATE, FILTER_FRAMES = 100_000, 128
CLEARANCE_MS = 1.5  # peaks this near to other damage are ignored, since its edges look like clicks
LEAST_LOG_ODDS = -4.0  # no sensitivity accepts less, so less likely peaks are not stored
UNUSED_POWER = 1e-3  # a channel with under this share of the other's power holds only crosstalk and converter noise

LOW_WEIGHT = 10.0  # weights the long model's residual power, since a dull click is far larger than its residual
NO_CLICK_LOG_ODDS = -10.0  # given to pre-echoes, and to pulse trains, since surface noise has no pitch
# A peak is an onset if the log power after it stays this much higher (15 dB). An onset is never a thump, and its log
# odds are capped, so that it passes as a click only among other clicks.
ONSET_LOG_POWER, ONSET_LOG_ODDS = 3.5, 6.0


class Judged(NamedTuple):
    spans: Spans
    log_odds: Singles
    # From 1 where the music is no louder after the peak than before, to 0 at an attack, which is poor evidence of
    # clicks.
    steadiness: Singles
    thump_log_odds: Singles
    log_size: Singles  # natural log of its energy

    @classmethod
    def joined(cls, parts: Sequence["Judged"]) -> "Judged":
        spans, *scores = zip(*parts)
        return cls(join(*spans), *map(np.concatenate, scores))

    def only(self, wanted: Flags) -> "Judged":
        return Judged._make(np.compress(wanted, column) for column in self)


def judge_peaks(
    samples: Floats,
    excluded: Flags,
    rate: int,
    origin: int,
    least_log_odds: float = LEAST_LOG_ODDS,
    deviations: float = PEAK_DEVIATIONS,
    groups: Sequence[slice] = (slice(0, 2),),
) -> list[Judged]:
    """One result for each channel. Each of `groups` is a channel alone, or a pair that carries the same sound."""
    judged = []
    for group in groups:
        first, (stride, pair) = group.start, whitened_pair(samples[group], excluded[group], rate)
        for index, own in enumerate(pair):
            peaks = find_peaks(own, deviations)
            peaks = peaks[
                (peaks * stride < samples.shape[1]) & ~_near_any(peaks * stride, excluded[first + index], rate)
            ]
            outputs = perceptron("classifier", evidence(own, companion(pair, index), peaks))
            outputs[are_periodic(own, peaks) | are_echoes(own, peaks), 0] = NO_CLICK_LOG_ODDS
            likely = outputs[:, 0] > least_log_odds
            peaks, (log_odds, log_lead, log_tail, thump_log_odds) = peaks[likely], outputs[likely].T
            rises = _rises(own, peaks)
            is_onset = rises[0] > ONSET_LOG_POWER
            log_odds[is_onset & (log_odds > ONSET_LOG_ODDS)] = ONSET_LOG_ODDS
            thump_log_odds[is_onset] = NO_CLICK_LOG_ODDS
            lead, tail = (
                np.ceil(np.exp(np.minimum(log_ms, np.log(limit))) * rate / 1000).astype(np.int64)
                for log_ms, limit in ((log_lead, LONGEST_LEAD_MS), (log_tail, LONGEST_TAIL_MS))
            )
            starts, ends = np.maximum(peaks * stride - lead, 0), np.minimum(peaks * stride + 1 + tail, samples.shape[1])
            confidence = np.round(probability(log_odds), 2)
            spans = make_spans(starts + origin, ends + origin, first + index, CLICK, confidence)
            log_sizes = _log_sizes(own, starts // stride, -(-ends // stride))
            steadiness = np.clip(2 - rises.max(axis=0) / np.float32(0.6), 0, 1)
            judged.append(Judged(spans, log_odds, steadiness, thump_log_odds, log_sizes))
    return judged


def whitened_pair(samples: Floats, excluded: Flags, rate: int) -> tuple[int, list[Whitened]]:
    """One or two channels, decimated as far as their occupied band allows and whitened; and the decimation factor."""
    bands = [occupied_band(x, rate) for x in samples]
    powers = np.einsum("ct,ct->c", samples, samples)
    stride = min(band.stride(rate) for band, power in zip(bands, powers) if power >= UNUSED_POWER * powers.max())
    if rate > HIGHEST_RATE * stride:
        stride = -(-rate // HIGHEST_RATE)
        # The ends are extended, or the filter would make a click of each.
        padded = np.pad(samples, ((0, 0), (FILTER_FRAMES * stride,) * 2), "reflect", reflect_type="odd")
        kept = resample(padded, stride, 1)[:, FILTER_FRAMES:][:, : -(-samples.shape[1] // stride)]
        bands = [occupied_band(x, rate // stride) for x in kept]
    else:
        kept = samples[:, ::stride]
        bands = [Band(min(band.edge_hz, rate / stride / 2), band.floor / stride) for band in bands]
    return stride, [
        whiten(np.ascontiguousarray(x), np.ascontiguousarray(flags[::stride]), rate // stride, band)
        for x, flags, band in zip(kept, excluded, bands)
    ]


def companion(pair: list[Whitened], index: int) -> Whitened:
    """The other channel of the pair. In mono, or if the other is unused, it is the channel itself."""
    own, other = pair[index], pair[index - 1]
    return other if other.log_power[RAW].mean() > own.log_power[RAW].mean() + np.log(UNUSED_POWER) else own


def _log_sizes(own: Whitened, starts: Ints, ends: Ints) -> Singles:
    """Roughly the energy that a repair would take out: all that cannot be predicted in the span."""
    power = np.exp(own.log_power[FORWARD]) + LOW_WEIGHT * np.exp(own.log_power[LOW_FORWARD])
    total = np.append(0, np.cumsum(power, dtype=np.float64))
    return np.asarray(np.log(total[(ends - 1) // own.tick + 1] - total[starts // own.tick] + SILENCE), np.float32)


def _near_any(peaks: Ints, flags: Flags, rate: int) -> Flags:
    where, clearance = flags.nonzero()[0], frames_in(CLEARANCE_MS, rate)
    return np.asarray(where.searchsorted(peaks + clearance) > where.searchsorted(peaks - clearance))


def _rises(own: Whitened, peaks: Ints) -> Singles:
    """The rise in log power from before each peak to after it: a row for the residual, and one for the audio."""
    ticks, last = peaks // own.tick, own.background.shape[1] - 1
    after, before = (own.background[[FORWARD, RAW]][:, np.clip(ticks + shift, 0, last)] for shift in (20, -18))
    return np.asarray(after - before)
