"""TRACA's tracker: an encoder for each target, and a watch on the place of an occlusion."""

from typing import NamedTuple

import torch
from torch import Tensor

from ultracker.model.core.frames import Frames
from ultracker.model.core.network import Network
from ultracker.model.methods.traca.encoder import Encoder, EncoderState
from ultracker.model.methods.traca.filters import ChannelFilterState, TracaFilter
from ultracker.model.methods.traca.tracker_settings import TracaTrackerSettings
from ultracker.model.tracking.box import BoxState
from ultracker.model.tracking.loop import Estimate, Loop
from ultracker.model.tracking.peak_history import PeakHistory
from ultracker.model.tracking.search import EVERY_LEVEL, SearchResult, shows_something
from ultracker.model.tracking.state import select


class Track(NamedTuple):
    """A place, and the filters that belong with it."""

    target: BoxState
    filter: ChannelFilterState

    def at(self, box: Tensor) -> Track:
        return self._replace(target=self.target._replace(box=box))


class Watched(NamedTuple):
    """The best match at the saved place, in this frame."""

    box: Tensor
    peak: Tensor

    @classmethod
    def nothing(cls, boxes: Tensor) -> Watched:
        return cls(boxes, torch.full_like(boxes[:, 0], -torch.inf))


class TracaState(NamedTuple):
    encoder: EncoderState
    track: Track
    saved: Track
    """As it was before the response last fell."""
    peaks: PeakHistory
    watch: Tensor
    """(N,) frames for which the saved place is still watched."""
    watched: Watched


class TracaLoop(Loop[TracaState]):
    def __init__(
        self, network: Network, settings: TracaTrackerSettings, device: torch.device
    ) -> None:
        super().__init__(network, settings, device)
        self.occlusion, self.update_rate = settings.filter.occlusion, settings.filter.update_rate
        self.encoder = Encoder(settings.filter, self.view)
        self.filter = TracaFilter(settings.filter, self.view)

    def start(self, frames: Frames, boxes: Tensor) -> TracaState:
        target = BoxState.start(self.view, boxes)
        crops = self.search.crop(frames, target)
        encoder = self.encoder.start(crops, target.extent)
        spectrum = self.view.windowed(self.encoder.features(encoder, crops))
        track, peaks = Track(target, self.filter.start(spectrum)), PeakHistory.start(boxes)
        return TracaState(
            encoder, track, track, peaks, torch.zeros_like(peaks.age), Watched.nothing(boxes)
        )

    def search_frame(self, state: TracaState, frames: Frames, rivals: Tensor) -> TracaState:
        """Looks at the saved place, for `step` to weigh."""
        unzoomed = slice(self.scale.unzoomed, self.scale.unzoomed + 1)
        there, _, lit = self._search(state.encoder, state.saved, frames, unzoomed)
        peak = there.peak.where((state.watch > 0) & lit, -torch.inf)
        return state._replace(watched=Watched(there.box, peak))

    def step(
        self, state: TracaState, frames: Frames, rivals: Tensor
    ) -> tuple[TracaState, Estimate]:
        """Goes back to the saved place if the target is better seen there."""
        track, peak, visible = self._follow(state, frames)
        there = state.watched
        back = there.peak > peak
        track, peak = select(back, state.saved.at(there.box), track), select(back, there.peak, peak)
        return self._conclude(state, track, peak, visible, state.watch * ~back)

    def _follow(self, state: TracaState, frames: Frames) -> tuple[Track, Tensor, Tensor]:
        """The track after this frame, its (N,) peaks, and whether each crop showed anything."""
        found, spectra, visible = self._search(state.encoder, state.track, frames, EVERY_LEVEL)
        trust = visible * torch.where(state.watch > 0, self.occlusion.rate_factor, 1)
        learned = self.filter.learn(state.track.filter, self.search.centred(spectra, found), trust)
        track = state.track.at(select(visible, found.box, state.track.target.box))
        return track._replace(filter=learned), found.peak * visible, visible

    def _search(
        self, encoder: EncoderState, track: Track, frames: Frames, levels: slice
    ) -> tuple[SearchResult, Tensor, Tensor]:
        crops = self.search.crop(frames, track.target, self.scale.crop_zooms(levels))
        spectra = self.scale.spectra(self.encoder.features(encoder, crops), levels)
        scores = self.search.scores(self.filter.respond(track.filter, spectra))
        visible = shows_something(crops[:: len(crops) // len(spectra)])
        return self.search.best(scores, track.target, frames, levels), spectra, visible

    def _conclude(
        self, state: TracaState, track: Track, peak: Tensor, visible: Tensor, watch: Tensor
    ) -> tuple[TracaState, Estimate]:
        """Starts a watch where the peak has fallen, and counts the others down."""
        rule, history = self.occlusion, state.peaks
        fell = (state.watch == 0) & (history.age >= rule.after_frames)
        fell &= peak < rule.fall * history.expected(peak)
        watch = torch.where(fell, rule.watch_frames, (watch - 1).clamp(min=0))
        saved = select(fell, state.track, state.saved)
        peaks = history.after(peak, visible, self.update_rate)
        estimate = self.estimate(track.target.box, history.ratio(peak).clamp(0, 1))
        state = TracaState(state.encoder, track, saved, peaks, watch, Watched.nothing(estimate.box))
        return state, estimate._replace(wants_search=watch > 0)
