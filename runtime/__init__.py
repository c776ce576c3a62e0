"""Runs an exported tracker with NumPy and onnxruntime alone."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ultracker.runtime.engine import Result
    from ultracker.runtime.errors import InputError
    from ultracker.runtime.tracker import MultiTracker, Tracker

__all__ = ["InputError", "MultiTracker", "Result", "Tracker"]

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when onnxruntime is imported


def __getattr__(name: str) -> Any:
    # Lazy, so that a command which only needs `InputError` does not wait for onnxruntime.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"InputError": "errors", "Result": "engine"}.get(name, "tracker")
    return getattr(import_module(f"{__name__}.{module}"), name)
