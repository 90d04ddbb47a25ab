"""Sample formats: bytes to floats and back. libsndfile packs; rounding is ours, because it floors."""

from dataclasses import dataclass, replace
from io import BytesIO

import numpy as np
import soundfile

from restore_cli.arrays import Floats
from restore_cli.errors import RestoreError

WIDTH_BYTES = {
    "PCM_U8": 1,
    "PCM_S8": 1,
    "ULAW": 1,
    "ALAW": 1,
    "PCM_16": 2,
    "PCM_24": 3,
    "PCM_32": 4,
    "FLOAT": 4,
    "DOUBLE": 8,
}
LOWEST_RATE, HIGHEST_RATE = 1000, 768_000
MOST_CHANNELS = 256


@dataclass(frozen=True)
class SampleFormat:
    rate: int
    channels: int
    subtype: str  # as libsndfile names it
    endian: str = "LITTLE"
    valid_bits: int | None = None  # where fewer than the width holds

    def __post_init__(self) -> None:
        if not LOWEST_RATE <= self.rate <= HIGHEST_RATE:
            raise RestoreError(f"its sample rate is {self.rate}; {LOWEST_RATE} to {HIGHEST_RATE} Hz is supported")
        if not 1 <= self.channels <= MOST_CHANNELS:
            raise RestoreError(f"it has {self.channels} channels; 1 to {MOST_CHANNELS} are supported")

    @property
    def width(self) -> int:
        return WIDTH_BYTES[self.subtype]

    @property
    def frame_bytes(self) -> int:
        return self.width * self.channels

    @property
    def is_float(self) -> bool:
        return self.subtype in ("FLOAT", "DOUBLE")

    @property
    def is_companded(self) -> bool:
        return self.subtype in ("ULAW", "ALAW")

    @property
    def bits(self) -> int:
        return self.valid_bits or 8 * self.width

    @property
    def step(self) -> float:
        """The distance between neighbouring values of an integer format."""
        return 2.0 ** (1 - (16 if self.is_companded else self.bits))

    def as_float(self) -> "SampleFormat":
        """The narrowest float format that holds every value of this one."""
        return replace(self, subtype="DOUBLE" if self.subtype in ("PCM_32", "DOUBLE") else "FLOAT", valid_bits=None)

    def decode(self, raw: bytes, channels: int | None = None) -> Floats:
        """Frames by channels, as they are stored."""
        layout = self.rate, channels or self.channels, self.subtype, self.endian, "RAW"
        with soundfile.SoundFile(BytesIO(raw), "r", *layout) as file:
            samples: Floats = file.read(always_2d=True)
        return samples

    def quantise(self, values: Floats) -> Floats:
        """The nearest values that the format has."""
        if self.is_float:
            return values.astype(np.float32).astype(np.float64) if self.subtype == "FLOAT" else values
        steps = values / self.step
        np.rint(steps, out=steps).clip(-1 / self.step, 1 / self.step - 1, out=steps)
        steps *= self.step
        return self.decode(self.encode(steps), 1).reshape(steps.shape) if self.is_companded else steps

    def encode(self, quantised: Floats) -> bytes:
        """Pack in the order given."""
        stored: np.ndarray = quantised.ravel()
        if not self.is_float:  # as integers, whose scale is not in doubt
            stored = (stored * 2**15).astype(np.int16) if self.width <= 2 else (stored * 2**31).astype(np.int32)
        packed = BytesIO()
        soundfile.write(packed, stored, self.rate, self.subtype, self.endian, "RAW")
        return packed.getvalue()


def pcm_subtype(width: int, byte_subtype: str) -> str | None:
    return {1: byte_subtype, 2: "PCM_16", 3: "PCM_24", 4: "PCM_32"}.get(width)
