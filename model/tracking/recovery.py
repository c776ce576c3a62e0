"""The recovery part: for a lost or doubtful target, the best place for the next step to try."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from ultracker.model.core.boxes import around, centres, iou
from ultracker.model.core.frames import Frames
from ultracker.model.core.network import Network
from ultracker.model.tracking.colour import ColourModel, colour_table, resemblance
from ultracker.model.tracking.head import CONTEXT
from ultracker.model.tracking.part_settings import RecoverySettings
from ultracker.model.tracking.probation import Probation
from ultracker.model.tracking.shape import Opinion, ShapeModel, offset_by
from ultracker.model.tracking.state import map_state, select
from ultracker.model.tracking.tiles import TileSearch
from ultracker.model.tracking.verdict import NEVER, Verdict, taken

_SLACK = 0.5  # by which the head's evidence in a typical frame may fall short of the usual
_MOST_FOR_LOOKS, _MOST_AGAINST_PLACE = 1.6, 6  # log odds
_REACH, _REACH_A_FRAME = 1.8, 0.15  # sides by which a target strays from its course
_RECENT_FRAMES = 40
_STEADY = 0.9  # of the filter's usual response
_OFF_TRACK = 0.01  # continuity
_REFUSED_BELOW = -2.0  # log odds
_SAME_PLACE_OVERLAP = 0.3
_FOR_COLOURS = 6.0, 3.0  # log odds, if a box and its surround have just the known colours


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
    homecoming: Tensor
    """(N,) from 1 for a box that lies where the target was before a cut, to 0."""

    @classmethod
    def onward(cls, boxes: Tensor) -> Self:
        zeros = torch.zeros_like(boxes[:, 0])
        return cls(boxes, zeros > 0, zeros, zeros + 1, zeros)

    @property
    def is_off_track(self) -> Tensor:
        return self.continuity < _OFF_TRACK


class RecoveryState(NamedTuple):
    portrait: Tensor
    """(N, 3, 64, 64) the head's crop of the last frame in which the target was clearly seen."""
    size: Tensor
    """(N, 2) of its box in the last typical frame."""
    colours: Tensor
    """(N, 2, bins) histograms of it and its surround, from before any probation."""
    lead: Lead
    probation: Probation


class Recovery:
    def __init__(
        self,
        network: Network,
        shape: ShapeModel,
        colour: ColourModel,
        settings: RecoverySettings,
        device: torch.device,
    ) -> None:
        self.shape, self.colour, self.candidates = shape, colour, settings.candidates
        self.for_colours = torch.tensor(_FOR_COLOURS, device=device)
        self.tiles = TileSearch(network, device)

    def start(self, portrait: Tensor, colours: Tensor, boxes: Tensor) -> RecoveryState:
        return RecoveryState(
            portrait, boxes[:, 2:], colours, Lead.onward(boxes), Probation.start(boxes)
        )

    def learn(
        self,
        state: RecoveryState,
        verdict: Verdict,
        opinion: Opinion,
        colours: Tensor,
        signs: Tensor,
        usual: Tensor,
    ) -> RecoveryState:
        """After a step, given its (N, 4) signs and their usual levels, as `evidence` has them."""
        probation = state.probation.after_step(verdict.lost, state.lead.is_off_track)
        trusted = ~verdict.lost & ~probation.is_on
        typical = trusted & (opinion.evidence > usual[:, -1] - _SLACK)
        # The head knows only the first frame, so the filter vouches for a target that has changed.
        steady = trusted & (signs[:, 0] > _STEADY * usual[:, 0]) & (opinion.evidence > 0)
        return RecoveryState(
            select(steady | typical & (opinion.trust > 0.5), opinion.crops, state.portrait),
            select(typical, verdict.box[:, 2:], state.size),
            select(trusted, colours, state.colours),
            select(verdict.away > 1, state.lead, Lead.onward(verdict.box)),
            probation,
        )

    def search(
        self,
        state: RecoveryState,
        verdict: Verdict,
        course: Tensor,
        frames: Frames,
        rivals: Tensor,
    ) -> RecoveryState:
        """Lead with the best of the last lead, the (N, 2) `course`, and one tile's likenesses."""
        lost, last, probation = verdict.lost, state.lead, state.probation
        scanning = probation.is_on & ~verdict.wants_search
        course = course.clamp(min=0).minimum(frames.bounds)
        course = select(lost & verdict.uncut, course, centres(verdict.box))
        expected = around(course, state.size)
        turn = probation.turn.where(scanning, (verdict.away - 1).clamp(min=0))
        # A lead that the last step refused sits out, lest it keep better ones from their turn.
        refused = lost & last.is_new & (verdict.odds < _REFUSED_BELOW)
        boxes = select(refused, expected, last.box)[:, None]
        if self.candidates:
            likely = self.tiles.propose(
                state.portrait, colour_table(state.colours), frames, expected, turn, self.candidates
            )
            boxes = torch.cat([boxes, likely], 1)
        boxes, looks, by_colour = self._inspect(state.portrait, state.colours, frames, boxes)

        side = state.size.prod(1, keepdim=True).sqrt()
        far = (centres(boxes) - course[:, None]).square().sum(2) / side.square()
        away, uncut = verdict.away[:, None], (verdict.uncut & ~scanning)[:, None]
        near = (-far / 2).exp()
        continuity = near * (-away / _RECENT_FRAMES).exp() * uncut
        astray = (far / (_REACH + _REACH_A_FRAME * away).square()).clamp(
            max=_MOST_AGAINST_PLACE
        ) * uncut
        free = ~taken(boxes, rivals, verdict.odds.sigmoid() * ~lost)
        again = (iou(boxes, last.box[:, None]) > _SAME_PLACE_OVERLAP) & refused[:, None]
        # Colours would favour a doubtful box, as they were just learned from it.
        likeness = looks + by_colour * (lost | scanning)[:, None]
        ranks = likeness - astray + continuity / 2 + again * _REFUSED_BELOW
        ranks = select(scanning, probation.weigh(likeness), ranks)
        best = ranks.where(free, NEVER).argmax(1, keepdim=True)

        box = boxes.gather(1, best[..., None].expand(-1, 1, 4))[:, 0]
        growth = (box[:, 2:].prod(1, keepdim=True).sqrt() / side).clamp(0.5, 2)
        lead = Lead(
            around(centres(box), state.size * growth),
            lost | (best[:, 0] > 0),
            (looks.clamp(max=_MOST_FOR_LOOKS) - astray).gather(1, best)[:, 0],
            continuity.gather(1, best)[:, 0].where(lost | scanning, 1),
            (near * ~verdict.uncut[:, None]).gather(1, best)[:, 0],
        )
        return state._replace(
            lead=select(lead.is_new, lead, last),
            probation=probation.after_search(likeness.gather(1, best)[:, 0], lost, scanning),
        )

    def _inspect(
        self, portrait: Tensor, histograms: Tensor, frames: Frames, boxes: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """(N, K, 4) boxes as the head redraws them, and (N, K) log odds for looks and colours."""
        count = self.candidates + 1
        templates = map_state(
            lambda rows: rows[:, None].expand(-1, count, *rows.shape[1:]).flatten(0, 1),
            self.shape.head.remember(portrait),
        )
        opinion = self.shape.judge(templates, frames, boxes)
        offsets = self.shape.as_offset(0.8 * (opinion.edges - self.shape.asked))
        boxes = offset_by(boxes.flatten(0, 1), offsets).view(-1, count, 4)
        looks = 0.2 * opinion.presence + 0.12 * opinion.evidence

        (shift, growth), bins = offsets.chunk(2, 1), self.colour.bins(opinion.crops)
        shown = self.colour.histograms(bins, growth.exp() / CONTEXT, shift / CONTEXT)
        alike = resemblance(histograms[:, None], shown.view(-1, count, *shown.shape[1:]))
        return boxes, looks.view(-1, count), alike @ self.for_colours
