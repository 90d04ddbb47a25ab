"""Recordings for the judge to learn from: untouched, or as a disc, a tape or one faulty piece of equipment left them.

Audio is frames by channels. Each fault has its own random stream, and is made only if a stage needs it.
"""

import zlib
from functools import cache, cached_property

import numpy as np
import soxr
from numpy.random import Generator
from scipy import signal

from benchmarks import machines, surface
from benchmarks.surface import log_uniform, rms
from restore_cli.dsp.interpolation import REACH, sample_at
from training import look_alikes, mixtures, scenes
from training.click_examples import click_populations
from training.clips import Array, Clips
from training.recordings import RATE

FAMILY_SHARES = {"orchestral": 19, "electronic": 23, "rock": 8, "lossless": 5, "medley": 6, "chords": 6, "speech": 9}
FAMILY_SHARES |= {"synthesiser": 2, "drums": 3, "struck": 2, "ambience": 3, "applause": 1, "tones": 11, "blank": 2}
SECONDS_SHARES = {1: 4, 2: 6, 4: 6, 6: 24, 12: 16, 24: 22, 48: 15, 100: 7}
FAULTS = ("clicks", "hum", "rumble", "hiss", "wow", "dips", "holes")
# For each medium: its share of the examples, and the chance of each fault. A lone fault is drawn from FAULTS.
MEDIA: dict[str, tuple[float, dict[str, float]]] = {
    "none": (0.42, {}),
    "disc": (0.17, {"clicks": 1, "hiss": 0.95, "rumble": 0.6, "hum": 0.3, "wow": 0.35}),
    "tape": (0.15, {"hiss": 1, "hum": 0.35, "dips": 0.45, "wow": 0.3, "clicks": 0.05}),
    "lone": (0.26, {}),
}
# Of each medium's hiss, the share that is a machine in the room. It is twice as much under speech.
MACHINE_SHARES = {"lone": 0.4, "tape": 0.25}
NOISES, NOISE_FRAMES = 60, 2**19  # surface noise is slow to make, so examples share this many stretches of it


def _chosen(generator: Generator, shares: dict[str, float] | dict[int, int] | dict[str, int]) -> int:
    weights = np.array(list(shares.values()), float)
    return int(generator.choice(len(weights), p=weights / weights.sum()))


def a_level(audio: Array, rate: int) -> float:
    """The RMS level with roughly the A-weighting."""
    weighting = signal.butter(1, [500, min(11_000, 0.45 * rate)], "bandpass", fs=rate, output="sos")
    return rms(signal.sosfilt(weighting.astype(np.float32), audio, axis=0)) + 1e-12


@cache
def shared_noise(clips: Clips, medium: str, number: int, rate: int) -> Array:
    """Two channels."""
    generator = np.random.default_rng([number, len(medium)])
    if medium == "disc":
        noise = mixtures.noise(generator, clips, NOISE_FRAMES, 2).T
    elif medium == "machine":
        noise = scenes.machine(generator, clips, NOISE_FRAMES, 2).T
    else:
        noise = np.column_stack([machines.tape_hiss(NOISE_FRAMES, RATE, np.random.default_rng(number))] * 2)
        noise[:, 1] = np.roll(noise[:, 1], NOISE_FRAMES // 2 * (number % 4 > 0))
        noise = signal.lfilter([1], [1, -generator.choice([0, generator.uniform(0, 0.9)])], noise, axis=0)
    noise = soxr.resample(np.ascontiguousarray(noise, np.float32), RATE, rate)
    return np.asarray(noise / np.float32(a_level(noise, rate)))


class Example:
    def __init__(self, clips: Clips, seed: int, highest_rate: int) -> None:
        self._clips, self._seed = clips, seed
        generator = self._generator("plan")
        self.family = list(FAMILY_SHARES)[_chosen(generator, FAMILY_SHARES)]
        self._seconds = list(SECONDS_SHARES)[_chosen(generator, SECONDS_SHARES)] * generator.uniform(0.85, 1.15)
        self.rate = min(
            highest_rate, int(generator.choice([RATE, 48_000, 22_050, 12_000, 8000], p=[0.8, 0.06, 0.05, 0.06, 0.03]))
        )
        self.channels = int(generator.choice([1, 2], p=[0.55, 0.45]))
        self.medium = list(MEDIA)[_chosen(generator, {name: share for name, (share, _) in MEDIA.items()})]
        self.faults = {fault for fault, chance in MEDIA[self.medium][1].items() if generator.random() < chance}
        if self.medium == "lone":
            self.faults = {str(generator.choice(FAULTS, p=[0.16, 0.24, 0.12, 0.16, 0.14, 0.05, 0.13]))}
        if self.family == "blank":
            self.faults = (self.faults | {"hiss"}) - {"wow"}
        machine_share = MACHINE_SHARES.get(self.medium, 0) * (1 + (self.family == "speech"))
        self.noise_medium = "machine" if generator.random() < machine_share else self.medium
        self.recording = f"{self.family} {seed}"  # examples from one recording share a fold
        self.hum_hz: list[float] = []
        self.wow_hz: list[float] = []

    def _generator(self, purpose: str) -> Generator:
        return np.random.default_rng([self._seed, zlib.crc32(f"{self._clips.split} {purpose}".encode())])

    def _piece(self, generator: Generator, family: str, seconds: float) -> Array:
        if family in ("tones", "blank") or family not in self._clips.families:
            clock = np.arange(int(min(seconds, 30) * self.rate)) / self.rate
            make = (look_alikes.tune, look_alikes.held, look_alikes.keyed, look_alikes.drone)[
                generator.choice(4, p=[0.5, 0.2, 0.2, 0.1])
            ]
            return np.asarray(np.outer(make(generator, clock), generator.uniform(0.5, 1, 2)), np.float32)
        members = self._clips.families[family]
        recording = members[generator.integers(len(members))]
        self.recording = recording.name if " " in self.recording else self.recording
        speed = generator.choice([1, generator.uniform(0.94, 1.06)], p=[0.85, 0.15])
        room = max(0, recording.seconds - seconds)
        start = generator.choice([0, room, generator.uniform(0, room)], p=[0.15, 0.1, 0.75])
        return np.asarray(soxr.resample(recording.read(start, seconds), recording.rate * speed, self.rate)[:, [0, -1]])

    @cached_property
    def programme(self) -> Array:
        """Of unit level. It may be a medley, end in applause, or have a look-alike of damage in it."""
        generator = self._generator("programme")
        count = int(generator.integers(2, 5)) if generator.random() < 0.15 and self._seconds >= 12 else 1
        families = [
            self.family,
            *(self._clips.family(generator, FAMILY_SHARES | {"speech": 0}) for _ in range(count - 1)),
        ]
        if count > 1 and generator.random() < 0.4:
            families[-1] = "applause"
        pieces = [self._piece(generator, family, self._seconds / count) for family in families]
        if count > 1:
            pieces = [each * signal.windows.tukey(len(each), 0.02).astype(np.float32)[:, None] for each in pieces]
        audio = np.concatenate([each / (rms(each) + 1e-9) for each in pieces])[:, : self.channels]
        audio = np.pad(audio, ((0, max(0, int(0.85 * self.rate) - len(audio))), (0, 0)), "reflect")
        effect, clock = generator.random(), np.arange(len(audio)) / self.rate
        if effect < 0.07:
            bass = look_alikes.drone(generator, clock)[:, None]
            audio = audio + bass * log_uniform(generator, 0.15, 1.5) / rms(bass)
        elif effect < 0.10 and self._seconds > 3:
            audio = look_alikes.looped(generator, audio, self.rate) + audio * generator.choice([0, 0.5])
        elif effect < 0.14 or (self.family == "speech" and effect < 0.4):
            audio = look_alikes.gated(generator, audio, self.rate)
        if self.medium == "disc" and generator.random() < 0.45 and self.rate > 16_000:  # a 78's narrow band
            band = signal.butter(3, generator.uniform([60, 3500], [200, 7500]), "bandpass", fs=self.rate, output="sos")
            audio = signal.sosfilt(band, audio, axis=0)
        if generator.random() < 0.1 and self.medium != "none":  # a lead-in
            audio = np.pad(audio, ((self.rate, 0), (0, 0)))
        return np.asarray(audio / (rms(audio) + 1e-9), np.float32)

    @cached_property
    def clock(self) -> Array:
        return np.arange(len(self.programme)) / self.rate

    def _extent(self, generator: Generator) -> Array:
        """A gain: mostly steady, but at times stepping, as on a compilation."""
        if generator.random() < 0.75:
            return np.ones((len(self.clock), 1), np.float32)
        parts = np.cumsum(generator.uniform(3, max(8, self.clock[-1] / 2), 40)).searchsorted(self.clock)
        return generator.choice([0.25, 0.5, 1, 1], 41).astype(np.float32)[parts, None]

    def _presence(self, generator: Generator) -> Array:
        """Where a fault is: mostly throughout, but at times it starts late or stops."""
        if generator.random() >= 0.15:
            return np.ones(len(self.clock), bool)
        return np.asarray((self.clock > generator.uniform(0.2, 0.6) * self.clock[-1]) ^ (generator.random() < 0.5))

    @cached_property
    def hiss(self) -> Array:
        generator = self._generator("hiss")
        noise = shared_noise(self._clips, self.noise_medium, int(generator.integers(NOISES)), self.rate)
        noise = np.pad(noise[generator.integers(len(noise) // 2) :], ((0, len(self.clock)), (0, 0)), "symmetric")
        under_db = generator.uniform(-2, 32) if self.medium == "disc" else generator.uniform(6, 46)
        gain = np.float32(a_level(self.programme, self.rate) * 10 ** (-under_db / 20))
        return np.asarray(noise[: len(self.clock), : self.channels] * gain * self._extent(generator))

    @cached_property
    def rumble(self) -> Array:
        generator, count = self._generator("rumble"), int(self.clock[-1] * 1000) + 50
        if self._clips.noises and generator.random() < 0.4:
            groove = self._clips.noises[generator.integers(len(self._clips.noises))]
            low = soxr.resample(groove - groove.mean(axis=0), RATE * generator.uniform(0.7, 1.4), 1000)
            low = np.pad(low[generator.integers(len(low) // 2) :], ((0, count), (0, 0)), "symmetric")[:count]
            low = signal.sosfilt(signal.butter(4, generator.uniform(50, 130), fs=1000, output="sos"), low, axis=0)
        else:
            low = machines.rumble(count, 1000, generator)
        low = np.ascontiguousarray(
            low[:, : self.channels] / rms(low) * 10 ** (generator.uniform(-28, 3) / 20), np.float32
        )
        one_sided_share = 0.6 if self.medium == "lone" else 0.15  # with no groove, it may be one microphone's stand
        if self.channels > 1 and generator.random() < one_sided_share:
            low[:, generator.integers(2)] *= generator.choice([0, 0.1])
        low = soxr.resample(low, 1000, self.rate)[: len(self.clock)]
        return np.asarray(low * self._presence(generator)[:, None])

    @cached_property
    def hum(self) -> Array:
        """Mains with few or many harmonics, steady or off an edited tape; or else a whistle."""
        generator, clock = self._generator("hum"), self.clock
        hertz = generator.choice([50, 60]) * (
            1 + generator.choice([0.001, 0.01, 0.09], p=[0.5, 0.3, 0.2]) * generator.uniform(-1, 1)
        )
        most = int(0.45 * self.rate / hertz)
        amplitudes = look_alikes.timbre(generator, min(most, int(generator.choice([1, 3, 10, 10, 20, 20, 40, 300]))))
        manner = generator.choice(["plain", "odd", "rectified", "spikes", "whistle"], p=[0.56, 0.12, 0.12, 0.08, 0.12])
        if manner == "whistle":
            hertz, amplitudes = generator.uniform(1300, min(16_000, 0.44 * self.rate)), np.ones(1, complex)
        elif manner == "spikes":
            amplitudes = (
                np.arange(1, most + 1) ** generator.uniform(0, 1) * (np.arange(most) % 2 == generator.integers(2)) + 0j
            )
        elif len(amplitudes) > 1 and manner != "plain":
            amplitudes[int(manner == "odd") :: 2] *= generator.choice([0, 0.1])
        wobble_hz = generator.uniform(0.5, 3)
        drift = generator.choice([0, 0.0005, 0.002]) * look_alikes.wander(generator, clock, 6)
        wobble = generator.choice([0, 0, 0.001]) * np.sin(2 * np.pi * wobble_hz * clock) / (2 * np.pi * wobble_hz)
        extent = self._extent(generator)[:, 0] * np.exp(
            generator.choice([0, 0, 0, 0.3]) * look_alikes.wander(generator, clock, 10)
        )
        extent *= self._presence(generator)
        jumps = np.cumsum(np.diff(extent, prepend=0) ** 2 > 0.01 * extent**2 + 1e-9) * generator.choice([0, 0.37])
        wave = look_alikes.harmonics(hertz * (clock + drift + wobble) + jumps, amplitudes) * extent
        self.hum_hz = [hertz]
        gains = (
            generator.permutation([1, generator.choice([1, 1, 0.5, 0])])[: self.channels] if self.channels > 1 else [1]
        )
        under_db = generator.uniform(20, 45) if manner == "whistle" else generator.uniform(3, 42)
        return np.asarray(np.outer(wave, gains) / (rms(wave) + 1e-9) * 10 ** (-under_db / 20), np.float32)

    @cached_property
    def clicks(self) -> Array:
        """From one in the whole recording to thousands a minute."""
        generator, audio = self._generator("clicks"), self.programme
        kind, is_old = int(generator.integers(5)), self.medium == "disc" and generator.random() < 0.4
        thinning, found = 1 if is_old else generator.choice([1, 1, 0.1, 0.01]), []
        for shapes, per_second, low_db, high_db in click_populations(generator, self._clips, kind, self.rate, is_old):
            louder_db = 6 * (thinning < 1)  # a few faint clicks would seldom be found, and so teach nothing
            per_second = min(per_second * thinning, 300)
            found += surface.scatter(
                generator, shapes, audio, self.rate, per_second, low_db + louder_db, high_db + louder_db
            )
        if generator.random() < 0.15 and self._seconds > 3:
            found += surface.thumps(generator, audio, self.rate, int(generator.integers(1, 6)), 5, 20)
        return surface.sum_of(found, audio.shape).astype(np.float32)

    def _wobbled(self, audio: Array) -> Array:
        generator, clock = self._generator("wow"), self.clock
        depth = log_uniform(generator, 0.0008, 0.015)
        if self.medium == "disc" or (self.medium == "lone" and generator.random() < 0.5):
            turn_hz = generator.choice([33.33, 45, 78]) / 60 * generator.uniform(0.98, 1.02)
            parts, drift = [(depth, turn_hz), (depth * generator.uniform(0, 0.4), 2 * turn_hz)], 0.0
        else:
            parts = [
                (depth * 0.6, log_uniform(generator, 0.4, 3.3)),
                (min(depth, 0.004) * generator.uniform(0, 0.7), generator.uniform(3.5, 12)),
            ]
            drift = generator.uniform(0, 0.8)
        self.wow_hz = [hertz for _, hertz in parts]
        lead = sum(
            size
            * np.sin(
                2 * np.pi * hertz * clock + 7 * generator.random() + drift * look_alikes.wander(generator, clock, 8)
            )
            / (2 * np.pi * hertz)
            for size, hertz in parts
        )
        margin = REACH + self.rate // 20
        return sample_at(
            np.pad(audio.T.astype(float), ((0, 0), (margin, margin))), (clock + lead) * self.rate, -margin
        ).T.astype(np.float32)

    def heard(self, faults: set[str]) -> tuple[Array, Array]:
        """The recording with those of these faults that it has; and its dips and holes, as start, end and channel."""
        faults, generator, places = faults & self.faults, self._generator("heard"), []
        audio = self.programme * np.float32(self.family != "blank")
        audio = self._wobbled(audio) if "wow" in faults else audio
        audio = audio + self.hiss if "hiss" in faults else audio
        for channel in range(self.channels) if "dips" in faults else ():
            own = self._generator(f"dips {channel * (self._seed % 2)}")  # half the time, alike in both channels
            spacing_seconds = log_uniform(self._generator("dips"), 0.5, 8)
            audio[:, channel], spans = machines.lift(audio[:, channel].astype(float), self.rate, own, spacing_seconds)
            places += [(start, end, channel) for start, end in spans]
        if "dips" in faults:
            audio = audio + generator.standard_normal(audio.shape, np.float32) * np.float32(
                10 ** generator.uniform(-3.6, -2.6)
            )
        for name in ("rumble", "hum", "clicks"):
            audio = audio + getattr(self, name) if name in faults else audio
        audio = self._copied(audio * np.float32(self.gain))
        if "holes" in faults:
            audio, holes = self._with_holes(audio)
            places += holes
        return audio, np.array(places).reshape(-1, 3)

    @cached_property
    def gain(self) -> float:
        return min(log_uniform(self._generator("gain"), 0.02, 0.25), 0.9 / (float(np.abs(self.programme).max()) + 1e-9))

    def _copied(self, audio: Array) -> Array:
        """Some are faded out with their noise, coded, or rounded to 16 bits."""
        generator = self._generator("copy")
        if generator.random() < 0.08:
            fade = np.minimum(1, (self.clock[-1] - self.clock) / generator.uniform(0.5, 3))
            audio = audio * fade.astype(np.float32)[:, None] ** 2
        if generator.random() < 0.06 and self._seconds < 30 and audio.any():
            audio = mixtures.coded(generator, audio, self.rate).astype(np.float32)
        return np.rint(audio * 2**15) / 2**15 if generator.random() < 0.6 else audio

    def _with_holes(self, audio: Array) -> tuple[Array, list[tuple[int, int, int]]]:
        """Zeros or a held sample, in place of the sound or put in between it."""
        generator, holes = self._generator("holes"), []
        usual_seconds, spread = (
            log_uniform(generator, generator.choice([0.0003, 0.01]), 0.3),
            generator.choice([0, 0.7, 1.5]),
        )
        is_held, is_inserted, spacing_seconds = (
            generator.random() < 0.2,
            generator.random() < 0.2,
            log_uniform(generator, 0.5, 8),
        )
        start = int(generator.uniform(0.2, 2) * self.rate)
        while start < len(audio) - self.rate:
            end = start + 3 + int(min(0.48, usual_seconds * np.exp(generator.normal(0, spread))) * self.rate)
            if is_inserted:
                audio[end:] = audio[start : len(audio) - end + start].copy()
            audio[start:end] = audio[start - 1] * is_held
            holes += [(start, end, channel) for channel in range(self.channels)]
            start = end + int(generator.exponential(spacing_seconds + 8 * usual_seconds) * self.rate) + self.rate // 20
        return audio, holes
