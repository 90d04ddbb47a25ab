"""The built wheel holds all that the command needs."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support import ROOT, SAMPLES, run


def test_the_wheel_works_outside_the_checkout():
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()], cwd=ROOT, check=True)
    zipfile.ZipFile(next(Path().glob("*.whl"))).extractall("site")
    environment = os.environ | {"PYTHONPATH": str(Path("site").absolute())}
    run("fix", SAMPLES / "side.wav", "-o", "side.wav", "--profile", "gentle", env=environment)
    run("report", "side.wav", env=environment)
    assert list(Path("site").rglob("*.nbi")) and Path("site/restore_cli/dsp/weights/gains.onnx").exists()
    assert Path("site/restore_cli/review/static/vendor/uplot/LICENSE").exists()
