"""A method: the one object that the flows, the weights file and the trackers ask."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ultracker.model.errors import InputError
from ultracker.model.methods.recipe import Recipe

if TYPE_CHECKING:
    import torch

    from ultracker.model.core.network import Network
    from ultracker.model.tracking.loop import Loop

EFFORTS = ("smoke", "standard", "full")


@dataclass(frozen=True)
class Variant:
    """A row of an ablation."""

    changes: Mapping[str, Any]
    published: str = ""
    """The authors' AUC."""


class Method(ABC):
    """A way to learn a tracker from a film, and to track with it."""

    name: str
    efforts: Mapping[str, Recipe]
    """Its recipe at each of `EFFORTS`."""
    stages: tuple[str, ...]
    """Those between `proposals` and `export`, in order."""
    flow: str
    """The module of `ultracker.flows` whose `learn` chains those stages."""
    variants: Mapping[str, Variant]
    published_on: str
    """The benchmark of the variants' published figures."""
    fine_tuning: Mapping[str, Any] = {}
    """Changes to its recipes when training starts from given weights. The user's come after."""
    without_bfloat16: Mapping[str, float] = {}
    """How many times its `seconds` a stage takes on a CPU that cannot multiply in bfloat16."""
    exports = False
    """Whether its loop can be traced as one ONNX graph."""
    study: str | None = None
    """The module of `ultracker.flows` whose `compare` adds a table to its ablations."""

    def recipe(self, effort: str = "standard") -> Recipe:
        """The method's settings at one effort."""
        if effort not in self.efforts:
            raise InputError(f"There is no effort {effort!r}: choose from {', '.join(EFFORTS)}.")
        return self.efforts[effort]

    @abstractmethod
    def loop(self, network: Network, settings: Any, device: torch.device) -> Loop[Any]:
        """The tracking loop, given settings of the class of its recipes' `tracker`."""

    @abstractmethod
    def seconds(self, recipe: Any, *, shots: int, device: str) -> dict[str, float]:
        """Roughly how long each stage takes in all, on one core (`cpu`) or a GPU (`cuda`)."""

    def backbone(self, recipe: Any) -> str | None:
        """The pretrained model that it builds on, if any."""
        return None

    def is_faster_as_graph(self) -> bool:
        """Whether its tracker should run in onnxruntime on this CPU, and not in torch."""
        return self.exports
