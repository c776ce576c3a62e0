"""DCFNet, the paper's feature network."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ultracker.model.core import kernels
from ultracker.model.core.devices import has_bfloat16
from ultracker.model.core.network import Network, randomised


class DCFNet(Network):
    """Convolution, ReLU, convolution, and response normalisation over five channels."""

    stride = 1
    neighbours: Tensor

    def __init__(self, hidden_channels: int, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.conv1 = nn.Conv2d(3, hidden_channels, 3, padding=1)
        self.conv2 = nn.Conv2d(hidden_channels, channels, 3, padding=1)
        index = torch.arange(channels)
        neighbours = ((index[:, None] - index).abs() <= 2) * (1e-4 / 5)
        self.register_buffer("neighbours", neighbours, persistent=False)

    def forward(self, crops: Tensor) -> Tensor:
        features = self.conv2(self.conv1(self.centred(crops)).relu_())
        neighbours = self.neighbours.to(features.dtype)[..., None, None]
        if not features.requires_grad:
            return _gains(features, neighbours)[1].mul_(features)
        return ResponseNorm.apply(features, neighbours)  # type: ignore[no-any-return]

    def forward_half(self, crops: Tensor) -> Tensor:
        trial = _training_trial if self.training else _tracking_trial
        if self.conv2.weight.shape == (32, 32, 3, 3) and kernels.works(trial, crops.device):
            return self._fused(crops)
        with torch.autocast(
            "cpu", torch.bfloat16, enabled=has_bfloat16() and not torch.onnx.is_in_onnx_export()
        ):
            return super().forward_half(crops)

    def _fused(self, crops: Tensor) -> Tensor:
        """From Triton. Gradients would underflow float16."""
        from ultracker.model.core.kernels.dcfnet import Features

        dtype = torch.bfloat16 if self.training else torch.float16
        inputs = crops.permute(0, 2, 3, 1), self.mean, self.neighbours, dtype
        features: Tensor = Features.apply(*inputs, *self.parameters())
        return features.permute(0, 3, 1, 2)


def _tracking_trial(device: torch.device) -> kernels.Comparison:
    network = randomised(lambda: DCFNet(32, 32), 0).to(device).eval().requires_grad_(False)
    crops = 255 * kernels.noise(device, 2, 17, 17, 3).permute(0, 3, 1, 2)
    return [(network._fused(crops), network(crops))]


def _training_trial(device: torch.device) -> kernels.Comparison:
    network = randomised(lambda: DCFNet(32, 32), 0).to(device)
    crops = 255 * kernels.noise(device, 2, 17, 17, 3).permute(0, 3, 1, 2)
    return kernels.with_gradients(network._fused(crops), network(crops), list(network.parameters()))


def _gains(features: Tensor, neighbours: Tensor) -> tuple[Tensor, Tensor]:
    """Each feature's neighbourhood's energy to the powers of -0.5 and -0.75."""
    ones = neighbours.new_ones(len(neighbours))
    root = functional.conv2d(features * features, neighbours, ones).rsqrt_()
    return root, root.sqrt().mul_(root)


class ResponseNorm(torch.autograd.Function):
    """`LocalResponseNorm` with a power of 0.75 as a banded 1x1 convolution.

    Its time goes to passes over memory, and this gradient takes half as many as autograd's.
    """

    @staticmethod
    def forward(ctx: Any, features: Tensor, neighbours: Tensor) -> Tensor:
        root, gain = _gains(features, neighbours)
        ctx.save_for_backward(features, neighbours, root, gain)
        return gain * features

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        features, neighbours, root, gain = ctx.saved_tensors
        direct = gain * gradient
        shared = functional.conv2d((direct * features).mul_(root).mul_(root), neighbours)
        return direct.addcmul_(features, shared, value=-1.5), None
