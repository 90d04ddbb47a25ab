"""Where the programme is: music, speech, applause or a line-up tone, as against blank tape, a lead-in or rain.

Two small networks decide, which `training/programme.py` fits. The first hears one block of the overview by itself.
Its verdicts on the blocks say whether the file has any programme. The second marks each step, from what the first
heard there and from how the step stands against the whole file.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from restore_cli.analysis import judge
from restore_cli.analysis.overview import SLICES_A_STEP, Overview
from restore_cli.analysis.programme_features import Features, context_of, features_of
from restore_cli.dsp.arrays import Flags, Ints, Singles, runs
from restore_cli.dsp.networks import WEIGHTS

WEIGHTS_FILE = WEIGHTS / "programme.npz"
DILATIONS = {"slices": (1, 2, 4), "steps": (1, 2, 4), "context": (1, 2, 4, 8)}
# Blocks' odds are averaged as their square roots. One sure block then outweighs minutes of blank tape, and the few
# doubtful blocks in an hour of rain do not add up to a programme.
ODDS_POWER = 0.5
LEAST_STEPS = 3  # in less, about a second, a cymbal cannot be told from hiss
SURE_PROBABILITY = 0.95  # the share of the judge's examples that have a programme, which it therefore assumes
KEPT_PROBABILITY = 0.25  # to cut programme is taken to be three times as bad as to keep what is none
MARGIN_STEPS = 1  # kept on each side, for an attack or a decay that fills little of its step
STEPS_AT_ONCE = 2**12


class Programme(NamedTuple):
    probability: float  # that the file has any, if files with and without are equally common
    stretches: Ints  # rows of a first frame and an exclusive last, ascending; none if the file has no programme
    step_frames: int
    step_probabilities: Singles  # that each step is programme, given that the file has some

    @property
    def is_present(self) -> bool:
        return len(self.stretches) > 0


class Heard(NamedTuple):
    """What the first network made of a block."""

    log_odds: float  # that the block holds programme
    steps: Singles  # steps by outputs: the log odds of programme, and then notes for the second network


def programme_probability(overview: Overview) -> float:
    """As `find_programme(overview).probability`, but it reads no further once that is all but 1, and gives 1."""
    if overview.steps < LEAST_STEPS:
        return float(overview.frames > 0)
    evidence, probability = 0.0, 0.0
    for features in _features(overview):
        evidence += evidence_of(hear(features))
        if (probability := file_probability(evidence / overview.block_count)) >= SURE_PROBABILITY:
            return 1.0
    return probability


def find_programme(overview: Overview) -> Programme:
    """Audio that is too short to judge is all programme."""
    whole = np.array([[0, overview.frames]])
    if overview.steps < LEAST_STEPS:
        return Programme(0.5, whole[: overview.frames], overview.step_frames, np.empty(0, np.float32))
    evidence, parts = 0.0, []
    for features in _features(overview):
        heard = hear(features)
        evidence += evidence_of(heard)
        parts.append((features.wide_levels_db, features.is_silent, heard.steps))
    probability = file_probability(evidence / overview.block_count)
    steps = mark(context_rows(*map(np.concatenate, zip(*parts))))
    stretches = stretches_of(steps) * overview.step_frames
    stretches[stretches >= overview.steps * overview.step_frames] = overview.frames
    return Programme(probability, stretches if probability >= 0.5 else whole[:0], overview.step_frames, steps)


def _features(overview: Overview) -> Iterator[Features]:
    return (features_of(block, overview.fine_hz) for block in overview.blocks())


def hear(features: Features) -> Heard:
    slices = _convolved("slices", features.slices).reshape(len(features.steps), SLICES_A_STEP, -1)
    state = _convolved("steps", np.hstack([slices.mean(axis=1), slices.max(axis=1), features.steps]))
    pooled = np.concatenate([state.mean(axis=0), state.max(axis=0)])
    return Heard(float(_dense("block", pooled)[0]), _dense("heard", state))


def evidence_of(heard: Heard) -> float:
    return float(np.exp(ODDS_POWER * min(heard.log_odds, 100)))


def file_probability(mean_evidence: float) -> float:
    """It rises with the evidence, so blocks that are yet to be read cannot lower it."""
    return float(judge.probability(_dense("file", np.log([mean_evidence + 1e-30]) / ODDS_POWER))[0])


def context_rows(wide_levels_db: Singles, is_silent: Flags, heard: Singles) -> Singles:
    return np.hstack([np.arcsinh(heard) / 2, context_of(wide_levels_db, is_silent, judge.probability(heard[:, 0]))])


def mark(rows: Singles) -> Singles:
    """Each step's probability. A long file is taken in parts, with margins as wide as the network sees."""
    margin, parts = sum(DILATIONS["context"]), []
    for first in range(0, len(rows), STEPS_AT_ONCE):
        state = _convolved("context", rows[max(0, first - margin) : first + STEPS_AT_ONCE + margin])
        parts.append(_dense("marks", state)[min(first, margin) :, 0][:STEPS_AT_ONCE])
    return judge.probability(np.concatenate(parts))


def stretches_of(probabilities: Singles) -> Ints:
    """In steps. If no step is likely, all are kept."""
    is_kept = probabilities >= KEPT_PROBABILITY
    widened = np.convolve(is_kept | ~is_kept.any(), np.ones(2 * MARGIN_STEPS + 1))[MARGIN_STEPS:-MARGIN_STEPS]
    return np.column_stack(runs(widened > 0))


def _convolved(name: str, rows: Singles) -> Singles:
    """A residual network in which each layer sees a row, and the rows at its dilation before and after."""
    state = np.maximum(_dense(name, rows), 0)
    for dilation in DILATIONS[name]:
        edge = np.zeros((dilation, state.shape[1]), np.float32)
        padded = np.vstack([edge, state, edge])
        taps = np.hstack([padded[: len(state)], state, padded[2 * dilation :]])
        state += np.maximum(_dense(f"{name}_{dilation}", taps), 0)
    return state


def _dense(name: str, rows: np.ndarray) -> Singles:
    return np.asarray(rows @ weights()[f"{name}.weight"].T + weights()[f"{name}.bias"], np.float32)


@cache
def weights() -> dict[str, Singles]:
    with np.load(WEIGHTS_FILE) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}
