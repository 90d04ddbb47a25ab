"""Faults of a file that no repair mends."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from restore_cli.analysis.channels import ChannelPair, Relation
from restore_cli.analysis.statistics import Statistics
from restore_cli.pipeline.assessment import MARKED, SEVERE, SLIGHT, decibels
from restore_cli.surveying.bandwidth import Bandwidth

UNUSED_DB = 40  # under the loudest channel; crosstalk reaches about this
LEAST_OFFSET = 0.005  # -46 dBFS, which clicks at an edit
LOWEST_HZ = 10  # what is left of a cycle in a short file is no offset
LEAST_SPARE_BITS, MOST_BITS_IN_FLOAT = 4, 16  # a plain gain may leave a few spare; float is the usual home of 24


class Fault(NamedTuple):
    name: str
    severity: float
    words: str


class Stored(NamedTuple):
    """How the samples were kept, where that is known."""

    bits: int | None = None  # of linear samples
    is_float: bool = False
    is_lossy: bool = False


def faults_of(
    statistics: Statistics,
    pairs: Sequence[ChannelPair],
    band: Bandwidth,
    stored: Stored,
    seconds: float,
    numbers: Sequence[int],
) -> Iterator[Fault]:
    """`numbers` are the channels' own, from 1."""
    levels = [decibels(power) for power in statistics.covariances.diagonal()]
    unused = {channel for channel, level in enumerate(levels) if level < max(levels) - UNUSED_DB}
    dead = {pair.dead_channel for pair in pairs}
    silent = [str(number) for channel, number in enumerate(numbers) if channel in unused | dead]
    offset = float(np.abs(statistics.offsets).max())
    if offset > max(LEAST_OFFSET, 10 ** (max(levels) / 20) / (LOWEST_HZ * seconds)):
        yield Fault("offset", SLIGHT, f"DC offset of {offset:.1%}")
    if statistics.is_silent:
        yield Fault("silent", SEVERE, "silent throughout")
        return
    if silent:
        words = f"channel {silent[0]} is" if len(silent) == 1 else f"channels {', '.join(silent)} are"
        yield Fault("silent-channel", MARKED, f"{words} silent")
    elif len(levels) == 2 and pairs[0].relation is Relation.INVERTED:
        yield Fault("inverted-channel", MARKED, "one channel is inverted, or the groove was cut vertically")
    elif len(levels) == 2 and pairs[0].is_copy:
        yield Fault("dual-mono", SLIGHT, "mono stored as stereo")
    yield from _faults_of_history(statistics.bits, band, stored)


def _faults_of_history(bits: int, band: Bandwidth, stored: Stored) -> Iterator[Fault]:
    if stored.bits and bits <= (MOST_BITS_IN_FLOAT if stored.is_float else stored.bits - LEAST_SPARE_BITS):
        yield Fault("padded", SLIGHT, f"{bits} bits padded to {stored.bits}{'-bit float' * stored.is_float}")
    ending = f"it ends at {band.hertz / 1000:.1f} kHz, as if"
    if stored.is_lossy:
        yield Fault("lossy", SLIGHT, "a lossy file")
    elif band.old_rate:
        name, doubt = ("band-limited", ", or once MP3 or the like") if band.is_coded else ("upsampled", "")
        yield Fault(name, SLIGHT, f"{ending} upsampled from {band.old_rate / 1000:g} kHz{doubt}")
    elif band.is_coded:
        yield Fault("lossy", SLIGHT, f"{ending} it was once MP3 or the like")
