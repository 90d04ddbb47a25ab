"""Fitting the models that tell bursts, slow thumps and jumps from drums, claps and synthesisers.

Each example is searched as it is, where every suspect is a false alarm, and again with each kind of damage added.
"""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator

from benchmarks import sudden
from benchmarks.surface import log_uniform
from restore_cli.analysis.events import WEIGHTS, Events, among_others
from restore_cli.analysis.judge import HOPELESS_LOG_ODDS, joined
from restore_cli.damage.spans import make_spans
from restore_cli.stages.clicks import BURST, THUMP
from restore_cli.stages.clicks.loud_events import loud_events
from restore_cli.stages.dropouts import DROPOUT
from restore_cli.stages.dropouts.jumps import find_jumps
from training.clips import Array, Clips
from training.judge import FOLDS, Table, cross_validated
from training.judge_examples import Example

FILE = WEIGHTS.name
EXAMPLES = {"learn": 640, "check": 160}
EXAMPLES_A_FILE = 40
LONGEST_SECONDS, DAMAGED_SECONDS = 24, 7
LOOK_ALIKES, LOOK_ALIKE_SHARE = ("drums", "drums", "struck", "synthesiser", "speech", "electronic"), 0.3
CLICKS_KEPT = 0.35  # of the examples that have them; they are slow to make, and hide false alarms
# Of the undamaged examples, the share in which a model may find anything: if nobody named its stage, and if they did.
FALSE_ALARM_RATES = (0.002, 0.01)
# However few false alarms there are, since a few hours show little. One kind of bass drum reaches 4.8 as a thump.
LEAST_LOG_ODDS = {"burst": (3.5, 2.5), "thump": (4.8, 3.5), "jump": (4.0, 2.0)}
# Evidence that can only speak for damage as it rises, and evidence that can only speak against.
MODELS = {
    "burst": ("excess over_ drop likeness full_scale", "after_ new_sound periodicity ringing"),
    "thump": ("excess over_usual likeness slow_share full_scale", "after_treble new_sound"),
    "jump": ("height standing_out leap", "step_db far_side ringing near_side"),
}
IN_COMPANY = "alone turn others_ sure_others", "unlikely_others rhythm"


class Found(NamedTuple):
    """One model's suspects in one version of an example. A label is 1 for damage, 0 for none, or NaN."""

    recording: str
    rate: int
    seconds: float
    events: Events
    labels: Array
    added: int  # how many pieces of damage, counting each channel's


class _Example(Example):
    """Brief, since each event is judged by its surroundings alone, and more often percussive."""

    def __init__(self, clips: Clips, seed: int) -> None:
        super().__init__(clips, seed, 48_000)
        self._seconds, generator = float(np.clip(self._seconds, 4, LONGEST_SECONDS)), self._generator("look-alike")
        if generator.random() < LOOK_ALIKE_SHARE:
            self.family = str(generator.choice(LOOK_ALIKES))
        if generator.random() > CLICKS_KEPT:
            self.faults -= {"clicks"}


def _jumps(audio: Array, rate: int) -> Events:
    """In the first channel only, which halves the work."""
    places, evidence = find_jumps(np.ascontiguousarray(audio[:, 0]), range(len(audio)), rate)
    return Events(make_spans(places, places + 1, 0, DROPOUT), evidence)


def _loud(audio: Array, rate: int) -> dict[str, Events]:
    found = loud_events(np.ascontiguousarray(audio.T), range(len(audio)), 0, rate)
    return {"burst": found[BURST], "thump": found[THUMP]}


def _damaged(generator: Generator, model: str, audio: Array, rate: int) -> tuple[Events, Array, float]:
    """The suspects once damage is added, where it starts, and how many frames from there a suspect may start."""
    is_disc = model != "jump" and generator.random() < 0.3
    spacing_seconds = log_uniform(generator, 0.5 if model != "thump" else 1, 7)
    starts = sudden.each_turn(generator, len(audio), rate) if is_disc else None
    starts = sudden.uneven_places(generator, len(audio), rate, spacing_seconds) if starts is None else starts
    if model == "burst":
        spread = generator.choice([0, 0.1, 0.6])
        lengths = log_uniform(generator, 0.007, 0.1) * np.exp(generator.normal(0, spread, len(starts)))
        manner = "bang" if is_disc else str(generator.choice(sudden.BURST_MANNERS))
        lengths, over_db = (lengths.clip(0.007, 0.1) * rate).astype(np.int64), generator.uniform(-4, 22)
        damaged = sudden.with_bursts(generator, audio, rate, starts, lengths, manner, over_db)
        return _loud(damaged, rate)[model], starts, 0.005 * rate
    if model == "thump":
        decay_seconds, over_db = log_uniform(generator, 0.015, 0.2), generator.uniform(8, 28)
        damaged = sudden.with_slow_thumps(generator, audio, rate, starts, decay_seconds, over_db)
        return _loud(damaged, rate)[model], starts, 0.005 * rate
    damaged, starts = sudden.with_lost_samples(audio[:, :1], starts, int(log_uniform(generator, 1, rate / 20)))
    if generator.random() < 0.15:  # it was resampled afterwards, which spreads the jump
        ratio = generator.choice([441 / 480, 480 / 441])
        damaged, starts = soxr.resample(damaged, rate, rate * ratio), starts * ratio
    return _jumps(damaged, rate), starts, 0.001 * rate


def _search(clips: Clips, seed: int) -> dict[str, list[Found]]:
    example, generator = _Example(clips, seed), np.random.default_rng([seed, len(clips.split)])
    audio, rate = example.heard({"hiss", "clicks"})[0].astype(np.float64), example.rate
    clean, part = _loud(audio, rate) | {"jump": _jumps(audio, rate)}, audio[: DAMAGED_SECONDS * rate]
    found = {}
    for model, events in clean.items():
        # A large click may be taken for a burst or a thump with no harm done, but it is no jump.
        label = np.nan if "clicks" in example.faults and model != "jump" else 0.0
        found[model] = [Found(example.recording, rate, len(audio) / rate, events, np.full(len(events.spans), label), 0)]
        if part.any():
            events, starts, reach = _damaged(generator, model, part, rate)
            labels = np.where((np.abs(events.spans["start"][:, None] - starts) < reach).any(axis=1), 1, np.nan)
            added = len(starts) * (1 if model == "jump" else audio.shape[1])
            found[model].append(Found(example.recording, rate, 0, events, labels, added))
    return found


def gathered(work: Path, scale: float) -> list[dict[str, list[Found]]]:
    searched = []
    for clips in (Clips(work, "learn"), Clips(work, "check")):
        count = max(4, round(EXAMPLES[clips.split] * scale))
        for first in range(0, count, EXAMPLES_A_FILE):

            def search(clips: Clips, seeds: range, first: int = first) -> list[dict[str, list[Found]]]:
                return [_search(clips, first + seed) for seed in seeds]

            searched += clips.examples(f"events/{first}", min(EXAMPLES_A_FILE, count - first), search)
    return searched


def _fit(model: str, every: Sequence[Found], arrays: dict[str, Array]) -> Iterator[str]:
    found = [each for each in every if len(each.labels)]
    counts, labels = np.array([len(each.labels) for each in found]), np.concatenate([each.labels for each in found])
    folds = np.repeat([zlib.crc32(each.recording.encode()) % FOLDS for each in found], counts)
    table = Table(joined(each.events.evidence for each in found), labels, (counts**-0.5).repeat(counts), folds)
    first, alone = cross_validated(table, *MODELS[model], 150)
    parts, is_hopeful = np.split(alone, np.cumsum(counts)[:-1]), alone > HOPELESS_LOG_ODDS
    company = joined(among_others(each.events.spans, own, each.rate) for each, own in zip(found, parts))
    second, log_odds = cross_validated(table._replace(evidence=company), *IN_COMPANY, 80)
    for name, trees in ((f"{model}_alone", first), (model, second)):
        arrays |= {f"{name}.{field}": array for field, array in trees._asdict().items()}
    log_odds[~is_hopeful] = -np.inf
    worst = np.maximum.reduceat(np.where(labels == 0, log_odds, -np.inf), np.cumsum(counts) - counts)
    clean = [each for each in every if each.seconds]
    allowed = np.minimum(np.array(FALSE_ALARM_RATES) * len(clean), len(worst) - 1).astype(int)
    needed = arrays[f"needed.{model}"] = np.maximum(np.sort(worst)[::-1][allowed], LEAST_LOG_ODDS[model])
    hours, added = sum(each.seconds for each in clean) / 3600, sum(each.added for each in every)
    for manner, least in zip(("unnamed", "named"), needed):
        yield (
            f"{model:6}{manner:8} from {least:.1f}: finds {np.sum(log_odds[labels == 1] > least)} of {added}, of which "
            f"{np.sum(labels == 1)} were suspected; {np.sum(log_odds[labels == 0] > least)} false alarms in "
            f"{hours:.1f} hours, of {np.sum(labels == 0)} suspects"
        )


def fit(work: Path, scale: float = 1.0) -> Iterator[str]:
    """Writes the weights to WORK/weights, and yields a cross-validated report."""
    searched, arrays = gathered(work, scale), dict[str, Array]()
    for model in MODELS:
        yield from _fit(model, [each for example in searched for each in example[model]], arrays)
    (work / "weights").mkdir(exist_ok=True)
    np.savez_compressed(work / "weights" / FILE, allow_pickle=False, **arrays)
