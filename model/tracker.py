"""The trackers that users call, for any weights and on any device."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from os import PathLike
from typing import Any, Self

import torch

from ultracker.model.core.devices import THREAD_BYTES, pick_device, threads_for
from ultracker.model.torch_engine import TorchEngine
from ultracker.model.weights import Weights
from ultracker.runtime.targets import ManyTargets, OneTarget


class _FromWeights:
    def __init__(self, weights: Weights, *, device: str | torch.device | None = None) -> None:
        """A tracker with no target yet.

        Args:
            weights: The network and the tracker's settings.
            device: `cpu`, `cuda` or `cuda:N`. By default, CUDA where it works.
        """
        super().__init__(TorchEngine(weights, pick_device(device)))  # type: ignore[call-arg]

    @classmethod
    def load(
        cls,
        path: str | PathLike[str] | None = None,
        *,
        device: str | torch.device | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Self:
        """A tracker from a weights file.

        Args:
            path: A file from `ultracker train`. By default, the bundled one.
            device: `cpu`, `cuda` or `cuda:N`. By default, CUDA where it works.
            settings: Changes to the tracker's settings, such as `{"lost_below": 0.4}`.
        """
        return cls(Weights.load(path).with_settings(settings or {}), device=device)


class Tracker(_FromWeights, OneTarget):
    """Tracks one target.

    >>> tracker = Tracker.load()
    >>> tracker.init(first_frame, (x, y, w, h))
    >>> tracker.update(next_frame).box
    """


class MultiTracker(_FromWeights, ManyTargets):
    """Tracks several targets at once, which may come and go."""

    def fitted_threads(self, targets: int) -> AbstractContextManager[None]:
        """A context in which the caller's own torch code is held to the tracker's threads.

        Args:
            targets: How many are tracked. The tracker itself fits its threads at every call.
        """
        return threads_for(targets * THREAD_BYTES)
