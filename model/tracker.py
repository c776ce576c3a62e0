"""The trackers that users call, for any weights and on any device."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from ultracker.model.engines import Device, engine_for_file, engine_for_weights
from ultracker.runtime.targets import ManyTargets, OneTarget

if TYPE_CHECKING:
    from ultracker.model.weights import Weights


class _FromWeights:
    # Quoted, so that `inspect.signature` works without importing torch for `Weights`.
    def __init__(self, weights: "Weights", *, device: Device = None, eager: bool = False) -> None:  # noqa: UP037
        """A tracker with no target yet.

        Args:
            weights: The network and the tracker's settings.
            device: `cpu`, `cuda` or `cuda:N`. By default, CUDA where it works.
            eager: On a CPU, run the loop in torch, where a debugger can follow it, not as a graph.
        """
        super().__init__(engine_for_weights(weights, device, eager=eager))  # type: ignore[call-arg]

    @classmethod
    def load(
        cls,
        path: str | PathLike[str] | None = None,
        *,
        device: Device = None,
        settings: Mapping[str, Any] | None = None,
        eager: bool = False,
    ) -> Self:
        """A tracker from a weights file.

        Args:
            path: A file from `ultracker train`. By default, the bundled one.
            device: `cpu`, `cuda` or `cuda:N`. By default, CUDA where it works.
            settings: Changes to the tracker's settings, such as `{"lost_below": 0.4}`.
            eager: On a CPU, run the loop in torch, where a debugger can follow it, not as a graph.
        """
        tracker, engine = (
            cls.__new__(cls),
            engine_for_file(path, settings or {}, device, eager=eager),
        )
        super(_FromWeights, tracker).__init__(engine)  # type: ignore[call-arg]
        return tracker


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
        from ultracker.model.core.devices import THREAD_BYTES, threads_for

        return threads_for(targets * THREAD_BYTES)
