"""What `--profile auto` takes from undamaged recordings. Nothing was fitted or chosen on the `test` split."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import restore_cli
from restore_cli.settings.options import REMOVABLE
from restore_cli.stages import STAGES
from training.recordings import Category, Recording, Split, recordings

CATEGORIES: tuple[Category, ...] = ("music", "ambience", "speech")
HARM_DB = -45  # a change against the recording's own level


def _taken(recording: Recording) -> tuple[float, Counter[str]]:
    """The change in dB, and each stage's repairs: one for continuous damage, and else one for each span."""
    with tempfile.TemporaryDirectory() as folder:
        totals = restore_cli.fix_file(recording.path, Path(folder, "out.wav"), profile="auto", jobs=1).record.totals
    assert totals
    repairs = Counter[str]()
    for stage in STAGES:
        for kind in (kind for kind in stage.kinds if kind.word in totals.repairs):
            repairs[stage.name] += 1 if kind.is_continuous else totals.repairs[kind.word]
    if not repairs:
        return -np.inf, repairs
    resamples = totals.transformed is not None  # wow, azimuth or wiring, which the level of what was removed omits
    level_dbfs = 10 * np.log10(np.mean(recording.read() ** 2))
    return 0.0 if resamples else float((totals.removed_dbfs or -np.inf) - level_dbfs), repairs


def report(work: Path, split: Split = "test") -> Iterator[str]:
    for category in CATEGORIES:
        found, files, repairs, harmed = recordings(work, split, category), Counter[str](), Counter[str](), 0
        for recording in found:
            change_db, own = _taken(recording)
            files.update(own.keys())
            repairs.update(own)
            harmed += change_db > HARM_DB
            if own:
                yield f"  {recording.name}: {change_db:.0f} dB, {dict(own)}"
        hours = sum(each.seconds for each in found) / 3600
        yield f"{category}: {len(found)} files, {hours:.1f} hours, {harmed} changed by more than {HARM_DB} dB"
        for name in REMOVABLE if found else ():
            rates = f"{files[name] / hours:.1f} files and {repairs[name] / hours:.1f} repairs an hour"
            yield f"  {name}: {files[name]} files; {rates}"
