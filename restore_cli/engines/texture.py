"""Putting back the energy that an estimate lacks.

A least-error estimate holds only what can be predicted, so in dense music it fades towards the middle of the gap.
The texture is a stand-in for the rest: a passage that sounds alike, or else noise with the spectrum of the
surroundings. It is brought to the surroundings' level in each band. Each tile of time and frequency then gets the
smaller of two amounts: what an AR model says cannot be predicted there, and what the estimate really lacks. All
channels share the gains, so the stand-in's stereo image stays. Signals are channels by frames.
"""

import numpy as np
from scipy import fft

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Floats, Ints, Singles
from restore_cli.dsp.stft import analyse, frame_size, power_of, synthesise
from restore_cli.engines.ar.model import NO_DRAW, extrapolate, fit
from restore_cli.engines.long_gap import reach_frames
from restore_cli.engines.repeats.outline import LOUDNESS_EXPONENT
from restore_cli.engines.surroundings import Extent
from restore_cli.engines.windows.plan import SAMPLES_PER_TAP

FRAME_MS = 12
BAND_RATIO = 1.4  # half an octave
EDGE_MS = 2  # over which the texture rises from zero

# A passage stands in if its spectrogram beside the gap correlates with the true one by the second of these. Below the
# first it would bring wrong notes or words, and noise is used. In between they are mixed.
LIKENESSES = (0.35, 0.55)
LIKENESS_FRAME_MS, LIKENESS_HZ = 23, 8000

LEVEL_NEARNESS = 2  # the power of `Extent.nearness` that weights each side's level, which must follow fades
# Levels are means of power ** exponent, with the exponent falling over these lengths of gap. A short gap continues its
# sides, peaks and all. What a long one held is unknown, and the typical loudness is the safer guess.
LEVEL_LENGTHS_MS, LEVEL_EXPONENTS = (100, 600), (1, LOUDNESS_EXPONENT)
LARGEST_GAIN = 4.0  # of the stand-in, in any band
SMOOTHING_MS = 40  # of the tiles' energies, or a quarter of the gap if that is more

ORDER_MS, HIGHEST_ORDER, MODEL_SIDE_MS = 23, 2048, 186
ERROR_FACTOR = 1.6  # true errors exceed a model's own figure, since music changes and the model is fitted to its sides

# Texture adds error, so it is given only where there is a hole. Both are shares of the energy that are lacking.
TILE_HOLE = (0.15, 0.3)  # in one tile: it gets none up to the first, and all from the second
GAP_HOLE = (0.2, 0.4)  # likewise in the whole gap
HOLE_EXPONENT = 0.3  # there, tiles count by this power of their energy, so that a loud bass hides no hole in the treble


def texture(
    x: Floats, unexplained: Floats, similar: Floats | None, extent: Extent, generator: np.random.Generator
) -> Floats:
    """What to add in the gap of `x`, which holds the estimate. It is all zeros if the estimate leaves no hole.

    `unexplained` is `x` without what repeats and other channels predict. `similar` is a passage lined up with `x`.
    """
    size = frame_size(FRAME_MS, extent.rate)
    hop, stand_in = size // 2, _stand_in(x, similar, extent, generator)
    edges = np.unique(np.append(0, np.geomspace(2, hop, round(np.log(hop / 2) / np.log(BAND_RATIO)))[:-1].astype(int)))
    ours, theirs = (analyse(each.astype(np.float32), size, 2, 1) for each in (x, stand_in))
    own, other = _band_sums(power_of(ours), edges), _band_sums(power_of(theirs), edges)
    centres, tiny = np.arange(len(own)) * hop, 1e-12 * own.mean() + 1e-30
    inside = np.flatnonzero((centres > extent.lead - hop) & (centres < extent.gap.stop + hop))
    if not len(levels := _side_levels(own, extent, hop) + tiny):
        return np.zeros((len(x), extent.length))
    ratios = np.minimum(levels / (_side_levels(other, extent, hop) + tiny), LARGEST_GAIN**2)
    progress = np.clip((centres[inside, None] - extent.lead) / extent.length, 0, 1)
    matching = np.sqrt(ratios[0] ** (1 - progress) * ratios[-1] ** progress)

    cross = _band_sums((ours[:, inside] * theirs[:, inside].conj()).real, edges)
    span = max(frames_in(SMOOTHING_MS, extent.rate), extent.length // 4) // hop
    wanted, held, shared = _smoothed(
        np.array([matching**2 * other[inside] + tiny, own[inside], matching * cross]), span
    )
    unpredictable = ERROR_FACTOR * _unpredictable_shares(x, unexplained, extent, centres[inside], size, edges)
    amounts = _amounts(held / wanted, shared / wanted, unpredictable, wanted**HOLE_EXPONENT)

    gains = np.zeros(theirs.shape[1:], np.float32)
    gains[inside] = np.repeat(amounts * matching, np.diff(edges, append=hop + 1), axis=1)
    fade = np.sin(np.pi / 2 * np.minimum(extent.depths() / frames_in(EDGE_MS, extent.rate), 1)) ** 2
    return np.asarray(synthesise(theirs * gains, extent.frames, 2, 1)[:, extent.gap] * fade)


def _amounts(held: Floats, shared: Floats, unpredictable: Floats, weights: Floats) -> Floats:
    """Each tile's gain for a stand-in of unit energy.

    `held` is the estimate's energy and `shared` its product with the stand-in, so that a gain g gives the energy
    held + 2 g shared + g^2. That should be 1, unless more would be added than is `unpredictable`.
    """
    lacking = np.maximum(1 - held, 0)
    amounts = np.minimum(np.sqrt(shared**2 + lacking) - shared, np.sqrt(np.minimum(unpredictable, 1)))
    deficits = np.minimum(amounts**2 + 2 * amounts * np.maximum(shared, 0), lacking)
    depth = np.average(deficits, weights=weights)
    return np.asarray(amounts * np.sqrt(np.interp(deficits, TILE_HOLE, (0, 1)) * np.interp(depth, GAP_HOLE, (0, 1))))


def _stand_in(x: Floats, similar: Floats | None, extent: Extent, generator: np.random.Generator) -> Floats:
    noise = _noise_like(x, extent, generator)
    if similar is None:
        return noise
    share = np.interp(_likeness(x, similar, extent), LIKENESSES, (0, 1))
    return np.asarray(np.sqrt(1 - share) * noise + np.sqrt(share) * similar)


def _noise_like(x: Floats, extent: Extent, generator: np.random.Generator) -> Floats:
    """Stationary noise with the spectrum of the audio beside the gap. Channels keep their relative phases."""
    size, taper = fft.next_fast_len(extent.frames, real=True), np.zeros(extent.frames)
    for side in (slice(extent.lead), slice(extent.gap.stop, None)):
        taper[side] = np.minimum(1, 16 * np.hanning(len(taper[side])))
    taper *= extent.nearness(np.arange(extent.frames))
    spectra = fft.rfft(x * taper, size) * np.exp(2j * np.pi * generator.random(size // 2 + 1))
    noise = fft.irfft(spectra, size)[:, : extent.frames] * np.sqrt(size / (taper @ taper + 1e-30))
    # Noise with a few narrow peaks swells and fades at random, so its level is evened out.
    power, half = np.einsum("ct,ct->t", noise, noise), frames_in(SMOOTHING_MS, extent.rate)
    sums = np.cumsum(np.pad(power, half, "reflect"))
    return np.asarray(noise * np.sqrt(2 * half * power.mean() / (sums[2 * half :] - sums[: -2 * half] + 1e-30)))


def _likeness(x: Floats, other: Floats, extent: Extent) -> float:
    """The correlation of two spectrograms beside the gap. Each bin's mean is taken out, so only events count."""
    size = frame_size(LIKENESS_FRAME_MS, extent.rate)
    deviations = []
    for each in (x, other):
        power = power_of(analyse(each.astype(np.float32), size, 2, 1)[..., : LIKENESS_HZ * size // extent.rate])
        loudness = _band_sums(power, np.arange(0, power.shape[-1], 4)) ** LOUDNESS_EXPONENT
        weights = _frame_weights(extent, len(loudness), size // 2)[:, None]
        deviations.append(np.sqrt(weights) * (loudness - (weights * loudness).sum(axis=0) / (weights.sum() + 1e-30)))
    ours, theirs = deviations
    return float(np.sum(ours * theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-30))


def _frame_weights(extent: Extent, count: int, hop: int) -> Floats:
    """The nearness of each frame to the gap, or zero if its middle half reaches into it."""
    centres = np.arange(count) * hop
    return np.minimum(extent.nearness(centres - hop // 2), extent.nearness(centres + hop // 2)).astype(np.float64)


def _side_levels(powers: Floats, extent: Extent, hop: int) -> Floats:
    """From frames by bands to one row for each side that has audio."""
    weights = _frame_weights(extent, len(powers), hop) ** LEVEL_NEARNESS
    is_before = np.arange(len(powers)) * hop < extent.lead
    sides = np.array([weights * is_before, weights * ~is_before])
    sides = sides[sides.any(axis=1)]
    exponent = np.interp(1000 * extent.length / extent.rate, LEVEL_LENGTHS_MS, LEVEL_EXPONENTS)
    return np.asarray((sides / sides.sum(axis=1, keepdims=True) @ powers**exponent) ** (1 / exponent))


def _band_sums(values: Singles, edges: Ints) -> Floats:
    """Channels by frames by bins, summed to frames by bands."""
    return np.add.reduceat(values.sum(axis=0, dtype=np.float64), edges, axis=1)


def _smoothed(values: Floats, span: int) -> Floats:
    """A triangular moving average over the last axis but one."""
    steps = np.arange(values.shape[-2])
    weights = np.maximum(0, 1 - np.abs(steps[:, None] - steps) / (span + 1))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True) @ values)


def _unpredictable_shares(
    x: Floats, unexplained: Floats, extent: Extent, centres: Ints, size: int, edges: Ints
) -> Floats:
    """The share of each band's power that an interpolation misses at these frames.

    It is the harmonic mean of the shares for predicting from each side, so the nearer side rules.
    """
    side, reach = frames_in(MODEL_SIDE_MS, extent.rate), reach_frames(extent.rate)
    parts = slice(max(0, extent.lead - side), extent.lead), slice(extent.gap.stop, extent.gap.stop + side)
    is_interpolated = extent.length <= reach and min(extent.lead, extent.trail) > 2 * size
    inverses = []
    for part, distances in zip(parts, (centres - extent.lead, extent.gap.stop - centres)):
        rest = unexplained[:, part]
        if rest.shape[1] > 2 * size:
            order = min(frames_in(ORDER_MS, extent.rate), HIGHEST_ORDER, rest.shape[1] // SAMPLES_PER_TAP)
            responses = np.array([_impulse_response(each, order, min(extent.length, reach) + size) for each in rest])
            growth = np.cumsum(_band_powers(responses, size, edges), axis=0) * size / 2
            errors, whole = (
                growth.take(distances // (size // 2), axis=0, mode="clip"),
                _band_powers(rest, size, edges).mean(axis=0),
            )
            if not is_interpolated:  # the engine fades towards silence, however predictable the sound
                errors = np.maximum(errors, whole * distances[:, None] / min(extent.length, reach))
            inverses.append(_band_powers(x[:, part], size, edges).mean(axis=0) / (np.minimum(errors, whole) + 1e-30))
    return np.asarray(1 / (np.mean(inverses, axis=0) + 1e-30) if inverses else np.ones((len(centres), len(edges))))


def _impulse_response(x: Floats, order: int, frames: int) -> Floats:
    """Of an AR model of `x`, scaled so that its first t samples have the energy of the error t samples ahead."""
    model, impulse, rest = fit(np.ascontiguousarray(x), order, NO_DRAW, 0.0), np.zeros(frames), np.zeros(order + 1)
    impulse[0] = np.sqrt(model.energy / (len(x) - 2 * order))
    rest[0] = np.abs(x).max()  # too early for the model to see; it sets the level at which `extrapolate` clips
    return extrapolate(rest, model.taps, impulse)[order + 1 :]


def _band_powers(x: Floats, size: int, edges: Ints) -> Floats:
    return _band_sums(power_of(analyse(x.astype(np.float32), size, 2, 1)), edges)
