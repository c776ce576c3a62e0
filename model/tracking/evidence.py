"""The evidence part: the log odds that a sighting is of the target.

One target gives the cues much more to hold than another, so each *sign* is judged against what is
usual for its target. The signs are the filter's response, how the colours of the box and of its
surround resemble the known ones, and the head's evidence.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from ultracker.model.tracking.recovery import Lead

_RATE = 0.05
# Log odds lost if one of the first three signs falls to nothing, and for each unit of the last.
_WEIGHTS = 3, 3.6, 1.8, 0.3
_ONWARD_ODDS, _AFRESH_ODDS, _HOMECOMING_ODDS = 1.7, 2.8, 1.5
_OTHER_SURROUND = 0.2  # a fall in its resemblance
_HEAD_WEIGHT = 0.6
_SURE = 4  # more evidence than this only says that the target has not changed yet
_BRISK = 0.1  # sides a frame
_MOVING_ODDS, _MOST_BY_MOVING = 1.2, 0.5


class EvidenceState(NamedTuple):
    usual: Tensor
    """(N, 4) running means of the signs, or 0 before the first."""


class EvidenceModel:
    def __init__(self, device: torch.device) -> None:
        self.weights = torch.tensor(_WEIGHTS, device=device)
        self.relative = torch.tensor([True, True, True, False], device=device)

    def start(self, boxes: Tensor) -> EvidenceState:
        return EvidenceState(torch.zeros_like(boxes))

    def weigh(
        self, state: EvidenceState, signs: Tensor, lead: Lead, speed: Tensor, cut: Tensor
    ) -> Tensor:
        """(N,) log odds for sightings.

        Args:
            state: What is usual.
            signs: (N, 4).
            lead: The place that was tried.
            speed: (N,) sides by which each box has just moved against the scenery.
            cut: (N,) flags.
        """
        unit = state.usual.clamp(min=0.05).where(self.relative, 1)
        falls = ((state.usual.clamp(max=_SURE) - signs) / unit).clamp(min=0)
        # A sighting that continues no track must look as it should in every way.
        afresh = _AFRESH_ODDS + _HEAD_WEIGHT * lead.merit - falls @ self.weights
        # The same place in the same surround means that the film has cut back to the target's shot.
        same_surround = (1 - falls[:, 2] / _OTHER_SURROUND).clamp(min=0)
        afresh = afresh + _HOMECOMING_ODDS * lead.homecoming * same_surround
        # Along a track looks may change, so the other signs count as far as the filter agrees.
        against = falls[:, 0] * (_WEIGHTS[0] + falls[:, 1:] @ self.weights[1:])
        onward = _ONWARD_ODDS + _HEAD_WEIGHT * signs[:, 3] - against
        # Weak signs mean a changed target or scenery in its place, and scenery does not move.
        moving = onward + _MOVING_ODDS * (speed / _BRISK).clamp(max=1)
        onward = onward.maximum(moving.clamp(max=_MOST_BY_MOVING))
        return afresh.lerp(onward, lead.continuity * ~cut)

    def learn(
        self, state: EvidenceState, signs: Tensor, seen: Tensor, age: Tensor
    ) -> EvidenceState:
        """Take in the `age`th signs of the targets in the (N,) mask `seen`."""
        rate = seen * (1 / age.clamp(min=1)).clamp(min=_RATE)
        return EvidenceState(state.usual.lerp(signs, rate[:, None]))
