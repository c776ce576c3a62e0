"""The groups of settings that make up a recipe. Defaults are the paper's, at the paper's scale."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from ultracker.model.plus.config import PlusFilterSettings
from ultracker.model.settings import Settings, Share
from ultracker.model.traca.config import TracaFilterSettings, TracaNetSettings

Pixels = Annotated[int, Field(ge=16, le=1024)]


class DCFNetSettings(Settings):
    """The paper's network: two 3x3 convolutions and a response normalisation."""

    kind: Literal["dcfnet"] = "dcfnet"
    hidden_channels: PositiveInt = 32
    channels: PositiveInt = 32


class CompactNetSettings(Settings):
    """A network that shrinks its input four times before it spends much on it."""

    kind: Literal["compact"] = "compact"
    first_channels: PositiveInt = 16
    hidden_channels: PositiveInt = 32
    channels: PositiveInt = 32


NetworkSettings = Annotated[
    DCFNetSettings | CompactNetSettings | TracaNetSettings, Field(discriminator="kind")
]


class ViewSettings(Settings):
    """What a filter sees of a target."""

    pixels: Pixels = 125
    """Side of the crop given to the network."""
    context: Annotated[float, Field(ge=1)] = 3.0
    """Side of the cropped window over the target's. Raising it follows faster motion, coarser."""
    squareness: Share = 0.0
    """0 gives the window the target's shape; 1 makes it square, so the crop is not stretched."""
    small_target_boost: Share = 0.0
    """Gives small targets, which move further for their size, more context, and large ones less."""
    window: NonNegativeFloat = 1.0
    """Power of the Hann window that fades features towards their edges; 0 is none."""
    label_sigma: PositiveFloat = 0.1
    """Width of the Gaussian label, as a share of the target's side."""
    band: PositiveInt = 20
    """Highest spatial frequency kept, in cycles a crop. The label passes almost nothing above."""


class PlainFilterSettings(Settings):
    """The paper's correlation filter, a ridge regression with a running update."""

    kind: Literal["plain"] = "plain"
    regulariser: PositiveFloat = 1e-4
    update_rate: Share = 0.01


class PyramidSettings(Settings):
    """Scale search: every frame is searched at several sizes."""

    scales: PositiveInt = 3
    step: Annotated[float, Field(ge=1)] = 1.0275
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
    """The online tracker."""

    view: ViewSettings = ViewSettings()
    filter: PlainFilterSettings | PlusFilterSettings | TracaFilterSettings = Field(
        PlainFilterSettings(), discriminator="kind"
    )
    pyramid: PyramidSettings = PyramidSettings()
    size_limit: Annotated[float, Field(ge=1)] = 5.0
    """A side stays within this factor of its first length, either way."""
    lost_below: Share = 0.15
    """A result with a lower confidence is flagged as lost."""


class ScheduleSettings(Settings):
    """How many start frames get proposals, and how many rounds are run."""

    start_frames: PositiveInt | None = None
    """Size of the pool of start frames; unset, `start_frames_per_shot` decides."""
    start_frames_per_shot: PositiveInt = 8
    rounds: PositiveInt | None = None
    """Unset, there are as many rounds as visit every shot `epochs` times."""
    epochs: PositiveInt = 10

    def pool_size(self, shots: int) -> int:
        return self.start_frames or self.start_frames_per_shot * shots


class MiningSettings(Settings):
    """How a round finds its training pairs."""

    shots_per_round: PositiveInt = 400
    """The paper's V. A film with fewer shots has each drawn several times."""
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
