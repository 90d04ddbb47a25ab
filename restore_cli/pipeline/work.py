"""What a stage does. What it says about itself, which is needed sooner and loads faster, is a `Stage`."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple

from restore_cli.basics.declarations import Kind, Stage
from restore_cli.dsp.arrays import Flags, Floats, Ints
from restore_cli.dsp.band import Band
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.finding import Finding
from restore_cli.stages import STAGES
from restore_cli.streaming.source import Source


class Disturbance(NamedTuple):
    """Brief damage that has the music under it. The step that fills gaps removes it too, given this model of it."""

    kind: Kind
    bands: int
    # From one channel's samples, where they are disturbed, where absent, their rate and band:
    # the samples that are worth solving for, and their rows of `Window.precision`.
    precision: Callable[[Floats, Flags, Flags, int, Band], tuple[Ints, Floats]]


@dataclass(frozen=True)
class Work:
    """Both functions are given the audio that earlier stages left.

    `find(source, context, search)` measures what `apply` needs, and changes nothing in the context. If asked to
    `search`, it also gives the spans of the damage.

    `apply(source, finding, context)` repairs the spans in `context.damage`, and enters each in the ledger. It must make
    the same audio from the same spans, whether they were listed or found. It is called in a dry run too, so it does
    its heavy work through `context.repairs`.
    """

    find: Callable[[Source, Context, bool], Finding] | None
    apply: Callable[[Source, Finding, Context], Source]
    disturbance: Disturbance | None = None


def load_work(stage: Stage) -> Work:
    work: Work = import_module(f"{stage.package}.work").WORK
    return work


def disturbance_in(damage: DamageMap) -> Disturbance | None:
    offered = (load_work(stage).disturbance for stage in STAGES if damage.mentions(*stage.kinds))
    return next((each for each in offered if each and each.kind in damage), None)
