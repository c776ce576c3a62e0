"""The `paper` method."""

from ultracker.model.methods.paper.architecture import DCFNetSettings
from ultracker.model.methods.recipe import SMOKE_SIZES, RoundsRecipe, round_sizes
from ultracker.model.methods.rounds import RoundsMethod
from ultracker.model.tracking.settings import PlainTrackerSettings

_FULL = RoundsRecipe(network=DCFNetSettings(), tracker=PlainTrackerSettings())
_STANDARD = round_sizes(start_frames=600, rounds=6, shots=24, proposals=24, steps=250, batch=16)


class Paper(RoundsMethod):
    name = "paper"
    exports = True
    without_bfloat16 = {"mine": 2, "train": 2}
    efforts = {
        "smoke": _FULL.override(SMOKE_SIZES),
        "standard": _FULL.override(_STANDARD),
        "full": _FULL,
    }

    def is_faster_as_graph(self) -> bool:
        """Its time goes on convolutions, which only torch can do in bfloat16."""
        from ultracker.model.core.devices import has_bfloat16

        return not has_bfloat16()
