"""The shape of the paper's network."""

from typing import TYPE_CHECKING

from ultracker.model.core.architecture import Architecture
from ultracker.model.core.settings import Channels

if TYPE_CHECKING:
    from ultracker.model.core.network import Network


class DCFNetSettings(Architecture):
    """The paper's network: two 3x3 convolutions and a response normalisation."""

    hidden_channels: Channels = 32
    channels: Channels = 32

    def build(self) -> Network:
        from ultracker.model.methods.paper.network import DCFNet

        return DCFNet(self.hidden_channels, self.channels)
