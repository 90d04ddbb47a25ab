"""`restore verify`."""

import json
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import click

from restore_cli.basics.errors import UsageError
from restore_cli.cli.console import Bar, say
from restore_cli.cli.options import jobs_option, json_option, quiet_option


@click.command(short_help="Check outputs against their records.")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=False, path_type=Path))
@click.option("--inputs", "with_inputs", is_flag=True, help="Check the inputs too, and that no list is new or changed.")
@click.option("--manifest", is_flag=True, help="Print the recorded checksums, as lines for sha256sum -c.")
@jobs_option
@json_option
@quiet_option
def verify(paths: tuple[Path, ...], with_inputs: bool, manifest: bool, jobs: int, as_json: bool, quiet: bool) -> None:
    """Check by SHA-256 that the outputs in PATHS (files or folders) are as they were written."""
    from restore_cli.batch.inventory import take_inventory
    from restore_cli.batch.manifest import manifest_lines
    from restore_cli.batch.originals import Originals
    from restore_cli.batch.plan import NearbyFiles
    from restore_cli.batch.tree import files_named_by
    from restore_cli.batch.verify import problems
    from restore_cli.records.wording import counted
    from restore_cli.streaming.workers import Workers

    if manifest and as_json:
        raise UsageError("--manifest and --json cannot share stdout; leave one out")
    records, unreadable = take_inventory(paths)
    Originals(files_named_by(records)).check_streams()
    with closing(Bar(quiet)) as bar:
        check = partial(problems, with_inputs=with_inputs, near=NearbyFiles())
        checked = Workers(jobs, bar.show).map("verifying", check, records)
        found = {str(record).removesuffix(".json"): faults for record, faults in zip(records, checked)}
    found |= {str(folder): [fault] for folder, fault in unreadable.items()}
    bad = {output: faults for output, faults in found.items() if faults}
    for output, faults in found.items() if as_json else ():
        click.echo(json.dumps({"output": output, "status": "failed" if faults else "ok", "problems": faults}))
    if manifest:
        sys.stdout.buffer.writelines(manifest_lines(records, with_inputs))
        sys.stdout.flush()
    if not quiet:
        say(f"{counted(len(found), 'output')}: {len(found) - len(bad):,} match their records")
    for output, faults in bad.items():
        say(f"restore: {output}: {'; '.join(faults)}")
    if not found:
        say("restore: there are no records here; name a folder of outputs")
    sys.exit(1 if bad or not found else 0)
