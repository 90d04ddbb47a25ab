"""Running each stage's search on the examples, and labelling what it suspects by the known truth."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import ArrayLike

from restore_cli.analysis.judge import CERTAIN_LOG_ODDS, Judge, Suspects
from restore_cli.analysis.low_noise.separation import RATE as LOW_RATE
from restore_cli.damage.spans import make_spans, overlapping
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.work import load_work
from restore_cli.settings.options import Settings
from restore_cli.stages import STAGES
from restore_cli.stages.clicks import CLICK
from restore_cli.stages.dropouts import DIP
from restore_cli.stages.hiss.bands import centres_hz, mean_power, step_frames
from restore_cli.stages.wow.modulation import is_same_rate
from restore_cli.streaming.source import ArraySource
from restore_cli.streaming.workers import Workers
from training.clips import Array, Clips
from training.judge_cases import FIRST_FURTHER_SEEDS, make_example
from training.judge_examples import FAULTS, Example, a_level

UNKNOWN = np.nan  # the label of what may or may not be damage
EXAMPLES_A_FILE = 20
FURTHER_SHARES = {"hum": 0.1, "hiss": 0.25, "rumble": 0.05}
FAINTEST_HISS_DB = 50  # under the sound
# These recordings come with noise of their own, so no noise that is found in them counts as a false alarm.
NOISY_FAMILIES = ("speech", "lossless")


class FixedJudge(Judge):
    """It gives every suspect the same log odds, so that the evidence does not depend on an earlier judge."""

    def __init__(self, log_odds: float) -> None:
        self._log_odds = log_odds

    def log_odds(self, model: str, evidence: Mapping[str, ArrayLike]) -> Array:
        return np.full(np.size(next(iter(evidence.values()), ())), self._log_odds)


class Searched(NamedTuple):
    """One stage's search of one example. A label is 1 for damage and 0 for wanted sound."""

    recording: str
    family: str
    medium: str
    shape: tuple[int, int, int]  # frames, channels and rate
    suspects: dict[str, Suspects]
    labels: dict[str, Array]
    label: float  # of the whole
    is_damaged: bool  # it has the stage's kind of damage, whether or not that is what the search found


Labeller = Callable[[Example, Finding, Array], tuple[dict[str, Array], float]]


def _all_alike(finding: Finding, label: float) -> tuple[dict[str, Array], float]:
    return {model: np.full(len(each.spans), label) for model, each in finding.suspects.items()}, label


def _dropouts(example: Example, finding: Finding, places: Array) -> tuple[dict[str, Array], float]:
    true = make_spans(places[:, 0], places[:, 1], places[:, 2], DIP)
    labels = {model: overlapping(each.spans, true) * 1.0 for model, each in finding.suspects.items()}
    is_found = any(each.any() for each in labels.values())
    return labels, 1.0 if is_found else UNKNOWN if len(true) else 0.0


def _clicks(example: Example, finding: Finding, _: Array) -> tuple[dict[str, Array], float]:
    """A stretch is damage if most of what would be repaired in it is a click, or the crackle in a groove's noise."""
    if not ("clicks" in example.faults and finding.damage):
        may_rattle = "hiss" in example.faults and example.noise_medium == "machine"
        return _all_alike(finding, UNKNOWN if "clicks" in example.faults or may_rattle else 0.0)
    is_true, labels = example.clicks != 0, []
    if "hiss" in example.faults:
        slopes = np.abs(np.diff(example.hiss, axis=0, prepend=0))
        is_true |= slopes > 6 * np.median(slopes[::11])
    for start, end, channel, *_ in finding.suspects["click"].spans.tolist():
        found = finding.damage.near(start, end, CLICK).tolist()
        share = np.mean([is_true[first:last, own].any() for first, last, own, *_ in found if own == channel])
        labels.append(1 if share >= 0.5 else 0 if share < 0.2 else UNKNOWN)
    return {"click": np.array(labels, float)}, _by_majority(np.array(labels, float))


def _hum(example: Example, finding: Finding, _: Array) -> tuple[dict[str, Array], float]:
    suspects = finding.suspects["hum"]
    if not len(suspects.spans):
        return _all_alike(finding, UNKNOWN if "hum" in example.faults else 0.0)
    has_own = example.family in NOISY_FAMILIES or (
        example.noise_medium in ("machine", "disc") and "hiss" in example.faults
    )
    labels = np.where(has_own & (suspects.evidence["off_mains"] < 0.005), UNKNOWN, 0)
    if "hum" not in example.faults:
        return {"hum": labels}, UNKNOWN if has_own else 0.0
    for row, (start, end, channel, *_) in enumerate(suspects.spans.tolist()):
        is_same = abs(suspects.evidence["_hertz"][row] / example.hum_hz[0] - 1) < 0.005
        share = np.mean(example.hum[start:end:7, channel] != 0)
        labels[row] = labels[row] if not (is_same and share) else 1 if share > 0.2 else UNKNOWN
    return {"hum": labels}, 1.0 if (labels == 1).any() else UNKNOWN


def _rumble(example: Example, finding: Finding, _: Array) -> tuple[dict[str, Array], float]:
    """It is damage where subtracting the estimate leaves less error than there was."""
    noises = [getattr(example, name) for name in ("rumble", "hiss") if name in example.faults]
    if not (noises and finding.suspects):
        return _all_alike(finding, UNKNOWN if example.family in NOISY_FAMILIES else 0.0)
    true = example.gain * soxr.resample(np.sum(noises, axis=0), example.rate, LOW_RATE).T
    estimate, labels = np.zeros(true.shape), []
    finding.scratch.add_to(estimate, 0)
    for start, end, channel, *_ in finding.suspects["rumble"].spans.tolist():
        own, taken = (
            each[channel, start * LOW_RATE // example.rate : end * LOW_RATE // example.rate]
            for each in (true, estimate)
        )
        ratio = np.sum((own - taken) ** 2) / (own @ own + 1e-30)
        labels.append(1 if ratio < 0.9 else 0 if ratio > 1.2 and example.family not in NOISY_FAMILIES else UNKNOWN)
    return {"rumble": np.array(labels, float)}, _by_majority(np.array(labels, float))


def _hiss(example: Example, finding: Finding, _: Array) -> tuple[dict[str, Array], float]:
    """It is damage where the estimated floor is less than 4 dB over the true noise."""
    if "hiss" not in example.faults or example.family in NOISY_FAMILIES:
        return _all_alike(
            finding, 1.0 if "hiss" in example.faults else UNKNOWN if example.family in NOISY_FAMILIES else 0.0
        )
    floors, step = (
        np.concatenate([floor for _, (floor, _, _) in finding.arrays.get()], axis=1),
        step_frames(example.rate),
    )
    hertz, labels = centres_hz(example.rate), []
    weights = (hertz**2 / (hertz**2 + 500**2) / (1 + (hertz / 11_000) ** 2)).astype(np.float32)  # as in `a_level`
    for start, end, channel, *_ in finding.suspects["hiss"].spans.tolist():
        estimate = mean_power(floors[channel, start // step : -(-end // step)] * weights, example.rate).mean()
        true = (example.gain * a_level(example.hiss[start:end, channel], example.rate)) ** 2
        labels.append(float(estimate < 2.5 * true))
    # Noise that is far too faint to hear is no proof either way.
    is_faint = np.greater(labels, 0) & (finding.suspects["hiss"].evidence["under_sound_db"] > FAINTEST_HISS_DB)
    return {"hiss": np.where(is_faint, UNKNOWN, labels)}, _by_majority(np.where(is_faint, UNKNOWN, labels))


def _wow(example: Example, finding: Finding, _: Array) -> tuple[dict[str, Array], float]:
    if "wow" not in example.faults or not len(finding.suspects["wow"].spans):
        has_pilot = "hum" in example.faults and np.any(finding.suspects["wow"].evidence.get("has_pilot", 0))
        return _all_alike(finding, UNKNOWN if "wow" in example.faults or has_pilot else 0.0)  # some hum wobbles alone
    is_true = is_same_rate(finding.suspects["wow"].evidence["hertz"][:, None], np.array(example.wow_hz)).any(axis=1)
    return {"wow": np.asarray(is_true, float)}, 1.0 if is_true.any() else UNKNOWN


def _by_majority(labels: Array) -> float:
    return 1.0 if np.mean(labels == 1) >= 0.4 else 0.0 if np.mean(labels == 0) > 0.8 else UNKNOWN


class Search(NamedTuple):
    label: Labeller
    faults: frozenset[str]  # that the stage meets, since the stages before it have repaired the rest
    highest_rate: int = 48_000
    log_odds: float = -CERTAIN_LOG_ODDS  # doubt makes a stage try every candidate, and spares it the modelling of any


SEARCHES = {
    "dropouts": Search(_dropouts, frozenset(FAULTS) - {"wow"}),
    "clicks": Search(_clicks, frozenset({"clicks", "hum", "rumble", "hiss"}), log_odds=CERTAIN_LOG_ODDS),
    "hum": Search(_hum, frozenset({"hum", "rumble", "hiss"}), 16_000),
    "rumble": Search(_rumble, frozenset({"rumble", "hiss"})),
    "hiss": Search(_hiss, frozenset({"rumble", "hiss"})),
    "wow": Search(_wow, frozenset({"wow", "hum", "rumble", "hiss"}), 16_000),
}


def is_damaged(name: str, example: Example) -> bool:
    return not example.faults.isdisjoint({"dips", "holes"} if name == "dropouts" else {name})


def _search(name: str, example: Example) -> Searched:
    audio, places = example.heard(set(SEARCHES[name].faults))
    source, (stage,) = ArraySource(audio, example.rate), (stage for stage in STAGES if stage.name == name)
    find = load_work(stage).find
    assert find
    context = Context.of(source, Settings(), Workers(), judge=FixedJudge(SEARCHES[name].log_odds))
    finding = find(source, context, True)
    labels, label = SEARCHES[name].label(example, finding, places)
    # Rain and wind are left because they have no programme. Someone who names a kind there means their noise.
    if (
        example.family in ("ambience", "applause")
        and label != 1
        and (name == "rumble" or context.measured.programme_probability < 0.5)
    ):
        labels, label = _all_alike(finding, UNKNOWN)
    shape = source.frames, source.channels, source.rate
    return Searched(
        example.recording,
        example.family,
        example.medium,
        shape,
        finding.suspects,
        labels,
        label,
        is_damaged(name, example),
    )


def _path(clips: Clips, name: str, seeds: range) -> Path:
    return clips.work / "examples" / "judge" / f"{name}-{clips.split}-{seeds.start}-{seeds.stop}.pickle"


def batches(count: int, first_seed: int = 0) -> list[range]:
    seeds = range(first_seed, first_seed + count)
    return [seeds[first : first + EXAMPLES_A_FILE] for first in range(0, count, EXAMPLES_A_FILE)]


def further_batches(name: str, count: int) -> list[range]:
    """The examples that only this stage has, to go with so many of the usual ones."""
    return batches(round(FURTHER_SHARES[name] * count), FIRST_FURTHER_SEEDS[name]) if name in FURTHER_SHARES else []


def gather(clips: Clips, names: Sequence[str], seeds: range) -> None:
    """Search these examples, unless an earlier run has. Stages that work at one rate share each example's making."""
    due = [name for name in names if not _path(clips, name, seeds).exists()]
    found: dict[str, list[Searched]] = {name: [] for name in due}
    for seed in seeds:
        examples = {rate: make_example(clips, seed, rate) for rate in {SEARCHES[name].highest_rate for name in due}}
        for name in due:
            found[name].append(_search(name, examples[SEARCHES[name].highest_rate]))
    for name, searched in found.items():
        path = _path(clips, name, seeds)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_bytes(pickle.dumps(searched))
        path.with_suffix(".part").rename(path)


def gathered(clips: Clips, name: str, count: int) -> Iterator[tuple[int, Searched]]:
    """Those of the first `count` examples that have been searched, with their seeds."""
    for seeds in batches(count) + further_batches(name, count):
        if (path := _path(clips, name, seeds)).exists():
            yield from zip(seeds, pickle.loads(path.read_bytes()))
