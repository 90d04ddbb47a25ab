"""`restore verify`."""

import json
import sys
from contextlib import closing
from pathlib import Path

import click

from restore_cli.cli.console import Bar, say
from restore_cli.cli.options import jobs_option, json_option, quiet_option


@click.command(short_help="Check outputs against their records.")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=False, path_type=Path))
@click.option("--inputs", "with_inputs", is_flag=True, help="Check the inputs and their lists too.")
@jobs_option
@json_option
@quiet_option
def verify(paths: tuple[Path, ...], with_inputs: bool, jobs: int, as_json: bool, quiet: bool) -> None:
    """Check by SHA-256 that the outputs in PATHS (files or folders) are as they were written."""
    from restore_cli.batch.tree import find_records
    from restore_cli.pipeline.workers import Workers
    from restore_cli.records.record import table_path
    from restore_cli.records.verify import problems
    from restore_cli.records.wording import counted

    # Audio in a folder that has no record may be an input, so it is no fault unless its table is there.
    expected = [(record, path.is_dir()) for path in paths for record in find_records(path)]
    records = [
        record for record, in_folder in expected if not in_folder or record.exists() or table_path(record).exists()
    ]
    with closing(Bar(quiet)) as bar:
        checked = Workers(jobs, bar.show).map("verifying", lambda record: problems(record, with_inputs), records)
        found = {str(record).removesuffix(".json"): faults for record, faults in zip(records, checked)}
    bad = {output: faults for output, faults in found.items() if faults}
    for output, faults in found.items() if as_json else ():
        click.echo(json.dumps({"output": output, "status": "failed" if faults else "ok", "problems": faults}))
    if not quiet:
        others = f"; {counted(len(expected) - len(records), 'audio file')} without a record" * (
            len(records) < len(expected)
        )
        say(f"{counted(len(found), 'output')}: {len(found) - len(bad):,} match their records{others}")
    for output, faults in bad.items():
        say(f"restore: {output}: {'; '.join(faults)}")
    if not found:
        say("restore: there are no records here; name a folder of outputs")
    sys.exit(1 if bad or not found else 0)
