"""Audio that was changed as a whole, so that its length, rate and channels need not be the input's."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import fields
from importlib import import_module
from typing import NamedTuple, TypeAlias

from restore_cli.basics.declarations import Transform
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.layer import Layer
from restore_cli.pipeline.pickup import Preamplifier
from restore_cli.settings.options import Settings
from restore_cli.streaming.source import Source
from restore_cli.streaming.workers import LIGHT_BYTES
from restore_cli.transforms import TRANSFORMS

# It refuses audio that it cannot take, and reads none: it is also called before the stages, and in a dry run.
TransformWork: TypeAlias = Callable[[Source, Settings], Source]


class Curve(NamedTuple):
    """Something that a transform followed through the recording, for the report to draw."""

    title: str
    unit: str
    rate: float  # points a second of the input
    points: Callable[[int, int], Floats]  # from the first, up to the second


class Transformed(ABC):
    """A subclass sets whichever of `rate`, `channels` and `frames` it changes. A stage may return one too."""

    is_safe_from_clipping = False  # whether it knows that its peaks are under full scale
    held_bytes = 0  # by `read` for a block, if that is much more than a scan holds

    def __init__(self, base: Source, words: str) -> None:
        """`words` say what was done, for the summary, the record and the report."""
        self.base, self.words, self.is_float = base, words, False  # since `read` gives no corrupt samples
        self.rate, self.channels, self.frames = base.rate, base.channels, base.frames

    def measure(self, context: Context) -> None:  # noqa: B027
        """A pass over the base, once before the output is read. A dry run and a report leave it out."""

    @abstractmethod
    def read(self, start: int, stop: int) -> Floats:
        """From `read_sound(self.base, ...)`, and the same however the frames are divided among calls."""

    def base_frame(self, frame: float) -> float:
        """Where a position lies in the base. It must never fall. By default time is stretched evenly."""
        return frame * self.base.frames / max(1, self.frames)

    def curve(self) -> Curve | None:
        return None


def transformed(source: Source, settings: Settings) -> Source:
    """After each transform that the settings ask for."""
    for each in _asked(settings):
        work: TransformWork = import_module(f"{each.package}.work").transform
        source = work(source, settings)
    return source


def preamplifier_of(settings: Settings) -> Preamplifier | None:
    named = (each for each in _asked(settings) if each.names_preamplifier)
    return next((import_module(f"{each.package}.work").preamplifier(settings) for each in named), None)


def _asked(settings: Settings) -> list[Transform]:
    return [each for each in TRANSFORMS if any(getattr(settings, own.name) is not None for own in fields(each.options))]


def transforms_of(source: Source) -> list[Transformed]:
    """Those that made `source`, the last first, with any that stages returned."""
    while isinstance(source, Layer):
        source = source.base
    return [source, *transforms_of(source.base)] if isinstance(source, Transformed) else []


def held_in_reading(source: Source) -> int:
    """Bytes, for a pass that reads `source` block by block."""
    return LIGHT_BYTES + sum(each.held_bytes for each in transforms_of(source))


def untransformed(source: Source) -> Source:
    return untransformed(source.base) if isinstance(source, Transformed) else source


def input_of(source: Source) -> Source:
    """What lies under all the transforms and layers."""
    return input_of(source.base) if isinstance(source, Transformed | Layer) else source


def moves_time(source: Source) -> bool:
    return any(
        (each.rate, each.frames) != (each.base.rate, each.base.frames)
        or type(each).base_frame is not Transformed.base_frame
        for each in transforms_of(source)
    )


def input_frame(source: Source, frame: float) -> float:
    for each in transforms_of(source):
        frame = each.base_frame(frame)
    return frame


def nearest_output_frame(source: Source, frame: int) -> int:
    return bisect_left(range(source.frames), True, key=lambda own: input_frame(source, own + 0.5) > frame)


def output_frame(source: Source, frame: int) -> int:
    """The first frame of `source` that lies at or after this frame of the input."""
    return bisect_left(range(source.frames), True, key=lambda own: input_frame(source, own) >= frame)
