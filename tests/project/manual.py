"""Following a page of the manual as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import RESTORE, ROOT

_BLOCK = re.compile(r"(?P<before>.*?)^```(?P<language>\w+)\n(?P<text>.*?)^```", re.DOTALL | re.MULTILINE)
_PROGRAMS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def page(name):
    return (ROOT / "docs" / name).read_text()


def here(text):
    """With the manual's paths turned into the test's."""
    return text.replace("/opt/restore/bin/restore", RESTORE).replace("/srv/audio", str(Path.cwd()))


def as_cron(command):
    """Returns its status, and what cron would mail."""
    environment = {"PATH": "/usr/bin:/bin", "PYTHONPATH": str(ROOT)}
    done = subprocess.run(["/bin/sh", "-c", here(command)], env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def follow(text):
    """Save the blocks that follow "Save this as `name`", and run those marked sh, python and cron.

    A block marked `output` must be what the block before it printed. Blocks marked `console` are not run: they need a
    person, a network or a cluster.
    """
    printed = None
    for before, language, block in _BLOCK.findall(text):
        if name := re.search(r"Save this[^`]*?as `(.*?)`", before):
            Path(here(name[1])).write_text(block)
        elif language in _PROGRAMS:
            printed = _run([*_PROGRAMS[language], here(block)])
        elif language == "cron":
            assert all(as_cron(line.split(maxsplit=5)[5]) == (0, "") for line in block.splitlines())
        elif language == "output":
            assert _words(printed) == _words(block), f"the manual should say:\n{printed}"


def _run(command):
    environment = os.environ | {"PATH": f"{Path(RESTORE).parent}:{os.environ['PATH']}", "COLUMNS": "120"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, env=environment, text=True, **streams)
    assert done.returncode == 0, done.stdout
    return done.stdout


def _words(printed):
    """Measurements differ a little between machines, files finish in any order, and only a first run compiles."""
    lines = (line for line in printed.splitlines() if not line.startswith("compiling"))
    return sorted(re.sub(r"[-+]?\d[\d.,]*", "#", line).split() for line in lines)
