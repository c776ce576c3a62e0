"""The `plus` tracker: a regularised filter, helped by colour and by the expected motion."""

from typing import NamedTuple

import torch
from torch import Tensor

from ultracker.model.core.boxes import centres
from ultracker.model.core.frames import Frames
from ultracker.model.core.network import Network
from ultracker.model.methods.plus.settings import PlusTrackerSettings
from ultracker.model.tracking.box import BoxState
from ultracker.model.tracking.colour import ColourModel, ColourState
from ultracker.model.tracking.loop import Estimate, Loop
from ultracker.model.tracking.motion import MotionModel, MotionState
from ultracker.model.tracking.peak_history import PeakHistory
from ultracker.model.tracking.regularised_filter import FilterState, RegularisedFilter
from ultracker.model.tracking.search import EVERY_LEVEL, shows_something
from ultracker.model.tracking.state import select

_MEAN_PEAK_RATE = 0.03
_MATCH_RATE = 0.3
_TRUST_SOFTNESS = 0.12


class PlusState(NamedTuple):
    target: BoxState
    filter: FilterState
    colour: ColourState
    motion: MotionState
    peaks: PeakHistory
    match: Tensor
    """(N,) the filter's response at the box, smoothed over a few frames."""


class PlusLoop(Loop[PlusState]):
    def __init__(
        self, network: Network, settings: PlusTrackerSettings, device: torch.device
    ) -> None:
        super().__init__(network, settings, device)
        cues = settings.filter
        self.half_trust = cues.half_trust
        self.filter = RegularisedFilter(cues, self.view)
        self.colour = ColourModel(cues.colour, self.view.fourier)
        self.motion = MotionModel(self.view, momentum=cues.momentum, discount=cues.prior)

    def start(self, frames: Frames, boxes: Tensor) -> PlusState:
        target = BoxState.start(self.view, boxes)
        crops = self.search.crop(frames, target)
        bins = self.colour.bins(crops)
        colour = self.colour.start(bins, target.extent)
        features = self._extract_features(crops, self.colour.likelihood(colour, bins))
        kernel = self.filter.start(self.view.windowed(features), target.extent)
        motion, peaks = self.motion.start(boxes), PeakHistory.start(boxes)
        return PlusState(target, kernel, colour, motion, peaks, torch.zeros_like(boxes[:, 0]))

    def step(self, state: PlusState, frames: Frames) -> tuple[PlusState, Estimate]:
        expected = state.target.moved(self.motion.predict(state.motion))
        crops = self.search.crop(frames, expected)
        bins, visible = self.colour.bins(crops), shows_something(crops)
        likelihood = self.colour.likelihood(state.colour, bins)
        spectra = self.scale.spectra(self._extract_features(crops, likelihood), EVERY_LEVEL)
        responses = self.filter.respond(state.filter, spectra)
        responses = responses + self.colour.respond(state.colour, likelihood)[:, None]
        found = self.search.best(
            self.search.scores(responses) * self.motion.prior, expected, frames
        )

        sample = self.search.centred(spectra, found)
        surprise = self.half_trust - state.peaks.ratio(found.peak)
        trust = torch.sigmoid(-surprise / _TRUST_SOFTNESS) * visible
        age = (state.peaks.age + visible).clamp(min=1)
        # Confidence is the filter's word alone: colour is too easily satisfied by the background.
        answer = self.filter.respond(state.filter, sample[:, None])[:, 0]
        answer = self.view.fourier.at_origin(answer)
        match = answer.where(state.peaks.age == 0, state.match).lerp(answer, _MATCH_RATE * visible)
        state = PlusState(
            state.target._replace(box=select(visible, found.box, state.target.box)),
            self.filter.learn(state.filter, sample, trust, age),
            self.colour.learn(state.colour, bins, expected.extent, found.shift, trust),
            self.motion.learn(state.motion, centres(found.box) - state.target.centre, trust),
            state.peaks.after(found.peak, visible, (1 / age).clamp(min=_MEAN_PEAK_RATE)),
            match,
        )
        return state, self.estimate(state.target.box, match.clamp(0, 1) * visible)

    def _extract_features(self, crops: Tensor, likelihood: Tensor) -> Tensor:
        return self.colour.attend(self.view.network.forward_half(crops), likelihood)
