"""Measures how the music differs between two channels that carry one signal, and finds their best steady mix.

Whatever weights make a mix quietest would also cancel music that the channels do not share equally. So they are first
matched in level, polarity and phase. Spectra here are channels by chunks by bins, and a chunk sums a few STFT frames.
"""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.stft import analyse, frame_size, power_of
from restore_cli.streaming.source import Source, read_sound
from restore_cli.transforms.mono.leaning import Products, band_centres, bin_weights_of, evidence_for_lean

FRAME_MS = 23
NARROWEST_BAND_BINS, BANDS_AN_OCTAVE = 4, 3
MOST_EXCERPTS, CHUNKS_AN_EXCERPT, FRAMES_A_CHUNK = 40, 16, 8  # a minute in all
TREBLE_HZ = 2000
MIDRANGE_HZ = (150, 4000)  # where music outweighs rumble and crackle
LEAST_COHERENCE = 0.15  # of power, in the best band: with less, noise hides how the channels' music differs
LARGEST_IMBALANCE = 10  # of amplitude: matching a weaker channel would mostly raise its noise
# A band's phase is believed if it has this coherence, and lies within this angle of the delay that lower bands show.
# Any further, and it is the phase of the stylus's vertical noise.
PHASE_COHERENCE, LARGEST_PHASE_ERROR = 0.5, np.pi / 3
# A band's swell is the ratio of its power in loud music to its power in quiet music. Noise has none. These are the
# least swell that shows music, and the least ratio between two swells that is more than chance.
LEAST_SWELL, SWELL_MARGIN = 3, 1.3
DEVIATIONS = 3  # standard deviations that are allowed for chance
# A tilt is how far a band's balance departs from the overall one, in nepers: 1 dB is clear, and 30 dB the most undone.
CLEAR_TILT, LARGEST_TILT = 0.12, 3.5
CLEANER_RATIO = 0.99  # of matched power: right is the reference only if it is this much quieter than left
FULL_LEAN = 0.9  # a greater lean takes one channel alone, since the other's share would gain only 0.2 dB
MOST_DOUBT = 0.4  # the uncertainty of a lean, beyond which one channel might be taken for their mean
STEADY_PASSES = 4


@dataclass(frozen=True)
class Match:
    band_starts: Ints  # the first bin of each band
    midrange: slice  # of bins
    polarity: int  # -1 if right is inverted
    reference: Floats  # two weights, which pick the channel whose level, tone and timing the output has
    gains: np.ndarray  # channels by bins, complex: with these, the music in both is the reference's
    leans: Floats  # by band: the best steady mix, from right alone at -1 to left alone at 1
    bin_weights: Floats  # how much each bin counts in its band's lean
    quiet_powers: Floats  # for each matched channel, the midrange power of a frame in its quietest passages
    noise_powers: Floats  # likewise, the typical power of the part that the other channel lacks


def match_channels(source: Source, polarity: int) -> Match | None:
    """None if the channels share too little to be matched."""
    size = frame_size(FRAME_MS, source.rate)
    starts = _band_starts(size // 2 + 1)
    low, high = (max(1, round(hertz * size / source.rate)) for hertz in MIDRANGE_HZ)
    midrange, banded = slice(low, high), partial(np.add.reduceat, indices=starts, axis=-1)
    powers, cross = _chunk_spectra(source, size)
    totals, shared = powers.sum(axis=1) + 1e-30, cross.sum(axis=0)
    levels = totals[:, midrange].sum(axis=1)
    if (banded(power_of(shared)) / banded(totals.prod(axis=0)))[1:].max(initial=0) < LEAST_COHERENCE:
        return None

    coherence = np.minimum(power_of(shared) / totals.prod(axis=0), 1)
    trust = coherence / (1.01 - coherence) / np.sqrt(totals.prod(axis=0)) + 1e-30  # bins between partials say little
    rotation = polarity * np.exp(1j * _phases(polarity * shared * trust, totals * trust, starts))
    (left, right), both = (totals * trust)[:, midrange].sum(axis=1), np.abs(shared * trust)[midrange].sum()
    overall = float(np.clip(1, both / left, right / both))  # right's music over left's, as near 1 as noise allows
    if not 1 / LARGEST_IMBALANCE < overall < LARGEST_IMBALANCE:
        return None

    music = (cross / rotation)[:, midrange].real.sum(axis=1)
    chance = np.sqrt(
        banded((powers.prod(axis=0) - power_of(cross)).clip(min=0).sum(axis=0) * trust**2) / FRAMES_A_CHUNK
    )
    ratios = _band_ratios(banded(powers * trust), np.abs(banded(shared * trust / rotation)), chance, music, overall)
    tilts = np.log(ratios / overall).clip(-LARGEST_TILT, LARGEST_TILT)
    hertz = starts * source.rate / size
    # The output has the level, tone and timing of one channel: the clearly brighter, or else the cleaner.
    if brighter := _brighter(tilts, hertz):
        # The duller channel only gets duller with frequency, even where its treble is too faint to measure.
        tilts[hertz > TREBLE_HZ] = brighter * np.maximum.accumulate(brighter * tilts[hertz > TREBLE_HZ])
    is_right = brighter > 0 if brighter else bool(levels[1] < CLEANER_RATIO * levels[0] * overall**2)
    centres = banded(np.abs(shared) * trust * np.arange(len(rotation))) / (banded(np.abs(shared) * trust) + 1e-300)
    response = overall * np.exp(np.interp(np.arange(len(rotation)), np.maximum(centres, starts), tilts)) * rotation
    gains = np.array([np.ones_like(response), 1 / response]) * (polarity * response if is_right else 1)
    reference = np.array([0.0, polarity] if is_right else [1.0, 0.0])
    return Match(starts, midrange, polarity, reference, gains, *_steady_mix(gains, powers, cross, starts, midrange))


def _brighter(tilts: Floats, hertz: Floats) -> int:
    """Which channel has more treble: 1 for right, -1 for left, and 0 if neither clearly has."""
    treble, middle = tilts[(hertz > TREBLE_HZ) & (hertz < 5 * TREBLE_HZ)], tilts[(hertz > 0) & (hertz < TREBLE_HZ / 2)]
    difference = treble.mean() - middle.mean() if len(treble) else 0.0
    return int(np.sign(difference)) if abs(difference) > CLEAR_TILT else 0


def _steady_mix(
    gains: np.ndarray, powers: Floats, cross: np.ndarray, starts: Ints, midrange: slice
) -> tuple[Floats, Floats, Floats, Floats]:
    """The last four fields of `Match`."""
    matched, common = powers * power_of(gains)[:, None], (cross * gains[1] * gains[0].conj()).real
    total = matched.sum(axis=0)
    products = Products((total + 2 * common) / 4, (matched[0] - matched[1]) / 4, (total - 2 * common) / 4)
    leans, bin_weights = np.zeros(len(starts)), bin_weights_of(products.side.sum(axis=0), starts)
    for _ in range(STEADY_PASSES):
        pull, evidence, chance = evidence_for_lean(products, products, leans, starts, bin_weights).sum(axis=1)
        leans = (pull / (evidence + 1e-9)).clip(-1, 1)
    leans, doubt = _pooled(pull, evidence, np.abs(chance) / FRAMES_A_CHUNK)
    is_one_channel = 1 - np.abs(leans) < np.maximum(doubt, 1 - FULL_LEAN)
    leans = np.where(np.abs(leans) < doubt, 0, np.where(is_one_channel, np.sign(leans), leans))
    levels, common = (each[..., midrange].sum(axis=-1) / FRAMES_A_CHUNK for each in (matched, common))
    return leans, bin_weights, np.quantile(levels, 0.05, axis=1), np.median(levels - common, axis=1)


def _pooled(pull: Floats, evidence: Floats, chance: Floats) -> tuple[Floats, Floats]:
    """Each band's lean, and its uncertainty.

    Loud music hides which channel a band's noise is in. Such a band is pooled with as few neighbours as settle it.
    """
    bands = np.arange(len(pull))
    pools = np.abs(bands[:, None] - bands) <= bands[:, None, None]  # by width of pool, band and member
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
    """Each channel's power, and right times left's conjugate, in chunks from all through the recording."""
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
    """How far right leads left in each bin. Each band is unwrapped by the delay that the bands below it show."""
    bins, centres = np.arange(len(shared)), band_centres(starts, len(shared))
    slopes, moment, weight = [], 0.0, 0.0
    for start, stop in pairwise([*starts, len(shared)]):
        band, slope = slice(start, stop), moment / weight if weight else 0.0
        rest = np.sum(shared[band] * np.exp(-1j * slope * bins[band]))
        is_clear = abs(rest) ** 2 > PHASE_COHERENCE * totals[:, band].sum(axis=1).prod()
        if start and is_clear and abs(np.angle(rest)) < LARGEST_PHASE_ERROR:
            centre = np.average(bins[band], weights=np.abs(shared[band]))
            slope += np.angle(rest) / centre
            moment, weight = moment + slope * centre**2, weight + centre**2
        slopes.append(slope)
    slopes[0] = slopes[min(1, len(slopes) - 1)]  # the lowest band is mostly rumble
    return np.asarray(bins * np.interp(bins, centres, slopes))


def _band_ratios(powers: Floats, shared: Floats, chance: Floats, music: Floats, overall: float) -> Floats:
    """For each band, the amplitude of right's music over left's.

    With noise in both, the ratio may lie anywhere between the regressions of each on the other, so the value nearest
    to `overall` is taken. A dull channel's hiss would pass for treble, but it does not swell with `music`, which is
    the shared midrange power of each chunk.
    """
    order, count = np.argsort(music), max(1, len(music) // 4)
    quiet, loud = (np.median(powers[:, part], axis=1) + 1e-60 for part in (order[:count], order[-count:]))
    swell, totals = loud / quiet, powers.sum(axis=1) + 1e-60
    least, most = np.maximum(shared - DEVIATIONS * chance, 1e-90), shared + DEVIATIONS * chance
    is_duller = (swell[::-1] > LEAST_SWELL) & (swell[::-1] > SWELL_MARGIN * swell)
    bounds = totals / least  # on each channel's music over the other's
    tighter = np.maximum((totals - quiet * len(music)) / least, most / totals[::-1])
    bounds = np.where(is_duller, np.minimum(bounds, tighter), bounds) + 1e-30
    ratios = np.clip(overall, 1 / bounds[0], bounds[1])
    # One channel's noise, with its crosstalk in the other, is as coherent as music.
    is_steady = np.abs(np.log(np.where(ratios < overall, swell[0], swell[1]))) < np.log(SWELL_MARGIN)
    is_noise = is_steady & (np.abs(np.log(ratios / overall)) > 3 * CLEAR_TILT)
    has_dynamics = np.median(music[order[-count:]]) > LEAST_SWELL * np.median(music[order[:count]])
    return np.where(is_noise & has_dynamics, overall, ratios)
