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
from ultracker.model.settings import Settings


class Recipe(Settings):
    """Everything that decides how a tracker is learned and how it tracks."""

    network: NetworkSettings = DCFNetSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    mining: MiningSettings = MiningSettings()
    training: TrainingSettings = TrainingSettings()
    tracker: TrackerSettings = TrackerSettings()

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


_PAPER = Recipe()
_PLUS = Recipe(network=CompactNetSettings()).override(
    {
        "mining.view.pixels": 96,
        "training.view.pixels": 128,
        "training.optimiser": "adamw",
        "training.learning_rate": 3e-3,
        "training.final_learning_rate": 3e-4,
        "training.dropout": 0,
        "training.window": True,
        "training.regulariser": 1e-3,
        "training.augment.shift": 0.125,
        "training.augment.stretch": 0.1,
        "training.augment.colour": 0.3,
        "training.augment.noise": 8,
        "training.augment.swap_background": 0.5,
        "tracker.view.pixels": 128,
    }
)
_SMOKE = _scale(start_frames=8, rounds=2, shots=1, proposals=6, steps=3, batch=4)
_STANDARD = _scale(start_frames=600, rounds=6, shots=48, proposals=32, steps=300, batch=32)

_TABLE: dict[str, dict[str, Recipe]] = {
    "paper": {
        "smoke": _PAPER.override(_SMOKE),
        "standard": _PAPER.override(_STANDARD),
        "full": _PAPER,
    },
    "plus": {
        "smoke": _PLUS.override(_SMOKE),
        "standard": _PLUS.override(_STANDARD),
        "full": _PLUS,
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
