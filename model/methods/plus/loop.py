"""The `plus` tracker. The cues find the target, and the box head outlines and verifies it."""

from typing import NamedTuple

import torch
from torch import Tensor

from ultracker.model.core.boxes import centres
from ultracker.model.core.frames import Frames
from ultracker.model.methods.plus.cues import CueLoop, CueState, Observation
from ultracker.model.methods.plus.settings import PlusTrackerSettings
from ultracker.model.methods.plus.with_head import PlusNet
from ultracker.model.tracking.camera import CameraModel, CameraMotion, CameraState
from ultracker.model.tracking.colour import resemblance
from ultracker.model.tracking.course import CourseModel, CourseState
from ultracker.model.tracking.evidence import EvidenceModel, EvidenceState
from ultracker.model.tracking.loop import Estimate, Fork, Loop
from ultracker.model.tracking.recovery import Recovery, RecoveryState
from ultracker.model.tracking.search import glimpse
from ultracker.model.tracking.shape import ShapeModel, ShapeState, offset_by
from ultracker.model.tracking.shortcut import Shortcut, ShortcutState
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
    shortcut: ShortcutState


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
        self.shortcut = Shortcut(settings.shortcuts, device)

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
            self.recovery.start(crops, cues.colour.histograms, boxes),
            self.shortcut.start(boxes),
        )

    def step(self, state: PlusState, frames: Frames, rivals: Tensor) -> tuple[PlusState, Estimate]:
        return self.fork(state, frames, rivals).joined()

    def fork(self, state: PlusState, frames: Frames, rivals: Tensor) -> Fork[PlusState]:
        camera, moved = self.camera.step(state.camera, frames)
        course = state.course.shifted(moved.jolt)
        # In whole pixels, so that noise does not stir the window of a still target.
        move = (self.cues.motion.predict(state.cues.motion) + moved.jolt).round()
        seen = self._locate(state, frames, course, move)
        stillness, still = state.stillness.after(seen.glimpse)
        still = still & (move.abs().amax(1) == 0) & ~state.recovery.lead.is_new
        state = state._replace(camera=camera, stillness=stillness, course=course)

        answer = seen.answer * seen.visible
        easy = self.shortcut.is_open(state.shortcut, answer, state.verdict.lost, moved.cut)
        short = self._carry_on(state, seen.found.box, still)
        long = self._examine(state, frames, rivals, seen, moved, still)
        return Fork(easy, (short, _report(short)), (long, _report(long)))

    def search_frame(self, state: PlusState, frames: Frames, rivals: Tensor) -> PlusState:
        last = state.recovery
        searched = self.recovery.search(last, state.verdict, state.course.place, frames, rivals)
        return state._replace(recovery=select(_wants_search(state), searched, last))

    def _carry_on(self, state: PlusState, found: Tensor, still: Tensor) -> PlusState:
        """The short way: move to the filter's (N, 4) boxes, and let the last verdict stand."""
        cues, shortcut, present = state.cues, state.shortcut, ~state.verdict.lost
        moves = present & ~still
        box = select(moves, offset_by(found, shortcut.drawn), state.verdict.box)
        own = select(moves, offset_by(found, shortcut.followed), cues.target.box)
        lead = state.recovery.lead
        return state._replace(
            cues=self.cues.moved(cues, own, present),
            course=self.course.learn(state.course, own, present),
            verdict=state.verdict._replace(box=box),
            recovery=state.recovery._replace(
                lead=lead._replace(box=select(present, box, lead.box))
            ),
            shortcut=shortcut.onward(),
        )

    def _examine(
        self,
        state: PlusState,
        frames: Frames,
        rivals: Tensor,
        seen: Observation,
        moved: CameraMotion,
        still: Tensor,
    ) -> PlusState:
        """The full step: redraw what was `seen`, judge it, and learn from it."""
        lead = state.recovery.lead
        drawn, followed, opinion = self.shape.redraw(state.shape, frames, seen.found.box)
        box = self.cues.adjusted(seen, state.cues.target, drawn).found.box
        seen = self.cues.adjusted(seen, state.cues.target, followed)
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
        swapped = lead.is_off_track & ~state.verdict.lost
        cues = self.cues.learn(
            self.cues.refreshed(
                state.cues, present & (swapped | (state.verdict.away > _LONG_ABSENCE))
            ),
            seen._replace(
                visible=present,
                least_trust=opinion.trust.square(),
                frames=state.shortcut.stands_for(seen.answer),
            ),
            jumped=lead.is_new,
        )
        # The course follows the filter's box, as the head's spreads over a look-alike that touches.
        course = self.course.learn(state.course, seen.found.box, present)
        course = select((state.verdict.lost | swapped) & present, self.course.start(box), course)
        evidence = self.evidence.learn(state.evidence, signs, present, cues.peaks.age)
        recovery = self.recovery.learn(
            state.recovery, verdict, opinion, cues.colour.histograms, signs, evidence.usual
        )
        shortcut = self.shortcut.after_full_step(
            state.shortcut, verdict, (drawn, followed), seen.answer, moved.cut
        )
        shortcut = shortcut._replace(left=shortcut.left * ~recovery.probation.is_on)
        return state._replace(
            cues=cues,
            course=course,
            evidence=evidence,
            verdict=verdict,
            recovery=recovery,
            shortcut=shortcut,
        )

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


def _report(state: PlusState) -> Estimate:
    verdict = state.verdict
    return Estimate(verdict.box, verdict.odds.sigmoid(), verdict.lost, _wants_search(state))


def _wants_search(state: PlusState) -> Tensor:
    unsure = state.verdict.wants_search | state.recovery.probation.is_on
    return unsure & (state.shortcut.left == 0)
