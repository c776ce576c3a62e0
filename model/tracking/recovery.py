"""The recovery part: for a lost or doubtful target, the best place for the next step to try."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from ultracker.model.core.boxes import around, centres
from ultracker.model.core.frames import Frames
from ultracker.model.core.network import Network
from ultracker.model.tracking.part_settings import RecoverySettings
from ultracker.model.tracking.shape import Opinion, ShapeModel, offset_by
from ultracker.model.tracking.state import map_state, select
from ultracker.model.tracking.tiles import TileSearch
from ultracker.model.tracking.verdict import NEVER, Verdict, taken

_SLACK = 0.5  # by which the head's evidence in a typical frame may fall short of the usual
_MOST_FOR_LOOKS, _MOST_AGAINST_PLACE = 1.6, 6  # log odds
_REACH, _REACH_A_FRAME = 1.8, 0.15  # sides by which a target strays from its course
_RECENT_FRAMES = 40


class Lead(NamedTuple):
    """The place from which a step starts."""

    box: Tensor
    """(N, 4)."""
    is_new: Tensor
    """(N,) flags of the boxes that a search gave, in place of the last step's."""
    merit: Tensor
    """(N,) log odds for the box, by the portrait and by its place."""
    continuity: Tensor
    """(N,) from 1 for a box that carries on the target's track, to 0 for one that does not."""

    @classmethod
    def onward(cls, boxes: Tensor) -> Self:
        zeros = torch.zeros_like(boxes[:, 0])
        return cls(boxes, zeros > 0, zeros, zeros + 1)


class RecoveryState(NamedTuple):
    portrait: Tensor
    """(N, 3, 64, 64) the head's crop of the last frame in which the target was clearly seen."""
    size: Tensor
    """(N, 2) of its box in the last typical frame."""
    lead: Lead


class Recovery:
    def __init__(
        self, network: Network, shape: ShapeModel, settings: RecoverySettings, device: torch.device
    ) -> None:
        self.shape, self.candidates = shape, settings.candidates
        self.tiles = TileSearch(network, device)

    def start(self, portrait: Tensor, boxes: Tensor) -> RecoveryState:
        return RecoveryState(portrait, boxes[:, 2:], Lead.onward(boxes))

    def learn(
        self, state: RecoveryState, verdict: Verdict, opinion: Opinion, usual: Tensor
    ) -> RecoveryState:
        """After a step, given the (N,) evidence that the head has lately had for each target."""
        typical = ~verdict.lost & (opinion.evidence > usual - _SLACK)
        return RecoveryState(
            select(typical & (opinion.trust > 0.5), opinion.crops, state.portrait),
            select(typical, verdict.box[:, 2:], state.size),
            select(verdict.away > 1, state.lead, Lead.onward(verdict.box)),
        )

    def search(
        self,
        state: RecoveryState,
        verdict: Verdict,
        course: Tensor,
        colours: Tensor,
        frames: Frames,
        rivals: Tensor,
    ) -> Lead:
        """The best of the last lead, the (N, 2) `course`, and the likenesses in one tile."""
        lost, last = verdict.lost, state.lead
        course = select(lost, course.clamp(min=0).minimum(frames.bounds), centres(verdict.box))
        expected, turn = around(course, state.size), (verdict.away - 1).clamp(min=0)
        # A poor lead takes turns with the course.
        boxes = select(~lost | (turn % 2 == 1) | (last.merit > 0), last.box, expected)[:, None]
        if self.candidates:
            likely = self.tiles.propose(
                state.portrait, colours, frames, expected, turn, self.candidates
            )
            boxes = torch.cat([boxes, likely], 1)
        boxes, looks = self._inspect(state.portrait, frames, boxes)

        side = state.size.prod(1, keepdim=True).sqrt()
        far = (centres(boxes) - course[:, None]).square().sum(2) / side.square()
        away, uncut = verdict.away[:, None], verdict.uncut[:, None]
        continuity = (-far / 2 - away / _RECENT_FRAMES).exp() * uncut
        astray = (far / (_REACH + _REACH_A_FRAME * away).square()).clamp(
            max=_MOST_AGAINST_PLACE
        ) * uncut
        free = ~taken(boxes, rivals, verdict.odds.sigmoid() * ~lost)
        best = (looks - astray + continuity / 2).where(free, NEVER).argmax(1, keepdim=True)

        box = boxes.gather(1, best[..., None].expand(-1, 1, 4))[:, 0]
        growth = (box[:, 2:].prod(1, keepdim=True).sqrt() / side).clamp(0.5, 2)
        lead = Lead(
            around(centres(box), state.size * growth),
            lost | (best[:, 0] > 0),
            (looks.clamp(max=_MOST_FOR_LOOKS) - astray).gather(1, best)[:, 0],
            continuity.gather(1, best)[:, 0].where(lost, 1),
        )
        return select(verdict.wants_search & lead.is_new, lead, last)

    def _inspect(self, portrait: Tensor, frames: Frames, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """(N, K, 4) boxes as the head redraws them, and (N, K) log odds for their looks."""
        count = self.candidates + 1
        templates = map_state(
            lambda rows: rows[:, None].expand(-1, count, *rows.shape[1:]).flatten(0, 1),
            self.shape.head.remember(portrait),
        )
        opinion = self.shape.judge(templates, frames, boxes)
        offsets = self.shape.as_offset(0.8 * (opinion.edges - self.shape.asked))
        looks = 0.2 * opinion.presence + 0.12 * opinion.evidence
        return offset_by(boxes.flatten(0, 1), offsets).view(-1, count, 4), looks.view(-1, count)
