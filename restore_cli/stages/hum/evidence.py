"""What tells hum from a bass note, a drone or a drum loop, as evidence for the judge.

Hum holds its level and phase for long, lies at the mains' frequency and not at a note's, and goes on through the rests.
"""

import numpy as np

from restore_cli.analysis.judge import Evidence, Row
from restore_cli.analysis.neighbours import agreement
from restore_cli.damage.spans import Spans
from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles
from restore_cli.dsp.stft import power_of, spectra_at
from restore_cli.stages.hum.fit import Fit, blind_weights, deviations, is_clear, is_inside
from restore_cli.stages.hum.lines import HOP_CYCLES, Lines
from restore_cli.stages.hum.search import HARMONICS, LONE_HARMONICS, MAINS_HZ, is_on_speed
from restore_cli.stages.hum.waveform import Hum

LINE_RATIO = 2  # a harmonic counts if it has this many times the power of any other line within a few hertz
MOST_STRAYS, STRAY_SHARE = 2, 0.05  # harmonics, and their share of the power, that need not fit a comb's true pitch
REST_SHARE = 0.1  # of the frames: the quietest, which are taken for rests
MOST_SWELL = 0.12  # of the level: 1 dB, which is more than the mains' voltage may stray
MOST_ECHO, ECHO_SECONDS, ECHO_HARMONICS = (
    4,
    6,
    4,
)  # one more is allowed for so many seconds; it takes a few harmonics to show
LEAKED_SHARE = 1e-3  # of a comb's power; fainter lines may be its others, leaking through the window
LOUD_SHARE, ALONE_SHARE = 0.015, 0.8  # of the sound's power
FLAT_SHARE = 0.25  # of a comb's power, in its strongest line
SAME_HERTZ = 0.004  # as a share; the mains and a good machine drift by less
REACH_WINDOWS = 12  # on each side: about five minutes
SUSTAIN_FRAMES = 1024  # at 4 kHz: a quarter of a second, which a note outlasts and a syllable does not


def comb_evidence(fit: Fit, hertz: float) -> Row | None:
    """None if it cannot be hum: no harmonic stands out, its pitch is higher than a rectifier's, or it is meant."""
    inside = is_inside(fit.path)
    if not inside.any():
        return None
    ratios, powers = _line_ratios(fit), power_of(fit.trusted)
    clear = np.flatnonzero(is_clear(fit) & (ratios > LINE_RATIO)) + 1
    if not len(clear) or (pitch := _lowest_pitch(fit, clear)) > (2 if is_on_speed(hertz) else 1):
        return None
    if len(clear) <= 2 and clear.min() > 6:  # any two high partials of a chord are harmonics of something
        return None
    seconds, parts, shares = inside.sum() * HOP_CYCLES / hertz, fit.path.parts[inside], powers / powers.sum()
    levels, power = np.log(fit.path.gains[inside]), powers.sum() * np.mean(fit.path.gains[inside] ** 2)
    turns = np.diff(fit.path.phases)[inside[1:] & inside[:-1]] / (2 * np.pi * HOP_CYCLES)
    row: Row = {
        **pitch_evidence(hertz * (1 + (turns.mean() if len(turns) else 0))),
        "strength": np.log(np.maximum(ratios, 1)).sum(),
        "lone_strength": np.log(ratios[clear[clear <= LONE_HARMONICS] - 1]).sum(),
        "clarity": np.log1p(power_of(fit.amplitudes) / fit.variances)[clear - 1].mean(),
        "clear_harmonics": len(clear),
        "clear_low_harmonics": np.count_nonzero(clear <= 6),
        "pitch": pitch,
        "odd_share": shares[::2].sum(),
        "low_share": shares[:LONE_HARMONICS].sum(),
        "strongest_share": shares.max(),
        "is_buzz": len(powers) > HARMONICS,
        "share_of_sound": power / power_of(fit.aligned).sum(axis=1).mean(),
        "seconds": seconds,
        "share_of_time": inside.mean(),
        "held_seconds": seconds / len(np.unique(parts)),
        "swell": np.std(levels - np.bincount(parts, levels)[parts] / np.bincount(parts)[parts]),
        "level_spread": levels.std(),
        "pitch_spread": turns.std() if len(turns) else np.nan,
        "flicker": _flicker(fit),
        "echo": _echo(fit),
        **_rest_evidence(fit),
        "_log_power": np.log(power),
    }
    return None if _is_meant(row) else row


def _is_meant(row: Row) -> bool:
    """The mains does not flicker, and has no twin lines. A rectifier's hum neither swells nor has a flat spectrum."""
    is_looped = row["clear_harmonics"] >= ECHO_HARMONICS and row["echo"] > MOST_ECHO + row["seconds"] / ECHO_SECONDS
    is_note = row["share_of_sound"] > LOUD_SHARE and row["swell"] > MOST_SWELL
    is_pilot = row["share_of_sound"] > ALONE_SHARE and row["strongest_share"] < FLAT_SHARE  # a test signal of pulses
    return bool(row["flicker"] > MOST_SWELL or is_looped or (row["odd_share"] < LEAKED_SHARE and (is_note or is_pilot)))


def whistle_evidence(whistle: Hum, sound_power: float) -> Row:
    (part,) = whistle.parts
    power, speeds = np.mean(part.gains**2) / 2, np.diff(part.cycles) / np.diff(part.knots_seconds)
    return {
        **pitch_evidence(whistle.hertz),
        "whistle_hz": whistle.hertz,
        "strength": 20.0,  # as of a plain comb, since only a line that stands far out is followed
        "share_of_sound": power / sound_power,
        "seconds": part.knots_seconds[-1],
        "swell": part.gains.std() / part.gains.mean(),
        "pitch_spread": speeds.std() / whistle.hertz,
        "_log_power": np.log(power),
    }


def phone_evidence(buzz: Hum) -> Row:
    """Its idle frames have settled the matter. The rest only places it among the other suspects."""
    (part,) = buzz.parts
    return {
        **pitch_evidence(buzz.hertz),
        "strength": 20.0,
        "_log_power": np.log(power_of(buzz.amplitudes).sum() / 2),
        "_is_certain": True,
        "_start_seconds": part.start_seconds,
        "_stop_seconds": part.stop_seconds,
    }


def sustain(low: Singles) -> float:
    """How far the loud sound keeps its partials from one frame to the next. Under speech, a low note is unlikely."""
    starts = np.arange(0, len(low) - SUSTAIN_FRAMES, SUSTAIN_FRAMES)
    spectra = np.abs(spectra_at(low, starts, SUSTAIN_FRAMES, 2))
    peaks = np.diff(np.maximum(spectra - np.median(spectra, axis=0), 0), 2, axis=1)  # what never stops is left out
    return float(np.sum(peaks[1:] * peaks[:-1]) / (np.sum(peaks**2) + 1e-30))


def in_context(spans: Spans, evidence: Evidence) -> Evidence:
    """With what the other windows and channels show at the same frequency."""
    hertz, strengths, places = evidence["_hertz"], evidence["strength"].clip(max=60), evidence["_place"]

    def agree(own: Ints, others: Ints) -> Flags:
        return np.asarray(np.abs(hertz[own] / hertz[others] - 1) < SAME_HERTZ)

    def agree_in_level(own: Ints, others: Ints) -> Flags:
        is_as_loud = np.abs(evidence["_log_power"][own] - evidence["_log_power"][others]) < np.log(2)
        return np.asarray(agree(own, others) & is_as_loud & (spans["channel"][own] == spans["channel"][others]))

    beside = np.zeros(len(spans))
    for place in np.unique(places):
        own = np.arange(*places.searchsorted([place, place + 1]))
        is_partner = spans["channel"][own, None] != spans["channel"][own]
        beside[own] = (agree(own[:, None], own) * is_partner * strengths[own]).max(axis=1)
    return {
        **evidence,
        **agreement(evidence, strengths, agree, REACH_WINDOWS),
        "as_loud_share": agreement(evidence, strengths, agree_in_level, REACH_WINDOWS)["agreeing_share"],
        "other_channel_strength": np.where(evidence["_channels"] > 1, beside, np.nan),
    }


def pitch_evidence(hertz: float) -> Row:
    semitones = 12 * np.log2(hertz / 440)
    off_mains = np.abs(hertz / np.array(MAINS_HZ) - 1).min()
    return {"_hertz": hertz, "cents_off_note": 100 * abs(semitones - round(semitones)), "off_mains": min(off_mains, 1)}


def _rest_evidence(fit: Fit) -> Row:
    """The hum's level in the quietest frames against its usual one, and how far those frames lie under the rest."""
    sound, weights = np.log(fit.noise.sum(axis=1)), power_of(fit.trusted)
    levels = np.sqrt(power_of(fit.aligned) @ weights / (weights @ weights))
    usual, rests = np.median(fit.path.gains[fit.path.gains > 0]), sound <= np.quantile(sound, REST_SHARE)
    return {
        "level_in_rests": np.median(levels[rests]) / usual,
        "least_level": np.quantile(levels, REST_SHARE / 4) / usual,
        "rest_depth": np.quantile(sound, 1 - REST_SHARE) - np.median(sound[rests]),
    }


def _lowest_pitch(fit: Fit, clear: Ints) -> int:
    """The highest harmonic of which all the clear ones are multiples, but for a stray or two."""
    powers = power_of(fit.amplitudes[clear - 1])
    strays = clear % np.arange(1, clear.max() + 1)[:, None] > 0
    fits = (strays.sum(axis=1) <= MOST_STRAYS) & (strays @ powers < STRAY_SHARE * powers.sum())
    return int(np.flatnonzero(fits)[-1]) + 1


def _line_ratios(fit: Fit) -> Floats:
    """Each harmonic's power against that of the strongest line beside it, found with the same weights."""
    gains = fit.path.gains[:, None]
    weights = blind_weights(Lines(fit.aligned, fit.noise)) * gains * is_inside(fit.path)[:, None]
    totals = (weights * fit.aligned).sum(axis=0)
    rest = weights * (fit.aligned - gains * totals / ((weights * gains).sum(axis=0) + 1e-60))
    return np.asarray(power_of(totals) / (_spectrum(rest).max(axis=0) + 1e-4 * power_of(totals) + 1e-60))


def _flicker(fit: Fit) -> float:
    """How much all the harmonics swell and decay together, as a note's do, beyond what the other sound explains."""
    _, (swells, precisions) = deviations(fit, fit.trusted)
    weights = is_inside(fit.path) / (1 / precisions + 0.01)
    return float(np.sqrt(max(0, np.average(swells**2 - 1 / precisions, weights=weights))))


def _echo(fit: Fit) -> float:
    """How strongly each harmonic has a twin at one and the same distance, as the lines of a looped sample have."""
    inside = is_inside(fit.path)
    powers = _spectrum(fit.residual * inside[:, None])
    slight = 0.003 * power_of(fit.amplitudes * fit.path.gains[inside].sum())
    return float(np.median((powers / (powers.mean(axis=0) + slight + 1e-60))[:, is_clear(fit)], axis=1).max())


def _spectrum(values: np.ndarray) -> Floats:
    return power_of(np.fft.fft(values, 2 << len(values).bit_length(), axis=0))
