"""The shape of the network of `plus`."""

from typing import TYPE_CHECKING

from ultracker.model.core.architecture import Architecture
from ultracker.model.core.settings import Channels

if TYPE_CHECKING:
    from ultracker.model.core.network import Network


class CompactNetSettings(Architecture):
    """A network that shrinks its input four times before it spends much on it."""

    first_channels: Channels = 16
    hidden_channels: Channels = 32
    channels: Channels = 32

    def build(self) -> Network:
        from ultracker.model.methods.plus.network import CompactNet

        return CompactNet(self.first_channels, self.hidden_channels, self.channels)
