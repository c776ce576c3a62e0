"""Each target's own encoder: an expert adapted to its first frame, less the background channels."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ultracker.model.core.view import View
from ultracker.model.methods.traca.adaptation import adapt, seven_samples, target_channels
from ultracker.model.methods.traca.autoencoder import AutoEncoder
from ultracker.model.methods.traca.network import TracaNet
from ultracker.model.methods.traca.tracker_settings import TracaFilterSettings
from ultracker.model.tracking.state import map_state


class Convolutions(NamedTuple):
    """The two layers of each target's encoder."""

    kernel1: Tensor
    bias1: Tensor
    kernel2: Tensor
    bias2: Tensor

    def encode(self, maps: Tensor) -> Tensor:
        """(N, K, C, h, w) maps to their codes. A target is one group of a grouped convolution."""
        count = len(maps)
        maps = maps.transpose(0, 1).flatten(1, 2)
        for kernel, bias in ((self.kernel1, self.bias1), (self.kernel2, self.bias2)):
            layer = kernel.flatten(0, 1), bias.flatten()
            maps = functional.conv2d(maps, *layer, padding=1, groups=count).relu_()
        codes: Tensor = maps.unflatten(1, (count, -1)).transpose(0, 1)
        return codes


class Selection(NamedTuple):
    """Without compression, a target keeps some of the backbone's own channels."""

    channels: Tensor

    def encode(self, maps: Tensor) -> Tensor:
        return maps.take_along_dim(self.channels[:, None, :, None, None], 2)


EncoderState = Convolutions | Selection


class Encoder:
    def __init__(self, settings: TracaFilterSettings, view: View) -> None:
        assert isinstance(view.network, TracaNet)
        self.settings, self.view, self.network = settings, view, view.network

    def start(self, crops: Tensor, extent: Tensor) -> EncoderState:
        """For targets that take up an (N, 2) extent of their (N, 3, S, S) crops."""
        each = (self._fit(*target) for target in zip(crops, extent, strict=True))
        return map_state(lambda *rows: torch.stack(rows), *each)

    def features(self, state: EncoderState, crops: Tensor) -> Tensor:
        """Of (N * K, 3, S, S) crops, K of each target."""
        maps = state.encode(self.network(crops).unflatten(0, (len(state[0]), -1))).flatten(0, 1)
        return _normalised(maps) if self.settings.normalise else maps

    def _fit(self, crop: Tensor, extent: Tensor) -> EncoderState:
        features, count = self.network(seven_samples(crop)), self.settings.kept_channels
        if not self.settings.compress:
            return Selection(target_channels(features[0], extent, count))
        expert = self.network.experts[int(self.network.choose(features[:1]))]
        assert isinstance(expert, AutoEncoder)
        coder = adapt(expert, features, self.view, self.settings)
        kept = target_channels(coder(features[:1])[1][0], extent, count)
        kernel2, bias2 = (each[kept] for each in coder.encode2.parameters())
        kernel1, bias1 = coder.encode1.parameters()
        return Convolutions(kernel1, bias1, kernel2, bias2)


def _normalised(maps: Tensor) -> Tensor:
    """(N, C, h, w) maps less their means, each cell scaled by its own power and the crop's."""
    maps = maps - maps.mean((2, 3), keepdim=True)
    power = maps.square().mean(1, keepdim=True)
    return maps * (power + 0.3 * power.mean((2, 3), keepdim=True) + 1e-6).rsqrt()
