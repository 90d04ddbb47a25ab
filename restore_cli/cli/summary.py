"""What `fix` prints: a line for each file when wanted, then the totals, and failures last."""

import json
from collections import Counter
from pathlib import Path

import click

from restore_cli.basics.errors import LockedError
from restore_cli.batch.job import JobResult
from restore_cli.batch.tree import Skip
from restore_cli.batch.up_to_date import is_from_older_version
from restore_cli.cli.console import say
from restore_cli.records.record import Record
from restore_cli.records.wording import (
    concerns_in_words,
    counted,
    left_alone_in_words,
    own_settings_in_words,
    repaired_names,
    repairs_in_words,
    track_in_words,
)

MOST_NAMED = 10
MOST_EXTENSIONS = 8
_FILLED_KINDS = {"missing", "dropout", "click"}
_HEADINGS = {
    "done": "restored",
    "planned": "to restore",
    "current": "up to date",
    "kept": "kept as made separately",
    "waiting": "still being copied",
    "locked": "held by another run",
    "failed": "failed",
}
_STATES = {
    "current": " is up to date",
    "kept": " is kept, since it was made separately with other settings",
    "planned": " (dry run)",
}
_VERBS = {"done": "repaired", "planned": "would repair"}


class Summary:
    def __init__(self, single: bool, quiet: bool, verbose: bool, as_json: bool, skipped: dict[Path, Skip]) -> None:
        self._single, self._quiet, self._verbose, self._as_json = single, quiet, verbose, as_json
        self._skipped, self._counts = skipped, Counter[str]()  # results by status
        self._older = self._with_own_settings = self._replaced = 0  # counts of files
        self._repaired = Counter[str]()  # files by the damage that this run repairs in them
        self._with_invented_sound = 0
        self._troubles: list[JobResult] = []

    def add(self, result: JobResult) -> None:
        self._counts[result.status] += 1
        self._older += bool(result.status == "current" and result.record and is_from_older_version(result.record))
        self._replaced += result.has_replaced
        own_settings = result.record.own_settings if result.record else {}
        self._with_own_settings += bool(own_settings)
        totals = result.record.totals if result.record and result.status in ("done", "planned") else None
        if totals:
            self._repaired.update(repaired_names(totals))
            self._with_invented_sound += bool(totals.textured or totals.synthesised)
        if result.exit_status:
            self._troubles.append(result)
        if self._as_json:
            click.echo(json.dumps(_fields(result)))
        if self._quiet or result.error_status:
            return
        if self._single or self._verbose or result.status in ("planned", "waiting", "kept"):
            say(f"{result.job.name}{_outcome(result)}")
        if own_settings and (self._single or self._verbose or result.status in ("done", "planned")):
            say(f"{result.job.name}: {own_settings_in_words(own_settings)}")
        if result.record and (result.status == "planned" or (self._verbose and result.status == "done")):
            for track, path in zip(result.record.tracks, result.track_paths):
                say(f"{result.job.name}: {track_in_words(track, result.record)} -> {path}")
        for note in result.record.notes if result.record and totals else ():
            say(f"{result.job.name}: {note}")
        if result.record and result.record.totals and (totals or self._single or self._verbose):
            for line in concerns_in_words(result.record.totals):
                say(f"{result.job.name}: {line}")

    def close(self) -> int:
        """Print the end of the run, and return its exit status."""
        if not (self._single or self._quiet):
            if self._repaired:
                say(self._repairs_in_words())
            say_skipped(self._skipped, self._verbose)
            if self._with_own_settings:
                files = counted(self._with_own_settings, "file")
                say(f"{files} with settings from a list, over the profile and the command line")
            if self._replaced:
                say(f"{counted(self._replaced, 'earlier output')} replaced")
            parts = [
                f"{self._counts[status]:,} {heading}" for status, heading in _HEADINGS.items() if self._counts[status]
            ]
            say(
                f"{counted(self._counts.total(), 'file')}: {', '.join(parts)}" if parts else "no audio files to restore"
            )
        if self._older and not self._quiet:
            say(f"{counted(self._older, 'output')} came from an older version; --redo-older redoes only such outputs")
        for result in sorted(self._troubles, key=lambda each: (each.status == "failed", each.job.name)):
            for line in _trouble(result):
                say(f"restore: {result.job.name}: {line}")
        statuses = {result.exit_status for result in self._troubles}
        # One file gives its own status. Several give 1, unless other runs' locks were the only trouble.
        return (
            statuses.pop()
            if len(statuses) == 1 and (self._single or statuses == {LockedError.exit_status})
            else int(bool(statuses))
        )

    def _repairs_in_words(self) -> str:
        """Such as `repaired clicks in 12 files, hum in 3`."""
        (commonest, most), *others = sorted(self._repaired.items(), key=lambda item: (-item[1], item[0]))
        parts = [f"{commonest} in {counted(most, 'file')}", *(f"{name} in {count:,}" for name, count in others)]
        invented = f"; texture or synthesised sound in {counted(self._with_invented_sound, 'file')}"
        verb = _VERBS["planned" if self._counts["planned"] else "done"]
        return f"{verb} {', '.join(parts)}{invented * bool(self._with_invented_sound)}"


def say_skipped(skipped: dict[Path, Skip], verbose: bool) -> None:
    for path, reason in skipped.items() if verbose else ():
        say(f"{path}: skipped, {reason}")
    counts = Counter(skipped.values())
    extensions = Counter(path.suffix.lower() for path, why in skipped.items() if why is Skip.NOT_AUDIO)
    commonest = " ".join(extension for extension, _ in extensions.most_common(MOST_EXTENSIONS) if extension)
    parts = [
        f"{counts[reason]:,} {reason}{f' ({commonest})' if reason is Skip.NOT_AUDIO and commonest else ''}"
        for reason in Skip
        if counts[reason]
    ]
    if parts:
        say(f"{len(skipped):,} skipped: {', '.join(parts)}{'' if verbose else '; -v names them'}")


def _outcome(result: JobResult) -> str:
    if result.record is None:
        return f": {result.message}"
    state = _STATES.get(result.status, " (replacing the earlier output)" * result.has_replaced)
    verb = _VERBS.get(result.status, "an earlier run repaired")
    words = repairs_in_words(result.record, verb, f"{verb} nothing") + _engine_in_words(result.record)
    tracks = f"/ ({counted(len(result.record.tracks), 'track')})" * bool(result.record.tracks)
    return f" -> {result.output or 'standard output'}{tracks}{state}" + f": {words}" * (result.status != "kept")


def _engine_in_words(record: Record) -> str:
    """Nothing, unless someone chose the engine, and some repair is of a kind that it bears on."""
    method = record.settings.get("method")
    if "method" not in record.asked.settings | record.overridden:
        return ""
    kinds = {*_FILLED_KINDS, "hiss"} if method == "gabor-smc" else _FILLED_KINDS
    return f"; engine {method}" if record.totals and kinds & record.totals.repairs.keys() else ""


def _trouble(result: JobResult) -> list[str]:
    record = result.record
    if not (record and record.audio and record.totals):
        return [result.message]
    lines = [left_alone_in_words(span, record.audio) for span in record.left_alone[:MOST_NAMED]]
    return lines + [f"{counted(record.totals.unrepaired, 'place')} unrepaired in all"] * (
        len(record.left_alone) > MOST_NAMED
    )


def _fields(result: JobResult) -> dict[str, object]:
    record = result.record.as_json() if result.record else {}
    return {
        "input": str(result.job.input or "-"),
        "output": result.output and str(result.output),
        "status": result.status,
        "replaced": result.has_replaced,
        "method": record.get("settings", {}).get("method"),
        "message": result.message or None,
        "own_settings": result.record.own_settings if result.record else {},
        "audio": record.get("audio"),
        "totals": record.get("totals"),
        "left_alone": record.get("left_alone", []),
        "notes": record.get("notes", []),
        "kept": record.get("kept"),
        "tracks": [
            {"title": "", **track, "output": str(path)}
            for track, path in zip(record.get("tracks", ()), result.track_paths)
        ],
    }
