"""How TRACA tracks."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from ultracker.model.core.settings import Settings, Share
from ultracker.model.tracking.settings import TrackerSettings


class AdaptationSettings(Settings):
    """How the chosen expert is fitted to a target's first frame."""

    steps: Annotated[int, Field(ge=0, le=1000)] = 10
    learning_rate: PositiveFloat = 2e-4
    orthogonality: NonNegativeFloat = 5.0
    """Weight of the likeness of the channels' filters, against the reconstruction error."""


class OcclusionSettings(Settings):
    """After a sudden fall in the response, the place of the fall is watched for a while."""

    fall: Share = 0.7
    """A peak below this share of the running mean starts a watch; 0 turns watching off."""
    after_frames: NonNegativeInt = 50
    watch_frames: PositiveInt = 50
    rate_factor: Share = 0.1
    """Multiplies the update rate during a watch."""


class TracaFilterSettings(Settings):
    """One correlation filter for each compressed channel, fused by how clean its response is."""

    compress: bool = True
    """Off, the filters see the backbone's own channels."""
    kept_channels: PositiveInt = 25
    """The others, which respond least to the target, are removed on the first frame."""
    normalise: bool = False
    """Centres each channel and evens out the cells, so that stark background does not dominate."""
    regulariser: PositiveFloat = 0.5
    """As a share of a channel's mean energy on the first frame."""
    update_rate: Share = 0.015
    fusion: NonNegativeFloat = 200.0
    """Raising it gives more of the vote to channels whose response looks like the label."""
    adaptation: AdaptationSettings = AdaptationSettings()
    occlusion: OcclusionSettings = OcclusionSettings()


class TracaTrackerSettings(TrackerSettings):
    """TRACA's tracker."""

    filter: TracaFilterSettings = TracaFilterSettings()
