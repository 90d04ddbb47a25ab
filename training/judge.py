"""Fitting the judge: a model for each sort of suspect, the model for whole files, and the thresholds.

Every figure is cross-validated: an example is scored by trees that never saw its recording. The file model learns from
such scores, so its probabilities are calibrated for new recordings, in which about as many suspects are damage as here.
"""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np

from restore_cli.analysis.judge import (
    CERTAIN_LOG_ODDS,
    Evidence,
    InContext,
    Row,
    Trees,
    as_columns,
    joined,
    probability,
)
from restore_cli.analysis.low_noise import evidence as rumble
from restore_cli.pipeline import judgement
from restore_cli.stages.clicks import evidence as clicks
from restore_cli.stages.dropouts import dip_evidence, silence_evidence
from restore_cli.stages.hiss import evidence as hiss
from restore_cli.stages.hum import evidence as hum
from restore_cli.stages.wow import evidence as wow
from training.clips import Array, Clips
from training.judge_evidence import SEARCHES, Searched, batches, further_batches, gather, gathered
from training.judge_whines import labelled_rows
from training.recordings import Split

FILE = "judge.npz"
EXAMPLES = {"learn": 3200, "check": 800}
FOLDS, DEPTH = 4, 4
# Of the examples that lack a kind of damage, the share in which it may be found: if nobody named it, and if they did.
# It is least where a mistake costs most. The examples are short and full of look-alikes, so `false_alarms.py` measures
# what these come to on whole recordings.
FALSE_ALARM_RATES = {
    "dropouts": (0.005, 0.025),
    "clicks": (0.024, 0.035),
    "hum": (0.006, 0.025),
    "rumble": (0.02, 0.08),
    "hiss": (0.02, 0.08),
    "wow": (0.005, 0.02),
}


class Model(NamedTuple):
    stage: str
    in_context: InContext
    # Evidence that can only speak for damage as it rises, and evidence that can only speak against. A name stands for
    # all that begin with it. These constraints keep the trees sensible where examples are few.
    speaks_for: str
    speaks_against: str
    is_asked_alone: bool = False  # its stage also asks about a row before the rest of the recording is known


MODELS = {
    "silence": Model(
        "dropouts", silence_evidence.in_context,
        "is_held before_db after_db jump likeness sound_to_pause shorter_sound_ms",
        "step_db silent_share other_pauses",
    ),
    "dip": Model(
        "dropouts", dip_evidence.in_context,
        "network dipped_hiss_bands under_floor_db tilt_db sure_within in_hiss_within deep_within",
        "is_lull change_db all_within",
    ),
    "click": Model(
        "clicks", clicks.in_context,
        "sure_a_second mean_log_odds best_log_odds weighted_log_odds steadiness weighted_steadiness share_with_clicks "
        "usual_sure usual_mean_log_odds usual_weighted_steadiness",
        "weighted_rise mean_rise rhythm rate_spread usual_weighted_rise usual_rhythm",
    ),
    "hum": Model(
        "hum", hum.in_context,
        "strength lone_strength clear_ cents_off_note held_seconds share_of_time agreeing adjacent as_loud least_level",
        "off_mains swell flicker echo sustain pitch_spread",
        is_asked_alone=True,
    ),
    "rumble": Model(
        "rumble", rumble.in_context,
        "network adjacent_network usual_network low_network breadth_db usual_breadth side_db infra_rest deep_rest "
        "deepest over_partner",
        "follows over_usual_db level_range_db",
        is_asked_alone=True,
    ),
    "hiss": Model(
        "hiss", hiss.in_context,
        "bare_share usual_bare_share deepest_rest usual_rest",
        "weak_spread usual_weak_spread follows_sound noise_follows_sound over_usual_noise noise_spread floor_range",
    ),
    "wow": Model(
        "wow", wow.in_context,
        "gain total_gain balance reach clear_ turns company purity has_pilot is_disc agreeing adjacent as_deep",
        "dissent is_one_note is_like_vibrato beat_",
        is_asked_alone=True,
    ),
}  # fmt: skip
WHINE_SPEAKS_FOR = "cents_off_note is_on_clock strength whistle_hz seconds"
WHINE_SPEAKS_AGAINST = "rivals lower_lines share_of_sound swell flicker rest_error pitch_spread"
FILE_SPEAKS_FOR = "best third_best expected mean_chance " + " ".join(f"{stage}_best" for stage in SEARCHES)


class Table(NamedTuple):
    evidence: Evidence
    labels: Array
    weights: Array
    folds: Array


def _fold(recording: str) -> int:
    return zlib.crc32(recording.encode()) % FOLDS


def _full_tree(node: Mapping[str, Any], index: int, depth: int, tree: Trees) -> None:
    """Write one of LightGBM's trees into arrays. A leaf that comes early is copied to all the leaves under it."""
    if depth == DEPTH:
        tree.leaves[index - len(tree.features)] = node["leaf_value"]
        return
    if "leaf_value" not in node:
        tree.features[index], tree.thresholds[index] = node["split_feature"], np.clip(node["threshold"], -3e38, 3e38)
        # Where LightGBM met no NaN, it reads one as 0.
        tree.unknown_is_greater[index] = (
            not node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] < 0
        )
    for offset, side in enumerate(("left_child", "right_child"), 1):
        _full_tree(node.get(side, node), 2 * index + offset, depth + 1, tree)


def fitted(table: Table, rows: Array, speaks_for: str, speaks_against: str, rounds: int) -> Trees:
    names = [name for name in table.evidence if not name.startswith("_")]
    rows = rows & ~np.isnan(table.labels)
    signs = [
        name.startswith(tuple(speaks_for.split())) - name.startswith(tuple(speaks_against.split())) for name in names
    ]
    values = np.column_stack([table.evidence[name][rows] for name in names]).astype(np.float32)
    settings = {
        "objective": "binary",
        "max_depth": DEPTH,
        "num_leaves": 2**DEPTH,
        "learning_rate": 0.08,
        "max_bin": 63,
        "min_data_in_leaf": 15,
        "lambda_l2": 3,
        "feature_fraction": 0.5,
        "monotone_constraints": signs,
        "num_threads": 1,
        "verbose": -1,
        "seed": 0,
        "deterministic": True,
    }
    booster = lightgbm.train(settings, lightgbm.Dataset(values, table.labels[rows], weight=table.weights[rows]), rounds)
    roots, inner = [each["tree_structure"] for each in booster.dump_model()["tree_info"]], 2**DEPTH - 1
    shape = len(roots), inner
    trees = Trees(
        np.array(names),
        np.zeros(shape, np.int64),
        np.zeros(shape, np.float32),
        np.zeros(shape, bool),
        np.zeros((len(roots), inner + 1), np.float32),
    )
    for number, root in enumerate(roots):
        _full_tree(root, 0, 0, Trees(trees.names, *(array[number] for array in trees[1:])))
    return trees


def cross_validated(table: Table, speaks_for: str, speaks_against: str, rounds: int) -> tuple[Trees, Array]:
    """The trees from all the rows, and each row's log odds by trees that did not see its fold."""
    log_odds = np.empty(len(table.labels))
    for fold in range(FOLDS):
        trees, held_out = fitted(table, table.folds != fold, speaks_for, speaks_against, rounds), table.folds == fold
        log_odds[held_out] = trees.log_odds({name: column[held_out] for name, column in table.evidence.items()})
    return fitted(table, table.folds >= 0, speaks_for, speaks_against, rounds), log_odds


def _fit_suspects(name: str, searches: Sequence[Searched]) -> Trees:
    """It also puts the cross-validated log odds in each search's suspects."""
    model, found = MODELS[name], [each for each in searches if name in each.suspects and len(each.suspects[name].spans)]
    parts = [model.in_context(*each.suspects[name][:2]) for each in found]
    counts = np.array([len(each.suspects[name].spans) for each in found])
    evidence, labels = joined(parts), np.concatenate([each.labels[name] for each in found])
    is_certain = np.equal(evidence.get("_is_certain", np.zeros(len(labels))), 1)
    # The rows of one example are much alike, so a long one counts for more, but not in proportion.
    weights, folds = (counts**-0.5).repeat(counts), np.repeat([_fold(each.recording) for each in found], counts)
    table = Table(evidence, np.where(is_certain, np.nan, labels), weights, folds)
    if model.is_asked_alone:
        alone = joined(each.suspects[name].evidence for each in found)
        table = Table(
            joined([evidence, alone]), np.tile(table.labels, 2), np.append(weights, weights / 2), np.tile(folds, 2)
        )
    trees, log_odds = cross_validated(table, model.speaks_for, model.speaks_against, 150)
    log_odds = np.where(is_certain, CERTAIN_LOG_ODDS, log_odds[: len(labels)])
    for each, own in zip(found, np.split(log_odds, np.cumsum(counts)[:-1])):
        each.suspects[name] = each.suspects[name]._replace(log_odds=own)
    return trees


def fit_whines(work: Path, scale: float) -> tuple[Trees, str]:
    """With a line for the report."""
    rows, labels = zip(*labelled_rows(Clips(work, "learn", scale)))
    weights = np.where(np.equal(labels, 0), 4.0, 1.0)  # to take a held note is worse than to miss a whine
    table = Table(as_columns(rows), np.array(labels), weights, np.arange(len(rows)) % FOLDS)
    trees, log_odds = cross_validated(table, WHINE_SPEAKS_FOR, WHINE_SPEAKS_AGAINST, 100)
    found, taken = (log_odds[table.labels == label] > 0 for label in (1, 0))
    return trees, f"whines: finds {found.sum()} of {len(found)}, and takes {taken.sum()} of {len(taken)} look-alikes"


def _file_table(searched: Mapping[str, Mapping[tuple[Split, int], Searched]]) -> tuple[Table, list[Searched]]:
    """Each search twice: first with what the earlier stages found, and then as if it were the only one."""
    rows, alone, sources, earlier = list[Row](), list[Row](), [], dict[tuple[str, int], dict[str, Row]]()
    for stage, by_example in searched.items():
        for key, each in by_example.items():
            if not each.suspects:
                continue
            own = judgement.summary(each.suspects.values(), *each.shape)
            rows.append(judgement.file_evidence(stage, own, earlier.setdefault(key, {})))
            alone.append(judgement.file_evidence(stage, own, {}))
            sources.append(each)
            earlier[key][stage] = own
    evidence = as_columns(rows + alone)
    evidence |= {name: np.nan_to_num(column) for name, column in evidence.items() if name.startswith("is_")}
    # A file is judged only if its stage has something to repair. Hiss always has a floor.
    is_judged = np.array(
        [any(each.are_plausible.any() for each in one.suspects.values()) or "hiss" in one.suspects for one in sources]
    )
    labels = np.where(is_judged, [each.label for each in sources], np.nan)
    folds = np.array([_fold(each.recording) for each in sources])
    return Table(evidence, np.tile(labels, 2), np.ones(2 * len(labels)), np.tile(folds, 2)), sources


def fit(work: Path, scale: float = 1.0) -> Iterator[str]:
    """Writes the weights to WORK/weights from the evidence that has been gathered, and yields a report."""
    searched = {
        stage: {
            (clips.split, seed): each
            for clips in _splits(work, scale)
            for seed, each in gathered(clips, stage, clips.scaled(EXAMPLES[clips.split]))
        }
        for stage in SEARCHES
    }
    models = {name: _fit_suspects(name, list(searched[model.stage].values())) for name, model in MODELS.items()}
    models["whine"], report = fit_whines(work, scale)
    yield report
    table, sources = _file_table(searched)
    models[judgement.MODEL], log_odds = cross_validated(table, FILE_SPEAKS_FOR, "", 100)
    arrays = {f"{name}.{field}": array for name, trees in models.items() for field, array in trees._asdict().items()}
    labels = np.tile([each.label for each in sources], 2)
    log_odds[np.isnan(table.labels) & ~np.isnan(labels)] = -np.inf
    is_harmless = np.tile(
        [judgement.change_share(each.suspects.values()) < judgement.HARMLESS_SHARE for each in sources], 2
    )
    is_clean = (labels == 0) & ~np.tile([each.is_damaged for each in sources], 2)
    # Someone who names hiss in a field recording means its wind, so to take that is no false alarm.
    counted = {"unnamed": is_clean, "named": is_clean & np.tile([each.family != "field" for each in sources], 2)}
    for stage in SEARCHES:
        own, needed = table.evidence[f"is_{stage}"] == 1, []
        for manner, rate in zip(counted, FALSE_ALARM_RATES[stage]):
            clean, damaged = (
                np.where(is_harmless, -np.inf, log_odds)[own & counted[manner]],
                log_odds[own & (labels == 1)],
            )
            needed.append(least := np.sort(clean)[::-1][int(rate * len(clean))])
            arrays[f"needed.{stage}"] = np.array(needed)
            yield (
                f"{stage:9}{manner:8} from {float(probability(least)):.2f}: finds {np.mean(damaged > least):6.1%} of "
                f"{len(damaged) // 2}, false alarms {np.mean(clean > least):5.1%} of {len(clean) // 2}"
            )
    yield from _calibration(log_odds, table.labels)
    (work / "weights").mkdir(exist_ok=True)
    np.savez_compressed(work / "weights" / FILE, **arrays)


def _calibration(log_odds: Array, labels: Array) -> Iterator[str]:
    is_known = ~np.isnan(labels)
    chances, labels = probability(log_odds[is_known]), labels[is_known]
    for low, high in pairwise((0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1)):
        if (inside := (chances >= low) & (chances < high)).any():
            said, true = chances[inside].mean(), labels[inside].mean()
            yield f"said {said:6.1%}, was damage in {true:6.1%} of {inside.sum() // 2}"


def _splits(work: Path, scale: float) -> list[Clips]:
    return [Clips(work, "learn", scale), Clips(work, "check", scale)]


def gather_all(work: Path, stages: Sequence[str], scale: float = 1.0) -> None:
    for clips in _splits(work, scale):
        for seeds in batches(clips.scaled(EXAMPLES[clips.split])):
            gather(clips, stages, seeds)
        for stage in stages:
            for seeds in further_batches(stage, clips.scaled(EXAMPLES[clips.split])):
                gather(clips, [stage], seeds)
