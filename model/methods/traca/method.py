"""The `traca` method."""

from typing import TYPE_CHECKING, Any

from ultracker.model.methods.method import Method, Variant
from ultracker.model.methods.recipe import Recipe
from ultracker.model.methods.traca.architecture import TracaNetSettings
from ultracker.model.methods.traca.settings import CompressionSettings
from ultracker.model.methods.traca.tracker_settings import TracaTrackerSettings

if TYPE_CHECKING:
    import torch

    from ultracker.model.core.network import Network
    from ultracker.model.tracking.loop import Loop


class TracaRecipe(Recipe):
    network: TracaNetSettings = TracaNetSettings()
    tracker: TracaTrackerSettings = TracaTrackerSettings()
    compression: CompressionSettings = CompressionSettings()


_STANDARD = TracaRecipe().override(
    {
        "schedule.start_frames": 600,
        "tracker.view.pixels": 112,
        "tracker.view.squareness": 0.5,
        "tracker.view.small_target_boost": 0.2,
        "tracker.view.band": 12,
        "tracker.pyramid.step": 1.04,
        "tracker.pyramid.penalty": 0.975,
        "tracker.pyramid.one_crop": True,
        "tracker.pyramid.glide": 0.035,
        "tracker.pyramid.lean": 0.32,
        "tracker.filter.normalise": True,
        "tracker.lost_below": 0.45,
    }
)
_SMOKE = {"start_frames": 8, "samples": 16, "network.experts": 2, "context_steps": 5}
_FULL = {"start_frames": None, "samples": 12000, "base.epochs": 10, "expert.epochs": 30}
# Seconds to describe one sample, and to fit one for an epoch.
_COSTS = {"cpu": (0.013, 0.008), "cuda": (1e-3, 3e-4)}
# The studies in TRACA's supplement, then three of our own.
_VARIANTS = {
    "full": Variant({}, "65.2"),
    "layer-0": Variant({"network.layer": 0}, "38.7"),
    "layer-2": Variant({"network.layer": 2}, "43.7"),
    **{f"experts-{count}": Variant({"network.experts": count}) for count in (1, 5, 15, 25)},
    "no-exchange": Variant({"noise.exchange": 0, "noise.corruption": 0.2}, "59.2"),
    "no-corruption": Variant({"noise.exchange": 0.2, "noise.corruption": 0}, "57.8"),
    "dropout": Variant({"noise.exchange": 0, "noise.corruption": 0, "noise.dropout": 0.2}, "58.5"),
    "clean": Variant({"noise.exchange": 0, "noise.corruption": 0}, "56.3"),
    "uncompressed": Variant({"filter.compress": False, "filter.kept_channels": 256}),
    "no-adaptation": Variant({"adaptation.steps": 0}),
    "random-weights": Variant({"base.epochs": 0, "expert.epochs": 0}),
}


class Traca(Method):
    name = "traca"
    efforts = {
        "smoke": _STANDARD.override(_SMOKE | {"base.epochs": 1, "expert.epochs": 1}),
        "standard": _STANDARD,
        "full": _STANDARD.override(_FULL),
    }
    stages = ("features", "base", "clusters", "experts", "context")
    flow = "traca"
    variants = _VARIANTS
    study = "contexts"
    published_on = "OTB-2013"

    def loop(self, network: Network, settings: Any, device: torch.device) -> Loop[Any]:
        from ultracker.model.methods.traca.loop import TracaLoop

        return TracaLoop(network, settings, device)

    def seconds(self, recipe: TracaRecipe, *, shots: int, device: str) -> dict[str, float]:
        settings = recipe.compression
        described, fitted = (cost * settings.samples for cost in _COSTS[device])
        base, experts = fitted * settings.base.epochs, fitted * settings.expert.epochs
        return {"features": described, "base": base, "experts": experts}

    def backbone(self, recipe: TracaRecipe) -> str:
        return recipe.compression.backbone
