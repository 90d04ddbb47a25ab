"""Faults of a file that no repair mends."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from restore_cli.analysis.channels import ChannelPair
from restore_cli.analysis.statistics import Statistics
from restore_cli.pipeline.assessment import SLIGHT
from restore_cli.pipeline.faults import Fault, channel_fault
from restore_cli.surveying.bandwidth import Bandwidth

LEAST_OFFSET = 0.005  # -46 dBFS, which clicks at an edit
LOWEST_HZ = 10  # what is left of a cycle in a short file is no offset
LEAST_SPARE_BITS, MOST_BITS_IN_FLOAT = 4, 16  # a plain gain may leave a few spare; float is the usual home of 24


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
    offset, loudest = float(np.abs(statistics.offsets).max()), max(statistics.covariances.diagonal().max(), 0)
    if offset > max(LEAST_OFFSET, np.sqrt(loudest) / (LOWEST_HZ * seconds)):
        yield Fault("offset", SLIGHT, f"DC offset of {offset:.1%}")
    if fault := channel_fault(pairs, statistics, numbers):
        yield fault
    elif len(numbers) == 2 and pairs[0].is_copy:
        yield Fault("dual-mono", SLIGHT, "mono stored as stereo")
    if not statistics.is_silent:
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
