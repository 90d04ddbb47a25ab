"""The command that builds the material, trains the networks, and adopts their weights. See docs/training.md."""

import shutil
import subprocess
from collections import Counter
from importlib import import_module
from pathlib import Path

import click
import torch
from threadpoolctl import threadpool_limits

from restore_cli.dsp.networks import WEIGHTS
from training import network
from training.judge_evidence import SEARCHES
from training.material import build
from training.recordings import INDEX, Split
from training.sources import MANIFEST, read_manifest

NETWORKS = ("classifier", "envelope", "floor", "gains", "dips", "dip_loss", "rumble", "pauses")

work_argument = click.argument("work", type=click.Path(file_okay=False, path_type=Path))
names_argument = click.argument("names", nargs=-1, required=True, type=click.Choice(NETWORKS))
scale_option = click.option(
    "--scale",
    type=click.FloatRange(0, 100, min_open=True),
    default=1.0,
    help="Multiplies the numbers of examples and steps.",
)


def _networks(work: Path, names: tuple[str, ...]) -> dict[str, network.Network]:
    if not (work / INDEX).exists():
        raise click.ClickException(f"{work} has no material. Build it with: python -m training material {work}")
    return {name: import_module(f"training.{name}").NETWORK for name in names}


@click.group()
@click.pass_context
def main(context: click.Context) -> None:
    """Make the weights of restore's networks. Each run uses one core, so several can run side by side."""
    torch.set_num_threads(1)
    context.with_resource(threadpool_limits(1))
    torch.set_flush_denormal(True)
    context.call_on_close(lambda: torch.set_flush_denormal(False))


@main.command()
@work_argument
@click.option("--manifest", type=click.Path(exists=True, dir_okay=False, path_type=Path), default=MANIFEST)
def material(work: Path, manifest: Path) -> None:
    """Fetch and synthesise the audio, into the folder WORK."""
    try:
        listed = build(read_manifest(manifest), work)
    except (OSError, subprocess.CalledProcessError) as error:
        raise click.ClickException(f"{error}\nWhat is done is kept, so run this again once that is mended.") from error
    lengths: Counter[tuple[str, str]] = Counter()
    for each in listed:
        lengths[each.split, each.category] += round(each.seconds)
    for (split, category), seconds in sorted(lengths.items()):
        click.echo(f"{split:6}{category:11}{seconds / 60:7.1f} minutes")


@main.command()
@work_argument
@names_argument
@scale_option
@click.option("--from-nothing", is_flag=True, help="Start from random weights, not from the shipped ones.")
def train(work: Path, names: tuple[str, ...], scale: float, from_nothing: bool) -> None:
    """Train networks, and export them to WORK/weights."""
    for name, each in _networks(work, names).items():
        network.train(name, each, work, from_nothing, scale)


@main.command()
@work_argument
@names_argument
@scale_option
@click.option("--dry-run", is_flag=True, help="Only compare.")
@click.option("--shipped", type=click.Path(exists=True, file_okay=False, path_type=Path), default=WEIGHTS)
def adopt(work: Path, names: tuple[str, ...], scale: float, dry_run: bool, shipped: Path) -> None:
    """Replace the shipped weights with those in WORK/weights, if those validate better. Exits 1 if any do not."""
    refused = []
    for name, each in _networks(work, names).items():
        if not all((network.candidates_folder(work) / file).exists() for file in each.files):
            raise click.ClickException(f"{work} has no weights for {name}. Run: python -m training train {work} {name}")
        before, after = network.compare(each, work, shipped, scale)
        for error in before:
            click.echo(f"{name}: {error}: {before[error]:.4g} shipped, {after[error]:.4g} new")
        if not network.is_better(each, before, after):
            refused.append(name)
        elif not dry_run:
            network.adopt(each, work, shipped)
            click.echo(f"{name}: adopted")
    if refused:
        raise click.ClickException(f"No better than the shipped weights, and so not adopted: {', '.join(refused)}")


@main.command()
@work_argument
@click.argument("stages", nargs=-1, type=click.Choice(list(SEARCHES)))
@scale_option
@click.option("--adopt", "is_adopted", is_flag=True, help="Replace the shipped judge with the new one.")
def judge(work: Path, stages: tuple[str, ...], scale: float, is_adopted: bool) -> None:
    """Gather the evidence of these STAGES, or of all, and fit the judge to WORK/weights."""
    from training import judge

    _networks(work, ())
    judge.gather_all(work, stages or list(SEARCHES), scale)
    for line in judge.fit(work, scale):
        click.echo(line)
    if is_adopted:
        shutil.copy(network.candidates_folder(work) / judge.FILE, WEIGHTS)


@main.command()
@work_argument
@scale_option
@click.option("--adopt", "is_adopted", is_flag=True, help="Replace the shipped models with the new ones.")
def events(work: Path, scale: float, is_adopted: bool) -> None:
    """Fit the models of bursts, slow thumps and jumps to WORK/weights."""
    from training import events

    _networks(work, ())
    for line in events.fit(work, scale):
        click.echo(line)
    if is_adopted:
        shutil.copy(network.candidates_folder(work) / events.FILE, WEIGHTS)


@main.command("false-alarms")
@work_argument
@click.option("--split", type=click.Choice(["check", "test"]), default="test")
def false_alarms(work: Path, split: Split) -> None:
    """Run `--profile auto` on the undamaged recordings, and count what it takes."""
    from training.false_alarms import report

    _networks(work, ())
    for line in report(work, split):
        click.echo(line)


if __name__ == "__main__":
    main()
