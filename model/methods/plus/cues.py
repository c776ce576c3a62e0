"""How `plus` finds a target: a regularised filter, helped by colour and by the expected motion.

Alone, this is the tracker of weights that have no box head.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from ultracker.model.core.boxes import around, centres
from ultracker.model.core.frames import Frames
from ultracker.model.core.network import Network
from ultracker.model.methods.plus.settings import PlusTrackerSettings
from ultracker.model.tracking.box import BoxState
from ultracker.model.tracking.colour import ColourModel, ColourState
from ultracker.model.tracking.loop import Estimate, Loop
from ultracker.model.tracking.motion import MotionModel, MotionState
from ultracker.model.tracking.peak_history import PeakHistory
from ultracker.model.tracking.regularised_filter import FilterState, RegularisedFilter
from ultracker.model.tracking.search import EVERY_LEVEL, SearchResult, glimpse, shows_something
from ultracker.model.tracking.shape import offset_by
from ultracker.model.tracking.state import select

_MEAN_PEAK_RATE = 0.03
_MATCH_RATE = 0.3
_TRUST_SOFTNESS = 0.12
_FRESH_AGE = 6  # frames


class CueState(NamedTuple):
    target: BoxState
    filter: FilterState
    colour: ColourState
    motion: MotionState
    peaks: PeakHistory
    match: Tensor
    """(N,) the filter's response at the box, smoothed over a few frames."""


class Observation(NamedTuple):
    """What one search of N windows gave."""

    found: SearchResult
    spectra: Tensor
    """Of the features, at each zoom."""
    colours: Tensor
    """The histograms of what was found, and of its surround."""
    answer: Tensor
    """(N,) the filter's response there, without colour's, which background satisfies too easily."""
    visible: Tensor
    """(N,) flags, false for a blank window."""
    glimpse: Tensor
    """Some of the window's pixels."""
    least_trust: Tensor | float = 0
    """(N,) how far to learn from it, however low its peak."""
    frames: Tensor | float = 1
    """(N,) how many it stands for, if those before it were not learned."""


class CueLoop(Loop[CueState]):
    def __init__(
        self, network: Network, settings: PlusTrackerSettings, device: torch.device
    ) -> None:
        super().__init__(network, settings, device)
        cues = settings.filter
        self.half_trust = cues.half_trust
        self.filter = RegularisedFilter(cues, self.view)
        self.colour = ColourModel(cues.colour, self.view.fourier)
        self.motion = MotionModel(self.view, momentum=cues.momentum, discount=cues.prior)

    def start(self, frames: Frames, boxes: Tensor) -> CueState:
        target = BoxState.start(self.view, boxes)
        crops = self.search.crop(frames, target)
        bins = self.colour.bins(crops)
        colour = self.colour.start(bins, target.extent)
        features = self.extract_features(crops, self.colour.likelihood(colour, bins))
        kernel = self.filter.start(self.view.windowed(features), target.extent)
        motion, peaks = self.motion.start(boxes), PeakHistory.start(boxes)
        return CueState(target, kernel, colour, motion, peaks, torch.zeros_like(boxes[:, 0]))

    def step(self, state: CueState, frames: Frames, rivals: Tensor) -> tuple[CueState, Estimate]:
        seen = self.locate(
            state, frames, state.target.moved(self.motion.predict(state.motion)), self.motion.prior
        )
        match = seen.answer.where(state.peaks.age == 0, state.match)
        match = match.lerp(seen.answer, _MATCH_RATE * seen.visible)
        state = self.learn(state, seen)._replace(match=match)
        return state, self.estimate(state.target.box, state.match.clamp(0, 1) * seen.visible)

    def locate(
        self, state: CueState, frames: Frames, expected: BoxState, prior: Tensor
    ) -> Observation:
        """Search the windows around `expected`. `prior` weighs the score at each shift."""
        crops = self.search.crop(frames, expected)
        bins = self.colour.bins(crops)
        likelihood = self.colour.likelihood(state.colour, bins)
        spectra = self.scale.spectra(self.extract_features(crops, likelihood), EVERY_LEVEL)
        answers = self.filter.respond(state.filter, spectra)
        responses = answers + self.colour.respond(state.colour, likelihood)[:, None]
        scores = self.search.scores(responses).view(len(crops), -1, *prior.shape[-2:]) * prior
        found = self.search.best(scores.flatten(0, 1), expected, frames)
        answer = self.view.fourier.at_origin(self.search.centred(answers, found))
        colours = self.colour.histograms(bins, expected.extent, found.shift)
        return Observation(found, spectra, colours, answer, shows_something(crops), glimpse(crops))

    def adjusted(self, seen: Observation, target: BoxState, offset: Tensor) -> Observation:
        """As though the box had been found with an (N, 4) offset."""
        box = offset_by(seen.found.box, offset)
        box = around(centres(box), self.scale.bounded(box[:, 2:], target.first_size))
        shift = seen.found.shift + offset[:, :2] * target.extent
        return seen._replace(found=seen.found._replace(box=box, shift=shift))

    def held(self, seen: Observation, target: BoxState, still: Tensor) -> Observation:
        """As though the targets in an (N,) mask had been found where they were."""
        found = seen.found
        box, shift = select(still, target.box, found.box), found.shift * ~still[:, None]
        return seen._replace(found=found._replace(box=box, shift=shift))

    def refreshed(self, state: CueState, returned: Tensor) -> CueState:
        """Targets in an (N,) mask may have changed while away: learn them as fast as new ones."""
        age = state.peaks.age.clamp(max=_FRESH_AGE).where(returned, state.peaks.age)
        return state._replace(peaks=state.peaks._replace(age=age))

    def moved(self, state: CueState, box: Tensor, seen: Tensor) -> CueState:
        """At (N, 4) boxes, with nothing learned of looks. The (N,) mask `seen` counts a frame."""
        return state._replace(
            target=state.target._replace(box=box),
            motion=self.motion.learn(state.motion, centres(box) - state.target.centre, seen),
            peaks=state.peaks._replace(age=state.peaks.age + seen),
        )

    def learn(self, state: CueState, seen: Observation, jumped: Tensor | None = None) -> CueState:
        """Move to what was found, and take it in as far as its peak can be trusted.

        The move of a target in the (N,) mask `jumped` says nothing of its velocity.
        """
        found, visible = seen.found, seen.visible
        surprise = self.half_trust - state.peaks.ratio(found.peak)
        trust = torch.sigmoid(-surprise / _TRUST_SOFTNESS).clamp(min=seen.least_trust) * visible
        age = (state.peaks.age + visible).clamp(min=1)
        motion = self.motion.learn(state.motion, centres(found.box) - state.target.centre, trust)
        sample = self.search.centred(seen.spectra, found)
        return CueState(
            state.target._replace(box=select(visible, found.box, state.target.box)),
            self.filter.learn(state.filter, sample, trust, age, visible, seen.frames),
            self.colour.learn(state.colour, seen.colours, trust, seen.frames),
            motion if jumped is None else select(jumped, state.motion, motion),
            state.peaks.after(found.peak, visible, (1 / age).clamp(min=_MEAN_PEAK_RATE)),
            state.match,
        )

    def extract_features(self, crops: Tensor, likelihood: Tensor) -> Tensor:
        return self.colour.attend(self.view.network.forward_half(crops), likelihood)
