"""Gaps too long to estimate: plausible audio, continued from both sides or borrowed from elsewhere.

Signals are channels by frames. A side is the intact audio that ends at the gap, in the direction of the gap.
"""

import numpy as np
import scipy

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.dsp.stft import analyse, frame_size, power_of
from restore_cli.engines.ar.model import NO_DRAW, extrapolate, fit

SIDE_MS, SHORTEST_SIDE_MS = 280, 10
ORDER_MS, HIGHEST_ORDER = 46, 4096
LEVEL_MS = 50
JOIN_MS = 90  # over which a continuation hands over to borrowed audio
MATCH_MS, MATCH_BANDS = 46, 72
SHORTLIST = 12
INTERIOR_WEIGHT = 0.3


def continued(before: Floats, after: Floats, length: int, rate: int, seed: list[int]) -> Floats:
    """Both sides carried on at their own level, and cross-faded. `after` runs backwards; either may be empty."""
    forward, backward = (
        _carried_on(side, length, rate, [*seed, number]) for number, side in enumerate((before, after))
    )
    if backward is None:
        assert forward is not None
        return forward
    if forward is None:
        return backward[:, ::-1]
    return blend(forward, backward[:, ::-1], np.sin(np.linspace(0, np.pi / 2, length)) ** 2, rate)


def blend(first: Floats, second: Floats, share: Floats, rate: int) -> Floats:
    """A cross-fade that keeps its level, whether or not the two are in phase."""
    mixed = second - first
    mixed *= share
    mixed += first
    wanted = (1 - share) * _level(first, rate) ** 2 + share * _level(second, rate) ** 2
    lift = np.clip(np.sqrt(wanted) / _level(mixed, rate), 1, 2)
    mixed *= 1 + (lift - 1) * np.minimum(1, 16 * share * (1 - share))
    return mixed


def _level(x: Floats, rate: int) -> Floats:
    power = scipy.ndimage.uniform_filter1d(np.einsum("ct,ct->t", x, x) / len(x), frames_in(LEVEL_MS, rate))
    return np.asarray(np.sqrt(scipy.ndimage.uniform_filter1d(power, frames_in(LEVEL_MS / 2, rate)).clip(1e-24)))


def _carried_on(side: Floats, length: int, rate: int, seed: list[int]) -> Floats | None:
    """The AR model's own sound: driven by noise, so that it does not die away."""
    if side.shape[1] < frames_in(SHORTEST_SIDE_MS, rate):
        return None
    order = min(frames_in(ORDER_MS, rate), HIGHEST_ORDER, side.shape[1] // 5)
    noise, carried = np.random.default_rng(seed).standard_normal(length), np.empty((len(side), length))
    for row, x in zip(carried, np.ascontiguousarray(side)):
        model = fit(x, order, NO_DRAW, 0.0)
        row[:] = extrapolate(x, model.taps, 0.5 * noise * np.sqrt(model.energy / (len(x) - order)))[len(x) :]
    recent = frames_in(LEVEL_MS, rate)
    gain = np.clip(np.sqrt(np.mean(side[:, -recent:] ** 2)) / _level(carried, rate), 0, 30)
    carried *= 1 + (gain - 1) * np.minimum(1, np.arange(length) / recent)
    return carried


def find_donor(x: Floats, unusable: Flags, start: int, end: int, lead: int, trail: int, rate: int) -> int | None:
    """The shift to the passage whose surroundings are most like the gap's `lead` and `trail` intact frames."""
    mono, size = x.mean(axis=0), frame_size(MATCH_MS, rate)
    hop, slack = size // 4, size // 4
    edges = np.unique(np.geomspace(1, min(size // 2, 12000 * size / rate), MATCH_BANDS).astype(int))
    power = power_of(analyse(mono.astype(np.float32), size, 4, 2)[:, : edges[-1]])
    loudness = np.add.reduceat(power, edges[:-1], axis=1) ** 0.2
    centres = np.arange(len(loudness)) * hop
    known = np.flatnonzero(
        (centres >= start - lead) & (centres <= start - size // 3)
        | (centres >= end + size // 3) & (centres <= end + trail)
    )
    spoilt = np.append(0, np.cumsum(unusable))
    steps = np.arange(-((start - lead - slack) // hop), (len(mono) - end - trail - slack) // hop + 1)
    steps = steps[spoilt[end + trail + slack + steps * hop] == spoilt[start - lead - slack + steps * hop]]
    if not len(steps) or not len(known):
        return None
    nearness = np.exp(-np.minimum(np.abs(centres[known] - start), np.abs(centres[known] - end)) / (0.15 * rate))
    distance = sum(
        weight * ((loudness[frame + steps] - loudness[frame]) ** 2).sum(axis=1)
        for frame, weight in zip(known, nearness)
    )
    distance = distance / (nearness @ (loudness[known] ** 2).sum(axis=1) + 1e-20)
    minima = np.flatnonzero(distance == scipy.ndimage.minimum_filter1d(distance, 5))

    target = mono[start - lead : end + trail].copy()
    target[lead : lead + end - start] = 0
    scored = []
    for index in minima[np.argsort(distance[minima], kind="stable")[:SHORTLIST]]:
        shift = int(steps[index]) * hop
        donor = mono[start - lead + shift - slack : end + trail + shift + slack]
        products = _correlation(donor, target)
        around = np.delete(donor[slack:-slack], slice(lead, lead + end - start))
        likeness = max(0.0, products.max()) / (np.linalg.norm(target) * np.linalg.norm(around) + 1e-20)
        # A passage that falls silent or bursts out in between is a worse guess, unless the match is close.
        interior = np.log((np.mean(donor[slack + lead :][: end - start] ** 2) + 1e-20) / (np.mean(around**2) + 1e-20))
        cost = (distance[index] + 1e-4) * (1.1 - min(likeness, 1)) * (1 + INTERIOR_WEIGHT * abs(interior))
        scored.append((cost, shift - slack + int(products.argmax())))
    return min(scored)[1]


def _correlation(x: Floats, part: Floats) -> Floats:
    """At each place where `part` fits. `scipy.signal` takes longer to import than most gaps take to fill."""
    size = scipy.fft.next_fast_len(len(x), real=True)
    return np.fft.irfft(np.fft.rfft(x, size) * np.fft.rfft(part, size).conj(), size)[: len(x) - len(part) + 1]


def borrowed(x: Floats, start: int, end: int, lead: int, trail: int, shift: int, own: Floats, rate: int) -> Floats:
    """The donor at the gap's level, entered and left through `own`, the continuation."""
    near, length = 2 * frames_in(LEVEL_MS, rate), end - start
    sides = [
        side
        for side in (slice(start - min(lead, near), start), slice(end, end + min(trail, near)))
        if side.stop > side.start
    ]
    pairs = [(x[:, side], x[:, side.start + shift : side.stop + shift]) for side in sides]
    gains = [
        np.clip((np.linalg.norm(ours) + 1e-12) / (np.linalg.norm(theirs) + 1e-12), 0.1, 3) for ours, theirs in pairs
    ]
    mismatch = max(
        np.linalg.norm(ours - gain * theirs) / (np.linalg.norm(ours) + 1e-12)
        for (ours, theirs), gain in zip(pairs, gains)
    )
    join = min(length / 2, max(frames_in(2, rate), frames_in(JOIN_MS, rate) * min(1.0, 2 * mismatch)))
    steps = np.arange(length)
    inward = np.minimum(steps if lead else length, steps[::-1] if trail else length) * np.ones(length)
    donor = x[:, start + shift : end + shift] * np.geomspace(gains[0], gains[-1], length)
    return blend(own, donor, np.sin(np.pi / 2 * np.minimum(1, inward / join)) ** 2, rate)
