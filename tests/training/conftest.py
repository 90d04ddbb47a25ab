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
