"""Methods that learn as the paper does, in rounds of mining and training."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ultracker.model.methods.method import Method, Variant
from ultracker.model.methods.recipe import RoundsRecipe

if TYPE_CHECKING:
    import torch

    from ultracker.model.core.network import Network
    from ultracker.model.tracking.loop import Loop

# The paper's Table 1: the mean (deviation) over five seeds.
_VARIANTS = {
    "full": Variant({}, "57.45 (0.64)"),
    "no-grouping": Variant({"shots.group": False}, "51.92 (3.67)"),
    "no-forward-backward": Variant({"mining.forward_backward": False}, "55.31 (1.64)"),
    "no-incremental": Variant({"mining.incremental": False}, "56.22 (0.79)"),
    "proposal-nms": Variant({"proposals.overlap": 0.3}, "56.14 (1.44)"),
    "random-weights": Variant(
        {"training.steps": 0, "schedule.rounds": 1, "mining.forward_backward": False},
        "46.73 (1.03)",
    ),
    "grey": Variant({"decode.grey": True}, "55.34 (1.04)"),
}


class RoundsMethod(Method):
    """A subclass needs only its `name` and `efforts`. It tracks as the paper does."""

    stages: tuple[str, ...] = ("mine", "train")
    flow = "rounds"
    variants: Mapping[str, Variant] = _VARIANTS
    published_on = "OTB-2015"
    costs: Mapping[str, tuple[float, float]] = {"cpu": (0.06, 0.052), "cuda": (6e-5, 1e-4)}
    """For `cpu` and `cuda`, the seconds to mine one proposal and to train on one pair."""

    def loop(self, network: Network, settings: Any, device: torch.device) -> Loop[Any]:
        from ultracker.model.tracking.plain import PlainLoop

        return PlainLoop(network, settings, device)

    def seconds(self, recipe: RoundsRecipe, *, shots: int, device: str) -> dict[str, float]:
        mining, steps = recipe.mining, recipe.training.steps
        drawn = (
            mining.shots_per_round if recipe.schedule.rounds else min(mining.shots_per_round, shots)
        )
        frame_pairs = drawn * mining.pairs_per_shot
        pairs = frame_pairs * mining.keep if steps is None else steps * recipe.training.batch
        to_mine, to_train = (cost * recipe.round_count(shots) for cost in self.costs[device])
        return {"mine": to_mine * frame_pairs * mining.proposals, "train": to_train * pairs}
