"""Stops dependencies from reporting to their makers. ONNX Runtime is the only one that would."""

import os


def disable_telemetry() -> None:
    """Call this before ONNX Runtime is imported: it reads the variable once, then. Child processes inherit it."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
