"""Whether a tracked comb is hum, or a note, a loop or a test tone."""

from enum import IntEnum

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats, Ints
from restore_cli.dsp.stft import power_of
from restore_cli.stages.hum.fit import Fit, blind_weights, deviations, is_inside
from restore_cli.stages.hum.lines import HOP_CYCLES, Lines
from restore_cli.stages.hum.search import LONE_HARMONICS, is_on_speed

CLEAR_RATIO = 8  # of a harmonic's power to its variance
LINE_RATIO = 2  # of its power to that of any other line within a few hertz
# Evidence is the sum of the logs of those line ratios. Music reaches 8 at the mains by chance, and 14 near a note.
ON_SPEED_EVIDENCE, OFF_SPEED_EVIDENCE, NOTE_EVIDENCE, LONE_EVIDENCE = 12.0, 18.0, 25.0, 2.3
NEAR_NOTE_CENTS, ON_NOTE_CENTS = 25, 10
MOST_FLICKER = 0.12  # of the level, from frame to frame, beyond what the music explains
MOST_ECHO, ECHO_FRAMES = 4.0, 100  # and one more for so many frames, since a loop's echo grows with its repeats
HELD_SECONDS = 4.0  # without a jump, on average; few bass notes last longer
DRONE_SHARE = 0.015  # of the power: a steady note that is louder is meant to be heard
TONE_AMPLITUDE, TONE_SHARE = 0.02, 0.8  # -34 dBFS, and nearly all that there is
MOST_SWELL = 0.1  # nepers, between jumps
FLAT_SHARE = 0.25  # of a comb's power, in its strongest line; a rectifier's hum falls away faster
LEAKED_SHARE = 1e-4  # of a comb's power: lines this faint may be its own, leaking through the window
LONE_SHARE = 0.1  # of a comb's power: a faint low line must not vouch for a note far above it
RICH_HARMONICS = 5
MOST_STRAYS, STRAY_SHARE = 2, 0.05


class Verdict(IntEnum):
    MUSIC = 0
    PLAUSIBLE = 1  # hum, if the audio next to it has the same
    HUM = 2


def judge(fit: Fit, hertz: float) -> Verdict:
    inside = is_inside(fit.path)
    if not inside.any():
        return Verdict.MUSIC
    ratios = _line_ratios(fit)
    clear = np.flatnonzero(is_clear(fit) & (ratios > LINE_RATIO)) + 1
    if (
        not len(clear)
        or _flicker(fit) > MOST_FLICKER
        or (len(clear) >= RICH_HARMONICS and _echo(fit) > MOST_ECHO + inside.sum() / ECHO_FRAMES)
    ):
        return Verdict.MUSIC
    evidence = float(np.log(np.maximum(ratios, 1)).sum())
    seconds = inside.sum() * HOP_CYCLES / hertz
    held_seconds = seconds / len(np.unique(fit.path.parts[inside]))
    semitones = 12 * np.log2(hertz / 440)
    cents = 100 * abs(semitones - round(semitones))
    pitch, powers = _lowest_pitch(fit, clear), power_of(fit.trusted)
    share = powers.sum() * np.mean(fit.path.gains**2) / power_of(fit.aligned).sum(axis=1).mean()
    if pitch > (2 if is_on_speed(hertz) else 1):  # a rectifier doubles the mains
        return Verdict.MUSIC
    if is_on_speed(hertz):
        is_brief = seconds < HELD_SECONDS and not inside.all()
        needed = NOTE_EVIDENCE if cents < NEAR_NOTE_CENTS or is_brief else ON_SPEED_EVIDENCE
        is_even = pitch == 2 or powers[::2].sum() < LEAKED_SHARE * powers.sum()
        if is_even and _seems_meant(fit, share, held_seconds):
            return Verdict.PLAUSIBLE if evidence > needed / 3 else Verdict.MUSIC
        # A transformer or a ground loop may give one or two low lines and nothing more.
        low = clear[clear <= LONE_HARMONICS] - 1
        lone = np.log(ratios[low]).sum() / LONE_EVIDENCE * (powers[low].sum() > LONE_SHARE * powers.sum())
        if cents >= NEAR_NOTE_CENTS and ((lone > 1 and held_seconds > 2 * HELD_SECONDS) or (lone > 2 and inside.all())):
            return Verdict.HUM
    else:
        needed = NOTE_EVIDENCE if cents < ON_NOTE_CENTS else OFF_SPEED_EVIDENCE
        is_note = cents < ON_NOTE_CENTS and (share > DRONE_SHARE or not inside.all())
        if is_note or held_seconds < HELD_SECONDS or np.count_nonzero(clear <= 6) < 2:
            return Verdict.MUSIC
    return Verdict.HUM if evidence > needed else Verdict.PLAUSIBLE if evidence > needed / 3 else Verdict.MUSIC


def is_clear(fit: Fit) -> Flags:
    return np.asarray(power_of(fit.amplitudes) > CLEAR_RATIO * fit.variances)


def tone_tiles(lines: Lines) -> Flags:
    """The tiles of a loud tone that sounds alone. Hum lies under a programme; a line-up tone is one.

    A fundamental at the mains with many harmonics is left to hum, as in the pauses of a badly earthed transfer.
    """
    powers = power_of(lines.phasors)
    loudest, numbers = powers.max(axis=1), powers.argmax(axis=1) + 1
    is_own = np.arange(1, powers.shape[1] + 1) % numbers[:, None] == 0
    is_own &= powers > 30 * lines.noise + 1e-5 * loudest[:, None]
    is_alone = (powers * is_own).sum(axis=1) > TONE_SHARE * (powers + 4 * lines.noise).sum(axis=1)
    is_mains = (numbers == 1) & (is_own.sum(axis=1) >= RICH_HARMONICS)
    return np.asarray(is_own & (is_alone & (loudest > TONE_AMPLITUDE**2) & ~is_mains)[:, None])


def _seems_meant(fit: Fit, share: float, held_seconds: float) -> bool:
    """Whether a comb with no odd harmonics is a loud note that swells or stops, or a test signal of bare pulses."""
    inside, powers = is_inside(fit.path), power_of(fit.trusted)
    levels, parts = np.log(fit.path.gains[inside]), fit.path.parts[inside]
    swell = np.std(levels - np.bincount(parts, levels)[parts] / np.bincount(parts)[parts])
    is_note = share > DRONE_SHARE and (swell > MOST_SWELL or held_seconds < HELD_SECONDS)
    return bool(is_note or (share > TONE_SHARE and powers.max() < FLAT_SHARE * powers.sum()))


def _lowest_pitch(fit: Fit, clear: Ints) -> int:
    """The highest harmonic of which all the clear ones are multiples, but for a stray or two."""
    powers = power_of(fit.amplitudes[clear - 1])
    strays = clear % np.arange(1, clear.max() + 1)[:, None] > 0
    return (
        int(np.flatnonzero((strays.sum(axis=1) <= MOST_STRAYS) & (strays @ powers < STRAY_SHARE * powers.sum()))[-1])
        + 1
    )


def _line_ratios(fit: Fit) -> Floats:
    """Each harmonic's power against the strongest line beside it, found with the same weights."""
    gains = fit.path.gains[:, None]
    weights = blind_weights(Lines(fit.aligned, fit.noise)) * gains * is_inside(fit.path)[:, None]
    totals = (weights * fit.aligned).sum(axis=0)
    rest = weights * (fit.aligned - gains * totals / ((weights * gains).sum(axis=0) + 1e-60))
    return np.asarray(power_of(totals) / (_spectrum(rest).max(axis=0) + 1e-4 * power_of(totals) + 1e-60))


def _flicker(fit: Fit) -> float:
    """Notes swell and decay, all harmonics together."""
    _, (swells, precisions) = deviations(fit, fit.trusted)
    weights = is_inside(fit.path) / (1 / precisions + 0.01)
    return float(np.sqrt(max(0, np.average(swells**2 - 1 / precisions, weights=weights))))


def _echo(fit: Fit) -> float:
    """A repeated sample has lines at every multiple of its rate, so each harmonic has a twin at the same distance."""
    inside = is_inside(fit.path)
    powers = _spectrum(fit.residual * inside[:, None])
    slight = 0.003 * power_of(fit.amplitudes * fit.path.gains[inside].sum())
    return float(np.median((powers / (powers.mean(axis=0) + slight + 1e-60))[:, is_clear(fit)], axis=1).max())


def _spectrum(values: np.ndarray) -> Floats:
    return power_of(np.fft.fft(values, 2 << len(values).bit_length(), axis=0))
