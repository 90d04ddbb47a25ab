"""How the two channels of each pair are related, which must be known before one is used as evidence about the other.

A small network judges excerpts from all through the recording. A channel is called dead only after all of it has been
read, since a few words in an hour are enough to make it live. `training/channels.py` fits the network.
"""

from dataclasses import dataclass, replace
from enum import Enum
from functools import partial

import numpy as np

from restore_cli.analysis.channel_features import TINY, pair_features
from restore_cli.analysis.channel_spectra import (
    HELD_BYTES,
    all_excerpts,
    bin_spacing_hz,
    frame_count,
    read_excerpt,
    spread_excerpts,
)
from restore_cli.analysis.dead_channel import SilentChannel, dead_probability, suspect
from restore_cli.dsp.networks import perceptron
from restore_cli.dsp.stft import power_of
from restore_cli.streaming.source import Source, read_singles
from restore_cli.streaming.workers import Workers

FEWEST_FRAMES = 6  # of the STFT, about 0.3 s
MOST_EXCERPTS, MOST_CHANNEL_EXCERPTS = 12, 96  # the second bounds memory where there are many channels
# One channel is a copy of the other if they differ by less than this share of their power, or by dither alone.
COPY_SHARE = 1e-6
DITHER_POWER, MOST_DITHER_SHARE = 0.6 * 4.0**-15, 0.01  # two channels' 16-bit dither and rounding make 0.5 of a step²
# Taking stereo for inverted would harm it, and the reverse leaves a file as it is. At this probability, 1 in 1000 of
# the sound pairs that `training/channels.py` checks is taken for inverted, and a fifth of those pairs are very wide.
LEAST_INVERTED_PROBABILITY = 0.98


class Relation(Enum):
    SAME = "same"  # one signal in both, perhaps with its own noise, level, tone and a slight delay in each
    STEREO = "stereo"  # one programme, but each channel has sound of its own; also the answer when in doubt
    INVERTED = "inverted"  # as SAME or STEREO once one channel is turned over, as from a vertical cut or swapped leads
    DEAD = "dead"  # one channel has only noise, crosstalk or silence, from beginning to end
    SEPARATE = "separate"  # they share no sound, as with two tracks of a tape, or a speaker on each


@dataclass(frozen=True)
class ChannelPair:
    first: int  # the pair is channels `first` and `first + 1`, counted from 0
    relation: Relation
    probability: float  # that the relation is right
    is_mono: bool = False  # both carry one signal: always for SAME, and for INVERTED unless it is inverted stereo
    is_copy: bool = False  # they share their noise too, so one is a digital copy of the other, but for a gain
    dead_channel: int | None = None  # for DEAD, counted as `first` is
    inverted_probability: float = 0.0  # whatever the relation, for a caller that must choose a polarity
    mono_probability: float = 0.0  # likewise, that they carry one signal, in either polarity

    @property
    def shares_sound(self) -> bool:
        """Whether one channel is evidence about the other."""
        return self.relation not in (Relation.DEAD, Relation.SEPARATE)

    @property
    def polarity(self) -> int:
        """The sign that brings the second channel into phase with the first."""
        return -1 if self.relation is Relation.INVERTED else 1


# The network's outputs, each as a relation and whether it is mono.
CLASSES = (
    (Relation.SAME, True),
    (Relation.STEREO, False),
    (Relation.SEPARATE, False),
    (Relation.INVERTED, True),
    (Relation.INVERTED, False),
)


def channel_relations(source: Source, workers: Workers) -> tuple[ChannelPair, ...]:
    """For channels 0 and 1, 2 and 3, and so on. A last, odd channel has no entry, so a mono recording has none."""
    if source.channels < 2:
        return ()
    firsts, bin_hz = range(0, source.channels - 1, 2), bin_spacing_hz(source.rate)
    if frame_count(source) < FEWEST_FRAMES:
        return tuple(_too_short(source, first) for first in firsts)
    starts = spread_excerpts(source, max(2, min(MOST_EXCERPTS, MOST_CHANNEL_EXCERPTS // source.channels)))
    spectra = np.stack(list(workers.map("comparing channels", partial(read_excerpt, source), starts, HELD_BYTES)), 1)
    suspects = {first: each for first in firsts if (each := suspect(spectra[first : first + 2], bin_hz))}
    scores = _highest_scores(source, workers, suspects)
    return tuple(
        _quiet_pair(first, suspects[first], scores[first])
        if first in suspects
        else _as_copy(first, *spectra[first : first + 2]) or _by_network(first, spectra[first : first + 2], bin_hz)
        for first in firsts
    )


def most_likely(first: int, probabilities: np.ndarray) -> ChannelPair:
    """From the probability of each of `CLASSES`."""
    same, stereo, separate, inverted_mono, inverted_stereo = probabilities.tolist()
    inverted = inverted_mono + inverted_stereo
    if inverted >= LEAST_INVERTED_PROBABILITY:
        relation, probability, is_mono = Relation.INVERTED, inverted, inverted_mono > inverted_stereo
    elif same > 0.5:
        relation, probability, is_mono = Relation.SAME, same, True
    elif separate > 0.5:
        relation, probability, is_mono = Relation.SEPARATE, separate, False
    else:
        relation, probability, is_mono = Relation.STEREO, stereo, False
    pair = ChannelPair(first, relation, round(probability, 3), is_mono)
    return replace(pair, inverted_probability=round(inverted, 3), mono_probability=round(same + inverted_mono, 3))


def _by_network(first: int, spectra: np.ndarray, bin_hz: float) -> ChannelPair:
    logits = perceptron("channels", pair_features(spectra, bin_hz)[None])[0]
    odds = np.exp(logits - logits.max())
    return most_likely(first, odds / odds.sum())


def _highest_scores(source: Source, workers: Workers, suspects: dict[int, SilentChannel]) -> dict[int, float]:
    """The strongest sign of sound anywhere in each suspected channel. It stops reading once all have some."""
    highest, bin_hz = dict.fromkeys(suspects, 0.0), bin_spacing_hz(source.rate)

    def scored(start: int) -> dict[int, float]:
        spectra = read_excerpt(source, start)
        return {first: each.sound_score(spectra[first : first + 2], bin_hz) for first, each in suspects.items()}

    for scores in workers.map("checking a quiet channel", scored, all_excerpts(source) if suspects else [], HELD_BYTES):
        highest = {first: old if old >= 1 else max(old, scores[first]) for first, old in highest.items()}
        if min(highest.values()) >= 1:
            break
    return highest


def _quiet_pair(first: int, quiet: SilentChannel, score: float) -> ChannelPair:
    """A channel that is empty in the excerpts and has sound elsewhere is not carrying its neighbour's programme."""
    if score < 1:
        return ChannelPair(first, Relation.DEAD, round(dead_probability(score), 3), dead_channel=first + quiet.side)
    return ChannelPair(first, Relation.SEPARATE, round(1 - dead_probability(score), 3))


def _as_copy(first: int, left: np.ndarray, right: np.ndarray) -> ChannelPair | None:
    """From samples or spectra. Two silent channels are copies too."""
    if left.any() != right.any():
        return None
    gain = float((right * left.conj()).real.sum(dtype=float) / (power_of(left).sum(dtype=float) + TINY))
    power, rest = (float(power_of(each).sum(dtype=float)) for each in (right, right - gain * left))
    if rest > max(COPY_SHARE * power, min(DITHER_POWER * right.size, MOST_DITHER_SHARE * power)):
        return None
    relation = Relation.INVERTED if gain < 0 else Relation.SAME
    return ChannelPair(
        first, relation, 1.0, is_mono=True, is_copy=True, inverted_probability=float(gain < 0), mono_probability=1.0
    )


def _too_short(source: Source, first: int) -> ChannelPair:
    """Only what is exact can be told from a fraction of a second."""
    left, right = read_singles(source, 0, source.frames, slice(first, first + 2))
    if left.any() != right.any():
        return ChannelPair(first, Relation.DEAD, 1.0, dead_channel=first + int(left.any()))
    return _as_copy(first, left, right) or ChannelPair(first, Relation.STEREO, 0.5)
