"""Files whose programme is known, for `training/programme.py`: clips, whole sides, and files with none.

Audio is float32, channels by frames, at RATE until it is copied.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator

from restore_cli.analysis.overview import BAND_EDGES_HZ, BANDS, SLICES_A_STEP, Overview
from restore_cli.analysis.programme_features import Features, features_of
from restore_cli.dsp.arrays import Singles, runs
from restore_cli.streaming.source import ArraySource
from restore_cli.streaming.workers import Workers
from training import programme_sounds as sounds
from training.mixtures import coded
from training.programme_sounds import at_level, between
from training.recordings import RATE, Category, Split, recordings
from training.synthesis import in_room

PROGRAMMES = {
    "music": 50,
    "speech": 14,
    "telephone": 3,
    "whisper": 3,
    "drums": 24,
    "metal": 5,
    "tones": 11,
    "signals": 3,
}
FLOORS = {"tape": 30, "groove": 28, "recorded medium": 24, "hum": 10, "recorded ambience": 5, "machine": 3}
BLANKS = {
    "tape": 12, "groove": 14, "recorded medium": 13, "hum": 8, "recorded ambience": 25,
    "rain": 6, "fire": 7, "surf": 14, "wind": 4, "machine": 6,
}  # fmt: skip
AMBIENCES = {"weather": 40, "water": 25, "fire": 22, "machine": 13}  # birds and crowds are left open
MEDIA = ("tape", "groove", "recorded medium", "hum")
COPY_RATES = (4000, 8000, 8000, 11025, 16000, 16000, 22050, 32000, 48000, 48000, 48000, 96000)
LONGEST_REST_STEPS = 4  # a longer one inside a piece cannot be told from a pause between pieces
LOOP_FRAMES = 2**19
STEP_FRAMES = 2**14
_CENTRES_HZ = np.sqrt(BAND_EDGES_HZ[1:] * BAND_EDGES_HZ[:-1])
# IEC 61672's A-weighting of each band's power.
_A_WEIGHTS = _CENTRES_HZ**8 / np.prod(
    [_CENTRES_HZ**2 + hertz**2 for hertz in (20.6, 20.6, 107.7, 737.9, 12194, 12194)], axis=0
)
UNKNOWN = -1


class Labels(NamedTuple):
    """For each step: 1, 0 or UNKNOWN."""

    heard: Singles  # whether music, speech or a tone stands over the noise
    applause: Singles
    thud: Singles
    ambience: Singles
    kept: Singles  # whether it belongs to the programme, as rests and applause do


class Example(NamedTuple):
    kind: str
    has_programme: bool
    lead_db: float  # of the programme over the noise, A-weighted
    blocks: list[Features]
    labels: Singles  # steps by the fields of Labels


def _pick(generator: Generator, shares: dict[str, int]) -> str:
    return str(generator.choice(list(shares), p=np.array(list(shares.values())) / sum(shares.values())))


def overview_of(audio: Singles, rate: int = RATE) -> Overview:
    source = ArraySource(audio.T, rate)
    source.is_float = False  # spares the search for corrupt samples
    return Overview(source, Workers())


def _step_powers(audio: Singles) -> Singles:
    """Steps by bands, of the first channel."""
    levels = np.concatenate([block.levels_db for block in overview_of(audio[:1]).blocks()])
    return np.asarray((10 ** (levels / 10)).reshape(-1, SLICES_A_STEP, BANDS).mean(axis=1))


def _loudness(powers: Singles) -> float:
    return float(np.sqrt((powers @ _A_WEIGHTS).mean() / _A_WEIGHTS.max()) + 1e-12)


class Maker:
    """Makes one example, from the recordings of one split."""

    def __init__(self, work: Path, split: Split, seed: int) -> None:
        self.work, self.split = work, split
        self.generator = np.random.default_rng([seed, *split.encode()])
        self.channels = 2 if self.chance(0.3) else 1

    def chance(self, probability: float) -> bool:
        return self.generator.random() < probability

    def recorded(self, category: Category, kind: str | None, frames: int, most_speed: float) -> Singles:
        """At another speed. Too short a recording is repeated. What `test` lacks is taken from `check`."""
        splits: tuple[Split, ...] = (self.split, "check")
        found = next(each for split in splits if (each := recordings(self.work, split, category, kind)))
        weights = np.array([min(each.seconds, 120) ** 0.5 for each in found])
        recording = found[self.generator.choice(len(found), p=weights / weights.sum())]
        speed = between(self.generator, 1 / most_speed, most_speed) if self.chance(0.7) else 1
        if recording.kind in ("hum", "machine"):  # the mains has only two frequencies
            speed = self.generator.uniform(0.99, 1.01) * self.generator.choice([1, 1, 1, 5 / 6, 6 / 5])
        audio = recording.excerpt(self.generator, frames * speed / RATE + 0.01)
        audio = audio[:, self.generator.permutation(audio.shape[1])[: self.channels]]
        if recording.rate * speed != RATE:
            audio = soxr.resample(audio, recording.rate * speed, RATE, "MQ")
        audio = np.tile(audio.T, (self.channels // audio.shape[1], -(-frames // len(audio))))
        return np.ascontiguousarray(audio[:, :frames])

    def noise(self, kind: str, frames: int) -> Singles:
        generator, made_frames = self.generator, min(frames, LOOP_FRAMES)
        if kind.startswith("recorded"):
            is_medium = kind == "recorded medium"
            subject = None if is_medium else _pick(generator, AMBIENCES)
            x = self.recorded("noise" if is_medium else "ambience", subject, made_frames, 2.2)
            if self.chance(0.7):
                x = sounds.filtered(x, sounds.colour(generator, -0.8, 0.8))
        else:
            first, alike = getattr(sounds, kind)(generator, made_frames), generator.choice([0, 1, generator.random()])
            second = (
                first if kind == "hum" else alike * first + (1 - alike**2) ** 0.5 * np.roll(first, made_frames // 3)
            )
            x = np.array([first, second][: self.channels], np.float32)
        x = at_level(x)
        if kind in ("recorded ambience", "rain", "surf", "wind") and self.chance(0.15):  # birds, far off
            x += at_level(self.recorded("ambience", "outdoors", made_frames, 1.3), generator.uniform(-25, -10))
        if self.chance(0.8 if kind == "hum" else 0.15):
            x += at_level(sounds.hiss(generator, made_frames), generator.uniform(-50, -5))
        if self.chance(0.15):
            other = getattr(sounds, str(generator.choice(["tape", "groove", "rain", "fire", "wind", "machine"])))
            x += at_level(other(generator, made_frames), generator.uniform(-15, 0))
        return np.tile(x, -(-frames // made_frames))[:, :frames]

    def piece(self, kind: str, frames: int) -> Singles:
        generator = self.generator
        if kind in ("tones", "signals"):
            return at_level(np.tile(getattr(sounds, kind)(generator, frames), (self.channels, 1)))
        category: Category = "music" if kind in ("music", "metal") else "percussion" if kind == "drums" else "speech"
        x = self.recorded(category, None, frames, 2 if kind == "drums" else 1.3)
        if kind in ("whisper", "metal"):
            alter = sounds.whispered if kind == "whisper" else sounds.overdriven
            x = np.tile(alter(generator, x[0]), (self.channels, 1))
        if self.chance(0.35 if kind == "drums" else 0.12):
            room = between(generator, 0.03, 0.35), between(generator, 0.2, 3)
            x = in_room(generator, x[:1].T, *room).T[: self.channels].astype(np.float32)
        if kind == "telephone":
            x = sounds.filtered(x, sounds.band(300, 3400, 8))
        elif self.chance(0.3):  # an old horn or microphone
            limits = between(generator, 40, 300), between(generator, 2500, 12000), generator.uniform(2, 6)
            x = sounds.filtered(x, sounds.band(*limits) * sounds.lumps(generator, 4))
        return at_level(x)

    def lead_db(self, kind: str, floor: str, least_db: float) -> float:
        """A faint tone in noise is a machine's whine, and faint drums are its rattle."""
        least_db = max(least_db, {"tones": 10, "drums": 3, "metal": 3}.get(kind, least_db - 8 * (floor == "hum")))
        return self.generator.uniform(least_db, least_db + 12 if self.chance(0.35) else 70)

    def add_thud(self, track: Singles, start: int, peak: float) -> None:
        thud = sounds.thud(self.generator)[: track.shape[1] - start]
        track[:, start : start + len(thud)] += thud * peak

    def clip(self) -> Example:
        """Programme from end to end, of at most one block."""
        generator = self.generator
        frames = int(generator.choice([generator.uniform(3.3, 16), 16.5]) * STEP_FRAMES)
        kind, floor = _pick(generator, PROGRAMMES), _pick(generator, FLOORS)
        programme, noise = self.piece(kind, frames), self.noise(floor, frames)
        if self.chance(0.2):
            return self.finished(kind, programme, noise, 110)
        return self.finished(kind, programme, noise, self.lead_db(kind, floor, -4))

    def blank(self, most_steps: float = 16.5) -> Example:
        generator, kind = self.generator, _pick(self.generator, BLANKS)
        steps = generator.choice([generator.uniform(3.3, most_steps), most_steps])
        noise = self.noise(kind, int(steps * STEP_FRAMES))
        thuds = np.zeros_like(noise)
        for _ in range(generator.choice([0, 0, 0, 1, 1, 2]) if kind in MEDIA and steps > 4 else 0):
            start = int(generator.integers(noise.shape[1]))
            self.add_thud(thuds, start, between(generator, 5, 1000))
            if self.chance(0.4):  # the noise begins or ends with it
                noise[:, slice(start) if self.chance(0.5) else slice(start, None)] *= generator.choice([0, 0.03, 0.2])
        if self.chance(0.15):
            edge = int(generator.uniform(0.05, 0.6) * noise.shape[1])
            gain = np.linspace(0, 1, edge) if self.chance(0.5) else generator.choice([0, 0, 0.1])
            noise[:, :: generator.choice([-1, 1])][:, :edge] *= gain
        return self.finished(kind, np.zeros_like(noise), noise, -np.inf, thuds=thuds)

    def side(self) -> Example:
        """A lead-in, one or two pieces with a pause or applause, and a run-out. Any but a piece may be missing."""
        generator, is_live, is_bare = self.generator, self.chance(0.25), self.chance(0.2)
        kind, floor = _pick(generator, PROGRAMMES), _pick(generator, FLOORS)

        def seconds(low: float, high: float, probability: float = 1) -> int:
            return int(between(generator, low, high) * RATE) * self.chance(probability)

        lead_in, run_out = (seconds(0.7, 14, 0.85) * (not is_bare) for _ in range(2))
        parts = [("blank", lead_in), ("applause", seconds(2, 6, 0.3 * is_live))]
        for index in range(1 if is_bare else generator.integers(1, 3)):
            parts += [("blank", seconds(1, 6, index)), ("piece", seconds(12, 30) if is_bare else seconds(3, 16))]
            parts += [("blank", seconds(0.1, 1, 0.3 * is_live)), ("applause", seconds(3, 14, 0.85 * is_live))]
        parts.append(("blank", run_out))
        frames = sum(length for _, length in parts)
        programme, applause, thuds = np.zeros((3, self.channels, frames), np.float32)
        start, pieces = 0, list[tuple[int, int]]()
        for part, length in parts:
            if part == "piece":
                own = kind if not pieces or self.chance(0.7) else _pick(generator, PROGRAMMES)
                level = 10 ** (generator.uniform(-20, 0) * self.chance(0.5) / 20)
                programme[:, start : start + length] = self.faded(self.piece(own, length)) * level
                pieces.append((start, start + length))
            elif part == "applause" and length:
                applause[:, start : start + length] = self.applause(length)
            start += length
        noise = self.noise(floor, frames) * sounds.wander(generator, frames, 0.1, generator.uniform(0, 1.5))
        lead_db = 110 if self.chance(0.12) else self.lead_db(kind, floor, 10 if is_live else -2)
        for edge, direction in ((lead_in, 1), (run_out, -1)):
            if edge > RATE and lead_db < 100:
                self.end_of_side(noise[:, ::direction][:, :edge], lead_db)
            if edge > RATE and self.chance(0.65):
                inwards = int(generator.integers(edge - RATE * 3 // 5))
                start = inwards if direction > 0 else frames - 1 - inwards
                self.add_thud(thuds, start, between(generator, 0.5, 40))
                if self.chance(0.5):
                    noise[:, slice(start) if direction > 0 else slice(start, None)] *= generator.choice([0, 0.03, 0.2])
        return self.finished(f"side of {kind}", programme, noise, lead_db, applause, thuds, pieces)

    def end_of_side(self, noise: Singles, lead_db: float) -> None:
        """`noise` runs from the file's end inwards. Grooves are worse there, and leader tape is quieter."""
        generator = self.generator
        if self.chance(0.4):
            worn = self.noise(str(generator.choice(["groove", "recorded medium"])), noise.shape[1])
            noise += at_level(worn, generator.uniform(-8, np.clip(lead_db - 20, 0, 12)))
        elif self.chance(0.4):
            noise[:, : generator.integers(noise.shape[1])] *= generator.choice([0, 0.1, 0.3])

    def faded(self, x: Singles) -> Singles:
        """With a quiet opening, or a fade at its end, or both."""
        for direction, probability in ((1, 0.35), (-1, 0.7)):
            if self.chance(probability):
                length = min(int(between(self.generator, 0.2, 8) * RATE), x.shape[1] // 2)
                gains = 10 ** (np.linspace(self.generator.uniform(-70, -20), 0, 50) / 20)
                x[:, ::direction][:, :length] *= sounds.stretched(gains, length)
        return x

    def applause(self, frames: int) -> Singles:
        """Real applause is scarce, so rain and surf stand in for some. In a piece's place they too are wanted."""
        if self.chance(0.35):
            x = self.noise(str(self.generator.choice(["rain", "surf", "recorded ambience"])), frames)
            x = sounds.filtered(x, sounds.band(250, 6000))
        else:
            x = self.recorded("ambience", "applause", frames, 1.4)
        return at_level(self.faded(x), self.generator.uniform(-14, 4))

    def finished(
        self,
        kind: str,
        programme: Singles,
        noise: Singles,
        lead_db: float,
        applause: Singles | None = None,
        thuds: Singles | None = None,
        pieces: list[tuple[int, int]] | None = None,
    ) -> Example:
        """Mix, label and copy. `pieces` are the first and last frames of each; by default one fills the file."""
        noise_powers, has_programme = _step_powers(noise), bool(programme.any())
        powers, claps, knocks = (
            _step_powers(x) if x is not None and x.any() else np.zeros_like(noise_powers)
            for x in (programme, applause, thuds)
        )
        if has_programme:
            is_playing = powers.sum(axis=1) > 0
            gain = (
                _loudness(powers[is_playing]) / _loudness(noise_powers) / 10 ** (lead_db / 20)
                if is_playing.any()
                else 1
            )
            gain *= lead_db < 100
            noise, noise_powers = noise * np.float32(gain), noise_powers * gain**2
        bounds = np.array(pieces or [(0, programme.shape[1])] * has_programme, int).reshape(-1, 2) // STEP_FRAMES
        labels = _labels(powers, claps, knocks, noise_powers, bounds, not has_programme and kind not in MEDIA)
        audio, rate = self.copied(sum((x for x in (programme, applause, thuds) if x is not None), noise))
        overview = overview_of(audio, rate)
        middles = (np.arange(overview.steps) + 0.5) * overview.step_frames / rate * RATE / STEP_FRAMES
        blocks = [features_of(block, overview.fine_hz) for block in overview.blocks()]
        steps = np.column_stack(labels).astype(np.float32)[np.minimum(middles.astype(int), len(powers) - 1)]
        return Example(kind, bool((labels.heard == 1).any()), lead_db, blocks, steps)

    def copied(self, audio: Singles) -> tuple[Singles, int]:
        """At another rate, coded, clipped, or in few bits."""
        generator, rate = self.generator, RATE
        audio = audio * np.float32(0.7 / (np.abs(audio).max() + 1e-12))
        if self.chance(0.05):
            audio = np.clip(audio * between(generator, 1.5, 6), -0.7, 0.7)
        if self.chance(0.35):
            rate = int(generator.choice(COPY_RATES))
            audio = soxr.resample(audio.T, RATE, rate, "MQ").T
        if self.chance(0.08) and 8000 <= rate <= 48000 and audio.size < 10 * RATE:
            audio = coded(generator, audio.T, rate, hardest=0.95).T
        if self.chance(0.4):
            steps = np.float32(generator.choice([2**15, 2**15, 2**12, 2**8]))
            audio = np.rint(audio * steps) / steps
        return audio, rate


def _labels(
    powers: Singles, claps: Singles, knocks: Singles, noise: Singles, pieces: np.ndarray, is_ambience: bool
) -> Labels:
    """From the power of each part, in steps by bands. What barely shows over the noise is unknown."""

    def standing(part: Singles) -> Singles:
        lead = (part / (noise + 1e-6 * max(powers.max(), part.max()) + 1e-20)).max(axis=1)
        return np.select([lead > 1, lead < 0.05], [1, 0], UNKNOWN).astype(np.float32)

    heard, applause, thud = map(standing, (powers, claps, knocks))
    kept = np.where((heard == 0) & (applause == 0), 0, UNKNOWN).astype(np.float32)
    is_wanted = (heard == 1) | (applause == 1)
    for first, last in pieces:
        if len(inside := first + np.flatnonzero(heard[first : last + 1] == 1)):
            kept[inside[0] : inside[-1]] = UNKNOWN
    for start, stop in zip(*runs(~is_wanted)):
        if start and stop < len(kept) and stop - start <= LONGEST_REST_STEPS and (kept[start:stop] == UNKNOWN).all():
            kept[start:stop] = 1
    kept[is_wanted] = 1
    heard[(heard == 0) & (applause != 0)] = UNKNOWN
    return Labels(heard, applause, thud, np.full_like(heard, is_ambience), kept)


def example(work: Path, split: Split, seed: int) -> Example:
    """Of every sixteen, seven are clips, two are sides and seven have no programme."""
    maker, turn = Maker(work, split, seed), seed % 16
    return maker.clip() if turn < 7 else maker.side() if turn < 9 else maker.blank(80 if seed % 32 == 9 else 16.5)
