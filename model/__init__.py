"""Networks, filters, mining, training and the tracker: tensors in, tensors out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ultracker.model.errors import InputError
    from ultracker.model.tracker import MultiTracker, Tracker
    from ultracker.model.weights import Weights
    from ultracker.runtime.engine import Result

__all__ = ["InputError", "MultiTracker", "Result", "Tracker", "Weights"]


def __getattr__(name: str) -> Any:
    # Lazy, so that reading settings or printing help does not wait for torch.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    homes = {"InputError": "model.errors", "Weights": "model.weights", "Result": "runtime.engine"}
    return getattr(import_module(f"ultracker.{homes.get(name, 'model.tracker')}"), name)
