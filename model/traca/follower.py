"""What TRACA adds to the tracking loop: an encoder for each target, and a watch on occlusions."""

import torch
from torch import Tensor
from torch.nn import functional

from ultracker.model.config import TrackerSettings
from ultracker.model.filters import State
from ultracker.model.follower import Follower, Look
from ultracker.model.frames import Frames
from ultracker.model.networks import Network
from ultracker.model.traca.adaptation import adapt, seven_samples, target_channels
from ultracker.model.traca.autoencoder import AutoEncoder
from ultracker.model.traca.config import TracaFilterSettings
from ultracker.model.traca.filters import TracaFilter
from ultracker.model.traca.network import TracaNet

_SAVED = ("box", "template", "energy")  # what a watch remembers of the moment before the fall


class TracaFollower(Follower):
    def __init__(self, network: Network, settings: TrackerSettings, device: torch.device) -> None:
        super().__init__(network, settings, device)
        assert isinstance(network, TracaNet) and isinstance(settings.filter, TracaFilterSettings)
        self.network, self.rules = network, settings.filter
        self.filter = TracaFilter(self.rules, self.view)

    def start(self, frames: Frames, boxes: Tensor) -> State:
        state = super().start(frames, boxes)
        counters = {name: torch.zeros_like(state["confidence"]) for name in ("age", "usual")}
        return state | counters | {f"saved_{name}": state[name].clone() for name in _SAVED}

    def step(self, state: State, frames: Frames) -> State:
        """Locate and learn, unless the target is better seen where it went out of sight."""
        rule, watching = self.rules.occlusion, state["watch"] > 0
        found = self._search(state, frames)
        new = self.filter.learn(state, self._centred(found), found.visible)
        new["box"] = _where(found.visible, found.box, state["box"])
        peak, watch = found.peak * found.visible, state["watch"]
        # A GPU replays one fixed series of kernels, so it looks even when no one is watching.
        if rule.fall and (watching.is_cuda or watching.any()):
            saved = {name: state[f"saved_{name}"] for name in _SAVED}
            there = self._search(state | saved, frames, slice(self.unzoomed, self.unzoomed + 1))
            back = watching & there.visible & (there.peak > peak)
            saved["box"] = there.box
            new = {name: _where(back, saved[name], new[name]) for name in _SAVED}
            peak, watch = there.peak.where(back, peak), watch * ~back

        usual = peak.where(state["age"] == 0, state["usual"])
        fell = ~watching & (state["age"] >= rule.after_frames) & (peak < rule.fall * usual)
        new |= {f"saved_{n}": _where(fell, state[n], state[f"saved_{n}"]) for n in _SAVED}
        return (state | new) | {
            "confidence": (peak / usual.clamp(min=1e-3)).clamp(0, 1),
            "age": state["age"] + found.visible,
            "usual": usual.lerp(peak, self.rules.update_rate * found.visible),
            "watch": torch.where(fell, rule.watch_frames, (watch - 1).clamp(min=0)),
        }

    def _meet(self, state: State, crops: Tensor) -> State:
        rows = [self._encoder(*each) for each in zip(crops, state["extent"], strict=True)]
        return {name: torch.stack([row[name] for row in rows]) for name in rows[0]}

    def _look(self, state: State, crops: Tensor) -> Look:
        count = len(state["box"])
        maps = self.network(crops).unflatten(0, (count, -1))
        if self.rules.compress:
            # Each target has its own encoder: one group of a grouped convolution.
            maps = maps.transpose(0, 1).flatten(1, 2)
            for stage in "12":
                kernel, bias = (
                    state[f"kernel{stage}"].flatten(0, 1),
                    state[f"bias{stage}"].flatten(),
                )
                maps = functional.conv2d(maps, kernel, bias, padding=1, groups=count).relu_()
            maps = maps.unflatten(1, (count, -1)).transpose(0, 1)
        else:
            maps = maps.take_along_dim(state["channels"][:, None, :, None, None], 2)
        maps = maps.flatten(0, 1)
        return {"features": _normalised(maps) if self.rules.normalise else maps}

    def _encoder(self, crop: Tensor, extent: Tensor) -> State:
        """Choose an expert for one (3, S, S) crop, adapt it, and drop its background channels."""
        features = self.network(seven_samples(crop))
        if not self.rules.compress:
            return {"channels": target_channels(features[0], extent, self.rules.kept_channels)}
        expert = self.network.experts[int(self.network.choose(features[:1]))]
        assert isinstance(expert, AutoEncoder)
        coder = adapt(expert, features, self.view, self.rules)
        kept = target_channels(coder(features[:1])[1][0], extent, self.rules.kept_channels)
        encoder = dict(coder.named_parameters())
        return {
            "kernel1": encoder["encode1.weight"],
            "bias1": encoder["encode1.bias"],
            "kernel2": encoder["encode2.weight"][kept],
            "bias2": encoder["encode2.bias"][kept],
        }


def _normalised(maps: Tensor) -> Tensor:
    """(N, C, h, w) maps less their means, each cell scaled by its own power and the crop's."""
    maps = maps - maps.mean((2, 3), keepdim=True)
    power = maps.square().mean(1, keepdim=True)
    return maps * (power + 0.3 * power.mean((2, 3), keepdim=True) + 1e-6).rsqrt()


def _where(chosen: Tensor, new: Tensor, old: Tensor) -> Tensor:
    """Rows of `new` where the (N,) mask is set, and of `old` elsewhere."""
    return new.where(chosen.view(-1, *[1] * (new.dim() - 1)), old)
