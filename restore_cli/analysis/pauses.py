"""The pauses of a recording, each with the odds that it is a break between two tracks.

Every dip in level is a candidate. A small network, which `training/pauses.py` fits, judges it by how long and still it
is, whether it goes down to the noise of the medium, and how it stands against the dips around it.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from restore_cli.analysis.contour import Contour, rises_db, ticks_under, total_db
from restore_cli.analysis.extent import NEEDLE_UP_DB
from restore_cli.dsp.arrays import Floats, Ints, Singles
from restore_cli.dsp.networks import perceptron

CORE_TICKS = 4  # the quietest part of a dip, which fits within a pause of one second
REACH_SECONDS = 20  # of the sound on each side that describes a dip; no pause is followed further
LEAST_DIP_DB = 4
STILL_DB, QUIET_DB, LOUD_DB = 3, 8, 20  # rises above a dip's own level
RIVAL_SECONDS = 90
LEAD_SHARE, LEAD_SECONDS = 0.35, (0.6, 1.2)  # a track begins with this much of the pause, within these limits
BLANK_SECONDS, TURNING_SECONDS = 22, 8  # music was seen to lie under the noise for up to 20 s
BLANK_LOG_ODDS = 5.0
FEATURES = 31


class Dip(NamedTuple):
    """In ticks."""

    still: range  # where the level is within STILL_DB of its lowest
    cut: float
    features: list[float]
    spectrum_db: Singles


class Pause(NamedTuple):
    frame: int  # at which to cut
    log_odds: float


def find_pauses(contour: Contour, programme: range, stretches: Ints) -> list[Pause]:
    """Those within the frames of `programme`, in order. `stretches` are those of the programme's map."""
    inner = stretches[(stretches[:, 1] > programme.start) & (stretches[:, 0] < programme.stop)]
    blanks = list(_blanks(contour, inner))
    dips, rows = described_dips(contour, programme, blanks)
    odds: list[float] = perceptron("pauses", rows)[:, 0].tolist() if dips else []
    found = [(dip.cut, each) for dip, each in zip(dips, odds)]
    found += [(blank.stop - contour.ticks(LEAD_SECONDS[1]), BLANK_LOG_ODDS) for blank in blanks]
    # In hundredths of a second, so that they are short to read in a list.
    return sorted(Pause(int(round(contour.seconds(cut), 2) * contour.rate + 0.5), each) for cut, each in found)


def _blanks(contour: Contour, stretches: Ints) -> Iterator[range]:
    """Ticks without programme that are more than a pause: blank tape, or a disc being turned over."""
    for start, stop in zip(stretches[:-1, 1] // contour.tick_frames, stretches[1:, 0] // contour.tick_frames):
        seconds, levels = contour.seconds(stop - start), contour.levels_db[start:stop].mean(axis=1)
        if seconds >= BLANK_SECONDS or (
            seconds >= TURNING_SECONDS and np.quantile(levels, 0.7) - np.sort(levels)[CORE_TICKS] > NEEDLE_UP_DB
        ):
            yield range(start, stop)


def described_dips(contour: Contour, programme: range, blanks: Iterable[range] = ()) -> tuple[list[Dip], Singles]:
    """In order of time, with a row of features for each. The `blanks` are left out, lest they pass for the floor."""
    inside = range(-(-programme.start // contour.tick_frames), programme.stop // contour.tick_frames)
    inside = inside[: max(0, len(contour.levels_db) - inside.start)]
    dips, is_taken = [], np.zeros(len(contour.levels_db), bool)
    for blank in blanks:
        is_taken[blank.start : blank.stop] = True
    for core in _cores(contour, inside):
        dip = None if is_taken[core + CORE_TICKS // 2] else _dip(contour, inside, core)
        if dip and not is_taken[dip.still.start : dip.still.stop].any():  # or it is the shoulder of a deeper one
            is_taken[dip.still.start : dip.still.stop] = True
            dips.append(dip)
    if not dips:
        return [], np.empty((0, FEATURES), np.float32)
    dips.sort(key=lambda dip: dip.cut)
    spectra = np.array([dip.spectrum_db for dip in dips])
    leads = _lead_spectra(contour, inside)
    above_floor, above_lead = spectra - spectra.min(axis=0), spectra - np.min(leads or spectra, axis=0)
    against_others = [
        above_floor.mean(axis=1),
        above_floor.max(axis=1),
        above_lead.mean(axis=1),
        above_lead.max(axis=1),
    ]
    has_lead = np.full(len(dips), bool(leads))
    rivalry = _rivalry(contour, inside, dips, spectra.mean(axis=1))
    rows = np.column_stack(
        [[dip.features for dip in dips], np.arcsinh(np.array(against_others).T / 3), rivalry, has_lead]
    )
    return dips, rows.astype(np.float32)


def _cores(contour: Contour, inside: range) -> list[int]:
    """The first tick of each stretch that is quieter than any other within about a second, the quietest first."""
    if len(inside) < 4 * CORE_TICKS:
        return []
    means = contour.levels_db[inside.start : inside.stop].mean(axis=1)
    highest = sliding_window_view(means, CORE_TICKS).max(axis=1)
    reach = 2 * CORE_TICKS
    nearby = sliding_window_view(np.pad(highest, reach, constant_values=np.inf), 2 * reach + 1).min(axis=1)
    is_low = (highest <= nearby) & (highest < np.quantile(means, 0.8) - LEAST_DIP_DB)
    return [inside.start + int(tick) for tick in np.argsort(highest, kind="stable") if is_low[tick]]


def _dip(contour: Contour, inside: range, core: int) -> Dip | None:
    """None unless the level rises on both sides."""
    reach, levels = contour.ticks(REACH_SECONDS), contour.levels_db
    spectrum = levels[core : core + CORE_TICKS].mean(axis=0)
    middle = core + CORE_TICKS // 2
    first, last = max(inside.start, middle - reach), min(inside.stop, middle + reach)
    rises = rises_db(levels[first:last], spectrum)
    sides = rises[: middle - first][::-1], rises[middle - first :]
    still, quiet, loud = ([ticks_under(side, limit) for side in sides] for limit in (STILL_DB, QUIET_DB, LOUD_DB))
    if any(min(ticks, reach - 1) == len(side) for ticks, side in zip(still, sides)) or sum(still) < CORE_TICKS - 1:
        return None
    ticks = range(middle - still[0], middle + still[1])
    heard = contour.probabilities[ticks.start : ticks.stop].clip(1e-3, 1 - 1e-3)
    before, after = (_mean_spectrum(levels[start:stop]) for start, stop in ((first, middle), (middle, last)))
    features = [
        *np.log([sum(still), sum(quiet), sum(loud)]) - 2,
        *np.log1p([quiet[0] - still[0], quiet[1] - still[1]]),  # how slowly the sound goes, and comes
        total_db(spectrum) / 15 + 2,
        np.log(heard.min() / (1 - heard.min())) / 3,
        np.log(heard.mean() / (1 - heard.mean())) / 3,
        np.log(levels[ticks.start : ticks.stop, 1:].std(axis=0).mean() + 0.1),
        *(np.arcsinh(side.max() / 10) - 1 for side in sides),
        *(np.arcsinh(side[: held + more].max() / 5) - 1 for side, held in zip(sides, still) for more in (3, 12)),
        np.log1p(
            min((contour.probabilities[side] > 0.99).sum() for side in (slice(first, middle), slice(middle, last)))
        )
        - 3,
        np.log(abs(rises[ticks.start - first : ticks.stop - first].mean()) + 0.3),
        np.log(np.std(before - after) + 0.5),
        np.log(abs(np.mean(before - after)) + 1),
    ]
    return Dip(ticks, _cut(contour, ticks, quiet[1] - still[1]), list(map(float, features)), spectrum)


def _cut(contour: Contour, still: range, rising_ticks: int) -> float:
    """Shortly before the next track. One that fades in began under the noise, so then the cut is earlier."""
    lead = np.clip(LEAD_SHARE * len(still), *np.divide(LEAD_SECONDS, contour.seconds(1))) + 2 * rising_ticks
    return still.stop - min(float(lead), len(still) / 2)


def _mean_spectrum(levels_db: Singles) -> Singles:
    return np.asarray(total_db(levels_db.T) - 10 * np.log10(len(levels_db)))


def _lead_spectra(contour: Contour, inside: range) -> list[Singles]:
    """The medium's noise just before and after the programme, where there is any."""
    reach, levels = contour.ticks(1.5), contour.levels_db
    leads = [levels[max(0, inside.start - reach) : inside.start], levels[inside.stop : inside.stop + reach]]
    return [np.median(lead, axis=0) for lead in leads if len(lead) >= CORE_TICKS]


def _rivalry(contour: Contour, inside: range, dips: list[Dip], levels_db: Singles) -> Floats:
    """A break stands alone, while the rests of speech or of a halting piece have many like them nearby."""
    places, lengths = (np.array(each) for each in zip(*((dip.cut, len(dip.still)) for dip in dips)))
    reach, rows = contour.ticks(RIVAL_SECONDS), []
    for place, length, level in zip(places, lengths, levels_db):
        near = slice(*np.searchsorted(places, (place - reach, place + reach)))
        apart = np.abs(places[near] - place)
        is_near = (apart > 0) & (apart < reach)
        is_as_deep = is_near & (levels_db[near] < level + STILL_DB)
        is_better = is_as_deep & (lengths[near] >= length)
        from_end = min(place - inside.start, inside.stop - place, reach)
        rows.append([
            np.log1p(is_as_deep.sum()),
            np.log1p((is_as_deep & (2 * lengths[near] >= length)).sum()),
            np.log1p(is_better.sum()),
            np.log(apart[is_better].min(initial=reach) / reach),
            np.arcsinh(min(0, levels_db[near][is_near].min(initial=level) - level) / 3),
            np.log(max(from_end, 1) / reach),
            np.log(min(len(inside), 4 * reach) / reach),
        ])  # fmt: skip
    return np.array(rows)
