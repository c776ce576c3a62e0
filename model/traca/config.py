"""TRACA's groups of settings. Rates and sizes are set for ResNet-18, not the paper's VGG-M."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from ultracker.model.settings import Settings, Share


class TracaNetSettings(Settings):
    """A frozen backbone, expert auto-encoders on one of its layers, and a context network."""

    kind: Literal["traca"] = "traca"
    layer: Annotated[int, Field(ge=0, le=3)] = 1
    """The ResNet layer that is compressed; 0 is its stem."""
    hidden_channels: PositiveInt = 48
    channels: PositiveInt = 32
    experts: PositiveInt = 10


class NoiseSettings(Settings):
    """Damage that an auto-encoder learns to undo."""

    corruption: Share = 0.1
    """Share of channels set to zero."""
    exchange: Share = 0.1
    """Share of positions that swap their feature vectors, as an occlusion would."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Plain dropout, which the supplement compares with the two above."""


class FitSettings(Settings):
    """How one auto-encoder is trained."""

    epochs: NonNegativeInt
    batch: PositiveInt = 10
    learning_rate: PositiveFloat


class CompressionSettings(Settings):
    """What TRACA learns from a film, and how."""

    backbone: str = "timm/resnet18.a1_in1k"
    """A ResNet-18 on the Hugging Face hub, or a folder that holds its model.safetensors."""
    samples: PositiveInt = 2000
    """Proposals whose features are learned from."""
    noise: NoiseSettings = NoiseSettings()
    base: FitSettings = FitSettings(epochs=2, learning_rate=1e-3)
    expert: FitSettings = FitSettings(epochs=2, learning_rate=3e-4)
    context_steps: NonNegativeInt = 400


class AdaptationSettings(Settings):
    """How the chosen expert is fitted to a target's first frame."""

    steps: NonNegativeInt = 10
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

    kind: Literal["traca"] = "traca"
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
