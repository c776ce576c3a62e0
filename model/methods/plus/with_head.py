"""The feature network of `plus` and its box head, as one set of weights."""

from ultracker.model.methods.plus.network import CompactNet
from ultracker.model.tracking.head import BoxHead


class PlusNet(CompactNet):
    def __init__(self, first: int, hidden: int, channels: int, head: BoxHead) -> None:
        super().__init__(first, hidden, channels)
        self.head = head
