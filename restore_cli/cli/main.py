"""The `restore` command: its subcommands, and how it ends."""

import io
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

import click

from restore_cli.basics.errors import RestoreError
from restore_cli.basics.interrupts import exit_on
from restore_cli.basics.platforms import IS_WINDOWS
from restore_cli.basics.process import tune_process
from restore_cli.basics.version import __version__
from restore_cli.cli.compare import compare
from restore_cli.cli.console import say
from restore_cli.cli.detect import detect
from restore_cli.cli.fix import fix
from restore_cli.cli.report import report
from restore_cli.cli.review import review
from restore_cli.cli.survey import survey
from restore_cli.cli.verify import verify
from restore_cli.cli.wildcards import expand_like_a_shell


@click.group(
    commands=[survey, fix, detect, report, review, compare, verify],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="restore")
def restore() -> None:
    """Repair gaps, clicks, clipping, hum, hiss, rumble and wow in recordings. The input is never changed.

    To begin, `restore survey FILE` says what is wrong and what to run. Each command has its own --help.
    """


def _buffer_stdout() -> None:
    """Under PYTHONUNBUFFERED, a write to a closed pipe or a full disk can stop short with no error. A buffer raises."""
    if sys.stdout and isinstance(raw := sys.stdout.buffer, io.FileIO):
        buffered = os.fdopen(raw.fileno(), "wb", closefd=False)
        sys.stdout = io.TextIOWrapper(buffered, sys.stdout.encoding, sys.stdout.errors, line_buffering=True)


def _print_any_name() -> None:
    """Print file names in the encoding that the disk has them in, and escape whatever that cannot hold.

    On Windows that is UTF-8, where Python would write to a file or a pipe in a code page such as 1252.
    """
    encoding = None if os.environ.get("PYTHONIOENCODING") else sys.getfilesystemencoding()
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def main() -> NoReturn:
    tune_process()
    _buffer_stdout()
    _print_any_name()
    exit_on(signal.SIGINT, getattr(signal, "SIGBREAK", signal.SIGTERM))  # Windows has Ctrl-Break, and sends no SIGTERM
    words = expand_like_a_shell(restore, sys.argv[1:]) if IS_WINDOWS else sys.argv[1:]
    try:
        restore(words, prog_name="restore")
    except SystemExit as end:
        status = end.code if isinstance(end.code, int) else 1
        if status > 128:
            say("restore: interrupted; nothing is left half written")
        _leave(status)
    except RestoreError as error:
        say(f"restore: {error}")
        _leave(error.exit_status)
    except OSError as error:
        say(f"restore: {error.filename or 'output'}: {error.strerror}")
        _leave(1)
    _leave(0)


def _leave(status: int) -> NoReturn:
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    os._exit(status)  # without waiting for threads in a kernel, or unloading the compiler
