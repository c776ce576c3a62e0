"""The settings of the `plus` tracker."""

from typing import Annotated, Literal

from pydantic import Field

from ultracker.model.core.settings import Share
from ultracker.model.tracking.part_settings import (
    ColourSettings,
    RecoverySettings,
    RegularisedFilterSettings,
    ShapeSettings,
)
from ultracker.model.tracking.settings import PyramidSettings, TrackerSettings


class PlusFilterSettings(RegularisedFilterSettings):
    """The filter, and the cues around it."""

    colour: ColourSettings = ColourSettings()
    prior: Share = 0.6
    """How much a peak far from the expected place is discounted."""
    momentum: Share = 0.7
    """Share of the target's recent velocity by which the search moves ahead."""
    half_trust: float = 0.65
    """A frame whose peak is this share of the mean peak is learned at half the rate."""


class OneCropSettings(PyramidSettings):
    """A scale search that runs the network once."""

    one_crop: Literal[True] = True
    """Stretches the features of one crop to every size."""


class PlusTrackerSettings(TrackerSettings):
    """The `plus` tracker. The settings from `shape` on need weights with a box head."""

    filter: PlusFilterSettings = PlusFilterSettings()
    pyramid: OneCropSettings = OneCropSettings()
    shape: ShapeSettings = ShapeSettings()
    course: Annotated[float, Field(ge=0, le=10)] = 0.6
    """How much a match on a steady target's course is preferred to a look-alike."""
    recovery: RecoverySettings = RecoverySettings()
    shortcuts: Annotated[int, Field(ge=0, le=30)] = 2
    """Most frames in a row that skip the head and the learning, or a long search. 0 skips none."""
