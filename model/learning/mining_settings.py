"""The settings of mining. Defaults are the paper's, at the paper's scale."""

from pydantic import NonNegativeFloat, PositiveInt

from ultracker.model.core.settings import Settings, Share
from ultracker.model.core.view_settings import ViewSettings
from ultracker.model.tracking.settings import PlainFilterSettings, PyramidSettings


class MiningSettings(Settings):
    """How a round finds its training pairs."""

    shots_per_round: PositiveInt = 400
    """The paper's V: in an epoch, the most shots that one round takes.

    With `schedule.rounds` set, a round takes just this many, and may take a shot several times.
    """
    pairs_per_shot: PositiveInt = 4
    """The paper's I: frame pairs for each shot drawn."""
    max_gap: PositiveInt = 10
    """The paper's L: most frames between the two of a pair."""
    proposals: PositiveInt = 100
    """Proposals tracked for each frame pair."""
    keep: PositiveInt = 16
    """The paper's K: most pairs kept for each frame pair."""
    nms_overlap: Share = 0.3
    min_score: Share = 0.7
    """Least forward-backward IoU of a kept pair, from the authors' code."""
    duplicate_below: NonNegativeFloat = 16
    """Two frames that nowhere differ by this many grey levels teach nothing, and are skipped."""
    forward_backward: bool = True
    """Off, pairs are kept at random."""
    incremental: bool = True
    """Off, every round mines with the initial weights."""
    view: ViewSettings = ViewSettings()
    filter: PlainFilterSettings = PlainFilterSettings()
    pyramid: PyramidSettings = PyramidSettings()
