"""A trained tracker as one file: network, tracker settings and provenance."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

import torch
from pydantic import TypeAdapter
from torch import Tensor

from ultracker.model.config import DCFNetSettings, NetworkSettings, TrackerSettings
from ultracker.model.errors import InputError
from ultracker.model.networks import Network, build_network
from ultracker.model.tensor_files import read_tensors, write_tensors

BUNDLED = Path(__file__).with_name("bundled.safetensors")

_DCFNET_NAMES = {
    "conv1.weight": "0.weight",
    "conv1.bias": "0.bias",
    "conv2.weight": "2.weight",
    "conv2.bias": "2.bias",
}


@dataclass(frozen=True)
class Weights:
    """All that a tracker needs."""

    architecture: NetworkSettings
    tracker: TrackerSettings
    tensors: Mapping[str, Tensor]
    provenance: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, path: str | PathLike[str] | None = None) -> Self:
        """The weights at `path`, or the bundled ones."""
        header, tensors = read_tensors(BUNDLED if path is None else path, "weights")
        try:
            architecture = parse_architecture(header["architecture"])
            tracker = TrackerSettings.model_validate(header["tracker"])
            weights = cls(architecture, tracker, tensors, header["provenance"])
            weights.network()
        except (KeyError, ValueError, RuntimeError) as error:
            raise InputError(f"{path} does not describe a usable tracker: {error}") from None
        return weights

    def save(self, path: str | PathLike[str]) -> None:
        header = {
            "architecture": self.architecture.model_dump(mode="json"),
            "tracker": self.tracker.model_dump(mode="json"),
            "provenance": dict(self.provenance),
        }
        write_tensors(path, "weights", header, self.tensors)

    def network(self) -> Network:
        """A new copy of the feature network, on the CPU, ready for inference."""
        if not all(value.isfinite().all() for value in self.tensors.values()):
            raise InputError("The weights hold values that are not finite.")
        network = build_network(self.architecture)
        network.load_state_dict(self.tensors)
        return network.eval().requires_grad_(False)

    @classmethod
    def from_dcfnet(cls, arrays: Mapping[str, Any]) -> Self:
        """The paper's tracker with a DCFNet's two convolutions.

        Takes DCFNet_pytorch's names (`feature.0.weight`, for BGR input), or `conv1_weight`,
        `conv1_bias`, `conv2_weight` and `conv2_bias` (for RGB input).
        """
        given = {name.rpartition("feature.")[2]: arrays[name] for name in arrays}
        names = {ours: ours.replace(".", "_") for ours in _DCFNET_NAMES}
        is_bgr = names["conv1.weight"] not in given
        if is_bgr:
            names = _DCFNET_NAMES
        if missing := [name for name in names.values() if name not in given]:
            raise InputError(f"These are not a DCFNet's weights: {', '.join(missing)} missing.")
        tensors = {ours: torch.as_tensor(given[name]).float() for ours, name in names.items()}
        if is_bgr:
            tensors["conv1.weight"] = tensors["conv1.weight"].flip(1)
        architecture = DCFNetSettings(
            hidden_channels=tensors["conv1.bias"].numel(), channels=tensors["conv2.bias"].numel()
        )
        return cls(architecture, TrackerSettings(), tensors, {"source": "DCFNet weights"})

    def to_dcfnet(self) -> dict[str, Tensor]:
        """A state dict for DCFNet_pytorch's `DCFNet`, which reads BGR."""
        if self.architecture != DCFNetSettings():
            raise InputError(
                "DCFNet_pytorch has the `paper` recipe's network, with 32 channels a layer; "
                f"these weights have {self.architecture}."
            )
        tensors = {**self.tensors, "conv1.weight": self.tensors["conv1.weight"].flip(1)}
        return {
            f"feature.{name}": tensors[ours].contiguous() for ours, name in _DCFNET_NAMES.items()
        }


def parse_architecture(tree: Any) -> NetworkSettings:
    """Network settings of any kind, from a file's header."""
    return TypeAdapter(NetworkSettings).validate_python(tree)
