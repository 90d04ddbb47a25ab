"""Messages and the progress bar, both on stderr."""

import logging
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

import click

from restore_cli.basics.errors import printable

if TYPE_CHECKING:
    from tqdm import tqdm

    from restore_cli.batch.job import Job


def say(text: str) -> None:
    with suppress(OSError):
        if "tqdm" in sys.modules:  # a bar may be showing, and tqdm draws it again below the text
            sys.modules["tqdm"].tqdm.write(printable(text), sys.stderr)
        else:
            click.echo(printable(text), err=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        for line in self.format(record).splitlines():
            say(line)


def show_notices(quiet: bool) -> None:
    logger = logging.getLogger("restore")
    logger.addHandler(_Notices())
    logger.setLevel(logging.WARNING if quiet else logging.INFO)


class Bar:
    """The progress bar. For one file it shows each pass over the audio; for several, the share of their bytes done."""

    def __init__(self, quiet: bool) -> None:
        self._shown = not quiet and sys.stderr.isatty()
        self._bar: tqdm[NoReturn] | None = None
        self._label = ""
        self._sizes: dict[str, int] = {}

    def begin(self, jobs: "list[Job]") -> None:
        if self._shown and len(jobs) > 1:
            self._sizes = {job.name: job.input_size for job in jobs}
            self._open(f"{len(jobs):,} files", sum(self._sizes.values()))

    def advance(self, job: "Job", label: str, share: float) -> None:
        if not self._sizes:
            self.show(label, share)
        elif self._bar is not None:
            self._bar.set_postfix_str(f"{printable(job.name[-30:])}: {label} {share:.0%}", refresh=False)
            self._bar.update(0)

    def show(self, label: str, share: float) -> None:
        if self._shown and label != self._label:
            self._open(label, 1000)
        if self._bar is not None:
            self._bar.update(round(1000 * share) - self._bar.n)

    def finish(self, job: "Job") -> None:
        if not self._sizes:
            self.close()
        elif self._bar is not None:
            self._bar.update(self._sizes.get(job.name, 0))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _open(self, label: str, total: int) -> None:
        from tqdm import tqdm

        self.close()
        layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left{postfix}"
        self._bar = tqdm(desc=label, total=total, bar_format=layout, leave=False, miniters=0, smoothing=0)
        self._label = label
