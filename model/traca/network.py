"""All of TRACA's weights as one feature network."""

from torch import Tensor, nn

from ultracker.model.networks import Network
from ultracker.model.traca.autoencoder import AutoEncoder
from ultracker.model.traca.backbone import STRIDES, WIDTHS, Backbone
from ultracker.model.traca.config import TracaNetSettings
from ultracker.model.traca.contexts import ContextNet


class TracaNet(Network):
    """Its features are the backbone's. Compressing them is left to each target's own expert."""

    def __init__(self, settings: TracaNetSettings) -> None:
        super().__init__()
        self.settings = settings
        self.stride, self.channels = STRIDES[settings.layer], WIDTHS[settings.layer]
        self.backbone = Backbone()
        self.experts = nn.ModuleList(AutoEncoder(settings) for _ in range(settings.experts))
        self.context = ContextNet(settings.experts)

    def forward(self, crops: Tensor) -> Tensor:
        features: Tensor = self.backbone(crops, self.settings.layer)
        return features

    def choose(self, features: Tensor) -> Tensor:
        """The (N,) experts for (N, C, h, w) features."""
        logits: Tensor = self.context(self.backbone.describe(features, self.settings.layer))
        return logits.argmax(1)

    def feature_bytes(self, pixels: int) -> int:
        return 4 * WIDTHS[0] * (pixels // 2) ** 2  # the stem's output, before pooling
