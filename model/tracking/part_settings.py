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


class ShapeSettings(Settings):
    """How the box head's answer is used."""

    agility: PositiveFloat = 0.07
    """How far an edge usually moves in a frame, over the side. Higher follows the head sooner."""
    noise: NonNegativeFloat = 0.05
    """An error allowed for in each edge, beyond the head's estimate. Higher follows it later."""
    recentre: Share = 0.8
    """Share of the way to the head's centre that the filter moves, to let go of background."""


class RecoverySettings(Settings):
    """How a lost or doubtful target is searched for."""

    candidates: Annotated[int, Field(ge=0, le=16)] = 2
    """Places in a frame that the head is asked about. With 0, only the expected one is."""
    margin: NonNegativeFloat = 0.9
    """Log odds above `lost_below` that a lost target needs. Higher is slower to jump, and surer."""
    doubt_below: Share = 0.85
    """Under this confidence, every third frame looks for a better place near the box."""
