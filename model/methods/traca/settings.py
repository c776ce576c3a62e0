"""What TRACA learns. Rates and sizes are set for ResNet-18, not the paper's VGG-M."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from ultracker.model.core.settings import Settings, Share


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
