"""The shape of TRACA's networks."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from ultracker.model.core.architecture import Architecture
from ultracker.model.core.settings import Channels

if TYPE_CHECKING:
    from ultracker.model.core.network import Network


class TracaNetSettings(Architecture):
    """A frozen backbone, expert auto-encoders on one of its layers, and a context network."""

    layer: Annotated[int, Field(ge=0, le=3)] = 1
    """The ResNet layer that is compressed; 0 is its stem."""
    hidden_channels: Channels = 48
    channels: Channels = 32
    experts: Annotated[int, Field(ge=1, le=100)] = 10

    def build(self) -> Network:
        from ultracker.model.methods.traca.network import TracaNet

        return TracaNet(self.layer, self.hidden_channels, self.channels, self.experts)
