"""The recipes: named sets of settings, each at three efforts."""

from math import ceil
from typing import Any

from ultracker.model.config import (
    CompactNetSettings,
    DCFNetSettings,
    MiningSettings,
    NetworkSettings,
    ScheduleSettings,
    TrackerSettings,
    TrainingSettings,
)
from ultracker.model.errors import InputError
from ultracker.model.plus.config import PlusFilterSettings
from ultracker.model.settings import Settings
from ultracker.model.traca.config import CompressionSettings, TracaFilterSettings, TracaNetSettings


class Recipe(Settings):
    """Everything that decides how a tracker is learned and how it tracks."""

    network: NetworkSettings = DCFNetSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    mining: MiningSettings = MiningSettings()
    training: TrainingSettings = TrainingSettings()
    compression: CompressionSettings | None = None
    """TRACA's, which it has in place of mining and training."""
    tracker: TrackerSettings = TrackerSettings()

    def flat(self) -> dict[str, Any]:
        """Only the settings that this recipe reads, so that a change to another is refused."""
        unread = ("mining.", "training.", "schedule.rounds", "schedule.epochs")
        prefixes = unread if self.compression else "compression"
        return {key: value for key, value in super().flat().items() if not key.startswith(prefixes)}

    def round_count(self, shots: int) -> int:
        rounds_per_epoch = ceil(shots / self.mining.shots_per_round)
        return self.schedule.rounds or self.schedule.epochs * rounds_per_epoch


def _scale(
    *, start_frames: int, rounds: int, shots: int, proposals: int, steps: int, batch: int
) -> dict[str, Any]:
    return {
        "schedule.start_frames": start_frames,
        "schedule.rounds": rounds,
        "mining.shots_per_round": shots,
        "mining.proposals": proposals,
        "training.steps": steps,
        "training.batch": batch,
    }


_ONE_CROP = {
    "tracker.view.band": 12,
    "tracker.pyramid.step": 1.04,
    "tracker.pyramid.penalty": 0.975,
    "tracker.pyramid.one_crop": True,
    "tracker.pyramid.glide": 0.035,
    "tracker.pyramid.lean": 0.32,
}
_PAPER = Recipe()
_PLUS = Recipe(
    network=CompactNetSettings(), tracker=TrackerSettings(filter=PlusFilterSettings())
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
        "tracker.view.pixels": 128,
        "tracker.view.context": 3.4,
        "tracker.view.squareness": 1,
        "tracker.view.small_target_boost": 0.2,
        "tracker.view.window": 0.5,
        "tracker.view.label_sigma": 0.125,
        **_ONE_CROP,
        "tracker.lost_below": 0.3,
    }
)
_TRACA = Recipe(
    network=TracaNetSettings(),
    compression=CompressionSettings(),
    tracker=TrackerSettings(filter=TracaFilterSettings()),
).override(
    {
        "schedule.start_frames": 600,
        "tracker.view.pixels": 112,
        "tracker.view.squareness": 0.5,
        "tracker.view.small_target_boost": 0.2,
        **_ONE_CROP,
        "tracker.filter.normalise": True,
        "tracker.lost_below": 0.45,
    }
)
_TRACA_SMOKE = {"start_frames": 8, "samples": 16, "network.experts": 2, "context_steps": 5}
_TRACA_FULL = {"start_frames": None, "samples": 12000, "base.epochs": 10, "expert.epochs": 30}
_SMOKE = _scale(start_frames=8, rounds=2, shots=1, proposals=6, steps=3, batch=4)

_TABLE: dict[str, dict[str, Recipe]] = {
    "paper": {
        "smoke": _PAPER.override(_SMOKE),
        "standard": _PAPER.override(
            _scale(start_frames=600, rounds=6, shots=24, proposals=24, steps=250, batch=16)
        ),
        "full": _PAPER,
    },
    "plus": {
        "smoke": _PLUS.override(_SMOKE),
        # Few, wide rounds: hard pairs are rare, and the network overfits those of a narrow round.
        "standard": _PLUS.override(
            _scale(start_frames=600, rounds=2, shots=300, proposals=16, steps=1500, batch=32)
        ),
        "full": _PLUS.override(
            _scale(start_frames=3000, rounds=8, shots=400, proposals=32, steps=2000, batch=32)
        ),
    },
    "traca": {
        "smoke": _TRACA.override(_TRACA_SMOKE | {"base.epochs": 1, "expert.epochs": 1}),
        "standard": _TRACA,
        "full": _TRACA.override(_TRACA_FULL),
    },
}
RECIPES = tuple(_TABLE)
EFFORTS = ("smoke", "standard", "full")
DEFAULT_RECIPE = "plus"


def recipe(name: str = DEFAULT_RECIPE, effort: str = "standard") -> Recipe:
    """The settings of a named recipe at one effort."""
    for what, value, allowed in (("recipe", name, RECIPES), ("effort", effort, EFFORTS)):
        if value not in allowed:
            raise InputError(f"There is no {what} {value!r}: choose from {', '.join(allowed)}.")
    return _TABLE[name][effort]
