"""The `plus` tracker. The cues find the target, and the box head outlines and verifies it."""

from typing import NamedTuple

import torch
from torch import Tensor

from ultracker.model.core.boxes import centres
from ultracker.model.core.frames import Frames
from ultracker.model.methods.plus.cues import CueLoop, CueState, Observation
from ultracker.model.methods.plus.settings import PlusTrackerSettings
from ultracker.model.methods.plus.with_head import PlusNet
from ultracker.model.tracking.camera import CameraModel, CameraState
from ultracker.model.tracking.colour import resemblance
from ultracker.model.tracking.course import CourseModel, CourseState
from ultracker.model.tracking.evidence import EvidenceModel, EvidenceState
from ultracker.model.tracking.loop import Estimate, Loop
from ultracker.model.tracking.recovery import Recovery, RecoveryState
from ultracker.model.tracking.search import glimpse
from ultracker.model.tracking.shape import ShapeModel, ShapeState
from ultracker.model.tracking.state import per_target, select
from ultracker.model.tracking.stillness import Stillness
from ultracker.model.tracking.verdict import NEVER, Judge, Verdict, taken

_LONG_ABSENCE = 10  # frames


class PlusState(NamedTuple):
    cues: CueState
    camera: CameraState
    stillness: Stillness
    course: CourseState
    shape: ShapeState
    evidence: EvidenceState
    verdict: Verdict
    recovery: RecoveryState


class PlusLoop(Loop[PlusState]):
    def __init__(
        self, network: PlusNet, settings: PlusTrackerSettings, device: torch.device
    ) -> None:
        super().__init__(network, settings, device)
        self.cues = CueLoop(network, settings, device)
        self.camera = CameraModel(device)
        self.course = CourseModel(self.view, settings.course)
        self.shape = ShapeModel(network.head, settings.shape, device)
        self.evidence = EvidenceModel(device)
        self.judge = Judge(settings.lost_below, settings.recovery)
        self.recovery = Recovery(network, self.shape, self.cues.colour, settings.recovery, device)

    def start(self, frames: Frames, boxes: Tensor) -> PlusState:
        crops = self.shape.crop(frames, boxes[:, None])
        cues = self.cues.start(frames, boxes)
        return PlusState(
            cues,
            self.camera.start(frames),
            Stillness(glimpse(self.search.crop(frames, cues.target))),
            self.course.start(boxes),
            self.shape.start(crops),
            self.evidence.start(boxes),
            self.judge.start(boxes),
            self.recovery.start(crops, boxes),
        )

    def step(self, state: PlusState, frames: Frames, rivals: Tensor) -> tuple[PlusState, Estimate]:
        lead = state.recovery.lead
        camera, moved = self.camera.step(state.camera, frames)
        course = state.course.shifted(moved.jolt)
        # In whole pixels, so that noise does not stir the window of a still target.
        move = (self.cues.motion.predict(state.cues.motion) + moved.jolt).round()
        seen = self._locate(state, frames, course, move)
        drawn, followed, opinion = self.shape.redraw(state.shape, frames, seen.found.box)
        box = self.cues.adjusted(seen, state.cues.target, drawn).found.box
        seen = self.cues.adjusted(seen, state.cues.target, followed)
        stillness, still = state.stillness.after(seen.glimpse)
        still = still & (move.abs().amax(1) == 0) & ~lead.is_new
        seen = self.cues.held(seen, state.cues.target, still)
        box = select(still, state.verdict.box, box)

        colours = resemblance(state.cues.colour.histograms, seen.colours)
        signs = torch.cat([seen.answer[:, None], colours, opinion.evidence[:, None]], 1)
        own_move = centres(seen.found.box) - state.cues.target.centre - moved.shift
        speed = (own_move / box[:, 2:]).abs().amax(1) * ~state.verdict.lost
        odds = self.evidence.weigh(state.evidence, signs, lead, speed, moved.cut)
        free = ~taken(box[:, None], rivals, state.verdict.odds.sigmoid())[:, 0]
        verdict = self.judge.step(
            state.verdict, box, odds.where(seen.visible & free, NEVER), moved.cut
        )

        # A search could only draw a still target away.
        verdict = verdict._replace(doubted=verdict.doubted * ~still)
        present = ~verdict.lost
        cues = self.cues.learn(
            self.cues.refreshed(state.cues, present & (state.verdict.away > _LONG_ABSENCE)),
            seen._replace(visible=present, least_trust=opinion.trust.square()),
            jumped=lead.is_new,
        )
        # The course follows the filter's box, as the head's spreads over a look-alike that touches.
        course = self.course.learn(course, seen.found.box, present)
        course = select(state.verdict.lost & present, self.course.start(box), course)
        evidence = self.evidence.learn(state.evidence, signs, present, cues.peaks.age)
        recovery = self.recovery.learn(state.recovery, verdict, opinion, signs, evidence.usual)
        state = PlusState(cues, camera, stillness, course, state.shape, evidence, verdict, recovery)
        return state, Estimate(verdict.box, verdict.odds.sigmoid(), ~present, verdict.wants_search)

    def search_frame(self, state: PlusState, frames: Frames, rivals: Tensor) -> PlusState:
        known = state.verdict, state.course.place, state.cues.colour
        lead = self.recovery.search(state.recovery, *known, frames, rivals)
        return state._replace(recovery=state.recovery._replace(lead=lead))

    def _locate(
        self, state: PlusState, frames: Frames, course: CourseState, move: Tensor
    ) -> Observation:
        """Search close to a new lead, or else widely, an (N, 2) move ahead of the last box."""
        lead, motion = state.recovery.lead, self.cues.motion
        ahead = state.cues.target.moved(move)
        expected = ahead._replace(box=select(lead.is_new, lead.box, ahead.box))
        prior = motion.prior * self.course.favour(course, expected)
        prior = motion.narrow_prior.where(per_target(lead.is_new, prior), prior)
        return self.cues.locate(state.cues, frames, expected, prior[:, None])
