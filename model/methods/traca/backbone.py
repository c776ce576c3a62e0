"""ResNet-18, frozen, with its batch normalisation folded into the convolutions."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from ultracker.model.errors import InputError

WIDTHS = (64, 64, 128, 256, 512)
"""Channels after the stem (layer 0) and after each of the four layers."""
STRIDES = (4, 4, 8, 16, 32)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1)
        self.downsample = nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        return functional.relu_(self.conv2(self.conv1(maps).relu_()).add_(self.downsample(maps)))


class Backbone(nn.Module):
    """Takes (N, 3, H, W) RGB crops from 0 to 255."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name, value in {"mean": (123.7, 116.3, 103.5), "deviation": (58.4, 57.1, 57.4)}.items():
            self.register_buffer(name, torch.tensor(value)[:, None, None], persistent=False)
        self.conv1 = nn.Conv2d(3, WIDTHS[0], 7, 2, 3)
        self.layers = nn.ModuleList(
            nn.Sequential(_Block(WIDTHS[index], width), _Block(width, width))
            for index, width in enumerate(WIDTHS[1:])
        )
        self.requires_grad_(False)

    def forward(self, crops: Tensor, layer: int) -> Tensor:
        """The (N, WIDTHS[layer], h, w) features after `layer`."""
        maps = self.conv1((crops - self.mean) / self.deviation)
        return self._through(functional.max_pool2d(maps, 3, 2, 1).relu_(), 0, layer)

    def describe(self, features: Tensor, layer: int) -> Tensor:
        """From the features after `layer`, the last layer's (N, 512) means: what a crop shows."""
        return self._through(features, layer, len(self.layers)).mean((2, 3))

    def _through(self, maps: Tensor, start: int, stop: int) -> Tensor:
        for index in range(start, stop):
            maps = self.layers[index](maps)
        return maps


def read_backbone(path: Path) -> dict[str, Tensor]:
    """A `Backbone`'s tensors from a ResNet-18's safetensors file, with timm's names."""
    try:
        published = load_file(path)
    except (SafetensorError, OSError) as error:
        raise InputError(f"The backbone {path} is damaged, or not safetensors: {error}") from None
    folded = {}
    for name, module in Backbone().named_modules():
        if not isinstance(module, nn.Conv2d):
            continue
        conv, norm = published_names(name)
        try:
            kernel = published[f"{conv}.weight"].float()
            gain, bias, mean, variance = (
                published[f"{norm}.{part}"].float()
                for part in ("weight", "bias", "running_mean", "running_var")
            )
        except KeyError as missing:
            raise InputError(f"The backbone is not a ResNet-18: it has no {missing}.") from None
        if kernel.shape != module.weight.shape:
            raise InputError(f"The backbone is not a ResNet-18: {conv} is {list(kernel.shape)}.")
        scale = gain * (variance + 1e-5).rsqrt()
        folded[f"{name}.weight"] = kernel * scale[:, None, None, None]
        folded[f"{name}.bias"] = bias - mean * scale
    return folded


def published_names(name: str) -> tuple[str, str]:
    """What others call one of our convolutions, and the normalisation that follows it."""
    if name.startswith("layers."):
        _, index, rest = name.split(".", 2)
        name = f"layer{int(index) + 1}.{rest}"
    if name.endswith("downsample"):
        return f"{name}.0", f"{name}.1"
    return name, name.replace("conv", "bn")
