"""How the music differs between the two walls of a groove, or the two tracks of a tape.

Whatever weights make a mix quietest would also cancel music that the walls do not share equally. So the walls are
first matched in level, polarity and phase. Spectra are walls by frames by bins.
"""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.stft import analyse, frame_size, power_of
from restore_cli.streaming.source import Source, read_sound
from restore_cli.transforms.mono.leaning import Products, band_centres, evidence_for_lean, stakes_of

FRAME_MS = 23
NARROWEST_BAND_BINS, BANDS_AN_OCTAVE = 4, 3
MOST_EXCERPTS, CHUNKS_AN_EXCERPT, FRAMES_A_CHUNK = 40, 16, 8  # a minute in all
TREBLE_HZ = 2000
MIDRANGE_HZ = (150, 4000)  # where music outweighs rumble and crackle
LEAST_COHERENCE = 0.15  # of power, in the best band: below it the walls do not hold the same sound
DEAD_RATIO = 0.1  # of power between such walls; or of amplitude between any
PHASE_COHERENCE, LARGEST_TURN = 0.5, np.pi / 3  # a band further than this from the trend is the stylus's vertical noise
LEAST_SWELL, SWELL_MARGIN = 3, 1.3  # ratios of a band's power between loud and quiet music
DEVIATIONS = 3
CLEAR_TILT, LARGEST_TILT = 0.12, 3.5  # in nepers: 1 dB and 30 dB
CLEANER = 0.99
NEARLY_ONE_WALL = 0.9  # the other's share would gain only 0.2 dB
MOST_DOUBT = 0.4  # of a lean: with more, one wall might be taken for their mean
STEADY_PASSES = 4


@dataclass(frozen=True)
class Match:
    gains: np.ndarray  # walls by bins, complex: with these, the music is the same in both
    leans: Floats  # by band: the best steady mix, from right alone at -1 to left alone at 1
    stakes: Floats  # by bin
    quiet_powers: Floats  # of each matched wall's midrange in a frame: where it is low,
    own_powers: Floats  # and the part that the other wall usually lacks


@dataclass(frozen=True)
class Walls:
    size: int  # of a frame
    band_starts: Ints
    midrange: slice
    weights: Floats  # the wall whose music is given, or the plain mix that serves if there is no match
    match: Match | None = None


def survey(source: Source) -> Walls:
    size = frame_size(FRAME_MS, source.rate)
    starts = _band_starts(size // 2 + 1)
    low, high = (max(1, round(hertz * size / source.rate)) for hertz in MIDRANGE_HZ)
    midrange, banded = slice(low, high), partial(np.add.reduceat, indices=starts, axis=-1)
    powers, cross = _chunk_spectra(source, size)
    totals, shared = powers.sum(axis=1) + 1e-30, cross.sum(axis=0)
    levels = totals[:, midrange].sum(axis=1)
    louder = np.eye(2)[levels.argmax()]
    if (banded(power_of(shared)) / banded(totals.prod(axis=0)))[1:].max(initial=0) < LEAST_COHERENCE:
        return Walls(size, starts, midrange, louder if levels.min() < DEAD_RATIO * levels.max() else np.full(2, 0.5))

    coherence = np.minimum(power_of(shared) / totals.prod(axis=0), 1)
    trust = coherence / (1.01 - coherence) / np.sqrt(totals.prod(axis=0)) + 1e-30  # bins between partials say little
    polarity = -1 if shared[midrange].real.sum() < 0 else 1
    turn = polarity * np.exp(1j * _phases(polarity * shared * trust, totals * trust, starts))
    (left, right), both = (totals * trust)[:, midrange].sum(axis=1), np.abs(shared * trust)[midrange].sum()
    overall = float(np.clip(1, both / left, right / both))
    if not DEAD_RATIO < overall < 1 / DEAD_RATIO:
        return Walls(size, starts, midrange, louder)

    music = (cross / turn)[:, midrange].real.sum(axis=1)
    chance = np.sqrt(
        banded((powers.prod(axis=0) - power_of(cross)).clip(min=0).sum(axis=0) * trust**2) / FRAMES_A_CHUNK
    )
    ratios = _band_ratios(banded(powers * trust), np.abs(banded(shared * trust / turn)), chance, music, overall)
    tilts = np.log(ratios / overall).clip(-LARGEST_TILT, LARGEST_TILT)
    hertz = starts * source.rate / size
    # The output has the level, tone and timing of one wall: the clearly brighter, or else the cleaner.
    if brighter := _brighter(tilts, hertz):  # and the other does not recover where its treble is too faint to measure
        tilts[hertz > TREBLE_HZ] = brighter * np.maximum.accumulate(brighter * tilts[hertz > TREBLE_HZ])
    is_right = brighter > 0 if brighter else bool(levels[1] < CLEANER * levels[0] * overall**2)
    centres = banded(np.abs(shared) * trust * np.arange(len(turn))) / (banded(np.abs(shared) * trust) + 1e-300)
    response = overall * np.exp(np.interp(np.arange(len(turn)), np.maximum(centres, starts), tilts)) * turn
    gains = np.array([np.ones_like(response), 1 / response]) * (polarity * response if is_right else 1)
    return Walls(
        size,
        starts,
        midrange,
        np.array([0.0, polarity] if is_right else [1.0, 0.0]),
        _match(gains, powers, cross, starts, midrange),
    )


def _brighter(tilts: Floats, hertz: Floats) -> int:
    """1 for right, -1 for left, and 0 if neither clearly is."""
    treble, middle = tilts[(hertz > TREBLE_HZ) & (hertz < 5 * TREBLE_HZ)], tilts[(hertz > 0) & (hertz < TREBLE_HZ / 2)]
    difference = treble.mean() - middle.mean() if len(treble) else 0.0
    return int(np.sign(difference)) if abs(difference) > CLEAR_TILT else 0


def _match(gains: np.ndarray, powers: Floats, cross: np.ndarray, starts: Ints, midrange: slice) -> Match:
    matched, common = powers * power_of(gains)[:, None], (cross * gains[1] * gains[0].conj()).real
    total = matched.sum(axis=0)
    products = Products((total + 2 * common) / 4, (matched[0] - matched[1]) / 4, (total - 2 * common) / 4)
    leans, stakes = np.zeros(len(starts)), stakes_of(products.side.sum(axis=0), starts)
    for _ in range(STEADY_PASSES):
        pull, evidence, chance = evidence_for_lean(products, products, leans, starts, stakes).sum(axis=1)
        leans = (pull / (evidence + 1e-9)).clip(-1, 1)
    leans, doubt = _pooled(pull, evidence, np.abs(chance) / FRAMES_A_CHUNK)
    is_one_wall = 1 - np.abs(leans) < np.maximum(doubt, 1 - NEARLY_ONE_WALL)
    leans = np.where(np.abs(leans) < doubt, 0, np.where(is_one_wall, np.sign(leans), leans))
    levels, common = (each[..., midrange].sum(axis=-1) / FRAMES_A_CHUNK for each in (matched, common))
    return Match(gains, leans, stakes, np.quantile(levels, 0.05, axis=1), np.median(levels - common, axis=1))


def _pooled(pull: Floats, evidence: Floats, chance: Floats) -> tuple[Floats, Floats]:
    """Each band's lean, and the doubt of it. Where the music hides whose the noise is, the nearest bands must say."""
    bands = np.arange(len(pull))
    pools = np.abs(bands[:, None] - bands) <= bands[:, None, None]  # ever wider
    weights = pools @ evidence + 1e-9
    doubts = DEVIATIONS * np.sqrt(pools @ chance) / weights
    narrowest = np.maximum(doubts, MOST_DOUBT).argmin(axis=0)
    return (pools @ pull / weights)[narrowest, bands].clip(-1, 1), doubts[narrowest, bands]


def _band_starts(bins: int) -> Ints:
    starts = [0]
    while (start := max(starts[-1] + NARROWEST_BAND_BINS, round(starts[-1] * 2 ** (1 / BANDS_AN_OCTAVE)))) < 0.9 * bins:
        starts.append(start)
    return np.array(starts)


def _chunk_spectra(source: Source, size: int) -> tuple[Floats, np.ndarray]:
    """Each wall's power, and right times left's conjugate, in chunks from all through the recording."""
    length = CHUNKS_AN_EXCERPT * FRAMES_A_CHUNK * size // 2
    powers, cross = [], []
    count = min(MOST_EXCERPTS, -(-source.frames // length))
    for start in np.linspace(0, max(0, source.frames - length), count).astype(int).tolist():
        spectra = analyse(read_sound(source, start, min(start + length, source.frames)), size, 2, 1)[:, :-1]
        chunks = np.arange(0, spectra.shape[1], FRAMES_A_CHUNK)
        powers.append(np.add.reduceat(power_of(spectra), chunks, axis=1))
        cross.append(np.add.reduceat(spectra[1] * spectra[0].conj(), chunks))
    return np.concatenate(powers, axis=1), np.concatenate(cross)


def _phases(shared: np.ndarray, totals: Floats, starts: Ints) -> Floats:
    """How far right leads left in each bin. Each band is foreseen from those below it, as if by one delay."""
    bins, centres = np.arange(len(shared)), band_centres(starts, len(shared))
    slopes, moment, weight = [], 0.0, 0.0
    for start, stop in pairwise([*starts, len(shared)]):
        band, slope = slice(start, stop), moment / weight if weight else 0.0
        rest = np.sum(shared[band] * np.exp(-1j * slope * bins[band]))
        is_clear = abs(rest) ** 2 > PHASE_COHERENCE * totals[:, band].sum(axis=1).prod()
        if start and is_clear and abs(np.angle(rest)) < LARGEST_TURN:
            centre = np.average(bins[band], weights=np.abs(shared[band]))
            slope += np.angle(rest) / centre
            moment, weight = moment + slope * centre**2, weight + centre**2
        slopes.append(slope)
    slopes[0] = slopes[min(1, len(slopes) - 1)]  # the lowest band is mostly rumble
    return np.asarray(bins * np.interp(bins, centres, slopes))


def _band_ratios(powers: Floats, shared: Floats, chance: Floats, music: Floats, overall: float) -> Floats:
    """Right's music over left's. Noise leaves it anywhere between two regressions, so take the nearest to `overall`.

    A dull wall's hiss would pass for treble. It shows by not swelling with the `music` as the other wall does.
    """
    order, count = np.argsort(music), max(1, len(music) // 4)
    quiet, loud = (np.median(powers[:, part], axis=1) + 1e-60 for part in (order[:count], order[-count:]))
    swell, totals = loud / quiet, powers.sum(axis=1) + 1e-60
    least, most = np.maximum(shared - DEVIATIONS * chance, 1e-90), shared + DEVIATIONS * chance
    is_duller = (swell[::-1] > LEAST_SWELL) & (swell[::-1] > SWELL_MARGIN * swell)
    bounds = totals / least  # on each wall's music over the other's
    tighter = np.maximum((totals - quiet * len(music)) / least, most / totals[::-1])
    bounds = np.where(is_duller, np.minimum(bounds, tighter), bounds) + 1e-30
    ratios = np.clip(overall, 1 / bounds[0], bounds[1])
    # One wall's noise, with its crosstalk in the other, is as coherent as music.
    is_steady = np.abs(np.log(np.where(ratios < overall, swell[0], swell[1]))) < np.log(SWELL_MARGIN)
    is_noise = is_steady & (np.abs(np.log(ratios / overall)) > 3 * CLEAR_TILT)
    has_dynamics = np.median(music[order[-count:]]) > LEAST_SWELL * np.median(music[order[:count]])
    return np.where(is_noise & has_dynamics, overall, ratios)
