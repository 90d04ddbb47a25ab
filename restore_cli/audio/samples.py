"""Sample formats: bytes to floats and back. This uses numpy, since libsndfile rounds down when it writes integers."""

from dataclasses import dataclass, replace
from functools import cache
from io import BytesIO

import numpy as np
import soundfile
from numpy.typing import NDArray

from restore_cli.basics.errors import RestoreError
from restore_cli.dsp.arrays import Floats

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
_BYTE_SUBTYPES = [subtype for subtype, width in WIDTH_BYTES.items() if width == 1]
LOWEST_RATE, HIGHEST_RATE = 1000, 768_000
MOST_CHANNELS = 256


@dataclass(frozen=True)
class SampleFormat:
    rate: int
    channels: int
    subtype: str  # as libsndfile names it
    endian: str = "LITTLE"
    valid_bits: int | None = None  # set only if fewer than the width holds, as with 20 bits in three bytes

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
        return 2.0 ** (1 - self.bits)

    def as_float(self) -> "SampleFormat":
        """The narrowest float format that holds every value of this one."""
        return replace(self, subtype="DOUBLE" if self.subtype in ("PCM_32", "DOUBLE") else "FLOAT", valid_bits=None)

    def decode(self, raw: bytes) -> Floats:
        """An array of frames by channels, with full scale at 1."""
        if self.subtype in _BYTE_SUBTYPES:
            samples = _byte_values(self.subtype).take(np.frombuffer(raw, np.uint8))
        elif self.subtype == "PCM_24":  # read four bytes for each, and shift out the one that is not its own
            padded = b"\0" + raw if self.endian == "LITTLE" else raw + b"\0"
            samples = (np.ndarray(len(raw) // 3, self._dtype, padded, strides=(3,)) >> 8) * 2.0**-23
        else:
            scale = 1.0 if self.is_float else 2.0 ** (1 - 8 * self.width)
            with np.errstate(invalid="ignore"):  # converting a signalling NaN would warn
                samples = np.multiply(np.frombuffer(raw, self._dtype), scale, dtype=np.float64)
        return samples.reshape(-1, self.channels)

    def encode(self, quantised: Floats) -> bytes:
        """Pack frames by channels. For integers of 16 bits or more, each value must already be a multiple of `step`."""
        if self.subtype in _BYTE_SUBTYPES:
            return _nearest_bytes(quantised, self.subtype).tobytes()
        if self.is_float:
            return quantised.astype(self._dtype).tobytes()
        stored = np.empty(quantised.size, self._dtype)
        np.multiply(quantised.ravel(), 2.0 ** (8 * self._dtype.itemsize - 1), out=stored, casting="unsafe")
        if self.subtype == "PCM_24":
            return np.ndarray(
                len(stored), "V3", stored, offset=int(self.endian == "LITTLE" and len(stored) > 0), strides=(4,)
            ).tobytes()
        return stored.tobytes()

    @property
    def _dtype(self) -> np.dtype:
        return np.dtype(
            f"{'<' if self.endian == 'LITTLE' else '>'}{'f' if self.is_float else 'i'}{self.width + self.width % 2}"
        )


@cache
def _byte_values(subtype: str) -> Floats:
    """The sample value of each of the 256 codes of a one-byte format, as libsndfile reads it."""
    every_byte = BytesIO(bytes(range(256)))
    values: Floats = soundfile.read(every_byte, samplerate=8000, channels=1, format="RAW", subtype=subtype)[0]
    return values


def _nearest_bytes(samples: Floats, subtype: str) -> NDArray[np.uint8]:
    order = np.argsort(_byte_values(subtype), kind="stable")
    levels = _byte_values(subtype)[order]
    return order.astype(np.uint8)[np.searchsorted((levels[1:] + levels[:-1]) / 2, samples, "right")]


def pcm_subtype(width: int, byte_subtype: str) -> str | None:
    """The integer format of `width` bytes. Containers differ on whether one byte is signed, so the caller names it."""
    return {1: byte_subtype, 2: "PCM_16", 3: "PCM_24", 4: "PCM_32"}.get(width)
