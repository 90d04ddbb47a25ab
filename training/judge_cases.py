"""Further examples for the judge, of cases that are hard for one stage and that the usual examples seldom give."""

from functools import cached_property

import numpy as np
from scipy import signal

from benchmarks.surface import log_uniform, rms
from training import look_alikes
from training.clips import Array, Clips
from training.judge_examples import FAMILY_SHARES, NOISES, Example, a_level, shared_noise
from training.synthesis import in_room

INDOOR_SHARES = {"speech": 50, "ambience": 0, "applause": 0}  # of a `FieldRecording` that has no birds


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
            own = shared_noise(self._clips, "tape", int(generator.integers(NOISES)), self.rate)[:, : self.channels]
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
    kinds = list(FURTHER.values())[seed // FURTHER_SEEDS - 1] if seed >= FURTHER_SEEDS else (Example,)
    return kinds[seed % len(kinds)](clips, seed, highest_rate)
