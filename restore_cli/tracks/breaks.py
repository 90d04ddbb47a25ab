"""Choosing where tracks start, among the pauses: freely, or so as to fit what a list or a sleeve says."""

from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from restore_cli.analysis.pauses import Pause
from restore_cli.damage.track_list import MOST_TRACKS, ListedTrack

SHORTEST_TRACK_SECONDS = 4
LEAST_LOG_ODDS = 1  # to cut a piece in two is taken to be about three times as bad as to leave two joined
USUAL_PAUSE_SECONDS = 2  # which a sleeve's lengths may or may not count
LENGTH_ERROR_SECONDS, LENGTH_ERROR_SHARE = 2, 0.01  # of a sleeve, as a rule; now and then one is far out
NO_PAUSE_LOG_ODDS = -5.0  # of a break that shows no pause, where one track runs into the next
MOST_PAUSES = 500  # the likeliest are considered


def likely_breaks(pauses: Sequence[Pause], programme: range, rate: int) -> list[int]:
    """Frames. Of two that would leave too short a track between them, the likelier is taken."""
    edges = [programme.start, programme.stop]
    for frame, log_odds in sorted(pauses, key=lambda pause: -pause.log_odds):
        place = bisect(edges, frame, 1, len(edges) - 1)
        is_apart = min(frame - edges[place - 1], edges[place] - frame) >= SHORTEST_TRACK_SECONDS * rate
        if log_odds > LEAST_LOG_ODDS and is_apart and len(edges) <= MOST_TRACKS:
            edges.insert(place, frame)
    return edges[1:-1]


def guided_starts(
    tracks: Sequence[ListedTrack], pauses: Sequence[Pause], programme: range, rate: int
) -> tuple[list[int], list[int]] | None:
    """The start of each track, and the indices of those that their lengths alone placed. None if pauses are too few.

    Between each two stated starts, dynamic programming finds the pauses that are likeliest and best fit the lengths.
    """
    stated = {0: programme.start} | {index: each.start for index, each in enumerate(tracks) if each.start is not None}
    stated[len(tracks)] = max(programme.stop, max(stated.values()) + 1)
    likeliest = sorted(sorted(pauses, key=lambda pause: -pause.log_odds)[:MOST_PAUSES])
    starts, unsupported = [], []
    for (first, start), (last, stop) in pairwise(sorted(stated.items())):
        usable = [pause for pause in likeliest if start < pause.frame < stop and pause.log_odds > NO_PAUSE_LOG_ODDS]
        chosen = _best_path([each.length for each in tracks[first:last]], usable, range(start, stop), rate)
        if chosen is None:
            return None
        unsupported += [first + 1 + index for index, frame in enumerate(chosen) if frame is None]
        starts += _filled([start, *chosen, stop], [each.length or 1 for each in tracks[first:last]])[:-1]
    return (starts, unsupported) if all(a < b for a, b in pairwise(starts)) else None


def _best_path(lengths: list[int | None], pauses: list[Pause], whole: range, rate: int) -> list[int | None] | None:
    """A frame for each break, or None for one at which no pause was found."""
    known = [length for length in lengths if length]
    expected: list[int] = []
    if len(known) == len(lengths):  # then any steady error in speed, and the pauses, can be shared out
        spare = np.clip((len(whole) - sum(known)) / len(known), 0, USUAL_PAUSE_SECONDS * rate)
        wanted = (np.array(known) + spare) * len(whole) / (sum(known) + spare * len(known))
        lengths, expected = list(wanted), [whole.start + round(each) for each in np.cumsum(wanted)[:-1]]
    frames = np.array([whole.start, *(pause.frame for pause in pauses), *expected, whole.stop])
    gains = np.array([0, *(pause.log_odds for pause in pauses), *[NO_PAUSE_LOG_ODDS] * len(expected), 0])
    seconds = (frames[None] - frames[:, None]) / rate  # from each place to each other
    scores, steps = np.where(np.arange(len(frames)) == 0, 0.0, -np.inf), []
    for length in lengths:
        if length:
            error = (seconds - length / rate) / (LENGTH_ERROR_SECONDS + LENGTH_ERROR_SHARE * length / rate)
            fit = np.where(seconds > 0, -2.5 * np.log1p(error**2), -np.inf)  # Student's t, with four degrees
        else:
            fit = np.where(seconds >= SHORTEST_TRACK_SECONDS * (len(lengths) > 1), 0, -np.inf)
        totals = scores[:, None] + fit
        steps.append(totals.argmax(axis=0))
        scores = totals.max(axis=0) + gains
    if not np.isfinite(scores[-1]):
        return None
    path = [len(frames) - 1]
    for step in reversed(steps[1:]):
        path.insert(0, int(step[path[0]]))
    return [int(frames[place]) if place <= len(pauses) else None for place in path[:-1]]


def _filled(edges: list[int | None], lengths: list[int]) -> list[int]:
    """Those that are missing are placed between their neighbours, in proportion to the lengths."""
    sums = np.cumsum([0, *lengths])
    known = [(total, frame) for total, frame in zip(sums, edges) if frame is not None]
    return [round(frame) for frame in np.interp(sums, *np.array(known).T)]
