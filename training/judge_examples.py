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
from training.synthesis import in_room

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
INDOOR_SHARES = {"speech": 50, "ambience": 0, "applause": 0}  # of a `FieldRecording` that has no birds
NOISES, NOISE_FRAMES = 60, 2**19  # surface noise is slow to make, so examples share this many stretches of it


def _chosen(generator: Generator, shares: dict[str, float] | dict[int, int] | dict[str, int]) -> int:
    weights = np.array(list(shares.values()), float)
    return int(generator.choice(len(weights), p=weights / weights.sum()))


def a_level(audio: Array, rate: int) -> float:
    """The RMS level with roughly the A-weighting."""
    weighting = signal.butter(1, [500, min(11_000, 0.45 * rate)], "bandpass", fs=rate, output="sos")
    return rms(signal.sosfilt(weighting.astype(np.float32), audio, axis=0)) + 1e-12


@cache
def _noise(clips: Clips, medium: str, number: int, rate: int) -> Array:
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
        noise = _noise(self._clips, self.noise_medium, int(generator.integers(NOISES)), self.rate)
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


class OffSpeedTape(Example):
    """Hum on a tape that runs off speed, and may wobble; or, for contrast, music over a drone that is as steady.

    Under speech the hum often lies on a note, as it does at 2% slow.
    """

    def __init__(self, clips: Clips, seed: int, highest_rate: int) -> None:
        super().__init__(clips, seed, highest_rate)
        generator = self._generator("tape")
        self.family = "speech" if generator.random() < 0.35 else clips.family(generator, FAMILY_SHARES | {"speech": 0})
        self._seconds, self.channels = generator.choice([6, 11, 22, 45], p=[0.25, 0.5, 0.18, 0.07]), 1
        self._has_drone = self.family != "speech" and generator.random() < 0.65
        self.faults = ({"hiss"} if generator.random() < 0.5 else set()) | (set() if self._has_drone else {"hum"})
        if not self._has_drone and generator.random() < 0.4 and self.family != "speech":
            self.family, self.faults = "tones", self.faults - {"hum"}
        self.medium = self.noise_medium = "tape" if self.faults else "none"

    def heard(self, faults: set[str]) -> tuple[Array, Array]:
        audio, places = super().heard(faults)
        return (audio + self.hum * np.float32(self.gain) if self._has_drone else audio), places

    @cached_property
    def hum(self) -> Array:
        generator, clock = self._generator("hum"), self.clock
        hertz = generator.choice([50, 60]) * (1 + generator.choice([-1, 1]) * generator.uniform(0.012, 0.07))
        wow, wow_hz = generator.choice([0, log_uniform(generator, 5e-4, 6e-3)]), log_uniform(generator, 0.5, 4)
        if self._has_drone or (self.family == "speech" and generator.random() < 0.6):
            hertz = generator.choice([49.0, 49.0, 51.91, 58.27, 61.74]) * (1 + generator.normal(0, 0.001))
        cycles = hertz * (
            clock + wow * (not self._has_drone) * np.sin(2 * np.pi * wow_hz * clock) / (2 * np.pi * wow_hz)
        )
        wave = look_alikes.harmonics(cycles, look_alikes.timbre(generator, int(generator.choice([5, 10, 10, 20, 40]))))
        self.hum_hz, under_db = [hertz], generator.uniform(0, 22) if self._has_drone else generator.uniform(5, 35)
        return np.asarray(wave[:, None] / rms(wave) * 10 ** (-under_db / 20), np.float32)


class FieldRecording(Example):
    """Wind, water or distant traffic, as steady as a fan. Behind birds it is what was recorded.

    Behind speech or music, the same sound is noise. With both, the judge must go by the programme and not the colour.
    """

    def __init__(self, clips: Clips, seed: int, highest_rate: int) -> None:
        super().__init__(clips, seed, highest_rate)
        generator = self._generator("field")
        self.family = "field" if generator.random() < 0.5 else clips.family(generator, FAMILY_SHARES | INDOOR_SHARES)
        self.faults = set() if self.family == "field" else {"hiss"}
        self.medium = self.noise_medium = "tape" if self.faults else "none"

    def _air(self, frames: int) -> Array:
        """At unit level."""
        generator = self._generator("air")
        air = self._piece(generator, "ambience", frames / self.rate)[:, : self.channels]
        far_off = signal.butter(1, log_uniform(generator, 150, 1200), fs=self.rate, output="sos")  # distance dulls it
        air = signal.sosfilt(far_off, np.pad(air, ((0, frames), (0, 0)), "reflect")[:frames], axis=0)
        return np.asarray(air / a_level(air, self.rate), np.float32)

    @cached_property
    def programme(self) -> Array:
        if self.family != "field":
            return super().programme
        generator, clock = self._generator("programme"), np.arange(int(self._seconds * self.rate)) / self.rate
        birds = look_alikes.birdsong(generator, clock)[:, None].repeat(2, axis=1)
        birds = in_room(generator, birds, log_uniform(generator, 0.02, 0.2), log_uniform(generator, 0.1, 1.5))
        birds *= 10 ** (generator.uniform(0, 28) / 20) / a_level(birds, self.rate)
        audio = self._air(len(clock)) + birds[:, : self.channels]
        return np.asarray(audio / rms(audio), np.float32)

    @cached_property
    def hiss(self) -> Array:
        level = a_level(self.programme, self.rate) * 10 ** (-self._generator("room").uniform(10, 30) / 20)
        return np.asarray(super().hiss * np.float32(0.3) + self._air(len(self.clock)) * np.float32(level))


class Soloist(Example):
    """Long sung or blown notes in a room, whose breath is wanted; half the time on a hissing tape."""

    def __init__(self, clips: Clips, seed: int, highest_rate: int) -> None:
        super().__init__(clips, seed, highest_rate)
        self.family, self.faults = "soloist", {"hiss"} if self._generator("solo").random() < 0.5 else set()
        self.medium = self.noise_medium = "tape" if self.faults else "none"

    @cached_property
    def programme(self) -> Array:
        generator, clock = self._generator("programme"), np.arange(int(self._seconds * self.rate)) / self.rate
        dry = look_alikes.breathy(generator, clock)[:, None].repeat(2, axis=1)
        audio = in_room(generator, dry, log_uniform(generator, 0.02, 0.3), log_uniform(generator, 0.03, 1))
        return np.asarray(audio[:, : self.channels] / rms(audio), np.float32)


class Interview(Example):
    """Speech beside a machine, which the usual examples seldom pair."""

    def __init__(self, clips: Clips, seed: int, highest_rate: int) -> None:
        super().__init__(clips, seed, highest_rate)
        self.family, self.faults, self.medium, self.noise_medium = "speech", {"hiss"}, "lone", "machine"


class Compilation(Example):
    """Each piece brings its own hiss, and there may be quiet leader at the end."""

    def __init__(self, clips: Clips, seed: int, highest_rate: int) -> None:
        super().__init__(clips, seed, highest_rate)
        self.faults, self.medium, self.noise_medium = {"hiss"}, "tape", "tape"
        self._seconds = max(self._seconds, 12)

    @cached_property
    def programme(self) -> Array:
        leader_seconds = self._generator("leader").choice([0, 0.1, 0.6]) * self._seconds
        return np.pad(super().programme, ((0, int(leader_seconds * self.rate)), (0, 0)))

    @cached_property
    def hiss(self) -> Array:
        generator, noise = self._generator("hiss"), np.zeros_like(self.programme)
        level = a_level(self.programme, self.rate) * 10 ** (-generator.uniform(12, 30) / 20)
        frames = np.flatnonzero(self.programme[:, 0])[-1]
        for part in np.array_split(noise[:frames], generator.integers(2, 5)):
            own = _noise(self._clips, "tape", int(generator.integers(NOISES)), self.rate)[:, : self.channels]
            part[:] = np.resize(own, part.shape) * level * log_uniform(generator, 0.3, 3)
        noise[frames:] = generator.normal(0, level / 300, noise[frames:].shape)
        return noise


class LowTone(Example):
    """A test record's tone or an organ's pedal, as deep as rumble; at times with rumble too."""

    def __init__(self, clips: Clips, seed: int, highest_rate: int) -> None:
        super().__init__(clips, seed, highest_rate)
        self.family, self.faults = "chords", {"rumble"} if self._generator("tone").random() < 0.3 else set()
        self.medium = self.noise_medium = "disc" if self.faults else "none"

    @cached_property
    def programme(self) -> Array:
        generator, music = self._generator("pedal"), super().programme
        cycles = log_uniform(generator, 15, 45) * np.arange(len(music)) / self.rate
        tone = look_alikes.harmonics(cycles, look_alikes.timbre(generator, int(generator.choice([1, 1, 3]))))
        audio = tone[:, None] / rms(tone) + music * generator.choice([0, log_uniform(generator, 0.05, 2)])
        return np.asarray(audio / rms(audio), np.float32)


# What some stages' further examples are, in turn. Each stage's seeds begin at a multiple of FURTHER_SEEDS.
FURTHER: dict[str, tuple[type[Example], ...]] = {
    "hum": (OffSpeedTape,),
    "hiss": (FieldRecording, Soloist, FieldRecording, Interview, Compilation),
    "rumble": (LowTone,),
}
FURTHER_SEEDS = 100_000
FIRST_FURTHER_SEEDS = {name: FURTHER_SEEDS * number for number, name in enumerate(FURTHER, 1)}


def make_example(clips: Clips, seed: int, highest_rate: int) -> Example:
    kinds = [(Example,), *FURTHER.values()][seed // FURTHER_SEEDS]
    return kinds[seed % len(kinds)](clips, seed, highest_rate)
