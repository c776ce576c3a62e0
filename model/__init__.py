"""Networks, filters, mining, training and the tracker: tensors in, tensors out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ultracker.model.errors import InputError
    from ultracker.model.tracker import MultiTracker, Result, Tracker
    from ultracker.model.weights import Weights

__all__ = ["InputError", "MultiTracker", "Result", "Tracker", "Weights"]


def __getattr__(name: str) -> Any:
    # Lazy, so that reading settings or printing help does not wait for torch.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"InputError": "errors", "Weights": "weights"}.get(name, "tracker")
    return getattr(import_module(f"{__name__}.{module}"), name)
