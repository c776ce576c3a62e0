"""Training's state between rounds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Self

from torch import Tensor

from ultracker.model.core.architecture import Architecture
from ultracker.model.core.network import Network, randomised, with_weights
from ultracker.model.core.tensor_files import read_tensors, write_tensors

_OPTIMISER = "optimiser/"


@dataclass(frozen=True)
class Checkpoint:
    """A network's tensors, and its optimiser's under the names `PARAMETER_INDEX/SLOT`."""

    architecture: Architecture
    tensors: Mapping[str, Tensor]
    optimiser: Mapping[str, Tensor] = field(default_factory=dict)

    @classmethod
    def initial(cls, architecture: Architecture, seed: int) -> Self:
        """Random weights drawn from `seed`."""
        return cls(architecture, randomised(architecture.build, seed).state_dict())

    @classmethod
    def load(cls, path: str | PathLike[str], architecture: Architecture) -> Self:
        tensors = read_tensors(path, "checkpoint")[1]
        optimiser = {
            name.removeprefix(_OPTIMISER): tensors.pop(name)
            for name in list(tensors)
            if name.startswith(_OPTIMISER)
        }
        return cls(architecture, tensors, optimiser)

    def save(self, path: str | PathLike[str]) -> None:
        optimiser = {_OPTIMISER + name: value for name, value in self.optimiser.items()}
        header = {"architecture": self.architecture.tree()}
        write_tensors(path, "checkpoint", header, {**self.tensors, **optimiser})

    def network(self) -> Network:
        """A new copy of the network, on the CPU."""
        return with_weights(self.architecture.build, self.tensors)
