"""The settings of training. Defaults are the paper's, at the paper's scale."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from ultracker.model.core.settings import Settings, Share
from ultracker.model.core.view_settings import ViewSettings


class AugmentSettings(Settings):
    """Changes made to training crops. The paper has none; the defaults are the authors' code's."""

    grey: Share = 0.25
    """Share of the pairs whose crops both lose their colour."""
    blur: Share = 0.25
    blur_sigma: PositiveFloat = 2.0
    """Largest blur, in pixels of the crop."""
    flip: Share = 0.0
    """Chance that the search crop alone is mirrored. The authors' 0.25 costs 3 points of AUC."""
    rotate: Share = 0.25
    rotate_degrees: NonNegativeFloat = 20.0
    shift: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    """Largest shift of the search crop, as a share of its side."""
    stretch: NonNegativeFloat = 0.0
    """Largest change in the logarithm of the search crop's width or height."""
    colour: NonNegativeFloat = 0.0
    """Largest change in the logarithm of a crop's exposure; each channel's gain gets a third."""
    noise: NonNegativeFloat = 0.0
    """Largest amplitude of added noise, in grey levels."""
    swap_background: Share = 0.0
    """Chance that the search crop keeps its target and takes the rest from another pair."""


class TrainingSettings(Settings):
    """How a round fits the network to its pairs."""

    steps: NonNegativeInt | None = None
    """Steps a round; unset, one pass over the pairs. 0 leaves the weights random."""
    batch: PositiveInt = 32
    """The paper's M."""
    optimiser: Literal["sgd", "adamw"] = "sgd"
    learning_rate: PositiveFloat = 1e-2
    final_learning_rate: PositiveFloat = 1e-3
    """The rate decays exponentially to this over all rounds."""
    warm_up: Share = 0.0
    """Share of all the steps over which the rate first rises from nothing."""
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9
    weight_decay: NonNegativeFloat = 5e-4
    max_gradient_norm: PositiveFloat = 100.0
    regulariser: PositiveFloat = 1e-4
    """The paper's lambda. As in the authors' code, it is added to the energy per feature value."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5
    hardness: NonNegativeFloat = 0.0
    """Pairs are drawn in proportion to this power of how much their two boxes' pixels differ."""
    view: ViewSettings = ViewSettings(window=0)
    augment: AugmentSettings = AugmentSettings()
