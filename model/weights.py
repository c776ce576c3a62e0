"""A trained tracker as one file: method, network, tracker settings and provenance."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, Self

from torch import Tensor

from ultracker.model.bundled import BUNDLED
from ultracker.model.core.architecture import Architecture
from ultracker.model.core.network import Network, randomised, with_weights
from ultracker.model.core.tensor_files import as_bytes, read_tensors, write_tensors
from ultracker.model.errors import InputError
from ultracker.model.headers import read_description
from ultracker.model.methods.method import Method
from ultracker.model.methods.paper import dcfnet_layout
from ultracker.model.methods.paper.architecture import DCFNetSettings
from ultracker.model.methods.table import find_method
from ultracker.model.tracking.settings import PlainTrackerSettings, TrackerSettings


@dataclass(frozen=True)
class Weights:
    """All that a tracker needs."""

    method: Method
    architecture: Architecture
    tracker: TrackerSettings
    tensors: Mapping[str, Tensor]
    provenance: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, path: str | PathLike[str] | None = None) -> Self:
        """Read a weights file of any released version.

        Args:
            path: A file from `ultracker train` or `export`. By default, the bundled one.
        """
        path = BUNDLED if path is None else path
        (method, header), tensors = read_description(path), read_tensors(path, "weights")[1]
        try:
            architecture = method.recipe().network.model_validate(header["architecture"])
            tracker = method.recipe().tracker.model_validate(header["tracker"])
            weights = cls(method, architecture, tracker, tensors, header["provenance"])
            weights.network()
        except (KeyError, TypeError, AttributeError, ValueError, RuntimeError) as error:
            raise InputError(f"{path} does not describe a usable tracker: {error}") from None
        return weights

    @classmethod
    def untrained(cls, name: str, changes: Mapping[str, Any] | None = None) -> Self:
        """A method's tracker with random weights.

        Args:
            name: The method, as `--recipe` names it.
            changes: Settings of its recipe to change, as `--set` takes them.
        """
        method = find_method(name)
        recipe = method.recipe().override(changes or {})
        tensors = randomised(recipe.network.build, 0).state_dict()
        return cls(method, recipe.network, recipe.tracker, tensors)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the weights to `path`, as safetensors."""
        write_tensors(
            path, "weights", self._header() | {"provenance": dict(self.provenance)}, self.tensors
        )

    def identity(self) -> bytes:
        """Equal for weights that track alike, whatever their provenance."""
        return as_bytes("weights", self._header(), self.tensors)

    def _header(self) -> dict[str, Any]:
        architecture, tracker = self.architecture.tree(), self.tracker.tree()
        return {"method": self.method.name, "architecture": architecture, "tracker": tracker}

    def with_settings(self, changes: Mapping[str, Any]) -> Self:
        """A copy whose tracker has `changes`, such as `{"lost_below": 0.4}`."""
        return replace(self, tracker=self.tracker.override(changes))

    def network(self) -> Network:
        """A new copy of the network, on the CPU, ready for inference."""
        return with_weights(self.architecture.build, self.tensors)

    def tensors_for(self, architecture: Architecture) -> Mapping[str, Tensor]:
        """The tensors, to go on training as `architecture`."""
        if architecture not in (self.architecture, self.architecture.features()):
            raise InputError(
                f"The initial weights have the network {self.architecture!r}, "
                f"but the recipe trains {architecture!r}."
            )
        return {name: self.tensors[name] for name in randomised(architecture.build, 0).state_dict()}

    @classmethod
    def from_dcfnet(cls, arrays: Mapping[str, Any]) -> Self:
        """The paper's tracker with a DCFNet's two convolutions.

        Args:
            arrays: Under DCFNet_pytorch's names (`feature.0.weight`, for BGR input), or as
                `conv1_weight`, `conv1_bias`, `conv2_weight` and `conv2_bias` (for RGB input).
        """
        tensors = dcfnet_layout.from_layout(arrays)
        architecture = DCFNetSettings(
            hidden_channels=tensors["conv1.bias"].numel(), channels=tensors["conv2.bias"].numel()
        )
        source = {"source": "DCFNet weights"}
        return cls(find_method("paper"), architecture, PlainTrackerSettings(), tensors, source)

    def to_dcfnet(self) -> dict[str, Tensor]:
        """A state dict for DCFNet_pytorch's `DCFNet`, which reads BGR."""
        if self.architecture != DCFNetSettings():
            raise InputError(
                "DCFNet_pytorch has the `paper` recipe's network, with 32 channels a layer; "
                f"these weights have {self.architecture!r}."
            )
        return dcfnet_layout.to_layout(self.tensors)
