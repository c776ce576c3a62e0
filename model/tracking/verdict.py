"""The verdict: whether a target is there. Once it is lost, it stays so until it is verified."""

from math import log
from typing import NamedTuple

import torch
from torch import Tensor

from ultracker.model.core.boxes import iou
from ultracker.model.tracking.part_settings import RecoverySettings

NEVER = -20.0
"""Log odds that rule a place out."""

_FIRST_ODDS = 3.0
_RATE = 0.5
_DOUBT_PERIOD = 3  # frames
_SAME_OBJECT_OVERLAP = 0.5


class Verdict(NamedTuple):
    box: Tensor
    """(N, 4) where each target was last seen."""
    odds: Tensor
    """(N,) log odds that it is there now."""
    away: Tensor
    """(N,) frames for which it has been lost."""
    uncut: Tensor
    """(N,) flags: the film has had no cut since it was last seen, so it cannot be far."""
    doubted: Tensor
    """(N,) frames for which the evidence has been weak."""

    @property
    def lost(self) -> Tensor:
        return self.away > 0

    @property
    def wants_search(self) -> Tensor:
        return self.lost | (self.doubted % _DOUBT_PERIOD == 1)


class Judge:
    def __init__(self, lost_below: float, settings: RecoverySettings) -> None:
        self.lost_odds, self.doubt_odds = _logit(lost_below), _logit(settings.doubt_below)
        self.margin = settings.margin

    def start(self, boxes: Tensor) -> Verdict:
        zeros = torch.zeros_like(boxes[:, 0])
        return Verdict(boxes, zeros + _FIRST_ODDS, zeros, zeros == 0, zeros)

    def step(self, last: Verdict, box: Tensor, evidence: Tensor, cut: Tensor) -> Verdict:
        """After (N,) log odds for (N, 4) boxes. After a `cut`, a target must be verified."""
        unproven = last.lost | cut
        odds = evidence.where(unproven, last.odds.lerp(evidence, _RATE))
        # The margin is a hurdle: a target that clears it has all its evidence.
        cautious = odds - self.margin * unproven
        lost = cautious < self.lost_odds
        return Verdict(
            last.box.where(lost[:, None], box),
            cautious.where(lost, odds),
            (last.away + 1) * lost,
            ~lost | (last.uncut & ~cut),
            (last.doubted + 1) * (evidence < self.doubt_odds),
        )


def taken(boxes: Tensor, rivals: Tensor, confidence: Tensor) -> Tensor:
    """Which of (N, K, 4) boxes a rival holds with more than an (N,) confidence."""
    places, theirs = rivals[:, None].split([4, 1], 3)
    held: Tensor = iou(boxes[:, :, None], places) * (theirs[..., 0] > confidence[:, None, None])
    return held.amax(2).gt(_SAME_OBJECT_OVERLAP)


def _logit(chance: float) -> float:
    chance = min(max(chance, 1e-6), 1 - 1e-6)
    return log(chance / (1 - chance))
