"""The paper's tracking loop, which also mines the pairs of every method that learns in rounds."""

from typing import NamedTuple

import torch
from torch import Tensor

from ultracker.model.core.frames import Frames
from ultracker.model.core.network import Network
from ultracker.model.tracking.box import BoxState
from ultracker.model.tracking.loop import Estimate, Loop
from ultracker.model.tracking.ridge_filter import RidgeFilter, RidgeState
from ultracker.model.tracking.search import EVERY_LEVEL, shows_something
from ultracker.model.tracking.settings import PlainTrackerSettings
from ultracker.model.tracking.state import select


class PlainState(NamedTuple):
    target: BoxState
    filter: RidgeState


class PlainLoop(Loop[PlainState]):
    def __init__(
        self, network: Network, settings: PlainTrackerSettings, device: torch.device
    ) -> None:
        super().__init__(network, settings, device)
        self.filter = RidgeFilter(settings.filter, self.view)

    def start(self, frames: Frames, boxes: Tensor) -> PlainState:
        target = BoxState.start(self.view, boxes)
        return PlainState(target, self.filter.start(self._sample(frames, target)))

    def step(
        self, state: PlainState, frames: Frames, rivals: Tensor
    ) -> tuple[PlainState, Estimate]:
        estimate = self.locate(state, frames)
        target = state.target._replace(box=estimate.box)
        sample = self._sample(frames, target)
        learned = self.filter.learn(state.filter, sample, estimate.confidence > 0)
        return PlainState(target, learned), estimate

    def locate(self, state: PlainState, frames: Frames) -> Estimate:
        """The first half of a step, which learns nothing."""
        crops = self.search.crop(frames, state.target, self.scale.crop_zooms(EVERY_LEVEL))
        spectra = self.scale.spectra(self.view.network.forward_half(crops), EVERY_LEVEL)
        scores = self.search.scores(self.filter.respond(state.filter, spectra))
        found = self.search.best(scores, state.target, frames)
        visible = shows_something(crops[:: self.scale.crops_each])
        box = select(visible, found.box, state.target.box)
        return self.estimate(box, found.peak.clamp(0, 1) * visible)

    def _sample(self, frames: Frames, target: BoxState) -> Tensor:
        features = self.view.network.forward_half(self.search.crop(frames, target))
        return self.view.windowed(features)
