"""A small archive of worn files, and ways to run the command on it and see what it did."""

import json
import os
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support import RESTORE, chord, names, run, wait_for, with_clicks, write

TRUTH = chord(0.5)
WORN = with_clicks(TRUTH)[0]
FIX = "fix", "archive", "-o", "restored"


def archive(*files, audio=WORN):
    for name in files:
        write(f"archive/{name}", audio, format="FLAC" if name.endswith("flac") else "WAV")


def statuses(*words, **options):
    lines = run(*words, "--json", **options).stdout.splitlines()
    return {Path(line["input"]).name: line["status"] for line in map(json.loads, lines)}


def outputs(folder="restored"):
    return [name for name in names(folder) if not name.endswith((".json", ".repairs.csv.gz"))]


def start_and_find_a_worker(words, processes=None):
    """Start a run, and wait until some process holds a file's lock."""
    process = subprocess.Popen([RESTORE, *words], stderr=subprocess.PIPE, start_new_session=True, text=True)

    def working():
        for each in processes or psutil.Process(process.pid).children():
            with suppress(psutil.NoSuchProcess):
                if any(re.search(r"\.restore-\w+\.lock", file.path) for file in each.open_files()):
                    return each
        return None

    return process, wait_for(working)


def on_a_share(habits):
    """An environment in which the command and its workers see the disk behave so."""
    Path("share").mkdir(exist_ok=True)
    Path("share/sitecustomize.py").write_text(habits)
    paths = str(Path("share").absolute()), os.environ.get("PYTHONPATH")
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def with_the_clock_stopped():
    """An environment in which a file that was just written stays recent, however slowly the run goes."""
    return on_a_share(f"import time; time.time = lambda: {time.time()}")
