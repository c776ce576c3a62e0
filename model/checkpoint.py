"""Training's state between rounds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Self

from torch import Tensor

from ultracker.model.config import NetworkSettings, TrackerSettings
from ultracker.model.errors import InputError
from ultracker.model.networks import Network, build_network
from ultracker.model.tensor_files import read_tensors, write_tensors
from ultracker.model.weights import Weights, parse_architecture

_OPTIMISER = "optimiser/"


@dataclass(frozen=True)
class Checkpoint:
    """A network's tensors, and its optimiser's under the names `PARAMETER_INDEX/SLOT`."""

    architecture: NetworkSettings
    tensors: Mapping[str, Tensor]
    optimiser: Mapping[str, Tensor] = field(default_factory=dict)

    @classmethod
    def initial(
        cls, architecture: NetworkSettings, seed: int, weights: Weights | None = None
    ) -> Self:
        """Random weights drawn from `seed`, or the given ones."""
        if weights is None:
            return cls(architecture, build_network(architecture, seed).state_dict())
        if weights.architecture != architecture:
            raise InputError(
                f"The initial weights have the network ({weights.architecture}), "
                f"but the recipe trains ({architecture})."
            )
        return cls(architecture, weights.tensors)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        header, tensors = read_tensors(path, "checkpoint")
        optimiser = {
            name.removeprefix(_OPTIMISER): tensors.pop(name)
            for name in list(tensors)
            if name.startswith(_OPTIMISER)
        }
        return cls(parse_architecture(header["architecture"]), tensors, optimiser)

    def save(self, path: str | PathLike[str]) -> None:
        optimiser = {_OPTIMISER + name: value for name, value in self.optimiser.items()}
        header = {"architecture": self.architecture.model_dump(mode="json")}
        write_tensors(path, "checkpoint", header, {**self.tensors, **optimiser})

    def network(self) -> Network:
        """A new copy of the network, on the CPU."""
        return self.export(TrackerSettings(), {}).network()

    def export(self, tracker: TrackerSettings, provenance: Mapping[str, Any]) -> Weights:
        return Weights(self.architecture, tracker, self.tensors, provenance)
