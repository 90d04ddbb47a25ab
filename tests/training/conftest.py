import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner


@pytest.fixture(scope="module")
def training():
    """Runs `python -m training` in this process, which saves loading PyTorch each time."""
    for package in ("torch", "onnx", "mido"):
        pytest.importorskip(package, reason="the `training` extra is not installed")
    from training.__main__ import main

    def run(*words, status=0):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture(scope="module")
def material(training, tmp_path_factory):
    from training.material import save, synthesised, write_index

    work, generator = tmp_path_factory.mktemp("material"), np.random.default_rng(0)
    crackles = [("disc", generator.standard_t(2, (88200, 2)), 44100) for _ in range(2)]
    noise = save(work, "crackle", crackles, "synthesised", ("learn", "check"), "noise")
    write_index(work, [*synthesised(work, most=3), *noise])
    return work


@pytest.fixture
def work(material):
    return Path(shutil.copytree(material, "work"))
