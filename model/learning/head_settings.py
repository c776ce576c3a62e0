"""The settings with which the box head is learned."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from ultracker.model.core.settings import Settings, Share


class TrackSettings(Settings):
    """How the film's objects are followed, to see how they change."""

    starts: PositiveInt = 500
    """Frames of the pool that tracks start from."""
    per_frame: PositiveInt = 6
    """Proposals tracked from each start frame."""
    longest: PositiveInt = 48
    """Most frames in a track."""
    hops: Annotated[int, Field(ge=1, le=50)] = 3
    """Steps in which a track goes out, and again comes back."""
    least_overlap: Share = 0.6
    """Least IoU of a kept track's start and its return."""


class ComposeSettings(Settings):
    """What the composed pairs show. Each is a share of the pairs."""

    regions: Share = 0.15
    """The target is a tracked region of the film as it is, with nothing pasted."""
    own_masks: Share = 0.3
    """Of the pasted objects, those outlined by the head's own mask, from its second round on."""
    thin: Share = 0.12
    """The target is long and thin, and may turn far."""
    attached: Share = 0.2
    """The target is part of something larger, as a head is."""
    carried: Share = 0.15
    """Something behind the target moves with it, as the hand that holds a can does."""
    inset: Share = 0.25
    """The box does not follow the target's outline."""
    twins: Share = 0.3
    """A copy of the target is near it."""
    crossers: Share = 0.2
    """A copy of the target passes in front of it."""
    clutter: Share = 0.5
    """Each of two other objects is near it."""
    occluders: Share = 0.2
    """Something passes in front of the target."""
    camouflage: Share = 0.3
    """The target's colours lean towards its background's."""
    absent: Share = 0.25
    """The search crop has no target."""
    film: bool = True
    """Off, the film's pixels are replaced by random discs, to measure what they teach."""


class HeadTrainingSettings(Settings):
    """How a round fits the head to composed pairs."""

    updates: NonNegativeInt = 5000
    """Steps a round."""
    pairs: Annotated[int, Field(ge=2, le=4096)] = 32
    """Pairs a step."""
    peak_rate: PositiveFloat = 0.01
    """The learning rate. It rises to this at first, and falls to nothing over all rounds."""
    decay: NonNegativeFloat = 0.05
    compose: ComposeSettings = ComposeSettings()


class HeadSettings(Settings):
    """How the box head is learned."""

    passes: PositiveInt = 2
    """Rounds of `head`. From the second on, the head outlines the film's objects for itself."""
    tracks: TrackSettings = TrackSettings()
    fit: HeadTrainingSettings = HeadTrainingSettings()
