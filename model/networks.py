"""Feature networks: (N, 3, H, W) RGB crops from 0 to 255 in, (N, C, h, w) features out."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from ultracker.model import kernels
from ultracker.model.config import CompactNetSettings, DCFNetSettings, NetworkSettings
from ultracker.model.devices import has_bfloat16

MEAN_COLOUR = (123.0, 117.0, 104.0)

Module = TypeVar("Module", bound=nn.Module)


class Network(nn.Module):
    """What every feature network tells the code around it."""

    stride: int
    """Pixels of a crop for each cell of its features."""
    channels: int
    mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(MEAN_COLOUR), persistent=False)

    def quickly(self, crops: Tensor) -> Tensor:
        """The features, in half precision if that is much faster on their device."""
        features: Tensor = self(crops)
        return features

    def centred(self, crops: Tensor) -> Tensor:
        """Crops less the mean colour, which is spelt out so that a CPU vectorises along rows."""
        return crops - self.mean.repeat(1, crops.shape[-1], 1).permute(2, 0, 1)

    def feature_bytes(self, pixels: int) -> int:
        """The size of one crop's largest tensor, roughly."""
        return 4 * pixels**2 * self.channels // self.stride**2


class DCFNet(Network):
    """Convolution, ReLU, convolution, and response normalisation over five channels."""

    stride = 1
    neighbours: Tensor

    def __init__(self, settings: DCFNetSettings) -> None:
        super().__init__()
        self.channels = settings.channels
        self.conv1 = nn.Conv2d(3, settings.hidden_channels, 3, padding=1)
        self.conv2 = nn.Conv2d(settings.hidden_channels, settings.channels, 3, padding=1)
        index = torch.arange(settings.channels)
        neighbours = ((index[:, None] - index).abs() <= 2) * (1e-4 / 5)
        self.register_buffer("neighbours", neighbours, persistent=False)

    def forward(self, crops: Tensor) -> Tensor:
        features = self.conv2(self.conv1(self.centred(crops)).relu_())
        neighbours = self.neighbours.to(features.dtype)[..., None, None]
        return ResponseNorm.apply(features, neighbours)  # type: ignore[no-untyped-call,no-any-return]

    def quickly(self, crops: Tensor) -> Tensor:
        if kernels.usable(crops.device) and self.conv2.weight.shape == (32, 32, 3, 3):
            return self._fused(crops)
        with torch.autocast("cpu", enabled=has_bfloat16()):
            return super().quickly(crops)

    def _fused(self, crops: Tensor) -> Tensor:
        """From Triton. Gradients would underflow float16."""
        from ultracker.model.kernels.dcfnet import Features

        dtype = torch.bfloat16 if self.training else torch.float16
        inputs = crops.permute(0, 2, 3, 1), self.mean, self.neighbours, dtype
        features: Tensor = Features.apply(*inputs, *self.parameters())  # type: ignore[no-untyped-call]
        return features.permute(0, 3, 1, 2)


class ResponseNorm(torch.autograd.Function):
    """`LocalResponseNorm` with a power of 0.75 as a banded 1x1 convolution.

    Its time goes to passes over memory, and this gradient takes half as many as autograd's.
    """

    @staticmethod
    def forward(ctx: Any, features: Tensor, neighbours: Tensor) -> Tensor:
        ones = neighbours.new_ones(len(neighbours))
        root = functional.conv2d(features * features, neighbours, ones).rsqrt_()
        gain = root.sqrt().mul_(root)
        if not ctx.needs_input_grad[0]:
            return gain.mul_(features)
        ctx.save_for_backward(features, neighbours, root, gain)
        return gain * features

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        features, neighbours, root, gain = ctx.saved_tensors
        direct = gain * gradient
        shared = functional.conv2d((direct * features).mul_(root).mul_(root), neighbours)
        return direct.addcmul_(features, shared, value=-1.5), None


class CompactNet(Network):
    """Two halving convolutions, two more at a quarter of the size, and a soft normalisation."""

    stride = 4

    def __init__(self, settings: CompactNetSettings) -> None:
        super().__init__()
        self.channels = settings.channels
        first, hidden = settings.first_channels, settings.hidden_channels
        self.conv1 = nn.Conv2d(3, first, 4, stride=2, padding=1)
        self.conv2 = nn.Conv2d(first, hidden, 4, stride=2, padding=1)
        self.conv3 = nn.Conv2d(hidden, hidden, 3, padding=1)
        self.conv4 = nn.Conv2d(hidden, settings.channels, 1)

    def forward(self, crops: Tensor) -> Tensor:
        features = self.centred(crops).mul_(1 / 50)
        for conv in (self.conv1, self.conv2, self.conv3):
            features = functional.relu_(conv(features))
        features = self.conv4(features)
        # Strong cells are evened out and faint ones stay faint; the crop's mean square is 1.
        power = features.square().mean(1, keepdim=True)
        overall = (power / (power + 1)).mean((2, 3), keepdim=True) + 1e-6
        return torch.mul(features, torch.rsqrt((power + 1) * overall))


def build_network(settings: NetworkSettings, seed: int = 0) -> Network:
    """A network with He's random weights, drawn from `seed` alone."""
    from ultracker.model.traca.network import TracaNet  # which builds on this module

    kinds: dict[str, Callable[[Any], Network]] = {
        "dcfnet": DCFNet,
        "compact": CompactNet,
        "traca": TracaNet,
    }
    return randomised(lambda: kinds[settings.kind](settings), seed)


def randomised(build: Callable[[], Module], seed: int) -> Module:
    """What `build` returns, channels last, with He's random weights drawn from `seed` alone."""
    with torch.random.fork_rng(devices=[]):  # leaves the caller's random state alone
        network = build()
    generator = torch.Generator().manual_seed(seed)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, generator=generator)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]
