"""The settings of the tracking loop and of its parts. Defaults are the paper's."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from ultracker.model.core.settings import Settings, Share
from ultracker.model.core.view_settings import ViewSettings


class PlainFilterSettings(Settings):
    """The paper's correlation filter, a ridge regression with a running update."""

    regulariser: PositiveFloat = 1e-4
    update_rate: Share = 0.01


class PyramidSettings(Settings):
    """Scale search: every frame is searched at several sizes."""

    scales: Annotated[int, Field(ge=1, le=33)] = 3
    step: Annotated[float, Field(ge=1, le=2)] = 1.0275
    """From the authors' code; the paper gives 1.015, with no penalty."""
    penalty: Share = 0.9925
    """Multiplies the peak at every size but the current one."""
    one_crop: bool = False
    """Stretches the features of one crop to every size, in place of running the network on each."""
    glide: NonNegativeFloat = 0.0
    """Above 0, the size does not jump to the best one: it climbs the peaks' slope at this rate."""
    lean: float = 0.0
    """Added to that slope. Magnified features respond more, so without it `one_crop` shrinks."""


class TrackerSettings(Settings):
    """What every tracker has. A method adds its `filter`, and any other parts."""

    view: ViewSettings = ViewSettings()
    pyramid: PyramidSettings = PyramidSettings()
    size_limit: Annotated[float, Field(ge=1, le=1000)] = 5.0
    """A side stays within this factor of its first length, either way."""
    lost_below: Share = 0.15
    """A result with a lower confidence is flagged as lost."""


class PlainTrackerSettings(TrackerSettings):
    """The paper's tracker."""

    filter: PlainFilterSettings = PlainFilterSettings()
