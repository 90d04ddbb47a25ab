"""What a stage or transform says about itself. All that the command, records and reports know of it is here."""

from dataclasses import dataclass, field, fields
from itertools import count

_CODES = count()


@dataclass(frozen=True)
class Figure:
    """A measurement of a whole recording, which is kept in the record's totals."""

    name: str  # with its unit, such as hum_hz
    wording: str  # a format that follows the kind's word, such as "at {:.2f} Hz"; empty to leave it unsaid
    heading: str | None = None  # of its column in a collection's overview, if it is worth one


@dataclass(frozen=True)
class Measure:
    """A number that a survey gives for each file."""

    name: str  # with its unit, in JSON and CSV
    heading: str  # of its column on a page
    decimals: int = 1
    brief: str | None = None  # a short heading, if it has a column on a terminal too
    meaning: str = ""  # a sentence or two that explain it on the page


@dataclass(frozen=True, eq=False)
class Kind:
    """A kind of damage."""

    word: str  # in gap lists, records and tables of repairs
    noun: str | None = None  # for counting; None if it runs on through the recording, as hiss does
    colour: str = "#6b645a"  # in reports
    # How it looks in a spectrogram of what was removed. None if its repair puts music back, which then shows there.
    trace: str | None = None
    figure: Figure | None = None
    details: tuple[Figure, ...] = ()  # further figures, which follow that one
    rate: Measure | None = None  # its spans a minute in each channel, if a collection is ranked by that
    is_absent: bool = False  # nothing is left of the music
    # A single event. One that touches a keep stretch is dropped whole, since people keep what was a false alarm.
    is_event: bool = False
    mends: tuple[str, ...] = ()  # the survey's faults of the file that its repair puts right
    aliases: tuple[str, ...] = ()  # other words for it in a marker's label; plurals are understood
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
    options: tuple[type, ...] = ()  # dataclasses, whose fields become settings
    measures: tuple[Measure, ...] = ()  # if any, it is surveyed, and has a module `measures`: see `pipeline.assessment`
    is_optional: bool = True  # it searches only when --remove names it
    moves_samples: bool = False  # it searches the unrepaired input, and resamples or rewires the whole recording

    @property
    def name(self) -> str:
        return self.package.rpartition(".")[2]

    @property
    def setting_names(self) -> list[str]:
        return [each.name for options in self.options for each in fields(options)]


@dataclass(frozen=True)
class Transform:
    """Its package has a module `work`, whose function `transform` is a `pipeline.transformed.TransformWork`."""

    package: str
    options: type  # a dataclass, whose fields become settings; it runs when any of them is not None
    names_preamplifier: bool = False  # `work` also has `preamplifier(settings)`, giving a `Preamplifier` or None
