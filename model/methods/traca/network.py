"""All of TRACA's weights as one feature network."""

from torch import Tensor, nn

from ultracker.model.core.network import Network
from ultracker.model.methods.traca.autoencoder import AutoEncoder
from ultracker.model.methods.traca.backbone import STRIDES, WIDTHS, Backbone
from ultracker.model.methods.traca.contexts import ContextNet


class TracaNet(Network):
    """Its features are the backbone's. Compressing them is left to each target's own expert."""

    def __init__(self, layer: int, hidden: int, channels: int, experts: int) -> None:
        super().__init__()
        self.layer = layer
        self.stride, self.channels = STRIDES[layer], WIDTHS[layer]
        self.backbone = Backbone()
        self.experts = nn.ModuleList(
            AutoEncoder(WIDTHS[layer], hidden, channels) for _ in range(experts)
        )
        self.context = ContextNet(experts)

    def forward(self, crops: Tensor) -> Tensor:
        features: Tensor = self.backbone(crops, self.layer)
        return features

    def choose(self, features: Tensor) -> Tensor:
        """The (N,) experts for (N, C, h, w) features."""
        logits: Tensor = self.context(self.backbone.describe(features, self.layer))
        return logits.argmax(1)

    def feature_bytes(self, pixels: int) -> int:
        return 4 * WIDTHS[0] * (pixels // 2) ** 2  # the stem's output, before pooling
