"""The `plus` method."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ultracker.model.learning.head_settings import HeadSettings
from ultracker.model.methods.method import Variant
from ultracker.model.methods.plus.settings import PlusTrackerSettings
from ultracker.model.methods.plus.whole_architecture import PlusNetSettings
from ultracker.model.methods.recipe import SMOKE_SIZES, RoundsRecipe, round_sizes
from ultracker.model.methods.rounds import RoundsMethod

if TYPE_CHECKING:
    import torch

    from ultracker.model.core.network import Network
    from ultracker.model.tracking.loop import Loop


class PlusRecipe(RoundsRecipe):
    head: HeadSettings = HeadSettings()


_BASE = PlusRecipe(
    network=PlusNetSettings(hidden_channels=16, channels=16, head_channels=32, masks_template=True),
    tracker=PlusTrackerSettings(),
).override(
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
        "tracker.view.pixels": 96,
        "tracker.view.context": 3.4,
        "tracker.view.squareness": 1,
        "tracker.view.small_target_boost": 0.2,
        "tracker.view.window": 0.5,
        "tracker.view.label_sigma": 0.125,
        "tracker.view.band": 11,
        "tracker.pyramid.scales": 1,
        "tracker.pyramid.step": 1.04,
        "tracker.pyramid.penalty": 0.975,
        "tracker.pyramid.glide": 0.035,
        "tracker.pyramid.lean": 0.32,
        "tracker.view.nearest": True,
        "tracker.filter.prior": 0.3,
        "tracker.size_limit": 25,
        "tracker.lost_below": 0.3,
    }
)
# Few, wide rounds: hard pairs are rare, and the network overfits those of a narrow round.
_STANDARD = round_sizes(start_frames=600, rounds=2, shots=300, proposals=16, steps=1500, batch=32)
_FULL = round_sizes(start_frames=1500, rounds=3, shots=400, proposals=32, steps=2000, batch=32)
_SMOKE_HEAD = {"tracks.starts": 4, "head.passes": 1, "fit.updates": 3, "fit.pairs": 4}
_FULL_HEAD = {"tracks.starts": 1500, "head.passes": 4}
_RANDOM = RoundsMethod.variants["random-weights"]
# Seconds for one hop of one track, and to train the head on one pair.
_HEAD_COSTS = {"cpu": (0.0015, 0.0019), "cuda": (1e-5, 3e-4)}


class Plus(RoundsMethod):
    name = "plus"
    exports = True
    efforts = {
        "smoke": _BASE.override(SMOKE_SIZES | _SMOKE_HEAD),
        "standard": _BASE.override(_STANDARD),
        "full": _BASE.override(_FULL | _FULL_HEAD),
    }
    stages = ("mine", "train", "tracks", "head")
    flow = "plus"
    variants = {
        **RoundsMethod.variants,
        "random-weights": replace(_RANDOM, changes={**_RANDOM.changes, "fit.updates": 0}),
        "no-head": Variant({"head_channels": None, "tracker.pyramid.scales": 3}),
        "no-own-masks": Variant({"compose.own_masks": 0}),
        "discs": Variant({"compose.film": False}),
    }
    # A tenth of the rates, for a fraction of the steps, so that a short film undoes nothing.
    fine_tuning = {
        "training.learning_rate": 3e-4,
        "training.final_learning_rate": 3e-5,
        "training.weight_decay": 0.03,
        "schedule.rounds": 1,
        "head.passes": 1,
        "fit.peak_rate": 3e-4,
    }
    costs = {"cpu": (0.0028, 0.003), "cuda": (2e-5, 5e-5)}
    without_bfloat16 = {"head": 3}

    def seconds(self, recipe: Any, *, shots: int, device: str) -> dict[str, float]:
        (to_hop, to_train), head = _HEAD_COSTS[device], recipe.head
        hops = 2 * head.tracks.hops * head.tracks.starts * head.tracks.per_frame
        pairs = head.passes * head.fit.updates * head.fit.pairs
        costs = (
            {"tracks": to_hop * hops, "head": to_train * pairs}
            if recipe.network.head_channels
            else {}
        )
        return super().seconds(recipe, shots=shots, device=device) | costs

    def loop(self, network: Network, settings: Any, device: torch.device) -> Loop[Any]:
        from ultracker.model.methods.plus.cues import CueLoop
        from ultracker.model.methods.plus.loop import PlusLoop
        from ultracker.model.methods.plus.with_head import PlusNet

        if isinstance(network, PlusNet):
            return PlusLoop(network, settings, device)
        return CueLoop(network, settings, device)
