"""A record in plain words, for the terminal and the report."""

from typing import Any

from restore_cli.basics.declarations import Kind
from restore_cli.basics.shell import command_line
from restore_cli.basics.times import clock
from restore_cli.records.record import Audio, LeftAlone, Record, Totals, Track
from restore_cli.settings.options import as_options
from restore_cli.stages import KINDS, STAGES

NOUNS = {word: kind.noun for word, kind in KINDS.items() if kind.noun}
_REMOVED_AS = {kind.word: stage.name for stage in STAGES if stage.is_optional for kind in stage.kinds}
# Each kind under the name that --remove and the survey give it: a clipped peak is `clipping`, and a dip `dropouts`.
DAMAGE_NAMES = {word: _REMOVED_AS.get(word, f"{kind.noun}s") for word, kind in KINDS.items()}
NO_PROGRAMME_WORDS = "no programme: it is blank, or a recording of noise such as rain"
SURVEY_NOTE = "the survey found "  # how the note of `--profile auto` begins


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def changed_share(record: Record) -> float:
    if not (record.totals and record.audio):
        return 0.0
    return record.totals.changed_samples / max(1, record.audio.frames * record.audio.channels)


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
    """Such as `12 clicks, hum at 50.02 Hz`."""
    kinds = sorted(
        (kind for word, kind in KINDS.items() if word in totals.repairs), key=lambda kind: kind.is_continuous
    )
    parts = [_kind_in_words(kind, totals) for kind in kinds]
    invented = {"with texture": totals.textured, "synthesised": totals.synthesised}
    if counts := [f"{count:,} {words}" for words, count in invented.items() if count]:
        parts.insert(sum(not kind.is_continuous for kind in kinds), f"among them {' and '.join(counts)}")
    return ", ".join(parts)


def _kind_in_words(kind: Kind, totals: Totals) -> str:
    words, name = counted(totals.repairs[kind.word], kind.noun) if kind.noun else kind.word, DAMAGE_NAMES[kind.word]
    if kind.noun and not any(f"{NOUNS.get(word)}s" == name for word in totals.repairs):
        words = f"{name} ({words})"
    measured = ((figure, getattr(totals, figure.name)) for figure in kind.figures)
    return " ".join([words, *(figure.wording.format(value) for figure, value in measured if value is not None)])


def repairs_in_words(record: Record, with_faults: bool = True) -> str:
    totals = record.totals
    if totals is None:
        return record.error or ""
    is_clean = not (totals.unrepaired or totals.faults or record.left_alone) and totals.has_programme is not False
    words = damage_in_words(totals) or ("nothing to repair" if is_clean else "nothing repaired")
    if totals.changed_samples:
        words += f"; {counted(totals.changed_samples, 'sample')} changed ({100 * changed_share(record):.3g}%)"
    return "; ".join([words, *totals.faults.values()]) if with_faults else words


def probability_in_words(probability: float) -> str:
    """It is never rounded to a certainty."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def own_settings_in_words(own: dict[str, Any]) -> str:
    """Of those in which a file's lists won."""
    return f"its list's own settings won: {command_line(as_options(own))}"


def left_alone_in_words(span: LeftAlone, audio: Audio) -> str:
    channel = f" in channel {span.channel}" if audio.channels > 1 else ""
    place = f"{clock(span.start, audio.rate)} to {clock(span.end, audio.rate)}{channel}"
    return f"{place} (samples {span.start} to {span.end}) was left alone: {span.reason}"


def track_in_words(track: Track, record: Record) -> str:
    rate = record.audio.rate if record.audio else 1
    return f"track {track.number}, {clock(track.start, rate)} to {clock(track.end, rate)}"
