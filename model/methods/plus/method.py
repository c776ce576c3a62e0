"""The `plus` method."""

from typing import TYPE_CHECKING, Any

from ultracker.model.methods.plus.architecture import CompactNetSettings
from ultracker.model.methods.plus.settings import PlusTrackerSettings
from ultracker.model.methods.recipe import SMOKE_SIZES, RoundsRecipe, round_sizes
from ultracker.model.methods.rounds import RoundsMethod

if TYPE_CHECKING:
    import torch

    from ultracker.model.core.network import Network
    from ultracker.model.tracking.loop import Loop

_BASE = RoundsRecipe(network=CompactNetSettings(), tracker=PlusTrackerSettings()).override(
    {
        "mining.view.pixels": 96,
        "mining.pyramid.scales": 1,
        "training.view.pixels": 80,
        "training.view.context": 2.35,
        "training.view.squareness": 1,
        "training.view.window": 1,
        "training.view.label_sigma": 0.16,
        "training.optimiser": "adamw",
        "training.learning_rate": 3e-3,
        "training.final_learning_rate": 3e-4,
        "training.warm_up": 0.03,
        "training.weight_decay": 0.3,
        "training.max_gradient_norm": 5,
        "training.dropout": 0,
        "training.regulariser": 0.014,
        "training.hardness": 2,
        "training.augment.grey": 0.3,
        "training.augment.blur_sigma": 1.5,
        "training.augment.rotate": 0.5,
        "training.augment.rotate_degrees": 8,
        "training.augment.shift": 0.125,
        "training.augment.stretch": 0.25,
        "training.augment.colour": 0.25,
        "training.augment.noise": 4,
        "training.augment.swap_background": 0.7,
        "tracker.view.pixels": 128,
        "tracker.view.context": 3.4,
        "tracker.view.squareness": 1,
        "tracker.view.small_target_boost": 0.2,
        "tracker.view.window": 0.5,
        "tracker.view.label_sigma": 0.125,
        "tracker.view.band": 12,
        "tracker.pyramid.step": 1.04,
        "tracker.pyramid.penalty": 0.975,
        "tracker.pyramid.glide": 0.035,
        "tracker.pyramid.lean": 0.32,
        "tracker.lost_below": 0.3,
    }
)
# Few, wide rounds: hard pairs are rare, and the network overfits those of a narrow round.
_STANDARD = round_sizes(start_frames=600, rounds=2, shots=300, proposals=16, steps=1500, batch=32)
_FULL = round_sizes(start_frames=3000, rounds=8, shots=400, proposals=32, steps=2000, batch=32)


class Plus(RoundsMethod):
    name = "plus"
    efforts = {
        "smoke": _BASE.override(SMOKE_SIZES),
        "standard": _BASE.override(_STANDARD),
        "full": _BASE.override(_FULL),
    }
    costs = {"cpu": (0.0028, 0.003), "cuda": (2e-5, 5e-5)}

    def loop(self, network: "Network", settings: Any, device: "torch.device") -> "Loop[Any]":
        from ultracker.model.methods.plus.loop import PlusLoop

        return PlusLoop(network, settings, device)
