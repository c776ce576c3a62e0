"""The geometry of a crop, apart from `view` so that reading settings needs no torch."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from ultracker.model.core.settings import Settings, Share


class ViewSettings(Settings):
    """What a filter sees of a target."""

    pixels: Annotated[int, Field(ge=16, le=1024)] = 125
    """Side of the crop given to the network."""
    context: Annotated[float, Field(ge=1, le=20)] = 3.0
    """Side of the cropped window over the target's. Raising it follows faster motion, coarser."""
    squareness: Share = 0.0
    """0 gives the window the target's shape; 1 makes it square, so the crop is not stretched."""
    small_target_boost: Share = 0.0
    """Gives small targets, which move further for their size, more context, and large ones less."""
    window: NonNegativeFloat = 1.0
    """Power of the Hann window that fades features towards their edges; 0 is none."""
    label_sigma: PositiveFloat = 0.1
    """Width of the Gaussian label, as a share of the target's side."""
    band: Annotated[int, Field(ge=1, le=512)] = 20
    """Highest spatial frequency kept, in cycles a crop. The label passes almost nothing above."""
    nearest: bool = False
    """A tracker's crop takes the nearest pixel, at a quarter of the cost of blending four."""
