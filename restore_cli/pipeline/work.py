"""What a stage does. Its declaration, which is needed sooner and loads faster, is a `Stage`."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Generic, TypeVar

from restore_cli.basics.declarations import Stage
from restore_cli.pipeline.context import Context
from restore_cli.streaming.source import Source

Finding = TypeVar("Finding")


@dataclass(frozen=True)
class Work(Generic[Finding]):
    """A stage leaves out what it does not need. Each function is given the audio that earlier stages left.

    `find(source, context, search)` adds spans to `context.damage` if asked to `search`. Either way it measures
    what `apply` needs, and enters its figure in the ledger. `apply` must then make the same audio from the same
    spans, whether they were listed or found.

    `apply(source, finding, context)` returns the repaired audio, and enters each span in the ledger.

    `foresee(source, context)` makes those entries without the repair. The default enters each span as repaired.

    A stage that `moves_samples` has `move(source, finding)` in place of those two, and its `find` makes the entries.
    That `find` is given the input, so a report can find the same again. `move` returns a `Shifted`.
    """

    find: Callable[[Source, Context, bool], Finding] | None = None
    apply: Callable[[Source, Finding, Context], Source] | None = None
    foresee: Callable[[Source, Context], None] | None = None
    move: Callable[[Source, Finding], Source] | None = None


def load_work(stage: Stage) -> Work[Any]:
    work: Work[Any] = import_module(f"{stage.package}.work").WORK
    return work
