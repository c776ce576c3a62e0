"""The settings from which a network is built."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from ultracker.model.core.settings import Settings

if TYPE_CHECKING:
    from ultracker.model.core.network import Network


class Architecture(Settings):
    """A network's shape. The module that defines one enters the keys of the stages that run it."""

    def features(self) -> Architecture:
        """The part that rounds of mining and training learn."""
        return self

    @abstractmethod
    def build(self) -> Network:
        """The network, with any weights. Importing it in here keeps cached runs clear of torch."""
