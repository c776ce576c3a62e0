"""The feature network of `plus`."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ultracker.model.core.network import Network


class CompactNet(Network):
    """Two halving convolutions, two more at a quarter of the size, and a soft normalisation."""

    stride = 4

    def __init__(self, first: int, hidden: int, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.conv1 = nn.Conv2d(3, first, 4, stride=2, padding=1)
        self.conv2 = nn.Conv2d(first, hidden, 4, stride=2, padding=1)
        self.conv3 = nn.Conv2d(hidden, hidden, 3, padding=1)
        self.conv4 = nn.Conv2d(hidden, channels, 1)

    def forward(self, crops: Tensor) -> Tensor:
        features = self.centred(crops).mul_(1 / 50)
        for conv in (self.conv1, self.conv2, self.conv3):
            features = functional.relu_(conv(features))
        features = self.conv4(features)
        # Strong cells are evened out and faint ones stay faint; the crop's mean square is 1.
        power = features.square().mean(1, keepdim=True)
        overall = (power / (power + 1)).mean((2, 3), keepdim=True) + 1e-6
        return torch.mul(features, torch.rsqrt((power + 1) * overall))
