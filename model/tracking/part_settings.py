"""The settings of the parts that the paper's tracker does not have."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from ultracker.model.core.settings import Settings, Share


class FitSettings(Settings):
    """How a filter is fitted to the first sight of a target."""

    regulariser: PositiveFloat = 7.0
    """Added to the energy at each frequency, for each cell. Higher gives a smoother filter."""
    support: PositiveFloat = 1.2
    """Side of the region that the filter may use freely, over the target's."""
    sweeps: Annotated[int, Field(ge=0, le=100)] = 8
    """Times that the filter is cut back to that region and fitted again."""
    leak: Share = 0.9
    """Share of the filter outside the region that each sweep removes."""


class ColourSettings(Settings):
    """Histograms of the target and its surroundings, which survive changes of shape."""

    weight: NonNegativeFloat = 0.85
    """Of the colour score beside the filter's response, when colour alone tells the target."""
    attention: Share = 0.5
    """How much features are dimmed where the colours are the background's."""
    update_rate: Share = 0.12
    core: PositiveFloat = 0.85
    """Side of the region that gives the target's colours, over the target's."""
    surround: Annotated[float, Field(gt=1)] = 2.5
    """Side of the region that gives the background's."""


class RegularisedFilterSettings(Settings):
    """A filter kept to the target's box and close to its past self."""

    fit: FitSettings = FitSettings()
    inertia: PositiveFloat = 550.0
    """STRCF's mu. Higher learns each frame more slowly."""
    warm_up_frames: NonNegativeFloat = 10.0
    """Frames until the inertia reaches half of that."""
    leak: Share = 0.03
    """Share of the filter outside its support that each frame removes."""
