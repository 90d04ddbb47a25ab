"""A record in plain words, for the terminal and the report."""

from typing import Any

from restore_cli.basics.declarations import Kind
from restore_cli.basics.shell import command_line
from restore_cli.basics.times import clock
from restore_cli.records.record import Audio, LeftAlone, Record, Totals, Track
from restore_cli.settings.options import REMOVABLE, as_options
from restore_cli.stages import KINDS, STAGES

NOUNS = {word: kind.noun for word, kind in KINDS.items() if kind.noun}
_REMOVED_AS = {kind.word: stage.name for stage in STAGES if stage.is_optional for kind in stage.kinds}
# Each kind under the name that --remove and the survey give it: a clipped peak is `clipping`, and a dip `dropouts`.
DAMAGE_NAMES = {word: _REMOVED_AS.get(word, f"{kind.noun}s") for word, kind in KINDS.items()}
NO_PROGRAMME_WORDS = "no programme: it is blank, or a recording of noise such as rain"
SURVEY_NOTE = "the survey found "  # how the note of `--profile auto` begins
LIKELY = 0.5  # damage that is more likely than not deserves a listen, even if it was too doubtful to repair
DOUBT_ADVICE = "listen, and if it is there, name it in --remove"


def counted(count: int, noun: str) -> str:
    head, of, rest = noun.partition(" of ")  # 2 bursts of static
    return f"{count:,} {head}{'s' * (count != 1)}{of}{rest}"


def changed_share(record: Record) -> float:
    if not (record.totals and record.audio):
        return 0.0
    return record.totals.changed_samples / max(1, record.audio.frames * record.audio.channels)


def is_share_telling(totals: Totals) -> bool:
    """False after a gain, or the removal of hum, hiss or the like, since those change every sample."""
    return not totals.gain_db and totals.repairs.keys() <= NOUNS.keys()


def per_minute(record: Record, word: str) -> float:
    """Repairs of one kind, in each channel."""
    if not (record.totals and record.audio):
        return 0.0
    return (
        record.totals.repairs.get(word, 0)
        * 60
        * record.audio.rate
        / max(1, record.audio.frames * record.audio.channels)
    )


def damage_in_words(totals: Totals) -> str:
    """Such as `12 clicks, hum at 50.02 Hz`, or `4 gaps, with synthesised sound in 1 gap`."""
    kinds = sorted(
        (kind for word, kind in KINDS.items() if word in totals.repairs), key=lambda kind: kind.is_continuous
    )
    parts = [_kind_in_words(kind, totals) for kind in kinds]
    invented = [
        words if count == sum(totals.repairs.values()) else f"{words} in {counted(count, 'gap')}"
        for words, count in (("added texture", totals.textured), ("synthesised sound", totals.synthesised))
        if count
    ]
    return ", ".join([*parts, f"with {' and '.join(invented)}"] if invented else parts)


def _kind_in_words(kind: Kind, totals: Totals) -> str:
    words, name = counted(totals.repairs[kind.word], kind.noun) if kind.noun else kind.word, DAMAGE_NAMES[kind.word]
    if kind.noun and not any(f"{NOUNS.get(word)}s" == name for word in totals.repairs):
        words = f"{name} ({words})"
    measured = ((figure, getattr(totals, figure.name)) for figure in kind.figures if figure.wording)
    return " ".join([words, *(figure.wording.format(value) for figure, value in measured if value is not None)])


def repairs_in_words(record: Record, verb: str = "", nothing: str = "nothing repaired") -> str:
    """What was repaired, after `verb`."""
    totals = record.totals
    if totals is None:
        return record.error or ""
    if not totals.repairs:
        return nothing if totals.unrepaired or record.left_alone else none_found_in_words(totals) or nothing
    extent = extent_in_words(totals, record.audio.channels if record.audio else 1, changed_share(record))
    return f"{verb} {damage_in_words(totals)}{extent}".lstrip().replace(") (", "; ")  # one bracket, not two in a row


def extent_in_words(totals: Totals, channels: int, share: float = 0.0) -> str:
    """What follows the counts: how to read them, and the share of the samples that changed."""
    remarks = []
    places = sum(count for word, count in totals.repairs.items() if word in NOUNS)
    if places > 1 and channels > 1:
        remarks.append("counting each channel")
    if share and is_share_telling(totals):
        percent = 100 * share
        rounded = "under 0.01" if percent < 0.01 else f"{percent:.2g}" if percent < 10 else f"{percent:.0f}"
        remarks.append(f"{rounded}% of the audio")
    return f" ({'; '.join(remarks)})" if remarks else ""


def none_found_in_words(totals: Totals) -> str | None:
    """For a run with no repairs. None if the file cannot be called sound, even of the damage that was looked for."""
    is_suspected = doubts_in_words(totals) or any(each.is_believed for each in totals.judged.values())
    if is_suspected or not totals.searched or totals.faults or totals.has_programme is False:
        return None
    if len(totals.searched) == len(REMOVABLE):
        return "no damage found"
    return f"no {' or '.join(totals.searched)} found (nothing else was looked for)"


def doubts_in_words(totals: Totals) -> dict[str, str]:
    """By its name, each kind of damage that is likely, but was left for want of evidence."""
    return {
        name: f"{name}: {probability_in_words(judged.probability)} likely, which is too doubtful to repair"
        for name, judged in totals.judged.items()
        if judged.probability >= LIKELY and not judged.is_believed
    }


def concerns_in_words(totals: Totals) -> list[str]:
    """What is or may be still wrong with the whole recording, a line each."""
    return [*totals.faults.values(), *(f"{words}; {DOUBT_ADVICE}" for words in doubts_in_words(totals).values())]


def repaired_names(totals: Totals) -> list[str]:
    return list(dict.fromkeys(name for word, name in DAMAGE_NAMES.items() if word in totals.repairs))


def probability_in_words(probability: float) -> str:
    """It is never rounded to a certainty."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def own_settings_in_words(own: dict[str, Any]) -> str:
    """Of those in which a file's lists won."""
    return f"its list overrides the command: {command_line(as_options(own))}"


def left_alone_in_words(span: LeftAlone, audio: Audio) -> str:
    channel = f" in channel {span.channel}" if audio.channels > 1 else ""
    place = f"{clock(span.start, audio.rate)} to {clock(span.end, audio.rate)}{channel}"
    return f"{place} (samples {span.start} to {span.end}) was left alone: {span.reason}"


def track_in_words(track: Track, record: Record) -> str:
    rate = record.audio.rate if record.audio else 1
    return f"track {track.number}, {clock(track.start, rate)} to {clock(track.end, rate)}"
