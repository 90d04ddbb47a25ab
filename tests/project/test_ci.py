"""CI allows no skipped test."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT


def test_a_skipped_test_fails_ci():
    shutil.copy(ROOT / "tests" / "conftest.py", ".")
    Path("test_absent.py").write_text("import pytest\ndef test_it(): pytest.skip('no such program')\n")
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "test_absent.py"]
    done = subprocess.run(
        command, env=os.environ | {"CI": "true", "PYTHONPATH": str(ROOT)}, capture_output=True, text=True
    )
    assert done.returncode == 1 and "CI allows no skipped test" in done.stdout
