"""The tracking loop, for a batch of targets: look around the last box, move, learn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ultracker.model.boxes import around, centres
from ultracker.model.config import TrackerSettings
from ultracker.model.filters import Filter, PlainFilter, State
from ultracker.model.fourier import find_peaks
from ultracker.model.frames import Frames
from ultracker.model.networks import Network
from ultracker.model.plus.filters import RegularisedFilter
from ultracker.model.traca.filters import TracaFilter
from ultracker.model.view import View

_FLAT_GREY_LEVELS = 3
_FILTERS: dict[str, Callable[[Any, View], Filter]] = {
    "plain": PlainFilter,
    "regularised": RegularisedFilter,
    "traca": TracaFilter,
}


@dataclass(frozen=True)
class Sighting:
    """What a search at K zooms saw of N targets, and the best match."""

    crops: Tensor
    """(N, K, 3, S, S)."""
    spectra: Tensor
    level: Tensor
    """(N,) index of the best zoom."""
    shift: Tensor
    """(N, 2) place of the target in that crop."""
    peak: Tensor
    box: Tensor
    visible: Tensor
    """(N,) false for a blank crop, as in a fade to black, which says nothing of the target."""


class Follower:
    """Pure steps from one state to the next. Row i of `frames` is target i's frame."""

    def __init__(self, network: Network, settings: TrackerSettings, device: torch.device) -> None:
        self.settings = settings
        self.view = View(network, settings.view).to(device).eval()
        self.filter = _FILTERS[settings.filter.kind](settings.filter, self.view)
        pyramid = settings.pyramid
        levels = torch.arange(pyramid.scales, device=device) - (pyramid.scales - 1) // 2
        self.zooms = pyramid.step**levels
        self.penalties = pyramid.penalty ** levels.abs()

    def start(self, frames: Frames, boxes: Tensor) -> State:
        """The state of targets first seen in (N, 4) boxes."""
        state = {
            "box": boxes,
            "first_size": boxes[:, 2:],
            "extent": self.view.extent(boxes),
            "confidence": torch.ones_like(boxes[:, 0]),
        }
        crops = self._crop(state, frames)
        state |= self._meet(state, crops)
        return state | self.filter.start(self._see(state, crops), state["extent"])

    def locate(self, state: State, frames: Frames) -> State:
        """The state with each target's box and confidence in its next frame."""
        found = self._search(state, frames)
        return state | {
            "box": found.box.where(found.visible[:, None], state["box"]),
            "confidence": found.peak.clamp(0, 1) * found.visible,
        }

    def step(self, state: State, frames: Frames) -> State:
        """Locate each target, then learn how it looks now."""
        state = self.locate(state, frames)
        spectrum = self._see(state, self._crop(state, frames))
        return state | self.filter.learn(state, spectrum, state["confidence"] > 0)

    def _search(self, state: State, frames: Frames, levels: slice = slice(None)) -> Sighting:
        count, zooms = len(state["box"]), self.zooms[levels]
        crops = self._crop(state, frames, zooms)
        spectra = self._see(state, crops).unflatten(0, (count, -1))
        crops = crops.unflatten(0, (count, -1))
        peaks, shifts = find_peaks(self._score(state, crops, self.filter.respond(state, spectra)))
        peak, level = (peaks.view(count, -1) * self.penalties[levels]).max(1)
        shift = shifts.view(count, -1, 2).take_along_dim(level[:, None, None], 1)[:, 0]

        size = state["box"][:, 2:] * zooms[level, None]
        centre = centres(state["box"]) + shift * size / state["extent"]
        limit, first = self.settings.size_limit, state["first_size"]
        size = size.clamp(first / limit, first * limit)
        box = around(centre.clamp(min=0).minimum(frames.sizes), size)

        sample = crops[:, 0, :, ::4, ::4].flatten(2)
        visible = (sample.amax(2) - sample.amin(2)).amax(1) > _FLAT_GREY_LEVELS
        return Sighting(crops, spectra, level, shift, peak, box, visible)

    def _centred(self, found: Sighting) -> Tensor:
        """The best search crop's spectrum, moved to centre the target: it saves a network pass."""
        spectra = found.spectra.take_along_dim(found.level[:, None, None, None, None], 1)
        return self.view.fourier.shifted(spectra[:, 0], -found.shift)

    def _score(self, state: State, crops: Tensor, responses: Tensor) -> Tensor:
        """(N * K, S, S) scores for each shift, from the filter's (N, K, ...) response spectra."""
        return self.view.fourier.inverse(responses.flatten(0, 1), fine=True)[:, 0]

    def _meet(self, state: State, crops: Tensor) -> State:
        """Whatever else a subclass remembers of each target, from its first crop."""
        return {}

    def _see(self, state: State, crops: Tensor) -> Tensor:
        """The spectra of the features of (N * K, 3, S, S) crops."""
        spectra: Tensor = self.view(crops)
        return spectra

    def _crop(self, state: State, frames: Frames, zooms: Tensor | None = None) -> Tensor:
        sizes = (state["box"][:, 2:] / state["extent"])[:, None]
        if zooms is not None:
            sizes = sizes * zooms[:, None]
        windows = around(centres(state["box"])[:, None], sizes)
        return frames.crop(windows, self.settings.view.pixels)
