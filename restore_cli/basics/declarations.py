"""What a stage or transform says about itself. All that the command, records and reports know of it is here."""

from dataclasses import dataclass, field
from itertools import count

_CODES = count()


@dataclass(frozen=True)
class Figure:
    """A measurement of a whole recording, which is kept in the record's totals."""

    name: str  # with its unit, such as hum_hz
    wording: str  # a format that follows the kind's word, such as "at {:.2f} Hz"
    heading: str | None = None  # of its column in a collection's overview, if it is worth one


@dataclass(frozen=True)
class Measure:
    """A number that a survey gives for each file."""

    name: str  # with its unit, in JSON and CSV
    heading: str  # of its column on a page
    decimals: int = 1
    brief: str | None = None  # a short heading, if it has a column on a terminal too


@dataclass(frozen=True, eq=False)
class Kind:
    """A kind of damage."""

    word: str  # in gap lists, records and tables of repairs
    noun: str | None = None  # for counting; None if it runs on through the recording, as hiss does
    colour: str = "#6b645a"  # in reports
    figure: Figure | None = None
    details: tuple[Figure, ...] = ()  # further figures, which follow that one
    rate: Measure | None = None  # its spans a minute in each channel, if a collection is ranked by that
    is_absent: bool = False  # nothing is left of the music
    is_event: bool = False  # one that touches a keep stretch is dropped whole, since false alarms are what keep is for
    raises_peaks: bool = False  # its repair may pass full scale
    aliases: tuple[str, ...] = ()  # other words for it in a marker's label; plurals are understood
    is_sought: bool = False  # a point marker, or a long region with its label, means: find it here
    code: int = field(default_factory=_CODES.__next__, init=False)  # in tables of spans; never stored

    @property
    def figures(self) -> tuple[Figure, ...]:
        return (self.figure, *self.details) if self.figure else ()

    @property
    def is_continuous(self) -> bool:
        return self.noun is None


@dataclass(frozen=True)
class Stage:
    """Its package has a module `work`, whose `WORK` is a `pipeline.work.Work`."""

    package: str
    kinds: tuple[Kind, ...]  # it works where any of these is listed or found
    options: type | None = None  # a dataclass, whose fields become settings
    is_optional: bool = True  # it searches only when --remove names it
    is_for_pickup: bool = False  # it works with the preamplifier's filter undone, where a transform names one
    moves_samples: bool = False  # it is found in the input itself, and then acts like a transform
    measures: tuple[Measure, ...] = ()  # if any, it is surveyed, and has a module `measures`: see `pipeline.assessment`
    is_sampled: bool = False  # its damage lasts, so a survey looks only at excerpts of a long recording
    needs_repairs: bool = False  # it takes dense sudden damage for its own, so a survey repairs excerpts for it first

    @property
    def name(self) -> str:
        return self.package.rpartition(".")[2]


@dataclass(frozen=True)
class Transform:
    """Its package has a module `work`, whose function `transform` is a `pipeline.transformed.TransformWork`."""

    package: str
    options: type  # a dataclass, whose fields become settings; it runs when any of them is not None
    names_preamplifier: bool = False  # `work` also has `preamplifier(settings)`, giving a `Preamplifier` or None
