"""What every feature network has in common."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from ultracker.model.errors import InputError

MEAN_COLOUR = (123.0, 117.0, 104.0)


class Network(nn.Module):
    """From (N, 3, H, W) RGB crops from 0 to 255, to (N, C, h, w) features."""

    stride: int
    """Pixels of a crop for each cell of its features."""
    channels: int
    mean: Tensor
    __call__: Callable[..., Tensor]

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(MEAN_COLOUR), persistent=False)

    def forward_half(self, crops: Tensor) -> Tensor:
        """The features, in half precision if that is much faster on their device."""
        return self(crops)

    def centred(self, crops: Tensor) -> Tensor:
        """Crops less the mean colour, which is spelt out so that a CPU vectorises along rows."""
        return crops - self.mean.repeat(1, crops.shape[-1], 1).permute(2, 0, 1)

    def feature_bytes(self, pixels: int) -> int:
        """The size of one crop's largest tensor, roughly."""
        return 4 * pixels**2 * self.channels // self.stride**2


def randomised[Module: nn.Module](build: Callable[[], Module], seed: int) -> Module:
    """What `build` returns, channels last, with He's random weights drawn from `seed` alone."""
    with torch.random.fork_rng(devices=[]):  # leaves the caller's random state alone
        network = build()
    generator = torch.Generator().manual_seed(seed)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, generator=generator)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
    return network.to(memory_format=torch.channels_last)


def with_weights[Module: nn.Module](
    build: Callable[[], Module], tensors: Mapping[str, Tensor]
) -> Module:
    """What `build` returns, on the CPU and ready for inference, with `tensors` as its state."""
    if not all(value.isfinite().all() for value in tensors.values()):
        raise InputError("The weights hold values that are not finite.")
    with torch.device("meta"):  # shapes alone, so that a false header takes no memory
        wanted = {name: value.shape for name, value in build().state_dict().items()}
    for name in sorted({*wanted, *tensors}):
        if name not in tensors or tensors[name].shape != wanted.get(name):
            raise InputError(f"The tensor {name} does not fit the network that is described.")
    network = randomised(build, 0)
    network.load_state_dict(tensors)
    return network.eval().requires_grad_(False)
