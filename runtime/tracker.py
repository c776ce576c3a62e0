"""Trackers that run an exported graph."""

from os import PathLike
from pathlib import Path
from typing import Self

from ultracker.runtime.errors import InputError
from ultracker.runtime.graph_engine import BUNDLED_GRAPH, GraphEngine
from ultracker.runtime.targets import ManyTargets, OneTarget


class _FromGraph:
    @classmethod
    def load(cls, path: str | PathLike[str] | None = None) -> Self:
        """A tracker with no target yet.

        Args:
            path: A file from `ultracker export FILE.onnx --whole`. By default, the bundled one.
        """
        file = BUNDLED_GRAPH if path is None else Path(path)
        if not file.is_file():
            raise InputError(f"There is no tracker file at {file}.")
        return cls(GraphEngine(file.read_bytes(), file))  # type: ignore[call-arg]


class Tracker(_FromGraph, OneTarget):
    """Tracks one target.

    >>> tracker = Tracker.load()
    >>> tracker.init(first_frame, (x, y, w, h))
    >>> tracker.update(next_frame).box
    """


class MultiTracker(_FromGraph, ManyTargets):
    """Tracks several targets at once, which may come and go."""
