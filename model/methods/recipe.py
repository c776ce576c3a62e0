"""A recipe: all the settings of one method at one effort."""

from math import ceil
from typing import Any

from pydantic import PositiveInt

from ultracker.model.core.architecture import Architecture
from ultracker.model.core.settings import Settings
from ultracker.model.learning.mining_settings import MiningSettings
from ultracker.model.learning.training_settings import TrainingSettings
from ultracker.model.tracking.settings import TrackerSettings


class PoolSettings(Settings):
    """How many start frames get proposals."""

    start_frames: PositiveInt | None = None
    """Size of the pool of start frames; unset, `start_frames_per_shot` decides."""
    start_frames_per_shot: PositiveInt = 8

    def pool_size(self, shots: int) -> int:
        return self.start_frames or self.start_frames_per_shot * shots


class ScheduleSettings(PoolSettings):
    """The pool, and how many rounds are run."""

    rounds: PositiveInt | None = None
    """Unset, there are as many rounds as visit every shot `epochs` times."""
    epochs: PositiveInt = 10


class Recipe(Settings):
    """Everything that decides how a tracker is learned and how it tracks."""

    network: Architecture
    schedule: PoolSettings = PoolSettings()
    tracker: TrackerSettings


class RoundsRecipe(Recipe):
    """For a method that learns in rounds of mining and training."""

    schedule: ScheduleSettings = ScheduleSettings()
    mining: MiningSettings = MiningSettings()
    training: TrainingSettings = TrainingSettings()

    def round_count(self, shots: int) -> int:
        rounds_per_epoch = ceil(shots / self.mining.shots_per_round)
        return self.schedule.rounds or self.schedule.epochs * rounds_per_epoch


def round_sizes(
    *, start_frames: int, rounds: int, shots: int, proposals: int, steps: int, batch: int
) -> dict[str, Any]:
    """The changes that set how much a `RoundsRecipe` does."""
    return {
        "schedule.start_frames": start_frames,
        "schedule.rounds": rounds,
        "mining.shots_per_round": shots,
        "mining.proposals": proposals,
        "training.steps": steps,
        "training.batch": batch,
    }


SMOKE_SIZES = round_sizes(start_frames=8, rounds=2, shots=1, proposals=6, steps=3, batch=4)
